//! Outside text in a Markdown page.

/// `text` as one line that Markdown shows as it is.
pub fn plain(text: &str) -> String {
    let line = super::text::one_line(text);
    let mut escaped = String::with_capacity(line.len());
    let mut start = 0;
    for (at, _) in
        line.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'\\' | b'`' | b'*' | b'<' | b'['))
    {
        escaped.extend([&line[std::mem::replace(&mut start, at)..at], "\\"]);
    }
    escaped + &line[start..]
}
