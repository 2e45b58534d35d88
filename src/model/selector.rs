//! Label selectors, kept as clauses so that the one that fails can be named.

use super::{Labels, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub key: String,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
}

impl Selector {
    /// Refuses what Kubernetes refuses.
    pub fn new(selector: &LabelSelector) -> Result<Self, String> {
        let labels = selector.match_labels.iter().flatten();
        let labels = labels.map(|(key, value)| Clause::new(key, "In", std::slice::from_ref(value)));
        let expressions = selector.match_expressions.iter().flatten();
        let expressions =
            expressions.map(|e| Clause::new(&e.key, &e.operator, e.values.as_deref().unwrap_or_default()));
        Ok(Self { clauses: labels.chain(expressions).collect::<Result<_, _>>()? })
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.clauses.iter().all(|clause| clause.matches(labels))
    }
}

impl Clause {
    fn new(key: &str, operator: &str, values: &[String]) -> Result<Self, String> {
        if !names::is_label_key(key) {
            return Err(format!("`{key}` is not a valid label key"));
        }
        if let Some(value) = values.iter().find(|value| !names::is_label_value(value)) {
            return Err(format!("`{value}` is not a valid value for the label `{key}`"));
        }
        let test = match (operator, values) {
            ("In" | "NotIn", []) => return Err(format!("`{key} {operator}` needs at least one value")),
            ("In", _) => Test::In(values.to_vec()),
            ("NotIn", _) => Test::NotIn(values.to_vec()),
            ("Exists", []) => Test::Exists,
            ("DoesNotExist", []) => Test::DoesNotExist,
            ("Exists" | "DoesNotExist", _) => return Err(format!("`{key} {operator}` takes no values")),
            _ => return Err(format!("`{operator}` is not a selector operator")),
        };
        Ok(Self { key: key.to_owned(), test })
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let value = labels.get(&self.key);
        let among = |values: &[String]| value.is_some_and(|value| values.iter().any(|v| v == value));
        match &self.test {
            Test::In(values) => among(values),
            Test::NotIn(values) => !among(values),
            Test::Exists => value.is_some(),
            Test::DoesNotExist => value.is_none(),
        }
    }

    /// The values of which a match must have one, if the clause is of that kind.
    pub fn required_values(&self) -> Option<&[String]> {
        match &self.test {
            Test::In(values) => Some(values),
            _ => None,
        }
    }
}

/// As `kubectl -l` spells it.
impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let key = &self.key;
        match &self.test {
            Test::In(values) if values.len() == 1 => write!(f, "{key}={}", values.join("")),
            Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
            Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            Test::Exists => write!(f, "{key}"),
            Test::DoesNotExist => write!(f, "!{key}"),
        }
    }
}
