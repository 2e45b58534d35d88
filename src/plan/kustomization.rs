//! What a kustomization says of the files beside it. We do not build it, so we must not seem to.

use super::yaml::{self, Tree};
use super::{CompanionKind, Fault, Source};
use crate::text::{clipped, shell_word, some_of};
use std::path::{Path, PathBuf};

/// The fields that change nothing of what is in the files.
const HARMLESS: [&str; 7] = ["apiVersion", "kind", "metadata", "resources", "bases", "generatorOptions", "sortOptions"];

pub fn is_one(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_ascii_lowercase();
    ["kustomization.yaml", "kustomization.yml", "kustomization"].iter().any(|known| name == *known)
}

fn folder_of(file: &str) -> &Path {
    Path::new(file).parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The command that builds it.
pub fn hint(file: &str) -> String {
    format!("kubectl kustomize {} | nodeturn … -f -", shell_word(&folder_of(file).to_string_lossy()))
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Drops the sources that a kustomization among them does not list. `named` are the paths given to `-f`.
pub fn honour(sources: &mut Vec<Source>, named: &[PathBuf]) -> Vec<Fault> {
    let named: Vec<PathBuf> = named.iter().map(|path| real(path)).collect();
    let is_named = |file: &str| named.contains(&real(Path::new(file)));
    let found = sources.iter().filter(|source| is_one(Path::new(&source.name)));
    let parsed =
        found.filter_map(|source| Some((source.name.clone(), yaml::parse(&source.text).0.into_iter().next()?)));
    let mut faults = Vec::new();
    for (file, tree) in parsed.collect::<Vec<_>>() {
        let folder = folder_of(&file);
        let entries = ["resources", "bases"].iter().filter_map(|key| tree.get(key)).flat_map(Tree::items);
        let listed: Vec<(&str, PathBuf)> =
            entries.filter_map(Tree::text).map(|entry| (entry, real(&folder.join(entry)))).collect();
        let paths: Vec<PathBuf> = sources.iter().map(|source| real(Path::new(&source.name))).collect();
        let unread = listed.iter().filter(|(_, path)| path.exists() && !paths.iter().any(|it| it.starts_with(path)));
        faults.extend(unbuilt(&tree, unread.map(|(entry, _)| *entry)).map(|cause| {
            Fault::warning("kustomization", cause, format!("To have it built: {}", hint(&file))).in_file(&file)
        }));
        // A file that is named by itself is meant. One that came with the kustomization, as by `*.yaml`, may not be.
        let is_left_out = |source: &mut Source| {
            real(folder_of(&source.name)) == real(folder)
                && source.name != file
                && (is_named(&file) || !is_named(&source.name))
                && !listed.iter().any(|(_, path)| *path == real(Path::new(&source.name)))
        };
        for source in sources.extract_if(.., is_left_out) {
            let name = Path::new(&source.name).file_name().unwrap_or_default().to_string_lossy();
            if would_be_applied(&source) && !mentions(&tree, &name) {
                let remedy = format!("Run what it builds: {}. Or name each file to run with -f FILE.", hint(&file));
                let fault = Fault::error("kustomization", format!("{file} leaves this file out"), remedy);
                faults.push(fault.in_file(&source.name));
            }
        }
    }
    faults
}

/// What of it has no effect here.
fn unbuilt<'a>(tree: &Tree, unread: impl Iterator<Item = &'a str>) -> Option<String> {
    let fields = tree.entries().iter().filter_map(|(key, value)| match (key.text()?, value.text()) {
        (key, _) if HARMLESS.contains(&key) || value.is_null() => None,
        ("namespace", Some(name)) => Some(format!("the namespace {}", clipped(name, 63))),
        (key, _) => Some(format!("`{}`", clipped(key, 40))),
    });
    let ignored = some_of(fields.chain(unread.map(|entry| format!("the resource {}", clipped(entry, 80)))), 6);
    (!ignored.is_empty()).then(|| format!("nodeturn does not build a kustomization, and so ignores {ignored}"))
}

fn would_be_applied(source: &Source) -> bool {
    let is_ours = |kind: &str| {
        ["Plan", "PlanList", "List"].contains(&kind) || CompanionKind::ALL.iter().any(|known| known.name() == kind)
    };
    yaml::parse(&source.text).0.iter().any(|document| document.get("kind").and_then(Tree::text).is_some_and(is_ours))
}

/// As a patch does, or a generator's `KEY=FILE`.
fn mentions(tree: &Tree, file: &str) -> bool {
    let is_it = |text: &str| text.rsplit('=').next().is_some_and(|path| path.trim_start_matches("./") == file);
    let mut below = tree.items().iter().chain(tree.entries().iter().map(|(_, value)| value));
    tree.text().is_some_and(is_it) || below.any(|tree| mentions(tree, file))
}
