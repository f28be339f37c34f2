//! From text to nodes, and from a node back to its line and column.
//!
//! serde tells a visitor no positions, but puts one on any error that the visitor returns. So nodes
//! are only numbered as they are read, and [`position`] reads again and fails on purpose at the
//! wanted number. A valid sweep never pays for positions.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Content, Entry, Node};
use crate::error::{Checked, Origin, Problem};
use crate::value::number_text;

/// The largest sweep file, in bytes.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// What a file may grow to once its aliases are followed, in bytes of text plus [`NODE_COST`] a node.
const MAX_EXPANDED: usize = 4 * MAX_FILE_BYTES;
const NODE_COST: usize = 6;

/// libyaml takes time quadratic in the depth of brackets, before serde's own limit can apply.
const MAX_OPEN_BRACKETS: usize = 500;

/// A line and a column, from 1.
pub(super) type Position = (usize, usize);

/// Reads `text`, giving its nth node the origin `origin(n)`. Merge keys are left for [`merge`].
pub(super) fn read(
    text: &str,
    origin: &dyn Fn(u32) -> Origin,
) -> Result<Node, (Position, Problem)> {
    if text.len() > MAX_FILE_BYTES {
        return Err(((1, 1), Problem::FileTooLarge));
    }
    if let Some(line) = line_nested_too_deeply(text) {
        return Err(((line, 1), Problem::Syntax("brackets are nested too deeply".to_owned())));
    }
    let reader = Reader::new(origin, None);
    reader.read(text).map_err(|error| {
        let message = error.to_string();
        // serde_yaml limits how often aliases are followed, and tells that error apart by its text alone.
        let is_bomb = reader.size.get() > MAX_EXPANDED || message == "repetition limit exceeded";
        (position_of(&error), if is_bomb { Problem::AliasBomb } else { Problem::Syntax(message) })
    })
}

/// Where the nth node of `text` starts. A node reached through an alias is found at its anchor.
pub(super) fn position(text: &str, n: u32) -> Position {
    Reader::new(&Origin::File, Some(n)).read(text).err().map_or((1, 1), |error| position_of(&error))
}

fn position_of(error: &serde_yaml::Error) -> Position {
    error.location().map_or((1, 1), |location| (location.line(), location.column()))
}

fn line_nested_too_deeply(text: &str) -> Option<usize> {
    let mut open = 0_usize;
    let too_deep = |byte| {
        match byte {
            b'[' | b'{' => open += 1,
            b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        open > MAX_OPEN_BRACKETS
    };
    text.bytes().position(too_deep).map(|offset| text[..=offset].lines().count())
}

/// Refuses duplicate keys, and replaces each `<<` by the entries that it brings.
pub(super) fn merge(node: &mut Node) -> Checked<()> {
    match &mut node.content {
        Content::List(items) => items.iter_mut().try_for_each(merge),
        Content::Map(entries) => {
            let mut keys = HashSet::new();
            for Entry { key, origin, value } in entries.iter_mut() {
                if !keys.insert(key.clone()) {
                    return Err(
                        Problem::Duplicate { what: "the key", name: key.clone() }.at(*origin)
                    );
                }
                merge(value)?;
            }
            if let Some(index) = entries.iter().position(|entry| entry.key == "<<") {
                let mut merged = Vec::new();
                for source in entries[index].value.items() {
                    merged.extend(
                        source
                            .entries("<<")?
                            .iter()
                            .filter(|entry| keys.insert(entry.key.clone()))
                            .cloned(),
                    );
                }
                entries.splice(index..=index, merged);
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

struct Reader<'a> {
    origin: &'a dyn Fn(u32) -> Origin,
    fail_at: Option<u32>,
    count: Cell<u32>,
    size: Cell<usize>,
}

impl<'a> Reader<'a> {
    fn new(origin: &'a dyn Fn(u32) -> Origin, fail_at: Option<u32>) -> Self {
        Self { origin, fail_at, count: Cell::new(0), size: Cell::new(0) }
    }

    fn read(&self, text: &str) -> Result<Node, serde_yaml::Error> {
        self.deserialize(serde_yaml::Deserializer::from_str(text))
    }

    /// Numbers the node that starts here.
    fn enter<E: de::Error>(&self, bytes: usize) -> Result<Origin, E> {
        let n = self.count.replace(self.count.get() + 1);
        self.size.set(self.size.get() + NODE_COST + bytes);
        if self.fail_at == Some(n) || self.size.get() > MAX_EXPANDED {
            return Err(E::custom("stopped"));
        }
        Ok((self.origin)(n))
    }

    fn leaf<E: de::Error>(&self, content: Content) -> Result<Node, E> {
        Ok(Node { origin: self.enter(0)?, content })
    }
}

impl<'de> DeserializeSeed<'de> for &Reader<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &Reader<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("plain YAML, with no tags")
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.leaf(Content::Null)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.leaf(Content::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.leaf(Content::Flag(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.leaf(Content::Integer(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.leaf(value.try_into().map_or(Content::Number(value as f64), Content::Integer))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Node, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        self.leaf(Content::Number(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        Ok(Node { origin: self.enter(text.len())?, content: Content::Text(text.to_owned()) })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Node, A::Error> {
        let origin = self.enter(0)?;
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Node { origin, content: Content::List(items) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let origin = self.enter(0)?;
        let mut entries = Vec::new();
        while let Some((Node { origin, content }, value)) = map.next_entry_seed(self, self)? {
            let key = match content {
                Content::Text(text) => text,
                Content::Flag(flag) => flag.to_string(),
                Content::Integer(number) => number.to_string(),
                Content::Number(number) => number_text(number),
                _ => return Err(de::Error::custom("a key of this mapping is not a name")),
            };
            entries.push(Entry { key, origin, value });
        }
        Ok(Node { origin, content: Content::Map(entries) })
    }
}
