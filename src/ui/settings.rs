//! The user's settings file: theme, colours, keys, mouse and bell.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use serde::Deserialize;
use toml::Spanned;

use super::keymap::Keymap;
use super::theme::{Palette, Role, Theme};
use crate::rundir::{AtPath, Error, Place, Result, config, personal, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    theme: Palette,
    mouse: Option<bool>,
    bell: Option<bool>,
    colors: BTreeMap<Role, Spanned<String>>,
    keys: BTreeMap<String, Spanned<String>>,
}

pub struct Settings {
    pub(super) theme: Theme,
    pub(super) mouse: bool,
    pub(super) bell: bool,
    pub(super) keymap: Keymap,
}

impl Settings {
    pub fn load() -> Result<Self> {
        let path = personal::settings_file()?;
        let bytes = match std::fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Vec::new()
            }
            read => read.at_path(&path)?,
        };
        let name = path.display().to_string();
        let mut settings = Self::parse(&name, &text::decode(&name, &bytes)?)?;
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            settings.theme = Theme::new(Palette::None);
        }
        Ok(settings)
    }

    pub(super) fn parse(name: &str, source: &str) -> Result<Self> {
        let fault = |offset: usize, problem: &str, remedy: &str| {
            let line = source.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            Error::could_not_look(problem, remedy).at(Place::line(name, line))
        };
        let written: Written = config::parse_toml(name, source)?;
        let mut theme = Theme::new(written.theme);
        for (&role, colour) in &written.colors {
            let unknown = |_| {
                let remedy = "Give a name such as `blue`, a number up to 255, or `#rrggbb`";
                fault(colour.span().start, &format!("`{}` is not a colour", colour.get_ref()), remedy)
            };
            theme.set(role, colour.get_ref().parse().map_err(unknown)?);
        }
        let changes =
            written.keys.iter().map(|(name, keys)| (name.clone(), keys.get_ref().clone())).collect();
        let keymap = Keymap::new(&changes).map_err(|(name, problem)| {
            let offset = written.keys.get(name).map_or(0, |keys| keys.span().start);
            fault(
                offset,
                &problem,
                "Correct or remove that line; `unitboard keys --defaults` lists the names",
            )
        })?;
        Ok(Self { theme, keymap, mouse: written.mouse.unwrap_or(true), bell: written.bell.unwrap_or(true) })
    }

    pub fn key_reference(&self) -> String {
        self.keymap.reference()
    }

    pub fn defaults() -> Result<Self> {
        Self::parse("the default settings", "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_named_with_its_line() {
        for (source, expected) in [
            ("\ntheme = \"pink\"", "s:2: unknown variant `pink`"),
            ("[colors]\r\n\r\ngood = \"greenish\"", "s:3: `greenish` is not a colour"),
            ("[keys]\nzom = \"m\"", "s:2: there is no action called `zom`"),
            ("[keys]\nzoom = \"super-m\"", "s:2: `super-m` is not a key"),
            ("[keys]\n\ndown = \"z\"", "s:3: `z` is the key of both `down` and `zoom`"),
        ] {
            let message = Settings::parse("s", source).err().unwrap().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
