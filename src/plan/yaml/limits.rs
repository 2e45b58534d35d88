//! Refuses a file that is too deep, or too large once its aliases are expanded.
//!
//! serde_yaml holds a whole document in memory before it reports anything, and takes quadratic time
//! over deep nesting. So the limits are checked first, on a stream of events.

use crate::plan::Fault;
use granit_parser::{ErrorKind, Event, Parser};
use std::collections::HashMap;

pub const DEPTH: usize = 64;
const EXPANDED_BYTES: usize = 16 << 20;
/// What a value counts for beside its text when an alias repeats it, so that tiny values add up too.
const VALUE_BYTES: usize = 16;

#[derive(Clone, Copy, Default)]
struct Extent {
    bytes: usize,
    depth: usize,
}

pub fn too_deep() -> Fault {
    let message = format!("the file nests deeper than the limit of {DEPTH} levels");
    Fault::error("limit", message, "Look for an unclosed bracket, or an alias inside its own anchor.")
}

pub fn too_large() -> Fault {
    let message = "the file is larger than the limit of 16 MiB once its aliases are expanded";
    Fault::error("limit", message, "Use fewer aliases of large values.")
}

/// A syntax error ends the check without a fault; the real parse reports it.
pub fn check(text: &str) -> Option<Fault> {
    let mut anchors: HashMap<usize, Extent> = HashMap::new();
    let mut open: Vec<(usize, Extent)> = Vec::new();
    let mut total = text.len();
    for event in Parser::new_from_str(text) {
        let (event, span) = match event {
            Ok(event) => event,
            Err(error) => {
                let deep = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
                return deep.then(|| too_deep().at(error.marker().line()));
            }
        };
        let (anchor, extent) = match event {
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                open.push((anchor, Extent { bytes: VALUE_BYTES, depth: 1 }));
                if open.len() > DEPTH {
                    return Some(too_deep().at(span.start.line()));
                }
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop()?,
            Event::Scalar(value, _, anchor, _) => (anchor, Extent { bytes: value.len() + VALUE_BYTES, depth: 0 }),
            Event::Alias(anchor) => {
                // An anchor that is not closed yet would expand without end.
                let extent = anchors.get(&anchor).copied().unwrap_or(Extent { bytes: 0, depth: DEPTH + 1 });
                total += extent.bytes;
                if open.len() + extent.depth > DEPTH {
                    return Some(too_deep().at(span.start.line()));
                }
                if total > EXPANDED_BYTES {
                    return Some(too_large().at(span.start.line()));
                }
                (0, extent)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, extent);
        }
        if let Some((_, parent)) = open.last_mut() {
            parent.bytes += extent.bytes;
            parent.depth = parent.depth.max(extent.depth + 1);
        }
    }
    None
}
