//! `apply`: the preview, the question, the rollout, and a report however it ends.

use super::args::{Apply, Global, PreviewFormat};
use super::dispatch::program_name;
use super::exit::{Exit, Fatal};
use super::interrupts::Interrupts;
use super::place::{Place, on_cluster};
use super::question::Question;
use super::{preview, validate};
use crate::report::ending::Closing;
use crate::report::preview::ClusterName;
use crate::report::{ArtifactPaths, Artifacts, Manner, Reporter, terminal};
use crate::rollout::{Duty, Tally};
use crate::runner::{self, Ending, Hooks, Prepared, RunError, Session};
use crate::text::{shell_word, some_of};
use std::rc::Rc;
use tokio::time::Instant;

struct Run<'a> {
    args: &'a Apply,
    global: &'a Global,
    reporter: Rc<Reporter>,
    ending: Option<Ending>,
    /// When the question was answered.
    started: Option<Instant>,
}

pub async fn run(args: &Apply, global: &Global) -> Result<Exit, Fatal> {
    if args.preview.output == PreviewFormat::Markdown {
        return Err(Fatal::new(
            Exit::Usage,
            "-o markdown is for a preview",
            "Add --dry-run, or use --summary FILE for a report of the run.",
        ));
    }
    let simulated = args.preview.simulation.simulate.is_some();
    let json = args.preview.output == PreviewFormat::Json;
    let manner = Manner { json, quiet: global.quiet, verbose: global.verbose > 0, follow: args.follow, simulated };
    let mut run = Run { args, global, reporter: Rc::new(Reporter::new(manner)), ending: None, started: None };
    let result = run.all_the_way().await;
    let exit = result.as_ref().map_or_else(|fatal| fatal.exit, |exit| *exit);
    let closing = Closing {
        ending: run.ending.as_ref(),
        exit_code: exit.code(),
        error: result.as_ref().err().map(|fatal| fatal.message.clone()),
        took: run.started.map(|started| started.elapsed()).unwrap_or_default(),
        simulated,
        again: same_command(),
        connection: global.connection.as_words(),
    };
    run.reporter.close(&closing, run.started.is_some() && exit != Exit::Locked);
    result
}

impl Run<'_> {
    async fn all_the_way(&mut self) -> Result<Exit, Fatal> {
        let Self { args, global, .. } = *self;
        let flags = &args.artifacts;
        let paths = ArtifactPaths {
            junit: flags.junit.clone(),
            summary: flags.summary.clone(),
            log_dir: flags.log_dir.clone(),
        };
        let artifacts = Artifacts::open(&paths).map_err(|cause| {
            Fatal::new(Exit::Usage, cause, "Give a path in a folder that exists and can be written.")
        })?;
        self.reporter.write_to(artifacts);
        // Reading stdin may block for ever, so signals keep their default effect until it is done.
        let bundle = validate::accept(preview::load(&args.preview, global)?, global)?;
        let mut interrupts = Interrupts::listen()?;
        let mut request = preview::request(&args.preview, bundle);
        request.wishes.will_apply = true;
        request.wishes.limits.follow_logs = args.follow || flags.log_dir.is_some();
        let question = Question::unless(args.yes || args.preview.simulation.simulate.is_some())?;
        let (place, cluster, prepared) =
            interrupts.before_start(preview::look(&args.preview, global, &request)).await?;
        self.ending = Some(Ending::before(&prepared.preview));
        self.reporter.expect(&prepared.preview);
        self.show(&cluster, &prepared, question.is_some())?;
        let duty = match refusal(&prepared) {
            Some(refusal) => prepared.preview.duty_despite_refusal().ok_or(refusal)?,
            None => Duty::RollOut,
        };
        if let Some(question) = question.filter(|_| prepared.preview.has_work()) {
            interrupts.before_start(question.ask(format!("Roll this out on {}?", cluster.text))).await?;
        }
        let exit = self.roll_out(place, &cluster, &prepared, duty, &mut interrupts).await?;
        if duty == Duty::RollOut || !matches!(exit, Exit::Done | Exit::NodesLeft) {
            return Ok(exit);
        }
        // What was found may have come from the very nodes that are now back.
        let (place, cluster, prepared) =
            interrupts.before_start(preview::look(&args.preview, global, &request)).await?;
        self.show(&cluster, &prepared, false)?;
        refusal(&prepared).map_or(Ok(()), Err)?;
        let first = self.ending.replace(Ending::before(&prepared.preview));
        let exit = self.roll_out(place, &cluster, &prepared, Duty::RollOut, &mut interrupts).await;
        for (first, second) in
            first.iter().flat_map(|first| &first.0).zip(self.ending.iter().flat_map(|second| &second.0))
        {
            let done = first.tally.get().done;
            second.tally.update(|tally| Tally {
                done: tally.done + done,
                skipped: tally.skipped.saturating_sub(done),
                ..tally
            });
        }
        exit
    }

    fn show(&self, cluster: &ClusterName, prepared: &Prepared, will_ask: bool) -> Result<(), Fatal> {
        let preview = &prepared.preview;
        if !self.global.quiet || will_ask || preview.is_refused() {
            let text = preview::view(&self.args.preview, self.global, cluster, prepared).text();
            // Whoever is asked must see what about, even if stdout goes elsewhere.
            let is_hidden = will_ask && !std::io::IsTerminal::is_terminal(&std::io::stdout());
            if self.args.preview.output == PreviewFormat::Json || is_hidden {
                terminal::err(&text);
            } else if !terminal::out(&text) {
                return Err(Fatal::new(
                    Exit::CLOSED_STDOUT,
                    "stdout is closed, so nothing was started",
                    "Keep the pipe open, or send the output to a file.",
                ));
            }
        }
        Ok(())
    }

    async fn roll_out(
        &mut self,
        place: Place,
        cluster: &ClusterName,
        prepared: &Prepared,
        duty: Duty,
        interrupts: &mut Interrupts,
    ) -> Result<Exit, Fatal> {
        let flags = &self.args.preview.rollout;
        let started = *self.started.get_or_insert_with(Instant::now);
        let ending = self.ending.get_or_insert_with(|| Ending::before(&prepared.preview));
        // A rehearsal must not run the operator's commands: they act on the real world.
        let real = |command: &Option<String>| command.clone().filter(|_| !cluster.simulated);
        let hooks = Hooks {
            before_node: real(&flags.before_node),
            check: real(&flags.check),
            limit: flags.hook_timeout.unwrap_or(flags.node_timeout),
        };
        let run = runner::Apply {
            preview: &prepared.preview,
            options: self.args.preview.job.options(),
            hooks,
            lock_timeout: flags.lock_timeout,
            duty,
        };
        let deadline =
            flags.timeout.filter(|timeout| !timeout.is_zero()).and_then(|timeout| started.checked_add(timeout));
        if self.reporter.is_animated() {
            terminal::err("");
        }
        let result = on_cluster!(place, place => {
            let session = Session::new(place, identity(), interrupts.halts(), self.reporter.clone());
            interrupts.supervise(&self.reporter, deadline, cluster.simulated, Box::pin(runner::apply(&session, &run, ending))).await
        });
        let tally = ending.tally();
        match (result, interrupts.first.get()) {
            (Some(Err(error)), _) if !matches!(error, RunError::Halted) => Err(Fatal::of_run(error, &cluster.text)),
            (_, Some(interrupted)) => Ok(interrupted),
            _ if tally.failed > 0 => Ok(Exit::NodeFailed),
            _ if tally.remaining > 0 => Ok(Exit::NodesLeft),
            _ => Ok(Exit::Done),
        }
    }
}

fn refusal(prepared: &Prepared) -> Option<Fatal> {
    let errors = prepared.preview.findings.iter().filter(|finding| finding.is_error());
    let checks: std::collections::BTreeSet<String> = errors.map(|finding| finding.check.name()).collect();
    let remedy = format!(
        "Fix what is listed above. To go ahead regardless: --allow {}",
        Vec::from_iter(checks.clone()).join(",")
    );
    let message = format!("preflight refused the run ({})", some_of(&checks, 20));
    (!checks.is_empty()).then(|| Fatal::new(Exit::Refused, message, remedy))
}

/// Says who holds the lock, and tells this run from every other.
pub fn identity() -> String {
    let user =
        std::env::var("USER").ok().filter(|user| !user.is_empty()).map(|user| format!("{user}@")).unwrap_or_default();
    format!(
        "{user}{} (pid {}, run {:08x})",
        gethostname::gethostname().to_string_lossy(),
        std::process::id(),
        fastrand::u32(..)
    )
}

/// The command line again, without the values that may be secret.
fn same_command() -> String {
    let mut words = vec![program_name().to_owned()];
    let mut flag = String::new();
    for argument in std::env::args_os().skip(1) {
        let argument = argument.to_string_lossy();
        let (prefix, value) = match argument.split_once('=') {
            Some((name, value)) if name.starts_with("--") => {
                name.clone_into(&mut flag);
                (format!("{name}="), value)
            }
            _ => (String::new(), &*argument),
        };
        words.push(match flag.as_str() {
            "--var" => format!("{prefix}{}=…", shell_word(value.split('=').next().unwrap_or_default())),
            "--before-node" | "--check" => format!("{prefix}…"),
            _ => format!("{prefix}{}", shell_word(value)),
        });
        flag = argument.into_owned();
    }
    words.join(" ")
}
