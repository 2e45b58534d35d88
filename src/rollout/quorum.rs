//! Whether the control plane can spare a node.

use crate::objects::{Name, Roles};
use crate::text::some_of;

/// A member of the control plane, whose Node object may be gone for the moment.
pub struct Server {
    pub name: Name,
    pub roles: Roles,
    pub is_out: bool,
}

/// Why the node `name` cannot be taken.
///
/// etcd members and API servers are counted apart, since the two roles may be split over nodes.
pub fn quorum_fault(name: &str, servers: &[Server]) -> Option<String> {
    let node = servers.iter().find(|server| *server.name == *name)?;
    let roles: [fn(&Server) -> bool; 2] = [|server| server.roles.etcd, |server| server.roles.api];
    roles.into_iter().filter(|has_role| has_role(node)).find_map(|has_role| {
        let others: Vec<&Server> = servers.iter().filter(|other| has_role(other) && other.name != node.name).collect();
        let down: Vec<&str> = others.iter().filter(|other| other.is_out).map(|other| &*other.name).collect();
        let (total, left_up) = (others.len() + 1, others.len() - down.len());
        // One or two nodes have no majority to keep; there, only the other one matters.
        (!down.is_empty() && left_up <= total / 2).then(|| {
            let down = some_of(down, 3);
            format!("taking {} would leave {left_up} of {total} control-plane nodes up (out: {down})", node.name)
        })
    })
}
