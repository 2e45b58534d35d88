//! `--junit`, `--summary` and `--log-dir`.

use super::ending::{Closing, state_after};
use super::markdown::{block, plain, table};
use super::record::{Fate, Record};
use crate::objects::names::fingerprint;
use crate::text::{clipped, harmless, span};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Forges cut a summary off at a megabyte.
const MOST_ROWS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct ArtifactPaths {
    pub junit: Option<PathBuf>,
    pub summary: Option<PathBuf>,
    pub log_dir: Option<PathBuf>,
}

/// Opened before the run, so that a bad path is refused before the first node.
#[derive(Default)]
pub struct Artifacts {
    junit: Option<(PathBuf, File)>,
    summary: Option<(PathBuf, File)>,
    log_dir: Option<PathBuf>,
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("{} cannot be written: {error}", path.display())
}

impl Artifacts {
    pub fn open(paths: &ArtifactPaths) -> Result<Self, String> {
        let open = |path: &PathBuf| File::create(path).map(|file| (path.clone(), file)).map_err(unwritable(path));
        if let Some(folder) = &paths.log_dir {
            let trial = folder.join(".nodeturn");
            let tried =
                fs::create_dir_all(folder).and_then(|()| File::create(&trial)).and_then(|_| fs::remove_file(&trial));
            tried.map_err(unwritable(folder))?;
        }
        Ok(Self {
            junit: paths.junit.as_ref().map(open).transpose()?,
            summary: paths.summary.as_ref().map(open).transpose()?,
            log_dir: paths.log_dir.clone(),
        })
    }

    /// Appends to `PLAN_NODE.log`, so that a resumed run adds to what is there.
    pub(super) fn log(&mut self, plan: &str, node: &str, line: &str) -> Result<(), String> {
        let Some(folder) = &self.log_dir else { return Ok(()) };
        let safe: String = node
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' })
            .take(150)
            .collect();
        let path = folder.join(if safe == node {
            format!("{plan}_{node}.log")
        } else {
            format!("{plan}_{safe}-{}.log", fingerprint(&[node]))
        });
        let written = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|mut file| file.write_all(format!("{}\n", harmless(line)).as_bytes()));
        // One complaint is enough, and a full disk must not stop an upgrade.
        written.inspect_err(|_| self.log_dir = None).map_err(unwritable(&path))
    }

    /// Returns what could not be written.
    pub(super) fn close(&mut self, record: &Record, closing: &Closing) -> Vec<String> {
        let write = |(path, mut file): (PathBuf, File), text: String| {
            file.write_all(text.as_bytes()).map_err(unwritable(&path)).err()
        };
        let junit = self.junit.take().and_then(|file| write(file, junit(record, closing)));
        junit.into_iter().chain(self.summary.take().and_then(|file| write(file, summary(record, closing)))).collect()
    }
}

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// XML has no way to write U+FFFE and U+FFFF.
fn xml(text: &str) -> String {
    harmless(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn junit(record: &Record, closing: &Closing) -> String {
    let mut report = Report::new(if closing.simulated { "nodeturn (simulated)" } else { "nodeturn" });
    report.set_time(closing.took);
    for plan in &record.plans {
        let mut suite = TestSuite::new(plan.name.as_str());
        suite.add_property(("version", plan.version.as_str()));
        for (node, fate) in &plan.nodes {
            let (mut status, took) = match fate {
                Fate::Done { seconds } => (TestCaseStatus::success(), *seconds),
                Fate::Failed(failed) => (TestCaseStatus::non_success(NonSuccessKind::Failure), failed.seconds),
                _ => (TestCaseStatus::skipped(), 0.0),
            };
            status.set_message(xml(&outcome(fate)));
            if let Fate::Failed(failed) = fate {
                status
                    .set_type(failed.phase.name())
                    .set_description(failed.log.iter().map(|line| xml(line)).collect::<Vec<_>>().join("\n"));
            }
            let mut case = TestCase::new(xml(node), status);
            case.set_classname(plan.name.as_str()).set_time(seconds(took));
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    // Without this, a run that was refused would read as all green.
    if let Some(error) = &closing.error {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(xml(error));
        let mut suite = TestSuite::new("nodeturn");
        suite.add_test_case(TestCase::new("run", status));
        report.add_test_suite(suite);
    }
    report.to_string().unwrap_or_default()
}

fn outcome(fate: &Fate) -> String {
    match fate {
        Fate::NotStarted => "not started".into(),
        Fate::Unfinished => "in flight when the run ended".into(),
        Fate::Skipped(reason) => format!("skipped: {reason}"),
        Fate::Done { seconds: took } => format!("done in {}", span(seconds(*took))),
        Fate::Failed(failed) => format!("{}: {}", failed.headline(), failed.message),
    }
}

fn summary(record: &Record, closing: &Closing) -> String {
    let mut blocks =
        vec!["## nodeturn".to_owned(), format!("**{}** (exit code {})", plain(&closing.summary()), closing.exit_code)];
    blocks.extend(closing.error.iter().cloned().chain(closing.reasons()).map(|reason| format!("- {}", plain(&reason))));
    for (plan, node, failed) in record.failures().take(MOST_ROWS / 10) {
        blocks.push(format!("### {} {}", plain(node), failed.headline()));
        blocks.push(format!("Cause: {}. {}", plain(&failed.message), state_after(plan, failed)));
        blocks.extend((!failed.log.is_empty()).then(|| block(&failed.log)));
    }
    for plan in record.plans.iter().filter(|plan| !plan.nodes.is_empty()) {
        blocks.push(format!("### Plan {} to {}", plain(&plan.name), plain(&plan.version)));
        blocks.push(table(
            ["Node", "Result"],
            plan.nodes.iter().take(MOST_ROWS).map(|(node, fate)| [node.to_string(), clipped(&outcome(fate), 200)]),
        ));
        blocks.extend(
            (plan.nodes.len() > MOST_ROWS).then(|| format!("And {} more nodes.", plan.nodes.len() - MOST_ROWS)),
        );
    }
    blocks.join("\n\n") + "\n"
}
