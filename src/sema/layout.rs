//! Places the members of a struct or union, as the System V ABI for x86-64 does.

use super::model::Layout;

#[derive(Default)]
pub struct Field {
    /// That of its type; None leaves the whole record without a layout.
    pub layout: Option<Layout>,
    pub bit_width: Option<u64>,
    pub named: bool,
    pub packed: bool,
    /// What an attribute or `_Alignas` asks for.
    pub align: Option<u64>,
}

pub struct RecordLayout {
    is_union: bool,
    packed: bool,
    /// From `#pragma pack`.
    limit: Option<u64>,
    bits: u128,
    align: u64,
    complete: bool,
}

impl RecordLayout {
    pub fn new(is_union: bool, packed: bool, limit: Option<u64>) -> Self {
        Self { is_union, packed, limit, bits: 0, align: 1, complete: true }
    }

    /// Adds a member and gives its offset in bits.
    pub fn place(&mut self, field: Field) -> u64 {
        self.complete &= field.layout.is_some();
        let Layout { size, align: natural } = field.layout.unwrap_or(Layout { size: 0, align: 1 });
        let packed = self.packed || field.packed;
        let limited = |align: u64| align.min(self.limit.unwrap_or(align));
        let align = limited(if packed { 1 } else { natural }.max(field.align.unwrap_or(1)));

        let bits = |bytes: u64| 8 * u128::from(bytes);
        let free = if self.is_union { 0 } else { self.bits };
        let offset = match field.bit_width.map(u128::from) {
            None => free.next_multiple_of(bits(align)),
            Some(0) => free.next_multiple_of(bits(natural)),
            Some(width) => {
                let start = field.align.map_or(free, |asked| free.next_multiple_of(bits(limited(asked))));
                let straddles = start % bits(natural) + width > bits(size);
                if straddles && !packed && self.limit.is_none() { start.next_multiple_of(bits(natural)) } else { start }
            }
        };
        self.bits = self.bits.max(offset + field.bit_width.map_or(bits(size), u128::from));
        if field.named {
            self.align = self.align.max(align);
        }
        u64::try_from(offset).unwrap_or(u64::MAX)
    }

    /// `align` is what the record's own attributes ask for.
    pub fn finish(self, align: Option<u64>) -> Option<Layout> {
        let align = self.align.max(align.unwrap_or(1));
        let size = u64::try_from(self.bits.div_ceil(8).next_multiple_of(u128::from(align))).ok()?;
        self.complete.then_some(Layout { size, align })
    }
}
