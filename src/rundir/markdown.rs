//! Outside text in a Markdown page.

/// `text` as one line that Markdown shows as it is.
pub fn plain(text: &str) -> String {
    let mut line = String::new();
    for c in super::text::one_line(text).chars() {
        line.extend("\\`*<[".contains(c).then_some('\\').into_iter().chain([c]));
    }
    line
}
