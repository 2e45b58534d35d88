//! A cluster that answers the engine at once, and in which nothing goes wrong from now on.
//!
//! The forecast runs the engine against it, and so do the engine's tests and its benchmark.

use crate::engine::{Action, Call, Chore, Feed, Input, Observation, Output, PlanInput, Reply};
use crate::health::Unit;
use crate::job::JobOrder;
use crate::objects::{Budget, Change, Job, JobEnd, JobKind, Name, Node, PodHealth, Readiness, keys};
use crate::policy::audit::Audit;
use crate::policy::{Goal, Rules, proof};
use crate::report::{GateReading, Outcome, Unproven};
use crate::state::{ApplyingList, Entry, Record, StoredState};
use std::collections::{BTreeMap, BTreeSet};

pub struct IdealCluster {
    plans: Vec<(Rules, ApplyingList)>,
    /// For each plan: whether an earlier run began it, and what its gates say.
    facts: Vec<(bool, Vec<GateReading>)>,
    /// Until they are asked for. No pod moves.
    #[expect(clippy::vec_box, reason = "the engine takes the boxes over")]
    pods: Vec<Box<PodHealth>>,
    nodes: BTreeMap<Name, Node>,
    /// By node and name.
    jobs: BTreeMap<Name, BTreeMap<Name, Job>>,
    job_nodes: BTreeMap<Name, Name>,
    states: Vec<StoredState>,
    pauses: Vec<Record>,
    budgets: Vec<Budget>,
    /// The nodes that were found unwell in mid-turn, each with its plan, and are taken to recover.
    recovered: BTreeSet<(usize, Name)>,
    /// The nodes in mid-turn whose pods were found broken, each with its plan. Those pods are taken to recover.
    mended: BTreeSet<(usize, Name)>,
    inputs: Vec<Input>,
}

impl IdealCluster {
    pub fn new(plans: &[PlanInput], nodes: impl IntoIterator<Item = Node>) -> Self {
        Self {
            plans: plans.iter().map(|plan| (plan.rules.clone(), plan.state.applying.clone())).collect(),
            nodes: nodes.into_iter().map(|node| (node.name.clone(), node)).collect(),
            facts: plans.iter().map(|plan| (plan.facts.is_unfinished, plan.facts.readings.clone())).collect(),
            pods: Vec::new(),
            jobs: BTreeMap::new(),
            job_nodes: BTreeMap::new(),
            states: Vec::new(),
            pauses: plans.iter().flat_map(|plan| plan.facts.pause.clone()).collect(),
            budgets: Vec::new(),
            recovered: BTreeSet::new(),
            mended: BTreeSet::new(),
            inputs: Vec::new(),
        }
    }

    pub fn with(
        mut self,
        jobs: &[Job],
        states: &[StoredState],
        budgets: Vec<Budget>,
        pods: Vec<Box<PodHealth>>,
    ) -> Self {
        for job in jobs {
            self.put_job(job.clone());
        }
        Self { states: states.to_vec(), budgets, pods, ..self }
    }

    /// Takes the pods to recover that have broken on a node in mid-turn.
    pub fn mend_pods(&mut self, plans: &[PlanInput]) {
        for (place, plan) in plans.iter().enumerate() {
            let Some(baseline) = &plan.state.baseline else { continue };
            for pod in self.pods.iter_mut().filter(|pod| pod.is_not_ready() && pod.workload.is_some() && !pod.may_end) {
                let Some(entry) = plan.state.applying.get(pod.home()) else { continue };
                let was_ready_here =
                    entry.baseline.iter().any(|before| pod.workload.iter().any(|of| before.workloads.contains_key(of)));
                let is_excused = Unit::of(pod).is_some_and(|unit| baseline.unwell.contains_key(&unit.fingerprint()));
                let is_judged =
                    entry.phase.is_underway() || entry.must_stay_listed() && !plan.rules.excludes(pod.home());
                if is_judged && (was_ready_here || !is_excused) {
                    pod.readiness = Readiness::Ready;
                    self.mended.insert((place, pod.home().clone()));
                }
            }
        }
    }

    /// What the engine is to hear next.
    pub fn take_inputs(&mut self) -> Vec<Input> {
        std::mem::take(&mut self.inputs)
    }

    pub fn list(&self, plan: usize) -> &[Entry] {
        self.plans.get(plan).map_or(&[], |(_, list)| list.entries())
    }

    /// The closing look, as a real run takes it.
    pub fn audit(&self, outcomes: &mut [Outcome]) {
        let is_foreign = |stored: &&StoredState| self.plans.iter().all(|(rules, _)| rules.id != stored.plan);
        let foreign =
            self.states.iter().filter(is_foreign).flat_map(|stored| &stored.state).map(|state| &state.applying);
        let lists: Vec<_> = self.plans.iter().map(|(_, list)| list).chain(foreign).collect();
        for (((rules, list), &(is_resumed, _)), outcome) in self.plans.iter().zip(&self.facts).zip(outcomes) {
            Audit { rules, list, is_resumed, lists: &lists }.correct(outcome, self.nodes.values());
        }
    }

    pub fn mended(&self, plan: usize) -> impl Iterator<Item = &Name> {
        self.recovered.union(&self.mended).filter(move |(of, _)| *of == plan).map(|(_, node)| node)
    }

    pub fn answer(&mut self, output: Output) {
        let (plan, action) = match output {
            Output::Watch(feed) => return self.watch(feed),
            Output::Action { plan, action } => (plan, action),
            Output::Event { .. } => return,
        };
        match action {
            Action::Store(state) => {
                if let Some((_, list)) = self.plans.get_mut(plan) {
                    *list = state.applying;
                }
                self.inputs.push(Input::Stored { plan });
            }
            Action::Call(ticket, call) => {
                let reply = self.reply(plan, call);
                self.inputs.push(Input::Replied { plan, ticket, reply });
            }
            Action::WatchPodsOn(node) => self.watch(Feed::PodsOn(node)),
            Action::Chore(Chore::SetTtl { job, .. }) => self.delete_job(&job),
            _ => {}
        }
    }

    /// Lets the node's Jobs of this plan succeed. True if that has changed anything.
    pub fn finish(&mut self, plan: usize, name: &Name) -> bool {
        let Some((rules, list)) = self.plans.get(plan) else { return false };
        let (Some(entry), Some(node)) = (list.get(name), self.nodes.get_mut(name)) else { return false };
        let own = self.jobs.get(name).into_iter().flat_map(BTreeMap::values).filter(|job| job.belongs_to(&rules.id));
        let running: Vec<Job> = own.filter(|job| job.end.is_none() && !job.dormant).cloned().collect();
        let is_upgrading = running.iter().any(|job| job.kind != JobKind::Prepare);
        let goal = Goal::of(rules, entry);
        let is_unwell = match proof::unproven(&goal, entry, node) {
            Some(Unproven::NotReady | Unproven::Condition(_)) => entry.phase.is_underway(),
            unproven => unproven.is_some() && entry.phase.follows_job(),
        };
        let is_upgraded = is_unwell && self.recovered.insert((plan, name.clone())) || is_upgrading;
        if is_upgraded {
            node.ready = true;
            node.bad_conditions.retain(|condition| entry.conditions.iter().flatten().any(|before| before == condition));
            if rules.expects_reboot() || entry.rebooting {
                node.boot_id = format!("{} {}", rules.id, entry.token);
            }
            if goal.kubelet_version.is_some() && entry.hash == rules.hash {
                node.kubelet_version = goal.version;
            }
            let changed = Observation::Node(Change::Applied(node.clone()));
            self.observe(changed);
        }
        for job in &running {
            let job = Job { end: Some(JobEnd::Succeeded), ..job.clone() };
            self.put_job(job.clone());
            self.observe_job(&job, Change::Applied);
        }
        is_upgraded || !running.is_empty()
    }

    fn observe(&mut self, observation: Observation) {
        self.inputs.push(Input::Observed(Box::new(observation)));
    }

    fn observe_job(&mut self, job: &Job, change: fn(Job) -> Change<Job>) {
        let namespaces: BTreeSet<Name> =
            self.plans.iter().map(|(rules, _)| rules.id.namespace.as_str().into()).collect();
        for namespace in namespaces {
            self.observe(Observation::Job(namespace, change(job.clone())));
        }
    }

    fn watch(&mut self, feed: Feed) {
        let listing = match feed {
            Feed::Pods => Observation::Pod(Change::Listed(std::mem::take(&mut self.pods))),
            Feed::Nodes => Observation::Node(Change::Listed(self.nodes.values().cloned().collect())),
            Feed::NodeLeases => Observation::NodeLease(Change::Listed(Vec::new())),
            Feed::ServerLeases => Observation::ServerLease(Change::Listed(Vec::new())),
            Feed::CsiNodes => Observation::CsiNode(Change::Listed(Vec::new())),
            Feed::Budgets => Observation::Budget(Change::Listed(self.budgets.clone())),
            Feed::Jobs(name) => {
                Observation::Job(name, Change::Listed(self.jobs.values().flat_map(BTreeMap::values).cloned().collect()))
            }
            Feed::States(name) => Observation::State(name, Change::Listed(self.states.clone())),
            Feed::Pauses(name) => Observation::Pause(name, Change::Listed(self.pauses.clone())),
            Feed::OurPods(name) => Observation::OurPod(name, Change::Listed(Vec::new())),
            Feed::PodsOn(name) => Observation::PodOn(name, Change::Listed(Vec::new())),
        };
        self.observe(listing);
    }

    fn reply(&mut self, plan: usize, call: Call) -> Reply {
        match call {
            Call::PatchNode(patch) => {
                Reply::PatchNode(Ok(Vec::from_iter(self.nodes.get_mut(&patch.node).map(|node| {
                    node.apply(&patch);
                    (node.as_seen(), Some(node.clone()))
                }))))
            }
            Call::CreateJob(order, _) => Reply::CreateJob(Ok(self.create_job(plan, order))),
            Call::ReadJobs(names) => {
                let job = |name: &Name| self.jobs.get(self.job_nodes.get(name)?)?.get(name).cloned();
                Reply::ReadJobs(Ok((names.iter().filter_map(job).collect(), Vec::new())))
            }
            Call::Remove { jobs, pods, .. } => {
                for job in &jobs {
                    self.delete_job(&job.name);
                }
                Reply::Remove(Ok(Some((jobs, pods))))
            }
            Call::ReadGates(_) => {
                Reply::ReadGates(Ok(self.facts.get(plan).map(|(_, readings)| readings.clone()).unwrap_or_default()))
            }
            // The engine knows of every change here already, and no pod is on any node.
            Call::ReadNodes(_) => Reply::ReadNodes(Ok(Vec::new())),
            Call::ListPodsOn(_) => Reply::ListPodsOn(Ok(Vec::new())),
            Call::ListDaemonSets => Reply::ListDaemonSets(Ok(Default::default())),
            Call::ReadOwner(..) => Reply::ReadOwner(Ok(Default::default())),
            Call::ReadLog { .. } => Reply::ReadLog(Vec::new()),
            Call::CreateProbe(..) => Reply::CreateProbe(Ok(())),
            Call::Evict { .. } => Reply::Evict(Ok(())),
            Call::TryEviction(_) => Reply::TryEviction(Ok(())),
            Call::Withdraw(_) => Reply::Withdraw(Ok(())),
            Call::Reinstate(_) => Reply::Reinstate,
            Call::SetLoose(_) => Reply::SetLoose(Ok(())),
            Call::GiveBack(_) => Reply::GiveBack(Ok(())),
            Call::Run(..) => Reply::Run(Ok(())),
            Call::RunAfterNode { .. } => Reply::RunAfterNode,
        }
    }

    fn create_job(&mut self, plan: usize, JobOrder { name, node, kind, .. }: JobOrder) -> Option<Name> {
        let (rules, _) = self.plans.get(plan)?;
        let [namespace, plan, hash] =
            [&rules.id.namespace, &rules.id.name, &rules.hash].map(|text| text.as_str().into());
        let job = Job {
            uid: name.clone(),
            name,
            node,
            kind,
            namespace,
            plan,
            hash,
            controller: keys::US.into(),
            ..Job::default()
        };
        // A resumed turn may ask again for the Job that it has.
        if !self.job_nodes.contains_key(&job.name) {
            self.put_job(job.clone());
            self.observe_job(&job, Change::Applied);
        }
        Some(job.uid)
    }

    fn put_job(&mut self, job: Job) {
        self.job_nodes.insert(job.name.clone(), job.node.clone());
        self.jobs.entry(job.node.clone()).or_default().insert(job.name.clone(), job);
    }

    fn delete_job(&mut self, name: &Name) {
        if let Some(job) = self.job_nodes.remove(name).and_then(|node| self.jobs.get_mut(&node)?.remove(name)) {
            self.observe_job(&job, Change::Deleted);
        }
    }
}
