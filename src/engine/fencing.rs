//! Holds a deletion or an uncordon back until a write of the state has shown that no other run has taken over.

use super::state_writer::Fence;
use super::view::{Shared, View};
use super::work_queue::WorkKey;
use std::collections::BTreeMap;
use std::time::Duration;

enum Gate {
    Awaits(Fence),
    ClosedUntil(Duration),
}

#[derive(Default)]
pub struct Fencing(BTreeMap<WorkKey, Gate>);

impl Fencing {
    /// Asks for a write if there is none yet, and is true once it has succeeded.
    pub fn pass(&mut self, key: &WorkKey, view: View, shared: &mut Shared) -> bool {
        let (writer, queue) = (&mut shared.slots.writer, &mut shared.out.queue);
        match self.0.get(key) {
            Some(Gate::Awaits(fence)) if writer.has_passed(*fence) => return true,
            Some(Gate::Awaits(_)) => queue.wake_after_store(key.clone()),
            Some(Gate::ClosedUntil(until)) if view.now.active < *until => queue.wake_at(key.clone(), *until),
            _ => {
                self.0.insert(key.clone(), Gate::Awaits(writer.swap()));
                queue.wake_after_store(key.clone());
            }
        }
        false
    }

    pub fn close_until(&mut self, key: &WorkKey, until: Duration) {
        self.0.insert(key.clone(), Gate::ClosedUntil(until));
    }

    /// The next pass needs a new write.
    pub fn reset(&mut self, key: &WorkKey) {
        self.0.remove(key);
    }
}
