//! A TSV or CSV file as scripts and spreadsheets save it, with the lines that each row takes.

use std::ops::RangeInclusive;

use super::{Error, Place, Result, text};

const SEPARATORS: [u8; 4] = *b"\t,;|";
/// How many rows decide the separator and the width.
const SAMPLE: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// More than one where a quoted cell holds a line break.
    pub lines: RangeInclusive<u32>,
    pub cells: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// The lines above the header, such as a title.
    pub above: Vec<u32>,
    pub header: Row,
    /// Less the empty ones.
    pub rows: Vec<Row>,
}

fn rows(text: &str, separator: u8, has_quoting: bool) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).quoting(has_quoting).has_headers(false).flexible(true);
    let mut reader = builder.terminator(csv::Terminator::Any(b'\n')).from_reader(text.as_bytes());
    let (mut record, mut offset, mut line) = (csv::ByteRecord::new(), 0, 1);
    let breaks = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u32;
    let rows = std::iter::from_fn(move || {
        reader.read_byte_record(&mut record).ok().filter(|&has_more| has_more)?;
        let end = reader.position().byte() as usize;
        let taken = &text.as_bytes()[std::mem::replace(&mut offset, end)..end];
        let first = line + taken.iter().take_while(|&&byte| byte == b'\n').count() as u32;
        line += breaks(taken);
        let last = line - u32::from(taken.ends_with(b"\n"));
        let cell = |cell| String::from_utf8_lossy(cell).trim().trim_matches('"').to_owned();
        Some(Row { lines: first..=last, cells: record.iter().map(cell).collect() })
    });
    rows.filter(|row| row.filled() > 0)
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The commonest width, and the share of the rows in a hundred that have it.
fn usual_width(rows: impl Iterator<Item = Row>) -> (usize, usize) {
    let mut widths: Vec<usize> = rows.take(SAMPLE).map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    let commonest = widths.chunk_by(|a, b| a == b).max_by_key(|same| same.len());
    commonest.map_or((0, 0), |same| (same[0], same.len() * 100 / widths.len()))
}

pub fn parse(name: &str, text: &str) -> Result<Table> {
    let fit = |&separator: &u8| {
        let (width, share) = usual_width(rows(text, separator, true));
        // A tab is hardly ever there by chance.
        (width > 1, separator == b'\t', share, width)
    };
    let separator = SEPARATORS.into_iter().rev().max_by_key(fit).unwrap_or(b'\t');
    let (mut width, _) = usual_width(rows(text, separator, true));
    // A script's TSV has no quoting, and a stray quote in it would join rows. A spreadsheet's is ragged without.
    let (plain_width, _) = usual_width(rows(text, b'\t', false));
    let mut plain = rows(text, b'\t', false).skip_while(|row| row.cells.len() != plain_width);
    let is_plain =
        separator == b'\t' && plain_width >= width && plain.all(|row| row.cells.len() == plain_width);
    width = if is_plain { plain_width } else { width };
    let mut all: Vec<Row> = rows(text, separator, !is_plain).collect();
    // A data frame's export gives its first column no heading.
    let is_header = |row: &Row| {
        row.cells.len() >= width
            && (row.filled() * 2 > width || row.cells[1..].iter().all(|cell| !cell.is_empty()))
    };
    let at = all.iter().position(is_header).unwrap_or(0);
    let rows = all.split_off((at + 1).min(all.len()));
    match all.pop().filter(|_| !rows.is_empty()) {
        Some(header) => {
            Ok(Table { above: all.into_iter().flat_map(|row| row.lines).collect(), header, rows })
        }
        None => {
            Err(Error::refused("there is no row under the header", "Give a header line, then rows")
                .in_file(name))
        }
    }
}

impl Table {
    /// The index of the column with this heading, or this number from 1.
    pub fn column(&self, name: &str, wanted: &str) -> Result<usize> {
        let cells = &self.header.cells;
        let by_number = super::ids::number::<usize>(wanted).filter(|n| (1..=cells.len()).contains(n));
        let by_name = cells.iter().position(|cell| cell.to_lowercase() == wanted.trim().to_lowercase());
        by_name.or(by_number.map(|n| n - 1)).ok_or_else(|| {
            let remedy = format!("Give a number, or one of: {}", text::cut(&cells.join(", "), 400));
            Error::refused(format!("there is no column {wanted:?}"), remedy)
                .at(Place::line(name, *self.header.lines.start() as usize))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(text: &str) -> String {
        let rows = parse("t", text).unwrap().rows;
        text::join(rows.iter().map(|row| format!("{:?} {}", row.lines, row.cells[1])), ", ")
    }

    #[test]
    fn rows_keep_their_lines_however_the_file_is_saved() {
        for text in [
            "\n\nid\tgroup\tnote\n1\ta\tx, y\n\n2\tb\t\"open\n",
            "Inventory,,\r\n,,\r\nid,group,note\r\n1,a,\"x; y\"\r\n,,\r\n2,\"b\",z",
            "sep=;\nList, May\nid;group;note\n1; a ;1,5\n\n2;b;2,5\n\n",
        ] {
            assert_eq!(shape(text), "4..=4 a, 6..=6 b", "{text}");
        }
    }

    #[test]
    fn a_header_with_no_first_heading_costs_no_row() {
        assert_eq!(shape(",name\n0,a\n1,b\n"), "2..=2 a, 3..=3 b");
    }

    #[test]
    fn a_cell_may_run_over_lines_and_a_stray_quote_joins_no_rows() {
        assert_eq!(shape("id,group,note\n1,a,\"x\ny\"\n2,b,z\n"), "2..=3 a, 4..=4 b");
        assert_eq!(shape("id\tgroup\tnote\n1\ta\t\"x\ny\"\n2\tb\tz\n"), "2..=3 a, 4..=4 b");
        assert_eq!(shape("id\tgroup\tnote\n1\ta\t\"x\n2\tb\ty\"\n"), "2..=2 a, 3..=3 b");
    }
}
