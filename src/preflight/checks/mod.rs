//! The preflight checks, one subject to a file.

mod admission;
mod budget;
mod controller;
mod leftovers;
mod no_nodes;
mod order;
mod pods;
mod quorum;
mod rbac;
mod secret;
mod subject;
mod taint;
mod version;
mod window;

use super::{Finding, Inquiry, PlanPreview, Snapshot, Wishes};
pub use subject::Subject;

pub fn of_plan(subject: &Subject) -> Vec<Finding> {
    let checks: [fn(&Subject) -> Vec<Finding>; 11] = [
        version::check,
        order::check,
        quorum::check,
        taint::check,
        budget::check,
        pods::check,
        secret::check,
        admission::check,
        controller::check,
        window::check,
        leftovers::check,
    ];
    checks.into_iter().flat_map(|check| check(subject)).collect()
}

pub fn of_run(plans: &[PlanPreview], inquiry: &Inquiry, snapshot: &Snapshot, wishes: &Wishes) -> Vec<Finding> {
    [
        no_nodes::check(plans),
        rbac::check(snapshot, wishes),
        admission::check_companions(inquiry, snapshot),
        leftovers::check_lock(snapshot),
    ]
    .concat()
}
