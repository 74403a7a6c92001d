//! Help, the manual page and shell completions, all made from the one command tree.

use std::fmt::Write;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Subcommand};

use super::{Cli, Context, output};
use crate::rundir::{AtPath, Error, Result};

/// The owner's commands come first. A test keeps every command in exactly one group.
const GROUPS: [(&str, &str); 7] = [
    ("Watch and answer", "demo status answer view search restore"),
    ("Set a review up", "init freeze derive add record brief prompt"),
    ("Run it", "launch pause resume pilot list import halted transcripts repo"),
    ("Stops and answers", "stop stop-draft no-result hold batch next release rescope gaps rerun rerun-check"),
    ("Claim coverage", "ledger coverage check"),
    ("Other kinds of job", "investigate check-result partition race task gate clean"),
    ("Reference", "keys skill classify completions man help"),
];

const EXAMPLES: &str = "  unitboard demo                      watch an example job, played by scripted agents
  unitboard ../review                 open a run's dashboard
  unitboard init ../review --repo . --changelog CHANGELOG.md
  unitboard -C ../review launch       run the next cluster
  unitboard -C ../review answer B1 --option c --words 'Hold it.' --from chat

Exit codes: 0 done, 1 refused, 2 could not look. `unitboard help COMMAND` says more.";

#[derive(Subcommand)]
pub enum Command {
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  unitboard completions bash > ~/.local/share/bash-completion/completions/unitboard"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(after_help = "Example:\n  unitboard man | man -l -")]
    Man,
}

fn built() -> clap::Command {
    let mut command = Cli::command();
    command.build();
    command
}

/// The top-level help. clap has no headings for commands, so their list is laid out here.
pub fn grouped(command: clap::Command) -> clap::Command {
    let (tree, styles) = (built(), command.get_styles());
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut list = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(list, "\n{heading}{title}:{heading:#}");
        for found in names
            .split(' ')
            .filter_map(|name| tree.find_subcommand(name))
            .filter(|found| found.get_name() != "help")
        {
            let _ = writeln!(
                list,
                "  {literal}{:12}{literal:#} {}",
                found.get_name(),
                found.get_about().unwrap_or_default()
            );
        }
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\n{heading}Options:{heading:#}\n{{positionals}}\n{{options}}\n\n\
         {heading}Examples:{heading:#}\n{EXAMPLES}\n"
    );
    command.help_template(template)
}

/// `unitboard stauts` parses as a directory. If there is none of that name, this is the likelier fault.
pub fn mistyped(word: &str) -> Option<Error> {
    let commands = super::Command::augment_subcommands(clap::Command::new("unitboard"));
    let error = commands
        .try_get_matches_from(["unitboard", word])
        .err()
        .filter(|_| !std::path::Path::new(word).exists())?;
    let Some(ContextValue::Strings(near)) = error.get(ContextKind::SuggestedSubcommand) else { return None };
    Some(Error::could_not_look(
        format!("{word} is neither a folder nor a command"),
        format!("Try `unitboard {}`", near.last()?),
    ))
}

fn man() -> std::io::Result<Vec<u8>> {
    let tree = built();
    let top = clap_mangen::Man::new(tree.clone().after_help(EXAMPLES));
    let mut page = Vec::new();
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_options_section(&mut page)?;
    for (title, names) in GROUPS {
        page.extend(format!(".SH \"{}\"\n", title.to_uppercase()).bytes());
        for command in names.split(' ').filter_map(|name| tree.find_subcommand(name)) {
            describe(command, &mut page);
        }
    }
    page.extend(format!(".SH EXAMPLES\n{}", verbatim(EXAMPLES)).bytes());
    Ok(page)
}

fn describe(command: &clap::Command, page: &mut Vec<u8>) {
    if command.get_name() != "help" && !command.is_hide_set() {
        let (name, help) =
            (command.get_bin_name().unwrap_or_default(), command.clone().term_width(72).render_help());
        page.extend(format!(".SS \"{name}\"\n{}", verbatim(&help.to_string())).bytes());
        command.get_subcommands().for_each(|inner| describe(inner, page));
    }
}

/// Text as roff prints it unchanged.
fn verbatim(text: &str) -> String {
    let lines = text
        .lines()
        .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq")));
    format!(".nf\n{}.fi\n", lines.collect::<String>())
}

impl Command {
    pub fn run(self, _: &Context) -> Result<ExitCode> {
        let mut printed = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut built(), "unitboard", &mut printed)
            }
            Self::Man => printed = man().at_path("the manual page")?,
        }
        output::put(&printed).map(|()| ExitCode::SUCCESS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let tree = built();
        let mut shown: Vec<_> = tree
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
            .map(clap::Command::get_name)
            .collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(shown, grouped);
    }
}
