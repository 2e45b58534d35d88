//! What an upgrade can break, and must never pass.
//!
//! Each kind comes with a sign, which says from the model's side whether it shows now. Damage leaves out what is
//! excused: it strikes only after the baseline, and only what was whole when the turn began.

use super::Stage;
use super::fleet::Disturbance;
use crate::cluster::sim::{Model, residents};
use crate::objects::{Name, Node, Pod, PodPhase, Resources, Taint};
use crate::simulation::scenario::{chance, seconds};
use crate::simulation::world::{
    self, Ailment, App, AppRef, Distribution, GPU, HUGE_PAGES, Kind, OS, Robustness, Scope, Symptom, TICK,
};
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;
use strum::VariantArray;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};

/// A minute, and time for the watch.
const WELL: Duration = Duration::from_secs(65);
/// Five renewals of an API server's Lease.
const SILENCE: Duration = Duration::from_secs(50);
/// Longer than the baseline waits.
const SLOW_START: Duration = Duration::from_secs(25);

#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum Harm {
    // To a node.
    NewTaint,
    LostResource,
    LostDriver,
    LostNetwork,
    // To a server.
    EtcdMemberDown,
    ApiServerDown,
    // To the pods on a node.
    PodsFail,
    PodsCrashNowAndThen,
    /// One replica has crashed since before the run, and the others follow.
    ExcusedAppFailsFurther,
    /// It crashed when the run began, and has been well since.
    HealedAppFailsAgain,
    StaticPodVanishes,
    DaemonSetNoLongerFits,
    NewDaemonSetFails,
    ScaleUpHangs,
    // To what a drain evicts.
    NeverReplaced,
    ReplacementFails,
    // Anywhere, by a server's new Kubernetes.
    NewDnsFails,
    ControllerFails,
    SystemAppDeleted,
    NewSystemAppFails,
    // To an operator's object.
    NewVolumeFaults,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    BeforeTheRun,
    /// While the node's upgrade Job runs.
    WithJob,
    /// So long after that Job has begun.
    Later(Duration),
    AtEviction,
}

pub struct Damage {
    pub harm: Harm,
    pub moment: Moment,
    stage: Rc<Stage>,
    rng: Rng,
    victim: AppRef,
    /// It has not been well since the baseline.
    is_excused: bool,
    /// So many upgrade Jobs that could bring it are let pass.
    spared: usize,
    seen_jobs: BTreeSet<Name>,
    /// The node whose upgrade brings it, and when.
    due: Option<(Name, Instant)>,
    pub wound: Option<Wound>,
}

/// Damage that has struck.
pub struct Wound {
    pub node: Name,
    healthy: (Node, App),
    sign: Sign,
}

type Sign = Box<dyn FnMut(&Model) -> bool>;

impl Harm {
    pub fn is_to_a_server(self) -> bool {
        matches!(self, Self::EtcdMemberDown | Self::ApiServerDown)
    }

    /// What a node had to offer is stored during its turn. After that, only the process and the hop know it.
    pub fn is_to_an_offer(self) -> bool {
        matches!(self, Self::NewTaint | Self::LostResource | Self::LostDriver)
    }

    pub fn is_to_a_machine(self) -> bool {
        self.is_to_a_server() || self.is_to_an_offer() || self == Self::LostNetwork
    }

    /// It may show on any node, so it stops the run without having to fail one.
    pub fn is_of_the_cluster(self) -> bool {
        matches!(self, Self::NewDnsFails | Self::ControllerFails | Self::SystemAppDeleted | Self::NewSystemAppFails)
    }

    fn is_possible(self, stage: &Stage) -> bool {
        match self {
            // Only a run that lives can know that it was well.
            Self::HealedAppFailsAgain => stage.fleet.crashes == 0,
            // Without its only server, a cluster would not answer.
            _ if self.is_to_a_server() => stage.fleet.servers.len() > 1,
            _ if self.is_of_the_cluster() => stage.fleet.upgrades_a_server(),
            Self::LostNetwork => stage.fleet.disturbance != Disturbance::Nothing,
            Self::NeverReplaced | Self::ReplacementFails => stage.fleet.disturbance == Disturbance::Drain,
            _ => true,
        }
    }

    fn moment(self, stage: &Stage, rng: &mut Rng) -> Moment {
        match self {
            Self::NeverReplaced | Self::ReplacementFails => Moment::AtEviction,
            // After the turn no probe looks, and a new DaemonSet is somebody's deploy.
            Self::LostNetwork | Self::NewDaemonSetFails => Moment::WithJob,
            _ if self.is_to_an_offer() && (stage.fleet.crashes > 0 || stage.fleet.has_route) => Moment::WithJob,
            _ if self.is_to_a_server() && chance(rng, 30) => Moment::BeforeTheRun,
            _ if rng.bool() => Moment::WithJob,
            _ => Moment::Later(seconds(rng, 120)),
        }
    }

    /// An app that life leaves alone.
    fn victim(self, rng: &mut Rng) -> App {
        let (deployment, replicas) = (Kind::Deployment { max_unavailable: 1 }, rng.usize(2..=4));
        let movable = [deployment, Kind::StatefulSet, Kind::Custom { has_count: rng.bool() }, Kind::InstanceManager];
        let bound = [Kind::DaemonSet, Kind::DaemonSet, Kind::Static { only_on_servers: false }];
        let app = |kind| App::new(kind, "shop/victim", replicas);
        let mut app = match self {
            Self::PodsFail | Self::PodsCrashNowAndThen | Self::HealedAppFailsAgain => {
                app(rng.choice([&movable[..], &bound].concat()).unwrap())
            }
            Self::NeverReplaced | Self::ReplacementFails => app(rng.choice(movable).unwrap()),
            Self::ExcusedAppFailsFurther => {
                App { replicas: 7, ..app(rng.choice([deployment, Kind::StatefulSet]).unwrap()) }
            }
            Self::StaticPodVanishes => App::new(Kind::Static { only_on_servers: false }, "kube-system/kube-vip", 0),
            Self::DaemonSetNoLongerFits => App { node_label: Some(OS), ..app(Kind::DaemonSet) },
            Self::NewDaemonSetFails => app(Kind::DaemonSet),
            Self::NewDnsFails | Self::SystemAppDeleted => App::new(deployment, "kube-system/coredns", 1),
            Self::ControllerFails => App { replicas: rng.usize(1..=2), ..app(deployment) },
            _ => app(deployment),
        };
        // A budget says that pods which could end are not meant to.
        if app.kind == (Kind::Custom { has_count: true }) && chance(rng, 40) {
            (app.may_end, app.has_budget) = (true, true);
        }
        App { is_taken: true, ..app }
    }
}

impl Damage {
    pub fn prepare(stage: &Rc<Stage>, rng: &mut Rng) -> Self {
        let possible: Vec<Harm> = Harm::VARIANTS.iter().copied().filter(|harm| harm.is_possible(stage)).collect();
        let harm = rng.choice(possible).unwrap();
        let (moment, victim) = (harm.moment(stage, rng), stage.world.add(harm.victim(rng)));
        let spared = if harm.is_to_a_server() || harm.is_of_the_cluster() { stage.fleet.servers.len() } else { 8 };
        let spared = if rng.bool() { 0 } else { rng.usize(..spared) };
        stage.witness.tell(format!("damage: {harm:?}, {moment:?}, {:?}, sparing {spared}", victim.borrow().kind));
        set_scene(stage, harm, &victim, rng);
        let (stage, rng, seen_jobs) = (stage.clone(), rng.fork(), BTreeSet::new());
        let is_excused = harm == Harm::HealedAppFailsAgain || victim.borrow().start_time == SLOW_START;
        let mut damage =
            Self { harm, moment, stage, rng, victim, is_excused, spared, seen_jobs, due: None, wound: None };
        if moment == Moment::BeforeTheRun {
            let server = damage.rng.choice(&damage.stage.fleet.servers).unwrap().clone();
            damage.strike(server);
        }
        damage
    }

    /// A server that goes down outside its turn counts for the quorum, and for nothing else.
    pub fn only_costs_quorum(&self) -> bool {
        self.harm.is_to_a_server() && self.moment != Moment::WithJob
    }

    /// Whether the next run can know of it too.
    pub fn is_stored(&self) -> bool {
        self.harm != Harm::HealedAppFailsAgain && (!self.harm.is_to_an_offer() || self.moment == Moment::WithJob)
    }

    /// Strikes if its moment has come, and says whether it shows.
    pub fn shows(&mut self) -> bool {
        if self.due.is_none() && self.wound.is_none() {
            let delay = if let Moment::Later(delay) = self.moment { delay } else { Duration::ZERO };
            self.due = self.culprit().map(|node| (node, Instant::now() + delay));
        }
        self.is_excused = self.is_excused && !self.is_victim_well();
        if let Some((node, _)) = self.due.take_if(|(_, at)| *at <= Instant::now() && !self.is_excused) {
            self.strike(node);
        }
        let model = self.stage.world.model.borrow();
        self.wound.as_mut().is_some_and(|wound| model.nodes.contains_key(&wound.node) && (wound.sign)(&model))
    }

    fn is_victim_well(&self) -> bool {
        let (model, victim) = (self.stage.world.model.borrow(), self.victim.borrow());
        // What was only starting counts as soon as a run has seen it Ready.
        let wait = if victim.start_time == SLOW_START { 3 * TICK } else { WELL };
        let is_well = |pod: &Pod| pod.ready && pod.since < Some(model.now() - wait);
        victim.ailments.is_empty() && victim.pods(&model).next().is_some() && victim.pods(&model).all(is_well)
    }

    fn culprit(&mut self) -> Option<Name> {
        let (model, harm) = (self.stage.world.model.borrow(), self.harm);
        if self.moment == Moment::AtEviction {
            let is_evicted = |pod: &&Pod| pod.deleted.is_some() && pod.surged.is_none() && pod.ready;
            let mut nodes =
                self.victim.borrow().pods(&model).filter(is_evicted).map(|pod| pod.node.clone()).collect::<Vec<_>>();
            nodes.retain(|node| self.stage.witness.is_listed(node) && model.nodes[node].unschedulable);
            return nodes.pop();
        }
        let needs_server = harm.is_to_a_server() || harm.is_of_the_cluster();
        let pod = model.pods.values().find(|pod| {
            pod.phase == PodPhase::Running
                && pod.name.starts_with("upgrade-")
                && (!needs_server || self.stage.fleet.servers.contains(&pod.node))
                && (!harm.is_of_the_cluster() || pod.plan() == Some("p0"))
                && self.seen_jobs.insert(pod.uid.clone())
        })?;
        let is_spared = self.spared > 0;
        self.spared = self.spared.saturating_sub(1);
        (!is_spared).then(|| pod.node.clone())
    }

    fn strike(&mut self, node: Name) {
        let stage = self.stage.clone();
        let Some(before) = stage.world.model.borrow().nodes.get(&node).cloned() else { return };
        let is_unprobed = self.harm == Harm::LostNetwork && !stage.world.model.borrow().behaviour(&node).starts_probes;
        if is_unprobed || !stage.take_node(&node) {
            return;
        }
        stage.witness.tell(format!("damage: it strikes with {node}"));
        let healthy = (Node::clone(&before), self.victim.borrow().clone());
        let sign = self.harm_node(&node).unwrap_or_else(|| self.harm_pods(&node));
        self.wound = Some(Wound { node, healthy, sign });
    }

    /// `None` if the harm is to pods.
    fn harm_node(&mut self, name: &Name) -> Option<Sign> {
        let (world, rng) = (&self.stage.world, &mut self.rng);
        let change = |change: &dyn Fn(&mut Node)| world.model.borrow_mut().change_node(name, change);
        match self.harm {
            Harm::NewTaint => {
                let effect = rng.choice(["NoSchedule", "NoExecute"])?;
                change(&|node| {
                    node.taints.push(Taint {
                        key: "example.org/broken".into(),
                        effect: effect.into(),
                        ..Taint::default()
                    })
                });
            }
            Harm::LostResource => {
                let (lost, is_left_out) = (rng.choice([GPU, HUGE_PAGES, "ephemeral-storage"])?, rng.bool());
                self.stage.witness.tell(format!("damage: {lost} is {}", if is_left_out { "left out" } else { "0" }));
                change(&|node| {
                    let amounts = node.allocatable.iter().filter(|(name, _)| *name != lost || !is_left_out);
                    let amounts: Vec<_> = amounts
                        .map(|(name, amount)| (name, format!("{}m", if name == lost { 0 } else { amount })))
                        .collect();
                    node.allocatable = Resources::read(&amounts.iter().map(|(name, text)| (*name, &**text)).collect());
                });
            }
            Harm::LostDriver => world::set_drivers(&mut world.model.borrow_mut(), name, false),
            Harm::LostNetwork => {
                self.stage.spoil_probes(name);
                world.without_network.borrow_mut().insert(name.clone());
            }
            Harm::EtcdMemberDown if world.distribution == Distribution::K3s => {
                change(&|node| node.is_etcd_voter = Some(false));
            }
            Harm::ApiServerDown if world.distribution == Distribution::K3s || rng.bool() => {
                world.silent_servers.borrow_mut().insert(name.clone());
                // Outside its turn, nothing but the age of its last renewal tells.
                let shows = Instant::now() + if self.moment == Moment::WithJob { Duration::ZERO } else { SILENCE };
                return Some(Box::new(move |_| Instant::now() >= shows));
            }
            Harm::EtcdMemberDown | Harm::ApiServerDown => {
                let stem = if self.harm == Harm::EtcdMemberDown { "etcd" } else { "kube-apiserver" };
                let app = world.app(stem)?;
                app.borrow_mut().ailments.push(Ailment(Symptom::Unready, Scope::Node(name.clone())));
            }
            Harm::NewVolumeFaults => {
                let robustness = rng.choice([Robustness::Faulted, Robustness::Degraded])?;
                world::set_volume(&mut world.model.borrow_mut(), "new", name, robustness);
            }
            _ => return None,
        }
        Some(Box::new(|_| true))
    }

    fn harm_pods(&mut self, node: &Name) -> Sign {
        let (world, victim, rng) = (&self.stage.world, self.victim.clone(), &mut self.rng);
        let symptom = rng.choice([Symptom::CRASH_LOOP, Symptom::Unready]).unwrap();
        let (here, now) = (Scope::Node(node.clone()), world.model.borrow().now());
        let ail = |symptom, scope| victim.borrow_mut().ailments.push(Ailment(symptom, scope));
        let delete_here = || {
            for pod in world.pods(&victim).iter().filter(|pod| pod.node == *node) {
                residents::terminate(&mut world.model.borrow_mut(), pod, None);
            }
        };
        match self.harm {
            Harm::PodsFail | Harm::HealedAppFailsAgain => ail(symptom, here.clone()),
            Harm::ExcusedAppFailsFurther => {
                ail(symptom, here.clone());
                let victim = victim.clone();
                return Box::new(move |model| {
                    let app = victim.borrow();
                    app.pods(model).filter(|pod| !pod.ready && app.symptom(pod).is_some()).count() > 1
                        && app.pods(model).any(|pod| !pod.ready && here.covers(pod) && !app.ailments[0].1.covers(pod))
                });
            }
            Harm::PodsCrashNowAndThen => {
                let longest_pause = Duration::from_secs(rng.choice([1, 10, 300]).unwrap());
                ail(Symptom::Crashes { up: Duration::from_secs(18), longest_pause }, here);
                return self.crashes_again_and_again(node.clone());
            }
            Harm::StaticPodVanishes => {
                victim.borrow_mut().missing_on = Some(node.clone());
                return Box::new(move |model| !victim.borrow().pods(model).any(|pod| here.covers(pod)));
            }
            // After its turn, a node that loses a label is somebody's way to move the DaemonSet off it.
            Harm::DaemonSetNoLongerFits if self.moment == Moment::WithJob && rng.bool() => {
                self.stage.witness.tell("damage: the node loses the label that selects it".into());
                world.model.borrow_mut().change_node(node, |node| node.labels.set(OS, None));
                return Box::new(move |model| {
                    !victim.borrow().pods(model).any(|it| here.covers(it) && it.deleted.is_none())
                });
            }
            Harm::DaemonSetNoLongerFits => {
                ail(Symptom::Unschedulable, here.clone());
                delete_here();
            }
            Harm::NewDaemonSetFails => {
                victim.borrow_mut().update(Some(symptom));
                delete_here();
            }
            Harm::ScaleUpHangs => {
                world.without_network.borrow_mut().insert(node.clone());
                victim.borrow_mut().replicas += 8;
            }
            Harm::NeverReplaced => {
                victim.borrow_mut().is_stuck = true;
                return is_short(victim);
            }
            Harm::ReplacementFails => {
                ail(
                    rng.choice([symptom, Symptom::BadImage, Symptom::Unschedulable]).unwrap(),
                    Scope::CreatedSince(now),
                );
                return is_short(victim);
            }
            Harm::NewDnsFails => {
                victim.borrow_mut().update(Some(symptom));
                return is_short(victim);
            }
            Harm::ControllerFails => {
                ail(symptom, Scope::All);
                return is_short(victim);
            }
            Harm::SystemAppDeleted => {
                victim.borrow_mut().is_deleted = true;
                return Box::new(move |model| victim.borrow().pods(model).next().is_none());
            }
            _ => {
                let is_critical = rng.bool();
                let path = if is_critical { "calico-system/typha" } else { "kube-system/add-on" };
                let app = App::new(Kind::Deployment { max_unavailable: 0 }, path, 1);
                let ailments = vec![Ailment(symptom, Scope::All)];
                let app = world.add(App { is_critical, is_taken: true, ailments, ..app });
                // A workload that has never been well shows only in its pods.
                return Box::new(move |model| app.borrow().pods(model).any(|pod| !pod.ready && pod.deleted.is_none()));
            }
        }
        Box::new(move |model| {
            victim.borrow().pods(model).any(|pod| !pod.ready && pod.deleted.is_none() && here.covers(pod))
        })
    }

    /// Between its crashes a pod shows nothing until it has restarted twice since the node's proof.
    fn crashes_again_and_again(&self, node: Name) -> Sign {
        let (victim, witness) = (self.victim.clone(), self.stage.witness.clone());
        let (mut at_proof, mut unproven) = (BTreeMap::new(), Instant::now());
        Box::new(move |model| {
            if witness.awaits_proof(&node) {
                unproven = Instant::now();
            }
            if unproven.elapsed() <= 2 * TICK {
                at_proof.clear();
            }
            let victim = victim.borrow();
            let pods = victim.pods(model).filter(|pod| pod.node == node && pod.deleted.is_none());
            let failing = pods.filter(|pod| {
                let before = *at_proof.entry(pod.uid.clone()).or_insert(pod.restarts);
                pod.trouble.is_some() || pod.restarts >= before + 2
            });
            failing.count() > 0
        })
    }

    /// Undoes it, as the person would who has read the report.
    pub fn mend(self) {
        let (world, Some(Wound { node, healthy: (before, victim), .. })) = (&self.stage.world, self.wound) else {
            return;
        };
        let model = &mut world.model.borrow_mut();
        model.change_node(&node, |node| {
            (node.taints, node.allocatable, node.is_etcd_voter) =
                (before.taints, before.allocatable, before.is_etcd_voter);
            node.labels.set(OS, before.labels.get(OS));
        });
        world::set_drivers(model, &node, true);
        if self.harm == Harm::NewVolumeFaults {
            world::set_volume(model, "new", &node, Robustness::Healthy);
        }
        model.behaviours.entry(node).or_default().starts_probes |= self.harm == Harm::LostNetwork;
        world.without_network.take();
        world.silent_servers.take();
        *self.victim.borrow_mut() = victim;
        for app in world.apps.borrow().iter() {
            let mut app = app.borrow_mut();
            if app.is_critical || *app.name == *"add-on" {
                app.ailments.clear();
            }
        }
    }
}

/// Gives the victim its past.
fn set_scene(stage: &Rc<Stage>, harm: Harm, victim: &AppRef, rng: &mut Rng) {
    let is_starting = matches!(harm, Harm::PodsFail | Harm::ControllerFails | Harm::NeverReplaced) && chance(rng, 30);
    victim.borrow_mut().is_stuck = is_starting;
    // Only a run that lives can know that it became Ready.
    if is_starting && harm != Harm::NeverReplaced && stage.fleet.crashes == 0 && rng.bool() {
        victim.borrow_mut().start_time = SLOW_START;
    }
    stage.world.age();
    if harm == Harm::HealedAppFailsAgain {
        victim.borrow_mut().ailments.push(Ailment(Symptom::CRASH_LOOP, Scope::All));
    }
    let (stage, victim) = (stage.clone(), victim.clone());
    match harm {
        _ if is_starting => drop(spawn_local(async move {
            sleep(stage.fleet.lead_time - 2 * TICK).await;
            stage.witness.tell("damage: its victim is starting".into());
            victim.borrow_mut().is_stuck = false;
        })),
        Harm::ExcusedAppFailsFurther => {
            let first = stage.world.pods(&victim).swap_remove(0);
            victim.borrow_mut().ailments.push(Ailment(Symptom::CRASH_LOOP, Scope::Pod(first.uid)));
        }
        Harm::HealedAppFailsAgain => drop(spawn_local(async move {
            while stage.witness.listed().is_empty() {
                sleep(TICK).await;
            }
            victim.borrow_mut().ailments.clear();
        })),
        Harm::NewVolumeFaults => {
            world::set_volume(&mut stage.world.model.borrow_mut(), "first", "worker-1", Robustness::Healthy);
        }
        _ => {}
    }
}

/// It has fewer Ready pods than it wants.
fn is_short(app: AppRef) -> Sign {
    Box::new(move |model| {
        let app = app.borrow();
        app.pods(model).filter(|pod| pod.ready && pod.deleted.is_none()).count() < app.replicas
    })
}
