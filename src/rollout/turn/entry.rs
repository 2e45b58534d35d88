//! The three ways into a turn: admission, resuming a stored entry, and retrying a failed one.

use super::jobs::Running;
use super::patches;
use super::phase::{Exit, Phase, Trouble, Turn};
use crate::objects::{Name, Node, Step, names};
use crate::rollout::fleet::Verdict;
use crate::rollout::state::Entry;
use crate::rollout::{Action, Chore, Event, Reason, Rollout, Stage};

impl Rollout {
    fn new_entry(&self, node: &Node, attempt: u32) -> Entry {
        Entry {
            node: node.name.clone(),
            uid: node.uid.clone(),
            hash: self.rules.hash.clone(),
            recipe: self.rules.recipe.clone(),
            attempt,
            token: names::fingerprint(&[&self.run, &node.uid, &format!("{attempt} {:?}", self.ledger.latest())]),
            boot_id: node.boot_id.clone(),
            schedulable: patches::was_schedulable(node, &self.rules),
            since: self.now.wall.round(jiff::Unit::Second).unwrap_or(self.now.wall),
            phase: Stage::Listed,
            job_uid: None,
            harvested: None,
            rerun: self.rules.rerun.clone(),
            failure: None,
            roles: node.roles(),
            conditions: Some(node.bad_conditions.clone()),
            succeeded: false,
            deleted: None,
        }
    }

    fn open_turn(&mut self, entry: Entry, phase: Phase) {
        let (name, now) = (entry.node.clone(), self.now.active);
        let mut turn = Box::new(Turn {
            launch: Default::default(),
            is_judged_again: entry.phase == Stage::Failed && matches!(phase, Phase::Proving),
            entry,
            phase: Phase::Held { retry: false },
            fence: self.ledger.latest(),
            started: now,
            phase_started: now,
            job_ended: now,
            waiting: None,
        });
        self.enter(&mut turn, phase);
        self.ledger.put(&turn.entry, now);
        self.fleet.set_taken(&name, true, &self.rules);
        self.agenda.touch(turn.subject());
        self.turns.insert(name, turn);
    }

    pub(in crate::rollout) fn begin_turn(&mut self, node: &Node) {
        let mut entry = self.new_entry(node, 1);
        let harvest = self.work.jobs_on(&node.name).find(|job| self.is_harvest(job));
        (entry.harvested, entry.job_uid) = harvest.map(|job| (job.name.clone(), job.uid.clone())).unzip();
        // What a harvested Job's node has now may be that Job's doing.
        entry.conditions.iter_mut().filter(|_| harvest.is_some()).for_each(Vec::clear);
        let phase = if entry.harvested.is_some() { Phase::Proving } else { Phase::BeforeNode };
        self.announce_start(&entry, Reason::Pending, 1);
        self.open_turn(entry, phase);
        // Only the first write of a turn is sure to follow; the phases that need one wait for it.
        self.ledger.swap();
    }

    fn announce_start(&mut self, entry: &Entry, reason: Reason, attempt: u32) {
        let node = entry.node.clone();
        if reason != Reason::Resumed {
            self.actions.push(Action::Chore(Chore::Announce {
                node: node.clone(),
                uid: entry.uid.clone(),
                failure: None,
            }));
        }
        self.events.push(Event::NodeStarted { node, reason, attempt });
    }

    pub(in crate::rollout) fn retry(&mut self, node: &Node) {
        let Some(turn) = self.turns.remove(&node.name) else { return };
        self.announce_start(&turn.entry, Reason::Retry, turn.entry.attempt.saturating_add(1));
        self.open_turn(turn.entry, Phase::Clearing(Exit::Retry));
    }

    /// The entry of the next attempt. What the node was like before the first one is kept.
    pub(super) fn next_attempt(&self, last: &Entry, node: &Node) -> Entry {
        let entry = self.new_entry(node, last.attempt.saturating_add(1));
        Entry {
            schedulable: last.schedulable,
            failure: last.failure.clone(),
            roles: if last.roles.is_worker() { entry.roles } else { last.roles },
            conditions: last.conditions.clone(),
            deleted: last.deleted,
            rerun: entry.rerun.clone().or(last.rerun.clone()),
            ..entry
        }
    }

    pub(in crate::rollout) fn resume_turns(&mut self) {
        let mut entries = self.ledger.list().entries().to_vec();
        // A cordon of ours on an unlisted node is left from a state that was deleted.
        let mark = self.rules.id.to_string();
        let marked = self.fleet.all().filter(|(node, _)| node.cordon_mark() == Some(&mark));
        let orphans: Vec<Entry> = marked
            .filter(|(node, _)| !self.ledger.list().contains(&node.name))
            .map(|(node, _)| self.new_entry(node, 1))
            .collect();
        for entry in orphans {
            self.open_turn(entry, Phase::Clearing(Exit::HandBack));
        }
        entries.sort_by(|a, b| natord::compare(&a.node, &b.node));
        // The cap may be lower than the one that these nodes were admitted under.
        let is_underway = |entry: &Entry| (Stage::Upgrade..Stage::Failed).contains(&entry.phase);
        let keeping_slots = entries.iter().filter(|entry| entry.phase >= Stage::Upgrade || entry.failure.is_some());
        let mut slots = self.admission.cap.saturating_sub(keeping_slots.count() + self.unlisted_occupants().count());
        let mut headroom = self.admission.cap.saturating_sub(entries.iter().filter(|entry| is_underway(entry)).count());
        let failed_already = std::mem::take(&mut self.failed_already);
        for name in &failed_already {
            self.fleet.settle(name, name, Verdict::Failed);
            self.count_failure();
        }
        for mut entry in entries {
            self.recognise(&mut entry);
            let has_room = headroom > 0 && (slots > 0 || entry.failure.is_some());
            let phase = match failed_already.contains(&entry.node) {
                true => Phase::Held { retry: false },
                false => self.phase_to_resume(&mut entry, has_room),
            };
            if phase.precedes_upgrade() {
                (headroom, slots) = (headroom - 1, slots - usize::from(entry.failure.is_none()));
            }
            match phase {
                Phase::Clearing(_) | Phase::Held { .. } | Phase::Failing(_) => {}
                Phase::Proving if entry.phase == Stage::Failed => {
                    entry.attempt = entry.attempt.saturating_add(1);
                    self.announce_start(&entry, Reason::Retry, entry.attempt);
                }
                _ => self.announce_start(&entry, Reason::Resumed, entry.attempt),
            }
            self.open_turn(entry, phase);
        }
    }

    fn phase_to_resume(&mut self, entry: &mut Entry, has_room: bool) -> Phase {
        let rules = &self.rules;
        let Some(node) = self.node_of(entry).filter(|_| !rules.is_abort()) else {
            return self.phase_without_node(entry);
        };
        let excluded = rules.scope.excludes(&node.name);
        let may_go_on = has_room
            && entry.hash == rules.hash
            && entry.recipe == rules.recipe
            && !excluded
            && self.admission.cap > 0
            && self.quorum_fault(&node).is_none()
            && rules.window.as_ref().is_none_or(|window| window.is_open(self.now.wall));
        let is_done = rules.is_done(&node, &entry.hash, entry.rerun.as_deref());
        match entry.phase {
            Stage::Upgrade => Phase::Running(Running::resumed()),
            _ if is_done => Phase::Clearing(Exit::HandBack),
            Stage::Verify | Stage::Soak => Phase::Proving,
            _ if !rules.keeps(entry, &node) => Phase::Clearing(Exit::HandBack),
            _ if rules.may_judge_again(entry, &node) && self.halt.is_none() => Phase::Proving,
            Stage::Listed | Stage::BeforeNode | Stage::Pull if may_go_on => Phase::BeforeNode,
            Stage::Prepare if may_go_on && rules.prepare_image.is_some() => Phase::Launching(Step::Prepare),
            Stage::Prepare | Stage::Cordon | Stage::Drain if may_go_on => self.after_prepare(),
            _ => match &entry.failure {
                None if entry.phase != Stage::Failed => Phase::Clearing(Exit::HandBack),
                _ if excluded => {
                    let cordon = if node.unschedulable { "; it is still cordoned" } else { "" };
                    self.hold_notice(
                        &node.name,
                        format!("it failed earlier, and --only or --skip leaves it out{cordon}"),
                    );
                    Phase::Clearing(Exit::Hold)
                }
                failure if !node.ready => {
                    let earlier = failure.as_ref().map_or("it failed", |failure| &failure.message);
                    let message = format!("it is NotReady, so it cannot be retried; earlier, {earlier}");
                    let exit_code = failure.as_ref().and_then(|failure| failure.exit_code);
                    Phase::Failing(Box::new(Trouble { message, exit_code, ..Trouble::default() }))
                }
                _ => Phase::Held { retry: true },
            },
        }
    }

    pub(super) fn hold_notice(&mut self, node: &Name, reason: String) {
        self.events.push(Event::NodeHeld { node: node.clone(), reason });
    }
}
