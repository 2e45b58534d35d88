//! `order`: an agent plan must neither take servers nor overtake them.

use super::subject::{Subject, listed};
use crate::objects::{Labels, Name, Node};
use crate::preflight::{Check, Finding};
use std::cmp::Ordering;

const OLD_ROLE: &str = "node-role.kubernetes.io/master";
const ROLE: &str = "node-role.kubernetes.io/control-plane";
const SERVER_ROLES: [&str; 3] = [ROLE, OLD_ROLE, "node-role.kubernetes.io/etcd"];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let Some(version) = &subject.rules.servers_version else { return Vec::new() };
    let plan = &subject.target.plan;
    let taken: Vec<Name> =
        subject.forecast.candidates().filter(|node| node.is_control_plane()).map(|node| node.name.clone()).collect();
    // A clause that is meant to keep servers out marks an agent plan, as the stock `prepare` does.
    let server = [OLD_ROLE, ROLE].map(|role| (role, "true")).into_iter().collect();
    let role_clauses = || plan.selector.clauses.iter().filter(|clause| [OLD_ROLE, ROLE].contains(&clause.key.as_str()));
    let worker = Labels::default();
    let needs_a_role = plan
        .selector
        .clauses
        .iter()
        .any(|clause| SERVER_ROLES.contains(&clause.key.as_str()) && !clause.matches(&worker));
    let is_for_agents =
        !needs_a_role && (plan.awaits_servers.is_some() || role_clauses().any(|clause| !clause.matches(&server)));
    if is_for_agents && !taken.is_empty() {
        let remedy = match role_clauses().any(|clause| clause.key == OLD_ROLE) {
            true => {
                format!("The selector uses the old label {OLD_ROLE}, which these nodes lack. Use {ROLE} in both plans.")
            }
            false => format!(
                "Add `{{key: {ROLE}, operator: DoesNotExist}}` to its selector, and the same for any etcd role."
            ),
        };
        let message = format!("this plan is for agents, but would take the servers {}", listed(&taken));
        return vec![Finding::error(Check::Order, message, remedy).on(taken)];
    }
    let is_behind = |node: &&Node| {
        node.is_control_plane()
            && !taken.contains(&node.name)
            && version.kubelet_is(&node.kubelet_version) == Some(Ordering::Less)
    };
    let behind: Vec<Name> =
        subject.nodes.iter().map(|node| &**node).filter(is_behind).map(|node| node.name.clone()).collect();
    if behind.is_empty() || subject.to_start().all(Node::is_control_plane) {
        return Vec::new();
    }
    let message =
        format!("workers would reach {} and overtake the servers {}", subject.target.version, listed(&behind));
    let remedy =
        "Upgrade every server first: pass their plan too, and see that it selects them and that they are Ready.";
    vec![Finding::error(Check::Order, message, remedy).on(behind)]
}
