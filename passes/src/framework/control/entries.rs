//! The syntax of a directives file. Keys come in any case, which serde cannot derive.

use crate::OptionsError;
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};

/// One entry as it is written, with the options of its `c2` block among its own.
#[derive(Default)]
pub(super) struct Entry {
    pub patterns: Option<Vec<String>>,
    pub inline: Vec<String>,
    pub enable: Option<bool>,
    pub exclude: Option<bool>,
    pub print: Option<bool>,
    pub disabled: Vec<String>,
    /// The keys that have no counterpart here.
    pub ignored: Vec<&'static str>,
    has_c1: bool,
    has_options: bool,
}

impl Entry {
    /// Whether the optimizer should look at it. It is HotSpot's C2, so an entry for C1 alone is not.
    pub fn is_enabled(&self) -> bool {
        self.enable.unwrap_or(self.has_options || !self.has_c1)
    }
}

/// The entries in `text`: a list, or just one.
pub(super) fn parse(text: &str) -> Result<Vec<Entry>, json5::Error> {
    if json5::from_str::<std::collections::BTreeMap<String, IgnoredAny>>(text).is_ok() {
        json5::from_str(text).map(|entry| vec![entry])
    } else {
        json5::from_str(text)
    }
}

const KEYS: [&str; 8] =
    ["match", "c1", "c2", "inline", "Enable", "Exclude", "PrintAssembly", "disable_pass"];

/// HotSpot's options that have no counterpart.
const IGNORED: [&str; 28] = [
    "BackgroundCompilation",
    "BlockLayoutByFrequency",
    "BreakAtCompile",
    "BreakAtExecute",
    "CloneMapDebug",
    "CompilerDirectivesIgnoreCompileCommands",
    "ControlIntrinsic",
    "DisableIntrinsic",
    "DoReserveCopyInSuperWord",
    "DumpInline",
    "DumpReplay",
    "IGVPrintLevel",
    "Log",
    "MaxNodeLimit",
    "PrintCompilation",
    "PrintIdeal",
    "PrintInlining",
    "PrintIntrinsics",
    "PrintNMethods",
    "PrintOptoAssembly",
    "RepeatCompilation",
    "ReplayInline",
    "TraceLoopOpts",
    "TraceOptoOutput",
    "TraceOptoPipelining",
    "TraceSpilling",
    "Vectorize",
    "VectorizeDebug",
];

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Entry, D::Error> {
        let mut entry = Entry::default();
        deserializer.deserialize_map(Options { entry: &mut entry, is_block: false })?;
        Ok(entry)
    }
}

/// Reads the keys of an entry, or of a compiler's block in it.
struct Options<'a> {
    entry: &'a mut Entry,
    is_block: bool,
}

impl<'de> de::DeserializeSeed<'de> for Options<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Options<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self.is_block {
            true => "a block such as {inline: [\"+small*\"]}",
            false => "an entry such as {match: \"main\", inline: [\"+small*\"]}",
        })
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        let Options { entry, is_block } = self;
        while let Some(Key(key)) = map.next_key()? {
            match key {
                "match" | "c1" | "c2" if is_block => {
                    return Err(de::Error::custom(format!(
                        "`{key}` cannot be inside a `c1` or `c2` block"
                    )));
                }
                "match" => entry.patterns.get_or_insert_default().extend(strings(&mut map)?),
                "c1" => {
                    map.next_value_seed(Options { entry: &mut Entry::default(), is_block: true })?;
                    entry.has_c1 = true;
                    entry.ignored.push(key);
                }
                "c2" => map.next_value_seed(Options { entry, is_block: true })?,
                "inline" => entry.inline.extend(strings(&mut map)?),
                "disable_pass" => entry.disabled.extend(strings(&mut map)?),
                "Enable" => entry.enable = map.next_value()?,
                "Exclude" => entry.exclude = map.next_value()?,
                "PrintAssembly" => entry.print = map.next_value()?,
                _ => {
                    map.next_value::<IgnoredAny>()?;
                    entry.ignored.push(key);
                }
            }
            entry.has_options |= !matches!(key, "match" | "c1" | "c2");
        }
        match entry.patterns {
            None if !is_block => Err(de::Error::missing_field("match")),
            _ => Ok(()),
        }
    }
}

/// A key in its usual case.
struct Key(&'static str);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Key, D::Error> {
        deserializer.deserialize_identifier(Key(""))
    }
}

impl Visitor<'_> for Key {
    type Value = Key;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Key, E> {
        let found = KEYS.into_iter().chain(IGNORED).find(|known| known.eq_ignore_ascii_case(key));
        found.map(Key).ok_or_else(|| E::custom(OptionsError::unknown("key", key, &KEYS)))
    }
}

fn strings<'de, M: MapAccess<'de>>(map: &mut M) -> Result<Vec<String>, M::Error> {
    #[derive(serde::Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Strings {
        One(String),
        Many(Vec<String>),
    }

    Ok(match map.next_value()? {
        Some(Strings::One(one)) => vec![one],
        Some(Strings::Many(many)) => many,
        None => Vec::new(),
    })
}
