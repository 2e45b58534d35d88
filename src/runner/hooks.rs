//! `--before-node` and `--check`.

use super::logs::Tail;
use crate::engine::Reply;
use crate::model::{Failure, FailureReport, Hook, HookEnd};
use crate::plan::Target;
use rustix::process::{Pid, Signal, kill_process_group};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

/// How long output is still read after the command has ended; a child of its may hold the pipe.
const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Default)]
pub struct Hooks {
    pub before_node: Option<String>,
    pub check: Option<String>,
    pub limit: Duration,
}

/// Kills the command with all that it started, unless it ended by itself.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Hooks {
    pub(super) async fn run(&self, hook: Hook, target: &Target, node: &str) -> Reply {
        let script = match hook {
            Hook::BeforeNode => &self.before_node,
            Hook::Check => &self.check,
        };
        let Some(script) = script else { return Reply::Done };
        let failed = |end, exit_code, log| {
            Reply::HookFailed(Box::new(FailureReport {
                failure: Failure::Hook { hook, end },
                exit_code,
                job: None,
                log,
            }))
        };
        let id = &target.plan.id;
        let mut command = Command::new("sh");
        command
            .arg("-c")
            .arg(format!("exec 2>&1\n{script}"))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command.envs([("NODETURN_NODE", node), ("NODETURN_PLAN", &id.name), ("NODETURN_NAMESPACE", &id.namespace)]);
        command.envs([("NODETURN_VERSION", target.version.as_str()), ("NODETURN_HASH", &target.hash)]);
        // In a group of its own, so that the first Ctrl-C leaves a running check alone.
        let mut child = match command.process_group(0).spawn() {
            Ok(child) => child,
            Err(error) => return failed(HookEnd::NotStarted { error: error.to_string() }, None, Vec::new()),
        };
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let mut tail = Tail::default();
        let output = child.stdout.take();
        let status = {
            let mut reading = std::pin::pin!(read_lines(output, &mut tail));
            let mut has_read_all = false;
            let mut deadline = std::pin::pin!(sleep(self.limit));
            let status = loop {
                tokio::select! {
                    status = child.wait() => break Some(status),
                    () = &mut deadline => break None,
                    () = &mut reading, if !has_read_all => has_read_all = true,
                }
            };
            if !has_read_all {
                let _ = timeout(LAST_WORDS, reading).await;
            }
            status
        };
        let Some(status) = status else {
            return failed(HookEnd::TimedOut(self.limit), None, tail.lines());
        };
        group.0 = None;
        match status {
            Ok(status) if status.success() => Reply::Done,
            Ok(status) => failed(HookEnd::Failed(status), status.code(), tail.lines()),
            Err(error) => failed(HookEnd::Lost { error: error.to_string() }, None, tail.lines()),
        }
    }
}

async fn read_lines(output: Option<impl AsyncRead + Unpin>, tail: &mut Tail) {
    let Some(mut output) = output.map(BufReader::new) else { return };
    let mut line = Vec::new();
    while (&mut output).take(8 << 10).read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
        tail.push(String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end().to_owned());
    }
}
