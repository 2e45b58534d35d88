//! One seed's story: runs that crash, sleep and meet rivals and accidents, then calm runs that must finish.

use super::accidents::Accident;
use super::listener::Listener;
use super::network::{Faults, Flaky};
use super::outputs;
use super::scenario::{Scenario, chance, seconds};
use super::seeds::{play_all, run_virtually};
use super::witness::{PLANTED, Witness, see_success};
use crate::cluster::sim::{Simulated, residents};
use crate::objects::{Job, Name, Node, keys};
use crate::plan::{Plan, Share};
use crate::report::{Exit, Halt, RunReport};
use crate::runner::{self, Abort, Agreed, Request, RunError, Session};
use crate::state::{Entry, RecordKind, Route};
use fastrand::Rng;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

/// Far more than any fleet here needs, with every deadline run out.
const EVERY_RUN_ENDS: Duration = Duration::from_secs(4 * 3600);

const HOPS: [&str; 2] = ["v1.33.7+k3s3", "v1.34.3+k3s1"];

#[test]
fn the_guarantees_hold_through_crashes_rivals_and_a_bad_network() {
    play_all("guarantees", 600, async |seed| Trial::new(seed).play().await.verdict());
}

#[test]
fn a_seed_replays_exactly() {
    let story = || run_virtually(async { Trial::new(7).play().await.story.take() });
    assert_eq!(story(), story());
}

pub struct Trial {
    pub scenario: Scenario,
    pub witness: Rc<Witness>,
    rng: RefCell<Rng>,
    processes: Cell<usize>,
    /// Each run takes the way of [`HOPS`], as under `--latest`.
    pub has_route: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Interruption {
    Left,
    Killed(Duration),
    Signalled(Duration),
    /// SIGSTOP after so long, and SIGCONT so much later.
    Paused(Duration, Duration),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    /// Or `rollback`, as the request says.
    Apply,
    Abort {
        plan: usize,
        force: bool,
    },
}

impl Trial {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self::of(Scenario::draw(&mut rng), rng)
    }

    pub fn of(scenario: Scenario, rng: Rng) -> Self {
        let witness = Rc::new(Witness::new(&scenario));
        Self { scenario, witness, rng: RefCell::new(rng), processes: Cell::new(0), has_route: false }
    }

    pub fn fork(&self) -> Rng {
        self.rng.borrow_mut().fork()
    }

    async fn play(mut self) -> Rc<Witness> {
        let mut rng = self.fork();
        self.has_route = self.scenario.plans[0].upgrades_kubernetes() && chance(&mut rng, 40);
        for _ in 0..rng.usize(1..=4) {
            let rival = async {
                let mut rng = self.fork();
                if chance(&mut rng, 35) {
                    sleep(if chance(&mut rng, 30) { Duration::ZERO } else { seconds(&mut rng, 60) }).await;
                    self.troubled_process(&mut rng).await;
                }
            };
            tokio::join!(biased; self.troubled_process(&mut rng), rival, self.accidents());
        }
        self.finish_calmly().await;
        self.roll_back_calmly().await;
        self.witness
    }

    async fn troubled_process(&self, rng: &mut Rng) {
        let plan = rng.usize(..self.scenario.plans.len());
        let command = if chance(rng, 12) { Command::Abort { plan, force: rng.bool() } } else { Command::Apply };
        let at = if chance(rng, 15) { seconds(rng, 1) / 4 } else { seconds(rng, 70) };
        let interruption = match rng.u8(..10) {
            0..4 => Interruption::Killed(at),
            4..6 => Interruption::Signalled(at),
            6..8 => Interruption::Paused(at, seconds(rng, 50)),
            _ => Interruption::Left,
        };
        let rollback = Scenario::rollback(self.scenario.varied_request(rng))
            .filter(|_| command == Command::Apply && chance(rng, 40));
        let request = rollback.unwrap_or_else(|| self.scenario.varied_request(rng));
        self.process(command, request, interruption, Faults::draw(rng)).await;
    }

    /// `None` unless it ran to its end.
    pub async fn process(
        &self,
        command: Command,
        request: Request,
        interruption: Interruption,
        faults: Faults,
    ) -> Option<RunReport> {
        let (witness, request, started) = (&self.witness, Rc::new(request), Instant::now());
        self.processes.set(self.processes.get() + 1);
        let holder = format!("{}-{}", if command == Command::Apply { "apply" } else { "abort" }, self.processes.get());
        let (run, cap) = (&request.settings, request.plans[0].settings.concurrency);
        let flags = format!(
            "rollback {}, cap {cap:?}, rerun {}, only {:?}, skip {:?}, {:?}",
            run.rolls_back, run.rerun, run.only, run.skip, run.allow
        );
        witness.tell(format!("{holder} starts: {command:?}, {flags}, {interruption:?}, {faults:?}"));
        let is_calm = faults.denied == 0 && matches!(interruption, Interruption::Left);
        let network =
            Flaky { holder: holder.clone(), faults, rng: RefCell::new(self.fork()), witness: self.witness.clone() };
        let cluster = Simulated { model: self.scenario.model.clone(), network: Rc::new(network) };
        let (signal, halt) = watch::channel(None);
        let listener = Rc::new(Listener {
            holder: holder.clone(),
            witness: witness.clone(),
            request: request.clone(),
            halt: halt.clone(),
            failed: RefCell::default(),
            in_flight: RefCell::default(),
        });
        let session = Session::new(cluster, holder.clone(), halt, listener.clone());
        witness.see_start(&self.scenario.model.borrow(), &holder, &request);
        let (number, had_company) = (self.processes.get(), witness.processes.get() > 1);
        let mut run = Box::pin(timeout(EVERY_RUN_ENDS, self.command(&session, command, &request)));
        let result = match interruption {
            Interruption::Left => Some((&mut run).await),
            Interruption::Killed(at) | Interruption::Signalled(at) | Interruption::Paused(at, _) => {
                match (timeout(at, &mut run).await, interruption) {
                    (Ok(result), _) => Some(result),
                    (_, Interruption::Killed(_)) => None,
                    (_, Interruption::Paused(_, length)) => {
                        self.witness.blind_for(length + Duration::from_secs(5));
                        witness
                            .asleep_until
                            .set(witness.asleep_until.get().max(Instant::now() + length + Duration::from_secs(5)));
                        sleep(length).await;
                        Some((&mut run).await)
                    }
                    _ => {
                        signal.send_replace(Some(Halt::Interrupt));
                        Some((&mut run).await)
                    }
                }
            }
        };
        drop(run);
        self.witness.processes.set(self.witness.processes.get() - 1);
        let result = result.map(|ended| ended.map(|report| (report.exit(), report)));
        witness
            .tell(format!("{holder} ends: {:?}", result.iter().flatten().map(|(exit, it)| (exit, &it.error)).next()));
        let is_undisturbed = !had_company && self.processes.get() == number && witness.blind_until.get() < started;
        witness.demand(!matches!(result, Some(Err(_))), || format!("{holder} never ends"));
        let Some(Ok((exit, report))) = result else { return None };
        let has_lost_lock = report.error.as_ref().is_some_and(|error| error.message == RunError::LockLost.to_string());
        witness.demand(!(has_lost_lock && is_undisturbed), || format!("{holder} loses the lock to nobody"));
        if report.error.is_none() {
            let left = listener.in_flight.borrow();
            witness.demand(left.is_empty(), || format!("G4, G6: {holder} ends without a verdict on {left:?}"));
        }
        if command == Command::Apply {
            let model = self.scenario.model.borrow();
            let is_alone = is_undisturbed && is_calm && witness.last_accident.get() < started;
            let wrong = outputs::disagreeing(&report, &holder, is_alone.then_some(&model));
            witness
                .demand(wrong.is_empty(), || format!("{holder} exits with {exit:?}, against {wrong:?}: {report:#?}"));
        }
        if exit == Exit::Done
            && command == Command::Apply
            && listener.halt.borrow().is_none()
            && self.processes.get() == number
            && !had_company
        {
            see_success(witness, &self.scenario.model.borrow(), &request, started);
        }
        Some(report)
    }

    async fn command(&self, session: &Session<Simulated>, command: Command, request: &Request) -> RunReport {
        let ended = self.try_command(session, command, request).await;
        ended.unwrap_or_else(|error| RunReport { error: Some(error.explained("the model")), ..RunReport::default() })
    }

    async fn try_command(
        &self,
        session: &Session<Simulated>,
        command: Command,
        request: &Request,
    ) -> Result<RunReport, RunError> {
        if let Command::Abort { plan, force } = command {
            if force {
                self.witness.forced_until.set(Instant::now() + Duration::from_secs(90));
            }
            let run = Abort {
                plan: request.plans[plan].id.clone(),
                user: String::new(),
                force,
                lock_timeout: Duration::ZERO,
                node_timeout: Duration::from_secs(60),
            };
            return runner::abort(session, &run).await.map(|()| RunReport::default());
        }
        let prepared = match self.route(request) {
            None => runner::prepare(&session.cluster, request).await?,
            route => {
                let pauses = Rc::new(
                    self.scenario.model.borrow().records_of(RecordKind::Pause).map(|it| it.revision.clone()).collect(),
                );
                let agreed = Agreed { route, pauses, ..Agreed::default() };
                runner::prepare_as(&session.cluster, request, Some(&agreed)).await?
            }
        };
        Ok(Scenario::run(session, request, prepared.preview).await)
    }

    /// In place of a channel server: the route that is stored, or else the hops that a node still needs.
    fn route(&self, request: &Request) -> Option<Route> {
        let plan = request
            .plans
            .iter()
            .find(|plan| self.has_route && plan.upgrades_kubernetes() && !plan.settings.rolls_back)?;
        let model = self.scenario.model.borrow();
        let stored = model.states().find(|stored| stored.plan == plan.id).and_then(|stored| stored.state.ok()?.route);
        let has_passed_first = model.nodes.values().any(|node| node.kubelet_version == HOPS[1]);
        let hops = HOPS.iter().skip(has_passed_first.into()).map(ToString::to_string).collect();
        stored.or(Some(Route { goal: Some("v1.34".into()), hops }))
    }

    fn listed(&self) -> Vec<Entry> {
        let model = self.scenario.model.borrow();
        let states: Vec<_> = model.states().flat_map(|stored| stored.state).collect();
        states.iter().flat_map(|state| state.applying.entries()).cloned().collect()
    }

    async fn accidents(&self) {
        let rng = &mut self.fork();
        for _ in 0..rng.usize(..5) {
            sleep(seconds(rng, 40)).await;
            let mut victims: Vec<Name> = self.listed().into_iter().map(|entry| entry.node).collect();
            let model = &mut *self.scenario.model.borrow_mut();
            if victims.is_empty() || chance(rng, 35) {
                victims.extend(model.nodes.keys().cloned());
            }
            let Some(node) = rng.choice(victims).and_then(|name| model.nodes.get(&name).cloned()) else { continue };
            let plan = &rng.choice(&self.scenario.plans).unwrap().id;
            let what = Accident { rng, model, witness: &self.witness, plan, node: (*node).clone() }.happen();
            self.witness.last_accident.set(Instant::now());
            self.witness.tell(format!("accident on {} or {plan}: {what}", node.name));
        }
    }

    /// One that is killed, and then one that is left alone.
    async fn roll_back_calmly(&self) {
        let (rng, request) = (&mut self.fork(), || Scenario::rollback(self.scenario.request()));
        let (Some(first), Some(second)) = (request(), request()) else { return };
        let is_server = |plan: &Plan, node: &Node| plan.upgrades_kubernetes() && node.is_control_plane();
        let takes = |plan: &Plan| {
            self.scenario
                .model
                .borrow()
                .nodes
                .values()
                .any(|it| plan.selector.matches(&it.labels) && !is_server(plan, it))
        };
        let has_nodes = second.plans.iter().any(takes);
        self.process(Command::Apply, first, Interruption::Killed(seconds(rng, 100)), Faults::default()).await;
        let mut exit =
            self.process(Command::Apply, second, Interruption::Left, Faults::default()).await.map(|it| it.exit());
        // A window may have closed meanwhile.
        if exit == Some(Exit::NodesLeft)
            && let Some(mut request) = request()
        {
            super::scenario::set_flags(&mut request, |flags| flags.ignore_window = true);
            exit =
                self.process(Command::Apply, request, Interruption::Left, Faults::default()).await.map(|it| it.exit());
        }
        self.witness.demand(exit == Some(if has_nodes { Exit::Done } else { Exit::Usage }), || {
            format!("a calm rollback ends with {exit:?}")
        });
    }

    async fn finish_calmly(&self) {
        sleep(self.witness.outage_until.get().saturating_duration_since(Instant::now())).await;
        for behaviour in self.scenario.model.borrow_mut().behaviours.values_mut() {
            (behaviour.failing_pods, behaviour.network_outage, behaviour.breaks_pods) = (0, None, false);
            behaviour.failing_undo_pods = 0;
        }
        let broken = self.scenario.model.borrow().broken.clone();
        broken.iter().for_each(|node| residents::set_broken(&mut self.scenario.model.borrow_mut(), node, false));
        // An early run may only find out about a failure, or meet a node that is still down.
        let settled = Instant::now() + Duration::from_secs(251);
        let mut is_finished = false;
        for attempt in 0..16 {
            let mut request = self.scenario.request();
            // As the report advises for a node that is gone for good.
            let is_gone =
                |entry: &Entry| entry.is_lost() && !self.scenario.model.borrow().nodes.contains_key(&entry.node);
            let skip: std::collections::BTreeSet<String> =
                self.listed().into_iter().filter(is_gone).map(|entry| entry.node.to_string()).collect();
            super::scenario::set_flags(&mut request, |flags| flags.skip.clone_from(&skip));
            // And as it advises for a failed node of a later plan, which an earlier plan is waiting for.
            let holds_nodes = |plan: &Plan| {
                let stored = self.scenario.model.borrow().states().find(|stored| stored.plan == plan.id);
                stored.is_some_and(|stored| stored.state.is_ok_and(|state| !state.applying.entries().is_empty()))
            };
            let holder = request.plans.iter().rfind(|plan| attempt % 3 == 2 && holds_nodes(plan)).cloned();
            let is_last = Instant::now() >= settled && request.settings.skip.is_empty() && holder.is_none();
            request.plans = holder.map_or(request.plans, |plan| vec![plan]);
            // And where failed nodes use up the concurrency.
            for plan in request.plans.iter_mut().filter(|_| attempt % 4 == 3) {
                plan.settings.concurrency = Share::Nodes(self.listed().len() + 1);
            }
            let report = self.process(Command::Apply, request, Interruption::Left, Faults::default()).await;
            is_finished = report.is_some_and(|report| report.exit() == Exit::Done);
            if is_finished && is_last {
                break;
            }
            sleep_until(if is_finished { settled } else { Instant::now() + Duration::from_secs(60) }).await;
        }
        let (model, demand) = (self.scenario.model.borrow(), |holds, text: String| self.witness.demand(holds, || text));
        let facts = self.witness.facts.take();
        demand(is_finished, "G7: calm runs do not finish the rollout".into());
        for node in model.nodes.values() {
            let name = &node.name;
            for plan in self.scenario.plans.iter().filter(|plan| plan.selector.matches(&node.labels)) {
                demand(node.labels.has(&keys::done(&plan.id.name)), format!("G7: {name} is not done"));
            }
            let is_at_goal = !self.has_route || node.kubelet_version == HOPS[1];
            demand(is_at_goal, format!("G7: {name} has not come to the end of the route"));
            let is_right = if node.unschedulable {
                facts.ever_foreign.contains(name)
            } else {
                !facts.foreign_cordons.contains(name)
            };
            demand(is_right, format!("G5: the cordon of {name} has changed"));
            demand(!node.labels.has(keys::EXCLUDED), format!("G5: {name} stays out of the balancers"));
            demand(
                node.annotations.iter().all(|(key, _)| key.starts_with("rerun.") || key.starts_with("before.")),
                format!("G5: {name} keeps a mark"),
            );
        }
        demand(
            model.all_residents().all(|pod| pod.surged.is_none() && !pod.is_withdrawn || pod.deleted.is_some()),
            "G5: a pod is left loose or withdrawn".into(),
        );
        demand(self.listed().is_empty(), "G5: the list is not empty".into());
        let is_stray = |job: &Job| {
            job.is_nodeturns() && job.name.starts_with(PLANTED) && job.end.is_none() && !job.dormant && !job.deleting
        };
        demand(!model.jobs.values().any(|run| is_stray(&run.job)), "G2: an out-of-turn Job is left".into());
        demand(
            model.leases.is_empty() && model.open_watches().next().is_none(),
            "G4, G5: a watch or the lock is left".into(),
        );
    }
}
