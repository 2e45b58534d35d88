//! Files that are made from the binary. `NODETURN_UPDATE=1 cargo test --test offline generated` remakes them.

use crate::prelude::*;

#[track_caller]
fn is_current(path: &str, expected: &str) {
    if std::env::var_os("NODETURN_UPDATE").is_some() {
        std::fs::write(path, expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == expected,
        "{path} is out of date; run this test with NODETURN_UPDATE=1"
    );
}

#[test]
fn the_completions_are_current() {
    for (shell, file) in
        [("bash", "nodeturn.bash"), ("zsh", "_nodeturn"), ("fish", "nodeturn.fish"), ("powershell", "nodeturn.ps1")]
    {
        is_current(&format!("completions/{file}"), &nodeturn(&["completions", shell]).run().exits(0).stdout);
    }
}

/// Each group of flags is shown with the first command that has it.
#[test]
fn the_command_reference_is_current() {
    const MARK: &str = "<!-- The rest of this page is made from --help. -->\n";
    let overview = nodeturn(&["-h"]).run().exits(0).stdout;
    let listed = overview.split("\n\n").find(|block| block.starts_with("Commands:")).unwrap().lines().skip(1);
    let commands = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let mut page = std::fs::read_to_string("docs/commands.md").unwrap().split(MARK).next().unwrap().to_owned() + MARK;
    let mut shown: Vec<String> = Vec::new();
    for command in commands {
        let help = nodeturn(&[command, "-h"]).run().exits(0).says("Examples:").stdout;
        let blocks = help.trim_end().split("\n\n").map(|block| match block.lines().next().unwrap().strip_suffix(':') {
            Some(heading) if heading != "Options" && shown.iter().any(|earlier| earlier == block) => {
                format!("{heading}: as above")
            }
            _ => block.to_owned(),
        });
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", blocks.collect::<Vec<_>>().join("\n\n"));
        shown.extend(help.split("\n\n").map(str::to_owned));
    }
    is_current("docs/commands.md", &page);
}
