//! No node is left cordoned with no way on.

use crate::prelude::*;

fn assert_handed_back_until_its_job_is_admitted(answer: Answer) {
    let lab = Lab::with(0, 1);
    lab.preload_image();
    let policy = Webhook::on(&lab, "jobs", |_| true, answer);
    let plan = lab.plan("drain: {}");
    let failure = lab.apply(&plan, &["--node-timeout", "3s", "-o", "json"]).exits(1).failure();
    assert_holds(&failure["message"], Webhook::NAME);
    assert_eq!(failure["held"], false);
    assert_eq!([lab.cordoned(), lab.listed(), lab.started()], [NONE; 3]);
    policy.admit();
    lab.apply(&plan, &[]).exits(0);
    assert_eq!(lab.done(), ["worker-1"]);
}

#[test]
fn a_node_whose_job_a_policy_denies_is_handed_back() {
    assert_handed_back_until_its_job_is_admitted(Answer::Deny(403));
}

#[test]
fn a_node_whose_job_needs_a_webhook_that_is_gone_is_handed_back_kyverno_11122() {
    assert_handed_back_until_its_job_is_admitted(Answer::HangUp);
}

/// The run dies in the upgrade of `worker-1`, and by the next one a budget forbids the drain of `worker-2`.
fn resume_under_a_new_budget(lab: &Lab) -> Running {
    lab.replica("storage", "worker-2");
    lab.hold("worker-1");
    let plan = lab.plan("drain: {}");
    let run = lab.start(&plan, &[]);
    lab.until_running("worker-1");
    lab.crash(run);
    lab.budget("others", "storage", 1);
    let run = lab.start(&plan, &["-o", "json"]);
    run.until_it_says("node-started");
    run
}

#[test]
fn a_finding_about_another_node_stops_a_resumed_run_only_after_its_listed_nodes() {
    let lab = Lab::with(0, 2);
    let run = resume_under_a_new_budget(&lab);
    lab.release("worker-1");
    let ended = run.finish().exits(3);
    assert!(texts(&ended.events("finding"), "check").contains(&"budget".into()));
    assert_eq!([lab.started(), lab.done()], [["worker-1"]; 2]);
    assert_eq!([lab.cordoned(), lab.listed()], [NONE; 2]);
}

#[test]
fn a_resumed_run_goes_on_if_the_finding_is_gone_once_its_listed_nodes_are_back_rook_16506() {
    let lab = Lab::with(0, 2);
    let run = resume_under_a_new_budget(&lab);
    lab.delete("poddisruptionbudgets/others");
    lab.release("worker-1");
    run.finish().exits(0);
    assert_eq!([lab.started(), lab.done()], [["worker-1", "worker-2"]; 2]);
}

#[test]
fn a_budget_that_spares_nothing_is_only_a_warning_if_a_custom_resource_owns_it() {
    let lab = Lab::with(0, 1);
    lab.replica("storage", "worker-1");
    lab.budget("managed", "storage", 1);
    let plan = lab.plan("drain: {}");
    assert_eq!(lab.preview(&plan, &[]).exits(3).checks("error"), ["budget"]);
    let owner = json!({"apiVersion": "storage.example.invalid/v1", "kind": "Pool", "name": "main", "uid": "1", "controller": true});
    lab.api.send("PATCH", &lab.path("poddisruptionbudgets/managed"), json!({"metadata": {"ownerReferences": [owner]}}));
    assert_eq!(lab.preview(&plan, &[]).exits(0).checks("warning"), ["budget", "capacity"]);
}

/// The same command again finishes `worker-1`, and disturbs it no further.
fn assert_judged_afresh(lab: &Lab, plan: &str, flags: &[&str]) {
    assert_eq!([lab.started(), lab.cordoned(), lab.listed()], [["worker-1"]; 3]);
    let before = lab.writes().len();
    assert_eq!(lab.apply(plan, flags).exits(0).nodes_in("node-done"), ["worker-1"]);
    let mut disturbances = lab.writes().split_off(before);
    disturbances
        .retain(|write| write.starts_with("create") && (write.contains("/jobs") || write.contains("/eviction")));
    assert_eq!([disturbances, lab.cordoned(), lab.listed()], [NONE; 3]);
    assert_eq!([lab.started(), lab.done()], [["worker-1"]; 2]);
}

#[test]
fn a_node_whose_check_failed_once_is_checked_again_without_a_second_drain_or_job() {
    let lab = Lab::with(0, 1);
    lab.replica("web", "worker-1");
    let (plan, flags) = (lab.plan("drain: {}"), ["--check", "echo >> checks; [ -e well ]", "-o", "json"]);
    assert_eq!(lab.apply(&plan, &flags).exits(1).failure()["phase"], "soak");
    lab.file("well", "");
    assert_judged_afresh(&lab, &plan, &flags);
    assert_eq!(std::fs::read_to_string(lab.folder.path().join("checks")).unwrap(), "\n\n");
}

#[test]
fn a_node_whose_uncordon_was_refused_is_uncordoned_without_a_second_drain_or_job() {
    let lab = Lab::with(0, 1);
    lab.replica("web", "worker-1");
    let policy = Webhook::on(&lab, "nodes", |node| node["spec"]["unschedulable"] != true, Answer::Deny(400));
    let (plan, flags) = (lab.plan("drain: {}"), ["-o", "json"]);
    assert_eq!(lab.apply(&plan, &flags).exits(1).failure()["phase"], "verify");
    policy.admit();
    assert_judged_afresh(&lab, &plan, &flags);
}

#[test]
fn a_node_that_does_not_pass_when_judged_afresh_gets_a_full_retry_in_the_same_run() {
    let lab = Lab::with(0, 1);
    lab.behave("worker-1", |node| node.outcome = Outcome::NoEffect);
    let (plan, flags) = (lab.plan(K3S), ["--node-timeout", "3s", "-o", "json"]);
    assert_eq!(lab.apply(&plan, &flags).exits(1).failure()["phase"], "verify");
    lab.behave("worker-1", |node| node.outcome = Outcome::Succeed);
    assert_eq!(lab.apply(&plan, &flags).exits(0).nodes_in("node-failed"), NONE);
    assert_eq!((lab.started().len(), lab.done().len()), (2, 1));
}

#[test]
fn cordons_that_outlive_their_namespace_are_shown_by_status_and_lifted_by_abort() {
    let lab = Lab::with(0, 2);
    lab.kubectl(&["cordon", "worker-2"]).run().exits(0);
    lab.hold("worker-1");
    let run = lab.start(&lab.plan("cordon: true"), &[]);
    lab.until_running("worker-1");
    lab.crash(run);
    let namespace = format!("/api/v1/namespaces/{}", lab.namespace);
    lab.api.send("DELETE", &namespace, Value::Null);
    until("the namespace is gone", || lab.api.try_send("GET", &namespace, &Value::Null).is_err());

    let cordons = || lab.nodeturn(&["status", "-o", "json"]).run().exits(0).json()["cordons"].clone();
    let (shown, text) = (cordons(), lab.nodeturn(&["status"]).run());
    lab.nodeturn(&["abort", "os", "--yes"]).run().exits(0);
    assert_eq!(lab.cordoned(), ["worker-2"]);
    assert_eq!(lab.node("worker-1")["metadata"].get("annotations"), None);
    text.exits(0).says("worker-1").never_says("worker-2");
    assert_eq!(
        (shown, cordons()),
        (json!([{"node": "worker-1", "plan": "os", "namespace": lab.namespace}]), json!([]))
    );
}

#[test]
fn the_pod_of_the_cronjob_recipe_starts_on_the_only_node_while_it_is_cordoned_and_outlasts_its_drain() {
    let blocks = include_str!("../../docs/pipelines.md").split("```");
    let mut recipes = blocks.filter_map(|block| block.strip_prefix("yaml"));
    let recipe: Value = serde_yaml::from_str(recipes.find(|block| block.contains("kind: CronJob")).unwrap()).unwrap();
    let lab = Lab::with(0, 1);
    lab.kubectl(&["cordon", "worker-1"]).run().exits(0);
    lab.create("serviceaccounts", json!({"metadata": {"name": "nodeturn"}}));
    let mut job = recipe["spec"]["jobTemplate"].clone();
    job["metadata"]["name"] = "runner".into();
    lab.create("jobs", job);
    let pod = || lab.list("pods?labelSelector=job-name=runner").pop().unwrap_or_default();
    until("the scheduler has decided", || pod()["status"]["conditions"].is_array());
    let before = pod();
    assert_eq!(before["spec"]["nodeName"], "worker-1", "{}", before["status"]);

    lab.kubectl(&["uncordon", "worker-1"]).run().exits(0);
    lab.apply(&lab.plan("drain: {}"), &[]).exits(0);
    let after = pod()["metadata"].take();
    assert_eq!((&after["uid"], after.get("deletionTimestamp")), (&before["metadata"]["uid"], None));
}
