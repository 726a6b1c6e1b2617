//! Gives moved text the macros that it had where the user wrote it.

use crate::emit::names::{is_vendor_global, is_vendor_macro};
use crate::emit::writer::Needs;
use crate::source::Macro;
use crate::source::{MacroId, MacroOrigin, Source, TokenId};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The text, with the macros that differ at `place` set around it.
pub fn bracketed(source: &Source, text: &str, needs: &Needs, place: TokenId) -> String {
    let definitions = &source.macros.definitions;
    let wanted = needs.macros.iter().map(|&id| (&definitions[id].name, Some(id)));
    let plain = needs.plain_words.iter().filter(|&word| needs.macros.iter().all(|&id| definitions[id].name != *word));
    let (mut before, mut after) = (String::new(), String::new());
    for (name, wanted) in wanted.chain(plain.map(|word| (word, None))) {
        let present = source.macros.at(name, place);
        if present.map(|id| &definitions[id].text) == wanted.map(|id| &definitions[id].text) {
            continue;
        }
        if present.is_some() || is_taken(name) {
            before += &format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
            after += &format!("\n#pragma pop_macro(\"{name}\")");
        } else {
            after += &format!("\n#undef {name}");
        }
        before.extend(wanted.map(|id| definition(source, id) + "\n"));
    }
    before + text.trim_end() + &after
}

/// The macros of a kernel file, from its top down.
pub struct Table<'a> {
    source: &'a Source,
    defined: FxHashMap<&'a str, MacroId>,
}

impl<'a> Table<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, defined: FxHashMap::default() }
    }

    /// The lines that define the macros which mean one thing to all these texts.
    pub fn common(&mut self, all: &[&Needs]) -> String {
        let definitions = &self.source.macros.definitions;
        let ids: BTreeSet<MacroId> = all.iter().flat_map(|needs| &needs.macros).copied().collect();
        let is_common = |&id: &MacroId| {
            let own = &definitions[id];
            all.iter().all(|needs| !needs.plain_words.contains(&own.name))
                && ids.iter().all(|&other| definitions[other].name != own.name || definitions[other].text == own.text)
        };
        ids.iter().copied().filter(is_common).map(|id| self.define(id)).collect()
    }

    /// The lines that set the macros right for one text.
    pub fn adjust(&mut self, needs: &Needs) -> String {
        let plain = needs.plain_words.iter().filter(|word| self.defined.remove(word.as_str()).is_some());
        let lines: String = plain.map(|word| format!("#undef {word}\n")).collect();
        lines + &needs.macros.iter().map(|&id| self.define(id)).collect::<String>()
    }

    fn define(&mut self, id: MacroId) -> String {
        let definitions = &self.source.macros.definitions;
        let name = definitions[id].name.as_str();
        let line = definition(self.source, id) + "\n";
        match self.defined.insert(name, id) {
            Some(old) if definitions[old].text == definitions[id].text => String::new(),
            None if !is_taken(name) => line,
            _ => format!("#undef {name}\n{line}"),
        }
    }
}

/// Whether the headers before the user's code may have a macro of this name.
fn is_taken(name: &str) -> bool {
    is_vendor_macro(name) || is_vendor_global(name)
}

/// The `#define` line, as the user wrote it if that is known.
pub fn definition(source: &Source, id: MacroId) -> String {
    match &source.macros.definitions[id] {
        Macro { origin: MacroOrigin::User(Some(span)), .. } => source.text(*span).trim().into(),
        other => format!("#define {}", other.text),
    }
}
