//! Which pods leave a node, which stay, and which budgets object. Pure.

mod budgets;
mod fate;

pub use budgets::{Budgets, Demand};
pub use fate::{DaemonSets, Fate, Refusal, fate};
