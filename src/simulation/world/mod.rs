//! A cluster whose workloads behave: their owners reconcile, and their pods start, crash and back off.
//!
//! It is played in ticks on top of the model. `app` describes a workload and what ails it, `owners` keeps its pods in
//! being, `kubelet` schedules and runs them, `machines` has the nodes, and `volumes` an operator's objects.

mod app;
mod kubelet;
mod machines;
mod owners;
mod volumes;

pub use app::{Ailment, App, Kind, Scope, Symptom};
pub use machines::{Distribution, GPU, HUGE_PAGES, MEMORY, OS, node, set_drivers};
pub use volumes::{Robustness, set_volume};

use crate::cluster::sim::Model;
use crate::objects::{Name, Pod};
use jiff::{SignedDuration, Timestamp};
use kubelet::Kubelet;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

pub const TICK: Duration = Duration::from_secs(1);

pub type AppRef = Rc<RefCell<App>>;

pub struct World {
    pub model: Rc<RefCell<Model>>,
    pub distribution: Distribution,
    pub apps: RefCell<Vec<AppRef>>,
    /// Nodes on which no new pod gets a sandbox.
    pub without_network: RefCell<BTreeSet<Name>>,
    /// Nodes whose API server has stopped.
    pub silent_servers: RefCell<BTreeSet<Name>>,
    kubelet: RefCell<Kubelet>,
}

impl World {
    pub fn new(model: Rc<RefCell<Model>>, distribution: Distribution) -> Self {
        model.borrow_mut().owners = Some(BTreeMap::new());
        Self {
            model,
            distribution,
            apps: RefCell::default(),
            without_network: RefCell::default(),
            silent_servers: RefCell::default(),
            kubelet: RefCell::default(),
        }
    }

    pub fn add(&self, app: App) -> AppRef {
        let app = Rc::new(RefCell::new(app));
        self.apps.borrow_mut().push(app.clone());
        app
    }

    pub fn app(&self, name: &str) -> Option<AppRef> {
        self.apps.borrow().iter().find(|app| *app.borrow().name == *name).cloned()
    }

    /// Those that are not being deleted.
    pub fn pods(&self, app: &AppRef) -> Vec<Pod> {
        app.borrow().pods(&self.model.borrow()).filter(|pod| pod.deleted.is_none()).cloned().collect()
    }

    /// Brings up the apps so far as if that had happened an hour ago.
    pub fn age(&self) {
        let now = self.model.borrow().now();
        for minutes in (56..60).rev() {
            self.tick_at(now - SignedDuration::from_mins(minutes));
        }
        self.tick();
    }

    pub fn tick(&self) {
        let now = self.model.borrow().now();
        self.tick_at(now);
    }

    fn tick_at(&self, now: Timestamp) {
        let (model, apps) = (&mut *self.model.borrow_mut(), self.apps.borrow());
        let kubelet = &mut *self.kubelet.borrow_mut();
        for app in apps.iter() {
            owners::reconcile(model, &mut app.borrow_mut(), now);
        }
        kubelet::schedule(model, &apps, now);
        kubelet.run(model, &apps, &self.without_network.borrow(), now);
        for app in apps.iter() {
            owners::report(model, &app.borrow());
        }
        machines::renew_leases(model, &self.silent_servers.borrow(), now);
    }
}
