//! A rollout in a cluster of 150,000 pods. A local control plane is too slow to make so many, so a proxy before a real
//! one answers the lists of all pods.

use crate::cluster::fresh;
use crate::measure::measure;
use crate::offline;
use crate::support::proxy::{Upstream, kubeconfig_through};
use crate::support::web::{self, Request};
use serde_json::{Value, json};

const NODES: usize = 5000;
const PAGE: usize = 500;

pub fn run() {
    let lab = fresh(3);
    for number in 0..NODES {
        let mut node = offline::node(number);
        node["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        lab.api.send("POST", "/api/v1/nodes", node);
    }
    let revision = lab.api.send("GET", "/api/v1/pods", Value::Null)["metadata"]["resourceVersion"].take();
    let (pods, apps) = offline::sizes(NODES);
    let page = |number: usize| {
        let items: Value = (number * PAGE..(number + 1) * PAGE).map(|pod| offline::pod(pod, NODES, apps)).collect();
        let next = ((number + 1) * PAGE < pods).then(|| (number + 1).to_string());
        json!({"metadata": {"resourceVersion": revision, "continue": next}, "items": items}).to_string()
    };
    let (pages, server): (Vec<String>, _) = ((0..pods / PAGE).map(page).collect(), Upstream::of(&lab));
    let port = web::serve(move |mut client| {
        let Some(request) = Request::read(&client) else { return };
        match page_of_all_pods(request.line()) {
            Some(number) => web::respond(&mut client, "200 OK", &pages[number]),
            None => drop(server.forward(&request, &mut client)),
        }
    });
    let kubeconfig = kubeconfig_through(&lab, port);
    for (node, fields, health) in
        [("worker-1", "drain: {}", "on"), ("worker-2", "cordon: true", "on"), ("worker-3", "cordon: true", "off")]
    {
        let plan = lab.plan(fields);
        let flags = ["apply", "--yes", "-f", &plan, "--kubeconfig", &kubeconfig, "--only", node, "--health", health];
        let cost = measure(&mut lab.nodeturn(&flags));
        println!("one turn among {NODES} nodes and {pods} pods, `{fields}`, health {health}: {cost}");
    }
}

fn page_of_all_pods(line: &str) -> Option<usize> {
    let (query, _) = line.strip_prefix("GET /api/v1/pods?")?.split_once(' ')?;
    let is_for_all = !["watch=true", "labelSelector", "nodeName"].iter().any(|word| query.contains(word));
    let next = query.split('&').find_map(|parameter| parameter.strip_prefix("continue=")?.parse().ok());
    is_for_all.then_some(next.unwrap_or(0))
}
