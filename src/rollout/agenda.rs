//! Which subjects need a look: now, at a time, after a write of the list, or when a reply comes.

use super::{Reply, Ticket};
use crate::objects::Name;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// In the order in which they are looked at: admission comes last, when all else is known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// A listed node of which the watch and a reply disagree.
    Refresh(Name),
    Probe(Name),
    Eviction {
        node: Name,
        pod_uid: Name,
    },
    Turn(Name),
    Job(Name),
    Pod(Name),
    /// A node that is at the version already, and only lacks the label.
    Label(Name),
    /// The pods on a node that is about to be admitted.
    Survey(Name),
    Admission,
}

#[derive(Default)]
pub struct Agenda {
    due: BTreeSet<Subject>,
    alarms: BTreeSet<(Duration, Subject)>,
    alarm_of: BTreeMap<Subject, Duration>,
    after_store: BTreeSet<Subject>,
    asked: BTreeMap<Subject, u64>,
    replies: BTreeMap<Subject, Reply>,
    tickets: u64,
}

impl Agenda {
    pub fn touch(&mut self, subject: Subject) {
        self.due.insert(subject);
    }

    /// The next subject to look at. Its alarm is cleared: the look sets what it still needs.
    pub fn next(&mut self, now: Duration) -> Option<(Subject, Option<Reply>)> {
        while let Some((_, subject)) = self.alarms.first().filter(|(at, _)| *at <= now).cloned() {
            self.clear_alarm(&subject);
            self.due.insert(subject);
        }
        let subject = self.due.pop_first()?;
        self.clear_alarm(&subject);
        let reply = self.replies.remove(&subject);
        Some((subject, reply))
    }

    /// Of several alarms for one subject, the earliest counts.
    pub fn wake_at(&mut self, subject: Subject, at: Duration) {
        if self.alarm_of.get(&subject).is_none_or(|set| at < *set) {
            self.clear_alarm(&subject);
            self.alarm_of.insert(subject.clone(), at);
            self.alarms.insert((at, subject));
        }
    }

    fn clear_alarm(&mut self, subject: &Subject) {
        if let Some((subject, at)) = self.alarm_of.remove_entry(subject) {
            self.alarms.remove(&(at, subject));
        }
    }

    pub fn next_alarm(&self) -> Option<Duration> {
        self.alarms.first().map(|(at, _)| *at)
    }

    pub fn wake_after_store(&mut self, subject: Subject) {
        self.after_store.insert(subject);
    }

    pub fn stored(&mut self) {
        self.due.append(&mut self.after_store);
    }

    pub fn ask(&mut self, subject: Subject) -> Ticket {
        self.tickets += 1;
        self.asked.insert(subject.clone(), self.tickets);
        Ticket { subject, serial: self.tickets }
    }

    pub fn is_asking(&self, subject: &Subject) -> bool {
        self.asked.contains_key(subject)
    }

    /// The call's reply, should it still come, is ignored.
    pub fn withdraw(&mut self, subject: &Subject) {
        self.asked.remove(subject);
        self.replies.remove(subject);
    }

    pub fn replied(&mut self, ticket: Ticket, reply: Reply) {
        if self.asked.get(&ticket.subject) == Some(&ticket.serial) {
            self.asked.remove(&ticket.subject);
            self.replies.insert(ticket.subject.clone(), reply);
            self.due.insert(ticket.subject);
        }
    }

    /// Alarms do not count: a run does not stay on for a grace period.
    pub fn is_quiet(&self) -> bool {
        self.due.is_empty() && self.asked.is_empty() && self.after_store.is_empty()
    }
}
