//! What a rollout has decided in this step, and what it is to look at later.

use crate::engine::inventory::{HealthNews, OwnChange};
use crate::engine::io::work_queue::{WorkKey, WorkQueue};
use crate::engine::{Action, Call, Chore, Output};
use crate::objects::Workload;
use crate::report::Event;
use crate::state::Entry;

pub struct Outbox {
    plan: usize,
    pub queue: WorkQueue,
    /// For the inventory, which a rollout can only read.
    pub own_changes: Vec<OwnChange>,
    outputs: Vec<Output>,
}

impl Outbox {
    pub fn new(plan: usize) -> Self {
        Self { plan, queue: WorkQueue::default(), own_changes: Vec::new(), outputs: Vec::new() }
    }

    pub fn act(&mut self, action: Action) {
        self.outputs.push(Output::Action { plan: self.plan, action });
    }

    pub fn chore(&mut self, chore: Chore) {
        self.act(Action::Chore(chore));
    }

    /// `key` is looked at again when the reply comes.
    pub fn ask(&mut self, key: WorkKey, call: Call) {
        let ticket = self.queue.ask(key);
        self.act(Action::Call(ticket, call));
    }

    pub fn tell_ledger(&mut self, news: HealthNews) {
        self.own_changes.push(OwnChange::Health(news));
    }

    /// Its owner has answered, and the ledger is about to hear.
    pub fn has_news_of(&self, workload: &Workload) -> bool {
        self.own_changes
            .iter()
            .any(|it| matches!(it, OwnChange::Health(HealthNews::Owner { workload: of, .. }) if of == workload))
    }

    pub fn tell_notes(&mut self, entry: &Entry) {
        for note in &entry.notes {
            self.tell(Event::NodeNote { node: entry.node.clone(), note: note.clone() });
        }
    }

    pub fn tell(&mut self, event: Event) {
        self.outputs.push(Output::Event { plan: self.plan, event });
    }

    pub fn take(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.outputs)
    }
}
