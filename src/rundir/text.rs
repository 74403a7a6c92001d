//! Text from outside: decoding it, and making it safe to show.

use std::borrow::Cow;

use super::{Error, Place, Result};

pub const BOM: &[u8] = b"\xef\xbb\xbf";

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.trim_prefix(BOM)
}

pub fn is_utf16(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff")
}

/// The text of the file called `name`, less any byte order mark.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    if is_utf16(bytes) {
        return Err(Error::could_not_look("the file is UTF-16", "Save it as UTF-8").in_file(name));
    }
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(bytes).0)
}

pub const CR_ALONE: &str = "its lines end in CR alone";

/// Whether a text has several lines and no line feed between them.
pub fn has_cr_lines(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_end();
    !bytes.contains(&b'\n') && bytes.contains(&b'\r')
}

/// The text of a file that is read line by line. With CR alone it would all be taken for the first line.
pub fn decode_lines<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    let text = decode(name, bytes)?;
    if has_cr_lines(bytes) {
        Err(Error::could_not_look(CR_ALONE, "Save it with LF").in_file(name))
    } else {
        Ok(text)
    }
}

/// What is harmless here about the way a line-based file is saved, but misleads the shell snippets.
pub fn line_ending_notes(name: &str, text: &str) -> Vec<Error> {
    let mut notes = Vec::new();
    if let Some(at) = text.find("\r\n") {
        let note =
            Error::refused("CRLF line endings, which the shell snippets misread", "Save the file with LF");
        notes.push(note.at(Place::line(name, text[..at].matches('\n').count() + 1)));
    }
    if !text.is_empty() && !text.ends_with('\n') {
        let note = Error::refused("no final newline, so a shell append would join this line", "Add one");
        notes.push(note.at(Place::line(name, text.lines().count())));
    }
    notes
}

/// The visible stand-in for a character that a terminal would obey: controls, and the marks that reorder text.
pub fn stand_in(c: char) -> Option<char> {
    match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)),
        '\x7f' => Some('␡'),
        '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('\u{fffd}'),
        _ => None,
    }
}

/// `text` with nothing left that a terminal would obey, tabs and line feeds apart.
pub fn inert(text: &str) -> Cow<'_, str> {
    let swap = |c: char| stand_in(c).filter(|_| c != '\n' && c != '\t');
    if text.chars().any(|c| swap(c).is_some()) {
        Cow::Owned(text.chars().map(|c| swap(c).unwrap_or(c)).collect())
    } else {
        Cow::Borrowed(text)
    }
}

/// `text` as one inert line, each run of white space reduced to a space.
pub fn one_line(text: &str) -> String {
    let text = text.trim();
    // Most text is one line already. These are the first bytes of every character that would change.
    let is_suspect = |byte: u8| matches!(byte, ..b' ' | 0x7f | 0xc2 | 0xe1..=0xe3);
    if !text.bytes().fold(false, |found, byte| found | is_suspect(byte)) && !text.contains("  ") {
        return text.to_owned();
    }
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if !c.is_whitespace() {
            line.push(stand_in(c).unwrap_or(c));
        } else if !line.ends_with(' ') {
            line.push(' ');
        }
    }
    line
}

/// The first `chars` characters of `text`.
pub fn cut(text: &str, chars: usize) -> &str {
    if text.len() <= chars {
        return text;
    }
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// The whole words that fit in `chars` characters, and an ellipsis if there are more.
pub fn abridged(text: &str, chars: usize) -> Cow<'_, str> {
    match cut(text, chars) {
        whole if whole.len() == text.len() => whole.into(),
        part => format!("{}…", part.rsplit_once(' ').map_or(part, |(words, _)| words)).into(),
    }
}

/// `1 unit`, `2 units`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The items with `separator` between them.
pub fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_become_visible() {
        assert_eq!(inert("a\x1b[2Jb\u{9b}\u{202e}\tc\n"), "a␛[2Jb\u{fffd}\u{fffd}\tc\n");
        assert_eq!(one_line(" a\r\n## b "), "a ## b");
    }

    #[test]
    fn no_character_slips_through_as_plain() {
        for c in '\0'..=char::MAX {
            let shown = if c.is_whitespace() { ' ' } else { stand_in(c).unwrap_or(c) };
            assert_eq!(one_line(&format!("a{c}b")), format!("a{shown}b"));
        }
        assert_eq!(one_line("a  b"), "a b");
    }

    #[test]
    fn only_long_text_is_abridged_and_at_a_word() {
        assert_eq!(["ab cd", "ab cde", "abcdef"].map(|text| abridged(text, 5)), ["ab cd", "ab…", "abcde…"]);
    }

    #[test]
    fn a_bom_is_skipped_and_utf16_is_named() {
        assert_eq!(decode("f", b"\xef\xbb\xbfx").unwrap(), "x");
        assert!(decode("f", b"\xff\xfex\0").unwrap_err().to_string().starts_with("f: the file is UTF-16"));
    }
}
