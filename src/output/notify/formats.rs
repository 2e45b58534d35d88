//! A message in each chat's own format, within its limits. No text in it makes markup, or mentions anybody.

use crate::output::markdown;
use crate::text::{clipped, harmless};
use serde_json::{Value, json};

/// In characters. With every one escaped or four bytes long, that still fits each chat.
const LONGEST: usize = 750;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum NotifyFormat {
    Slack,
    Discord,
    Teams,
    GoogleChat,
    Ntfy,
    Json,
}

impl NotifyFormat {
    pub(super) fn for_host(host: &str) -> Self {
        let known = [
            ("slack.com", Self::Slack),
            ("discord.com", Self::Discord),
            ("discordapp.com", Self::Discord),
            ("logic.azure.com", Self::Teams),
            ("api.powerplatform.com", Self::Teams),
            ("chat.googleapis.com", Self::GoogleChat),
        ];
        let by_domain = known.into_iter().find(|(domain, _)| format!(".{host}").ends_with(&format!(".{domain}")));
        by_domain.map_or(if host.starts_with("ntfy.") { Self::Ntfy } else { Self::Json }, |(_, format)| format)
    }

    /// With its media type.
    pub(super) fn body(self, text: &str, event: Value) -> (&'static str, String) {
        let text = clipped(&text.lines().map(harmless).collect::<Vec<_>>().join("\n"), LONGEST);
        let fenced = |text: &str| format!("```\n{}\n```", text.replace('`', "'"));
        let body = match self {
            Self::Ntfy => return ("text/plain; charset=utf-8", text),
            Self::Json => event,
            Self::Slack => {
                json!({"text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), "mrkdwn": false})
            }
            Self::Discord => json!({"content": fenced(&text), "allowed_mentions": {"parse": []}}),
            // It has no escapes, and takes `<users/all>` for a mention.
            Self::GoogleChat => json!({"text": fenced(&text.replace('<', "‹").replace('>', "›"))}),
            Self::Teams => {
                let blocks: Vec<Value> = text
                    .lines()
                    .take(40)
                    .map(|line| json!({"type": "TextBlock", "text": markdown::plain(line), "wrap": true}))
                    .collect();
                let card = json!({"type": "AdaptiveCard", "version": "1.2", "body": blocks});
                json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
            }
        };
        ("application/json", body.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::NotifyFormat::{self, *};

    #[test]
    fn the_host_tells_the_format() {
        let hosts =
            ["hooks.slack.com", "discord.com", "eu.logic.azure.com", "chat.googleapis.com", "ntfy.sh", "notslack.com"];
        assert_eq!(hosts.map(NotifyFormat::for_host), [Slack, Discord, Teams, GoogleChat, Ntfy, Json]);
    }
}
