//! Everything that is shown or written for a person or a pipeline.
//!
//! A run's events go to the `reporter`, which keeps a `record` and feeds the live `bars` or plain
//! `lines`, and JSON. The other modules each render one finished thing.
//! `streams` and `files` write it, each through an `outlet`, off the run's thread.

mod artifacts;
mod bars;
mod board;
pub mod ending;
pub mod faults;
pub mod files;
mod inert;
mod lines;
mod log_dir;
mod markdown;
mod outlet;
pub mod preview;
pub mod preview_json;
pub mod preview_markdown;
mod record;
mod reporter;
mod screen;
pub mod status;
pub mod streams;
pub mod terminal;

pub use artifacts::{ArtifactPaths, Artifacts};
pub use reporter::{Manner, Reporter};
