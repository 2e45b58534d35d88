//! What a rollout goes by: the plan's part in it, and the flags'.

use super::state::{Deleted, Entry, Stage};
use crate::objects::{Job, Node, Selector, keys, names};
use crate::plan::{Drain, Expect, KubeVersion, PlanId, Settings, Share, Target, Window};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// No cap is higher, so that the list stays far below a ConfigMap's megabyte.
pub const MOST_LISTED: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub grace: Duration,
    pub settle: Duration,
    pub node_timeout: Duration,
    pub job_retries: u16,
    pub wait_for_window: bool,
    pub before_node_hook: bool,
    pub check_hook: bool,
    /// Follow every Job's log, and not only those that may outlive their pod.
    pub follow_logs: bool,
    /// Pull even what a node already has.
    pub always_pull: bool,
    /// nodeturn runs in a pod, which the drain of its own node evicts.
    pub is_evictable: bool,
    pub waivers: Waivers,
}

/// The checks that are made again at each admission, unless `--allow` names them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waivers {
    pub quorum: bool,
    pub order: bool,
    pub downgrade: bool,
    pub skip_minor: bool,
    pub deleted_node: bool,
}

/// `--only` and `--skip`.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub only: BTreeSet<String>,
    pub skip: BTreeSet<String>,
}

impl Scope {
    pub fn excludes(&self, node: &str) -> bool {
        self.skip.contains(node) || !self.only.is_empty() && !self.only.contains(node)
    }

    pub fn fingerprint(&self, hash: &str) -> String {
        let words = self.only.iter().map(String::as_str).chain([" "]).chain(self.skip.iter().map(String::as_str));
        names::fingerprint(&words.chain([hash]).collect::<Vec<_>>())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub id: PlanId,
    /// `None` selects no node and hands back every listed one, which is what `abort` does.
    pub selector: Option<Selector>,
    pub hash: String,
    pub recipe: String,
    pub version: String,
    pub done_key: String,
    pub done_labels: BTreeMap<String, String>,
    /// What kubelets must report afterwards.
    pub kubelet_version: Option<KubeVersion>,
    /// What control-plane kubelets must report before a worker starts.
    pub servers_version: Option<KubeVersion>,
    pub settings: Settings,
    pub window: Option<Window>,
    pub image: String,
    pub prepare_image: Option<String>,
    pub cordon: bool,
    pub drain: Option<Drain>,
    pub job_deadline: Option<Duration>,
    pub soak: Duration,
    pub limits: Limits,
    pub scope: Scope,
    /// The id of the `--rerun`.
    pub rerun: Option<String>,
    /// The node that nodeturn itself runs on.
    pub own_node: Option<String>,
    pub duty: Duty,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Duty {
    #[default]
    RollOut,
    /// An earlier plan comes first: finish the upgrades that a dead run began, and start nothing.
    Settle,
    /// Preflight refuses other nodes: see the listed ones through, retries included.
    FinishListed,
    /// Another plan is running: only sweep, and never end.
    StandBy,
}

/// Where a node stands with a plan, by its own labels and status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    NotSelected,
    Disabled,
    Done,
    Excluded,
    NotReady,
    AtVersion,
    Pending,
}

impl Rules {
    pub fn new(target: &Target, limits: Limits, scope: Scope) -> Self {
        let plan = &target.plan;
        let follows_servers = plan.upgrades_kubernetes() || plan.awaits_servers.is_some();
        Self {
            id: plan.id.clone(),
            selector: Some(plan.selector.clone()),
            hash: target.hash.clone(),
            recipe: target.recipe(),
            version: target.version.to_string(),
            done_key: keys::done(&plan.id.name),
            done_labels: target.done_labels(),
            kubelet_version: target.kubelet_version(),
            servers_version: KubeVersion::parse(target.version.as_str()).filter(|_| follows_servers),
            settings: plan.settings.clone(),
            window: plan.window.clone(),
            image: target.image(&plan.upgrade),
            prepare_image: plan.prepare.as_ref().map(|prepare| target.image(prepare)),
            cordon: plan.cordon,
            drain: plan.drain.clone(),
            job_deadline: plan.job_deadline,
            soak: plan.soak,
            limits,
            scope,
            rerun: None,
            own_node: None,
            duty: Duty::RollOut,
        }
    }

    pub fn for_abort(id: PlanId, node_timeout: Duration) -> Self {
        Self { id, limits: Limits { node_timeout, ..Limits::default() }, ..Self::default() }
    }

    pub fn stands_by(&self) -> bool {
        self.duty == Duty::StandBy
    }

    pub fn is_abort(&self) -> bool {
        self.selector.is_none()
    }

    pub fn owns(&self, job: &Job) -> bool {
        job.belongs_to(&self.id.namespace, &self.id.name)
    }

    pub fn selects(&self, node: &Node) -> bool {
        self.matches(node) && node.labels.get(&self.done_key) != Some(keys::DISABLED)
    }

    /// Whether a listed node is still this plan's to upgrade.
    pub fn keeps(&self, entry: &Entry, node: &Node) -> bool {
        self.selects(node)
            || entry.deleted == Some(Deleted::Returned) && node.labels.get(&self.done_key) != Some(keys::DISABLED)
    }

    /// What speaks against a node whose Job has succeeded, as far as its Node object tells.
    pub fn flaw(&self, entry: &Entry, node: &Node) -> Option<String> {
        let is_new = |condition: &&String| entry.conditions.as_ref().is_some_and(|before| !before.contains(condition));
        if !node.ready {
            Some("the node is NotReady".into())
        } else if self.expects_reboot() && node.boot_id == entry.boot_id {
            Some("the node has not rebooted".into())
        } else if entry.hash == self.hash && !self.has_version(node) {
            Some(format!("the kubelet is at {}, not {}", node.kubelet_version, self.version))
        } else {
            node.bad_conditions.iter().find(is_new).map(|condition| format!("the node has the condition {condition}"))
        }
    }

    pub fn has_version(&self, node: &Node) -> bool {
        self.kubelet_version
            .as_ref()
            .is_none_or(|wanted| wanted.kubelet_is(&node.kubelet_version) == Some(Ordering::Equal))
    }

    /// A failed node whose Job did succeed may be good by now, and need no second drain or Job.
    pub fn may_judge_again(&self, entry: &Entry, node: &Node) -> bool {
        entry.phase == Stage::Failed
            && entry.job_has_succeeded()
            && (&entry.hash, &entry.recipe) == (&self.hash, &self.recipe)
            && (self.rerun.is_none() || self.rerun == entry.rerun)
            && !self.scope.excludes(&node.name)
            && self.flaw(entry, node).is_none()
    }

    fn matches(&self, node: &Node) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(&node.labels))
    }

    pub fn standing(&self, node: &Node) -> Standing {
        let at_version = self.kubelet_version.as_ref().and_then(|version| version.kubelet_is(&node.kubelet_version));
        match self.matches(node) {
            // Its own `postCompleteLabels` may have taken it out of the selection.
            false if self.is_done(node, &self.hash, None) => Standing::Done,
            false => Standing::NotSelected,
            true if !self.selects(node) => Standing::Disabled,
            true if self.is_done(node, &self.hash, self.rerun.as_deref()) => Standing::Done,
            true if self.scope.excludes(&node.name) => Standing::Excluded,
            true if !node.ready => Standing::NotReady,
            true if at_version == Some(Ordering::Equal) && self.rerun.is_none() => Standing::AtVersion,
            true => Standing::Pending,
        }
    }

    pub fn is_done(&self, node: &Node, hash: &str, rerun: Option<&str>) -> bool {
        node.labels.get(&self.done_key) == Some(hash)
            && rerun.is_none_or(|id| node.annotations.get(&keys::rerun(&self.id.name)) == Some(id))
    }

    /// The cap, for so many selected nodes. Zero pauses the plan.
    pub fn cap(&self, selected: usize) -> usize {
        match self.settings.concurrency.unwrap_or(Share::Nodes(1)) {
            _ if self.duty == Duty::Settle => 0,
            Share::Nodes(nodes) => nodes.min(MOST_LISTED),
            percent => percent.of(selected).clamp(1, MOST_LISTED),
        }
    }

    pub fn expects_reboot(&self) -> bool {
        self.settings.expect == Some(Expect::Reboot)
    }

    pub fn respects_budgets(&self) -> bool {
        self.drain.as_ref().is_some_and(|drain| !drain.disable_eviction)
    }

    pub fn group_of<'n>(&self, node: &'n Node) -> Option<&'n str> {
        node.labels.get(self.settings.group_by.as_ref()?)
    }

    pub fn is_own_node(&self, node: &str) -> bool {
        self.own_node.as_deref() == Some(node)
    }
}

impl Standing {
    pub fn is_selected(self) -> bool {
        !matches!(self, Self::NotSelected | Self::Disabled)
    }
}
