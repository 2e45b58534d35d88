//! Pulls the upgrade image before the cordon, and ahead of a node's turn, so that a missing image
//! disturbs nothing and pull time is not down time.

use super::agenda::Subject;
use super::{Action, Call, Chore, Reply, Rollout};
use crate::job::{JobOrder, probe_name};
use crate::objects::names::Image;
use crate::objects::{Name, Node, Pod, PodPhase, PullFault, Step};
use std::time::Duration;

/// However high the cap, the registry sees no more pulls ahead than this.
const MOST_AHEAD: usize = 20;
/// A probe that the watch does not show for this long is created again; if it exists, no harm is done.
const UNSEEN: Duration = Duration::from_secs(10);

const PROBE_AGAIN: Duration = Duration::from_secs(2);
/// A kubelet gives these reasons only once it has the image.
const AFTER_THE_PULL: [&str; 5] =
    ["StartError", "ContainerCannotRun", "RunContainerError", "CreateContainerError", "CreateContainerConfigError"];

pub enum Probe {
    Underway {
        created: Option<Duration>,
        abandoned: bool,
    },
    /// It was refused or turned away, which says nothing of the image.
    Refused {
        why: String,
        again_at: Duration,
    },
    Read(Result<(), String>),
}

pub enum Pull {
    Done,
    Waiting(Option<String>),
    Failed(String),
}

pub fn pull_failure(image: &str, pod: &Pod) -> Option<String> {
    let detail = pod.trouble_text().unwrap_or_default();
    match pod.pull_fault()? {
        PullFault::Missing => Some(format!("the image {image} does not exist, or is not published yet ({detail})")),
        PullFault::Denied => Some(format!("the image {image} does not exist, or needs a pull secret ({detail})")),
        PullFault::Unreachable => None,
    }
}

/// Why a pod does not run yet.
pub fn hindrance(image: &str, pod: &Pod) -> Option<String> {
    let detail = pod.trouble_text().filter(|_| pod.phase == PodPhase::Pending)?;
    Some(match pod.pull_fault() {
        Some(_) => format!("the registry of {image} cannot be reached ({detail})"),
        None => format!("its pod cannot start: {detail}"),
    })
}

impl Rollout {
    fn needs_probe(&self, node: &Node) -> bool {
        let image = &self.rules.image;
        let pulls_anyway = self.rules.limits.always_pull
            || matches!(Image::parse(image), Image { tag: Some("latest"), digest: None, .. });
        self.rules.cordon && (pulls_anyway || !node.has_image(image))
    }

    fn probe_round(&self, node: &str) -> u32 {
        self.probe_rounds.get(node).copied().unwrap_or(0)
    }

    fn probe_name_in(&self, node: &str, round: u32) -> Name {
        probe_name(&self.rules.id.name, node, &format!("{} {round}", self.run)).into()
    }

    fn probe_name(&self, node: &str) -> Name {
        self.probe_name_in(node, self.probe_round(node))
    }

    /// What a probe found ahead of the node's turn may have been mended since.
    pub(super) fn forget_failed_probe(&mut self, node: &Name) {
        if matches!(self.probes.get(node), Some(Probe::Read(Err(_)) | Probe::Refused { .. })) {
            self.probes.remove(node);
        }
    }

    pub(super) fn is_own_probe(&self, pod: &Pod) -> bool {
        (0..=self.probe_round(&pod.node)).rev().any(|round| self.probe_name_in(&pod.node, round) == pod.name)
    }

    pub(super) fn pull_ahead(&mut self) {
        // With nothing in flight, the next node is either starting or cannot start at all.
        if self.rules.cordon && self.pulls_ahead && self.in_flight() > 0 {
            let next = self.fleet.queue(None).take(self.admission.cap.min(MOST_AHEAD));
            for node in next.filter_map(|rank| self.fleet.node(&rank.name.0)).cloned().collect::<Vec<_>>() {
                self.pull(&node);
            }
        }
    }

    /// Starts the node's probe if it has none, and says how it stands.
    pub(super) fn pull(&mut self, node: &Node) -> Pull {
        let needs_probe = self.needs_probe(node);
        match self.probes.get_mut(&node.name) {
            Some(Probe::Read(Ok(()))) => Pull::Done,
            Some(Probe::Read(Err(cause))) => Pull::Failed(cause.clone()),
            Some(Probe::Refused { why, again_at }) => {
                let (why, again_at) = (why.clone(), *again_at);
                if self.now.active < again_at {
                    self.agenda.wake_at(Subject::Turn(node.name.clone()), again_at);
                } else {
                    self.probes.remove(&node.name);
                    self.pull(node);
                }
                Pull::Waiting(Some(why))
            }
            Some(Probe::Underway { abandoned, .. }) => {
                *abandoned = false;
                let pod = self.work.pods.get(&self.probe_name(&node.name));
                Pull::Waiting(pod.and_then(|pod| hindrance(&self.rules.image, pod)))
            }
            None if needs_probe => {
                self.probes.insert(node.name.clone(), Probe::Underway { created: None, abandoned: false });
                self.agenda.touch(Subject::Probe(node.name.clone()));
                Pull::Waiting(None)
            }
            None => Pull::Done,
        }
    }

    pub(super) fn drop_probe(&mut self, node: &Name) {
        match self.probes.get_mut(node) {
            Some(Probe::Underway { abandoned, .. }) => {
                *abandoned = true;
                self.agenda.touch(Subject::Probe(node.clone()));
            }
            _ => drop(self.probes.remove(node)),
        }
    }

    pub(super) fn drop_probes(&mut self) {
        for node in self.probes.keys().cloned().collect::<Vec<_>>() {
            self.drop_probe(&node);
        }
    }

    pub(super) fn tend_probe(&mut self, name: &Name, reply: Option<Reply>) {
        let subject = Subject::Probe(name.clone());
        let Some(&Probe::Underway { created, abandoned }) = self.probes.get(name) else { return };
        if self.agenda.is_asking(&subject) {
            return;
        }
        let pod_name = self.probe_name(name);
        let Some(node) = self.fleet.node(name).filter(|_| !abandoned) else {
            self.probes.remove(name);
            return self.actions.push(Action::Chore(Chore::DeleteProbe(pod_name)));
        };
        let created = if reply.is_some() { Some(self.now.active) } else { created };
        let refused = |why| Some(Probe::Refused { why, again_at: self.now.active + PROBE_AGAIN });
        let result = match (reply, self.work.pods.get(&pod_name), created) {
            (Some(Reply::Failed { message, .. }), ..) => {
                Some(Probe::Read(Err(format!("its pull probe was refused: {message}"))))
            }
            (Some(Reply::NotNow { message, .. }), ..) => refused(format!("its pull probe is refused: {message}")),
            (_, Some(pod), _) => match read_probe(&self.rules.image, pod) {
                Some(result) => Some(Probe::Read(result)),
                None if pod.has_ended() => {
                    refused(format!("its pull probe did not run: {}", pod.trouble_text().unwrap_or_default()))
                }
                None => None,
            },
            (_, None, Some(at)) if self.now.active < at + UNSEEN => {
                self.agenda.wake_at(subject, at + UNSEEN);
                None
            }
            _ => {
                let order =
                    JobOrder { name: pod_name, node: name.clone(), windows: node.is_windows(), step: Step::Upgrade };
                return self.ask(subject, Call::CreateProbe(order));
            }
        };
        if result.is_some() {
            self.actions.push(Action::Chore(Chore::DeleteProbe(pod_name)));
        }
        if matches!(result, Some(Probe::Refused { .. } | Probe::Read(Err(_)))) {
            // A quota may have no room for probes beside the Jobs, and they are the ones that can do without.
            self.pulls_ahead = false;
            *self.probe_rounds.entry(name.clone()).or_default() += 1;
        }
        self.probes.insert(name.clone(), result.unwrap_or(Probe::Underway { created, abandoned }));
        self.agenda.touch(Subject::Turn(name.clone()));
    }
}

/// `None` while there is no evidence either way.
fn read_probe(image: &str, pod: &Pod) -> Option<Result<(), String>> {
    if pod.pull_fault().is_some() {
        return pull_failure(image, pod).map(Err);
    }
    let reason = pod.trouble.as_deref().map_or("", |(reason, _)| reason);
    // A full node takes no probe until its drain has made room, so it goes without the proof.
    let is_full = pod.rejected && reason.starts_with("OutOf");
    (pod.image_pulled || pod.phase == PodPhase::Running || AFTER_THE_PULL.contains(&reason) || is_full)
        .then_some(Ok(()))
}
