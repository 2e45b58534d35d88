//! What the cluster tests and the benchmark share. The offline tests take `command` and `web` alone.

pub mod command;
pub mod kubelets;
pub mod lab;
pub mod monitoring;
pub mod plane;
pub mod proxy;
pub mod web;
pub mod webhook;
pub mod workloads;
