//! The key table with the user's changes applied: which key does what, and how a key is spelled.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::keys::{Action, Scope, TABLE};

const NAMED: [(&str, KeyCode); 15] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("tab", KeyCode::Tab),
    ("backtab", KeyCode::BackTab),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
];
const PREFIXES: [(&str, KeyModifiers); 2] = [("ctrl-", KeyModifiers::CONTROL), ("alt-", KeyModifiers::ALT)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl Key {
    /// The character that this key types, if it types one.
    pub fn typed(self) -> Option<char> {
        match self.code {
            KeyCode::Char(c) if self.modifiers.is_empty() => Some(c),
            _ => None,
        }
    }
}

impl From<KeyEvent> for Key {
    /// Shift is already in the character, and terminals differ on whether they report it as well.
    fn from(event: KeyEvent) -> Self {
        Self { code: event.code, modifiers: event.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT) }
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(spelled: &str) -> Result<Self, String> {
        let (mut name, mut modifiers) = (spelled, KeyModifiers::NONE);
        for (prefix, modifier) in PREFIXES {
            if let Some(rest) = name.strip_prefix(prefix) {
                (name, modifiers) = (rest, modifiers | modifier);
            }
        }
        let named = NAMED.iter().find(|(known, _)| *known == name).map(|(_, code)| *code);
        let function = || name.strip_prefix('f')?.parse().ok().map(KeyCode::F);
        let code = name.parse().ok().map(KeyCode::Char).or(named).or_else(function);
        code.map(|code| Self { code, modifiers }).ok_or_else(|| format!("`{spelled}` is not a key"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, _) in PREFIXES.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            f.write_str(prefix)?;
        }
        match (NAMED.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => f.write_str(name),
            (None, KeyCode::F(n)) => write!(f, "f{n}"),
            (None, code) => write!(f, "{code}"),
        }
    }
}

/// The keys of each row of the table.
pub struct Keymap(Vec<Vec<Key>>);

impl Keymap {
    /// `changes` maps an action's name to all of its keys. An error gives the name at fault and the fault.
    pub fn new(changes: &BTreeMap<String, String>) -> Result<Self, (&str, String)> {
        if let Some(name) = changes.keys().find(|name| TABLE.iter().all(|row| row.name != *name)) {
            return Err((name, format!("there is no action called `{name}`")));
        }
        let mut keymap = Self(Vec::new());
        for row in TABLE {
            let spelled = changes.get(row.name).map_or(row.keys, String::as_str);
            let keys: Result<Vec<Key>, _> = spelled.split_whitespace().map(str::parse).collect();
            let keys = keys.map_err(|fault| (row.name, fault))?;
            if let Some((key, other)) =
                keys.iter().find_map(|&key| Some((key, keymap.action(row.scope, key)?)))
            {
                let other = other.binding().name;
                let changed = if changes.contains_key(row.name) { row.name } else { other };
                return Err((changed, format!("`{key}` is the key of both `{other}` and `{}`", row.name)));
            }
            keymap.0.push(keys);
        }
        Ok(keymap)
    }

    pub fn action(&self, scope: Scope, key: Key) -> Option<Action> {
        let mut rows = TABLE.iter().zip(&self.0);
        rows.find(|(row, keys)| row.scope.overlaps(scope) && keys.contains(&key)).map(|(row, _)| row.action)
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        &self.0[action as usize]
    }

    /// The key to name in a hint.
    pub fn first(&self, action: Action) -> String {
        self.keys(action).first().map_or_else(|| "(no key)".to_owned(), Key::to_string)
    }

    /// The whole table, as Markdown.
    pub fn reference(&self) -> String {
        let section = |scope: Scope| {
            let rows = TABLE.iter().filter(|row| row.scope == scope).map(|row| {
                let keys: Vec<_> = self.keys(row.action).iter().map(|key| format!("`{key}`")).collect();
                format!("| {} | {} | `{}` |\n", keys.join(" "), row.help, row.name)
            });
            format!(
                "### {}\n\n| Keys | Does | Name |\n|---|---|---|\n{}",
                scope.title(),
                rows.collect::<String>()
            )
        };
        Scope::ALL.map(section).join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_keys_do_not_clash_and_print_as_they_are_spelled() {
        let keymap = Keymap::new(&BTreeMap::new()).unwrap();
        for row in TABLE {
            assert_eq!(crate::rundir::text::join(keymap.keys(row.action), " "), row.keys);
        }
    }

    #[test]
    fn a_changed_key_replaces_the_default_and_a_clash_names_both_actions() {
        let changed = |keys: &str| BTreeMap::from([("zoom".to_owned(), keys.to_owned())]);
        let keymap = Keymap::new(&changed("alt-m f5")).unwrap();
        assert_eq!(keymap.action(Scope::Dashboard, "f5".parse().unwrap()), Some(Action::Zoom));
        assert_eq!(keymap.action(Scope::Dashboard, "z".parse().unwrap()), None);
        let clash = Keymap::new(&changed("j")).err().unwrap().1;
        assert_eq!(clash, "`j` is the key of both `down` and `zoom`");
    }
}
