//! The owner's commands: seeing where a job stands, and answering.

use std::process::ExitCode;

use super::{Context, output, status};
use crate::actions::answer::{self, Answered};
use crate::board;
use crate::rules::compose::Reply;
use crate::rules::questions::Questions;
use crate::rundir::receipts::{Effect, Origin};
use crate::rundir::{Id, Result, text};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the ledger, states, open questions and warnings
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Record the owner's answer word for word, or show the question
    #[command(after_help = "Examples:
  unitboard answer B1
  unitboard answer B1 --option c --words 'Hold it for now.' --from chat
  unitboard answer B8 --option b --ids G-R1-2,G-R1-5 --from email")]
    Answer {
        /// As `status` lists it, such as B1 or STOP-2
        question: String,
        /// The option's letter or number
        #[arg(long, short)]
        option: Option<String>,
        /// The owner's words, on one line
        #[arg(long, short, allow_hyphen_values = true)]
        words: Option<String>,
        /// Where the words came from
        #[arg(long, value_name = "SOURCE", default_value = "the command line")]
        from: String,
        /// What the answer authorises [default: what the option plainly says]
        #[arg(long)]
        effect: Option<Effect>,
        /// The gaps to approve or the units to run again
        #[arg(long, num_args = 1.., value_delimiter = ',')]
        ids: Vec<String>,
    },
    /// Put back answers and text that a stale save took from the batch
    Restore,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let dir = context.dir()?;
        match self {
            Self::Status { json } => status::print(&dir, json)?,
            Self::Answer { question, option: None, words: None, effect: None, .. } => {
                let questions = Questions::of(&board::read(&dir)?);
                let question = questions.need(&question)?;
                output::say(text::join([&question.text].into_iter().chain(&question.facts), "\n  "))?;
                for option in &question.options {
                    output::say(format_args!(
                        "--option {}: {} [{}]",
                        option.key,
                        option.text,
                        option.effect.label()
                    ))?;
                }
                if let Some(answer) = &question.answer {
                    output::say(format_args!(
                        "Answered, {} ({}):\n{}",
                        answer.origin(),
                        answer.place(),
                        answer.line()
                    ))?;
                }
            }
            Self::Answer { question, option, words, from, effect, ids } => {
                let ids = ids
                    .iter()
                    .flat_map(|ids| ids.split_whitespace())
                    .map(str::parse)
                    .collect::<Result<Vec<Id>>>()?;
                let reply = Reply {
                    option,
                    words: words.unwrap_or_default(),
                    effect,
                    ids,
                    origin: Origin::Relayed(from),
                };
                if let Answered::Written(composed) = answer::answer(&dir, &question, &reply, None)? {
                    output::say(text::join([&composed.line].into_iter().chain(&composed.says), "\n"))?;
                }
            }
            Self::Restore => {
                let lines = answer::restore(&dir)?;
                lines.iter().try_for_each(output::say)?;
                output::say(format_args!("Restored {}.", text::count(lines.len(), "answer")))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
