//! A task's `BRIEF.md`: a title, four labelled lines, then free text.

use super::{Profile, Risk, labelled, parse_word, word};
use crate::rundir::layout::BRIEF;
use crate::rundir::{Error, Place, Result, text};

pub const MAX_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Brief {
    pub title: String,
    pub profile: Profile,
    pub risk: Risk,
    pub aliases: Vec<String>,
    /// What the owner allowed, as the agent quotes it. It grants nothing.
    pub authority: String,
}

impl Brief {
    pub fn parse(brief: &str) -> Result<Self> {
        let lines = || brief.lines().map(str::trim).zip(1..);
        let optional = |label: &str| {
            lines().find_map(|(line, number)| Some((labelled(line, label)?, Place::line(BRIEF, number))))
        };
        let absent = |line: &str| Error::refused(format!("the brief has no `{line}` line"), "Add one");
        let field = |label: &str| {
            let found = optional(label).filter(|(value, _)| !value.is_empty());
            found.ok_or_else(|| absent(&format!("{label}: ...")).in_file(BRIEF))
        };
        let title = lines().find_map(|(line, _)| line.strip_prefix('#')?.strip_prefix(char::is_whitespace));
        let (profile, risk) = (field("Profile")?, field("Risk")?);
        let aliases = optional("Aliases").map_or("", |(value, _)| value).split(',').map(text::one_line);
        Ok(Self {
            title: text::one_line(title.ok_or_else(|| absent("# Title").in_file(BRIEF))?),
            profile: parse_word("profile", profile.0).map_err(|error| error.at(profile.1))?,
            risk: parse_word("risk tier", risk.0).map_err(|error| error.at(risk.1))?,
            aliases: aliases.filter(|alias| !alias.is_empty()).collect(),
            authority: field("Authority")?.0.to_owned(),
        })
    }

    /// As [`Self::parse`], for a brief that is about to be written.
    pub fn check(brief: &str) -> Result<Self> {
        if brief.len() > MAX_BYTES {
            let problem = format!("the brief is {} bytes, over the limit of {MAX_BYTES}", brief.len());
            return Err(Error::refused(problem, "Move detail into `unitboard task update`").in_file(BRIEF));
        }
        Self::parse(brief)
    }

    pub fn print(&self, body: &str) -> String {
        let brief = format!(
            "# {}\n\nProfile: {}\nRisk: {}\nAliases: {}\nAuthority: {}\n\n{body}",
            text::one_line(&self.title),
            word(&self.profile),
            word(&self.risk),
            text::one_line(&self.aliases.join(", ")),
            self.authority.replace(['\r', '\n'], " "),
        );
        format!("{}\n", brief.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_reads_however_it_was_saved_and_a_wrong_word_is_placed() {
        let brief = Brief::parse("# T\r\n\r\nprofile: Bug\r\nRISK: r3\r\nAuthority: go\r\n").unwrap();
        assert_eq!((brief.profile, brief.risk), (Profile::Bug, Risk::R3));
        let marked = "#\u{a0}T\n- **Profile:** bug\n* **Risk**: `R3`\n- Authority: go";
        assert_eq!(Brief::parse(marked).unwrap(), brief);
        assert_eq!(Brief::parse(&brief.print("Risk: R0")).unwrap(), brief);
        let error = Brief::parse("# T\nProfile: pr-open\nRisk: R1\nAuthority: go").unwrap_err();
        assert_eq!(error.place, Some(Place::line(BRIEF, 2)));
    }
}
