//! `target data`, `enter data`, `exit data` and `update`.

use super::lists::List;
use super::maps::{flags, range};
use super::{Glue, Lines, Open};
use crate::emit::names::Scope;
use crate::emit::precedence::Precedence;
use crate::offload::Data;
use crate::offload::maps::{Dimension, Map, Storage};
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::directive::DirectiveKind;
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;

impl Glue<'_> {
    pub(super) fn data_construct(&mut self, data: &Data, scope: Scope) {
        let ast = self.program.ast;
        match (&ast.directives[data.directives[0]].kind, &ast.stmt(data.stmt).kind) {
            (_, &StmtKind::Directive { body: Some(body), .. }) => self.target_data(data, body, scope),
            (DirectiveKind::TargetEnterData, _) => self.standalone(data, "o2c_enter_data", scope),
            (DirectiveKind::TargetExitData, _) => self.standalone(data, "o2c_exit_data", scope),
            _ => self.standalone(data, "o2c_update", scope),
        }
    }

    fn standalone(&mut self, data: &Data, routine: &str, mut scope: Scope) {
        let mut lines = self.opening(data);
        let (scattered, whole): (Vec<&Map>, Vec<&Map>) =
            data.maps.iter().partition(|map| routine == "o2c_update" && map.is_scattered(self.program));
        let items: Vec<String> = whole.iter().map(|map| self.map(map, &flags(map))).collect();
        let maps = self.list(&items, &data.repeated, "maps", &mut scope, &mut lines);
        let is_task = data.nowait || !data.dependences.is_empty();
        let mut taken: Vec<String> = maps.name.iter().cloned().collect();
        let is_kept = is_task || !scattered.is_empty();
        let device =
            if is_kept { self.kept_device(data, &mut taken, &mut scope, &mut lines) } else { self.device(data) };
        let begin_task = self.stream_task(data, &device, &mut scope, &mut lines);
        if is_task {
            // The bounds of scattered sections are evaluated as they are copied, so that cannot wait.
            let is_deferred = data.nowait && scattered.is_empty();
            lines.line(&if is_deferred {
                self.deferred_task(data, &taken)
            } else {
                self.task(&data.dependences, &taken, false)
            });
            lines.open("{");
        }
        begin_task.iter().for_each(|call| lines.line(call));
        if maps.name.is_some() {
            lines.line(&format!("{routine}({device}, {});", maps.arguments()));
        }
        maps.release().iter().for_each(|release| lines.line(release));
        scattered.into_iter().for_each(|map| self.update_in_pieces(map, &device, scope.clone(), &mut lines));
        begin_task.iter().for_each(|_| lines.line("o2c_end_task();"));
        self.edits.restructure(self.analysis.tokens_of(data), lines.finish());
    }

    /// A loop over each dimension that is not contiguous.
    fn update_in_pieces(&self, map: &Map, device: &str, mut scope: Scope, lines: &mut Lines) {
        let Storage::Section { base, ref dimensions } = map.storage else { return };
        let (mut piece, outer) = (self.expression(base, Precedence::Postfix), lines.depth);
        let kept = self.kept_bounds(dimensions, &mut scope, lines);
        let spell = |expr, needed| kept.get(&expr).cloned().unwrap_or_else(|| self.expression(expr, needed));
        let mut run = None;
        for (position, &dimension) in dimensions.iter().enumerate() {
            let (lower, mut length) = range(&piece, dimension, spell);
            match dimension {
                Dimension::Index(_) => piece += &format!("[{lower}]"),
                Dimension::Range { stride: None, .. } if position + 1 == dimensions.len() => {
                    run = Some((lower, length))
                }
                Dimension::Range { stride, length: given, .. } => {
                    let stride = stride.map_or("1".into(), |stride| spell(stride, Precedence::Prefix));
                    if given.is_none() {
                        length = format!("({length} + {stride} - 1) / {stride}");
                    }
                    let index = scope.fresh("index");
                    lines.open("{");
                    lines.line(&format!("o2c_count {index};"));
                    lines.open(&format!("for ({index} = 0; {index} < (o2c_count)({length}); {index}++) {{"));
                    piece += &format!("[({lower}) + {index} * {stride}]");
                }
            }
        }
        let item = match run {
            Some((lower, length)) => format!("O2C_SECTION({}, {piece}, {lower}, {length})", flags(map)),
            None => format!("O2C_OBJECT({}, {piece})", flags(map)),
        };
        lines.open("{");
        let list = List::of(&[item], "piece", &mut scope, lines);
        lines.line(&format!("o2c_update({device}, {});", list.arguments()));
        lines.close_to(outer);
    }

    /// Evaluates once, in a new block, each bound that has an effect or that the update itself might change.
    fn kept_bounds(&self, dimensions: &[Dimension], scope: &mut Scope, lines: &mut Lines) -> FxHashMap<ExprId, String> {
        let program = self.program;
        let bounds = dimensions.iter().flat_map(|&dimension| match dimension {
            Dimension::Index(index) => [Some(index), None, None],
            Dimension::Range { lower, length, stride } => [lower, length, stride],
        });
        let reads_data = |expr| program.dereferences(expr) || matches!(program.kind(expr), ExprKind::Index { .. });
        let may_change = |&bound: &ExprId| !program.is_pure(bound) || program.any_expr(Node::Expr(bound), reads_data);
        let mut kept = FxHashMap::default();
        for bound in bounds.flatten().filter(may_change) {
            if kept.is_empty() {
                lines.open("{");
            }
            let name = scope.fresh("bound");
            lines.line(&format!("const o2c_count {name} = {};", self.expression(bound, Precedence::Assignment)));
            kept.insert(bound, name);
        }
        kept
    }

    /// The calls go inside the user's own braces where there are any, so that no line moves.
    fn target_data(&mut self, data: &Data, body: StmtId, mut scope: Scope) {
        let program = self.program;
        let (tokens, inner) = (self.analysis.tokens_of(data), program.ast.stmt(body).tokens);
        let (mut lines, groups_tasks) = (self.opening(data), self.analysis.groups_tasks(data));
        if !data.dependences.is_empty() {
            lines.line(&(self.task(&data.dependences, &[], false) + "\n{}"));
        }
        let items: Vec<String> = data.maps.iter().map(|map| self.map(map, &flags(map))).collect();
        let maps = self.list(&items, &data.repeated, "data_maps", &mut scope, &mut lines);
        let region = scope.fresh("data");
        lines.line(&format!("o2c_region {region};"));
        lines.line(&format!("o2c_begin(&{region}, {}, {});", self.device(data), maps.arguments()));
        let end =
            format!("o2c_end(&{region});{}", maps.release().map(|release| format!(" {release}")).unwrap_or_default());
        if matches!(program.ast.stmt(body).kind, StmtKind::Block(_)) && data.device_uses.is_empty() && !groups_tasks {
            self.comment_out(data.directives[0]);
            self.edits.restructure(TokenRange::single(inner.start), lines.parts);
            self.edits
                .restructure(TokenRange::single(inner.end - 1), vec![format!("{}{end}\n}}", lines.indent).into()]);
        } else {
            if !data.device_uses.is_empty() {
                lines.open("{");
            }
            for &(variable, by_address) in &data.device_uses {
                self.device_use(variable, by_address, &region, body, &mut scope, &mut lines);
            }
            if groups_tasks {
                lines.line("#pragma omp taskgroup");
            }
            lines.user(inner);
            if !data.device_uses.is_empty() {
                lines.close();
            }
            lines.line(&end);
            self.edits.restructure(tokens, lines.finish());
        }
        self.open.push(Open { tokens, scope });
    }

    /// A pointer is hidden by one that holds the device's address. Any other variable is reached through one.
    fn device_use(
        &mut self,
        variable: SymbolId,
        by_address: bool,
        region: &str,
        body: StmtId,
        scope: &mut Scope,
        lines: &mut Lines,
    ) {
        let program = self.program;
        let (name, ty) = (self.name(variable), &program.symbol(variable).ty);
        let address = scope.fresh(&format!("{}_device", program.name(variable)));
        let (host, pointer) =
            if by_address { (format!("&{name}"), ty.pointer_to()) } else { (name.clone(), ty.unqualified()) };
        let declare = |declared: &str| self.declare_like(&host, &pointer, declared);
        lines.line(&format!("{} = ({})o2c_device_address(&{region}, {host});", declare(&address), declare("")));
        if by_address {
            self.alias(variable, format!("(*{address})"), Node::Stmt(body));
        } else {
            lines.line(&format!("{} = {address};", declare(&name)));
        }
    }

    /// Declares a name with the type of an expression, whose variable lengths must not be evaluated anew.
    pub(super) fn declare_like(&self, expression: &str, ty: &Type, name: &str) -> String {
        let is_plain = std::iter::successors(Some(ty), |ty| ty.element().or(ty.pointee()))
            .all(|ty| ty.alias.is_some() || !ty.is_record() && !ty.is_unknown());
        if is_plain && !ty.is_variably_modified() {
            self.writer.declare(ty, name)
        } else {
            format!("__typeof__({expression}) {name}").trim_end().into()
        }
    }
}
