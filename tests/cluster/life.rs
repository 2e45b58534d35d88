//! What goes on in a cluster anyway fails no run.

use crate::operators::{LONGHORN, volume};
use crate::prelude::*;
use std::time::Duration;
use workloads::{crashing, deploy, deploy_on, manifest, only_on, owned_pod, pod_on, pods_of, restart, until_ready};

#[test]
fn an_old_crash_loop_that_is_ready_for_a_moment_as_the_run_begins_fails_nobody() {
    let lab = Lab::with(0, 2);
    deploy(&lab, "deployments", "legacy", 1, only_on("worker-1"));
    let pod = pod_on(&lab, "legacy", "worker-1");
    restart(&lab, &pod, 412);
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-1", || {
        lab.afflict(&pod, Some(Ailment::Crashes));
        until_ready(&lab, "legacy", 0);
    });
    ended.exits(0);
}

#[test]
fn an_old_crash_loop_that_is_ready_for_a_moment_as_its_nodes_turn_begins_fails_nobody() {
    let lab = Lab::with(0, 2);
    deploy(&lab, "deployments", "legacy", 1, only_on("worker-2"));
    let pod = pod_on(&lab, "legacy", "worker-2");
    let crash = || {
        lab.afflict(&pod, Some(Ailment::Crashes));
        until_ready(&lab, "legacy", 0);
    };
    restart(&lab, &pod, 411);
    crash();
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-1", || {
        restart(&lab, &pod, 412);
        lab.hold("worker-2");
        lab.release("worker-1");
        lab.until_running("worker-2");
        crash();
        lab.release("worker-2");
    });
    ended.exits(0);
}

#[test]
fn one_restart_on_an_upgraded_node_is_no_crash_loop() {
    let lab = Lab::with(0, 3);
    deploy(&lab, "daemonsets", "network", 3, json!({}));
    let pod = pod_on(&lab, "network", "worker-1");
    lab.apply_and(&lab.plan(""), &SOON, "worker-2", || restart(&lab, &pod, 1)).exits(0);
}

#[test]
fn a_pod_that_breaks_on_a_worker_before_its_turn_gets_a_notice() {
    let lab = Lab::with(0, 2);
    deploy(&lab, "deployments", "billing", 1, only_on("worker-2"));
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-1", || {
        lab.afflict("billing", Some(Ailment::Crashes));
        until_ready(&lab, "billing", 0);
    });
    assert_holds(&json!(ended.exits(0).events("notice")), "billing");
    assert_eq!(lab.done(), ["worker-1", "worker-2"]);
}

#[test]
fn a_new_app_that_crashes_on_an_upgraded_node_is_only_named_in_the_summary() {
    let lab = Lab::with(0, 3);
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-2", || {
        let mut deployment = manifest("prototype", 1, crashing());
        deployment["spec"]["template"]["spec"]["nodeName"] = "worker-1".into();
        lab.create("deployments", deployment);
        lab.until_pods_run("app=prototype", 1);
    });
    ended.exits(0).sums_up("prototype");
    assert_eq!(lab.done().len(), 3);
}

#[test]
fn the_summary_names_a_new_app_that_begins_to_crash_after_a_parallel_plan_has_ended() {
    let lab = Lab::with(0, 2);
    let on = |node| format!("nodeSelector: {{matchLabels: {{kubernetes.io/hostname: {node}}}}}");
    let quick = lab.other_plan("quick", "", &on("worker-2"));
    let ended = lab.apply_and(
        &lab.plan(&on("worker-1")),
        &[&SOON[..], &["-f", &quick, "--parallel"]].concat(),
        "worker-1",
        || {
            until("the other plan is through", || {
                lab.node("worker-2")["metadata"]["labels"].to_string().contains("/quick")
            });
            lab.create("deployments", manifest("prototype", 1, crashing()));
            lab.until_pods_run("app=prototype", 1);
        },
    );
    ended.exits(0).sums_up("prototype");
}

#[test]
fn a_bad_release_that_leaves_an_old_pod_ready_does_not_hold_an_upgrade_of_servers() {
    let lab = Lab::with(1, 1);
    deploy(&lab, "deployments", "web", 2, only_on("worker-1"));
    let ended = lab.apply_and(&lab.plan(K3S), &SOON, "server-1", || {
        let strategy = json!({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}});
        let spec = json!({"template": {"spec": crashing()}, "strategy": strategy});
        lab.api.send("PATCH", &lab.path("deployments/web"), json!({"spec": spec}));
        until("it crashes", || json!(pods_of(&lab, "web")).to_string().contains("CrashLoopBackOff"));
    });
    ended.exits(0);
}

#[test]
fn a_node_whose_new_kernel_takes_it_out_of_a_daemon_set_does_not_fail() {
    let lab = Lab::with(0, 2);
    for node in ["worker-1", "worker-2"] {
        ["kernel", "unused"].iter().for_each(|key| lab.label(node, key, "6.1"));
    }
    deploy(&lab, "daemonsets", "driver", 2, json!({"nodeSelector": {"kernel": "6.1"}}));
    let ended = lab.apply_and(&lab.plan(""), &["--health-timeout", "10s"], "worker-1", || {
        lab.patch_node("worker-1", json!({"metadata": {"labels": {"kernel": "6.12", "unused": null}}}));
        until("its pod is gone", || pods_of(&lab, "driver").len() == 1);
    });
    ended.exits(0);
}

#[test]
fn a_daemon_sets_pod_that_an_old_taint_keeps_from_coming_back_fails_nobody() {
    let lab = Lab::with(0, 1);
    deploy(&lab, "daemonsets", "agent", 1, json!({}));
    lab.patch_node("worker-1", json!({"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}));
    let ended =
        lab.apply_and(&lab.plan("tolerations: [{operator: Exists}]"), &["--health-timeout", "10s"], "worker-1", || {
            lab.delete(&format!("pods/{}", pod_on(&lab, "agent", "worker-1")));
            until("its pod is gone", || pods_of(&lab, "agent").is_empty());
        });
    ended.exits(0);
}

#[test]
fn a_restart_of_a_stateful_set_that_outlasts_the_deadline_fails_nobody() {
    let lab = Lab::with(0, 2);
    deploy(&lab, "statefulsets", "db", 9, only_on("worker-1"));
    let ended = lab.apply_and(&lab.plan(""), &["--health-timeout", "5s"], "worker-1", || {
        lab.behave("worker-1", |node| node.start_time = Duration::from_secs(1));
        let restarted = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}});
        lab.api.send("PATCH", &lab.path("statefulsets/db"), json!({"spec": {"template": {"metadata": restarted}}}));
        until_ready(&lab, "db", 8);
    });
    ended.exits(0);
}

#[test]
fn a_build_whose_first_step_has_ended_fails_nobody_tektoncd_pipeline_682() {
    let lab = Lab::with(0, 2);
    let runs = CustomKind::define(&lab, "tekton.dev/v1", "TaskRun", "taskruns");
    let steps = ["step-clone", "step-compile"].map(|name| json!({"name": name, "image": "example.invalid/app:1"}));
    let pod = json!({"restartPolicy": "Never", "containers": steps});
    owned_pod(&lab, &runs.set("build", json!({})), "build", "build-pod", "worker-1", pod);
    until_ready(&lab, "build", 1);
    let ended = lab.apply_and(&lab.plan("cordon: true"), &SOON, "worker-1", || {
        lab.afflict("build", Some(Ailment::EndsFirstStep));
        until_ready(&lab, "build", 0);
    });
    ended.exits(0);
}

#[test]
fn a_volume_that_was_always_degraded_keeps_its_excuse_when_it_moves() {
    let lab = Lab::with(0, 3);
    let volumes = CustomKind::define(&lab, LONGHORN[0], LONGHORN[1], LONGHORN[2]);
    volumes.set("data", volume("attached", "degraded"));
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-1", || {
        volumes.set("data", volume("detached", "unknown"));
        lab.hold("worker-2");
        lab.release("worker-1");
        lab.until_running("worker-2");
        let mut moved = volume("attached", "degraded");
        moved["status"]["currentNodeID"] = "worker-1".into();
        volumes.set("data", moved);
        lab.release("worker-2");
    });
    ended.exits(0);
}

#[test]
fn a_single_replica_that_is_evicted_onto_the_other_node_in_flight_is_evicted_again() {
    let lab = Lab::with(0, 3);
    // It brings the image of `web` to every node.
    deploy(&lab, "daemonsets", "logs", 3, json!({}));
    let term = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": ["worker-2"]});
    let liking = json!([{"weight": 100, "preference": {"matchExpressions": [term]}}]);
    let pod = json!({"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": liking}}});
    deploy_on(&lab, &["worker-1"], "web", 1, pod);
    // Its pull keeps worker-2 in flight, and yet open to the replacement.
    lab.behave("worker-2", |node| node.holds_pull = true);
    let flags = [NO_CANARY, "--skip", "worker-3", "--health-timeout", "20s"];
    let ended = lab.apply_and(&lab.plan("concurrency: 2\ndrain: {timeout: 20s}"), &flags, "worker-1", || {
        until("it has moved", || pods_of(&lab, "web").iter().any(|pod| pod["spec"]["nodeName"] == "worker-2"));
        until_ready(&lab, "web", 1);
        lab.hold("worker-2");
        lab.behave("worker-2", |node| node.holds_pull = false);
        lab.until_running("worker-2");
        lab.release("worker-2");
    });
    ended.exits(0);
    assert_eq!(lab.done(), ["worker-1", "worker-2"]);
}
