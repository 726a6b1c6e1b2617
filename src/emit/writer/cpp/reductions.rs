//! OpenMP predefines its reductions for arithmetic types, and in C++ an enum is not one.

use crate::emit::writer::Writer;
use crate::program::Program;
use crate::sema::model::TagId;
use crate::sema::types::TypeKind;
use crate::syntax::ast::BinaryOp;
use crate::syntax::directive::{ClauseKind, ReductionOp};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

/// Each enum that the program reduces, with the operator.
pub(super) fn of_enums(program: Program) -> IndexSet<(TagId, ReductionOp)> {
    let mut found = IndexSet::new();
    for kind in program.ast.directives.values().flat_map(|directive| directive.kinds()) {
        let ClauseKind::Reduction { operator, items, .. } = kind else { continue };
        for &item in items.iter().filter(|&&item| !program.model.declared_reductions.contains_idx(item)) {
            if let TypeKind::Enum(tag) = program.ty(item).innermost().kind {
                found.insert((tag, operator.clone()));
            }
        }
    }
    found
}

impl Writer<'_> {
    /// The directives that have to follow a statement or a declaration at file scope, each on a new line.
    pub(super) fn declared_reductions(&self, item: Node) -> String {
        let facts = self.facts();
        let defined = facts.tags_in.get(&item).filter(|_| !self.on_device()).map_or(&[][..], Vec::as_slice);
        let needed = facts.enum_reductions.iter().filter(|(tag, _)| defined.contains(tag));
        needed.filter_map(|(tag, operator)| declaration(&self.tag_type(*tag), operator)).collect()
    }
}

fn declaration(ty: &str, operator: &ReductionOp) -> Option<String> {
    let (name, value) = match *operator {
        ReductionOp::Min => ("min", "omp_in < omp_out ? omp_in : omp_out".into()),
        ReductionOp::Max => ("max", "omp_in > omp_out ? omp_in : omp_out".into()),
        ReductionOp::Operator(BinaryOp::Subtract) => ("-", format!("({ty})(omp_out + omp_in)")),
        ReductionOp::Operator(operator) => {
            (operator.spelling(), format!("({ty})(omp_out {} omp_in)", operator.spelling()))
        }
        ReductionOp::Named(_) => return None,
    };
    // With the other operators, it does no harm to take in the original value many times.
    let first = match name {
        "+" | "-" | "^" | "|" | "||" => format!("({ty})0"),
        "*" | "&&" => format!("({ty})1"),
        _ => "omp_orig".into(),
    };
    Some(format!("\n#pragma omp declare reduction({name} : {ty} : omp_out = {value}) initializer(omp_priv = {first})"))
}
