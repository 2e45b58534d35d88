//! Whether the control plane can spare a node.

use crate::objects::Node;
use crate::text::some_of;

/// Why `node` cannot be taken, given which of the other `control_plane` nodes are down.
///
/// etcd members and API servers are counted apart, since the two roles may be split over nodes.
pub fn quorum_fault<'n>(
    node: &Node,
    control_plane: impl Iterator<Item = &'n Node> + Clone,
    is_down: impl Fn(&Node) -> bool,
) -> Option<String> {
    let roles: [fn(&Node) -> bool; 2] = [Node::serves_etcd, Node::serves_api];
    roles.into_iter().filter(|has_role| has_role(node)).find_map(|has_role| {
        let others: Vec<&Node> =
            control_plane.clone().filter(|other| has_role(other) && other.name != node.name).collect();
        let down: Vec<&str> = others.iter().filter(|other| is_down(other)).map(|other| &*other.name).collect();
        let (total, left_up) = (others.len() + 1, others.len() - down.len());
        // One or two nodes have no majority to keep; there, only the other one matters.
        (!down.is_empty() && left_up <= total / 2).then(|| {
            let down = some_of(down, 3);
            format!("taking {} would leave {left_up} of {total} control-plane nodes up (out: {down})", node.name)
        })
    })
}
