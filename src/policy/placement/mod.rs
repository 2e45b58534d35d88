//! Where evicted pods can go, by the scheduler's hard rules.
//!
//! A [`Placement`] knows which pods are on which node. `fit` says whether one more goes on a node, with `topology`
//! for the rules that look at other nodes too. A `Prediction` carries that from one drain to the next, and tells
//! what is certain from what is likely.

mod cohorts;
mod fit;
mod hosts;
mod prediction;
mod topology;

pub use hosts::{Placement, Resident};
pub use prediction::{Prediction, Stranded};
