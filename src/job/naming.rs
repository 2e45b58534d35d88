//! Names that are valid and distinct for every node, however it is called.

use crate::objects::Step;
use crate::objects::names::{fingerprint, label_ending_in};

/// One attempt's `token` always gives the same name, so that creating a Job twice makes one Job.
pub fn job_name(plan: &str, node: &str, step: Step, token: &str) -> String {
    name(step.name(), plan, node, token)
}

pub fn probe_name(plan: &str, node: &str, token: &str) -> String {
    name("pull", plan, node, token)
}

fn name(verb: &str, plan: &str, node: &str, token: &str) -> String {
    label_ending_in(&format!("{verb}-{plan}-on-{node}"), &fingerprint(&[verb, plan, node, token]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::names::{is_dns_label, is_label_value, node_label};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::plan::tests::seeded())]

        #[test]
        fn nodes_that_differ_only_at_the_end_get_distinct_valid_names(start in "[a-z0-9][a-z0-9.-]{0,240}") {
            let [one, two] = [format!("{start}.dc1"), format!("{start}.dc2")];
            let names = [&one, &two].map(|node| job_name("os.v2", node, Step::Upgrade, "token"));
            prop_assert_ne!(&names[0], &names[1]);
            prop_assert_ne!(node_label(&one), node_label(&two));
            prop_assert!(is_dns_label(&names[0]) && is_label_value(&node_label(&one)));
        }
    }
}
