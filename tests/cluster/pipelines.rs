//! What a pipeline and a colleague get to see.

use crate::prelude::*;

#[test]
fn a_failed_run_leaves_junit_a_summary_and_logs_in_which_text_stays_text() {
    let lab = Lab::with(0, 3);
    lab.behave("worker-2", |node| node.outcome = Outcome::Fail);
    let ended = lab
        .apply(&lab.plan(""), &["--junit", "junit.xml", "--summary", "summary.md", "--log-dir", "logs/deep"])
        .exits(1);
    assert!(
        ended.stderr.lines().all(|line| line.split(' ').next().unwrap().parse::<jiff::Timestamp>().is_ok()),
        "{}",
        ended.stderr
    );
    ended.never_says("\x1b").never_says("worker-1 |");
    let read = |name| std::fs::read_to_string(lab.folder.path().join(name)).unwrap();

    let junit = read("junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let cases = junit.descendants().filter(|element| element.has_tag_name("testcase"));
    let results: Vec<_> = cases
        .map(|case| (case.attribute("name").unwrap(), case.first_element_child().map(|child| child.tag_name().name())))
        .collect();
    assert_eq!(results, [("worker-1", None), ("worker-2", Some("failure")), ("worker-3", Some("skipped"))]);
    assert!(junit.descendants().any(|element| element.text().is_some_and(|text| text.contains("<b>&"))));
    assert!(
        read("summary.md").contains("````text\nupgrading worker-2 \\u{1b}[31m<b>&```\nno space left on device\n````")
    );
    assert_eq!(read("logs/deep/os_worker-1.log"), "upgrading worker-1 \\u{1b}[31m<b>&```\n");
    assert!(read("logs/deep/os_worker-2.log").contains("no space left on device"));
}

#[test]
fn follow_streams_each_line_once_while_the_job_runs() {
    let lab = Lab::with(0, 1);
    lab.hold("worker-1");
    let run = lab.start(&lab.plan(""), &["--follow"]);
    run.until_it_says("worker-1 | upgrading worker-1 \\u{1b}[31m");
    lab.release("worker-1");
    assert_eq!(run.finish().exits(0).stderr.matches("worker-1 | ").count(), 1);
}

#[test]
fn kubectl_describe_tells_who_is_doing_what() {
    let lab = Lab::with(0, 1);
    lab.behave("worker-1", |node| (node.outcome, node.holds_job) = (Outcome::Fail, true));
    let run = lab.start(&lab.plan(""), &[]);
    let describes = |text: &str| lab.kubectl(&["describe", "node", "worker-1"]).run().stdout.contains(text);
    until("the start is told", || describes(&format!("pid {}", run.id())));
    lab.release("worker-1");
    run.finish().exits(1);
    assert!(describes("UpgradeFailed") && describes(&format!("Plan {}/os to v2", lab.namespace)));
}

#[test]
fn bad_input_writes_nothing() {
    let lab = Lab::with(0, 1);
    let plan = lab.plan("");
    lab.apply(&plan, &["--junit", "/nonexistent/junit.xml"]).exits(2).says("/nonexistent/junit.xml cannot be written");
    lab.apply(&plan, &["--skip", "worker1"]).exits(2).says("Did you mean worker-1?");
    lab.apply(&plan, &["--only", "worker-9"]).exits(2);
    let broken =
        lab.file("broken.yaml", plan_text("nodeSelector: {matchLabel: {a: b}}").replace("name: os", "name: other"));
    assert_eq!(lab.apply(&plan, &["-f", &broken, "-o", "json"]).exits(2).events("error").len(), 1);
    assert_eq!(lab.writes(), NONE);
}
