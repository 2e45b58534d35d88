//! `admission`: the server must accept the Job, its pod and the objects beside the plan.

use super::input::CheckInput;
use crate::plan::{CompanionKind, ObjectName};
use crate::preflight::{Check, Finding, Inputs, Presence, Snapshot};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    if !input.has_work() {
        return Vec::new();
    }
    refusal(input).into_iter().chain(rightless_account(input)).collect()
}

fn refusal(input: &CheckInput) -> Option<Finding> {
    let id = &input.target.plan.id;
    let name = &id.namespace;
    let namespace = input.snapshot.namespaces.get(name)?;
    let known = namespace.as_ref().ok().and_then(Option::as_ref);
    if known.is_some_and(|namespace| namespace.terminating) {
        return Some(Finding::error(
            Check::Admission,
            format!("the namespace {name} is being deleted"),
            "Wait until it is gone.",
        ));
    }
    let relabel = format!("kubectl label --overwrite namespace {name} pod-security.kubernetes.io/enforce=privileged");
    if let Some(level @ ("baseline" | "restricted")) = known.and_then(|namespace| namespace.pod_security.as_deref()) {
        let message =
            format!("the namespace {name} enforces the Pod Security level {level}, and the Job needs the host");
        return Some(Finding::error(Check::Admission, message, relabel));
    }
    match (input.snapshot.refusals.get(id)?, namespace) {
        (Ok(Some(why)), _) => {
            let remedy = if why.contains("PodSecurity") {
                relabel
            } else {
                "Change the plan, or the policy that refuses it.".into()
            };
            Some(Finding::error(Check::Admission, format!("the server would refuse the Job: {why}"), remedy))
        }
        (Err(why), _) | (_, Err(why)) => Some(Finding::not_made(Check::Admission, why)),
        _ => None,
    }
}

/// Under system-upgrade-controller that account is usually cluster-admin, and a script may count on it.
fn rightless_account(input: &CheckInput) -> Option<Finding> {
    let plan = &input.target.plan;
    let name = plan.pod.service_account_name.clone()?;
    let account = ObjectName { kind: CompanionKind::ServiceAccount, namespace: plan.id.namespace.clone(), name };
    let is_made_up = input.snapshot.objects.get(&account) == Some(&Ok(Presence::Absent))
        && input.inputs.companion(&account).is_none();
    (is_made_up && plan.containers().any(|container| !container.is_stock_upgrader())).then(|| {
        let message = format!("{account} will be created without rights");
        Finding::warning(
            Check::Admission,
            message,
            "If the plan's command calls the Kubernetes API, bind it a role first.",
        )
    })
}

pub fn check_companions(inputs: &Inputs, snapshot: &Snapshot) -> Vec<Finding> {
    let refused = |object: ObjectName| match snapshot.objects.get(&object)? {
        Ok(Presence::Differs { refusal: Some(why) }) => {
            let message = format!("the server would refuse to update {object}: {why}");
            Some(Finding::error(Check::Admission, message, "Delete it first, or give the new one another name."))
        }
        _ => None,
    };
    let creations = snapshot.refused_creations.iter().map(|(object, why)| {
        let message = format!("the server would refuse to create {object}: {why}");
        Finding::error(Check::Admission, message, "Change it, or the policy or quota that refuses it.")
    });
    inputs.companions.iter().map(ObjectName::from).filter_map(refused).chain(creations).collect()
}
