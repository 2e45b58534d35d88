//! The state machine's parts, and the way of inputs into them.

use super::admission::Admission;
use super::agenda::{Agenda, Subject};
use super::fleet::{Fleet, Verdict};
use super::ledger::Ledger;
use super::neighbours::Neighbours;
use super::probes::Probe;
use super::sweep::Sweep;
use super::turn::Turn;
use super::work::Work;
use super::{
    Action, Call, Change, Duty, Event, Feed, Halt, Input, Now, Observation, Outcome, Reply, Rules, Scene, Standing,
    State, Stop, Tally,
};
use crate::drain::{Budgets, DaemonSets};
use crate::objects::{Budget, Job, Name, Pod, keys};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

const MOST_PATCHES: u32 = 20;

pub struct Rollout {
    pub(super) rules: Rules,
    /// Unique to this run and plan; it goes into the names of Jobs and probes.
    pub(super) run: String,
    pub(super) now: Now,
    /// Nothing is decided until each of these has given its first complete list.
    unlisted: BTreeSet<Feed>,
    started: bool,
    pub(super) halt: Option<Halt>,

    pub(super) fleet: Fleet,
    pub(super) work: Work,
    pub(super) neighbours: Neighbours,
    pub(super) budgets: Budgets,
    pub(super) daemon_sets: DaemonSets,

    pub(super) ledger: Ledger,
    pub(super) admission: Admission,
    pub(super) turns: BTreeMap<Name, Box<Turn>>,
    pub(super) probes: BTreeMap<Name, Probe>,
    /// How often each node's probe has been given up, which goes into the next one's name.
    pub(super) probe_rounds: BTreeMap<Name, u32>,
    pub(super) pulls_ahead: bool,
    /// Patches of each unlisted node, so that something which keeps undoing them cannot hold the run.
    patches: BTreeMap<Name, u32>,
    pub(super) failed_already: Vec<Name>,
    pub(super) sweeps: BTreeMap<Subject, Sweep>,
    pub(super) agenda: Agenda,

    pub(super) actions: Vec<Action>,
    pub(super) events: Vec<Event>,
}

impl Rollout {
    /// `state` is what the cluster holds, with this run as its holder.
    pub fn new(rules: Rules, state: State, scene: Scene) -> Self {
        let feeds = [
            (Feed::Nodes, true),
            (Feed::Jobs, true),
            (Feed::OurPods, true),
            (Feed::OtherStates, !rules.is_abort()),
            (Feed::NodeLeases, !rules.limits.settle.is_zero()),
            (Feed::Budgets, rules.respects_budgets()),
        ];
        let mut unlisted: BTreeSet<Feed> =
            feeds.into_iter().filter(|(_, wanted)| *wanted).map(|(feed, _)| feed).collect();
        unlisted.retain(|feed| !rules.stands_by() || matches!(feed, Feed::Jobs | Feed::OurPods));
        let mut fleet = Fleet::default();
        (fleet.drain_blocked, fleet.ready_before) = (scene.drain_blocked, scene.ready);
        fleet.is_unfinished = scene.is_unfinished;
        Self {
            probe_rounds: BTreeMap::new(),
            pulls_ahead: true,
            patches: BTreeMap::new(),
            failed_already: scene.failed,
            run: format!("{}/{}", state.holder, state.serial),
            now: Now::default(),
            actions: unlisted.iter().cloned().map(Action::Watch).collect(),
            unlisted,
            started: false,
            halt: None,
            fleet,
            work: Work::default(),
            neighbours: Neighbours::default(),
            budgets: Budgets::default(),
            daemon_sets: scene.daemon_sets,
            ledger: Ledger::new(state),
            admission: Admission::new(scene.demands),
            turns: BTreeMap::new(),
            probes: BTreeMap::new(),
            sweeps: BTreeMap::new(),
            agenda: Agenda::default(),
            events: Vec::new(),
            rules,
        }
    }

    /// Takes note of an input. Nothing is decided before [`Self::step`].
    pub fn handle(&mut self, input: Input, now: Now) {
        self.now = now;
        match input {
            Input::Observed(observation) => self.observe(*observation),
            Input::Stored => {
                self.ledger.stored();
                self.agenda.stored();
            }
            Input::Replied(ticket, reply) => {
                let reply = self.learn_from(reply);
                self.agenda.replied(ticket, reply);
            }
            Input::Halt(halt) => {
                self.halt = self.halt.max(Some(halt));
                self.touch_turns();
            }
        }
        self.agenda.touch(Subject::Admission);
    }

    /// Decides all that can be decided now.
    pub fn step(&mut self, now: Now) -> (Vec<Action>, Vec<Event>) {
        self.now = now;
        if !self.started && self.unlisted.is_empty() {
            self.started = true;
            if !self.rules.stands_by() {
                self.start();
            }
        }
        while self.started
            && let Some((subject, reply)) = self.agenda.next(now.active)
        {
            match subject {
                Subject::Refresh(node) => self.touch_node(&node),
                Subject::Probe(node) => self.tend_probe(&node, reply),
                Subject::Eviction { node, pod_uid } => self.note_eviction(&node, &pod_uid, reply),
                Subject::Turn(node) => self.advance(&node, reply),
                Subject::Job(name) => self.sweep_job(&name, reply),
                Subject::Pod(name) => self.sweep_pod(&name, reply),
                Subject::Label(node) => self.label_without_turn(&node, reply),
                Subject::Survey(node) => self.note_survey(&node, reply),
                Subject::Admission if self.rules.stands_by() => {}
                Subject::Admission => self.admit(),
            }
        }
        self.actions.extend(self.ledger.take_write(now.active).map(|state| Action::Store(Box::new(state))));
        (std::mem::take(&mut self.actions), std::mem::take(&mut self.events))
    }

    /// When to call [`Self::step`] again if no input comes.
    pub fn next_alarm(&self) -> Option<Duration> {
        self.agenda.next_alarm().into_iter().chain(self.ledger.next_write()).min()
    }

    /// `Some` once there is nothing more to do.
    pub fn outcome(&self) -> Option<Outcome> {
        if !self.started {
            return self.halt.map(|halt| Outcome::before_start(Stop::Halted(halt)));
        }
        let is_quiet = self.agenda.is_quiet() && self.ledger.has_passed(self.ledger.latest());
        let stop = self.admission.stop.clone().filter(|_| is_quiet)?;
        let left_out = self.fleet.all().filter(|(node, standing)| {
            *standing == Standing::NotReady
                && self.fleet.verdict(node).is_none()
                && !self.turns.contains_key(&node.name)
        });
        let done = self.fleet.all().filter_map(|(node, standing)| {
            let is_upgraded = self.fleet.verdict(node) == Some(Verdict::Done);
            let is_down = self.fleet.went_down.contains(&node.name)
                && self.upgraded_but_down().any(|down| down.name == node.name);
            let is_done = is_upgraded || standing == Standing::Done && !self.turns.contains_key(&node.name);
            (is_done && !is_down).then(|| (node.name.clone(), is_upgraded))
        });
        Some(Outcome {
            stop,
            down: left_out.map(|(node, _)| node.name.clone()).collect(),
            failed: self.fleet.failed().cloned().collect(),
            done: done.collect(),
        })
    }

    /// `None` until the nodes are known.
    pub fn tally(&self) -> Option<Tally> {
        let mut tally = self.started.then(|| self.fleet.tally())?;
        self.upgraded_but_down().for_each(|node| tally.reopen(self.fleet.was_upgraded(node)));
        Some(tally)
    }

    pub(super) fn start(&mut self) {
        let selected =
            self.fleet.all().filter(|(_, standing)| standing.is_selected() && *standing != Standing::Excluded);
        self.admission.set_limits(&self.rules, selected.count());
        let announced_from = self.events.len();
        self.resume_turns();
        if !self.rules.is_abort() && self.rules.duty != Duty::Settle {
            let started = Event::PlanStarted {
                version: self.rules.version.clone(),
                hash: self.rules.hash.clone(),
                concurrency: self.admission.cap,
                nodes: self.fleet.queued() + self.turns.len(),
            };
            self.events.insert(announced_from, started);
        }
        self.agenda.touch(Subject::Admission);
    }

    pub(super) fn ask(&mut self, subject: Subject, call: Call) {
        self.actions.push(Action::Call(self.agenda.ask(subject), call));
    }

    /// A reply shows the node sooner than the watch does.
    fn learn_from(&mut self, reply: Reply) -> Reply {
        let Reply::Nodes(nodes) = reply else { return reply };
        for (asked, node) in nodes {
            let Some(known) = self.fleet.node(&asked.node) else { continue };
            // Unless the watch has shown a change since, the reply is believed even if etcd was restored.
            match (node, known.revision == asked.revision) {
                (Some(node), true) => drop(self.fleet.set(Rc::new(node), &self.rules)),
                (Some(node), false) => drop(self.fleet.put(Rc::new(node), &self.rules)),
                (None, true) => self.fleet.remove(&asked.node),
                (None, false) => {}
            }
            self.touch_node(&asked.node);
        }
        Reply::Done
    }

    pub(super) fn observe(&mut self, observation: Observation) {
        match observation {
            Observation::Node(change) => {
                self.note_listing(Feed::Nodes, &change);
                // A list may also be just older than the reply to our last patch. A fresh read tells which.
                if let Change::Listed(nodes) = &change {
                    for node in nodes {
                        if self.turns.contains_key(&node.name) && self.fleet.knows_newer(node) {
                            let known = vec![node.as_seen()];
                            self.ask(Subject::Refresh(node.name.clone()), Call::ReadNodes(known));
                        }
                    }
                }
                for name in self.fleet.observe(change, &self.rules) {
                    self.touch_node(&name);
                    if self.fleet.node(&name).is_some_and(|node| self.patch_without_turn(node).is_some()) {
                        self.agenda.touch(Subject::Label(name));
                    }
                }
            }
            Observation::Job(change) => {
                self.note_listing(Feed::Jobs, &change);
                self.observe_jobs(change);
            }
            Observation::OurPod(change) => {
                self.note_listing(Feed::OurPods, &change);
                self.observe_pods(change);
            }
            Observation::NodeLease(change) => {
                self.note_listing(Feed::NodeLeases, &change);
                match self.fleet.observe_lease(change, self.now.active) {
                    Some(node) => self.touch_node(&node),
                    None => self.touch_turns(),
                }
            }
            Observation::Budget(change) => {
                self.note_listing(Feed::Budgets, &change);
                self.observe_budgets(change);
            }
            Observation::OtherState(change) => {
                self.note_listing(Feed::OtherStates, &change);
                let is_pruned = match &change {
                    Change::Listed(all) => !all.iter().any(|stored| stored.plan == self.rules.id),
                    Change::Applied(_) => false,
                    Change::Deleted(stored) => stored.plan == self.rules.id,
                };
                if is_pruned {
                    self.ledger.swap();
                }
                self.neighbours.observe_state(change, &self.rules.id);
            }
            Observation::PodOn(node, change) => self.observe_residents(&node, change),
        }
    }

    fn note_listing<T>(&mut self, feed: Feed, change: &Change<T>) {
        if matches!(change, Change::Listed(_)) {
            self.unlisted.remove(&feed);
        }
    }

    fn observe_jobs(&mut self, change: Change<Job>) {
        match change {
            Change::Applied(job) => self.observe_job(job, true),
            Change::Deleted(job) => self.observe_job(job, false),
            Change::Listed(jobs) => {
                self.neighbours.forget_jobs();
                let present: BTreeSet<&Name> = jobs.iter().map(|job| &job.uid).collect();
                let gone = self.work.jobs.values().filter(|job| !present.contains(&job.uid));
                for job in gone.map(|job| Job::clone(job)).collect::<Vec<_>>() {
                    self.observe_job(job, false);
                }
                jobs.into_iter().for_each(|job| self.observe_job(job, true));
            }
        }
    }

    fn observe_job(&mut self, job: Job, exists: bool) {
        if !self.rules.owns(&job) {
            return self.neighbours.observe_job(&job, exists);
        }
        let name = job.name.clone();
        for node in self.work.set_job(&name, exists.then_some(job)) {
            self.touch_node(&node);
        }
        if !exists {
            self.work.pods_of(&name).for_each(|pod| self.agenda.touch(Subject::Pod(pod.name.clone())));
        }
        self.agenda.touch(Subject::Job(name));
    }

    fn observe_pods(&mut self, change: Change<Pod>) {
        match change {
            Change::Applied(pod) => self.observe_pod(pod, true),
            Change::Deleted(pod) => self.observe_pod(pod, false),
            Change::Listed(pods) => {
                let present: BTreeSet<&Name> = pods.iter().map(|pod| &pod.uid).collect();
                let gone = self.work.pods.values().filter(|pod| !present.contains(&pod.uid));
                for pod in gone.map(|pod| Pod::clone(pod)).collect::<Vec<_>>() {
                    self.observe_pod(pod, false);
                }
                pods.into_iter().for_each(|pod| self.observe_pod(pod, true));
            }
        }
    }

    fn observe_pod(&mut self, pod: Pod, exists: bool) {
        let plan = pod.labels.get(keys::PLAN).or(pod.labels.get(keys::PROBE));
        if plan != Some(&self.rules.id.name) || pod.labels.get(keys::CONTROLLER) != Some(keys::US) {
            return;
        }
        let name = pod.name.clone();
        if let Some(job) = pod.job() {
            self.agenda.touch(Subject::Job(job.into()));
        }
        for node in self.work.set_pod(&name, exists.then_some(pod)) {
            self.touch_node(&node);
        }
        self.agenda.touch(Subject::Pod(name));
    }

    fn observe_budgets(&mut self, change: Change<Budget>) {
        match change {
            Change::Listed(budgets) => self.budgets = budgets.into_iter().collect(),
            Change::Applied(mut budget) => {
                // An evicted pod and its replacement are both counted for a while, which would make the budget look roomier.
                let is_in_use =
                    |node| self.admission.demands.get(node).is_some_and(|demand| demand.contains_key(&budget.path));
                if let Some(known) = self.budgets.get(&budget.path).filter(|_| self.turns.keys().any(is_in_use)) {
                    budget.expected_pods = known.expected_pods;
                }
                if budget.allowed_now > 0 {
                    self.retry_evictions_under(&budget.path);
                }
                self.budgets.insert(budget);
            }
            Change::Deleted(budget) => {
                self.retry_evictions_under(&budget.path);
                self.budgets.remove(&budget.path);
            }
        }
    }

    fn touch_node(&mut self, node: &Name) {
        if self.turns.contains_key(node) {
            self.agenda.touch(Subject::Turn(node.clone()));
        }
        if self.probes.contains_key(node) {
            self.agenda.touch(Subject::Probe(node.clone()));
        }
    }

    fn touch_turns(&mut self) {
        self.turns.keys().for_each(|node| self.agenda.touch(Subject::Turn(node.clone())));
    }

    /// A node that is at the version only needs the label. A restore of etcd may undo a label or an uncordon.
    fn patch_without_turn(&self, node: &crate::objects::Node) -> Option<crate::objects::NodePatch> {
        if self.turns.contains_key(&node.name) {
            return None;
        }
        let needs_label = match (self.fleet.standing(&node.name), self.fleet.verdict(node)) {
            (Some(Standing::AtVersion), None) => self.rules.duty == Duty::RollOut && self.halt.is_none(),
            (Some(Standing::AtVersion | Standing::Pending), _) => {
                self.fleet.was_upgraded(node) && self.rules.has_version(node)
            }
            _ => false,
        };
        let uncordon = super::uncordon(node, &self.rules.id, true).filter(|_| !self.work.busy.contains(&node.name));
        uncordon.or_else(|| needs_label.then(|| super::turn::done_patch(node, &self.rules, None)))
    }

    fn label_without_turn(&mut self, name: &Name, reply: Option<Reply>) {
        let subject = Subject::Label(name.clone());
        let Some(node) = self.fleet.node(name).cloned() else { return };
        if self.agenda.is_asking(&subject) || self.turns.contains_key(name) {
            return;
        }
        match (self.patch_without_turn(&node), reply) {
            (_, Some(Reply::Failed { message, .. })) => {
                self.events.push(Event::Notice { message: format!("{name} could not be patched: {message}") });
            }
            (None, Some(_))
                if self.fleet.standing(name) == Some(Standing::Done) && self.fleet.verdict(&node).is_none() =>
            {
                self.fleet.settle(name, &node.uid, Verdict::Skipped);
                self.events.push(Event::NodeSkipped { node: name.clone(), reason: "already-at-version" });
            }
            (Some(patch), _) if self.admission.cap > 0 => {
                // The cordon may be that of a run which has taken over.
                if patch.labels.is_empty() && !self.has_fresh_swap(&subject) {
                    return;
                }
                self.sweeps.remove(&subject);
                if *self.patches.entry(name.clone()).and_modify(|sent| *sent += 1).or_default() < MOST_PATCHES {
                    self.ask(subject, Call::PatchNode(patch));
                }
            }
            _ => drop(self.sweeps.remove(&subject)),
        }
    }
}
