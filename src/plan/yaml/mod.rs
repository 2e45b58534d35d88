//! The only module that uses serde_yaml.

mod limits;
mod parse;
mod tree;

pub use parse::parse;
pub use tree::{Content, Scalar, Tree};

use serde::de::DeserializeSeed;

/// Feeds each document of a large file to `seed`, without building a tree of it.
pub fn each_document<'de, S>(text: &'de str, seed: &mut S) -> Result<(), String>
where
    for<'s> &'s mut S: DeserializeSeed<'de, Value = ()>,
{
    serde_yaml::Deserializer::from_str(text)
        .try_for_each(|document| (&mut *seed).deserialize(document))
        .map_err(|error| error.to_string())
}
