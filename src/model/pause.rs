//! Someone's order that a plan start no more nodes.

use super::Note;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pause {
    pub by: String,
    pub reason: Option<String>,
    pub since: Option<Timestamp>,
}

/// One that cannot be read is a pause all the same.
impl From<&Note> for Pause {
    fn from(note: &Note) -> Self {
        note.read().unwrap_or_default()
    }
}
