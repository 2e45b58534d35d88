//! The controllers that keep each app's pods in being, and the status that they write.

use super::app::{App, Kind};
use crate::cluster::sim::{Model, residents};
use crate::objects::{Budget, Name, NodeSelector, Pod, Quantity, Selector, WorkloadSpec};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

/// What a controller does in one pass.
enum Change {
    Create { suffix: String, template: u32, node: Option<Name> },
    Delete(Box<Pod>),
}

fn create(suffix: &impl ToString, template: u32) -> Change {
    Change::Create { suffix: suffix.to_string(), template, node: None }
}

fn delete(pod: &Pod) -> Change {
    Change::Delete(pod.clone().into())
}

fn serves(pod: &Pod) -> bool {
    pod.ready && pod.deleted.is_none()
}

pub fn reconcile(model: &mut Model, app: &mut App, now: Timestamp) {
    let is_new = app.created.is_none();
    app.created.get_or_insert(now);
    app.outdated = app.outdated.min(if app.kind.is_bound_to_nodes() { 0 } else { app.replicas });
    let pods: Vec<&Pod> = app.pods(model).collect();
    // A DaemonSet counts a pod as updated whether or not it is Ready.
    let is_updated = |pod: &&Pod| pod.template == app.template && (pod.ready || app.kind == Kind::DaemonSet);
    app.is_rolling = app.is_rolling && !(app.outdated == 0 && pods.iter().all(is_updated));
    let changes = match app.kind {
        _ if app.is_deleted => pods.iter().filter(|pod| pod.deleted.is_none()).map(|pod| delete(pod)).collect(),
        Kind::Deployment { max_unavailable } => deployment(app, max_unavailable, &pods),
        Kind::StatefulSet | Kind::Custom { .. } | Kind::InstanceManager => by_ordinals(app, &pods),
        Kind::DaemonSet => daemon_set(model, app, &pods),
        Kind::Static { only_on_servers } => static_pods(model, app, only_on_servers, &pods),
        Kind::Build => is_new.then(|| create(&"pod", app.template)).into_iter().collect(),
        Kind::Job => pods.is_empty().then(|| create(&"", app.template)).into_iter().collect(),
    };
    for change in changes {
        match change {
            Change::Delete(pod) => residents::terminate(model, &pod, None),
            Change::Create { .. } if app.is_stuck => {}
            Change::Create { suffix, template, node } => {
                let uid = model.next_revision();
                let pod = app.pod(if suffix.is_empty() { &uid } else { &suffix }, uid.clone(), template, now);
                let pod = match node {
                    Some(node) if pod.mirror => Pod { node, since: Some(now), ..pod },
                    meant_for => Pod { meant_for, ..pod },
                };
                model.set_resident(&pod, true);
            }
        }
    }
}

/// Two ReplicaSets, each of which replaces a pod as soon as it is being deleted.
fn deployment(app: &mut App, max_unavailable: usize, pods: &[&Pod]) -> Vec<Change> {
    let adopted = pods.iter().copied().filter(|pod| pod.deleted.is_none() && pod.surged.is_none());
    let (new, old): (Vec<&Pod>, Vec<&Pod>) = adopted.partition(|pod| pod.template == app.template);
    let available = new.iter().filter(|pod| pod.ready).count();
    app.outdated = app.outdated.min(app.replicas.saturating_sub(max_unavailable + available));
    let updated = app.replicas.min(app.replicas + 1 - app.outdated);
    let mut changes = Vec::new();
    for (mut pods, template, wanted) in [(new, app.template, updated), (old, app.previous, app.outdated)] {
        pods.sort_by_key(|pod| (!pod.ready, pod.node.is_empty()));
        changes.extend((pods.len()..wanted).map(|_| create(&"", template)));
        changes.extend(pods.into_iter().skip(wanted).map(delete));
    }
    changes
}

/// A pod is made again under its name once it is gone. An update goes down the ordinals while all are Ready.
fn by_ordinals(app: &mut App, pods: &[&Pod]) -> Vec<Change> {
    let ordinal = |pod: &Pod| pod.name.rsplit_once('-').unwrap().1.parse::<usize>().unwrap();
    if pods.iter().filter(|pod| serves(pod)).count() == app.replicas {
        app.outdated = app.outdated.saturating_sub(1);
    }
    let template = |ordinal| if ordinal < app.outdated { app.previous } else { app.template };
    let is_unwanted = |pod: &Pod| ordinal(pod) >= app.replicas || pod.template != template(ordinal(pod));
    let unwanted = pods.iter().filter(|pod| pod.deleted.is_none() && is_unwanted(pod));
    let missing = (0..app.replicas).filter(|wanted| pods.iter().all(|pod| ordinal(pod) != *wanted));
    unwanted.map(|pod| delete(pod)).chain(missing.map(|ordinal| create(&ordinal, template(ordinal)))).collect()
}

fn daemon_set(model: &Model, app: &App, pods: &[&Pod]) -> Vec<Change> {
    let is_bare = |node: &&Name| pods.iter().all(|pod| pod.meant_for.as_ref().unwrap_or(&pod.node) != *node);
    let create =
        |node: &Name| Change::Create { suffix: String::new(), template: app.template, node: Some(node.clone()) };
    let selected = model.nodes.values().filter(|node| app.selects(node)).map(|node| &node.name);
    let mut changes: Vec<Change> = selected.filter(is_bare).map(create).collect();
    let is_unwanted =
        |pod: &Pod| pod.deleted.is_none() && model.nodes.get(&pod.node).is_some_and(|it| !app.selects(it));
    changes.extend(pods.iter().filter(|pod| is_unwanted(pod)).map(|pod| delete(pod)));
    if changes.is_empty() && pods.iter().all(|pod| serves(pod)) {
        changes.extend(pods.iter().find(|pod| pod.template != app.template).map(|pod| delete(pod)));
    }
    changes
}

/// An upgrade of Kubernetes rewrites the manifests, and so replaces the pods.
fn static_pods(model: &Model, app: &App, only_on_servers: bool, pods: &[&Pod]) -> Vec<Change> {
    let nodes = model.nodes.values().filter(|node| node.ready && (!only_on_servers || node.is_control_plane()));
    let mut changes = Vec::new();
    for node in nodes {
        let version = node.kubelet_version.bytes().fold(0, |sum: u32, byte| sum.rotate_left(5) ^ u32::from(byte));
        let template = (app.missing_on.as_ref() != Some(&node.name)).then_some(version);
        match (pods.iter().find(|pod| pod.node == node.name), template) {
            (Some(pod), _) if pod.deleted.is_none() && Some(pod.template) != template => changes.push(delete(pod)),
            (None, Some(template)) => {
                changes.push(Change::Create { suffix: node.name.to_string(), template, node: Some(node.name.clone()) });
            }
            _ => {}
        }
    }
    changes
}

/// Writes what can be read of the app's own object, and of its budget.
pub fn report(model: &mut Model, app: &App) {
    let replicas = match app.kind {
        Kind::Static { .. } | Kind::Job => return,
        Kind::DaemonSet => Some(model.nodes.values().filter(|node| app.selects(node)).count()),
        Kind::Custom { has_count: false } | Kind::InstanceManager | Kind::Build => None,
        _ => Some(app.replicas),
    };
    let spec = WorkloadSpec {
        replicas,
        created: app.created,
        is_rolling: app.is_rolling,
        can_surge: app.can_surge,
        node_selectors: app
            .node_label
            .iter()
            .map(|key| NodeSelector::of_labels(&[(*key, "linux")].into_iter().collect()))
            .collect(),
        tolerations: vec![Toleration { operator: Some("Exists".into()), ..Toleration::default() }.into()],
        ..WorkloadSpec::default()
    };
    let owners = model.owners.get_or_insert_default();
    owners.insert(app.workload.clone(), if app.is_deleted { WorkloadSpec::deleted() } else { spec });
    if let (Kind::DaemonSet, Ok(daemon_sets)) = (app.kind, &mut model.workloads.daemon_sets) {
        daemon_sets.insert((app.namespace().clone(), app.name.clone()));
    }
    if app.has_budget {
        report_budget(model, app);
    }
}

fn report_budget(model: &mut Model, app: &App) {
    let path = Name::from(format!("{}/{}", app.namespace(), app.name));
    let expected_pods = if app.is_deleted { 0 } else { app.replicas };
    let healthy = app.pods(model).filter(|pod| serves(pod)).count();
    let allowed_now = healthy.saturating_sub(expected_pods.saturating_sub(1));
    let is_met = healthy + 1 >= expected_pods;
    let known = model.workloads.budgets.iter().find_map(|budgets| budgets.get(&path));
    if known.is_some_and(|known| {
        (known.expected_pods, known.allowed_now, known.is_met) == (expected_pods, allowed_now, is_met)
    }) {
        return;
    }
    let match_labels = Some([("app".into(), app.name.to_string())].into());
    model.set_budget(Budget {
        path,
        namespace: app.namespace().clone(),
        selector: Selector::new(&LabelSelector { match_labels, ..LabelSelector::default() }).ok(),
        min_available: None,
        max_unavailable: Some(Quantity::Pods(1)),
        expected_pods,
        allowed_now,
        always_evicts_unready: false,
        is_met,
        owner: None,
        sync_error: None,
    });
}
