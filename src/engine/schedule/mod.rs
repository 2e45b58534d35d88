//! What goes next. `plans` picks the plan; within it `candidates` orders the nodes, `obstacles`, `health` and `room` say
//! why one may not start, and `admission` starts those that can.

mod admission;
mod candidates;
pub mod health;
mod in_flight;
pub mod obstacles;
mod plans;
mod room;

pub use admission::Admission;
pub use candidates::{Candidates, Natural};
pub use plans::{Decision, Schedule};
pub use room::Crowded;
