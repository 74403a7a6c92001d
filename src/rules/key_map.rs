//! A value for each thing that specs point at.

use foldhash::HashMap;

use crate::rundir::specs::Key;

/// Changelog lines below this are kept by number. Hashing each would be most of the time of a proof.
const DENSE: u32 = 1 << 22;

/// A key that was never set has the default value.
#[derive(Default)]
pub struct KeyMap<'a, V> {
    lines: Vec<V>,
    others: HashMap<Key<'a>, V>,
}

impl<'a, V: Copy + Default> KeyMap<'a, V> {
    pub fn get(&self, key: Key) -> V {
        let found = match key {
            Key::Cl(line @ ..DENSE) => self.lines.get(line as usize).copied(),
            key => self.others.get(&key).copied(),
        };
        found.unwrap_or_default()
    }

    pub fn at(&mut self, key: Key<'a>) -> &mut V {
        let Key::Cl(line @ ..DENSE) = key else { return self.others.entry(key).or_default() };
        if self.lines.len() <= line as usize {
            self.lines.resize(line as usize + 1024, V::default());
        }
        &mut self.lines[line as usize]
    }
}

impl<'a> FromIterator<Key<'a>> for KeyMap<'a, u8> {
    /// How often each key comes, up to 255.
    fn from_iter<I: IntoIterator<Item = Key<'a>>>(keys: I) -> Self {
        let mut times = Self::default();
        for key in keys {
            let count = times.at(key);
            *count = count.saturating_add(1);
        }
        times
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_key_is_counted_apart_however_large() {
        let keys = [Key::Cl(1), Key::Cl(DENSE - 1), Key::Cl(DENSE), Key::Cl(u32::MAX), Key::Row("a", 1)];
        let times: KeyMap<u8> = keys.into_iter().chain([Key::Cl(1); 300]).chain([Key::Cl(DENSE)]).collect();
        assert_eq!(keys.map(|key| times.get(key)), [255, 1, 2, 1, 1]);
        assert_eq!([Key::Cl(2), Key::Issue(1)].map(|key| times.get(key)), [0, 0]);
    }
}
