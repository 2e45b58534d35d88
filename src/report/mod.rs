//! Everything that is shown or written for a person or a pipeline.
//!
//! A run's events go to the `reporter`, which keeps a `record` and feeds the live `bars` or plain
//! `lines`, and JSON. The other modules each render one finished thing.

mod artifacts;
mod bars;
mod board;
pub mod ending;
pub mod faults;
mod lines;
mod markdown;
pub mod preview;
pub mod preview_json;
pub mod preview_markdown;
mod record;
mod reporter;
mod screen;
pub mod status;
pub mod terminal;

pub use artifacts::{ArtifactPaths, Artifacts};
pub use reporter::{Manner, Reporter};
