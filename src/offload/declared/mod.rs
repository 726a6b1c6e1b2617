//! Declarative directives: `declare target`, `requires`, `threadprivate` and `groupprivate`.

pub mod tables;

use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema;
use crate::sema::model::{SymbolId, SymbolKind};
use crate::sema::types::{Length, TypeKind};
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, Item, StmtKind};
use crate::syntax::directive::{
    ClauseKind, DeviceType, Directive, DirectiveId, DirectiveKind, Flag, ListClause, OtherClause,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

#[derive(Debug, Default)]
pub struct Declared {
    /// The variables that have a copy on every device.
    pub variables: IndexMap<SymbolId, DeclaredVariable>,
    /// Those of this unit that start with addresses, and the pointers in each of their elements.
    pub tables: Vec<(SymbolId, Vec<tables::Pointer>)>,
    /// Those among them that `local` names, and where. No host variable corresponds to them.
    pub local: IndexMap<SymbolId, TokenRange>,
    pub host_only: FxHashSet<SymbolId>,
    /// The functions that the device may call through the host's pointers to them.
    pub indirect: IndexSet<SymbolId>,
    /// Each `declare mapper`, and the tokens that see it.
    pub mappers: Vec<(DirectiveId, TokenRange)>,
    pub threadprivate: FxHashSet<SymbolId>,
    pub fenced_atomics: bool,
    pub unified_address: bool,
    pub unified_memory: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct DeclaredVariable {
    pub link: bool,
    /// The unit being translated declares it so, and not only another.
    pub here: bool,
}

/// How a variable comes to be on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// From the start, with the value that the host's copy starts with.
    Initialized,
    Zeroed,
    /// While a clause maps it.
    Linked,
}

pub fn collect(program: Program, forces_unified_memory: bool, faults: &mut Vec<Diagnostic>) -> Declared {
    let mut declared = Declared { unified_memory: forces_unified_memory, ..Declared::default() };
    for (unit, items) in program.ast.units.iter().enumerate() {
        let mut open: Vec<&Directive> = Vec::new();
        for item in items {
            let declaration = match *item {
                Item::Directive(id) => {
                    let directive = &program.ast.directives[id];
                    match directive.kind {
                        DirectiveKind::BeginDeclareTarget => open.push(directive),
                        DirectiveKind::EndDeclareTarget if open.pop().is_none() => {
                            faults.push(Diagnostic::error(directive.name, "no `declare target` is open here"));
                        }
                        _ => {}
                    }
                    continue;
                }
                Item::Declaration(declaration) => declaration,
                Item::Function(function) => program.ast.functions[function].head,
                Item::Inert(_) | Item::Opaque(_) => continue,
            };
            let Some(directive) = open.last() else { continue };
            let names = program.ast.declarations[declaration]
                .declarators
                .iter()
                .filter_map(|&id| program.ast.declarators[id].name);
            for &symbol in names
                .filter(|&name| !program.source[name].in_system_header)
                .filter_map(|name| program.model.symbol_at.get(&name))
            {
                declared.add(program, symbol, directive, false, unit == 0);
            }
        }
        faults.extend(
            open.iter().map(|directive| {
                Diagnostic::error(directive.name, "this `declare target` has no `end declare target`")
            }),
        );
    }
    for (id, directive) in program.ast.directives.iter() {
        if matches!(directive.kind, DirectiveKind::DeclareMapper { .. })
            && program.model.directive_variables.contains_idx(id)
        {
            declared.mappers.push((id, scope_of(program, directive.tokens)));
        }
        declared.directive(program, directive, faults);
    }
    let shared = declared.local.values().filter(|_| declared.unified_memory);
    faults.extend(
        shared.map(|&at| Diagnostic::error(at, "`local`, of OpenMP 6.0, is not supported with unified shared memory")),
    );
    tables::declare_targets(program, &mut declared, faults);
    faults.extend(declared.variables.keys().filter_map(|&variable| filled_flexible_member(program, variable)));
    declared
}

/// The device's copy of a variable has the size of its type, which leaves out a flexible array's elements.
fn filled_flexible_member(program: Program, variable: SymbolId) -> Option<Diagnostic> {
    let TypeKind::Record(tag) = program.symbol(variable).ty.kind else { return None };
    let (last, others) = program.model.tags[tag].members.split_last()?;
    let ExprKind::InitList(items) = program.bare(program.initializer(variable)?) else { return None };
    let is_in_last =
        |value| program.model.positions.get(value).and_then(|path| path.first()) == Some(&(others.len() as u64));
    let value = items.iter().map(|item| item.value).find(|&value| is_in_last(value))?;
    matches!(last.ty.kind, TypeKind::Array(_, Length::Unknown)).then(|| {
        Diagnostic::error(program.at(value), "a `declare target` variable cannot have elements in a flexible array")
            .help("give the member a length")
    })
}

fn is_for_host(directive: &Directive) -> bool {
    directive.kinds().any(|kind| matches!(kind, ClauseKind::DeviceType(DeviceType::Host)))
}

/// From a declarative directive to the end of its block or unit.
fn scope_of(program: Program, directive: TokenRange) -> TokenRange {
    let blocks = program
        .ast
        .stmts
        .values()
        .filter(|stmt| matches!(stmt.kind, StmtKind::Block(_)) && stmt.tokens.contains(directive));
    let unit = program.source.units[program.source.unit_of(directive.start)];
    TokenRange::new(directive.start, blocks.map(|block| block.tokens.end).fold(unit.end, usize::min))
}

/// A variable that never changes, so that a kernel file can simply have a copy of its own.
pub fn is_constant(program: Program, variable: SymbolId) -> bool {
    let is_fixed = |variable: SymbolId| {
        let ty = &program.symbol(variable).ty;
        ty.is_const() && !ty.innermost().qualifiers.volatile && program.initializer(variable).is_some()
    };
    // What it points to has to be copied with it. A function's own table is lowered in place, with its functions.
    let (mut reached, mut next) = (IndexSet::from([variable]), 0);
    while let Some(&each) = reached.get_index(next) {
        if !is_fixed(each) {
            return false;
        }
        let value = program
            .initializer(each)
            .filter(|_| program.is_static(each) && !program.symbol(each).ty.innermost().is_arithmetic());
        let targets = value.into_iter().flat_map(|value| tables::addresses(program, value));
        let is_lowered = |&target: &SymbolId| !program.is_variable(target) && program.symbol(each).owner.is_some();
        reached.extend(
            targets.filter_map(|address| tables::pointee(program, address)).filter(|target| !is_lowered(target)),
        );
        next += 1;
    }
    true
}

pub fn holds_address(program: Program, initializer: ExprId) -> bool {
    !tables::addresses(program, initializer).is_empty()
}

impl Declared {
    /// Whether regions use the kernel file's own copy of a constant. One that holds addresses, such as a table of
    /// names, needs no directive for that: a mapped copy would point into the host's memory.
    pub fn is_compiled_in(&self, program: Program, variable: SymbolId) -> bool {
        let points_to_data = |value| {
            let is_data =
                |&address: &ExprId| tables::pointee(program, address).is_none_or(|it| program.is_variable(it));
            let addresses = tables::addresses(program, value);
            !addresses.is_empty() && addresses.iter().all(is_data)
        };
        // Each use of a table of numbers would otherwise go through all of it.
        let may_point = !self.unified_memory && !program.symbol(variable).ty.innermost().is_arithmetic();
        program.is_static(variable)
            && is_constant(program, variable)
            && (self.variables.contains_key(&variable)
                || may_point && program.initializer(variable).is_some_and(points_to_data))
    }

    /// The `indirect` functions that a pointer may lead to.
    pub fn indirect_for(&self, program: Program, pointer: ExprId) -> impl Iterator<Item = SymbolId> {
        let ty = program.ty(pointer).pointee().unwrap_or(program.ty(pointer));
        self.indirect
            .iter()
            .copied()
            .filter(move |&function| program.model.compatible(&program.symbol(function).ty, ty))
    }

    fn directive(&mut self, program: Program, directive: &Directive, faults: &mut Vec<Diagnostic>) {
        let here = program.source.is_in_first_unit(directive.tokens.start);
        match &directive.kind {
            DirectiveKind::DeclareTarget => {
                for (which, link) in [(ListClause::Enter, false), (ListClause::Link, true), (ListClause::Local, false)]
                {
                    for mut item in directive.list(which) {
                        while let ExprKind::Section { base, .. } = *program.kind(item) {
                            item = base;
                        }
                        match program.model.referent(item) {
                            Some(symbol) if !program.is_variable(symbol) || program.is_static(symbol) => {
                                self.local.extend((which == ListClause::Local).then_some((symbol, program.at(item))));
                                self.add(program, symbol, directive, link, here)
                            }
                            Some(_) => faults.push(Diagnostic::error(
                                program.at(item),
                                "`declare target` needs a function or a static variable",
                            )),
                            None => {
                                faults.push(sema::undeclared(program.source, program.model, program.at(item).start))
                            }
                        }
                    }
                }
            }
            DirectiveKind::Threadprivate(items) => {
                self.threadprivate.extend(items.iter().filter_map(|&item| program.variable(item)))
            }
            DirectiveKind::Groupprivate(items) => {
                for &item in items {
                    let Some(variable) = super::maps::listed_variable(program, item, faults) else { continue };
                    let is_sized = program.size_of(&program.symbol(variable).ty).is_some();
                    if !program.model.groupprivate.contains(&variable)
                        || !is_sized
                        || program.initializer(variable).is_some()
                    {
                        let title = "`groupprivate` needs a static variable with a fixed size and no initializer";
                        faults.push(Diagnostic::error(program.at(item), title));
                    }
                    self.host_only.extend(is_for_host(directive).then_some(variable));
                }
            }
            DirectiveKind::Requires if here => {
                for clause in &directive.clauses {
                    match clause.kind {
                        ClauseKind::Flag(Flag::UnifiedAddress) => self.unified_address = true,
                        ClauseKind::Flag(Flag::UnifiedSharedMemory | Flag::SelfMaps) => self.unified_memory = true,
                        ClauseKind::Flag(Flag::DynamicAllocators | Flag::ReverseOffload) => {}
                        ClauseKind::Other(OtherClause::AtomicDefaultMemOrder, order) => {
                            self.fenced_atomics = program.source.spell(order) != "relaxed"
                        }
                        _ => faults.push(Diagnostic::error(
                            clause.tokens,
                            format!("the requirement `{}` cannot be met", program.source.spell(clause.tokens)),
                        )),
                    }
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, program: Program, symbol: SymbolId, directive: &Directive, link: bool, here: bool) {
        if is_for_host(directive) {
            self.host_only.insert(symbol);
        } else if program.model.groupprivate.contains(&symbol) {
            // Its copies belong to teams.
        } else if matches!(program.symbol(symbol).kind, SymbolKind::Variable(_)) {
            self.variables.entry(symbol).or_insert(DeclaredVariable { link, here }).here |= here;
        } else if directive.kinds().any(|kind| matches!(*kind, ClauseKind::Other(OtherClause::Indirect, value) if !matches!(program.source.spell(value).as_str(), "0" | "false"))) {
            self.indirect.insert(symbol);
        }
    }
}
