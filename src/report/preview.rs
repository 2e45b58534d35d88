//! The preview as text, and the summing-up that it shares with Markdown.

use super::terminal::{bold, cyan, dim, green, red, severity, wrapped};
use crate::cluster::channel::without_credentials;
use crate::plan::{Expect, Release};
use crate::preflight::{Finding, PlanPreview, Preview};
use crate::rollout::{Prospect, Reason};
use crate::text::{counted, harmless, some_of, span};
use std::collections::{BTreeMap, BTreeSet};

/// Beyond these a fleet is summed up, unless the full list is asked for.
const MOST_ROWS: usize = 30;
const MOST_NAMES: usize = 6;
const MOST_BRAKES: usize = 3;
const MOST_FINDINGS: usize = 40;

pub struct View<'a> {
    pub preview: &'a Preview,
    pub cluster: &'a ClusterName,
    /// Plans that keep an unfinished run's version.
    pub pinned: &'a [String],
    pub full: bool,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct ClusterName {
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub simulated: bool,
    pub context: Option<String>,
    pub server: Option<String>,
}

/// One node that is upgraded.
pub struct Row {
    pub wave: usize,
    pub node: String,
    pub detail: String,
}

impl View<'_> {
    fn most(&self, limit: usize) -> usize {
        if self.full { usize::MAX } else { limit }
    }

    /// "v1.33.4+k3s1 → v1.34.3+k3s1, 2 at a time".
    pub(super) fn headline(&self, plan: &PlanPreview) -> String {
        let from: BTreeSet<&str> = plan.forecast.candidates().map(|node| node.kubelet_version.as_str()).collect();
        let from = match plan.rules.kubelet_version.is_some() && !from.is_empty() {
            true => format!("{} → ", some_of(from, 3)),
            false => "version ".into(),
        };
        format!("{from}{}, {} at a time", plan.target.version, plan.forecast.cap)
    }

    /// What happens to each node, and what shapes the rollout.
    pub(super) fn facts(&self, plan: &PlanPreview) -> Vec<(&'static str, String)> {
        let rules = &plan.rules;
        let proof = match (rules.kubelet_version.is_some(), rules.settings.expect == Some(Expect::Reboot)) {
            (_, true) => "await reboot",
            (true, _) => "verify version",
            _ => "verify",
        };
        let steps = [
            rules.limits.before_node_hook.then(|| "--before-node".into()),
            rules.cordon.then(|| "pull".into()),
            rules.prepare_image.as_ref().map(|_| "prepare".into()),
            rules.cordon.then(|| "cordon".into()),
            rules.drain.as_ref().map(|drain| format!("drain (up to {})", span(drain.timeout))),
            Some("upgrade".to_owned()),
            Some(proof.into()),
            rules.cordon.then(|| "uncordon".into()),
            (!rules.soak.is_zero()).then(|| format!("soak {}", span(rules.soak))),
            rules.limits.check_hook.then(|| "--check".into()),
        ];
        let mut facts =
            vec![("Image", rules.image.clone()), ("Steps", steps.into_iter().flatten().collect::<Vec<_>>().join(", "))];
        if let Release::Channel(url) = &plan.target.plan.release {
            let is_pinned = self.pinned.contains(&rules.id.name);
            let kept = if is_pinned { " (its answer to the unfinished run is kept; --to overrides that)" } else { "" };
            facts.push(("Channel", format!("{}{kept}", without_credentials(url))));
        }
        let tolerated = rules.settings.max_failures.map(|share| share.of(plan.forecast.selected));
        let takes_workers = plan.forecast.candidates().any(|node| !node.is_control_plane());
        let shape = [
            rules
                .settings
                .canary
                .filter(|first| *first > 0)
                .map(|first| format!("a canary of {} first", counted(first, "node"))),
            rules.settings.group_by.as_ref().map(|label| format!("one {label} at a time")),
            rules.servers_version.as_ref().filter(|_| takes_workers).map(|_| "workers after the control plane".into()),
            tolerated.map(|most| format!("tolerates {}", counted(most, "failure"))),
            rules.rerun.as_ref().map(|id| {
                if id.is_empty() { "takes done nodes again" } else { "goes on with an unfinished --rerun" }.into()
            }),
        ];
        let shape: Vec<String> = shape.into_iter().flatten().collect();
        facts.extend((!shape.is_empty()).then(|| ("Shape", shape.join("; "))));
        facts.extend(plan.forecast.brakes.iter().take(self.most(MOST_BRAKES)).map(|why| ("Slowed", why.clone())));
        facts.extend(
            (!plan.out_of_turn.is_empty())
                .then(|| ("Deletes", format!("out-of-turn Job {}", some_of(&plan.out_of_turn, 3)))),
        );
        let handed_back = &plan.forecast.handed_back;
        facts.extend(
            (!handed_back.is_empty())
                .then(|| ("Frees", format!("{}, left by an earlier run", some_of(handed_back, 6)))),
        );
        facts
    }

    /// The rows that are shown, and a sentence on the rest.
    pub(super) fn rows(&self, plan: &PlanPreview) -> (Vec<Row>, Option<String>) {
        let row = |prospect: &Prospect| {
            let node = &prospect.node;
            let leaving = plan.pods.get(&node.name).map(|pods| pods.evict.len());
            let details = [
                plan.rules.group_of(node).map(str::to_owned),
                plan.rules
                    .drain
                    .as_ref()
                    .map(|_| format!("{} to evict", counted(leaving.unwrap_or(0), "pod")))
                    .filter(|_| plan.has_seen_pods),
                (prospect.reason != Reason::Pending).then(|| prospect.reason.name().to_owned()),
                plan.scene.drain_blocked.contains(&node.name).then(|| "drain blocked".into()),
                plan.rules.is_own_node(&node.name).then(|| "runs nodeturn".into()),
                (plan.rules.cordon && node.unschedulable && node.cordon_mark().is_none())
                    .then(|| "stays cordoned".into()),
            ];
            Row {
                wave: prospect.wave.unwrap_or(0),
                node: node.name.to_string(),
                detail: details.into_iter().flatten().collect::<Vec<_>>().join(", "),
            }
        };
        let rows: Vec<Row> = plan.forecast.upgrades().take(self.most(MOST_ROWS)).map(row).collect();
        let more = plan.forecast.upgrades().count() - rows.len();
        let last_wave = plan.forecast.upgrades().filter_map(|prospect| prospect.wave).max().unwrap_or(0);
        (
            rows,
            (more > 0)
                .then(|| format!("and {} up to wave {last_wave}; --all-nodes lists them", counted(more, "more node"))),
        )
    }

    /// The nodes that get no Job, by reason.
    pub(super) fn left_out(&self, plan: &PlanPreview) -> Vec<(String, String)> {
        let mut by_reason: BTreeMap<Reason, Vec<&str>> = BTreeMap::new();
        for prospect in plan.forecast.prospects.iter().filter(|prospect| prospect.wave.is_none()) {
            by_reason.entry(prospect.reason).or_default().push(&prospect.node.name);
        }
        let describe = |(reason, nodes): (Reason, Vec<&str>)| {
            let why = match reason {
                Reason::Pending | Reason::Resumed | Reason::Retry => "cannot start",
                Reason::AlreadyAtVersion => "already-at-version, only labelled",
                other => other.name(),
            };
            (format!("{why} ({})", nodes.len()), some_of(nodes, self.most(MOST_NAMES)))
        };
        by_reason.into_iter().map(describe).collect()
    }

    /// At least one of each check is shown, however many another has.
    pub(super) fn findings(&self) -> (Vec<&Finding>, Option<String>) {
        let mut of_check: BTreeMap<_, usize> = BTreeMap::new();
        let is_crowded = !self.full && self.preview.findings.len() > MOST_FINDINGS;
        let is_shown = |finding: &&Finding| {
            let count = of_check.entry((finding.check, finding.severity)).or_default();
            *count += 1;
            !is_crowded || *count <= 5
        };
        let shown: Vec<&Finding> = self.preview.findings.iter().filter(is_shown).collect();
        let more = self.preview.findings.len() - shown.len();
        (
            shown,
            (more > 0)
                .then(|| format!("and {} of the same kinds; --all-nodes lists them", counted(more, "more finding"))),
        )
    }

    pub(super) fn verdict(&self) -> String {
        let preview = self.preview;
        let errors = preview.findings.iter().filter(|finding| finding.is_error()).count();
        let prospects = || preview.plans.iter().flat_map(|plan| &plan.forecast.prospects);
        let nodes_with = |test: fn(&Prospect) -> bool| {
            prospects()
                .filter(|prospect| test(prospect))
                .map(|prospect| &prospect.node.name)
                .collect::<BTreeSet<_>>()
                .len()
        };
        let outlook = match nodes_with(|prospect| prospect.wave.is_none() && prospect.reason <= Reason::NotReady) {
            0 => "nothing found that would stop the run".to_owned(),
            left => format!("{} would be left for a later run", counted(left, "node")),
        };
        let unchecked = match preview.findings.iter().filter(|finding| !finding.checked).count() {
            0 => String::new(),
            some => format!(" {} not made.", counted(some, "check")),
        };
        let simulated = if self.cluster.simulated { " (simulated)" } else { "" };
        match (errors, preview.has_work()) {
            (0, false) => format!("Nothing to do.{unchecked}{simulated}"),
            (0, true) => {
                let nodes = counted(nodes_with(|prospect| prospect.wave.is_some()), "node");
                format!("{nodes} to upgrade; {outlook}.{unchecked}{simulated}")
            }
            _ => format!(
                "Refused: {} would stop the run. Nothing was changed.{unchecked}{simulated}",
                counted(errors, "error")
            ),
        }
    }

    pub fn text(&self) -> String {
        let mut lines = vec![wrapped(&format!("{} {}", bold("Cluster:"), harmless(&self.cluster.text)), 2)];
        for plan in &self.preview.plans {
            lines.push(String::new());
            lines.push(wrapped(
                &format!("{} {}", bold(&format!("Plan {}:", plan.rules.id.name)), harmless(&self.headline(plan))),
                2,
            ));
            let field =
                |name: &str, value: &str| wrapped(&format!("  {} {}", dim(&format!("{name:<8}")), harmless(value)), 11);
            lines.extend(self.facts(plan).iter().map(|(name, value)| field(name, value)));
            let (rows, more) = self.rows(plan);
            let width = rows.iter().map(|row| row.node.len()).max().unwrap_or(0).min(40);
            let mut wave = 0;
            for row in rows {
                let name = if std::mem::replace(&mut wave, row.wave) == row.wave {
                    String::new()
                } else {
                    format!("Wave {wave}")
                };
                lines.push(field(&name, format!("{:<width$}  {}", row.node, row.detail).trim_end()));
            }
            lines.extend(more.map(|more| field("", &more)));
            lines.extend(self.left_out(plan).iter().map(|(why, nodes)| field("Skipped", &format!("{why}: {nodes}"))));
        }
        if !self.preview.creations.is_empty() {
            lines.push(format!("\n{}", bold("Before the first node:")));
            lines
                .extend(self.preview.creations.iter().map(|creation| format!("  {}", harmless(&creation.to_string()))));
        }
        let (findings, more) = self.findings();
        lines.extend((!findings.is_empty()).then(String::new));
        lines.extend(findings.into_iter().map(finding_text).chain(more));
        let verdict = self.verdict();
        lines.push(format!(
            "\n{}",
            wrapped(&if self.preview.is_refused() { red(&verdict) } else { green(&verdict) }, 0)
        ));
        lines.join("\n")
    }
}

fn finding_text(finding: &Finding) -> String {
    let tag = severity(finding.severity, &format!("{}[{}]", finding.severity.name(), finding.check.name()));
    let plan = finding.plan.as_ref().filter(|_| finding.checked).map(|plan| format!(" {plan}:")).unwrap_or_default();
    let message = wrapped(&format!("{tag}{} {}", bold(&plan), harmless(&finding.message)), 4);
    match finding.checked {
        true => format!("{message}\n{}", wrapped(&format!("  {} {}", cyan("→"), harmless(&finding.remedy)), 4)),
        false => message,
    }
}
