//! Reduces a JSON line of any length to one that is cheap to parse, keeping its small fields.
//!
//! A JSON parser holds each string whole, so it cannot do this in bounded memory.

use std::io::{self, BufRead};

use serde_json::Value;

/// A string or an array longer than this is replaced by [`CUT`].
const LONGEST_VALUE: usize = 32 << 10;
const DEEPEST: usize = 64;
const CUT: &str = "\u{1}cut";
const CUT_AS_JSON: &[u8] = br#""\u0001cut""#;

/// The line with its long strings and arrays cut, or `None` if it is still longer than `limit`.
pub fn shorten(mut line: impl BufRead, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut short = Shortener::default();
    loop {
        let bytes = line.fill_buf()?;
        if bytes.is_empty() {
            return Ok((short.open.is_empty() && short.out.len() <= limit).then_some(short.out));
        }
        bytes.iter().for_each(|&byte| short.take(byte));
        if short.out.len() > limit + DEEPEST * LONGEST_VALUE || short.open.len() > DEEPEST {
            return Ok(None);
        }
        let taken = bytes.len();
        line.consume(taken);
    }
}

/// Whether any part of `value` was lost to [`shorten`].
pub fn was_cut(value: &Value) -> bool {
    match value {
        Value::String(text) => text == CUT,
        Value::Array(items) => items.iter().any(was_cut),
        Value::Object(fields) => fields.values().any(was_cut),
        _ => false,
    }
}

#[derive(Default)]
struct Shortener {
    out: Vec<u8>,
    /// Where in `out` each unfinished string or array starts.
    open: Vec<usize>,
    /// The place in `open` of the value being dropped.
    dropping: Option<usize>,
    in_string: bool,
    escaped: bool,
}

impl Shortener {
    fn take(&mut self, byte: u8) {
        let mut closes = false;
        match (self.in_string, byte) {
            (true, _) if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (true, b'"') | (false, b']') => (closes, self.in_string) = (true, false),
            (false, b'"' | b'[') => {
                self.in_string = byte == b'"';
                self.open.push(self.out.len());
            }
            _ => {}
        }
        if self.dropping.is_none() {
            self.out.push(byte);
            if let Some(&start) = self.open.last().filter(|&&start| self.out.len() - start > LONGEST_VALUE) {
                self.out.truncate(start);
                self.out.extend(CUT_AS_JSON);
                self.dropping = Some(self.open.len());
            }
        }
        if closes {
            self.dropping = self.dropping.filter(|&depth| depth != self.open.len());
            self.open.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shortened(value: &Value) -> Option<Value> {
        let short = shorten(value.to_string().as_bytes(), 1 << 16).unwrap()?;
        Some(serde_json::from_slice(&short).unwrap())
    }

    #[test]
    fn only_the_long_values_are_cut() {
        let long = "\\\"é]".repeat(LONGEST_VALUE);
        let line = json!({"a": [{"text": long, "kept": [1]}], "b": vec![[0]; LONGEST_VALUE], "z": "end"});
        assert_eq!(shortened(&line), Some(json!({"a": [{"text": CUT, "kept": [1]}], "b": CUT, "z": "end"})));
    }

    #[test]
    fn a_value_at_the_limit_stays_well_formed() {
        for length in LONGEST_VALUE - 4..LONGEST_VALUE + 2 {
            let short = shortened(&json!({"a": ["x".repeat(length), 1], "z": 2})).unwrap();
            assert_eq!(short["z"], 2);
        }
    }

    #[test]
    fn a_line_of_many_small_fields_is_given_up() {
        assert_eq!(shortened(&(0..100_000).map(|n| (n.to_string(), n)).collect()), None);
    }
}
