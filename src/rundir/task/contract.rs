//! The acceptance table that ends a plan.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{Stage, parse_word, unmarked};
use crate::rundir::{Error, Id, Place, Result, sums};

const MAX_CRITERIA: usize = 50;
const HEADER: &str = "| Id | Criterion | Class | Scenario | Visible | Command |";
const REQUIRED: [&str; 4] = ["criterion", "class", "scenario", "visible"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ProofClass {
    SourceStatic,
    Test,
    Database,
    Browser,
    Provider,
    Deployment,
    Production,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Criterion {
    pub id: Id,
    pub text: String,
    pub class: ProofClass,
    pub scenario: String,
    /// Whether a user can see it, so that its proof needs a recording.
    pub is_visible: bool,
    /// The shell command that proves it, where the contract fixes one.
    pub command: Option<String>,
}

impl Criterion {
    /// Changes with any of its cells, so that a proof of the old wording lapses.
    pub fn sha256(&self) -> String {
        let Self { id, text, class, scenario, is_visible, command } = self;
        sums::hex_hash(serde_json::json!([id, text, class, scenario, is_visible, command]).to_string())
    }
}

/// A row's cells. `\|` is a bar inside a cell.
fn cells(row: &str) -> Vec<String> {
    let row = row.replace("\\|", "\0");
    let cells = row.trim_prefix('|').trim_suffix('|').split('|');
    cells.map(|cell| cell.trim().replace('\0', "|")).collect()
}

fn column_names(header: &str) -> Vec<String> {
    let name = |cell: &String| unmarked(cell).to_lowercase().replace("proof ", "").replace("user-", "");
    cells(header).iter().map(name).collect()
}

pub fn parse(plan: &str) -> Result<Vec<Criterion>> {
    let at = |line| Place { file: Stage::Plan.artifact(), line };
    let is_rule = |line: &str| line.chars().all(|c| "|-: ".contains(c));
    let lines: Vec<(&str, usize)> =
        plan.lines().map(str::trim).zip(1..).filter(|(line, _)| !is_rule(line)).collect();
    let refuse = |problem: &str, line| {
        let remedy = format!("End the plan with a table headed {HEADER}, and a row for each criterion");
        Err(Error::refused(problem, remedy).at(at(line)))
    };
    let is_header =
        |row: &str| column_names(row).iter().filter(|name| REQUIRED.contains(&name.as_str())).count() > 1;
    let Some(start) = lines.iter().rposition(|(line, _)| line.contains('|') && is_header(line)) else {
        return refuse("the plan has no acceptance table", None);
    };
    let ((header, header_line), rows) = (lines[start], &lines[start + 1..]);
    let names = column_names(header);
    if let Some(absent) = REQUIRED.iter().find(|wanted| !names.iter().any(|name| name == *wanted)) {
        return refuse(&format!("the table has no {absent} column"), Some(header_line));
    } else if let Some(&(_, line)) = rows.iter().find(|(row, _)| !row.contains('|')) {
        return refuse("this line comes after the acceptance table", Some(line));
    } else if !(1..=MAX_CRITERIA).contains(&rows.len()) {
        return refuse(
            &format!("the table has {} rows, not 1 to {MAX_CRITERIA}", rows.len()),
            Some(header_line),
        );
    }
    let mut criteria: Vec<Criterion> = Vec::new();
    for &(row, line) in rows {
        let criterion =
            read_row(&names, &cells(row), criteria.len() + 1).map_err(|error| error.at(at(Some(line))))?;
        if criteria.iter().any(|earlier| earlier.id.eq_ignore_ascii_case(&criterion.id)) {
            let problem = format!("{} is the id of an earlier row", criterion.id);
            return Err(Error::refused(problem, "Give each its own").at(at(Some(line))));
        }
        criteria.push(criterion);
    }
    Ok(criteria)
}

fn read_row(names: &[String], cells: &[String], number: usize) -> Result<Criterion> {
    if cells.len() > names.len() {
        return Err(Error::refused(
            "this row has more cells than the header",
            "Write a bar inside a cell as \\|",
        ));
    }
    let optional = |name: &str| {
        let cell = cells.get(names.iter().position(|found| found == name)?)?;
        (!matches!(cell.as_str(), "" | "-")).then_some(cell.as_str())
    };
    let cell =
        |name| optional(name).ok_or_else(|| Error::refused(format!("this row has no {name}"), "Fill it in"));
    let class = parse_word("proof class", cell("class")?)?;
    let is_visible = match unmarked(cell("visible")?).to_lowercase().as_str() {
        "yes" => true,
        "no" => class == ProofClass::Browser,
        other => return Err(Error::refused(format!("visible is {other:?}"), "Write yes or no")),
    };
    let unquoted = |cell: &str| cell.strip_circumfix('`', '`').unwrap_or(cell).to_owned();
    Ok(Criterion {
        id: optional("id").map(unmarked).map_or_else(|| Ok(Id::new(format!("C{number}"))), str::parse)?,
        text: cell("criterion")?.to_owned(),
        class,
        scenario: cell("scenario")?.to_owned(),
        is_visible,
        command: optional("command").map(unquoted),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_in_any_order_case_and_line_ending() {
        let plain =
            parse(&format!("Plan.\n\n{HEADER}\n|-|-|\n| C1 | a | browser | s | no | `x \\| y` |\n")).unwrap();
        let other = "COMMAND | Proof class | Scenario | Criterion | User-visible\r\nx \\| y | Browser | s | a | YES\r\n\r\n";
        assert_eq!(parse(other).unwrap(), plain);
        let marked =
            format!("Use `a | b`.\n{HEADER}\n\n| **C1** | a | `browser` | s | **Yes** | `x \\| y` |\n");
        assert_eq!(parse(&marked).unwrap(), plain);
        assert_eq!(plain[0].command.as_deref(), Some("x | y"));
    }

    #[test]
    fn each_fault_is_named_with_its_line() {
        for (rows, words) in [
            ("", ":1: the table has 0 rows"),
            ("| C1 | a | test | s | no |\n\nApproved.", ":4: this line comes after the acceptance table"),
            ("| C1 | a | statement | s | no |", ":2: \"statement\" is not a proof class"),
            ("| C1 | a | test | | no |", ":2: this row has no scenario"),
            ("| C1 | a | test | s | no | x | y |", ":2: this row has more cells"),
            ("| C1 | a | test | s | no |\n| c1 | b | test | s | no |", ":3: c1 is the id"),
        ] {
            let error = parse(&format!("{HEADER}\n{rows}")).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
