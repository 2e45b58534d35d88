//! One node's turn, from joining the applying list to leaving it.
//!
//! `flow` holds the order of the phases; `entry` starts, resumes and retries a turn; `jobs`, `drain`
//! and `proof` are the long phases; `teardown` is the way out when a turn does not end well.

mod absence;
mod drain;
mod entry;
mod flow;
mod jobs;
mod launch;
mod patches;
mod phase;
mod proof;
mod teardown;

pub use patches::{done_patch, uncordon};
pub use phase::Turn;
