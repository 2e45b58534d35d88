//! `status`, from the cluster alone.

use super::args::{Format, Global, Status};
use super::backend;
use super::exit::{Exit, Fatal};
use crate::cluster::{Cause, Found, Live, Reads, Records, briefly, first_contact};
use crate::model::{PlanId, StoredState};
use crate::output::status::PlanStatus;
use crate::output::terminal;

use crate::runner::RunError;
use crate::text::{harmless, some_of};
use serde_json::json;

pub async fn run(args: &Status, global: &Global) -> Result<Exit, Fatal> {
    let (cluster, name) = backend::connect(&global.connection).await?;
    let fatal = |error| Fatal::of_run(error, &name.text);
    let states = recorded(&cluster, global, args.plan.as_deref()).await.map_err(fatal)?;
    let unread = |error| fatal(RunError::while_trying("read the cluster")(error));
    let nodes = match briefly(async || cluster.nodes().await).await {
        Err(error) if states.is_empty() && error.cause == Cause::Forbidden => Vec::new(),
        nodes => nodes.map_err(unread)?,
    };
    let is_wanted = |plan: &PlanId| {
        args.plan.as_ref().is_none_or(|name| plan.name == *name)
            && global.connection.namespace.as_ref().is_none_or(|name| plan.namespace == *name)
    };
    let is_listed = |plan: &PlanId, node: &str| {
        states
            .iter()
            .filter(|stored| stored.plan == *plan)
            .flat_map(|stored| &stored.state)
            .any(|state| state.applying.contains(node))
    };
    let cordons: Vec<_> = nodes
        .iter()
        .filter_map(|node| Some((&node.name, PlanId::from_mark(node.cordon_mark()?)?)))
        .filter(|(node, plan)| is_wanted(plan) && !is_listed(plan, node))
        .collect();
    let (mut plans, mut unusable) = (Vec::new(), None);
    for StoredState { plan, state, .. } in states {
        let lease = briefly(async || cluster.lease(&plan.namespace).await.found()).await.map_err(unread)?;
        match state {
            Ok(state) => plans.push(PlanStatus::new(&plan, &state, &nodes, lease)),
            Err(fault) => unusable = Some(fatal(RunError::State { plan, fault })),
        }
    }
    let written = match args.output {
        Format::Json => {
            let cordons: Vec<_> = cordons
                .iter()
                .map(|(node, plan)| json!({"node": node, "plan": plan.name, "namespace": plan.namespace}))
                .collect();
            terminal::out_json(&json!({"format": 1, "cluster": name, "plans": plans, "cordons": cordons}))
        }
        Format::Text => {
            let mut blocks = vec![format!("{} {}", terminal::bold("Cluster:"), harmless(&name.text))];
            blocks.extend(plans.iter().map(|plan| plan.text(cluster.now())));
            if plans.is_empty() && unusable.is_none() {
                blocks.push(match &args.plan {
                    Some(plan) => format!("No rollout of plan {plan} is recorded.{}", others(&cluster, global).await),
                    None => "No rollout is recorded.".into(),
                });
            }
            blocks.extend(cordons.iter().map(|(node, plan)| {
                let remedy = format!("nodeturn abort {} -n {}", plan.name, plan.namespace);
                harmless(&format!(
                    "{node} is cordoned by plan {plan}, which has no record of it. To lift that: {remedy}"
                ))
                .into_owned()
            }));
            terminal::out(&blocks.join("\n\n"))
        }
    };
    unusable.map_or(Ok(Exit::Done.if_written(written)), Err)
}

/// A sentence for whoever may have mistyped a plan's name.
pub async fn others(cluster: &Live, global: &Global) -> String {
    match recorded(cluster, global, None).await.unwrap_or_default() {
        states if states.is_empty() => String::new(),
        states => {
            format!(" These plans are recorded: {}.", harmless(&some_of(states.iter().map(|stored| &stored.plan), 10)))
        }
    }
}

/// The states in the namespace that `-n` names or, without it, in all that can be seen.
pub async fn recorded(cluster: &Live, global: &Global, plan: Option<&str>) -> Result<Vec<StoredState>, RunError> {
    let connection = &global.connection;
    let namespace = connection.namespace_or_default();
    let unread = || RunError::while_trying("read the cluster");
    let mut states = first_contact(async || cluster.states(namespace).await).await.map_err(unread())?;
    states.retain(|stored| {
        plan.is_none_or(|plan| stored.plan.name == plan)
            && connection.namespace.as_ref().is_none_or(|named| stored.plan.namespace == *named)
    });
    // One that has lost its label is still in the way of a run, and so must be found.
    if let Some(name) = plan.filter(|_| states.is_empty()) {
        let plan = PlanId { namespace: namespace.to_owned(), name: name.to_owned() };
        states.extend(briefly(async || cluster.state(&plan).await.found()).await.map_err(unread())?);
    }
    Ok(states)
}
