//! The forecast of stranded pods against the real scheduler, on random fleets that kubectl drains.
//!
//! `NODETURN_FLEETS=200 tests/run scheduler:: --nocapture` plays more of them, and prints the figures.

use crate::prelude::*;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use workloads::name;

const RULES: usize = 16;
const HOST: &str = "kubernetes.io/hostname";
/// The scheduler tries a Pending pod again within moments of any change that could help it.
const QUIET: Duration = Duration::from_millis(1500);

#[derive(Debug, Default)]
struct Score {
    drains: usize,
    stranded: usize,
    foreseen: usize,
    certain: usize,
    false_alarms: usize,
    certain_but_wrong: Vec<String>,
    rules: BTreeSet<usize>,
}

#[test]
fn nothing_certain_is_wrong_and_nearly_every_stranded_pod_is_foreseen() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, fleets) = (number("NODETURN_SEED", 0), number("NODETURN_FLEETS", 6));
    let (next, score) = (AtomicU64::new(first), Mutex::new(Score::default()));
    let play_on = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        seeds.take_while(|seed| *seed < first + fleets).for_each(|seed| play(seed, &score));
    };
    std::thread::scope(|scope| (0..fleets.div_ceil(10).min(5)).for_each(|_| drop(scope.spawn(play_on))));
    let score = score.into_inner().unwrap();
    println!("{fleets} fleets: {score:?}");
    assert!(score.certain_but_wrong.is_empty() && score.certain > 0, "{score:?}");
    // The scheduler breaks ties at random, so a share means something only over many fleets.
    assert!(fleets < 100 || score.foreseen * 100 >= score.stranded * 95 && score.rules.len() == RULES, "{score:?}");
}

fn play(seed: u64, score: &Mutex<Score>) {
    let (rng, lab) = (&mut Rng::with_seed(seed), Lab::with(0, 0));
    let nodes = rng.usize(3..=5);
    (1..=nodes).for_each(|number| add_node(&lab, rng, number));
    let class = json!({"metadata": {"name": "heavy"}, "handler": "heavy", "overhead": {"podFixed": {"cpu": "750m"}}});
    let _ = lab.api.try_send("POST", "/apis/node.k8s.io/v1/runtimeclasses", &class);
    let mut wanted = 0;
    for app in 0..rng.usize(4..=7) {
        let mut pod = json!({"containers": [container("app", rng.choice(["100m", "250m", "0.5"]).unwrap())]});
        for _ in 0..rng.usize(1..=2) {
            let rule = rng.usize(..RULES);
            score.lock().unwrap().rules.insert(rule);
            add_rule(rule, &mut pod, app, nodes, rng, &lab);
        }
        let replicas = rng.usize(1..=4);
        lab.create("replicasets", workloads::manifest(&format!("app{app}"), replicas, pod));
        wanted += replicas;
    }
    let wanted = without_pending(&lab, wanted);
    let preview = lab.preview(&lab.plan("tolerations: [{operator: Exists}]\ndrain: {}"), &[]).json();
    // The second drain tries what the forecast carries over from the first.
    for node in &preview["plans"][0]["nodes"].as_array().unwrap()[..2] {
        let pending = drain(&lab, node["name"].as_str().unwrap(), wanted);
        let [said, certain] = ["stranded", "certainly_stranded"]
            .map(|list| by_app(node["pods"][list].as_array().into_iter().flatten().map(|pod| pod.as_str().unwrap())));
        let count = |of: &BTreeMap<String, usize>, app: &str| of.get(app).copied().unwrap_or(0);
        let mut score = score.lock().unwrap();
        score.drains += 1;
        score.stranded += pending.values().sum::<usize>();
        score.certain += certain.values().sum::<usize>();
        score.foreseen += pending.iter().map(|(app, pods)| count(&said, app).min(*pods)).sum::<usize>();
        score.false_alarms += said.iter().map(|(app, pods)| pods.saturating_sub(count(&pending, app))).sum::<usize>();
        if said != pending {
            println!("seed {seed}, {}: foreseen {said:?}, Pending {pending:?}", node["name"]);
        }
        let wrong = certain.iter().filter(|(app, pods)| **pods > count(&pending, app));
        score.certain_but_wrong.extend(wrong.map(|(app, _)| format!("seed {seed}: {app} on {}", node["name"])));
    }
}

fn add_node(lab: &Lab, rng: &mut Rng, number: usize) {
    let node = format!("worker-{number}");
    let mut labels = json!({"tier": rng.choice(["gold", "tin"]), "rank": number.to_string()});
    if rng.u8(..10) > 0 {
        labels["zone"] = rng.choice(["a", "b", "c"]).into();
    }
    lab.add_node(&node, labels);
    let room = json!({"cpu": rng.choice(["2", "3", "4500m"]), "pods": rng.choice(["4", "6", "110", "110"]), "example.org/gpu": rng.choice(["0", "1", "2"])});
    lab.patch_node(&node, json!({"status": {"allocatable": room, "capacity": room}}));
    if rng.u8(..4) == 0 {
        let effect = rng.choice(["NoSchedule", "NoExecute", "PreferNoSchedule"]);
        lab.patch_node(&node, json!({"spec": {"taints": [{"key": "team", "value": "ml", "effect": effect}]}}));
    }
}

fn container(name: &str, cpu: &str) -> Value {
    json!({"name": name, "image": "example.invalid/app:1", "resources": {"requests": {"cpu": cpu}}})
}

fn add_rule(rule: usize, pod: &mut Value, app: usize, nodes: usize, rng: &mut Rng, lab: &Lab) {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    let topology = rng.choice([HOST, "zone"]).unwrap();
    let term =
        |app: usize| json!({"topologyKey": topology, "labelSelector": {"matchLabels": {"app": format!("app{app}")}}});
    let on_nodes = |key: &str, operator: &str, value: &str| json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}]});
    match rule {
        0 => pod["initContainers"] = json!([container("start", "1500m")]),
        1 => {
            pod["initContainers"] = json!([container("sidecar", "500m"), container("start", "1")]);
            pod["initContainers"][0]["restartPolicy"] = "Always".into();
        }
        2 => pod["runtimeClassName"] = "heavy".into(),
        3 => pod["resources"] = json!({"requests": {"cpu": "1600m"}}),
        4 => pod["containers"][0]["resources"]["limits"] = json!({"example.org/gpu": "1"}),
        5 => {
            pod["tolerations"] = json!([rng.choice([
                json!({"key": "team", "value": "ml"}),
                json!({"key": "team", "operator": "Exists", "effect": "NoSchedule"})
            ])])
        }
        6 => pod["nodeSelector"] = json!({"tier": "gold"}),
        7 => {
            pod["affinity"]["nodeAffinity"][REQUIRED] = rng
                .choice([on_nodes("rank", "Lt", "3"), on_nodes("rank", "Gt", "1"), on_nodes("zone", "NotIn", "a")])
                .unwrap()
        }
        8 => pod["affinity"]["podAffinity"][REQUIRED] = json!([term(rng.usize(..=app))]),
        9 => pod["affinity"]["podAntiAffinity"][REQUIRED] = json!([term(app)]),
        10 => {
            let mut term = term(rng.usize(..4));
            term["namespaceSelector"] = json!({"matchLabels": {"kubernetes.io/metadata.name": lab.namespace}});
            pod["affinity"]["podAntiAffinity"][REQUIRED] = json!([term]);
        }
        11 | 12 => {
            let mut spread = term(app);
            (spread["maxSkew"], spread["whenUnsatisfiable"]) = (rng.usize(1..=2).into(), "DoNotSchedule".into());
            if rule == 12 {
                let (field, value) = rng
                    .choice([
                        ("nodeTaintsPolicy", json!("Honor")),
                        ("nodeAffinityPolicy", json!("Ignore")),
                        ("minDomains", json!(4)),
                    ])
                    .unwrap();
                spread[field] = value;
            }
            pod["topologySpreadConstraints"] = json!([spread]);
        }
        13 => {
            pod["containers"][0]["ports"] =
                json!([{"containerPort": 80, "hostPort": 8080, "protocol": rng.choice(["TCP", "TCP", "UDP"])}])
        }
        _ if pod.get("volumes").is_some() => {}
        14 => {
            pod["volumes"] = workloads::volume(
                lab,
                &format!("app{app}"),
                on_nodes(HOST, "In", &format!("worker-{}", rng.usize(1..=nodes))),
            )
        }
        _ => pod["volumes"] = workloads::volume(lab, &format!("app{app}"), on_nodes("zone", "In", "a")),
    }
}

/// Pods by their app, from `namespace/app-suffix` or a bare name.
fn by_app<'a>(pods: impl Iterator<Item = &'a str>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    pods.for_each(|pod| {
        *counts.entry(pod.rsplit('/').next().unwrap().split('-').next().unwrap().to_owned()).or_default() += 1
    });
    counts
}

/// Waits until there are `wanted` pods and the scheduler has had its say on each. Returns those that are Pending.
fn settle(lab: &Lab, wanted: usize, quiet: Duration) -> BTreeMap<String, usize> {
    let (mut last, mut since) = (None, Instant::now());
    until("the scheduler is done", || {
        let pods = lab.list("pods");
        let is_running =
            |pod: &&Value| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null();
        let pending = pods.iter().filter(|pod| {
            pod["status"]["conditions"][0]["reason"] == "Unschedulable" && pod["spec"]["nodeName"].is_null()
        });
        let is_whole =
            pods.len() == wanted && pending.clone().count() + pods.iter().filter(is_running).count() == wanted;
        let now = is_whole.then(|| by_app(pending.map(name)));
        if std::mem::replace(&mut last, now) != last {
            since = Instant::now();
        }
        last.as_ref().is_some_and(|pending| pending.is_empty() || since.elapsed() >= quiet)
    });
    last.unwrap()
}

/// Scales each workload down to the pods that have a node, and returns how many those are.
fn without_pending(lab: &Lab, mut wanted: usize) -> usize {
    loop {
        let pending = settle(lab, wanted, Duration::ZERO);
        if pending.is_empty() {
            return wanted;
        }
        for (app, pods) in pending {
            let path = lab.path(&format!("replicasets/{app}"));
            let replicas = lab.api.get(&path)["spec"]["replicas"].as_u64().unwrap() as usize;
            lab.api.send("PATCH", &path, json!({"spec": {"replicas": replicas - pods}}));
            wanted -= pods;
        }
    }
}

/// Returns the pods that this drain has left Pending, and uncordons the node again.
fn drain(lab: &Lab, node: &str, wanted: usize) -> BTreeMap<String, usize> {
    let before = settle(lab, wanted, QUIET);
    let taints = lab.node(node)["spec"]["taints"].clone();
    // The controller that would add this taint does not run here.
    let cordon = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
    let with_cordon: Vec<&Value> = taints.as_array().into_iter().flatten().chain([&cordon]).collect();
    lab.patch_node(node, json!({"spec": {"taints": with_cordon}}));
    lab.kubectl(&["drain", node]).run().exits(0);
    let mut pending = settle(lab, wanted, QUIET);
    pending.iter_mut().for_each(|(app, pods)| *pods = pods.saturating_sub(before.get(app).copied().unwrap_or(0)));
    pending.retain(|_, pods| *pods > 0);
    lab.patch_node(node, json!({"spec": {"taints": taints, "unschedulable": false}}));
    pending
}
