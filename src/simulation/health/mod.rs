//! The judge of health, against two generators that know nothing of its code.
//!
//! `fleet` draws a cluster and its plans, `life` does to it what must never fail a run, and `damage` what must never
//! pass. Both play together while runs crash and resume, and `oracle` says whether the runs have got it right.

mod damage;
mod fleet;
mod life;
mod oracle;

use super::network::Faults;
use super::scenario::{chance, seconds, set_flags};
use super::seeds::play_all;
use super::trial::{Command, Interruption, Trial};
use super::witness::Witness;
use super::world::{Ailment, Symptom, TICK, World};
use crate::objects::Name;
use crate::plan::Check;
use crate::report::Exit;
use damage::Damage;
use fastrand::Rng;
use fleet::Fleet;
use oracle::Oracle;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;
use tokio::time::sleep;

#[test]
fn life_never_fails_a_run_and_damage_never_passes() {
    play_all("damage_never_passes", 100, play);
}

/// Each of these has found a fault that the first hundred do not.
#[test]
fn seeds_that_have_failed_stay_mended() {
    for seed in [
        181, 1206, 2094, 2107, 3182, 4620, 4727, 5012, 5431, 6214, 6450, 7033, 7577, 7711, 8139, 10175, 10238, 11291,
        11315, 12383, 13097, 13537, 14441, 16601, 17050, 19515,
    ] {
        assert_eq!(super::seeds::run_virtually(play(seed)), Ok(()), "seed {seed}");
    }
}

/// What the generators act on.
struct Stage {
    world: World,
    fleet: Fleet,
    witness: Rc<Witness>,
    taken_nodes: RefCell<BTreeSet<Name>>,
}

impl Stage {
    /// False if another story changes this node, or has done so.
    fn take_node(&self, node: &Name) -> bool {
        self.taken_nodes.borrow_mut().insert(node.clone())
    }

    fn has_slow_crash_loop(&self) -> bool {
        let is_slow = |it: &Ailment| matches!(it.0, Symptom::Crashes { up, .. } if up > Duration::from_secs(40));
        self.world.apps.borrow().iter().any(|app| app.borrow().ailments.iter().any(is_slow))
    }

    fn spoil_probes(&self, node: &Name) {
        self.world.model.borrow_mut().behaviours.entry(node.clone()).or_default().starts_probes = false;
    }
}

async fn play(seed: u64) -> Result<(), String> {
    let rng = &mut Rng::with_seed(seed);
    let (fleet, scenario, world) = fleet::draw(rng);
    let mut trial = Trial::of(scenario, rng.fork());
    trial.has_route = fleet.has_route;
    let stage = Rc::new(Stage { world, fleet, witness: trial.witness.clone(), taken_nodes: RefCell::default() });
    stage.witness.tell(format!("{:?}", stage.fleet));

    let damage = chance(rng, 60).then(|| Damage::prepare(&stage, &mut rng.fork()));
    life::begin(&stage, &mut rng.fork());
    let oracle = Oracle::new(stage.clone(), damage);
    let ticks = async {
        let began = tokio::time::Instant::now();
        while began.elapsed() < Duration::from_mins(40) {
            oracle.look();
            stage.world.tick();
            sleep(TICK).await;
        }
        stage.witness.demand(false, || "a run never ends".into());
    };
    tokio::select! { biased; () = runs(&trial, &stage, &oracle, rng) => {}, () = ticks => {} }
    trial.witness.verdict()
}

/// Some runs are killed. If one is stopped by damage, the next must be too, and once that is mended one must finish.
async fn runs(trial: &Trial, stage: &Stage, oracle: &Oracle, rng: &mut Rng) {
    let fleet = &stage.fleet;
    let apply = async |interruption, faults| {
        let mut request = trial.scenario.request();
        set_flags(&mut request, |flags| {
            flags.parallel = fleet.is_parallel;
            flags.allow.insert(Check::Release);
        });
        trial.process(Command::Apply, request, interruption, faults).await
    };
    let run = async |interruption, faults| {
        let report = apply(interruption, faults).await;
        oracle.see_end(report.as_ref());
        // Its last renewal of the lock may still be on its way.
        sleep(Duration::from_secs(2)).await;
        report.is_some_and(|report| report.exit() == Exit::Done)
    };
    sleep(fleet.lead_time).await;
    for _ in 0..fleet.crashes {
        let mut faults = if chance(rng, 20) { Faults { denied: 0, ..Faults::draw(rng) } } else { Faults::default() };
        // Through a watch that lags, such a pod cannot be told from one that has been Ready for a minute.
        if stage.has_slow_crash_loop() {
            (faults.stale_watch, faults.broken_watch) = (0, 0);
        }
        if run(Interruption::Killed(seconds(rng, 150)), faults).await {
            return;
        }
        sleep(seconds(rng, 40)).await;
    }
    for _ in 0..if oracle.is_damage_stored() { rng.usize(1..=2) } else { 1 } {
        if run(Interruption::Left, Faults::default()).await {
            return;
        }
    }
    if chance(rng, 40) {
        oracle.mend();
        sleep(Duration::from_secs(20)).await;
        // A plan does not wait for the retry of a node that has failed in another.
        if fleet.is_parallel
            && apply(Interruption::Left, Faults::default()).await.is_some_and(|it| it.exit() == Exit::Done)
        {
            return;
        }
        run(Interruption::Left, Faults::default()).await;
    }
}
