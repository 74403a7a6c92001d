//! The key table. Dispatch, the hint bar, the help and the key reference all read it.

/// Where a key applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everywhere,
    Dashboard,
    Answer,
    Pager,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::Everywhere, Self::Dashboard, Self::Answer, Self::Pager];

    pub fn title(self) -> &'static str {
        match self {
            Self::Everywhere => "Everywhere",
            Self::Dashboard => "Dashboard",
            Self::Answer => "Answering",
            Self::Pager => "Pager",
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self == other || self == Self::Everywhere || other == Self::Everywhere
    }
}

pub struct Binding {
    pub action: Action,
    pub scope: Scope,
    /// Its name in the settings file.
    pub name: &'static str,
    /// Its keys unless the settings say otherwise, separated by spaces.
    pub keys: &'static str,
    pub help: &'static str,
}

/// Declares each action beside its row, so that none can lack one.
macro_rules! key_table {
    ($($scope:ident { $($action:ident $name:literal $keys:literal $help:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($($action,)*)* }

        pub const TABLE: &[Binding] = &[$($(
            Binding { action: Action::$action, scope: Scope::$scope, name: $name, keys: $keys, help: $help },
        )*)*];
    };
}

key_table! {
    Everywhere {
        Down "down" "j down ctrl-n" "Down a row",
        Up "up" "k up ctrl-p" "Up a row",
        Left "left" "h left" "Previous pane, or scroll left",
        Right "right" "l right" "Next pane, or scroll right",
        PageDown "page-down" "pagedown ctrl-f" "Down a page",
        PageUp "page-up" "pageup ctrl-b" "Up a page",
        HalfDown "half-down" "ctrl-d" "Down half a page",
        HalfUp "half-up" "ctrl-u" "Up half a page",
        Top "top" "g home <" "To the start",
        Bottom "bottom" "G end >" "To the end",
        Next "next" "tab" "Next pane, link or effect",
        Previous "previous" "backtab" "Previous pane, link or effect",
        Open "open" "enter" "Open, or go on",
        Back "back" "esc backspace" "Back, or clear the filter",
        Close "close" "q" "Close this view, or quit",
        Help "help" "? f1" "These keys",
        Repaint "repaint" "ctrl-l" "Repaint the screen",
        Suspend "suspend" "ctrl-z" "Suspend to the shell",
        Quit "quit" "ctrl-c" "Quit at once; drafts are kept",
    }
    Dashboard {
        NextQuestion "next-question" "n" "Next thing that needs you",
        Answer "answer" "a" "Answer the question",
        NextStep "next-step" "x" "Take an answer's next step",
        Restore "restore" "R" "Restore lost answers",
        Zoom "zoom" "z" "Zoom the pane",
        DetailDown "detail-down" "J" "Scroll the detail down",
        DetailUp "detail-up" "K" "Scroll the detail up",
        Details "details" "i" "The detail in the pager",
        Filter "filter" "/" "Filter the pane by text",
        FilterState "filter-state" "f" "Filter the pane by state",
        SearchReports "search-reports" "s" "Search all reports",
        Warnings "warnings" "w" "Warnings",
        Activity "activity" "e" "Activity feed",
        Findings "findings" "F" "Findings, the gravest first",
        Outcome "result" "r" "The job's result",
        Coverage "coverage" "c" "Coverage statement",
        Prompt "prompt" "p" "The agent's prompt",
        Transcript "transcript" "t" "The agent's transcript",
        Attachments "attachments" "d" "Attached files, such as a diff",
        Hold "hold" "H" "Hold a pending unit",
        Launch "launch" "L" "Preview a launch, then start it",
        Pause "pause" "P" "Pause or resume launches",
        StopUnit "stop-unit" "S" "Stop a running agent, for good",
        Accept "accept" "+" "Accept a lesson",
        Reject "reject" "-" "Reject a lesson",
        Clusters "clusters" "1" "Clusters pane",
        Units "units" "2" "Units pane",
        Verifiers "verifiers" "3" "Verifiers pane",
        Critics "critics" "4" "Critics pane",
        Batch "batch" "5" "Owner batch pane",
    }
    Answer {
        Toggle "toggle" "space" "Tick or untick an id",
        Confirm "confirm" "y" "Confirm what is shown",
    }
    Pager {
        Forward "forward" "space f" "Down a page, or the next report",
        Backward "backward" "b" "Up a page",
        HalfForward "half-forward" "d" "Down half a page",
        HalfBackward "half-backward" "u" "Up half a page",
        Search "search" "/" "Search forward, by regex",
        SearchBack "search-back" "\\" "Search backward",
        NextMatch "next-match" "n" "Next match",
        PreviousMatch "previous-match" "N" "Previous match",
        NextSection "next-section" "]" "Next VERDICT, EVIDENCE or OPEN",
        PreviousSection "previous-section" "[" "Previous section",
        NextReport "next-report" "} J" "Next report",
        PreviousReport "previous-report" "{ K" "Previous report",
        GoToLine "go-to-line" ":" "Go to a line",
        Follow "follow" "F" "Follow the file as it grows",
        Wrap "wrap" "w" "Wrap long lines, or not",
        Numbers "numbers" "#" "Line numbers",
    }
}

impl Action {
    pub fn binding(self) -> &'static Binding {
        &TABLE[self as usize]
    }

    /// How far this moves in a view of `page` rows, if it is a vertical move.
    pub fn rows(self, page: usize) -> Option<isize> {
        let page = page.max(2) as isize;
        Some(match self {
            Self::Down => 1,
            Self::Up => -1,
            Self::PageDown | Self::Forward => page - 1,
            Self::PageUp | Self::Backward => 1 - page,
            Self::HalfDown | Self::HalfForward => page / 2,
            Self::HalfUp | Self::HalfBackward => -page / 2,
            Self::Top => isize::MIN,
            Self::Bottom => isize::MAX,
            _ => return None,
        })
    }
}
