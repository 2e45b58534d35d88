//! The hash in the done label. It must equal system-upgrade-controller's, bit for bit.

use super::{Plan, SecretContent, Version, duration};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha224, Sha256};

pub fn plan_hash(plan: &Plan, version: &Version, secrets: &[SecretContent]) -> String {
    let mut hasher = Sha224::new();
    hasher.update(version.tag());
    hasher.update(plan.pod.service_account_name.as_deref().unwrap_or_default());
    hasher.update(&plan.digest);
    for secret in secrets {
        hasher.update(secret_suffix(secret));
    }
    hex::encode(hasher.finalize())
}

/// What `kubectl create secret --append-hash` appends.
pub fn secret_suffix(secret: &SecretContent) -> String {
    let data = secret.data.iter().map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(value).into()));
    let data = Some(data.collect::<serde_json::Map<_, _>>()).filter(|data| !data.is_empty());
    let immutable = secret.immutable.map(|immutable| format!(r#""immutable":{immutable},"#)).unwrap_or_default();
    let encoded = format!(
        r#"{{"data":{},{immutable}"kind":"Secret","name":{},"type":{}}}"#,
        json!(data),
        json!(secret.name),
        json!(secret.kind)
    );
    let without_words = |digit| match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    };
    hex::encode(Sha256::digest(encoded)).chars().take(10).map(without_words).collect()
}

/// The values that the digest annotation names, from the checked plan.
pub fn digest(plan: &Value, paths: &str) -> String {
    let plan = as_go_marshals(plan.clone());
    let value_at = |path: &str| match path.split('.').try_fold(&plan, |value, key| value.get(key))? {
        Value::Array(items) => items.first(),
        value => Some(value),
    };
    paths.split(',').filter_map(value_at).map(|value| as_go_prints(value).trim().to_owned()).collect()
}

/// The differences that the schema's "omitted when empty" does not cover.
fn as_go_marshals(mut plan: Value) -> Value {
    for (parent, number) in [("/spec", "concurrency"), ("/spec/drain", "skipWaitForDeleteTimeout")] {
        if let Some(Value::Object(fields)) = plan.pointer_mut(parent) {
            fields.retain(|key, value| key != number || *value != 0);
        }
    }
    if let Some(delay) = plan.pointer_mut("/spec/postCompleteDelay")
        && let Some(Ok(parsed)) = delay.as_str().map(duration::parse)
    {
        *delay = duration::as_go_prints(parsed).into();
    }
    if let Some(Value::Array(secrets)) = plan.pointer_mut("/spec/secrets") {
        for secret in secrets.iter_mut().filter_map(Value::as_object_mut) {
            secret.entry("path").or_insert("".into());
        }
    }
    plan
}

/// Go's `%v`.
fn as_go_prints(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(as_go_prints).collect::<Vec<_>>().join(" ")),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{key}:{}", as_go_prints(value)));
            format!("map[{}]", fields.collect::<Vec<_>>().join(" "))
        }
        other => other.to_string(),
    }
}
