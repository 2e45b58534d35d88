//! Reads the output of `kubectl get nodes,pods,pdb,ds,pv,ns,deploy -A`, trimming each object as it goes by.

use super::Model;
use crate::model::{Budget, DaemonSets, Node, Pod, Wire, Workloads};
use crate::plan::{decode, yaml};
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read};
use std::rc::Rc;

#[derive(Default)]
struct Objects {
    nodes: Vec<Node>,
    pods: Vec<Pod>,
    budgets: Vec<Budget>,
    daemon_sets: DaemonSets,
    details: Workloads,
}

impl Objects {
    fn add(&mut self, mut object: Wire) {
        // The model goes by UID, which a snapshot written by hand may lack.
        if object.metadata.uid.is_empty() {
            object.metadata.uid = format!("{}/{}", object.metadata.namespace, object.metadata.name);
        }
        match object.kind.as_str() {
            "Node" => self.nodes.push(object.into()),
            "Pod" => self.pods.push(object.into()),
            "PersistentVolume" => self.details.note_volume(object),
            "Namespace" => self.details.note_namespace(object),
            "Deployment" => self.details.note_deployment(object),
            "PodDisruptionBudget" => self.budgets.push(object.into()),
            "DaemonSet" => self.daemon_sets.extend([(object.metadata.namespace.into(), object.metadata.name.into())]),
            _ => {}
        }
    }
}

pub fn read_snapshot(input: impl Read, now: jiff::Timestamp) -> Result<Rc<RefCell<Model>>, String> {
    let Objects { nodes, pods, budgets, daemon_sets, details } = read(input)?;
    if nodes.is_empty() {
        return Err("it holds no list of nodes".into());
    }
    // An absent kind and an empty one look alike, and neither may count as a check that passed.
    let lacks = |kind: &str| format!("the snapshot holds no {kind}");
    let workloads = Workloads {
        pods: if pods.is_empty() { Err(lacks("pods")) } else { Ok(Workloads::by_node(pods)) },
        budgets: if budgets.is_empty() { Err(lacks("disruption budgets")) } else { Ok(budgets.into_iter().collect()) },
        daemon_sets: if daemon_sets.is_empty() { Err(lacks("DaemonSets")) } else { Ok(daemon_sets) },
        unseen_volumes: details.catalogue.volumes.is_empty().then(|| lacks("PersistentVolumes")),
        ..details
    };
    let model = Model::new(nodes, workloads, now);
    model.borrow_mut().is_saved = true;
    Ok(model)
}

fn read(input: impl Read) -> Result<Objects, String> {
    let unreadable = |error: std::io::Error| format!("it cannot be read: {error}");
    let mut file = BufReader::new(input);
    let mut objects = Objects::default();
    if is_json(file.fill_buf().map_err(unreadable)?) {
        read_json(file, &mut objects)
            .map_err(|error| format!("it is not valid JSON of Kubernetes objects: {}", unquoted(&error.to_string())))?;
        return Ok(objects);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    let text = decode(&bytes).map_err(|fault| fault.message)?;
    yaml::each_document(&text, &mut objects)
        .map_err(|error| format!("it is not valid YAML of Kubernetes objects: {}", unquoted(&error.to_string())))?;
    Ok(objects)
}

/// The file may hold several lists, one after another.
fn read_json(file: impl Read, objects: &mut Objects) -> serde_json::Result<()> {
    let mut json = serde_json::Deserializer::from_reader(file);
    while json.end().is_err() {
        objects.deserialize(&mut json)?;
    }
    Ok(())
}

/// serde quotes text that it did not expect, and the wrong file may be a secret one.
fn unquoted(message: &str) -> String {
    let ends = message.split_once('"').and_then(|(before, rest)| Some((before, rest.rsplit_once('"')?.1)));
    ends.map_or(message.to_owned(), |(before, after)| format!("{before}…{after}"))
}

fn is_json(start: &[u8]) -> bool {
    start.trim_ascii_start().strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""))
}

/// A document: a `List`, or its `items`.
impl<'de> DeserializeSeed<'de> for &mut Objects {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Objects {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a List with items")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                map.next_value_seed(&mut *self)?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(object) = items.next_element()? {
            self.add(object);
        }
        Ok(())
    }
}
