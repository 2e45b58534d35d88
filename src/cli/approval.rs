//! The file of `preview --save` and `apply --approved`.

use super::exit::{Exit, Fatal};
use crate::plan::decode;
use crate::runner::Approval;
use std::io::Read;
use std::path::Path;

/// Enough for many plans over the largest cluster.
const MOST_BYTES: u64 = 64 << 20;

pub fn save(approval: &Approval, path: &Path) -> Result<(), Fatal> {
    let unwritable = |error| {
        Fatal::new(
            Exit::Usage,
            format!("{} cannot be written: {error}", path.display()),
            "Give a path in a folder that exists.",
        )
    };
    std::fs::write(path, approval.encode() + "\n").map_err(unwritable)
}

pub fn load(path: &Path) -> Result<Approval, Fatal> {
    let (remedy, mut bytes) = ("Make it anew with `nodeturn preview --save`, and have it reviewed.", Vec::new());
    let read = std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| {
        Fatal::new(Exit::Usage, format!("the approval {} cannot be read: {error}", path.display()), remedy)
    })?;
    let approval = decode(&bytes).ok().and_then(|text| Approval::decode(&text));
    approval.ok_or_else(|| {
        Fatal::new(
            Exit::Refused,
            format!("the approval {} is damaged, edited, or from a later release", path.display()),
            remedy,
        )
    })
}
