//! The pure core's cost for one input, over a whole rollout with no cluster behind it.

use crate::objects::{Job, JobEnd, Name, Node};
use crate::plan::{LoadOptions, Source, Target, Version, load};
use crate::rollout::{
    Action, Call, Change, Feed, Input, Limits, Now, Observation, Reply, Rollout, Rules, Scene, Scope, State,
};
use crate::support::command::plan_text;
use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

pub fn run() {
    for nodes in [500, 5_000, 50_000] {
        let cost = crate::measure::median((0..3).map(|_| cost_of_an_input(nodes).as_secs_f64()));
        println!("core, {nodes} nodes, cap 100: {:.1} µs an input", cost * 1e6);
    }
}

fn cost_of_an_input(count: usize) -> Duration {
    let source = Source { name: String::new(), text: plan_text("concurrency: 100") };
    let plan = load(&[source], Vec::new(), &LoadOptions { namespace: "bench".into(), ..LoadOptions::default() })
        .plans
        .remove(0);
    let rules = Rules::new(&Target::new(plan, Version::new("v2").unwrap(), &[]), Limits::default(), Scope::default());
    let node = |number| {
        let name: Name = format!("worker-{number}").into();
        (name.clone(), Node { uid: name.clone(), name, ready: true, ..Node::default() })
    };
    let mut nodes: HashMap<Name, Node> = (0..count).map(node).collect();
    let mut rollout = Rollout::new(rules, State::default(), Scene::default());
    let observed = |observation| Input::Observed(Box::new(observation));
    // Replies come before the end of any Job, as they would from a cluster.
    let (mut replies, mut job_ends) = (VecDeque::new(), VecDeque::new());
    let (mut spent, mut inputs) = (Duration::ZERO, 0);
    let mut now = Now::default();
    let mut actions = rollout.step(now).0;
    loop {
        for action in actions {
            replies.extend(match action {
                Action::Watch(Feed::Nodes) => {
                    Some(observed(Observation::Node(Change::Listed(nodes.values().cloned().collect()))))
                }
                Action::Watch(Feed::Jobs) => Some(observed(Observation::Job(Change::Listed(Vec::new())))),
                Action::Watch(Feed::OurPods) => Some(observed(Observation::OurPod(Change::Listed(Vec::new())))),
                Action::Watch(Feed::OtherStates) => Some(observed(Observation::OtherState(Change::Listed(Vec::new())))),
                Action::Store(_) => Some(Input::Stored),
                Action::Call(ticket, Call::CreateJob(order, _)) => {
                    let (namespace, controller, plan) = ("bench".into(), "nodeturn".into(), "os".into());
                    let job = Job {
                        name: order.name.clone(),
                        uid: order.name.clone(),
                        node: order.node,
                        namespace,
                        controller,
                        plan,
                        ..Job::default()
                    };
                    job_ends.push_back(observed(Observation::Job(Change::Applied(Job {
                        end: Some(JobEnd::Succeeded),
                        ..job
                    }))));
                    Some(Input::Replied(ticket, Reply::Created { uid: Some(order.name) }))
                }
                Action::Call(ticket, Call::PatchNode(patch)) => {
                    let node = nodes.get_mut(&patch.node).unwrap();
                    node.apply(&patch);
                    Some(Input::Replied(ticket, Reply::Nodes(vec![(node.as_seen(), Some(node.clone()))])))
                }
                _ => None,
            });
        }
        let input = replies.pop_front().or_else(|| job_ends.pop_front());
        let started = Instant::now();
        match (input, rollout.next_alarm()) {
            (Some(input), _) => rollout.handle(input, now),
            (None, Some(alarm)) => now.active = now.active.max(alarm),
            (None, None) => break,
        }
        actions = rollout.step(now).0;
        // The first lists are counted too, spread over the inputs that follow.
        (spent, inputs) = (spent + started.elapsed(), inputs + 1);
    }
    assert_eq!(rollout.tally().unwrap().done, count);
    spent / inputs
}
