//! Speed and memory. `tests/bench` runs it, and `docs/performance.md` has the method.

// The pure modules are compiled in, since the crate has no library to link.
#![allow(dead_code, unused_imports, reason = "only a part of the shared modules is used")]

#[path = "../../src/drain/mod.rs"]
mod drain;
#[path = "../../src/job/mod.rs"]
mod job;
#[path = "../../src/objects/mod.rs"]
mod objects;
#[path = "../../src/plan/mod.rs"]
mod plan;
#[path = "../../src/rollout/mod.rs"]
mod rollout;
#[path = "../support/mod.rs"]
mod support;
#[path = "../../src/text.rs"]
mod text;

mod cluster;
mod core;
mod measure;
mod offline;

fn main() {
    let mut wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if wanted.is_empty() {
        wanted = ["core", "offline", "20/2", "200/20", "5000/100"].map(String::from).into();
    }
    for part in wanted {
        match (part.as_str(), part.split_once('/').and_then(|(nodes, cap)| nodes.parse().ok().zip(cap.parse().ok()))) {
            ("core", _) => core::run(),
            ("offline", _) => offline::run(),
            (_, Some((nodes, cap))) => cluster::run(nodes, cap),
            _ => panic!("`{part}` is not core, offline or NODES/CAP"),
        }
    }
}
