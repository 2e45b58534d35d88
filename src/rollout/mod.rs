//! One plan's rollout, as a synchronous state machine.
//!
//! [`Input`]s and the time go into a [`Rollout`]; [`Action`]s and [`Event`]s come out. It has no
//! client, runtime or clock, and its work for one input does not grow with the fleet. A run, a
//! preview, `abort` and the seeded fault tests all drive this same code.
//!
//! An input only updates what is known and puts the *subjects* it touches on the `agenda`. Each
//! subject is then looked at afresh: `admission` fills free slots, a `turn` takes one node through
//! its phases, `sweep` judges a Job or pod, and `probes` pulls images ahead.

mod admission;
mod agenda;
mod audit;
mod event;
mod fleet;
mod forecast;
mod io;
mod ledger;
mod machine;
mod neighbours;
mod obstacles;
mod probes;
mod quorum;
mod rules;
mod state;
mod sweep;
#[cfg(test)]
mod tests;
mod turn;
mod work;

pub use audit::{audit, left_by_others};
pub use event::{Event, Outcome, Stop, Tally};
pub use forecast::{Forecast, Prospect, Reason, Scene, World, forecast};
pub use io::{Action, Call, Change, Chore, Feed, Halt, Hook, Input, NodeLease, Now, Observation, Reply, Ticket};
pub use machine::Rollout;
pub use quorum::{Server, quorum_fault};
pub use rules::{Duty, Limits, MOST_LISTED, Rules, Scope, Standing, Waivers};
pub use state::{Entry, Failure, Rerun, Stage, State, StateFault, StoredState};
pub use turn::uncordon;
