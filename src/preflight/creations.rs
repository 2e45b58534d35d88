//! What a run makes or changes before its first node.

use super::{Inputs, Presence, Snapshot};
use crate::plan::{Companion, CompanionKind, ObjectName};

#[derive(Clone)]
pub enum Creation {
    Namespace(String),
    Create(Companion),
    Update(Companion),
}

impl std::fmt::Display for Creation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Namespace(name) => write!(f, "create Namespace {name} (Pod Security: privileged)"),
            Self::Create(object) if object.kind == CompanionKind::ServiceAccount => {
                write!(f, "create {} (no rights)", object.title())
            }
            Self::Create(object) => write!(f, "create {}", object.title()),
            Self::Update(object) => write!(f, "update {} to what the file has", object.title()),
        }
    }
}

pub fn creations(inputs: &Inputs, snapshot: &Snapshot) -> Vec<Creation> {
    let namespaces = snapshot.namespaces.iter().filter(|(_, namespace)| matches!(namespace, Ok(None)));
    let objects = snapshot.objects.iter().filter_map(|(object, presence)| match (presence, inputs.companion(object)) {
        (Ok(Presence::Absent), Some(companion)) => Some(Creation::Create(companion.clone())),
        (Ok(Presence::Differs { .. }) | Err(_), Some(companion)) => Some(Creation::Update(companion.clone())),
        (Ok(Presence::Absent), None) if object.kind == CompanionKind::ServiceAccount => {
            let ObjectName { namespace, name, .. } = object;
            Some(Creation::Create(Companion::rightless_account(namespace, name)))
        }
        _ => None,
    });
    namespaces.map(|(name, _)| Creation::Namespace(name.clone())).chain(objects).collect()
}
