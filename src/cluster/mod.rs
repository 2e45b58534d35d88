//! The one seam to Kubernetes: a real cluster, or the built-in model of one.

pub mod channel;
mod error;
mod live;
mod seam;
pub mod sim;

pub use error::{ApiError, Cause, Found, briefly, first_contact};
pub use live::{Connection, Live};
pub use seam::{Announcement, Cluster, Lease, PodQuery, Removal, Stream};
