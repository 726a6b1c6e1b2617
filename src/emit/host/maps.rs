//! List items as the runtime's `o2c_map` values.

use super::Glue;
use crate::emit::precedence::Precedence;
use crate::offload::maps::{Dimension, Map, Storage};
use crate::source::{Edits, string_literal};
use crate::syntax::ast::ExprId;
use crate::syntax::directive::MapType;

pub(super) fn flags(map: &Map) -> String {
    let own = match map.map_type {
        _ if map.spans_only || matches!(map.storage, Storage::Parts { .. }) => return "O2C_PARTS".into(),
        MapType::To => "O2C_TO",
        MapType::From => "O2C_FROM",
        MapType::ToFrom => "O2C_TOFROM",
        MapType::Alloc => "O2C_ALLOC",
        MapType::Release => "O2C_RELEASE",
        MapType::Delete => "O2C_DELETE",
    };
    let modifiers = [
        (map.always, " | O2C_ALWAYS"),
        (map.present, " | O2C_PRESENT"),
        (map.implicit, " | O2C_IMPLICIT"),
        (map.joined, " | O2C_JOINED"),
    ];
    [own].into_iter().chain(modifiers.into_iter().filter_map(|(given, flag)| given.then_some(flag))).collect()
}

/// The lower bound and the length of one dimension of this array.
pub(super) fn range(
    array: &str,
    dimension: Dimension,
    spell: impl Fn(ExprId, Precedence) -> String,
) -> (String, String) {
    let argument = |expr| spell(expr, Precedence::Assignment);
    match dimension {
        Dimension::Index(index) => (argument(index), "1".into()),
        Dimension::Range { lower, length: Some(length), .. } => (lower.map_or("0".into(), argument), argument(length)),
        Dimension::Range { lower: None, .. } => ("0".into(), format!("O2C_COUNT({array})")),
        Dimension::Range { lower: Some(lower), .. } => {
            (argument(lower), format!("O2C_COUNT({array}) - {}", spell(lower, Precedence::Product)))
        }
    }
}

impl Glue<'_> {
    pub(super) fn map(&self, map: &Map, how: &str) -> String {
        let operand = |expr| self.expression(expr, Precedence::Postfix);
        let attached = map.pointer.filter(|_| map.attaches);
        match map.storage {
            Storage::Variable if self.program.symbol(map.root).ty.is_scalar() => {
                format!("O2C_SCALAR({how}, {})", self.name(map.root))
            }
            Storage::Variable => format!("O2C_OBJECT({how}, {})", self.name(map.root)),
            Storage::Pointee => format!("O2C_SECTION({how}, {}, 0, 1)", self.name(map.root)),
            Storage::Parts { of, arrow: true } => format!("O2C_SECTION({how}, {}, 0, 1)", operand(of)),
            Storage::Object(object) if attached.is_some() => {
                let object = operand(object);
                self.bytes(map, how, &object, &format!("&{object}"), &format!("sizeof {object}"))
            }
            Storage::Parts { of: object, .. } | Storage::Object(object) => {
                let item = self.expression(object, Precedence::Assignment);
                match self.origin(map, object) {
                    Some(origin) => format!("O2C_OBJECT_IN({how}, {origin}, {item})"),
                    None => format!("O2C_OBJECT({how}, {item})"),
                }
            }
            Storage::Section { base, ref dimensions } => self.section(map, how, base, dimensions),
        }
    }

    /// The address from which a kernel reaches the item, if that is not the item's own: the value of
    /// its base pointer, or the start of its variable.
    fn origin(&self, map: &Map, item: ExprId) -> Option<String> {
        match map.pointer {
            _ if map.pointer == Some(item) || self.program.variable(item).is_some() => None,
            Some(pointer) => Some(self.expression(pointer, Precedence::Prefix)),
            None => Some(format!("&{}", self.name(map.root))),
        }
    }

    fn section(&self, map: &Map, how: &str, base: ExprId, dimensions: &[Dimension]) -> String {
        let array = self.expression(base, Precedence::Postfix);
        let attached = map.pointer.filter(|_| map.attaches);
        let (origin, spans_struct) = (self.origin(map, base), map.spans_only && map.is_flexible(self.program));
        if dimensions.len() <= 1 && attached.is_none_or(|pointer| pointer == base) && !spans_struct {
            let (lower, length) = dimensions.first().map_or(("0".into(), "0".into()), |&only| self.range(&array, only));
            return match (attached, origin) {
                (Some(_), _) => format!("O2C_POINTEE({how}, {array}, {lower}, {length})"),
                (None, Some(origin)) => format!("O2C_SECTION_IN({how}, {origin}, {array}, {lower}, {length})"),
                (None, None) => format!("O2C_SECTION({how}, {array}, {lower}, {length})"),
            };
        }
        let (mut first, mut levels) = (array.clone(), Vec::new());
        for (depth, &dimension) in dimensions.iter().enumerate() {
            let level = format!("{array}{}", "[0]".repeat(depth));
            let (lower, length) = self.range(&level, dimension);
            first += &format!("[{lower}]");
            levels.push((length, format!("sizeof {level}[0]")));
        }
        let element = levels.last().map_or("0".into(), |(_, size)| size.clone());
        let bytes =
            levels.iter().rfold(element, |inner, (length, size)| format!("o2c_extent({length}, {size}, {inner})"));
        let origin = origin.unwrap_or(array);
        if spans_struct {
            let before = format!("(const volatile char *)&{first} - (const volatile char *){origin}");
            return self.bytes(map, how, &origin, &origin, &format!("{before} + {bytes}"));
        }
        self.bytes(map, how, &origin, &format!("&{first}"), &bytes)
    }

    fn range(&self, array: &str, dimension: Dimension) -> (String, String) {
        range(array, dimension, |expr, needed| self.expression(expr, needed))
    }

    fn bytes(&self, map: &Map, how: &str, item: &str, first: &str, bytes: &str) -> String {
        let text = string_literal(&self.writer.inline(map.at, &Edits::default()));
        let pointer = map.pointer.map(|pointer| self.expression(pointer, Precedence::Prefix));
        let attach = pointer.as_ref().filter(|_| map.attaches).map_or("0".into(), |pointer| format!("&{pointer}"));
        format!("O2C_BYTES({how}, {text}, {}, {first}, {bytes}, {attach})", pointer.as_deref().unwrap_or(item))
    }
}
