//! Evaluates a gate's or an operator's expressions on its objects, off the run's thread.

use crate::model::{GateReading, Problem, Reading};
use crate::plan::{Expression, Gate, GateSource, OperatorRules};
use crate::text::{clipped, span};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::timeout;

const LIMIT: Duration = Duration::from_secs(5);
const STACK: usize = 64 << 20;

/// The gates whose evaluation has passed its limit and still goes on. It cannot be stopped, so it is not begun again.
static OVERRUNNING: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn overrunning() -> MutexGuard<'static, BTreeSet<String>> {
    OVERRUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub async fn judge(gate: &Gate, objects: Vec<Value>) -> GateReading {
    let too_slow = || format!("its expression takes longer than {}", span(LIMIT));
    if overrunning().contains(&gate.name) {
        return Err(too_slow());
    }
    let ((sender, mut result), own) = (oneshot::channel(), gate.clone());
    let evaluate = move || {
        let reading = reading(&own, &objects);
        let mut overrunning = overrunning();
        overrunning.remove(&own.name);
        let _ = sender.send(reading);
    };
    std::thread::Builder::new().stack_size(STACK).spawn(evaluate).map_err(|error| error.to_string())?;
    if let Ok(reading) = timeout(LIMIT, &mut result).await {
        return reading.map_err(|_| "its expression could not be evaluated".to_owned())?;
    }
    let mut overrunning = overrunning();
    result.try_recv().unwrap_or_else(|_| {
        overrunning.insert(gate.name.clone());
        Err(too_slow())
    })
}

fn reading(gate: &Gate, objects: &[Value]) -> GateReading {
    let (root, kind) = (cel::Context::default(), gate.query().map_or("", |query| &query.kind));
    let mut reading = Reading { objects: objects.len(), ..Reading::default() };
    for object in objects {
        let field = |name| object.get("metadata").and_then(|metadata| metadata.get(name)?.as_str());
        let path = [field("namespace"), field("name")].into_iter().flatten().collect::<Vec<_>>().join("/");
        let created = field("creationTimestamp").and_then(|time| time.parse().ok());
        let about = Problem { object: format!("{kind} {path}"), created, ..Problem::default() };
        let scope = Expression::scope(&root, object);
        reading.newest = reading.newest.max(created);
        match &gate.source {
            GateSource::Objects(_, test) => {
                reading.problems.extend(failed_test(test, &scope).map(|text| Problem { text, ..about }))
            }
            GateSource::Operator(_, rules) if field("deletionTimestamp").is_none() => {
                note_operated(rules, &scope, about, &mut reading)
            }
            _ => {}
        }
    }
    Ok(if objects.is_empty() && !gate.is_operator() {
        Reading::closed(format!("no {kind} matches it"))
    } else {
        reading
    })
}

fn failed_test(test: &Expression, scope: &cel::Context) -> Option<String> {
    match test.evaluate(scope) {
        Ok(Value::Bool(true)) => None,
        Ok(Value::Bool(false)) => Some(format!("does not meet `{}`", clipped(&test.text, 120))),
        Ok(_) => Some("gives neither true nor false".into()),
        Err(error) => Some(format!("cannot be judged: {error}")),
    }
}

fn note_operated(rules: &OperatorRules, scope: &cel::Context, about: Problem, reading: &mut Reading) {
    let text = |expression: &Option<Expression>| Some(expression.as_ref()?.evaluate(scope).ok()?.as_str()?.to_owned());
    reading.checked.extend(text(&rules.checked).and_then(|time| Some((about.object.clone(), time.parse().ok()?))));
    let problems =
        rules.problems.evaluate(scope).ok().and_then(|list| serde_json::from_value::<Vec<String>>(list).ok());
    let node = text(&rules.node).filter(|node| !node.is_empty());
    let problems = problems.unwrap_or_else(|| vec!["has a status that cannot be read".into()]);
    reading.problems.extend(problems.into_iter().map(|text| Problem {
        is_outage: text == rules.outage,
        text,
        node: node.clone(),
        ..about.clone()
    }));
}
