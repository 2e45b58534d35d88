//! A real cluster, through kube.

mod calls;
mod connect;
mod credentials;
mod errors;
mod kubeconfig;
mod plugin;
mod query;
mod transport;
mod watch;

pub use connect::Connection;
pub use transport::Live;
