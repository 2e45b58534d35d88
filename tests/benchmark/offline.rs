//! The preview of a saved snapshot, at the largest size that Kubernetes supports and at a tenth of it.

use crate::measure::measure;
use crate::support::command::{nodeturn, plan_text, write};
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{BufWriter, Write};
use std::path::Path;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let plan = write(folder.path(), "plan.yaml", plan_text("concurrency: 100\ndrain: {}"));
    let path = folder.path().join("snapshot.json");
    for nodes in [500, 5000] {
        let (pods, budgets) = write_snapshot(&path, nodes);
        let megabytes = path.metadata().unwrap().len() / 1_000_000;
        let cost =
            measure(&mut nodeturn(&["preview", "-o", "json", "-f", &plan, &format!("--simulate={}", path.display())]));
        println!("offline preview, {nodes} nodes, {pods} pods, {budgets} budgets, {megabytes} MB of JSON: {cost}");
    }
}

/// The numbers of pods and budgets that go with so many nodes.
pub fn sizes(nodes: usize) -> (usize, usize) {
    (nodes * 30, nodes / 5)
}

/// Gives its [`sizes`].
pub fn write_snapshot(path: &Path, nodes: usize) -> (usize, usize) {
    let (pods, budgets) = sizes(nodes);
    let mut file = BufWriter::new(std::fs::File::create(path).unwrap());
    let objects =
        (0..nodes).map(node).chain((0..pods).map(|number| pod(number, nodes, budgets))).chain((0..budgets).map(budget));
    for (index, object) in objects.enumerate() {
        file.write_all(if index == 0 { b"{\n    \"items\": [\n" } else { b",\n" }).unwrap();
        // Indented as kubectl does it, since most of the bytes of its output are spaces.
        let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
        let mut text = Vec::new();
        object.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter)).unwrap();
        write!(file, "        {}", String::from_utf8(text).unwrap().replace('\n', "\n        ")).unwrap();
    }
    writeln!(file, "\n    ]\n}}").unwrap();
    file.flush().unwrap();
    (pods, budgets)
}

fn metadata(name: String, namespace: Option<String>, labels: Value) -> Value {
    let uid = format!("{:0>36}", nodeturn::objects::names::fingerprint(&[&name]));
    let mut metadata = json!({"name": name, "labels": labels, "uid": uid, "resourceVersion": "123456789", "creationTimestamp": "2026-01-05T10:00:00Z"});
    metadata.as_object_mut().unwrap().extend(namespace.map(|namespace| ("namespace".into(), namespace.into())));
    metadata
}

fn conditions(kinds: &[&str]) -> Value {
    kinds
        .iter()
        .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": "2026-01-05T10:00:00Z"}))
        .collect()
}

pub fn node(number: usize) -> Value {
    let name = format!("worker-{number}.fleet.example.invalid");
    let labels = json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": format!("zone-{}", number % 3)});
    let images: Value = (0..20)
        .map(|image| json!({"names": [format!("example.invalid/team/image-{image}:v1")], "sizeBytes": 1 << 27}))
        .collect();
    let status = json!({"conditions": conditions(&["Ready"]), "allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"}, "images": images, "nodeInfo": {"kubeletVersion": "v1.33.4", "bootID": "first"}});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata(name, None, labels), "spec": {}, "status": status})
}

/// Every pod is under a budget, and all budgets of a namespace share one label. A tenth have anti-affinity or spread.
pub fn pod(number: usize, nodes: usize, apps: usize) -> Value {
    let app = number / (nodes * 30 / apps);
    let labels = json!({"app.kubernetes.io/instance": "shop", "app.kubernetes.io/name": format!("app-{app}"), "pod-template-hash": "5f7c9d8b6"});
    let mut metadata = metadata(format!("app-{app}-5f7c9d8b6-{number}"), Some(format!("team-{}", app % 10)), labels);
    metadata["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("app-{app}-5f7c9d8b6"), "controller": true}]);
    let image = format!("example.invalid/team/app-{app}:v1");
    let container = json!({"name": "app", "image": image, "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}]});
    let tolerations = ["not-ready", "unreachable"].map(|key| json!({"key": format!("node.kubernetes.io/{key}"), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
    let mut spec = json!({"nodeName": format!("worker-{}.fleet.example.invalid", number % nodes), "containers": [container], "tolerations": tolerations,
        "volumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}}]}}]});

    let term = |key| json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app.kubernetes.io/name": format!("app-{app}")}}});
    match app % 20 {
        0 => {
            spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!([term("kubernetes.io/hostname")])
        }
        1 => {
            let mut spread = term("topology.kubernetes.io/zone");
            (spread["maxSkew"], spread["whenUnsatisfiable"]) = (1.into(), "DoNotSchedule".into());
            spec["topologySpreadConstraints"] = json!([spread]);
        }
        _ => {}
    }
    let status = json!({"phase": "Running", "conditions": conditions(&["Initialized", "Ready", "ContainersReady", "PodScheduled"]),
        "containerStatuses": [{"name": "app", "image": image, "imageID": "sha256:0", "ready": true, "state": {"running": {"startedAt": "2026-01-05T10:00:00Z"}}}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status})
}

fn budget(app: usize) -> Value {
    let selector =
        json!({"matchLabels": {"app.kubernetes.io/instance": "shop", "app.kubernetes.io/name": format!("app-{app}")}});
    json!({
        "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
        "metadata": metadata(format!("app-{app}"), Some(format!("team-{}", app % 10)), json!({})),
        "spec": {"maxUnavailable": "10%", "selector": selector},
        "status": {"expectedPods": 150, "currentHealthy": 150, "disruptionsAllowed": 15},
    })
}
