//! One seed's story: runs that crash, sleep and meet rivals and accidents, then calm runs that must finish.

use super::network::{Faults, Flaky};
use super::scenario::{Scenario, chance, seconds};
use super::witness::{PLANTED, Witness};
use crate::cluster::sim::{Model, Run, Simulated};
use crate::objects::{Job, Name, keys};
use crate::rollout::{Event, Halt, Stage};
use crate::runner::{self, Abort, Apply, Ending, Hooks, RunError, Session, Sink};
use fastrand::Rng;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

const SEEDS_IN_CI: u64 = 2000;
/// Far more than any fleet here needs, with every deadline run out.
const EVERY_RUN_ENDS: Duration = Duration::from_secs(4 * 3600);

#[test]
fn the_guarantees_hold_through_crashes_rivals_and_a_bad_network() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds =
        number("NODETURN_SEED").map_or(0..number("NODETURN_SEEDS").unwrap_or(SEEDS_IN_CI), |seed| seed..seed + 1);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let failure = std::thread::scope(|scope| {
        let first_failure = |thread| {
            let seeds = seeds.clone().skip(thread).step_by(threads);
            scope.spawn(move || seeds.filter_map(|seed| Some((seed, play(seed).err()?))).next())
        };
        (0..threads)
            .map(first_failure)
            .collect::<Vec<_>>()
            .into_iter()
            .filter_map(|thread| thread.join().unwrap())
            .min()
    });
    if let Some((seed, story)) = failure {
        panic!("{story}\nseed {seed} fails; replay it with: NODETURN_SEED={seed} cargo test --bin nodeturn guarantees");
    }
}

#[test]
fn a_seed_replays_exactly() {
    let story = || run_virtually(async { Trial::new(7).play().await.0 });
    assert_eq!(story(), story());
}

fn run_virtually<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, work)
}

fn play(seed: u64) -> Result<(), String> {
    let played = std::panic::catch_unwind(|| run_virtually(async { Trial::new(seed).play().await }));
    let (story, violations) = played.map_err(|_| "it panicked".to_owned())?;
    violations.first().map_or(Ok(()), |violation| Err(format!("{}\nviolated: {violation}", story.join("\n"))))
}

struct Trial {
    scenario: Scenario,
    witness: Rc<Witness>,
    rng: RefCell<Rng>,
    story: Rc<Story>,
    processes: Cell<usize>,
}

struct Story {
    epoch: Instant,
    lines: RefCell<Vec<String>>,
    witness: Rc<Witness>,
}

impl Story {
    /// It ends at the first violation, which makes the cause easy to find.
    fn add(&self, line: String) {
        if self.witness.facts.borrow().violations.is_empty() {
            self.lines.borrow_mut().push(format!("{:8.3} {line}", self.epoch.elapsed().as_secs_f64()));
        }
    }
}

/// Follows one process's events.
struct Listener {
    holder: String,
    story: Rc<Story>,
    halt: watch::Receiver<Option<Halt>>,
    in_flight: RefCell<BTreeSet<Name>>,
}

impl Sink for Listener {
    fn emit(&self, _: Option<&str>, event: Event) {
        self.story.add(format!("{}: {event:?}", self.holder));
        if let Event::NodeStarted { node, reason, .. } = &event {
            let is_new = *reason != crate::rollout::Reason::Resumed;
            self.story
                .witness
                .demand(!is_new || self.halt.borrow().is_none(), || format!("G6: {node} starts after the signal"));
            self.in_flight.borrow_mut().insert(node.clone());
        }
        if let Some(node) = event.ended_turn() {
            self.in_flight.borrow_mut().remove(node);
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Fate {
    Left,
    Killed(Duration),
    Signalled(Duration),
    /// SIGSTOP after so long, and SIGCONT so much later.
    Paused(Duration, Duration),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Command {
    Apply,
    Abort { force: bool },
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let scenario = Scenario::draw(&mut rng);
        let witness = Rc::new(Witness::new(scenario.cap, scenario.cordoned.clone()));
        let story = Rc::new(Story {
            epoch: Instant::now(),
            lines: RefCell::new(vec![scenario.text.clone()]),
            witness: witness.clone(),
        });
        Self { scenario, witness, rng: RefCell::new(rng), story, processes: Cell::new(0) }
    }

    fn fork(&self) -> Rng {
        self.rng.borrow_mut().fork()
    }

    async fn play(self) -> (Vec<String>, Vec<String>) {
        let mut rng = self.fork();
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
        (self.story.lines.take(), self.witness.facts.take().violations)
    }

    async fn troubled_process(&self, rng: &mut Rng) {
        let command = if chance(rng, 12) { Command::Abort { force: rng.bool() } } else { Command::Apply };
        let at = if chance(rng, 15) { seconds(rng, 1) / 4 } else { seconds(rng, 70) };
        let fate = match rng.u8(..10) {
            0..4 => Fate::Killed(at),
            4..6 => Fate::Signalled(at),
            6..8 => Fate::Paused(at, seconds(rng, 50)),
            _ => Fate::Left,
        };
        self.process(command, fate, Faults::draw(rng)).await;
    }

    /// True if it ran to its end and left nothing to do.
    async fn process(&self, command: Command, fate: Fate, faults: Faults) -> bool {
        self.processes.set(self.processes.get() + 1);
        let holder = format!("{}-{}", if command == Command::Apply { "apply" } else { "abort" }, self.processes.get());
        self.story.add(format!("{holder} starts: {command:?}, {fate:?}, {faults:?}"));
        let network =
            Flaky { holder: holder.clone(), faults, rng: RefCell::new(self.fork()), witness: self.witness.clone() };
        let cluster = Simulated { model: self.scenario.model.clone(), network: Rc::new(network) };
        let (signal, halt) = watch::channel(None);
        let listener = Rc::new(Listener {
            holder: holder.clone(),
            story: self.story.clone(),
            halt: halt.clone(),
            in_flight: RefCell::default(),
        });
        let session = Session::new(cluster, holder.clone(), halt, listener.clone());
        self.witness.processes.set(self.witness.processes.get() + 1);
        let mut run = Box::pin(timeout(EVERY_RUN_ENDS, self.command(&session, command)));
        let result = match fate {
            Fate::Left => Some((&mut run).await),
            Fate::Killed(at) | Fate::Signalled(at) | Fate::Paused(at, _) => match (timeout(at, &mut run).await, fate) {
                (Ok(result), _) => Some(result),
                (_, Fate::Killed(_)) => None,
                (_, Fate::Paused(_, length)) => {
                    self.witness.blind_for(length + Duration::from_secs(5));
                    sleep(length).await;
                    Some((&mut run).await)
                }
                _ => {
                    signal.send_replace(Some(Halt::Interrupt));
                    Some((&mut run).await)
                }
            },
        };
        drop(run);
        self.witness.processes.set(self.witness.processes.get() - 1);
        self.story.add(format!("{holder} ends: {result:?}"));
        self.witness.demand(!matches!(result, Some(Err(_))), || format!("{holder} never ends"));
        if matches!(result, Some(Ok(Ok(_)))) {
            let left = listener.in_flight.borrow();
            self.witness.demand(left.is_empty(), || format!("G4, G6: {holder} ends without a verdict on {left:?}"));
        }
        matches!(result, Some(Ok(Ok(true))))
    }

    async fn command(&self, session: &Session<Simulated>, command: Command) -> Result<bool, RunError> {
        let request = &self.scenario.request;
        if let Command::Abort { force } = command {
            if force {
                self.witness.forced_until.set(Instant::now() + Duration::from_secs(90));
            }
            let run = Abort {
                plan: request.plans[0].id.clone(),
                force,
                lock_timeout: Duration::ZERO,
                node_timeout: Duration::from_secs(60),
            };
            return runner::abort(session, &run).await.map(|left| left.is_empty());
        }
        let preview = runner::prepare(&session.cluster, request).await?.preview;
        let run = Apply {
            preview: &preview,
            options: request.options,
            hooks: Hooks::default(),
            lock_timeout: Duration::ZERO,
        };
        let ending = Ending::before(&preview);
        runner::apply(session, &run, &ending).await?;
        Ok(ending.tally().failed + ending.tally().remaining == 0)
    }

    async fn accidents(&self) {
        let mut rng = self.fork();
        for _ in 0..rng.usize(..4) {
            sleep(seconds(&mut rng, 40)).await;
            let model = &mut *self.scenario.model.borrow_mut();
            let listed =
                model.states.values().flat_map(|stored| &stored.state).flat_map(|state| state.applying.entries());
            let victims: Vec<Name> =
                listed.map(|entry| entry.node.clone()).chain(model.nodes.keys().cloned()).collect();
            let Some(node) = rng.choice(victims) else { return };
            let what = self.accident(&mut rng, model, &node);
            self.story.add(format!("accident on {node}: {what}"));
        }
    }

    fn accident(&self, rng: &mut Rng, model: &mut Model, node: &Name) -> &'static str {
        let job = model
            .jobs
            .values()
            .map(|run| &run.job)
            .find(|job| job.node == *node && !job.has_ttl)
            .map(|job| job.name.clone());
        let pod = model.pods.values().find(|pod| pod.node == *node && !pod.has_ended()).map(|pod| pod.name.clone());
        match (rng.u8(..8), job, pod) {
            (0, ..) => {
                let length = seconds(rng, 200);
                self.witness.outage_until.set(Instant::now() + length);
                self.witness.blind_for(length + Duration::from_secs(5));
                "an outage"
            }
            (1, Some(job), _) => {
                self.witness.excuse(model, node);
                model.delete_job(&job);
                "its Job is deleted"
            }
            (2, Some(job), _) => {
                self.witness.excuse(model, node);
                model.remove_job(&job);
                "its Job is deleted, and the pods are orphaned"
            }
            (3, _, Some(pod)) => {
                model.delete_pod(&pod, false);
                "its pod is deleted"
            }
            (4, ..) => {
                model.delete_node(node);
                "it is deleted"
            }
            (5, ..) if model.nodes.get(node).is_some_and(|node| node.ready) => {
                model.change_node(node, |node| node.ready = false);
                self.witness.facts.borrow_mut().down.insert(node.clone(), Instant::now());
                let (node, witness) = (node.clone(), self.witness.clone());
                model.later(seconds(rng, 250), move |model| {
                    witness.facts.borrow_mut().down.remove(&node);
                    model.change_node(&node, |node| node.ready = true);
                });
                "it goes down"
            }
            _ => self.plant(rng, model, node),
        }
    }

    fn plant(&self, rng: &mut Rng, model: &mut Model, node: &Name) -> &'static str {
        let (controller, dormant, what) = match rng.u8(..4) {
            0 => ("someone-else", false, "another controller's Job is planted"),
            1 => (keys::US, true, "a suspended Job is planted"),
            _ => (keys::US, false, "a running Job is planted"),
        };
        if !model.nodes.contains_key(node) {
            return "nothing";
        }
        let id = &self.scenario.request.plans[0].id;
        let job = Job {
            namespace: id.namespace.as_str().into(),
            name: format!("{PLANTED}{}x", model.next_revision()).into(),
            controller: controller.into(),
            plan: id.name.as_str().into(),
            node: node.clone(),
            step: crate::objects::Step::Prepare,
            dormant,
            ..Job::default()
        };
        // Ours hangs, so that only the sweep can end it.
        let takes = if controller == keys::US { EVERY_RUN_ENDS * 10 } else { seconds(rng, 60) };
        model.add_job(Run { job, takes: Some(takes), ..Run::default() });
        what
    }

    async fn finish_calmly(&self) {
        sleep(self.witness.outage_until.get().saturating_duration_since(Instant::now())).await;
        self.scenario.model.borrow_mut().behaviours.values_mut().for_each(|behaviour| behaviour.failing_pods = 0);
        // An early run may only find out about a failure, or meet a node that is still down.
        let mut is_finished = false;
        for _ in 0..12 {
            is_finished = self.process(Command::Apply, Fate::Left, Faults::default()).await;
            if is_finished {
                break;
            }
            sleep(Duration::from_secs(60)).await;
        }
        let (model, demand) = (self.scenario.model.borrow(), |holds, text: String| self.witness.demand(holds, || text));
        demand(is_finished, "G7: calm runs do not finish the rollout".into());
        for node in model.nodes.values() {
            demand(node.labels.has(&keys::done("trial")), format!("G7: {} is not done", node.name));
            demand(
                node.unschedulable == self.scenario.cordoned.contains(&node.name),
                format!("G5: the cordon of {} has changed", node.name),
            );
            demand(node.annotations.iter().next().is_none(), format!("G5: {} keeps a mark", node.name));
        }
        let listed = model.states.values().flat_map(|stored| &stored.state).flat_map(|state| state.applying.entries());
        demand(listed.map(|entry| entry.phase).collect::<Vec<Stage>>().is_empty(), "G5: the list is not empty".into());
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
