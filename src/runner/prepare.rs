//! From plans to a preview: settles versions and hashes, and takes the snapshot. It only reads.

use super::approval::{Approval, ClusterIdentity};
use super::channel::{self, ChannelError};
use super::{Monitoring, RunError, gates};
use crate::cluster::{ApiError, Cluster, Found, Kind, briefly, companions, first_contact};
use crate::job::JobOptions;
use crate::model::{State, StoredState, Wire, names};
use crate::plan::{Companion, CompanionKind, KubeVersion, Plan, Release, SecretContent, Target, Version};
use crate::preflight::{self, Inputs, Preview, RunOptions, Snapshot};
use crate::text::{nearest, without_credentials};
use std::collections::BTreeMap;
use std::rc::Rc;

pub struct Request {
    pub plans: Vec<Plan>,
    pub companions: Vec<Companion>,
    pub options: JobOptions,
    pub run: RunOptions,
    /// `None` in a simulation, which must not reach the real world.
    pub monitoring: Option<Monitoring>,
    /// Each by its flag, for an approval to cover.
    pub local_commands: Vec<(&'static str, String)>,
    pub approving: Approving,
    /// For when the cluster cannot tell which node we run on.
    pub own_node: Option<String>,
}

#[derive(Default)]
pub enum Approving {
    #[default]
    No,
    Save,
    HoldTo(Box<Approval>),
}

pub struct Prepared {
    /// Unless the request has no use for one.
    pub approval: Option<Approval>,
    pub preview: Preview,
    /// The plans whose version is their channel's answer to an earlier, unfinished run.
    pub pinned: Vec<String>,
}

pub async fn prepare(cluster: &impl Cluster, request: &Request) -> Result<Prepared, RunError> {
    let states = read_states(cluster, &request.plans).await?;
    let state_of = |plan: &Plan| states.iter().find(|stored| stored.plan == plan.id)?.state.as_ref().ok();
    let earlier_answer = |url: &str| {
        let is_under_way = |state: &&State| !state.finished && state.channel.as_deref() == Some(&channel_key(url));
        let followers =
            || request.plans.iter().filter(|plan| matches!(&plan.release, Release::Channel(own) if own == url));
        // A plan without a state was aborted, and its siblings must not bring the given-up version back.
        let is_given_up = followers().any(|plan| state_of(plan).is_none());
        let mut under_way = followers().filter_map(state_of).filter(is_under_way);
        Version::new(&under_way.find(|state| !is_given_up || !state.applying.entries().is_empty())?.version).ok()
    };
    let (mut answers, mut targets, mut pinned) = (BTreeMap::new(), Vec::new(), Vec::new());
    let approved = if let Approving::HoldTo(approval) = &request.approving { Some(approval) } else { None };
    let mut all_secrets = Vec::new();
    for plan in &request.plans {
        let version = match &plan.release {
            Release::Channel(_) if let Some(approval) = approved => {
                let version = approval.plans.get(&plan.id.name).and_then(|it| Version::new(&it.version).ok());
                version.ok_or_else(|| RunError::NotApproved(vec![format!("the plan {}", plan.id.name)]))?
            }
            Release::Channel(url) if let Some(version) = earlier_answer(url) => {
                pinned.push(plan.id.name.clone());
                version
            }
            _ => resolve_channel(plan, &mut answers).await?,
        };
        let (secrets, is_complete) = hashed_secrets(cluster, plan, &request.companions).await?;
        let mut target = Target::new(plan.clone(), version, &secrets);
        // Credentials that may not read a Secret can still learn the hash from the last run.
        if let Some(state) = state_of(plan).filter(|state| !is_complete && state.version == target.version.as_str()) {
            target.hash.clone_from(&state.hash);
        }
        targets.push(Rc::new(target));
        all_secrets.extend(secrets);
    }
    let inputs = Inputs {
        targets: &targets,
        companions: &request.companions,
        options: request.options,
        rerun: request.run.rerun,
        will_apply: request.run.will_apply,
    };
    let mut snapshot = preflight::gather(cluster, &inputs).await.map_err(RunError::while_trying("read the cluster"))?;
    snapshot.own_node = snapshot.own_node.take().or(request.own_node.clone());
    check_scope(request, &snapshot, &states)?;
    let survey = gates::survey(cluster, &targets, request.monitoring.as_ref()).await;
    snapshot.survey = survey.map_err(RunError::while_trying("look for operators"))?;
    let mut options = request.run.clone();
    options.approved_nodes =
        approved.iter().flat_map(|it| &it.plans).map(|(name, plan)| (name.clone(), plan.nodes.clone())).collect();
    let preview = preflight::preview(&inputs, &snapshot, &states, &options);
    let approval = match request.approving {
        Approving::No => None,
        _ => Some(Approval::of(request, &preview, &all_secrets, identity(cluster, &snapshot).await)),
    };
    match approved.zip(approval.as_ref()).map(|(then, now)| then.differences(now)) {
        Some(differences) if !differences.is_empty() => Err(RunError::NotApproved(differences)),
        _ => Ok(Prepared { preview, pinned, approval }),
    }
}

async fn identity(cluster: &impl Cluster, snapshot: &Snapshot) -> ClusterIdentity {
    let system = briefly(async || cluster.get::<Wire>(Kind::NAMESPACES, None, "kube-system").await).await;
    ClusterIdentity {
        uid: system.ok().map(|it| it.metadata.uid),
        nodes: snapshot.nodes.iter().take(100).map(|node| node.uid.clone()).collect(),
    }
}

pub(super) fn channel_key(url: &str) -> String {
    names::fingerprint(&[url])
}

/// The plan's version. `answers` sees to it that each channel is asked once a run.
pub async fn resolve_channel(plan: &Plan, answers: &mut BTreeMap<String, Version>) -> Result<Version, ChannelError> {
    let url = match &plan.release {
        Release::Pinned(version) => return Ok(version.clone()),
        Release::Channel(url) => url,
    };
    let unusable = |cause| ChannelError::Unusable { url: without_credentials(url), cause };
    let version = match answers.get(url) {
        Some(version) => version.clone(),
        None => {
            let asked = url.clone();
            tokio::task::spawn_blocking(move || channel::resolve(&asked))
                .await
                .map_err(|error| unusable(error.to_string()))??
        }
    };
    if plan.upgrades_kubernetes() && KubeVersion::parse(version.as_str()).is_none() {
        return Err(unusable(format!("`{version}` is not a version of Kubernetes")));
    }
    answers.insert(url.clone(), version.clone());
    Ok(version)
}

/// Every state that can be seen. Those of `plans` must be readable; the rest only matter as neighbours.
async fn read_states(cluster: &impl Cluster, plans: &[Plan]) -> Result<Vec<StoredState>, RunError> {
    let mut states: BTreeMap<_, StoredState> = BTreeMap::new();
    let mut namespaces = std::collections::BTreeSet::new();
    for Plan { id, .. } in plans {
        let own = unless_forbidden(first_contact(async || cluster.state(id).await.found()).await)?;
        if let Some(Err(fault)) = own.as_ref().map(|stored| stored.state.clone()) {
            return Err(RunError::State { plan: id.clone(), fault });
        }
        let others = match namespaces.insert(&id.namespace) {
            true => unless_forbidden(briefly(async || cluster.states(&id.namespace).await).await)?,
            false => Vec::new(),
        };
        states.extend(others.into_iter().chain(own).map(|stored| (stored.plan.clone(), stored)));
    }
    Ok(states.into_values().collect())
}

/// A missing right is for the `rbac` check to report, along with all the others.
fn unless_forbidden<T: Default>(result: Result<T, ApiError>) -> Result<T, RunError> {
    match result {
        Err(error) if error.is_withheld() => Ok(T::default()),
        result => result.map_err(RunError::while_trying("read the cluster")),
    }
}

/// With whether all could be had. One that could not is for the `secret` check to report.
pub async fn hashed_secrets(
    cluster: &impl Cluster,
    plan: &Plan,
    in_files: &[Companion],
) -> Result<(Vec<SecretContent>, bool), RunError> {
    let (kind, namespace) = (CompanionKind::Secret, &plan.id.namespace);
    let mut secrets = Vec::new();
    for name in plan.hashed_secrets() {
        let manifest = match in_files.iter().find(|companion| companion.is(kind, namespace, name)) {
            Some(companion) => Some(companion.manifest.clone()),
            None => unless_forbidden(briefly(async || companions::read(cluster, kind, namespace, name).await).await)?,
        };
        secrets.extend(manifest.as_ref().map(SecretContent::of));
    }
    let is_complete = secrets.len() == plan.hashed_secrets().count();
    Ok((secrets, is_complete))
}

/// A misspelt `--skip` would upgrade the very node that it was to spare.
fn check_scope(request: &Request, snapshot: &Snapshot, states: &[StoredState]) -> Result<(), RunError> {
    let listed = states.iter().flat_map(|stored| &stored.state).flat_map(|state| state.applying.entries());
    let known: std::collections::BTreeSet<&str> =
        snapshot.nodes.iter().map(|node| &*node.name).chain(listed.map(|entry| &*entry.node)).collect();
    let (scope, canaries) =
        (&request.run.scope, request.plans.iter().flat_map(|plan| plan.settings.canary_nodes.clone()).collect());
    for (flag, names) in [("--only", &scope.only), ("--skip", &scope.skip), ("--canary-node", &canaries)] {
        if let Some(name) = names.iter().find(|name| !known.contains(name.as_str())) {
            return Err(RunError::UnknownNode {
                flag,
                name: name.clone(),
                nearest: nearest(name, known).map(str::to_owned),
            });
        }
    }
    Ok(())
}
