//! stderr as indicatif's terminal, but with real line breaks.
//!
//! indicatif ends a line by padding it until the terminal wraps. To a terminal that is then resized,
//! all of them are one long line, which it reflows into a mess.

use console::Term;
use indicatif::TermLike;
use std::io::Result;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Debug)]
pub struct Screen {
    term: Term,
    owes_line_break: AtomicBool,
}

impl Screen {
    pub fn new() -> Self {
        Self { term: Term::buffered_stderr(), owes_line_break: AtomicBool::new(false) }
    }
}

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty)?)),*) => {$(
        fn $method(&self $(, $argument: $type)?) -> Result<()> {
            self.term.$method($($argument)?)
        }
    )*};
}

impl TermLike for Screen {
    fn width(&self) -> u16 {
        self.term.size().1
    }

    fn height(&self) -> u16 {
        self.term.size().0
    }

    pass_on!(move_cursor_up(n: usize), move_cursor_down(n: usize), move_cursor_right(n: usize));
    pass_on!(move_cursor_left(n: usize), write_line(line: &str), clear_line());

    fn write_str(&self, text: &str) -> Result<()> {
        let is_padding = text.bytes().all(|byte| byte == b' ');
        match self.owes_line_break.swap(is_padding, Ordering::Relaxed) {
            _ if is_padding => Ok(()),
            true => self.term.write_str(&format!("\r\n{text}")),
            false => self.term.write_str(text),
        }
    }

    /// The cursor stays on the last line, where the next frame expects it.
    fn flush(&self) -> Result<()> {
        self.owes_line_break.store(false, Ordering::Relaxed);
        self.term.flush()
    }
}
