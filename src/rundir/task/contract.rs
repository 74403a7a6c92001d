//! The acceptance table that ends a plan.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{Stage, parse_word};
use crate::rundir::{Error, Id, Place, Result, sums};

const MAX_CRITERIA: usize = 50;
const HEADER: &str = "| Id | Criterion | Class | Scenario | Visible | Command |";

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
    let inner = row.strip_prefix('|').unwrap_or(&row);
    let cells = inner.strip_suffix('|').unwrap_or(inner).split('|');
    cells.map(|cell| cell.trim().replace('\0', "|")).collect()
}

pub fn parse(plan: &str) -> Result<Vec<Criterion>> {
    let at = |line| Place { file: Stage::Plan.artifact(), line };
    let lines: Vec<(&str, usize)> = plan.trim_end().lines().map(str::trim).zip(1..).collect();
    let start = lines.iter().rposition(|(line, _)| !line.contains('|')).map_or(0, |before| before + 1);
    let is_rule = |line: &str| line.chars().all(|c| "|-: ".contains(c));
    let mut rows = lines[start..].iter().filter(|(line, _)| !is_rule(line));
    let remedy = format!("End the plan with a table headed {HEADER}, and a row for each criterion");
    let Some((&(header, header_line), 1..=MAX_CRITERIA)) = rows.next().map(|row| (row, rows.clone().count()))
    else {
        let problem = format!("the plan does not end in a table of 1 to {MAX_CRITERIA} criteria");
        return Err(Error::refused(problem, remedy).at(at(None)));
    };
    let name =
        |cell: &String| cell.to_lowercase().replace("proof ", "").replace("user-", "").replace('*', "");
    let names: Vec<String> = cells(header).iter().map(name).collect();
    let required = ["criterion", "class", "scenario", "visible"];
    if let Some(absent) = required.iter().find(|wanted| !names.iter().any(|name| name == *wanted)) {
        return Err(
            Error::refused(format!("the table has no {absent} column"), remedy).at(at(Some(header_line)))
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
    let is_visible = match cell("visible")?.to_lowercase().as_str() {
        "yes" => true,
        "no" => class == ProofClass::Browser,
        other => return Err(Error::refused(format!("visible is {other:?}"), "Write yes or no")),
    };
    let unquoted = |cell: &str| {
        cell.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(cell).to_owned()
    };
    Ok(Criterion {
        id: optional("id").map_or_else(|| Ok(Id::new(format!("C{number}"))), str::parse)?,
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
        assert_eq!(plain[0].command.as_deref(), Some("x | y"));
    }

    #[test]
    fn each_fault_is_named_with_its_line() {
        for (rows, words) in [
            ("", "does not end in a table"),
            ("| C1 | a | test | s | no |\nApproved.", "does not end in a table"),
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
