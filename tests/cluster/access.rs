//! Credentials, kubeconfigs and rights.

use crate::prelude::*;
use crate::support::command::{BINARY, isolated};

/// A credential plugin that runs `first`, then gives the operator's token.
pub fn plugin(first: &str) -> Value {
    let credential = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "operator"}});
    let arguments = ["-c".to_owned(), format!("{first}; echo '{credential}'")];
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": arguments, "interactiveMode": "IfAvailable"}})
}

/// Applies what `rbac` prints, after `change`, for a user of this test alone.
pub fn grant(lab: &Lab, plan: &str, flags: &[&str], change: impl Fn(String) -> String) -> String {
    let user = format!("user-{}", lab.namespace);
    let rights = lab.nodeturn(&["rbac", "-f", plan, "--user", &user]).args(flags).run().exits(0).stdout;
    lab.grant(&user, &change(rights));
    user
}

#[test]
fn a_rollout_needs_no_more_than_rbac_prints_and_nor_does_its_abort() {
    let lab = Lab::with(1, 2);
    lab.replica("web", "worker-1");
    lab.behave("worker-2", |node| node.outcome = Outcome::Fail);
    let secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: script}, stringData: {run: x}}";
    let plan =
        lab.file("plan.yaml", plan_text("drain: {}\nserviceAccountName: upgrader\nsecrets: [{name: script}]") + secret);
    let user = grant(&lab, &plan, &[], |rights| rights);
    let ended = lab
        .apply(&plan, &["--as", &user, "-o", "json"])
        .exits(1)
        .says("no space left on device")
        .never_says("not checked");
    assert_eq!((ended.nodes_in("node-done").len(), ended.events("notice").len()), (2, 0));
    lab.nodeturn(&["status", "--as", &user]).run().exits(0).says("2 of 3 nodes done");
    lab.nodeturn(&["abort", "os", "--yes", "--as", &user]).run().exits(0);
    lab.kubectl(&["auth", "can-i", "list", "secrets", "--as", &user, "-n", &lab.namespace]).run().exits(1);
}

#[test]
fn an_operator_who_may_not_evict_is_refused_beforehand_suc_319() {
    let lab = Lab::with(0, 1);
    let plan = lab.plan("drain: {}");
    let user = grant(&lab, &plan, &[], |rights| rights.replace("pods/eviction", "pods/nothing"));
    lab.apply(&plan, &["--as", &user]).exits(3).says("may not: create pods/eviction");
    assert_eq!(lab.preview(&plan, &["--as", &user]).exits(3).checks("error"), ["rbac"]);
    assert_eq!(lab.writes(), NONE);
}

#[test]
fn an_eviction_that_our_own_rights_forbid_is_not_waited_for() {
    let lab = Lab::with(0, 1);
    lab.replica("web", "worker-1");
    let plan = lab.plan("drain: {timeout: 1h}");
    let user = grant(&lab, &plan, &[], |rights| rights.replace("pods/eviction", "pods/nothing"));
    let failure = lab.apply(&plan, &["--as", &user, "--allow", "rbac", "-o", "json"]).exits(1).failure();
    assert_holds(&failure["message"], "pods/eviction");
    assert_eq!([lab.cordoned(), lab.listed(), lab.started()], [NONE; 3]);
}

#[test]
fn read_only_rights_are_enough_for_a_preview_which_says_what_it_could_not_check() {
    let lab = Lab::with(0, 1);
    let plan = lab.plan("drain: {}");
    let user = grant(&lab, &plan, &["--read-only"], |rights| rights.replace("poddisruptionbudgets", "nothing"));
    let preview = lab.preview(&plan, &["--as", &user]).exits(0);
    assert_eq!(preview.checks("warning"), ["admission", "budget", "rbac"]);
    assert!(preview.json()["findings"].as_array().unwrap().iter().all(|finding| finding["checked"] == false));
    lab.apply(&plan, &["--as", &user]).exits(3).says("error[rbac]");
}

#[test]
fn refused_credentials_name_the_context_and_the_server_but_not_themselves() {
    let lab = Lab::with(0, 1);
    let server = format!("context test (https://127.0.0.1:{})", lab.plane.port);
    for user in [
        json!({"token": "hunter2"}),
        json!({"token": "nobody"}),
        plugin("echo hunter2; exit 1"),
        plugin("echo hunter2: ["),
    ] {
        let kubeconfig = lab.file("other", lab.plane.kubeconfig(user).to_string());
        lab.apply(&lab.plan(""), &["--kubeconfig", &kubeconfig]).exits(6).says(&server).never_says("hunter2");
    }
}

#[test]
fn certificates_plugins_that_prompt_and_kubeconfigs_in_several_files_all_work() {
    let lab = Lab::with(0, 1);
    let (plan, folder) = (lab.plan(""), &lab.plane.folder);
    let preview = |kubeconfig: &str| {
        let mut command = lab.nodeturn(&["preview", "-f", &plan]);
        command.env("KUBECONFIG", kubeconfig);
        command
    };
    let with = |user| lab.file("other", lab.plane.kubeconfig(user).to_string());
    preview(&with(json!({"client-certificate": folder.join("client.crt"), "client-key": folder.join("client.key")})))
        .run()
        .exits(0);
    let prompting = plugin("[ -e pin ] || { echo PIN: >&2; read pin; [ $pin = 1234 ] && touch pin || exit 1; }");
    preview(&with(prompting)).feed("1234\n").exits(0).says("PIN:");

    let mut first = lab.plane.kubeconfig(json!({"token": "operator"}));
    let second = json!({"users": first["users"].take(), "current-context": "loses"});
    first["users"] = json!([]);
    let paths =
        [lab.file("first", first.to_string()), "/nonexistent".into(), lab.file("second", second.to_string())].join(":");
    preview(&paths).run().exits(0).says("context test");
    preview(&paths).args(["--context", "prod"]).run().exits(6).says("no context `prod`");
    preview(&paths).args(["--kubeconfig", "/nonexistent"]).run().exits(6).says("no kubeconfig at /nonexistent");
}

#[test]
fn it_works_as_a_kubectl_plugin() {
    let lab = Lab::with(0, 1);
    lab.behave("worker-1", |node| node.outcome = Outcome::Fail);
    std::os::unix::fs::symlink(BINARY, lab.folder.path().join("kubectl-nodeturn")).unwrap();
    let mut kubectl = isolated(crate::support::plane::program("kubectl"));
    kubectl.env("PATH", lab.folder.path()).env("KUBECONFIG", &lab.kubeconfig);
    let ended = kubectl
        .args(["nodeturn", "apply", "--yes", "--job-retries=0", "-n", &lab.namespace, "-f", &lab.plan("")])
        .run();
    ended.exits(1).says("kubectl nodeturn apply --yes");
}
