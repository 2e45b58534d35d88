//! Objects that the server refuses, and text that a pipeline could take for a command.

use crate::blocking::{COMPLETE, serve_log};
use crate::prelude::*;

fn secret(metadata: &str, fields: &str) -> String {
    format!("---\n{{apiVersion: v1, kind: Secret, metadata: {{{metadata}}}, {fields}}}\n")
}

/// It lacks the keys that its type demands.
const INVALID: &str = "type: kubernetes.io/tls, stringData: {key: hunter2}";

#[test]
fn a_new_secret_that_the_server_would_refuse_stops_the_run_before_another_is_changed() {
    let lab = Lab::with(0, 1);
    lab.create("secrets", json!({"metadata": {"name": "a"}, "data": {"key": "b2xk"}}));
    let text = plan_text("") + &secret("name: a", "data: {key: bmV3}") + &secret("name: b", INVALID);
    let ended = lab.apply(&lab.file("plan.yaml", text), &[]).exits(3).never_says("hunter2");
    ended.says(&format!("would refuse to create Secret {}/b", lab.namespace));
    assert_eq!(lab.writes(), NONE);
}

#[test]
fn a_secret_is_judged_even_if_its_namespace_does_not_exist_yet() {
    let lab = Lab::with(0, 1);
    let metadata = format!("name: b, namespace: {}-new", lab.namespace);
    let plan = |fields| lab.file("plan.yaml", plan_text("") + &secret(&metadata, fields));
    lab.apply(&plan(INVALID), &[]).exits(3).says("tls.crt");
    lab.preview(&plan("stringData: {key: hunter2}"), &[]).exits(0);
    assert_eq!(lab.writes(), NONE);
}

#[test]
fn a_refusal_that_quotes_a_secret_is_shown_without_the_value() {
    let lab = Lab::with(0, 1);
    let (root, name) = ("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic", &lab.namespace);
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["secrets"]});
    let scope = json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
    let quoting = json!({"expression": "false", "messageExpression": "'too weak: ' + string(object.data.key)"});
    let spec =
        json!({"matchConstraints": {"resourceRules": [rule], "namespaceSelector": scope}, "validations": [quoting]});
    lab.api.send("POST", &format!("{root}ies"), json!({"metadata": {"name": name}, "spec": spec}));
    let binding = json!({"metadata": {"name": name}, "spec": {"policyName": name, "validationActions": ["Deny"]}});
    lab.api.send("POST", &format!("{root}ybindings"), binding);
    let trial = json!({"metadata": {"name": "trial"}, "data": {"key": "b2xk"}});
    until("the policy is in force", || lab.api.try_send("POST", &lab.path("secrets?dryRun=All"), &trial).is_err());
    let plan = lab.file("plan.yaml", plan_text("") + &secret("name: a", "stringData: {key: hunter2}"));
    lab.apply(&plan, &[]).says("too weak").never_says("hunter2").never_says("aHVudGVyMg").exits(3);
}

#[test]
fn a_pipelines_commands_in_a_log_stay_text() {
    let lines = ["##[error]a", "x ##vso[task.complete]b", "  ::error::c", "###teamcity[buildProblem]"];
    let lab = Lab::with(0, 1);
    lab.behave("worker-1", |node| node.outcome = Outcome::Fail);
    serve_log(&lab, "worker-1", lines.join("\n") + "\n", 1, COMPLETE);
    let files = ["--junit", "junit.xml", "--summary", "summary.md", "--log-dir", "."];
    let ended = lab.apply(&lab.plan(""), &[&["--follow", "-o", "json"][..], &files].concat()).exits(1);
    assert_eq!(texts(&ended.events("log"), "line"), lines);
    let read = |name| std::fs::read_to_string(lab.folder.path().join(name)).unwrap();
    for text in [ended.stdout, ended.stderr, read("junit.xml"), read("summary.md"), read("os_worker-1.log")] {
        assert!(text.contains("[task.complete]b"), "{text}");
        assert!(!["##[", "##vso", "##teamcity"].iter().any(|command| text.contains(command)), "{text}");
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
    }
    let junit = read("junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert!(junit.descendants().any(|element| element.text() == Some(&lines.join("\n"))));
}
