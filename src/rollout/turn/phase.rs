//! A turn and its phases.

use super::drain::Draining;
use super::jobs::Running;
use crate::job::job_name;
use crate::objects::{Name, Step};
use crate::rollout::agenda::Subject;
use crate::rollout::ledger::Fence;
use crate::rollout::state::Entry;
use crate::rollout::{Rules, Stage};
use std::time::Duration;

pub struct Turn {
    pub entry: Entry,
    pub(super) phase: Phase,
    /// The phase does nothing until this write of the list has succeeded.
    pub(super) fence: Fence,
    pub(super) started: Duration,
    pub(super) phase_started: Duration,
    /// When this run saw the upgrade Job succeed.
    pub(super) job_ended: Duration,
    /// What the user was last told that it waits for.
    pub(super) waiting: Option<String>,
    pub(super) launch: super::launch::Launch,
    /// It failed after its Job, and is given the proof once more before a new attempt.
    pub(super) is_judged_again: bool,
}

pub(super) enum Phase {
    BeforeNode,
    Pulling,
    /// The Job has not been asked for yet, or its creation has not been answered.
    Launching(Step),
    Running(Running),
    Cordoning,
    Draining(Draining),
    /// Its Node object was deleted after its upgrade had begun.
    Absent,
    /// It has registered again, without our cordon.
    Recordoning,
    Proving,
    Uncordoning,
    Soaking {
        boot_id: String,
    },
    Checking {
        boot_id: String,
    },
    Labelling,
    /// It has failed, and the end of its log is being fetched.
    Failing(Box<Trouble>),
    /// Its pods and unfinished Jobs are being removed.
    Clearing(Exit),
    /// Its cordon is being set as the exit needs it.
    Restoring(Exit),
    /// It keeps its slot, and nothing happens to it.
    Held {
        retry: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    /// A new attempt follows.
    Retry,
    Hold,
    /// The same, until admission lets it have a new attempt.
    HoldForRetry,
    HandBack,
}

#[derive(Default)]
pub(super) struct Trouble {
    pub message: String,
    pub exit_code: Option<i32>,
    pub job: Option<Name>,
    /// The pod whose log tells more.
    pub pod: Option<Name>,
    pub log: Vec<String>,
    /// The upgrade is recorded as begun, but its Job is known not to have been made.
    pub had_no_job: bool,
}

/// What a look at a phase comes to.
pub(super) enum Next {
    Wait,
    Go(Phase),
    Fail(Box<Trouble>),
    Leave,
}

impl Next {
    pub fn fail_without_job(message: String) -> Self {
        Self::Fail(Box::new(Trouble { message, had_no_job: true, ..Trouble::default() }))
    }
    pub fn fail(message: impl Into<String>) -> Self {
        Self::Fail(Box::new(Trouble { message: message.into(), ..Trouble::default() }))
    }
}

impl Phase {
    /// `None` leaves the stored phase as it is.
    pub fn stage(&self, rules: &Rules) -> Option<Stage> {
        match self {
            Self::BeforeNode if rules.limits.before_node_hook => Some(Stage::BeforeNode),
            Self::Pulling if rules.cordon => Some(Stage::Pull),
            Self::Launching(Step::Prepare) => Some(Stage::Prepare),
            Self::Cordoning => Some(Stage::Cordon),
            Self::Draining(_) => Some(Stage::Drain),
            Self::Launching(Step::Upgrade) => Some(Stage::Upgrade),
            Self::Proving => Some(Stage::Verify),
            Self::Soaking { .. } if !rules.soak.is_zero() || rules.limits.check_hook => Some(Stage::Soak),
            Self::Clearing(Exit::Hold | Exit::HoldForRetry) => Some(Stage::Failed),
            _ => None,
        }
    }

    /// Whatever disturbs a node or deletes something rests on a swap of the list.
    pub fn needs_swap(&self, rules: &Rules) -> bool {
        match self {
            Self::BeforeNode => rules.limits.before_node_hook,
            Self::Launching(_) | Self::Cordoning | Self::Recordoning | Self::Clearing(_) => true,
            _ => false,
        }
    }

    pub fn precedes_upgrade(&self) -> bool {
        match self {
            Self::BeforeNode | Self::Pulling | Self::Launching(_) | Self::Cordoning | Self::Draining(_) => true,
            Self::Running(running) => running.step == Step::Prepare,
            _ => false,
        }
    }
}

impl Turn {
    pub(super) fn subject(&self) -> Subject {
        Subject::Turn(self.entry.node.clone())
    }

    pub(super) fn job_name(&self, step: Step, rules: &Rules) -> Name {
        let harvested = self.entry.harvested.clone().filter(|_| step == Step::Upgrade);
        harvested.unwrap_or_else(|| job_name(&rules.id.name, &self.entry.node, step, &self.entry.token).into())
    }

    pub fn job_names(&self, rules: &Rules) -> [Name; 2] {
        [Step::Prepare, Step::Upgrade].map(|step| self.job_name(step, rules))
    }

    pub fn is_handed_back(&self) -> bool {
        matches!(self.phase, Phase::Clearing(Exit::HandBack))
    }

    /// Its upgrade has begun, and has no verdict yet.
    pub(super) fn is_underway(&self) -> bool {
        match &self.phase {
            Phase::Failing(_) | Phase::Clearing(_) | Phase::Restoring(_) | Phase::Held { .. } => false,
            phase => !phase.precedes_upgrade() || self.launch.replaces_upgrade_job,
        }
    }

    pub fn leads_to_upgrade(&self) -> bool {
        !matches!(self.phase, Phase::Clearing(Exit::HandBack | Exit::Hold) | Phase::Failing(_))
    }

    /// Its Job was made for another hash, image or command than the plan has now.
    pub(super) fn is_outdated(&self, rules: &Rules) -> bool {
        self.entry.hash != rules.hash || self.entry.recipe != rules.recipe
    }
}
