//! The scheduler's hard rules about where a pod may run. Preferences are left out, since they strand no pod.

use crate::objects::selector::Clause;
use crate::objects::{Labels, Name, Node, Selector, wire};
use k8s_openapi::api::core::v1 as core;

/// A node must meet all clauses of any one term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeSelector(Vec<NodeTerm>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct NodeTerm {
    labels: Vec<Clause>,
    name: Vec<Clause>,
}

pub const HOSTNAME: &str = "kubernetes.io/hostname";

impl NodeSelector {
    /// A pod's `nodeSelector` and its required node affinity. A node must meet each.
    pub fn all_of(spec: &wire::PodSpec) -> Vec<Self> {
        let affinity = spec.affinity.as_deref().and_then(|affinity| affinity.node_affinity.as_ref());
        let required = affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
        spec.node_selector.iter().map(Self::of_labels).chain(required.map(Into::into)).collect()
    }

    pub fn of_labels(labels: &Labels) -> Self {
        Self(vec![NodeTerm {
            labels: labels.iter().map(|(key, value)| Clause::equals(key, value)).collect(),
            name: Vec::new(),
        }])
    }

    pub fn matches(&self, node: &Node) -> bool {
        self.0.iter().any(|term| {
            term.labels.iter().all(|clause| clause.matches(&node.labels))
                && term.name.iter().all(|clause| clause.accepts(Some(&node.name)))
        })
    }

    /// Of the labels that it looks at.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|term| &term.labels).map(|clause| clause.key.as_str())
    }

    /// The names or host names of the only nodes that can match, if it gives them.
    pub fn named_nodes(&self) -> Option<Vec<&str>> {
        let named = self.0.iter().map(|term| {
            term.labels
                .iter()
                .filter(|clause| clause.key == HOSTNAME)
                .chain(&term.name)
                .find_map(Clause::required_values)
        });
        Some(named.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(String::as_str).collect())
    }
}

/// A term that is empty or invalid matches nothing.
impl From<&core::NodeSelector> for NodeSelector {
    fn from(selector: &core::NodeSelector) -> Self {
        let clauses = |all: &Option<Vec<core::NodeSelectorRequirement>>| -> Option<Vec<Clause>> {
            all.iter()
                .flatten()
                .map(|it| Clause::of_node(&it.key, &it.operator, it.values.as_deref().unwrap_or_default()))
                .collect()
        };
        let terms = selector.node_selector_terms.iter();
        let terms = terms.filter_map(|term| {
            Some(NodeTerm { labels: clauses(&term.match_expressions)?, name: clauses(&term.match_fields)? })
        });
        Self(terms.filter(|term| term.labels.len() + term.name.len() > 0).collect())
    }
}

/// The pods that a pod must, or must not, share a domain with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodTerm {
    /// The node label whose values are the domains.
    pub topology: String,
    /// `None` matches no pod.
    pub selector: Option<Selector>,
    pub namespaces: Vec<Name>,
    pub namespace_selector: Option<Selector>,
}

impl PodTerm {
    pub fn new(term: &core::PodAffinityTerm, own_namespace: &str) -> Self {
        let [selector, namespace_selector] =
            [&term.label_selector, &term.namespace_selector].map(|it| Selector::new(it.as_ref()?).ok());
        let mut namespaces: Vec<Name> = term.namespaces.iter().flatten().map(|name| name.as_str().into()).collect();
        if namespaces.is_empty() && namespace_selector.is_none() {
            namespaces.push(own_namespace.into());
        }
        Self { topology: term.topology_key.clone(), selector, namespaces, namespace_selector }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub term: PodTerm,
    pub max_skew: usize,
    pub min_domains: usize,
    /// Whether nodes count as domains only if the pod's node affinity allows them, and only if it tolerates them.
    pub honours_affinity: bool,
    pub honours_taints: bool,
}

impl Spread {
    pub fn new(constraint: &core::TopologySpreadConstraint, namespace: &str, labels: &Labels) -> Option<Self> {
        let mut selector = constraint.label_selector.as_ref().and_then(|selector| Selector::new(selector).ok());
        let own_values =
            constraint.match_label_keys.iter().flatten().filter_map(|key| Some(Clause::equals(key, labels.get(key)?)));
        if let Some(selector) = &mut selector {
            selector.clauses.extend(own_values);
        }
        // Here the scheduler counts no pod for an empty selector.
        selector.take_if(|selector| selector.clauses.is_empty());
        (constraint.when_unsatisfiable == "DoNotSchedule").then(|| Self {
            term: PodTerm {
                topology: constraint.topology_key.clone(),
                selector,
                namespaces: vec![namespace.into()],
                namespace_selector: None,
            },
            max_skew: constraint.max_skew.try_into().unwrap_or(1),
            min_domains: constraint.min_domains.and_then(|least| least.try_into().ok()).unwrap_or(1),
            honours_affinity: constraint.node_affinity_policy.as_deref() != Some("Ignore"),
            honours_taints: constraint.node_taints_policy.as_deref() == Some("Honor"),
        })
    }
}
