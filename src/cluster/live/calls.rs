//! The seam's methods as requests.

use super::transport::{BUDGETS, CONFIG_MAPS, JOBS, Kind, LEASES, Live, NAMESPACES, NODES, PODS, Query, classify};
use crate::cluster::{Announcement, ApiError, Cause, Cluster, Found, Lease, PodQuery, Removal, Stream};
use crate::drain::DaemonSets;
use crate::job::{self, JobOptions, JobOrder};
use crate::objects::{Job, Name, Node, NodePatch, Pod, Wire, keys};
use crate::plan::{Companion, CompanionKind, PlanId, SecretContent, Target};
use crate::preflight::{Inquiry, Snapshot};
use crate::rollout::{Change, Feed, Observation, State, StoredState};
use futures::{AsyncBufReadExt, AsyncReadExt, StreamExt, TryStreamExt};
use http::Method;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use std::time::Duration;

type Result<T> = std::result::Result<T, ApiError>;

/// A longer log line is split, so that output without line ends cannot fill the memory.
const LINE_LIMIT: u64 = 8 << 10;

fn upgrade_jobs(namespace: &str) -> Query {
    JOBS.all_in(namespace).labelled(format!("{},{}", keys::CONTROLLER, keys::PLAN))
}

fn all_states(namespace: &str) -> Query {
    CONFIG_MAPS.all_in(namespace).labelled(keys::STATE)
}

fn pods_on(node: &str) -> Query {
    PODS.all_in("").with_field(format!("spec.nodeName={node}"))
}

fn delete_options(pod: &Removal) -> Value {
    json!({"gracePeriodSeconds": pod.grace_period, "preconditions": {"uid": pod.uid, "resourceVersion": pod.revision}})
}

impl Live {
    async fn write(&self, method: Method, path: &str, body: Value) -> Result<()> {
        self.send::<IgnoredAny>(method, path, &body).await.map(drop)
    }

    async fn revision_after(&self, method: Method, path: &str, body: Value) -> Result<Name> {
        Ok(self.send::<Wire>(method, path, &body).await?.metadata.resource_version.into())
    }

    pub(super) async fn read<T: From<Wire>>(&self, path: &str) -> Result<T> {
        self.get::<Wire>(path).await.map(T::from)
    }
}

impl Cluster for Live {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn snapshot(&self, inquiry: &Inquiry<'_>) -> Result<Snapshot> {
        self.survey(inquiry).await
    }

    fn watch(&self, feed: &Feed, plan: &PlanId) -> Stream<Observation> {
        let namespace = &plan.namespace;
        match feed.clone() {
            Feed::Nodes => self.changes(NODES.all_in("")).map_ok(Observation::Node).boxed_local(),
            Feed::Jobs => self.changes_widely(upgrade_jobs(namespace)).map_ok(Observation::Job).boxed_local(),
            Feed::OurPods => {
                let ours = PODS.all_in(namespace).labelled(format!("{}={}", keys::CONTROLLER, keys::US));
                self.changes(ours).map_ok(Observation::OurPod).boxed_local()
            }
            Feed::NodeLeases => {
                self.changes(LEASES.all_in("kube-node-lease")).map_ok(Observation::NodeLease).boxed_local()
            }
            Feed::Budgets => self.changes(BUDGETS.all_in("")).map_ok(Observation::Budget).boxed_local(),
            Feed::OtherStates => {
                self.changes_widely(all_states(namespace)).map_ok(Observation::OtherState).boxed_local()
            }
            Feed::PodsOn(node) => self
                .changes(pods_on(&node))
                .map_ok(move |change| Observation::PodOn(node.clone(), change))
                .boxed_local(),
        }
    }

    async fn lease(&self, namespace: &str) -> Result<Lease> {
        self.read(&LEASES.named(namespace, Lease::NAME)).await
    }

    fn watch_lease(&self, namespace: &str) -> Stream<Option<Lease>> {
        let changes = self.changes(LEASES.all_in(namespace).with_field(format!("metadata.name={}", Lease::NAME)));
        let current = |change| match change {
            Change::Listed(mut leases) => leases.pop(),
            Change::Applied(lease) => Some(lease),
            Change::Deleted(_) => None,
        };
        changes.map_ok(current).boxed_local()
    }

    async fn write_lease(&self, namespace: &str, holder: &str, revision: Option<&str>) -> Result<Name> {
        let spec =
            json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": format!("{:.6}", self.now())});
        let body = json!({"metadata": {"name": Lease::NAME, "resourceVersion": revision}, "spec": spec});
        match revision {
            // A PUT would create a Lease anew that someone else has taken and released since.
            Some(_) => self.revision_after(Method::PATCH, &LEASES.named(namespace, Lease::NAME), body).await,
            None => self.revision_after(Method::POST, &LEASES.path(namespace), body).await,
        }
    }

    async fn delete_lease(&self, namespace: &str, revision: &str) -> Result<()> {
        let options = json!({"preconditions": {"resourceVersion": revision}});
        self.write(Method::DELETE, &LEASES.named(namespace, Lease::NAME), options).await
    }

    async fn state(&self, plan: &PlanId) -> Result<StoredState> {
        self.read(&CONFIG_MAPS.named(&plan.namespace, &State::object_name(&plan.name))).await
    }

    async fn states(&self, namespace: &str) -> Result<Vec<StoredState>> {
        self.list_widely(&all_states(namespace)).await
    }

    async fn write_state(&self, plan: &PlanId, state: &State, revision: Option<&str>) -> Result<Name> {
        let name = State::object_name(&plan.name);
        let metadata = json!({"name": name, "resourceVersion": revision, "labels": {keys::STATE: plan.name}});
        let body = json!({"metadata": metadata, "data": {State::KEY: state.encode()}});
        match revision {
            Some(_) => self.revision_after(Method::PUT, &CONFIG_MAPS.named(&plan.namespace, &name), body).await,
            None => self.revision_after(Method::POST, &CONFIG_MAPS.path(&plan.namespace), body).await,
        }
    }

    async fn delete_state(&self, plan: &PlanId, revision: &str) -> Result<()> {
        let path = CONFIG_MAPS.named(&plan.namespace, &State::object_name(&plan.name));
        self.write(Method::DELETE, &path, json!({"preconditions": {"resourceVersion": revision}})).await
    }

    async fn nodes(&self) -> Result<Vec<Node>> {
        self.list(&NODES.all_in("")).await
    }

    async fn node(&self, name: &str) -> Result<Node> {
        self.read(&NODES.named("", name)).await
    }

    async fn patch_node(&self, patch: &NodePatch) -> Result<Node> {
        let metadata =
            json!({"resourceVersion": patch.revision, "labels": patch.labels, "annotations": patch.annotations});
        let body = match patch.unschedulable {
            Some(unschedulable) => json!({"metadata": metadata, "spec": {"unschedulable": unschedulable}}),
            None => json!({"metadata": metadata}),
        };
        self.send::<Wire>(Method::PATCH, &NODES.named("", &patch.node), &body).await.map(Node::from)
    }

    async fn announce(&self, announcement: &Announcement) -> Result<()> {
        let Announcement { node, uid, is_warning, message } = announcement;
        let now = format!("{:.0}", self.now());
        let event = json!({
            "metadata": {"generateName": "nodeturn-"},
            "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node, "uid": uid},
            "type": if *is_warning { "Warning" } else { "Normal" },
            "reason": if *is_warning { "UpgradeFailed" } else { "UpgradeStarted" },
            "message": message,
            "source": {"component": keys::US},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        // Events of objects that have no namespace belong in `default`.
        self.write(Method::POST, &Kind::core("events").path("default"), event).await
    }

    async fn jobs(&self, namespace: &str) -> Result<Vec<Job>> {
        self.list_widely(&upgrade_jobs(namespace)).await
    }

    async fn job(&self, namespace: &str, name: &str) -> Result<Job> {
        self.read(&JOBS.named(namespace, name)).await
    }

    async fn create_job(&self, target: &Target, order: &JobOrder, options: JobOptions) -> Result<Job> {
        let manifest = job::job(target, order, options);
        self.send::<Wire>(Method::POST, &JOBS.path(&target.plan.id.namespace), &manifest).await.map(Job::from)
    }

    async fn delete_job(&self, job: &Job) -> Result<()> {
        // The API's default for a Job would leave its pods running.
        let options = json!({"propagationPolicy": "Foreground", "preconditions": {"uid": job.uid, "resourceVersion": job.revision}});
        self.write(Method::DELETE, &JOBS.named(&job.namespace, &job.name), options).await
    }

    async fn set_ttl(&self, namespace: &str, job: &str, uid: &str, ttl: Duration) -> Result<()> {
        // Nobody edits a finished Job, and clearing its field owners halves what the patch costs the server.
        let metadata = json!({"uid": uid, "managedFields": [{}]});
        let body =
            json!({"metadata": metadata, "spec": {"ttlSecondsAfterFinished": ttl.as_secs().min(i32::MAX as u64)}});
        self.write(Method::PATCH, &JOBS.named(namespace, job), body).await
    }

    async fn pods(&self, query: PodQuery<'_>) -> Result<Vec<Pod>> {
        match query {
            PodQuery::OfJob { namespace, job } => {
                self.list(&PODS.all_in(namespace).labelled(format!("job-name={job}"))).await
            }
            PodQuery::OnNode(node) => self.list(&pods_on(node)).await,
        }
    }

    async fn create_probe(&self, target: &Target, order: &JobOrder, options: JobOptions) -> Result<()> {
        self.write(Method::POST, &PODS.path(&target.plan.id.namespace), job::probe(target, order, options)).await
    }

    async fn delete_pod(&self, pod: &Removal) -> Result<()> {
        self.write(Method::DELETE, &PODS.named(&pod.namespace, &pod.name), delete_options(pod)).await
    }

    async fn evict(&self, pod: &Removal) -> Result<()> {
        let metadata = json!({"name": pod.name, "namespace": pod.namespace});
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": delete_options(pod)});
        self.write(Method::POST, &format!("{}/eviction", PODS.named(&pod.namespace, &pod.name)), eviction).await
    }

    async fn daemon_sets(&self) -> Result<DaemonSets> {
        let all: Vec<Wire> = self.list(&Kind { group: "apps", plural: "daemonsets" }.all_in("")).await?;
        Ok(all.into_iter().map(|set| (set.metadata.namespace.into(), set.metadata.name.into())).collect())
    }

    fn log(&self, namespace: &str, pod: &str, tail: Option<usize>) -> Stream<String> {
        let parameter = tail.map_or("follow=true".into(), |lines| format!("tailLines={lines}"));
        let request = http::Request::get(format!("{}/log?{parameter}", PODS.named(namespace, pod))).body(Vec::new());
        let client = self.client();
        let lines = async move {
            let request = request.map_err(|error| ApiError::new(Cause::Refused, error.to_string()))?;
            let body = Box::pin(client.request_stream(request).await.map_err(classify)?);
            Ok::<_, ApiError>(futures::stream::try_unfold(body, async |mut body| {
                let mut line = Vec::new();
                let read = (&mut body).take(LINE_LIMIT).read_until(b'\n', &mut line).await;
                let length = read.map_err(|error| ApiError::new(Cause::Unavailable, error.to_string()))?;
                Ok((length > 0)
                    .then(|| (String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).to_owned(), body)))
            }))
        };
        futures::stream::once(lines).try_flatten().boxed_local()
    }

    async fn secret(&self, namespace: &str, name: &str) -> Result<SecretContent> {
        Ok(SecretContent::of(&self.get(&Kind::core("secrets").named(namespace, name)).await?))
    }

    async fn create_namespace(&self, name: &str) -> Result<()> {
        let labels = json!({"pod-security.kubernetes.io/enforce": "privileged"});
        self.write(Method::POST, &NAMESPACES.path(""), json!({"metadata": {"name": name, "labels": labels}})).await
    }

    async fn apply(&self, companion: &Companion) -> Result<()> {
        self.apply_companion(companion, "").await
    }
}

impl Live {
    pub(super) async fn companion(&self, kind: CompanionKind, namespace: &str, name: &str) -> Result<Option<Value>> {
        self.get(&Kind::core(kind.resource()).named(namespace, name)).await.found()
    }

    pub(super) async fn apply_companion(&self, companion: &Companion, parameters: &str) -> Result<()> {
        let Companion { kind, namespace, name, manifest } = companion;
        let resource = Kind::core(kind.resource());
        let written = match self.companion(*kind, namespace, name).await?.map(|existing| companion.patch_for(&existing))
        {
            None => {
                self.write(Method::POST, &format!("{}{parameters}", resource.path(namespace)), manifest.clone()).await
            }
            Some(Some(patch)) => {
                self.write(Method::PATCH, &format!("{}{parameters}", resource.named(namespace, name)), patch).await
            }
            Some(None) => Ok(()),
        };
        written.map_err(|error| ApiError { message: companion.without_values(&error.message), ..error })
    }
}
