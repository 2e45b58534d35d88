//! Keeps names, messages and logs as text in Markdown.

use crate::text::harmless;

/// Text that can make no markup, link, mention or table cell of its own.
pub fn plain(text: &str) -> String {
    // A URL goes into a code span, where it is no link and can be copied.
    let word = |word: &str| {
        let url = word.trim_start_matches('(').trim_end_matches([')', ',', '.', ';', ':']);
        let is_url =
            ["http://", "https://"].iter().any(|start| url.starts_with(start)) && !url.contains(['`', '|', '\\', '<']);
        match word.split_once(url).filter(|_| is_url) {
            Some((before, after)) => format!("{before}`{url}`{after}"),
            None => escaped(word),
        }
    };
    harmless(text).split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    let text = text.replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.");
    for c in text.chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Forges find mentions and references after escapes are undone.
            '@' | '#' => escaped.extend([c, '\u{200b}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '!' | '$' => escaped.extend(['\\', c]),
            c => escaped.push(c),
        }
    }
    escaped
}

/// A fence longer than any run of backticks inside it.
pub fn block(lines: &[String]) -> String {
    let body = lines.iter().map(|line| harmless(line)).collect::<Vec<_>>().join("\n");
    let fence = "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{body}\n{fence}")
}

pub fn table<Row: IntoIterator<Item = String>>(
    header: impl IntoIterator<Item = impl ToString>,
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let header: Vec<String> = header.into_iter().map(|cell| cell.to_string()).collect();
    let head = [line(header.clone()), line(vec!["---".into(); header.len()])];
    let rows = rows.into_iter().map(|row| line(row.into_iter().map(|cell| plain(&cell)).collect()));
    head.into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_a_cell_stays_text() {
        let rendered = table(["Node"], [["a|<img src=x>[l](u)\n`@all".to_owned()]]);
        assert_eq!(rendered.lines().nth(2), Some("| a\\|&lt;img src=x&gt;\\[l\\](u)\\\\n\\`@\u{200b}all |"));
    }

    #[test]
    fn a_log_cannot_close_its_own_fence() {
        assert_eq!(block(&["````".into()]), "`````text\n````\n`````");
    }
}
