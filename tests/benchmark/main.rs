//! Speed and memory. `tests/bench` runs it, and `docs/performance.md` has the method.

#[path = "../support/mod.rs"]
#[allow(dead_code, reason = "only a part of what the tests share is used")]
mod support;

mod cluster;
mod core;
mod fleet;
mod health;
mod inputs;
mod measure;
mod offline;
mod pods;

fn main() {
    let mut wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if wanted.is_empty() {
        wanted = ["core", "offline", "inputs", "health", "pods", "fleet", "20/2", "200/20", "5000/100"]
            .map(String::from)
            .into();
    }
    for part in wanted {
        match (part.as_str(), part.split_once('/').and_then(|(nodes, cap)| nodes.parse().ok().zip(cap.parse().ok()))) {
            ("core", _) => core::run(),
            ("offline", _) => offline::run(),
            ("inputs", _) => inputs::run(),
            ("health", _) => health::run(),
            ("pods", _) => pods::run(),
            ("fleet", _) => fleet::run(),
            (_, Some((nodes, cap))) => cluster::run(nodes, cap),
            _ => panic!("`{part}` is not core, offline, inputs, health, pods, fleet or NODES/CAP"),
        }
    }
}
