//! Reads the `items` of JSON lists one by one, from a file of any size.
//!
//! serde_json parses a slice about three times as fast as a reader, so it gets each value from a
//! window on the file, and only the punctuation between values is read here.

use serde::de::{DeserializeOwned, IgnoredAny};
use std::io::Read;

/// More than an object takes, as a rule. A larger one is parsed again from a wider window.
const AHEAD: usize = 1 << 20;

struct Window<R> {
    file: R,
    bytes: Vec<u8>,
    at: usize,
    /// The bytes of the file that came before the window.
    passed: usize,
    is_at_end: bool,
}

/// The file may hold several lists, one after another.
pub fn each_item<T: DeserializeOwned>(file: impl Read, mut take: impl FnMut(T)) -> Result<(), String> {
    let mut window = Window { file, bytes: Vec::new(), at: 0, passed: 0, is_at_end: false };
    while window.peek()?.is_some() {
        window.each_between(*b"{}", |window| {
            let key: String = window.value()?;
            window.expect(b':')?;
            if key != "items" || window.peek()? == Some(b'n') {
                return window.value::<IgnoredAny>().map(drop);
            }
            window.each_between(*b"[]", |window| window.value().map(&mut take))
        })?;
    }
    Ok(())
}

impl<R: Read> Window<R> {
    fn widen(&mut self) -> Result<(), String> {
        self.bytes.drain(..self.at);
        self.passed += std::mem::take(&mut self.at);
        let wanted = self.bytes.len().max(4 * AHEAD);
        let read = self.file.by_ref().take(wanted as u64).read_to_end(&mut self.bytes);
        self.is_at_end = read.map_err(|error| error.to_string())? < wanted;
        Ok(())
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>, String> {
        loop {
            if self.bytes.len() - self.at < AHEAD && !self.is_at_end {
                self.widen()?;
            }
            match self.bytes.get(self.at) {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                byte => return Ok(byte.copied()),
            }
        }
    }

    fn skips(&mut self, byte: u8) -> Result<bool, String> {
        let is_there = self.peek()? == Some(byte);
        self.at += usize::from(is_there);
        Ok(is_there)
    }

    fn expect(&mut self, byte: u8) -> Result<(), String> {
        let is_there = self.skips(byte)?;
        is_there
            .then_some(())
            .ok_or_else(|| format!("expected `{}` at byte {}", char::from(byte), self.passed + self.at))
    }

    fn each_between(
        &mut self,
        [open, close]: [u8; 2],
        mut member: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        self.expect(open)?;
        if self.peek()? != Some(close) {
            member(self)?;
            while self.skips(b',')? {
                member(self)?;
            }
        }
        self.expect(close)
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        self.peek()?;
        loop {
            let rest = self.bytes.get(self.at..).unwrap_or_default();
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
            match values.next() {
                Some(Ok(value)) => {
                    self.at += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if error.is_eof() && !self.is_at_end => self.widen()?,
                Some(Err(error)) => return Err(format!("{error} of the value at byte {}", self.passed + self.at)),
                None => return Err("it ends too soon".into()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(text: &str) -> Result<Vec<String>, String> {
        let mut items = Vec::new();
        each_item(text.as_bytes(), |item| items.push(item)).map(|()| items)
    }

    #[test]
    fn items_of_any_size_come_whole_from_each_list() {
        let sizes = [0, 1, AHEAD - 7, AHEAD, 3 * AHEAD, 9 * AHEAD, 5];
        let wanted: Vec<String> = sizes.map(|size| "x".repeat(size)).into();
        let list = serde_json::json!({"a": {"items": ["not this"]}, "items": wanted, "z": 1.5});
        let text = format!("{list:#}\r\n{{\"items\": null}} {{\"items\": []}}{{}}{{\"items\":[\"last\"]}}\n");
        assert!(items(&text) == Ok([wanted, vec!["last".into()]].concat()));
    }

    #[test]
    fn a_list_that_is_cut_off_anywhere_is_refused() {
        let text = r#"{"kind": "List", "items": ["a", "b"], "count": 2}"#;
        assert!((1..text.len()).all(|length| items(&text[..length]).is_err()));
        assert_eq!(items(r#"{"items": ["a" "b"]}"#), Err("expected `]` at byte 15".into()));
    }
}
