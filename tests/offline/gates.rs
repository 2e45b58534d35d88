//! What `validate` says of gates, and health in a simulation.

use crate::prelude::*;

fn with_gates(gates: &str) -> String {
    let gates: String = gates.lines().map(|line| format!("\n      {line}")).collect();
    plan_text("").replace("name: os", &format!("name: os\n  annotations:\n    nodeturn/gates: |{gates}"))
}

#[test]
fn a_wrong_gate_is_an_error_with_its_own_line() {
    let of_nodes = |expression: &str| format!("- name: a\n  apiVersion: v1\n  kind: Node\n  expr: {expression}");
    let cases = [
        (of_nodes("status.phase =="), 10, "`expr`"),
        (of_nodes("statsu.phase == 'Up'"), 10, "did you mean `status`?"),
        (of_nodes("sise(status) > 0"), 10, "there is no function `sise`"),
        (of_nodes(&format!("{}true{}", "(".repeat(400), ")".repeat(400))), 10, "`expr`"),
        (of_nodes(&format!("{}x", "1+".repeat(495))), 10, "`expr`"),
        (of_nodes(&format!("x{}", "?1:x".repeat(245))), 10, "`expr`"),
        (format!("- name: a\n  promql: {}1", "-".repeat(1990)), 8, "`promql`"),
        (of_nodes("true").replace("Node", "Secret"), 9, "may not read Secrets"),
        ("- name: a\n  promql: sum(rate(errors[1m]) < 1".into(), 8, "`promql`"),
        (format!("- name: a\n  promql: {}up{}", "(".repeat(990), ")".repeat(989)), 8, "`promql`"),
        ("- name: a\n  promql: errors < bool 1".into(), 8, "never closes"),
        ("- name: a\n  alerts: severity=='critical'".into(), 8, "is not a matcher"),
        ("- name: a\n  promq: up".into(), 8, "Did you mean `promql`?"),
        ("- name: a\n  promql: up\n- name: a\n  promql: up".into(), 9, "two are named"),
        ("- name: a\n  command: reboot".into(), 8, "no such field"),
    ];
    for (gates, line, words) in cases {
        let ended = validate(with_gates(&gates), &["-o", "json"]).exits(2).says(words);
        assert_eq!(ended.json()["findings"][0]["line"], line, "{gates}");
    }
}

#[test]
fn the_gates_of_the_manual_are_valid_and_a_simulation_asks_none() {
    let example =
        include_str!("../../docs/health.md").split("nodeturn/gates: |\n").nth(1).unwrap().split("```").next().unwrap();
    let plan = with_gates(example);
    validate(&plan, &[]).exits(0);
    nodeturn(&["apply", "--simulate", "--gate", "false", "-f", "-"])
        .feed(plan)
        .exits(0)
        .says("a simulation asks no gate");
}

#[test]
fn an_upgrade_that_breaks_workloads_can_be_rehearsed() {
    let ended =
        nodeturn(&["apply", "--simulate", "--simulate-failure", "worker-1:pods", "--concurrency", "1", "-f", K3S_PAIR])
            .run();
    ended
        .exits(1)
        .says("worker-1 failed in recover")
        .says("pod shop/log-agent-3 is not Ready on worker-1")
        .says("3 done, 1 failed");
}
