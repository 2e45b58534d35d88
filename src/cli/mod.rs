//! The command line: arguments, one file for each command, and exit codes.

mod abort;
mod apply;
mod approval;
mod args;
mod backend;
mod dispatch;
mod exit;
mod flags;
mod health_flags;
mod history;
mod init;
mod interrupts;
mod logs;
mod pause;
mod preview;
mod question;
mod rbac;
mod render;
mod signals;
mod status;
mod team_flags;
mod validate;
mod way_on;

pub use dispatch::main;
