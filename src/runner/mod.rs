//! Runs the pure rollout against a cluster: watches, signals and timers in, requests out.
//!
//! `prepare` goes from plans to a preview, and `apply` (with `sequence`) and `abort` to the end. `driver` is
//! the one loop that owns a rollout. `lock` keeps rivals out, `store` swaps the state, and `session`
//! holds the retry policy. Nothing is spawned, so dropping a run's future is as abrupt as `kill -9`.

mod abort;
mod apply;
mod driver;
mod error;
mod execute;
mod hooks;
mod lock;
mod logs;
mod prepare;
mod sequence;
mod session;
#[cfg(test)]
mod simulation;
mod store;

pub use abort::{Abort, abort};
pub use apply::{Apply, Ending, PlanEnding, apply};
pub use error::RunError;
pub use hooks::Hooks;
pub use prepare::{Prepared, Request, hashed_secrets, prepare, resolve_channel};
pub use session::{Session, Sink};
