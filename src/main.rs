//! nodeturn takes Kubernetes nodes through an upgrade, each in its turn. `docs/architecture.md` maps the code.

mod cli;
mod cluster;
mod drain;
mod job;
mod objects;
mod plan;
mod preflight;
mod report;
mod rollout;
mod runner;
mod text;

fn main() -> std::process::ExitCode {
    cli::main()
}
