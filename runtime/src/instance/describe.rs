//! Objects as text, for the message of an uncaught exception.

use crate::heap::Object;
use crate::{Store, Value};
use tare_ir::Storage;

/// An object that is nested deeper shows only its type. This also ends cycles.
const MAX_DEPTH: usize = 3;
const MAX_MEMBERS: usize = 8;
const MAX_CHARACTERS: usize = 200;

impl Store {
    /// A field or an element of a live object, with the type and the members of any object that it refers to.
    pub(super) fn describe(
        &self,
        of: Object,
        storage: Storage,
        offset: usize,
        depth: usize,
    ) -> String {
        let bits = of.read(storage, offset);
        let described = match bits % 8 {
            _ if !storage.ty().is_traced() || bits == 0 => None,
            // SAFETY: the collector keeps a live object's references valid, and none runs here.
            0 => self.describe_object(unsafe { Object::new(bits) }, depth),
            1 | 3 | 5 | 7 => Some(format!("i31 {}", bits as i32 >> 1)),
            _ => None,
        };
        described.unwrap_or_else(|| Value::new(storage.ty(), bits).to_string())
    }

    fn describe_object(&self, object: Object, depth: usize) -> Option<String> {
        let kind = object.header().kind();
        let (module, id) = self
            .instances()
            .iter()
            .find_map(|instance| Some((instance.module(), instance.placement().class_of(kind)?)))?;
        let (class, element) = (&module.classes[id], module.element(id));
        let name = class.name.escape_debug();
        if let Some(text) = element.and_then(|storage| as_text(object, storage)) {
            return Some(format!("{name} {text}"));
        }
        let count = if element.is_some() { object.length() } else { class.fields.len() };
        let shown = if depth < MAX_DEPTH { count.min(MAX_MEMBERS) } else { 0 };
        let member = |index: usize| match element {
            Some(storage) => {
                self.describe(object, storage, index * storage.bytes() as usize, depth + 1)
            }
            None => {
                let field = &module.fields[class.fields[index]];
                let value = self.describe(object, field.storage, field.offset as usize, depth + 1);
                format!("{}: {value}", field.name.escape_debug())
            }
        };
        let members = (0..shown).map(member).chain((shown < count).then(|| "...".into()));
        let members = members.collect::<Vec<_>>().join(", ");
        Some(match element {
            Some(_) => format!("{name} [{members}]"),
            None if count == 0 => name.to_string(),
            None => format!("{name} {{ {members} }}"),
        })
    }
}

/// The start of an array in quotes, if it is readable as UTF-8 or UTF-16. Languages keep their strings so.
fn as_text(array: Object, storage: Storage) -> Option<String> {
    let (width, shown) = (storage.bytes() as usize, array.length().min(MAX_CHARACTERS));
    let units = (0..shown).map(|index| array.read(storage, index * width));
    let text = match width {
        1 => String::from_utf8_lossy(&units.map(|unit| unit as u8).collect::<Vec<_>>()).into(),
        2 => String::from_utf16_lossy(&units.map(|unit| unit as u16).collect::<Vec<_>>()),
        _ => return None,
    };
    // The cut may have split the last character.
    let is_cut = shown < array.length();
    let text = text.strip_suffix('\u{fffd}').filter(|_| is_cut).unwrap_or(&text);
    let is_readable = |c: char| c != '\u{fffd}' && (!c.is_control() || c.is_ascii_whitespace());
    text.chars().all(is_readable).then(|| format!("{text:?}{}", if is_cut { "..." } else { "" }))
}
