//! Damage to workloads never ends with 0, and reaches no further node once it shows.

use crate::operators::{LONGHORN, volume};
use crate::prelude::*;
use workloads::{crashing, deploy, manifest, only_on, owned_pod, pod_on, restart, static_pod, until_ready};

/// One replica on `worker-1`, whose old pod goes before the new one is Ready.
fn add_on(lab: &Lab, app: &str) -> String {
    let mut deployment = manifest(app, 1, only_on("worker-1"));
    deployment["spec"]["strategy"] = json!({"rollingUpdate": {"maxUnavailable": 1}});
    lab.api.send("POST", &lab.system_path("deployments"), deployment);
    until_ready(lab, app, 1);
    lab.system_path(&format!("deployments/{app}"))
}

/// `damage` is done while the first of three servers upgrades Kubernetes.
#[track_caller]
fn stops_at_the_first_server(lab: &Lab, name: &str, damage: impl FnOnce()) -> Vec<String> {
    let ended = lab.apply_and(&lab.plan(K3S), &SOON, "server-1", damage).exits(5).gives_reason(name);
    assert_eq!(lab.started(), ["server-1"]);
    ended.acceptable()
}

#[test]
fn a_new_dns_that_crashes_on_an_agent_stops_the_run_at_the_server_that_brought_it_kubespray_6596() {
    let lab = Lab::with(3, 1);
    let dns = add_on(&lab, "coredns");
    let offered = stops_at_the_first_server(&lab, "coredns", || {
        lab.api.send("PATCH", &dns, json!({"spec": {"template": {"spec": crashing()}}}));
        until_ready(&lab, "coredns", 0);
    });
    assert_eq!(offered, ["Deployment/kube-system/coredns"]);
}

#[test]
fn an_unchanged_controller_that_crashes_on_an_agent_stops_the_run_at_the_first_server_k3s_4967() {
    let lab = Lab::with(3, 1);
    deploy(&lab, "deployments", "ingress", 1, only_on("worker-1"));
    stops_at_the_first_server(&lab, "ingress", || {
        lab.afflict("ingress", Some(Ailment::Crashes));
        until_ready(&lab, "ingress", 0);
    });
}

#[test]
fn an_add_on_that_a_server_deletes_with_no_successor_stops_the_run() {
    let lab = Lab::with(3, 1);
    let ingress = add_on(&lab, "ingress");
    stops_at_the_first_server(&lab, "ingress", || {
        lab.api.send("DELETE", &ingress, json!({"propagationPolicy": "Background"}));
        until_ready(&lab, "ingress", 0);
    });
}

#[test]
fn a_new_add_on_that_never_runs_stops_the_run() {
    let lab = Lab::with(3, 1);
    stops_at_the_first_server(&lab, "metrics", || {
        let mut deployment = manifest("metrics", 1, crashing());
        deployment["spec"]["template"]["spec"]["nodeName"] = "worker-1".into();
        lab.api.send("POST", &lab.system_path("deployments"), deployment);
        until("it crashes", || lab.api.get(&lab.system_path("pods")).to_string().contains("CrashLoopBackOff"));
    });
}

#[test]
fn a_new_add_on_whose_install_job_crashes_is_named_in_the_summary_k3s_14283() {
    let lab = Lab::with(1, 1);
    let ended = lab.apply_and(&lab.plan(K3S), &SOON, "server-1", || {
        let mut job = manifest("helm-install-gateway", 1, crashing());
        job["spec"] = json!({"template": job["spec"]["template"]});
        job["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure".into();
        lab.api.send("POST", &lab.system_path("jobs"), job);
        until("it crashes", || lab.api.get(&lab.system_path("pods")).to_string().contains("CrashLoopBackOff"));
    });
    ended.exits(0).sums_up("helm-install-gateway");
}

#[test]
fn a_broker_that_its_operator_never_makes_again_fails_the_drained_node_strimzi_8450() {
    let lab = Lab::with(0, 3);
    let sets = CustomKind::define(&lab, "core.strimzi.io/v1beta2", "StrimziPodSet", "strimzipodsets");
    let owner = sets.set("kafka", json!({}));
    let broker =
        |number| owned_pod(&lab, &owner, "kafka", &format!("kafka-{number}"), &format!("worker-{number}"), json!({}));
    for number in 1..=3 {
        broker(number);
    }
    until_ready(&lab, "kafka", 3);
    let plan = lab.plan("drain: {}");
    // Long enough that a pod which stays missing could be taken for one that is scaled away.
    let failure = lab.apply(&plan, &["--health-timeout", "12s", "-o", "json"]).exits(1).failure();
    assert_eq!(failure["node"], "worker-1");
    assert_holds(&failure["message"], "kafka");
    assert_eq!(lab.started(), ["worker-1"]);

    broker(1);
    until_ready(&lab, "kafka", 3);
    lab.apply(&plan, &["--only", "worker-1", "--health-timeout", "30s"]).exits(0);
    assert_eq!([lab.started(), lab.done()], [["worker-1"]; 2]);
}

#[test]
fn a_pod_that_could_end_is_a_service_under_a_budget_even_if_nothing_drains() {
    let lab = Lab::with(0, 2);
    let owner = CustomKind::define(&lab, "example.org/v1", "Shard", "shards");
    let pod = json!({"restartPolicy": "OnFailure"});
    owned_pod(&lab, &owner.set("index", json!({})), "index", "index-1", "worker-1", pod);
    until_ready(&lab, "index", 1);
    lab.budget("index", "index", 1);
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-1", || {
        lab.afflict("index-1", Some(Ailment::Crashes));
    });
    assert_holds(&ended.exits(1).failure()["message"], "index-1");
    assert_eq!(lab.started(), ["worker-1"]);
}

#[test]
fn a_static_pod_that_vanishes_fails_the_first_node() {
    let lab = Lab::with(0, 2);
    let [pod, _] = ["worker-1", "worker-2"].map(|node| static_pod(&lab, "kube-vip", node));
    let ended = lab.apply_and(&lab.plan(""), &["--health-timeout", "12s", "-o", "json"], "worker-1", || {
        lab.api.send("DELETE", &lab.system_path(&format!("pods/{pod}")), json!({"gracePeriodSeconds": 0}));
    });
    assert_holds(&ended.exits(1).failure()["message"], "kube-vip");
    assert_eq!(lab.started(), ["worker-1"]);
}

#[test]
fn a_daemon_set_whose_pod_no_longer_fits_fails_the_first_node() {
    let lab = Lab::with(0, 2);
    let container = json!({"name": "app", "image": "example.invalid/app:1", "resources": {"requests": {"cpu": "6"}}});
    deploy(&lab, "daemonsets", "scanner", 2, json!({"containers": [container]}));
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-1", || {
        lab.patch_node("worker-1", json!({"status": {"allocatable": {"cpu": "4"}}}));
        lab.delete(&format!("pods/{}", pod_on(&lab, "scanner", "worker-1")));
        until("it does not fit", || json!(workloads::pods_of(&lab, "scanner")).to_string().contains("Unschedulable"));
    });
    assert_holds(&ended.exits(1).failure()["message"], "scanner");
    assert_eq!(lab.started(), ["worker-1"]);
}

#[test]
fn a_pod_that_keeps_crashing_on_an_upgraded_node_is_not_ready_between_its_crashes() {
    let lab = Lab::with(0, 3);
    deploy(&lab, "daemonsets", "network", 3, json!({}));
    let pod = pod_on(&lab, "network", "worker-1");
    lab.hold("worker-2");
    let mut run = lab.start(&lab.plan(""), &SOON);
    lab.until_running("worker-2");
    restart(&lab, &pod, 1);
    restart(&lab, &pod, 2);
    lab.release("worker-2");
    let mut restarts = 2;
    until("the run ends", || {
        std::thread::sleep(std::time::Duration::from_secs(2));
        restarts += 1;
        restart(&lab, &pod, restarts);
        run.has_ended()
    });
    run.finish().exits(5).gives_reason("network").gives_reason("worker-1");
    assert_eq!(lab.started(), ["worker-1", "worker-2"]);
}

#[test]
fn pods_of_a_scale_up_that_hang_on_an_upgraded_node_hold_the_run() {
    let lab = Lab::with(0, 3);
    deploy(&lab, "deployments", "web", 1, only_on("worker-1"));
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-2", || {
        lab.behave("worker-1", |node| node.lacks_network = true);
        lab.api.send("PATCH", &lab.path("deployments/web"), json!({"spec": {"replicas": 3}}));
        until("they hang", || json!(workloads::pods_of(&lab, "web")).to_string().contains("ContainerCreating"));
    });
    ended.exits(5).gives_reason("web").gives_reason("worker-1");
    assert_eq!(lab.started(), ["worker-1", "worker-2"]);
}

#[test]
fn a_later_plan_does_not_take_the_damage_of_an_earlier_one_for_old() {
    let lab = Lab::with(0, 3);
    deploy(&lab, "daemonsets", "network", 3, json!({}));
    let on = |operator| {
        let term = json!({"key": "kubernetes.io/hostname", "operator": operator, "values": ["worker-1"]});
        format!("nodeSelector: {}", json!({"matchExpressions": [term]}))
    };
    let (plan, later) = (lab.plan(&on("In")), lab.other_plan("later", "", &on("NotIn")));
    let flags = [&SOON[..], &["-f", &later]].concat();
    let hook = ["--after-node", "touch ended; until [ -e go ]; do sleep 0.1; done"];
    let run = lab.start(&plan, &[&flags[..], &hook].concat());
    run.until("the first plan's last turn has ended", || lab.folder.path().join("ended").exists());
    lab.afflict("worker-1", Some(Ailment::Crashes));
    until_ready(&lab, "network", 2);
    lab.file("go", "");
    run.finish().exits(5).gives_reason("network");
    lab.apply(&plan, &flags).exits(5).gives_reason("network");
    assert_eq!(lab.started(), ["worker-1"]);
}

#[test]
fn damage_on_a_node_of_an_earlier_plan_holds_the_later_one() {
    let lab = Lab::with(0, 2);
    deploy(&lab, "daemonsets", "network", 2, json!({}));
    let on = |node| format!("nodeSelector: {{matchLabels: {{kubernetes.io/hostname: {node}}}}}");
    let (plan, later) = (lab.plan(&on("worker-1")), lab.other_plan("later", "", &on("worker-2")));
    let ended = lab.apply_and(&plan, &[&SOON[..], &["-f", &later]].concat(), "worker-2", || {
        lab.afflict("worker-1", Some(Ailment::Crashes));
        until_ready(&lab, "network", 1);
    });
    ended.exits(5).gives_reason("network").gives_reason("worker-1");
}

#[test]
fn a_run_that_waited_for_the_lock_does_not_take_what_broke_meanwhile_for_old() {
    let lab = Lab::with(0, 3);
    deploy(&lab, "daemonsets", "network", 3, json!({}));
    let (plan, mut second) = (lab.plan(""), None);
    let first = lab.apply_and(&plan, &SOON, "worker-2", || {
        let run = lab.start(&plan, &[&SOON[..], &["--lock-timeout", "2m"]].concat());
        run.until_it_says("is alive");
        second = Some(run);
        lab.afflict("worker-1", Some(Ailment::Crashes));
        until_ready(&lab, "network", 2);
    });
    first.exits(5);
    second.unwrap().finish().exits(5).gives_reason("network");
    assert_eq!(lab.started(), ["worker-1", "worker-2"]);
}

#[test]
fn a_volume_that_is_made_after_the_baseline_has_no_excuse() {
    let lab = Lab::with(0, 3);
    let volumes = CustomKind::define(&lab, LONGHORN[0], LONGHORN[1], LONGHORN[2]);
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-2", || {
        volumes.set("fresh", volume("detached", "faulted"));
    });
    assert!(matches!(ended.code, Some(1 | 5)), "{}", ended.stdout);
    ended.says("/fresh").says("is faulted");
    assert_eq!(lab.started(), ["worker-1", "worker-2"]);
}

#[test]
fn one_pod_that_was_unwell_before_excuses_no_other_of_its_workload() {
    let lab = Lab::with(0, 2);
    deploy(&lab, "statefulsets", "db", 3, only_on("worker-1"));
    lab.afflict("db-2", Some(Ailment::Crashes));
    until_ready(&lab, "db", 2);
    let ended = lab.apply_and(&lab.plan(""), &SOON, "worker-1", || {
        lab.afflict("db-1", Some(Ailment::Crashes));
        until_ready(&lab, "db", 1);
    });
    assert_eq!(ended.exits(1).acceptable(), [format!("StatefulSet/{}/db", lab.namespace)]);
    assert_eq!(lab.started(), ["worker-1"]);
}

/// Leaves the app's one pod on `worker-1`, in a start of so many seconds.
fn start_slowly(lab: &Lab, plural: &str, app: &str, pod: Value, seconds: u64) {
    lab.behave("worker-1", |node| node.start_time = std::time::Duration::from_secs(seconds));
    lab.create(plural, manifest(app, 1, pod));
    until("it starts", || json!(workloads::pods_of(lab, app)).to_string().contains("ContainerCreating"));
}

/// The baseline waits no longer than `health_timeout`.
#[track_caller]
fn a_starting_pod_counts(start_seconds: u64, health_timeout: &str) {
    let lab = Lab::with(0, 2);
    start_slowly(&lab, "deployments", "web", only_on("worker-1"), start_seconds);
    let ended = lab.apply_and(&lab.plan(""), &["--health-timeout", health_timeout, "-o", "json"], "worker-1", || {
        until_ready(&lab, "web", 1);
        lab.afflict("web", Some(Ailment::Crashes));
        until_ready(&lab, "web", 0);
    });
    assert_holds(&ended.exits(1).failure()["message"], "web");
    assert_eq!(lab.started(), ["worker-1"]);
}

#[test]
fn a_pod_that_was_only_starting_when_the_run_began_counts_once_it_is_ready() {
    a_starting_pod_counts(2, "5s");
}

#[test]
fn a_pod_that_starts_more_slowly_than_the_baseline_waits_counts_once_it_is_ready_too() {
    a_starting_pod_counts(8, "2s");
}

#[test]
fn a_node_that_loses_the_label_that_places_a_daemon_set_fails() {
    let term = json!({"matchExpressions": [{"key": "edge", "operator": "Exists"}]});
    let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    for placed in [json!({"nodeSelector": {"edge": "yes"}}), json!({"affinity": {"nodeAffinity": affinity}})] {
        let lab = Lab::with(0, 2);
        ["worker-1", "worker-2"].iter().for_each(|node| lab.label(node, "edge", "yes"));
        deploy(&lab, "daemonsets", "ingress", 2, placed);
        let plan = lab.plan("");
        let ended = lab.apply_and(&plan, &SOON, "worker-1", || {
            lab.patch_node("worker-1", json!({"metadata": {"labels": {"edge": null}}}));
            until("its pod is gone", || workloads::pods_of(&lab, "ingress").len() == 1);
        });
        assert_holds(&ended.exits(1).failure()["message"], "worker-1 has lost the label edge");
        assert_holds(&lab.apply(&plan, &SOON).exits(1).failure()["message"], "ingress");
        assert_eq!(lab.started(), ["worker-1"]);

        lab.label("worker-1", "edge", "yes");
        until_ready(&lab, "ingress", 2);
        lab.apply(&plan, &[]).exits(0);
    }
}

#[test]
fn a_daemon_sets_pod_on_a_tainted_node_does_not_stand_in_for_one_that_is_missing() {
    let lab = Lab::with(0, 2);
    deploy(&lab, "daemonsets", "agent", 2, json!({}));
    lab.patch_node("worker-2", json!({"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}));
    let ended = lab.apply_and(&lab.plan(""), &[&SOON[..], &["--only", "worker-1"]].concat(), "worker-1", || {
        lab.create("resourcequotas", json!({"metadata": {"name": "full"}, "spec": {"hard": {"pods": "0"}}}));
        until("the quota counts", || lab.list("resourcequotas")[0]["status"]["used"]["pods"].is_string());
        lab.delete(&format!("pods/{}", pod_on(&lab, "agent", "worker-1")));
        until("its pod is gone", || workloads::pods_of(&lab, "agent").len() == 1);
        until("the other is not desired", || lab.list("daemonsets")[0]["status"]["numberMisscheduled"] == 1);
    });
    assert_holds(&ended.exits(1).failure()["message"], "agent has no pod on worker-1");
}

#[test]
fn a_slow_daemon_set_that_becomes_ready_in_the_turn_is_missed_when_its_label_goes() {
    let lab = Lab::with(0, 1);
    lab.label("worker-1", "edge", "yes");
    start_slowly(&lab, "daemonsets", "ingress", json!({"nodeSelector": {"edge": "yes"}}), 8);
    let ended = lab.apply_and(&lab.plan(""), &["--health-timeout", "2s", "-o", "json"], "worker-1", || {
        until_ready(&lab, "ingress", 1);
        lab.patch_node("worker-1", json!({"metadata": {"labels": {"edge": null}}}));
        until("its pod is gone", || workloads::pods_of(&lab, "ingress").is_empty());
    });
    assert_holds(&ended.exits(1).failure()["message"], "worker-1 has lost the label edge");
}

#[test]
fn the_first_node_goes_alone_unless_that_is_turned_off() {
    let lab = Lab::with(0, 3);
    deploy(&lab, "daemonsets", "network", 3, json!({}));
    let plan = lab.plan("concurrency: 3");
    let waves = |flags: &[&str]| Vec::from_iter(lab.preview(&plan, flags).exits(0).waves().iter().map(|it| it.1));
    assert_eq!([waves(&[]), waves(&["--canary", "0"])], [[1, 2, 2], [1, 1, 1]]);
    lab.behave("worker-1", |node| node.outcome = Outcome::BreakPods);
    lab.apply(&plan, &SOON).exits(1);
    assert_eq!(lab.started(), ["worker-1"]);
}
