//! Whole outputs, pinned. After a change that is meant, `INSTA_UPDATE=always` remakes them.

use crate::prelude::*;

const FAILURE: [&str; 2] = ["--simulate-failure", "worker-2"];

fn pin(name: &str, text: &str) {
    let filters = vec![
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
        // The day first, since it is known by the date that follows it.
        (r"[A-Z][a-z]{2} (\d{4}-\d\d-\d\d)", "[day] $1"),
        (r"\d{4}-\d\d-\d\d [\d:]+ UTC", "[time]"),
        // Job names differ from run to run.
        (r"(-on-[a-z]+-\d)-[0-9a-f]{10}", "$1-[id]"),
    ];
    insta::with_settings!({filters => filters, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

fn simulate(command: &str, flags: &[&str]) -> Ended {
    nodeturn(&[command, "--simulate", "-f", K3S_PAIR, "--to", "v1.34.3+k3s1"]).args(flags).run()
}

fn both_streams(ended: &Ended) -> String {
    format!("{}--- stderr\n{}", ended.stdout, ended.stderr)
}

#[test]
fn a_preview() {
    pin("preview_text", &simulate("preview", &[]).exits(0).stdout);
    pin("preview_markdown", &simulate("preview", &["-o", "markdown"]).exits(0).stdout);
    pin("preview_json", &simulate("preview", &["-o", "json", "--only", "server-1,worker-1"]).exits(3).stdout);
}

#[test]
fn a_verbose_preview_with_every_setting() {
    let fields = "drain: {}\nconcurrency: 3\npostCompleteDelay: 1m\nprepare: {image: example.invalid/fetch}\n\
                  window: {startTime: '00:00', endTime: '23:59:59', timeZone: UTC}\n\
                  upgrade: {image: example.invalid/tools, command: [sh, -c], args: ['apt-get upgrade']}";
    let mut command = nodeturn(&["preview", "--simulate", "-v", "-f", "-", "--canary", "1", "--max-failures", "1"]);
    command.args(["--group-by", "topology.kubernetes.io/zone", "--check", "true", "--skip", "worker-6"]);
    pin("preview_verbose", &command.feed(plan_text(fields)).exits(0).stdout);
}

#[test]
fn a_run() {
    pin("run_text", &both_streams(&simulate("apply", &[]).exits(0)));
    pin("run_json", &simulate("apply", &["-o", "json"]).exits(0).stdout);
}

#[test]
fn a_failure() {
    pin("failure_text", &both_streams(&simulate("apply", &FAILURE).exits(1)));
    let folder = tempfile::tempdir().unwrap();
    let [junit, summary] = ["junit.xml", "summary.md"].map(|name| write(folder.path(), name, ""));
    let flags = [&FAILURE[..], &["-o", "json", "--junit", &junit, "--summary", &summary]].concat();
    pin("failure_json", &simulate("apply", &flags).exits(1).stdout);
    pin("failure_junit", &std::fs::read_to_string(junit).unwrap());
    pin("failure_markdown", &std::fs::read_to_string(summary).unwrap());
}
