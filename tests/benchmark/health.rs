//! What watching the workloads costs a rollout that drains.

use crate::cluster::fresh;
use crate::measure::measure;
use crate::support::workloads::{manifest, until_ready};
use serde_json::{Value, json};

const NODES: usize = 200;
const DEPLOYMENTS: usize = 500;
const REPLICAS: usize = 4;

pub fn run() {
    let [on, off] = ["on", "off"].map(|health| {
        let lab = fresh(NODES);
        let apps = || (0..DEPLOYMENTS).map(|number| format!("app-{number}"));
        apps().for_each(|app| drop(lab.create("deployments", manifest(&app, REPLICAS, json!({})))));
        apps().for_each(|app| until_ready(&lab, &app, REPLICAS));
        std::thread::sleep(std::time::Duration::from_secs(5));
        let plan = lab.plan("concurrency: 20\ndrain: {}");
        let cost = measure(&mut lab.nodeturn(&["apply", "--yes", "-f", &plan, "--health", health]));
        // The control plane is the bottleneck, so its work and what it is left to do explain the time.
        let is_running =
            |pod: &&Value| pod["metadata"]["labels"]["app"].is_string() && pod["status"]["phase"] == "Running";
        let running = lab.list("pods").iter().filter(is_running).count();
        let evictions = lab.writes().iter().filter(|request| request.contains("/eviction")).count();
        let were_down = lab.world().least_ready.values().filter(|ready| **ready == 0).count();
        println!(
            "{NODES} nodes, cap 20, {DEPLOYMENTS} Deployments, health {health}: {cost}; {evictions} evictions, \
             {running} pods running at the exit, {were_down} Deployments once had no Ready pod"
        );
        cost.wall.as_secs_f64()
    });
    println!("health on against off: {:.2}", on / off);
}
