//! A summary's accesses, in a form that shows nothing of their spelling.

use super::Dump;
use crate::analysis::accesses::{Atom, Integer, Part, Polynomial, Root, Summary};
use crate::offload::Region;
use std::collections::BTreeSet;

impl Dump<'_> {
    /// Each place once, in alphabetical order. A flat subscript is split into the dimensions that it stands for.
    pub fn accesses(&mut self, region: &Region, summary: &Summary) {
        let mut lines = BTreeSet::new();
        for access in &summary.accesses {
            let mut text = match access.place.root {
                Root::Variable(variable) | Root::Pointee(variable) => self.program.name(variable).into(),
                Root::Indirect(term) => self.atom(summary, Atom::Term(term)),
            };
            for part in &access.place.path {
                text += &match part {
                    Part::Index(index) => self.subscript(summary, index),
                    Part::Member(name) => format!(".{name}"),
                    Part::Unknown(_) => "[?]".into(),
                };
            }
            lines.extend(access.loads.then(|| format!("load {text}")));
            lines.extend(access.stores.then(|| format!("store {text}")));
        }
        lines.extend(summary.opaque.iter().map(|opaque| format!("unknown: {}", opaque.reason)));
        let head = format!("accesses {}", self.position(self.program.ast.stmt(region.data.stmt).tokens));
        self.under(head, |this| lines.iter().for_each(|line| this.line(line)));
    }

    fn subscript(&self, summary: &Summary, Integer { value, wraps }: &Integer) -> String {
        let varies = |atom| summary.loops.keys().any(|&id| summary.varies(atom, id));
        let digits = Polynomial::digits(std::slice::from_ref(value), &[], varies).unwrap_or_default();
        let is_plain = |(_, digit): &(Polynomial, Polynomial)| digit.atoms().any(varies);
        let dimensions = match &digits[..] {
            [_, _, ..] if digits.iter().all(is_plain) => digits.iter().map(|(_, digit)| digit).collect(),
            _ => vec![value],
        };
        let note = if *wraps { " mod 2^32" } else { "" };
        dimensions.into_iter().map(|each| format!("[{}{note}]", self.polynomial(summary, each))).collect()
    }

    fn polynomial(&self, summary: &Summary, value: &Polynomial) -> String {
        let term = |(atoms, factor): (&[Atom], i128)| {
            let mut names: Vec<String> = atoms.iter().map(|&atom| self.atom(summary, atom)).collect();
            names.sort();
            names.splice(0..0, (factor.abs() != 1 || atoms.is_empty()).then(|| factor.abs().to_string()));
            (atoms.is_empty(), factor < 0, names.join(" * "))
        };
        let terms: BTreeSet<_> = value.terms().map(term).collect();
        let text: String =
            terms.iter().map(|(_, minus, text)| format!(" {} {text}", if *minus { '-' } else { '+' })).collect();
        if text.is_empty() { "0".into() } else { text.trim_start_matches(" + ").trim_start().into() }
    }

    fn atom(&self, summary: &Summary, atom: Atom) -> String {
        match atom {
            Atom::Variable(variable) => self.program.name(variable).into(),
            Atom::Counter(id) => self.program.name(summary.loops[&id].0).into(),
            Atom::Term(term) => summary.terms[term].expr.map_or("?".into(), |expr| self.quoted(self.program.at(expr))),
        }
    }
}
