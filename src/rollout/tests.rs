use super::state::{ApplyingList, Entry};
use super::sweep::{Judgement, judge};
use super::*;
use crate::drain::Budgets;
use crate::objects::{Job, Name, Node, Pod, PodPhase};
use crate::plan::tests::{plan, seeded, with_spec};
use crate::plan::{Target, Version};
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

const SAMPLE: &str = include_str!("../../tests/fixtures/state-format-1.json");

fn rules(fields: &str) -> Rules {
    let target = Target::new(plan(&with_spec(fields)), Version::new("v2").unwrap(), &[]);
    Rules::new(&target, Limits { node_timeout: Duration::from_secs(600), ..Limits::default() }, Scope::default())
}

fn node(name: &str) -> Node {
    Node { name: name.into(), uid: name.into(), ready: true, ..Node::default() }
}

fn entry(node: &str) -> Entry {
    Entry { node: node.into(), ..State::decode(SAMPLE).unwrap().applying.entries()[0].clone() }
}

/// Answers a rollout's actions by hand, one Job's end at a time.
struct Rig {
    rollout: Rollout,
    nodes: Vec<Node>,
    running: Vec<Job>,
    lists: Vec<Vec<Name>>,
    started: Vec<Name>,
    watched: BTreeSet<Name>,
}

impl Rig {
    fn new(rules: Rules, nodes: Vec<Node>) -> Self {
        let rollout = Rollout::new(rules, State::default(), Scene::default());
        let mut rig = Self {
            rollout,
            nodes,
            running: Vec::new(),
            lists: Vec::new(),
            started: Vec::new(),
            watched: BTreeSet::new(),
        };
        rig.settle();
        rig
    }

    fn observe(&mut self, observation: Observation) {
        self.rollout.handle(Input::Observed(Box::new(observation)), Now::default());
        self.settle();
    }

    fn settle(&mut self) {
        let mut actions = VecDeque::from(self.rollout.step(Now::default()).0);
        while let Some(action) = actions.pop_front() {
            if let Some(input) = self.answer(action) {
                self.rollout.handle(input, Now::default());
                actions.extend(self.rollout.step(Now::default()).0);
            }
        }
    }

    fn answer(&mut self, action: Action) -> Option<Input> {
        let observed = |observation| Some(Input::Observed(Box::new(observation)));
        match action {
            Action::Watch(Feed::Nodes) => observed(Observation::Node(Change::Listed(self.nodes.clone()))),
            Action::Watch(Feed::Jobs) => observed(Observation::Job(Change::Listed(Vec::new()))),
            Action::Watch(Feed::OurPods) => observed(Observation::OurPod(Change::Listed(Vec::new()))),
            Action::Watch(Feed::OtherStates) => observed(Observation::OtherState(Change::Listed(Vec::new()))),
            Action::Watch(Feed::Budgets) => observed(Observation::Budget(Change::Listed(Vec::new()))),
            Action::Watch(Feed::PodsOn(node)) => {
                self.watched.insert(node.clone());
                let stubborn = Pod {
                    node: node.clone(),
                    owner: Some(crate::objects::Owner::BuiltIn),
                    phase: PodPhase::Running,
                    ..Pod::default()
                };
                observed(Observation::PodOn(node, Change::Listed(vec![stubborn])))
            }
            Action::Release(node) => self.watched.take(&node).and(None),
            Action::Store(state) => {
                self.lists.push(state.applying.entries().iter().map(|entry| entry.node.clone()).collect());
                Some(Input::Stored)
            }
            Action::Call(ticket, call) => Some(Input::Replied(ticket, self.reply(call))),
            _ => None,
        }
    }

    fn reply(&mut self, call: Call) -> Reply {
        match call {
            Call::CreateJob(order, _) => {
                assert!(self.lists.last().unwrap().contains(&order.node), "a Job before its node is stored");
                self.started.push(order.node.clone());
                let (namespace, controller, plan) = ("system-upgrade".into(), "nodeturn".into(), "os".into());
                self.running.push(Job {
                    name: order.name.clone(),
                    uid: order.name.clone(),
                    node: order.node,
                    namespace,
                    controller,
                    plan,
                    ..Job::default()
                });
                Reply::Created { uid: Some(order.name) }
            }
            Call::PatchNode(patch) => {
                let node = self.nodes.iter_mut().find(|node| node.name == patch.node).unwrap();
                let seen = node.as_seen();
                node.apply(&patch);
                Reply::Nodes(vec![(seen, Some(node.clone()))])
            }
            Call::Evict { .. } => Reply::NotNow { message: "its disruption budget".into(), retry_after: None },
            _ => Reply::Work { jobs: Vec::new(), pods: Vec::new() },
        }
    }

    fn finish_job(&mut self, index: usize) {
        let job = self.running.remove(index % self.running.len());
        self.observe(Observation::Job(Change::Applied(Job { end: Some(crate::objects::JobEnd::Succeeded), ..job })));
    }
}

#[test]
fn format_1_opens_whole() {
    assert_eq!(State::decode(SAMPLE).unwrap().encode(), SAMPLE.trim());
}

#[test]
fn format_1_entries_keep_their_job_names() {
    assert_eq!(
        crate::job::job_name("os", "worker-2", crate::objects::Step::Upgrade, "f6e5d4c3b2"),
        "upgrade-os-on-worker-2-28b0f9b35d"
    );
}

#[test]
fn a_newer_or_unsorted_state_is_refused() {
    assert_eq!(State::decode(r#"{"format": 2}"#), Err(StateFault::Newer(2)));
    assert!(matches!(State::decode(&SAMPLE.replace("\"worker-10\"", "\"worker-9\"")), Err(StateFault::Damaged(_))));
}

#[test]
fn the_fullest_list_stays_far_below_a_configmaps_limit() {
    let mut state = State::decode(SAMPLE).unwrap();
    let failure = Failure { phase: Stage::Upgrade, message: "x".repeat(200), exit_code: Some(1) };
    for number in 0..MOST_LISTED {
        state.applying.put(Entry { failure: Some(failure.clone()), ..entry(&format!("{number:0253}")) });
    }
    assert!(state.encode().len() < 500_000, "{} bytes", state.encode().len());
}

#[test]
fn writes_of_a_long_list_keep_a_distance_and_those_of_a_short_one_do_not() {
    let second_write_is_due = |entries| {
        let mut ledger = super::ledger::Ledger::new(State::default());
        (0..entries).for_each(|number| ledger.put(&entry(&format!("n{number}")), Duration::ZERO));
        ledger.swap();
        ledger.take_write(Duration::ZERO).unwrap();
        ledger.stored();
        ledger.swap();
        ledger.next_write().unwrap()
    };
    assert_eq!([20, 100].map(second_write_is_due), [Duration::ZERO, Duration::from_millis(200)]);
}

#[test]
fn the_watches_and_timers_of_deleted_nodes_return_to_their_starting_number() {
    let rules = rules("concurrency: 3, drain: {}");
    let with_image =
        |name| Node { images: vec![crate::objects::names::Image::parse(&rules.image).identity()], ..node(name) };
    let nodes = vec![with_image("a"), with_image("b"), with_image("c")];
    let mut rig = Rig::new(rules, nodes);
    assert_eq!((rig.watched.len(), rig.rollout.next_alarm().is_some()), (3, true));
    rig.observe(Observation::Node(Change::Deleted(node("a"))));
    assert_eq!(rig.watched.len(), 2);
    // The other two go during a gap in the watch.
    rig.observe(Observation::Node(Change::Listed(Vec::new())));
    assert_eq!((rig.watched.len(), rig.rollout.next_alarm()), (0, None));
    assert_eq!(rig.rollout.outcome().map(|outcome| outcome.stop), Some(Stop::Exhausted));
    assert_eq!(rig.rollout.tally(), Some(Tally { skipped: 3, ..Tally::default() }));
}

fn names() -> impl Strategy<Value = BTreeSet<String>> {
    prop::collection::btree_set("[ab][-.]?[0-9]{1,3}", 1..25)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_cap_is_kept_full_and_never_passed(names in names(), cap in 1..6usize, ends in prop::collection::vec(0..6usize, 25)) {
        let mut rig = Rig::new(rules(&format!("concurrency: {cap}")), names.iter().map(|name| node(name)).collect());
        for (finished, end) in ends.into_iter().take(names.len()).enumerate() {
            prop_assert_eq!(rig.running.len(), cap.min(names.len() - finished));
            rig.finish_job(end);
        }
        prop_assert!(rig.lists.iter().all(|list| list.len() <= cap && list.is_sorted()));
        prop_assert_eq!(rig.rollout.tally(), Some(Tally { done: names.len(), ..Tally::default() }));
        prop_assert_eq!(rig.started.len(), names.len());
    }

    #[test]
    fn a_run_takes_the_nodes_in_the_order_of_its_forecast(names in names(), servers in 0..4usize) {
        let mut nodes: Vec<Node> = names.iter().map(|name| node(name)).collect();
        nodes.iter_mut().rev().take(servers).for_each(|node| node.labels.set("node-role.kubernetes.io/control-plane", Some("")));
        let shared: Vec<Rc<Node>> = nodes.iter().cloned().map(Rc::new).collect();
        let world = World { nodes: &shared, jobs: &[], states: &[], budgets: &Budgets::default(), settling: BTreeSet::new(), now: Timestamp::default() };
        let forecast = forecast(&rules(""), State::default(), Scene::default(), &world);
        let mut rig = Rig::new(rules(""), nodes);
        names.iter().for_each(|_| rig.finish_job(0));
        prop_assert_eq!(forecast.upgrades().map(|prospect| prospect.node.name.clone()).collect::<Vec<_>>(), rig.started);
        prop_assert!(forecast.upgrades().take(servers).all(|prospect| prospect.node.is_control_plane()));
    }

    #[test]
    fn the_list_is_a_sorted_set(changes in prop::collection::vec(("[ab][-.]?[0-9]{1,2}", any::<bool>()), 0..60)) {
        let (mut list, mut model) = (ApplyingList::default(), BTreeSet::new());
        for (name, joins) in changes {
            if joins { list.put(entry(&name)) } else { list.remove(&name) }
            if joins { model.insert(name.clone()) } else { model.remove(&name) };
            prop_assert_eq!(list.contains(&name), joins);
            prop_assert!(list.entries().iter().map(|entry| &*entry.node).eq(model.iter().map(String::as_str)));
        }
    }

    #[test]
    fn only_an_unfinished_job_off_the_list_and_past_any_grace_is_out_of_turn(
        listed in names(), node in "[ab][-.]?[0-9]", finished in any::<bool>(), dormant in any::<bool>(), age in -50..400i64,
    ) {
        let mut list = ApplyingList::default();
        listed.iter().for_each(|name| list.put(entry(name)));
        let job = Job { node: node.as_str().into(), dormant, ..Job::default() };
        let judgement = judge(&job, finished, &list, Duration::from_secs(180), job.created + SignedDuration::from_secs(age));
        prop_assert_eq!(judgement == Judgement::Finished, finished);
        prop_assert_eq!(judgement == Judgement::OutOfTurn, !finished && !listed.contains(&node) && (!dormant || age >= 180));
    }
}
