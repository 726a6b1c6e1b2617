//! The code of a region that stays on the host, and directives in the forms that any host compiler knows.

use super::{Glue, Lines};
use crate::emit::names::Scope;
use crate::emit::precedence::Precedence;
use crate::emit::printer::Printer;
use crate::emit::writer::cpp::parts;
use crate::ir::build::last;
use crate::ir::code::{Name, Value};
use crate::ir::iterations::Iterations;
use crate::offload::construct::Tiles;
use crate::offload::host_directives::{Around, HostDirective};
use crate::sema::model::SymbolId;
use crate::source::string_literal;

impl Glue<'_> {
    /// Hides variables behind copies. Those marked true start with the original's value.
    pub(super) fn copies(&self, hidden: &[(SymbolId, bool)], scope: &mut Scope, lines: &mut Lines) {
        let (mut copies, mut fillings) = (Vec::new(), Vec::new());
        for &(symbol, first) in hidden {
            let (name, ty) = (self.name(symbol), &self.program.symbol(symbol).ty);
            let copy = self.declare_like(&name, ty, &name);
            let original = first.then(|| scope.fresh(&format!("{}_first", self.program.name(symbol))));
            match original {
                Some(original) if ty.is_array() => {
                    lines.line(&format!("const void *{original} = (const void *){name};"));
                    fillings.push(format!("__builtin_memcpy((void *){name}, {original}, sizeof {name});"));
                    copies.push(format!("{copy};"));
                }
                Some(original) => {
                    lines.line(&format!("{} = {name};", self.declare_like(&name, ty, &original)));
                    copies.push(format!("{copy} = {original};"));
                }
                None => copies.push(format!("{copy};")),
            }
        }
        copies.iter().chain(&fillings).for_each(|line| lines.line(line));
    }

    /// Puts loops over the tiles around the user's, which then run over one tile each.
    fn tile(&mut self, tiles: &Tiles, scope: &mut Scope) {
        let (program, mut heads) = (self.program, String::new());
        for (each, size) in &tiles.loops {
            let first = scope.fresh(&Name::After(each.counter, "tile").base(program));
            let iterations = Iterations::of(program, each, &mut |expr, _| Value::unchanged(expr));
            let mut printer = Printer::new(self.common, self.writer, scope.clone());
            printer.host_edits = Some(&self.edits);
            heads += &if tiles.is_reversed {
                format!(
                    "for (long long {first} = {}; {first} >= 0; {first}--)\n",
                    printer.argument(&last(iterations.count()))
                )
            } else {
                let count = printer.value(&iterations.count()).at(Precedence::Shift);
                format!("for (long long {first} = 0; {first} < {count}; {first} += {size})\n")
            };
            let limits = iterations.tile(Value::Glue(first.into()), *size);
            let limits = limits.map(|limit| printer.value(&limit).at(Precedence::Shift));
            for (expr, limit) in [each.start, each.bound].into_iter().zip(limits) {
                self.edits.restructure(program.at(expr), parts![limit]);
            }
        }
        let whole = program.ast.stmt(tiles.statement(program)).tokens;
        self.edits.restructure(whole, parts![heads, whole]);
    }

    pub(super) fn respell(&mut self, host: &HostDirective, scope: &mut Scope) {
        let ast = self.program.ast;
        let added = |clause: &str, symbols: &[SymbolId]| {
            let names: Vec<String> = symbols.iter().map(|&symbol| self.name(symbol)).collect();
            (!names.is_empty()).then(|| format!("{clause}({})", names.join(", ")))
        };
        let mut words: Vec<String> = ["omp"].iter().chain(&host.words).map(|&word| word.into()).collect();
        words.extend(host.clauses.iter().map(|&clause| self.writer.inline(clause, &self.edits)));
        words.extend(
            [added("private", &host.privates), added("firstprivate", &host.firstprivates)].into_iter().flatten(),
        );
        words.extend(host.added.iter().map(|&clause| clause.into()));
        match host.around {
            Around::Nothing | Around::EmptyTask => {}
            Around::OneThread(number, body) => {
                let test = format!("{{ if (omp_get_thread_num() == {}) ", self.expression(number, Precedence::Shift));
                self.edits.restructure(ast.stmt(body).tokens, parts![test, ast.stmt(body).tokens, " }"]);
            }
            Around::EachThread(body) => {
                let each = scope.fresh("thread");
                let head = format!("for (int {each} = 0; {each} < omp_get_num_threads(); {each}++)\n");
                self.edits.restructure(ast.stmt(body).tokens, parts![head, ast.stmt(body).tokens]);
            }
        }
        host.tiles.iter().for_each(|tiles| self.tile(tiles, scope));
        for &(bound, ty) in &host.hidden_bounds {
            let (tokens, ty) = (self.program.at(bound), ty.spelling());
            self.edits.restructure(tokens, parts![format!("({ty}){{"), tokens, "}"]);
        }
        for tokens in host.narrowed_bounds.iter().map(|&bound| self.program.at(bound)) {
            self.edits.restructure(tokens, parts!["(int)(", tokens, ")"]);
        }
        let (text, tokens) = (words.join(" "), ast.directives[host.original].tokens);
        match host.moved_to.map(|stmt| ast.stmt(stmt).tokens) {
            _ if host.words.is_empty() => self.edits.restructure(tokens, Vec::new()),
            Some(its_loop) => {
                self.edits.restructure(tokens, Vec::new());
                self.edits.restructure(
                    its_loop,
                    vec![format!("_Pragma({})\n", string_literal(&text)).into(), its_loop.into()],
                );
            }
            None if host.around == Around::EmptyTask => {
                self.edits.restructure(tokens, parts![format!("#pragma {text}\n{{}}")])
            }
            None => self.edits.restructure(tokens, vec![format!("#pragma {text}").into()]),
        }
    }
}
