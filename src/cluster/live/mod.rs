//! A real cluster, through kube.

mod calls;
mod connect;
mod credentials;
mod plugin;
mod survey;
mod transport;
mod watch;

pub use connect::Connection;
pub use transport::Live;
