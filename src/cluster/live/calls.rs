//! The cluster interface as requests.

use super::errors::classify;
use super::query::Query;
use super::transport::{Built, Live};
use super::watch::{changes, changes_widely};
use crate::cluster::{
    ApiError, Cause, Effect, Found, Kind, Objects, PodQuery, Reads, Records, Removal, Stream, Writes, discovery,
    paging, seen,
};
use crate::engine::{Feed, Observation};
use crate::job::{self, JobOrder, ProbeKind};
use crate::objects::wire::FromWire;
use crate::objects::{
    Budget, Budgets, Change, DaemonSets, Job, Lease, Name, Node, NodePatch, PlanId, Pod, PodSorter, PodsByNode, Right,
    Seen, ServerLease, SurgeMark, Workload, WorkloadSpec, Workloads, keys, names, wire,
};
use crate::plan::Target;
use crate::state::{Record, RecordKind};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use kube::api::{DeleteParams, EvictParams, GetParams, LogParams, Patch, PatchParams, PostParams, Preconditions};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::time::Duration;

type Result<T> = std::result::Result<T, ApiError>;

/// For the whole page of them.
const METRICS_LIMIT: Duration = Duration::from_secs(20);

fn upgrade_jobs(namespace: &str) -> Query {
    Query::within(Kind::JOBS, namespace).labelled(format!("{},{}", keys::CONTROLLER, keys::PLAN))
}

fn records(kind: RecordKind, namespace: &str) -> Query {
    Query::within(Kind::CONFIG_MAPS, namespace).labelled(kind.label())
}

fn pods_on(node: &str) -> Query {
    Query::all(Kind::PODS).with_field(format!("spec.nodeName={node}"))
}

fn get(kind: Kind, namespace: Option<&str>, name: &str) -> Built {
    kind.at(namespace).get(name, &GetParams::default())
}

fn get_path(path: &str) -> Built {
    http::Request::get(path).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest)
}

fn create(kind: Kind, namespace: Option<&str>, manifest: &Value) -> Built {
    kind.at(namespace).create(&PostParams::default(), manifest.to_string().into())
}

fn merge(kind: Kind, namespace: Option<&str>, name: &str, patch: Value) -> Built {
    kind.at(namespace).patch(name, &PatchParams::default(), &Patch::Merge(patch))
}

/// `precondition` is what its metadata must have.
fn set_condition(pod: &Pod, precondition: Value, condition: Value) -> Built {
    let patch = Patch::Strategic(json!({"metadata": precondition, "status": {"conditions": [condition]}}));
    Kind::PODS.at(Some(&pod.namespace)).patch_subresource("status", &pod.name, &PatchParams::default(), &patch)
}

fn only_if(uid: Option<&str>, revision: Option<&str>) -> DeleteParams {
    DeleteParams::default()
        .preconditions(Preconditions { uid: uid.map(Into::into), resource_version: revision.map(Into::into) })
}

fn delete_options(pod: &Removal) -> DeleteParams {
    DeleteParams { grace_period_seconds: pod.grace_period, ..only_if(pod.uid.as_deref(), pod.revision.as_deref()) }
}

fn revision_of(written: wire::AnyKind) -> Name {
    written.metadata.resource_version.into()
}

impl Reads for Live {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn watch(&self, feed: &Feed) -> Stream<Observation> {
        fn about<T: 'static>(
            name: &Name,
            changes: Stream<T>,
            observation: fn(Name, T) -> Observation,
        ) -> Stream<Observation> {
            let name = name.clone();
            changes.map_ok(move |change| observation(name.clone(), change)).boxed_local()
        }
        match feed {
            Feed::Nodes => changes(self, Query::all(Kind::NODES)).map_ok(Observation::Node).boxed_local(),
            Feed::NodeLeases => changes(self, Query::within(Kind::LEASES, "kube-node-lease"))
                .map_ok(Observation::NodeLease)
                .boxed_local(),
            Feed::ServerLeases => {
                let leases = Query::within(Kind::LEASES, ServerLease::NAMESPACE).labelled(ServerLease::SELECTOR);
                changes(self, leases).map_ok(Observation::ServerLease).boxed_local()
            }
            Feed::CsiNodes => changes(self, Query::all(Kind::CSI_NODES)).map_ok(Observation::CsiNode).boxed_local(),
            Feed::Budgets => changes(self, Query::all(Kind::BUDGETS)).map_ok(Observation::Budget).boxed_local(),
            Feed::Pods => {
                // Those that have succeeded say nothing of health, and a cluster may keep very many.
                let live = Query::all(Kind::PODS).with_field("status.phase!=Succeeded");
                changes(self, live).map_ok(Observation::Pod).boxed_local()
            }
            Feed::Jobs(namespace) => about(namespace, changes_widely(self, upgrade_jobs(namespace)), Observation::Job),
            Feed::States(namespace) => {
                about(namespace, changes_widely(self, records(RecordKind::State, namespace)), Observation::State)
            }
            Feed::Pauses(namespace) => {
                about(namespace, changes(self, records(RecordKind::Pause, namespace)), Observation::Pause)
            }
            Feed::OurPods(namespace) => {
                let ours = Query::within(Kind::PODS, namespace).labelled(format!("{}={}", keys::CONTROLLER, keys::US));
                about(namespace, changes(self, ours), Observation::OurPod)
            }
            Feed::PodsOn(node) => about(node, changes(self, pods_on(node)), Observation::PodOn),
        }
    }

    async fn nodes(&self) -> Result<Vec<Node>> {
        self.list_all(&Query::all(Kind::NODES)).await
    }

    async fn node(&self, name: &str) -> Result<Node> {
        self.fetch(get(Kind::NODES, None, name)).await
    }

    async fn jobs(&self, namespace: &str) -> Result<Vec<Job>> {
        self.list_widely(&upgrade_jobs(namespace)).await
    }

    async fn job(&self, namespace: &str, name: &str) -> Result<Job> {
        self.fetch(get(Kind::JOBS, Some(namespace), name)).await
    }

    async fn pods(&self, query: PodQuery<'_>) -> Result<Vec<Pod>> {
        let query = match query {
            PodQuery::OfJob { namespace, job } => {
                Query::within(Kind::PODS, namespace).labelled(format!("job-name={job}"))
            }
            PodQuery::OnNode(node) => pods_on(node),
            PodQuery::Surged => Query::all(Kind::PODS).labelled(keys::SURGE_MARK),
        };
        self.list_all(&query).await
    }

    async fn all_pods(&self) -> Result<PodsByNode> {
        paging::list(self, Kind::PODS.at(None), None, None, Pod::from_wire).await.map(PodSorter::finish)
    }

    async fn budgets(&self) -> Result<Budgets> {
        self.list_all::<Budget>(&Query::all(Kind::BUDGETS)).await.map(Budgets::from_iter)
    }

    async fn daemon_sets(&self) -> Result<DaemonSets> {
        let all: Vec<wire::AnyKind> = self.list(Kind::DAEMON_SETS, None).await?;
        Ok(all.into_iter().map(|set| (set.metadata.namespace.into(), set.metadata.name.into())).collect())
    }

    async fn workload(&self, workload: &Workload, owner_api: Option<&str>) -> Result<WorkloadSpec> {
        let [kind, namespace, name] = workload.parts();
        if let Some(api_version) = owner_api {
            let object = discovery::object(self, api_version, kind, namespace, name).await.found()?;
            return Ok(object.as_ref().map_or_else(WorkloadSpec::deleted, WorkloadSpec::of_custom));
        }
        let Some(kind) = Kind::of_workload(kind) else { return Ok(WorkloadSpec::default()) };
        let object: Option<wire::Workload> = self.send(get(kind, Some(namespace), name)).await.found()?;
        Ok(object.as_ref().map_or_else(WorkloadSpec::deleted, Into::into))
    }

    fn log(&self, namespace: &str, pod: &str, tail: Option<usize>) -> Stream<String> {
        let tail_lines = tail.and_then(|lines| lines.try_into().ok());
        let request = Kind::PODS
            .at(Some(namespace))
            .logs(pod, &LogParams { follow: tail.is_none(), tail_lines, ..LogParams::default() });
        self.lines(request).map_ok(|line| crate::secrets::masked(&line)).boxed_local()
    }
}

impl Writes for Live {
    async fn patch_node(&self, patch: &NodePatch) -> Result<Node> {
        let metadata =
            json!({"resourceVersion": patch.revision, "labels": patch.labels, "annotations": patch.annotations});
        let body = match patch.unschedulable {
            Some(unschedulable) => json!({"metadata": metadata, "spec": {"unschedulable": unschedulable}}),
            None => json!({"metadata": metadata}),
        };
        self.fetch(merge(Kind::NODES, None, &patch.node, body)).await
    }

    async fn create_job(&self, target: &Target, order: &JobOrder, retries: u16) -> Result<Job> {
        self.fetch(create(Kind::JOBS, Some(&target.plan.id.namespace), &job::job(target, order, retries))).await
    }

    async fn delete_job(&self, job: &Job) -> Result<()> {
        // The API's default for a Job would leave its pods running.
        let propagation_policy = Some(kube::api::PropagationPolicy::Foreground);
        let options = DeleteParams { propagation_policy, ..only_if(Some(&job.uid), Some(&job.revision)) };
        self.write(Kind::JOBS.at(Some(&job.namespace)).delete(&job.name, &options)).await
    }

    async fn set_ttl(&self, namespace: &str, job: &str, uid: &str, ttl: Duration) -> Result<()> {
        // Nobody edits a finished Job, and clearing its field owners halves what the patch costs the server.
        let metadata = json!({"uid": uid, "managedFields": [{}]});
        let body =
            json!({"metadata": metadata, "spec": {"ttlSecondsAfterFinished": ttl.as_secs().min(i32::MAX as u64)}});
        self.write(merge(Kind::JOBS, Some(namespace), job, body)).await
    }

    async fn create_probe(&self, target: &Target, order: &JobOrder, kind: ProbeKind) -> Result<()> {
        self.write(create(Kind::PODS, Some(&target.plan.id.namespace), &job::probe(target, order, kind))).await
    }

    async fn delete_pod(&self, pod: &Removal) -> Result<()> {
        self.write(Kind::PODS.at(Some(&pod.namespace)).delete(&pod.name, &delete_options(pod))).await
    }

    async fn evict(&self, pod: &Removal, effect: Effect) -> Result<()> {
        let dry_run = effect == Effect::DryRun;
        let params = EvictParams {
            delete_options: Some(DeleteParams { dry_run, ..delete_options(pod) }),
            post_options: PostParams { dry_run, ..PostParams::default() },
        };
        self.write(Kind::PODS.at(Some(&pod.namespace)).evict(&pod.name, &params)).await
    }

    async fn withdraw(&self, pod: &Pod) -> Result<()> {
        let ready =
            json!({"type": "Ready", "status": "False", "reason": keys::WITHDRAWN, "message": "about to be evicted"});
        self.write(set_condition(pod, json!({"uid": pod.uid}), ready)).await
    }

    async fn reinstate(&self, pod: &Pod) -> Result<()> {
        let fresh: Pod = self.fetch(get(Kind::PODS, Some(&pod.namespace), &pod.name)).await?;
        if !fresh.is_withdrawn {
            return Ok(());
        }
        let ready = json!({"type": "Ready", "status": "True", "reason": null, "message": null});
        self.write(set_condition(pod, json!({"resourceVersion": fresh.revision}), ready)).await
    }

    async fn set_loose(&self, pod: &Pod, plan: &PlanId) -> Result<()> {
        let fresh: wire::Pod = self.send(get(Kind::PODS, Some(&pod.namespace), &pod.name)).await?;
        if *fresh.metadata.uid != *pod.uid {
            return Ok(());
        }
        let Some(blank) = SurgeMark::blank_for(&fresh) else { return Ok(()) };
        let mut annotations = blank.shields();
        annotations.insert(keys::SURGE_MARK.into(), json!(SurgeMark { plan: plan.to_string(), ..blank }).to_string());
        let labels = json!({keys::TEMPLATE_HASH: null, keys::SURGE_MARK: plan.name});
        let metadata =
            json!({"resourceVersion": fresh.metadata.resource_version, "labels": labels, "annotations": annotations});
        self.write(merge(Kind::PODS, Some(&pod.namespace), &pod.name, json!({"metadata": metadata}))).await
    }

    async fn give_back(&self, pod: &Pod, mark: &SurgeMark) -> Result<()> {
        let labels = json!({keys::TEMPLATE_HASH: mark.hash, keys::SURGE_MARK: null});
        let mut annotations = mark.annotations.clone();
        annotations.insert(keys::SURGE_MARK.into(), None);
        let metadata = json!({"uid": pod.uid, "labels": labels, "annotations": annotations});
        self.write(merge(Kind::PODS, Some(&pod.namespace), &pod.name, json!({"metadata": metadata}))).await
    }
}

impl Records for Live {
    async fn lease(&self, namespace: &str) -> Result<Lease> {
        self.fetch(get(Kind::LEASES, Some(namespace), Lease::NAME)).await
    }

    fn watch_lease(&self, namespace: &str) -> Stream<Option<Lease>> {
        let query = Query::within(Kind::LEASES, namespace).with_field(format!("metadata.name={}", Lease::NAME));
        let current = |change| match change {
            Change::Listed(mut leases) => leases.pop(),
            Change::Applied(lease) => Some(lease),
            Change::Deleted(_) => None,
        };
        changes(self, query).map_ok(current).boxed_local()
    }

    async fn write_lease(&self, namespace: &str, holder: &str, revision: Option<&str>) -> Result<Name> {
        let spec =
            json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": format!("{:.6}", self.now())});
        let body = json!({"metadata": {"name": Lease::NAME, "resourceVersion": revision}, "spec": spec});
        let request = match revision {
            // A PUT would create a Lease anew that someone else has taken and released since.
            Some(_) => merge(Kind::LEASES, Some(namespace), Lease::NAME, body),
            None => create(Kind::LEASES, Some(namespace), &body),
        };
        self.send(request).await.map(revision_of)
    }

    async fn delete_lease(&self, namespace: &str, revision: &str) -> Result<()> {
        self.write(Kind::LEASES.at(Some(namespace)).delete(Lease::NAME, &only_if(None, Some(revision)))).await
    }

    async fn record(&self, kind: RecordKind, plan: &PlanId) -> Result<Record> {
        self.fetch(get(Kind::CONFIG_MAPS, Some(&plan.namespace), &kind.object_name(&plan.name))).await
    }

    async fn records(&self, kind: RecordKind, namespace: &str) -> Result<Vec<Record>> {
        self.list_widely(&records(kind, namespace)).await
    }

    async fn write_record(&self, kind: RecordKind, plan: &PlanId, text: &str, revision: Option<&str>) -> Result<Name> {
        let (namespace, name) = (Some(plan.namespace.as_str()), kind.object_name(&plan.name));
        let metadata = json!({"name": name, "resourceVersion": revision, "labels": {kind.label(): plan.name}});
        let body = json!({"metadata": metadata, "data": {kind.data_key(): text}});
        let request = match (revision, kind) {
            (None, _) => create(Kind::CONFIG_MAPS, namespace, &body),
            // `rbac` grants `update` on a state, and `patch` on a history.
            (Some(_), RecordKind::State) => {
                Kind::CONFIG_MAPS.at(namespace).replace(&name, &PostParams::default(), body.to_string().into())
            }
            (Some(_), _) => merge(Kind::CONFIG_MAPS, namespace, &name, body),
        };
        self.send(request).await.map(revision_of)
    }

    async fn delete_record(&self, kind: RecordKind, plan: &PlanId, revision: Option<&str>) -> Result<()> {
        let name = kind.object_name(&plan.name);
        self.write(Kind::CONFIG_MAPS.at(Some(&plan.namespace)).delete(&name, &only_if(None, revision))).await
    }
}

impl Objects for Live {
    async fn get_path<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(get_path(path)).await
    }

    async fn metric(&self, name: &str) -> Result<Vec<String>> {
        // The page has megabytes.
        let page = self.lines(get_path("/metrics"));
        let samples = page.try_filter(|line| std::future::ready(line.starts_with(name))).try_collect();
        let silent = |_| Err(ApiError::new(Cause::Unavailable, "the server did not send its metrics in time"));
        tokio::time::timeout(METRICS_LIMIT, samples).await.unwrap_or_else(silent)
    }

    async fn send_to_path(&self, method: http::Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let has_answer = method != http::Method::DELETE;
        let request =
            http::Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, "application/json");
        let request = request
            .body(body.map(Value::to_string).unwrap_or_default().into())
            .map_err(kube::core::request::Error::BuildRequest);
        match request {
            Ok(request) if !has_answer => {
                self.client().request_text(request).await.map(|_| Value::Null).map_err(classify)
            }
            request => self.send(request).await,
        }
    }

    async fn add_details(&self, workloads: &mut Workloads) -> Result<()> {
        async fn list<T: DeserializeOwned>(live: &Live, kind: Kind) -> Result<Seen<Vec<T>>> {
            seen(async || live.list(kind, None).await).await
        }
        let (volumes, namespaces) = tokio::try_join!(list(self, Kind::VOLUMES), list(self, Kind::NAMESPACES))?;
        workloads.unseen_volumes = volumes.as_ref().err().cloned();
        for volume in volumes.unwrap_or_default() {
            workloads.note_volume(volume);
        }
        for namespace in namespaces.unwrap_or_default() {
            workloads.note_namespace(namespace);
        }
        for deployment in list(self, Kind::DEPLOYMENTS).await?.unwrap_or_default() {
            workloads.note_deployment(deployment);
        }
        Ok(())
    }

    async fn allows(&self, right: &Right) -> Result<bool> {
        let (resource, subresource) = right.resource.split_once('/').unwrap_or((&right.resource, ""));
        let attributes = json!({"group": right.group, "resource": resource, "subresource": subresource,
            "verb": right.verb, "namespace": right.namespace, "name": right.name});
        let review: Value =
            self.send(create(Kind::ACCESS_REVIEWS, None, &json!({"spec": {"resourceAttributes": attributes}}))).await?;
        Ok(review.pointer("/status/allowed") == Some(&Value::Bool(true)))
    }

    fn own_pod(&self) -> Option<(String, String)> {
        self.whereabouts
            .own_namespace
            .clone()
            .zip(std::env::var("HOSTNAME").ok().filter(|name| names::is_dns_subdomain(name)))
    }

    async fn get<T: DeserializeOwned>(&self, kind: Kind, namespace: Option<&str>, name: &str) -> Result<T> {
        self.send(get(kind, namespace, name)).await
    }

    async fn list<T: DeserializeOwned>(&self, kind: Kind, namespace: Option<&str>) -> Result<Vec<T>> {
        paging::list(self, kind.at(namespace), None, None, |object| object).await
    }

    async fn create(&self, kind: Kind, namespace: Option<&str>, manifest: &Value, effect: Effect) -> Result<()> {
        let params = PostParams { dry_run: effect == Effect::DryRun, ..PostParams::default() };
        self.write(kind.at(namespace).create(&params, manifest.to_string().into())).await
    }

    async fn patch(&self, kind: Kind, namespace: &str, name: &str, patch: &Value, effect: Effect) -> Result<()> {
        let params = PatchParams { dry_run: effect == Effect::DryRun, ..PatchParams::default() };
        self.write(kind.at(Some(namespace)).patch(name, &params, &Patch::Merge(patch))).await
    }
}
