//! Jobs and pods that are there out of turn, and the work of neighbours.

use crate::prelude::*;

/// Creates the plan's Job for the node under another name.
pub fn plant(lab: &Lab, plan: &str, node: &str, name: &str, change: impl FnOnce(&mut Value)) {
    let mut job = lab.nodeturn(&["render", "-f", plan, "--node", node]).run().exits(0).json()["items"][0].clone();
    job["metadata"]["name"] = name.into();
    change(&mut job);
    lab.create("jobs", job);
}

fn set_controller(job: &mut Value, controller: &str) {
    job["metadata"]["labels"]["upgrade.cattle.io/controller"] = controller.into();
    job["spec"]["template"]["metadata"]["labels"]["upgrade.cattle.io/controller"] = controller.into();
}

fn until_complete(lab: &Lab, job: &str) {
    until("the Job is complete", || lab.api.get(&lab.path(&format!("jobs/{job}")))["status"]["succeeded"] == 1);
}

#[test]
fn a_running_job_off_the_list_is_deleted_with_its_pod_and_no_other_is() {
    let lab = Lab::with(0, 5);
    let plan = lab.plan("");
    plant(&lab, &plan, "worker-3", "finished", |_| {});
    until_complete(&lab, "finished");
    ["worker-1", "worker-2", "worker-4"].iter().for_each(|node| lab.hold(node));
    plant(&lab, &plan, "worker-2", "early", |_| {});
    plant(&lab, &plan, "worker-4", "foreign", |job| set_controller(job, "another"));
    plant(&lab, &plan, "worker-5", "suspended", |job| job["spec"]["suspend"] = true.into());
    lab.until_running("worker-2");

    let run = lab.start(&plan, &["--only", "worker-1", "-o", "json"]);
    lab.until_running("worker-1");
    plant(&lab, &plan, "worker-2", "late", |_| {});
    until("both are gone", || {
        !names(&lab.list("jobs"))
            .iter()
            .chain(&names(&lab.list("pods")))
            .any(|name| name.starts_with("late") || name.starts_with("early"))
    });
    lab.release("worker-1");
    let deleted = run.finish().exits(0).events("job-deleted");
    assert_eq!(
        (texts(&deleted, "job"), texts(&deleted, "reason")),
        (vec!["early".into(), "late".into()], vec!["out-of-turn".into(); 2])
    );
    assert_eq!(names(&lab.list("jobs"))[..3], ["finished", "foreign", "suspended"]);
}

#[test]
fn a_stray_pod_takes_a_slot_until_it_has_stopped() {
    let lab = Lab::with(0, 2);
    let plan = lab.plan("");
    lab.behave("worker-2", |node| (node.holds_job, node.holds_stop) = (true, true));
    plant(&lab, &plan, "worker-2", "stray", |_| {});
    lab.until_running("worker-2");
    let run = lab.start(&plan, &[]);
    run.until_it_says("worker-2 runs an out-of-turn pod");
    run.until_it_says("Job stray deleted");
    assert_eq!(lab.listed(), NONE);
    lab.behave("worker-2", |node| node.holds_stop = false);
    run.until_it_says("worker-1 started");
    lab.release("worker-2");
    run.finish().exits(0);
    assert_eq!(lab.world().peak_running, 1);
}

#[test]
fn a_suspended_job_and_a_pod_without_a_job_go_once_their_grace_is_over() {
    let lab = Lab::with(0, 2);
    let plan = lab.plan("concurrency: 2");
    plant(&lab, &plan, "worker-2", "parked", |job| job["spec"]["parallelism"] = 0.into());
    let labels = json!({"upgrade.cattle.io/controller": "nodeturn", "upgrade.cattle.io/plan": "os"});
    lab.create("pods", json!({"metadata": {"name": "orphan", "labels": labels}, "spec": pod_spec("worker-2")}));
    lab.apply(&plan, &["--only", "worker-1"]).exits(0).never_says("deleted");

    lab.hold("worker-1");
    let run = lab.start(&plan, &["--only", "worker-1", "--rerun", "--grace", "4s"]);
    run.until_it_says("Job parked deleted");
    run.until_it_says("pod orphan deleted");
    lab.release("worker-1");
    run.finish().exits(0);
}

#[test]
fn a_finished_job_with_an_older_hash_sets_no_label_back_and_earns_none_suc_58() {
    let lab = Lab::with(0, 2);
    lab.apply(&lab.plan(""), &["--only", "worker-1"]).exits(0);
    let hash = lab.node("worker-1")["metadata"]["labels"]["plan.upgrade.cattle.io/os"].clone();
    for node in ["worker-1", "worker-2"] {
        plant(&lab, &lab.plan("version: v1"), node, node, |_| {});
        until_complete(&lab, node);
    }
    assert_eq!(lab.apply(&lab.plan(""), &["-o", "json"]).exits(0).nodes_in("node-started"), ["worker-2"]);
    assert_eq!(
        ["worker-1", "worker-2"].map(|node| lab.node(node)["metadata"]["labels"]["plan.upgrade.cattle.io/os"].clone()),
        [hash.clone(), hash]
    );
    assert_eq!(lab.started().len(), 4);
}

#[test]
fn a_success_that_nobody_recorded_is_harvested_and_not_run_again() {
    let lab = Lab::with(0, 1);
    let plan = lab.plan("");
    plant(&lab, &plan, "worker-1", "unrecorded", |_| {});
    until_complete(&lab, "unrecorded");
    lab.apply(&plan, &[]).exits(0);
    assert_eq!((lab.done().len(), lab.started().len()), (1, 1));
    assert_eq!(lab.list("jobs")[0]["spec"]["ttlSecondsAfterFinished"], 900);
}

#[test]
fn a_node_that_another_plan_holds_is_not_started() {
    let lab = Lab::with(0, 2);
    lab.behave("worker-1", |node| node.outcome = Outcome::Fail);
    lab.apply(&lab.file("other.yaml", plan_text("").replace("name: os", "name: other")), &[]).exits(1);
    lab.apply(&lab.plan(""), &[]).exits(5).says("worker-1 is still held by plan");
    assert_eq!(lab.done(), ["worker-2"]);
}

#[test]
fn another_controllers_job_on_a_selected_node_refuses_the_run_and_is_waited_for_if_allowed() {
    let lab = Lab::with(0, 1);
    let plan = lab.plan("");
    lab.hold("worker-1");
    plant(&lab, &plan, "worker-1", "theirs", |job| set_controller(job, "system-upgrade-controller"));
    assert_eq!(lab.preview(&plan, &[]).exits(3).checks("error"), ["controller"]);
    let run = lab.start(&plan, &["--allow", "controller"]);
    run.until_it_says("waiting: worker-1 is running the upgrade Job");
    lab.release("worker-1");
    run.finish().exits(0);
    assert_eq!(lab.world().peak_running, 1);
}

#[test]
fn a_later_plans_job_is_out_of_turn_while_an_earlier_plan_runs() {
    let lab = Lab::with(0, 2);
    let later = lab.file("later.yaml", plan_text("").replace("name: os", "name: later"));
    ["worker-1", "worker-2"].iter().for_each(|node| lab.hold(node));
    let run = lab.start(&lab.plan(""), &["-f", &later]);
    lab.until_running("worker-1");
    plant(&lab, &later, "worker-2", "early", |_| {});
    run.until_it_says("Job early deleted");
    ["worker-1", "worker-2"].iter().for_each(|node| lab.release(node));
    run.finish().exits(0).says("2 done");
    assert_eq!(lab.world().upgraded.len(), 4);
}
