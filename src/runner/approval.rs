//! What was reviewed, as `preview --save` writes it and `apply --approved` holds a run to it.
//!
//! All that could be secret is there as a fingerprint only.

use super::{Endpoint, Place, Request};
use crate::job::{self, JobOrder};
use crate::model::{JobKind, Name, Reason, Route, keys, names};
use crate::plan::{Companion, Expect, ObjectName, SecretContent, Share, Switch};
use crate::preflight::{PlanPreview, Preview};
use crate::text::without_credentials;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const FORMAT: u64 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Approval {
    format: u64,
    cluster: ClusterIdentity,
    pub plans: BTreeMap<String, ApprovedPlan>,
    /// Of `--latest`. All else here is then of its last hop, which stays the same while the run goes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    /// Each by the name that a difference is reported under.
    parts: BTreeMap<String, String>,
    /// It tells damage, and is no signature.
    checksum: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ClusterIdentity {
    /// The UID of `kube-system`, if it can be read.
    pub uid: Option<String>,
    /// The UIDs of some nodes, for when it cannot.
    pub nodes: BTreeSet<Name>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ApprovedPlan {
    pub version: String,
    /// All that it selects.
    pub nodes: BTreeSet<String>,
    /// Those that may get a Job.
    upgrades: BTreeSet<String>,
}

/// What the Jobs will read in the cluster.
pub struct Referred<'a> {
    /// Those that go into the plans' hashes.
    pub secrets: &'a [SecretContent],
    /// What `envs` and `envFrom` name, each with its data.
    pub others: Vec<(ObjectName, String)>,
}

fn print(value: impl std::fmt::Debug) -> String {
    names::fingerprint(&[&format!("{value:?}")])
}

impl Approval {
    pub fn of(
        request: &Request,
        preview: &Preview,
        route: Option<Route>,
        referred: &Referred,
        cluster: ClusterIdentity,
    ) -> Self {
        let (run, limits) = (&request.run, &request.run.limits);
        let monitoring = request.monitoring.as_ref();
        let place = |endpoint: Option<&Endpoint>| {
            endpoint.map(|endpoint| match &endpoint.place {
                Place::Url(url) => without_credentials(url),
                Place::Service { namespace, service, path } => format!("{namespace}/{service}{path}"),
            })
        };
        let flags = [
            ("--prometheus", print(place(monitoring.and_then(|it| it.prometheus.as_ref())))),
            ("--alertmanager", print(place(monitoring.and_then(|it| it.alertmanager.as_ref())))),
            ("--only", print(&run.scope.only)),
            ("--skip", print(&run.scope.skip)),
            ("--rerun", print(run.rerun)),
            ("--latest", print(request.latest.as_ref().map(|latest| latest.goal))),
            ("--allow", print(&run.allow)),
            ("--max-unavailable", print(run.max_unavailable)),
            ("--parallel", print(limits.parallel)),
            ("--ignore-window", print(limits.ignore_window)),
            ("--job-retries", print(request.options.retries)),
            ("--image-pull-policy", print(request.options.pull_policy)),
            ("--settle", print(limits.settle)),
            ("--grace", print(limits.grace)),
            ("--node-timeout", print(limits.node_timeout)),
            ("--health-timeout", print(limits.health_timeout)),
        ];
        let commands = request.local_commands.iter().map(|(flag, text)| (*flag, print(text)));
        let mut parts: BTreeMap<String, String> =
            flags.into_iter().chain(commands).map(|(flag, value)| (flag.into(), value)).collect();
        parts.extend(referred.others.iter().map(|(object, data)| (object.to_string(), print(data))));
        parts.extend(
            referred
                .secrets
                .iter()
                .map(|secret| (format!("Secret {}", secret.name), print((&secret.data, &secret.kind)))),
        );
        parts.extend(
            request
                .companions
                .iter()
                .map(|it: &Companion| (format!("{} in the files", it.title()), print(it.manifest.to_string()))),
        );
        let mut plans = BTreeMap::new();
        for plan in &preview.plans {
            let name = &plan.rules.id.name;
            parts.extend(parts_of(plan).into_iter().map(|(part, value)| (format!("{part} of plan {name}"), value)));
            let nodes = plan
                .forecast
                .nodes
                .iter()
                .filter(|it| it.reason != Reason::NotSelected && it.reason != Reason::Disabled);
            let upgrades = nodes.clone().filter(|it| it.reason.needs_job() || it.reason == Reason::NotReady);
            plans.insert(
                name.clone(),
                ApprovedPlan {
                    version: plan.rules.version.clone(),
                    upgrades: upgrades.map(|it| it.node.name.to_string()).collect(),
                    nodes: nodes.map(|it| it.node.name.to_string()).collect(),
                },
            );
        }
        let unsealed = Self { format: FORMAT, cluster, plans, route, parts, checksum: String::new() };
        Self { checksum: print(unsealed.encode()), ..unsealed }
    }

    pub fn encode(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    pub fn decode(text: &str) -> Option<Self> {
        let read: Self = serde_json::from_str(text).ok()?;
        (read.format == FORMAT && print(Self { checksum: String::new(), ..read.clone() }.encode()) == read.checksum)
            .then_some(read)
    }

    /// The names of all in which `now` is not what was approved.
    pub fn differences(&self, now: &Self) -> Vec<String> {
        let (then, present) = (&self.cluster, &now.cluster);
        if !then.uid.as_ref().zip(present.uid.as_ref()).map_or(!then.nodes.is_disjoint(&present.nodes), |(a, b)| a == b)
        {
            return vec!["the cluster".into()];
        } else if !self.plans.keys().eq(now.plans.keys()) {
            return vec![format!("the plans, which were {}", crate::text::some_of(self.plans.keys(), 10))];
        }
        let names: BTreeSet<&String> = self.parts.keys().chain(now.parts.keys()).collect();
        let parts = names.into_iter().filter(|name| self.parts.get(*name) != now.parts.get(*name)).cloned();
        let plans = self.plans.values().zip(now.plans.values());
        let added = plans.flat_map(|(then, now)| now.upgrades.difference(&then.upgrades));
        parts.chain(added.map(|node| format!("the node {node}, which needed no upgrade then"))).collect()
    }
}

fn parts_of(PlanPreview { target, .. }: &PlanPreview) -> Vec<(&'static str, String)> {
    let (plan, settings) = (&target.plan, &target.plan.settings);
    // With a fixed hash, so that a changed Secret is named as such and not as a changed Job.
    let blank = crate::plan::Target { hash: String::new(), ..(**target).clone() };
    let kinds = [JobKind::Prepare, JobKind::Upgrade].into_iter().filter(|kind| plan.container(*kind).is_some());
    let job = |kind| {
        job::job(&blank, &JobOrder { name: "any".into(), node: "any".into(), windows: false, kind }, Default::default())
            .to_string()
    };
    vec![
        ("the version", target.version.to_string()),
        ("the namespace", plan.id.namespace.clone()),
        ("the image or command", target.recipe()),
        ("the Job", print(kinds.map(job).collect::<Vec<_>>())),
        ("the node selector", plan.selector.to_string()),
        ("the cordon or drain", print((plan.cordon, &plan.drain))),
        ("the window", print(plan.window.as_ref().map(|it| (&it.days, it.start, it.end, it.zone.iana_name())))),
        ("what follows the upgrade", print((plan.delay, &plan.post_complete_labels))),
        ("the concurrency", print(settings.concurrency.unwrap_or(Share::Nodes(1)))),
        ("the gates", print(plan.annotations.get(keys::GATES))),
        ("the canaries", print((settings.canary.unwrap_or(0), &settings.canary_nodes))),
        (
            "the order",
            print((
                &settings.group_by,
                settings.workers_first == Some(Switch::On),
                &settings.after,
                &plan.awaits_servers,
            )),
        ),
        ("max-failures", print(settings.max_failures.unwrap_or(Share::Nodes(0)))),
        ("the proof", print(settings.expect.unwrap_or(Expect::Auto))),
        ("health", print(settings.watches_health())),
    ]
}
