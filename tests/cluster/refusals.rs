//! An answer that may pass is not taken as final.

use crate::prelude::*;
use crate::support::proxy::{Harm, proxy};

const QUOTA_CONFLICT: &str = r#"{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Conflict","code":409,
"message":"Operation cannot be fulfilled on resourcequotas \"roomy\": the object has been modified; please apply your changes to the latest version and try again",
"details":{"name":"roomy","kind":"resourcequotas"}}"#;

#[test]
fn a_gateways_plain_404_does_not_mean_that_the_node_is_gone_traefik_9242() {
    let lab = Lab::with(0, 1);
    let (kubeconfig, harms) = proxy(&lab, &[]);
    lab.hold("worker-1");
    let run = lab.start(&lab.plan("cordon: true"), &["--kubeconfig", &kubeconfig, "-o", "json"]);
    lab.until_running("worker-1");
    let not_found = Harm::Say("404 Not Found\r\nContent-Type: text/plain", "404 page not found\n");
    harms.lock().unwrap().push((&["PATCH", "/nodes/"], not_found));
    lab.release("worker-1");
    let ended = run.finish().exits(0);
    assert_eq!([ended.nodes_in("node-skipped"), lab.cordoned()], [NONE; 2]);
    assert_eq!([lab.started(), lab.done()], [["worker-1"]; 2]);
    assert!(harms.lock().unwrap().is_empty());
}

#[test]
fn a_conflict_over_a_quotas_count_is_tried_again_for_probes_and_jobs() {
    let lab = Lab::with(0, 1);
    let conflict = Harm::Say("409 Conflict\r\nContent-Type: application/json", QUOTA_CONFLICT);
    let writes: [&[&str]; 2] = [&["POST", "/pods"], &["POST", "/jobs"]];
    let (kubeconfig, left) = proxy(&lab, &writes.map(|write| (write, conflict)).repeat(2));
    lab.apply(&lab.plan("cordon: true"), &["--kubeconfig", &kubeconfig]).exits(0);
    assert_eq!([lab.started(), lab.done()], [["worker-1"]; 2]);
    assert_eq!((left.lock().unwrap().len(), lab.world().probed.len()), (0, 1));
}

#[test]
fn a_pod_quota_equal_to_the_cap_is_enough() {
    let lab = Lab::with(0, 2);
    let workers = ["worker-1", "worker-2"];
    lab.create("resourcequotas", json!({"metadata": {"name": "tight"}, "spec": {"hard": {"pods": "1"}}}));
    until("the quota is counted", || lab.list("resourcequotas")[0]["status"]["used"]["pods"] == "0");
    workers.iter().for_each(|name| lab.behave(name, |node| node.holds_pull = true));
    let run = lab.start(&lab.plan("cordon: true"), &[]);
    let is_creation = |write: &&String| write.starts_with("create") && write.contains("/pods");
    run.until("a second probe is asked for", || lab.writes().iter().filter(is_creation).count() >= 2);
    workers.iter().for_each(|name| lab.behave(name, |node| node.holds_pull = false));
    run.finish().exits(0);
    assert_eq!([lab.started(), lab.done()], [workers; 2]);
}

#[test]
fn a_probe_that_is_refused_is_tried_again_until_the_node_timeout() {
    let lab = Lab::with(0, 1);
    let policy = Webhook::on(&lab, "pods", |_| true, Answer::Deny(403));
    let plan = lab.plan("cordon: true");
    let failure = lab.apply(&plan, &["--node-timeout", "3s", "-o", "json"]).exits(1).failure();
    assert_eq!((&failure["phase"], &failure["held"]), (&json!("pull"), &json!(false)));
    assert_holds(&failure["message"], Webhook::NAME);
    assert!(lab.world().ever_cordoned.is_empty());

    let before = policy.refusals();
    let run = lab.start(&plan, &[]);
    run.until("the probe is refused twice", || policy.refusals() >= before + 2);
    policy.admit();
    run.finish().exits(0);
    assert_eq!(lab.done(), ["worker-1"]);
}

#[test]
fn a_webhook_that_keeps_answering_evictions_with_429_is_named_until_the_drains_own_timeout() {
    let lab = Lab::with(0, 1);
    lab.replica("machine", "worker-1");
    let _guard = Webhook::on(&lab, "pods/eviction", |_| true, Answer::Deny(429));
    let run = lab.start(&lab.plan("drain: {timeout: 6s}"), &["-o", "json"]);
    run.until_node_waits("worker-1", Webhook::NAME);
    let failure = run.finish().exits(1).failure();
    assert_holds(&failure["message"], "did not finish within 6s");
    assert_holds(&failure["message"], Webhook::NAME);
    assert_eq!([lab.cordoned(), lab.listed(), lab.started()], [NONE; 3]);
}

fn assert_waits_until_the_pod_is_moved(code: u16) {
    let lab = Lab::with(0, 1);
    lab.bare_pod("primary", "worker-1");
    let _guard = Webhook::on(&lab, "pods/eviction", |_| true, Answer::Deny(code));
    let run = lab.start(&lab.plan("drain: {force: true, timeout: 1m}"), &["-o", "json"]);
    run.until_node_waits("worker-1", Webhook::NAME);
    assert_eq!(lab.started(), NONE);
    lab.delete("pods/primary");
    run.finish().exits(0);
    assert_eq!(lab.done(), ["worker-1"]);
}

#[test]
fn an_eviction_that_a_webhook_denies_with_403_waits_for_its_operator_to_move_the_pod_aks_5637() {
    assert_waits_until_the_pod_is_moved(403);
}

#[test]
fn an_eviction_that_a_webhook_denies_with_500_waits_for_its_operator_to_move_the_pod() {
    assert_waits_until_the_pod_is_moved(500);
}

#[test]
fn budgets_that_overlap_for_a_moment_only_delay_the_drain_rook_15341() {
    let lab = Lab::with(0, 1);
    lab.replica("db", "worker-1");
    lab.budget("old", "db", 0);
    lab.behave("worker-1", |node| node.holds_pull = true);
    let run = lab.start(&lab.plan("drain: {}"), &["-o", "json"]);
    run.until_it_says("node-started");
    lab.budget("new", "db", 0);
    lab.behave("worker-1", |node| node.holds_pull = false);
    run.until_node_waits("worker-1", "more than one");
    lab.delete("poddisruptionbudgets/old");
    run.finish().exits(0);
    assert_eq!(lab.done(), ["worker-1"]);
}

#[test]
fn pods_that_a_kubelet_rejects_while_it_shuts_down_use_no_retry_kubernetes_130490() {
    let lab = Lab::with(0, 1);
    lab.behave("worker-1", |node| node.rejections = 2);
    lab.apply(&lab.plan(""), &["--job-retries", "0"]).exits(0);
    assert_eq!([lab.started(), lab.done()], [["worker-1"]; 2]);
}

#[test]
fn a_kubelet_that_never_stops_rejecting_pods_fails_its_node() {
    let lab = Lab::with(0, 2);
    lab.behave("worker-1", |node| node.rejections = usize::MAX);
    let failure = lab.apply(&lab.plan(""), &["--node-timeout", "3s", "-o", "json"]).exits(1).failure();
    assert_eq!((&failure["node"], &failure["phase"]), (&json!("worker-1"), &json!("upgrade")));
    assert_eq!([lab.started(), lab.done()], [NONE; 2]);
}

#[test]
fn a_probe_that_waits_for_an_unknown_reason_proves_no_pull() {
    for reason in ["RegistryUnavailable", "SomethingNew"] {
        let lab = Lab::with(0, 1);
        lab.behave("worker-1", |node| node.pull_trouble = Some(reason));
        let run = lab.start(&lab.plan("drain: {}"), &["-o", "json"]);
        run.until_node_waits("worker-1", reason);
        assert_eq!([lab.cordoned(), names(&lab.list("jobs"))], [NONE; 2], "{reason}");
        lab.behave("worker-1", |node| node.pull_trouble = None);
        run.finish().exits(0);
        assert_eq!(lab.done(), ["worker-1"]);
    }
}
