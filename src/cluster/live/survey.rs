//! Takes the snapshot for preflight. What the credentials do not allow is marked as unseen.

use super::transport::{BUDGETS, JOBS, Kind, LEASES, Live, NAMESPACES, PODS};
use crate::cluster::{ApiError, Cause, Cluster, Found, briefly};
use crate::job::{self, JobOrder, job_name};
use crate::objects::{Budget, Name, Pod, Step, Wire, keys};
use crate::plan::{Companion, CompanionKind, Target};
use crate::preflight::{Inquiry, Namespace, PeerPlan, Presence, Right, Seen, Snapshot, Workloads};
use futures::future::try_join_all;
use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::rc::Rc;

type Result<T> = std::result::Result<T, ApiError>;

const DRY_RUN: &str = "?dryRun=All";
const PEER: &str = "system-upgrade-controller";

async fn seen<T>(request: impl AsyncFn() -> Result<T>) -> Result<Seen<T>> {
    match briefly(request).await {
        Err(error) if error.cause == Cause::Forbidden => Ok(Err(error.message)),
        result => result.map(Ok),
    }
}

impl Live {
    pub(super) async fn survey(&self, inquiry: &Inquiry<'_>) -> Result<Snapshot> {
        let (nodes, workloads, mut snapshot) = tokio::try_join!(
            briefly(async || self.nodes().await),
            self.workloads(inquiry),
            self.surroundings(inquiry)
        )?;
        snapshot.nodes = nodes.into_iter().map(Rc::new).collect();
        snapshot.workloads = workloads;
        snapshot.denied = self.denied(&crate::preflight::rights_to_apply(inquiry, &snapshot)).await?;
        for target in inquiry.targets {
            let done_key = keys::done(&target.plan.id.name);
            let mut selected = snapshot.nodes.iter().filter(|node| target.plan.selector.matches(&node.labels));
            if let Some(node) = selected.find(|node| inquiry.rerun || node.labels.get(&done_key) != Some(&target.hash))
            {
                let refusal = self.rehearse(inquiry, target, &snapshot, &node.name, node.is_windows()).await?;
                snapshot.refusals.insert(target.plan.id.clone(), refusal);
            }
        }
        Ok(snapshot)
    }

    async fn workloads(&self, inquiry: &Inquiry<'_>) -> Result<Workloads> {
        if inquiry.targets.iter().all(|target| target.plan.drain.is_none()) {
            return Ok(Workloads::default());
        }
        let (pods, budgets, daemon_sets) = tokio::try_join!(
            seen(async || self.list::<Pod>(&PODS.all_in("")).await),
            seen(async || self.list::<Budget>(&BUDGETS.all_in("")).await),
            seen(async || self.daemon_sets().await),
        )?;
        Ok(Workloads { pods: pods.map(Workloads::by_node), budgets: budgets.map(FromIterator::from_iter), daemon_sets })
    }

    /// All but nodes and workloads.
    async fn surroundings(&self, inquiry: &Inquiry<'_>) -> Result<Snapshot> {
        let mut snapshot = Snapshot::empty(self.now());
        snapshot.own_node = self.own_node().await;
        for name in inquiry.namespaces() {
            let (namespace, jobs, lease) = tokio::try_join!(
                seen(async || self.read::<Wire>(&NAMESPACES.named("", name)).await.found()),
                seen(async || self.jobs(name).await),
                seen(async || self.lease(name).await.found()),
            )?;
            let level = |wire: &Wire| wire.metadata.label("pod-security.kubernetes.io/enforce").map(str::to_owned);
            let describe = |wire: Wire| Namespace {
                pod_security: level(&wire),
                terminating: wire.metadata.deletion_timestamp.is_some(),
            };
            snapshot.namespaces.insert(name.to_owned(), namespace.map(|found| found.map(describe)));
            snapshot.jobs = snapshot.jobs.and_then(|known| Ok([known, jobs?].concat()));
            snapshot
                .lock_holders
                .extend(lease.ok().flatten().map(|lease| lease.holder).filter(|holder| !holder.is_empty()));
        }
        for object in inquiry.objects() {
            let existing = seen(async || self.companion(object.kind, &object.namespace, &object.name).await).await?;
            let presence = match (existing, inquiry.companion(&object)) {
                (Ok(Some(existing)), Some(file)) if file.patch_for(&existing).is_some() => {
                    let refusal = self.dry_run(async || self.apply_companion(file, DRY_RUN).await).await?;
                    Ok(Presence::Differs { refusal: refusal.ok().flatten() })
                }
                (existing, _) => existing.map(|found| found.map_or(Presence::Absent, |_| Presence::Present)),
            };
            if presence == Ok(Presence::Absent) {
                let made_up = (object.kind == CompanionKind::ServiceAccount)
                    .then(|| Companion::rightless_account(&object.namespace, &object.name));
                if let Some(new) = inquiry.companion(&object).or(made_up.as_ref())
                    && let Some(why) = self.rehearse_creation(new, &snapshot).await?
                {
                    snapshot.refused_creations.insert(object.clone(), why);
                }
            }
            snapshot.objects.insert(object, presence);
        }
        snapshot.peer_plans = seen(async || self.peer_plans(inquiry).await).await?;
        Ok(snapshot)
    }

    /// The node of the pod that we run in.
    async fn own_node(&self) -> Option<String> {
        let namespace = self.whereabouts.own_namespace.as_ref()?;
        let name = std::env::var("HOSTNAME").ok().filter(|name| crate::objects::names::is_dns_subdomain(name))?;
        Some(self.read::<Pod>(&PODS.named(namespace, &name)).await.ok()?.node.to_string())
    }

    async fn peer_plans(&self, inquiry: &Inquiry<'_>) -> Result<Vec<PeerPlan>> {
        let query = Kind { group: "upgrade.cattle.io", plural: "plans" }
            .all_in(inquiry.namespaces().first().copied().unwrap_or_default());
        let mut plans = Vec::new();
        let listed = match self.list_widely::<Wire>(&query).await {
            // Without system-upgrade-controller's CRD, its API group is not served.
            Err(error) if error.cause == Cause::NoRoute => Vec::new(),
            listed => listed?,
        };
        for Wire { metadata, .. } in listed {
            if inquiry.targets.iter().any(|target| target.plan.id.name == metadata.name) {
                let is_served = self.peer_runs_in(&metadata.namespace).await?;
                plans.push(PeerPlan { name: metadata.name, namespace: metadata.namespace, is_served });
            }
        }
        Ok(plans)
    }

    /// The controller serves its own namespace only. Newer releases hold a Lease, older ones do not.
    async fn peer_runs_in(&self, namespace: &str) -> Result<bool> {
        let lease = self.read::<Wire>(&LEASES.named(namespace, PEER)).await.found()?;
        let is_recent = |renewed| self.now().duration_since(renewed).as_secs() < 120;
        let deployments = self.list::<Wire>(&Kind { group: "apps", plural: "deployments" }.all_in(namespace)).await?;
        let is_peer = |deployment: &Wire| {
            let mut containers =
                deployment.spec.template.iter().flat_map(|template| template.spec.containers.iter().flatten());
            deployment.metadata.name.contains(PEER) || containers.any(|container| container.image.contains(PEER))
        };
        Ok(deployments.iter().any(|deployment| is_peer(deployment) && deployment.spec.replicas != Some(0))
            || lease.is_some_and(|lease| {
                lease.spec.renew_time.is_some_and(is_recent)
                    && lease.spec.holder_identity.is_some_and(|h| !h.is_empty())
            }))
    }

    async fn denied(&self, rights: &[Right]) -> Result<Seen<BTreeMap<Right, bool>>> {
        let allows = async |right: &Right| {
            let (resource, subresource) = right.resource.split_once('/').unwrap_or((right.resource, ""));
            let attributes = json!({"group": right.group, "resource": resource, "subresource": subresource,
                "verb": right.verb, "namespace": right.namespace, "name": right.name});
            let path = Kind { group: "authorization.k8s.io", plural: "selfsubjectaccessreviews" }.path("");
            let review: Value =
                self.send(Method::POST, &path, &json!({"spec": {"resourceAttributes": attributes}})).await?;
            Ok(review.pointer("/status/allowed") == Some(&Value::Bool(true)))
        };
        seen(async || {
            // One question settles it for an administrator.
            let is_admin = allows(&Right::EVERYTHING).await?;
            let mut denied = BTreeMap::new();
            for batch in rights.chunks(8) {
                let answers =
                    try_join_all(batch.iter().map(async |right| Ok(is_admin || allows(right).await?))).await?;
                denied.extend(batch.iter().cloned().zip(answers.into_iter().map(|allowed: bool| !allowed)));
            }
            Ok(denied)
        })
        .await
    }

    /// Why the server would refuse a write, if it would. A missing right is for the `rbac` check to name.
    async fn dry_run(&self, request: impl AsyncFn() -> Result<()>) -> Result<Seen<Option<String>>> {
        match briefly(request).await {
            Ok(()) => Ok(Ok(None)),
            Err(error) if error.is_missing_right() => Ok(Err(error.message)),
            Err(error) if error.may_pass() && !error.message.contains("webhook") => Err(error),
            Err(error) => Ok(Ok(Some(error.message))),
        }
    }

    /// Why the server would refuse to create it, as far as that can be known.
    async fn rehearse_creation(&self, new: &Companion, snapshot: &Snapshot) -> Result<Option<String>> {
        // The server tries nothing in a namespace that is absent, but what is invalid in one is so in all.
        let is_elsewhere = matches!(snapshot.namespaces.get(&new.namespace), Some(Ok(None)));
        let namespace = if is_elsewhere { "default" } else { &new.namespace };
        let mut manifest = new.manifest.clone();
        if let Some(own) = manifest.pointer_mut("/metadata/namespace") {
            *own = namespace.into();
        }
        let path = format!("{}{DRY_RUN}", Kind::core(new.kind.resource()).path(namespace));
        let create = async || match self.send::<IgnoredAny>(Method::POST, &path, &manifest).await {
            Err(error) if error.cause != Cause::AlreadyExists => {
                Err(ApiError { message: new.without_values(&error.message), ..error })
            }
            _ => Ok(()),
        };
        let holds_anywhere = |why: &str| why.contains("\" is invalid: ") || why.contains("entity too large");
        Ok(self.dry_run(create).await?.ok().flatten().filter(|why| !is_elsewhere || holds_anywhere(why)))
    }

    /// The Jobs, and their pods too: Pod Security, priorities and most webhooks only look at those.
    async fn rehearse(
        &self,
        inquiry: &Inquiry<'_>,
        target: &Target,
        snapshot: &Snapshot,
        node: &Name,
        windows: bool,
    ) -> Result<Seen<Option<String>>> {
        let plan = &target.plan;
        let namespace = &plan.id.namespace;
        if matches!(snapshot.namespaces.get(namespace), Some(Ok(None))) {
            return Ok(Err(format!("the namespace {namespace} does not exist yet, so the server cannot try the Job")));
        }
        let account = plan.pod.service_account_name.as_deref().unwrap_or("default");
        let lacks_account = snapshot.is_absent(CompanionKind::ServiceAccount, namespace, account);
        let create = async |kind: Kind, body: &Value| {
            let path = format!("{}{DRY_RUN}", kind.path(namespace));
            self.dry_run(async || self.send::<IgnoredAny>(Method::POST, &path, body).await.map(drop)).await
        };
        for step in [Step::Upgrade, Step::Prepare].into_iter().filter(|step| plan.container(*step).is_some()) {
            let name = job_name(&plan.id.name, node, step, "dry run");
            let job = job::job(
                target,
                &JobOrder { name: name.as_str().into(), node: node.clone(), windows, step },
                inquiry.options,
            );
            let refusal = create(JOBS, &job).await?;
            if refusal != Ok(None) {
                return Ok(refusal);
            }
            let mut pod = job.pointer("/spec/template").cloned().unwrap_or_default();
            if let Some(Value::Object(metadata)) = pod.get_mut("metadata") {
                metadata.insert("name".into(), name.into());
            }
            if let Some(Value::Object(spec)) = pod.get_mut("spec").filter(|_| lacks_account) {
                spec.remove("serviceAccountName");
            }
            // The Job controller creates the real pod, so our lack of that right or account says nothing.
            if let Ok(Some(refusal)) = create(PODS, &pod).await?
                && !refusal.contains("error looking up service account")
            {
                return Ok(Ok(Some(refusal)));
            }
        }
        Ok(Ok(None))
    }
}
