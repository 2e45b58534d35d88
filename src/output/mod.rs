//! Everything that is shown or written for a person or a pipeline.
//!
//! A run's events go to the `reporter`, which keeps a `record` and feeds the live `bars` or plain
//! `lines`, and `event_json`. `wording` has the sentences that they share. The other modules each render one
//! finished thing.
//! `streams` and `files` write it, each through an `outlet`, off the run's thread.

mod artifacts;
mod bars;
pub mod closing;
mod event_json;
pub mod faults;
pub mod files;
pub mod history;
mod inert;
mod lines;
mod log_dir;
mod markdown;
mod metrics;
mod notify;
mod outlet;
pub mod preview;
mod preview_facts;
pub mod preview_json;
pub mod preview_markdown;
pub mod preview_text;
mod progress;
mod record;
mod reporter;
mod screen;
mod side_by_side;
pub mod status;
pub mod streams;
pub mod terminal;
mod wording;

pub use artifacts::{ArtifactPaths, Artifacts};
pub use notify::{Notifier, NotifyFormat};
pub use reporter::{ReportOptions, Reporter};
