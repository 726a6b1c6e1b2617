//! The lowered code whose spelling depends on address spaces and types.

use crate::emit::dialect::functor;
use crate::emit::precedence::{Precedence, Text};
use crate::emit::printer::Printer;
use crate::emit::writer::Language;
use crate::emit::writer::opencl::library::offers;
use crate::emit::writer::opencl::{FAULT, HEAP, SLOTS};
use crate::ir::code::{Builtin, Fragment, Helper, InstanceId, Step, Value};
use crate::offload::calls::routine;
use crate::offload::library::Routine;
use crate::sema::types::{Float, Integer, Type, TypeKind};
use crate::source::Edits;
use crate::syntax::ast::{BinaryOp, ExprKind};
use crate::syntax::walk::Node;
use crate::target::opencl::inference::Site;
use crate::target::opencl::spaces::Space;

impl Printer<'_> {
    /// The name by which a call reaches the function.
    pub fn callee(&self, call: Site, instance: InstanceId) -> String {
        let version = self.writer.opencl.version().callees.get(&call).map(|&version| &self.common.versions[version]);
        version.unwrap_or(&self.common.functions[instance]).clone()
    }

    /// What a call passes for the callee's extras.
    pub fn extra_arguments(&self, call: Site) -> Vec<String> {
        let callee = self.writer.opencl.version().callees.get(&call).map(|&it| &self.common.opencl.functions[it]);
        let extras = callee.into_iter().flat_map(|callee| &callee.inferred.extras);
        extras.filter_map(|extra| self.extras.get(extra)).cloned().collect()
    }

    /// A loop whose iterations any threads of the grid may run, in the order that suits the device.
    pub fn opencl_grid_loop(&mut self, step: &Step) -> Option<String> {
        let Step::For { variable, start: Value::Builtin(Builtin::GridThread), condition, next, body } = step else {
            return None;
        };
        let (Value::Binary(BinaryOp::Less, index, count), Some(Value::Assign(Some(BinaryOp::Add), _, stride))) =
            (condition, next)
        else {
            return None;
        };
        let strides_the_grid = matches!(**index, Value::Variable(own) if own == *variable)
            && matches!(**stride, Value::Builtin(Builtin::GridThreads));
        (strides_the_grid && self.writer.language == Language::OpenCl).then(|| {
            self.writer.opencl.helper("grid_loop", &[]);
            self.nested(|this| {
                let (count, declaration) = (this.argument(count), this.declare(*variable));
                let (index, end) = (this.name(*variable).to_string(), this.scope.fresh("end"));
                let start = format!("{declaration} = o2c_first({count}), {end} = o2c_end({count})");
                format!("for ({start}; {index} < {end}; {index} += o2c_stride()) {}", this.block(body))
            })
        })
    }

    pub fn opencl_value(&mut self, value: &Value) -> Text {
        let text = match value {
            Value::Call(helper, arguments) => self.helper(*helper, arguments),
            &Value::Int(number) if i32::try_from(number).is_err() => {
                Text::new(format!("{number}{}L", if number > i64::MAX.into() { "U" } else { "" }), Precedence::Prefix)
            }
            Value::Binary(op, left, right) if self.type_of(left).is_complex() || self.type_of(right).is_complex() => {
                let types = [left, right].map(|operand| self.type_of(operand));
                let [left, right] = [left, right].map(|operand| self.value(operand).at(Precedence::Postfix));
                let [before, between, after] = self.writer.complex_operation(*op, &types[0], &types[1]);
                Text::atom(format!("{before}{left}{between}{right}{after}"))
            }
            _ => self.common_value(value),
        };
        let version = self.writer.opencl.version();
        let target = version.inferred.targets.get(&Site::Value(value));
        match target.and_then(|target| self.writer.complex_conversion(&self.type_of(value), target)) {
            Some([before, after]) => Text::atom(format!("{before}{}{after}", text.at(Precedence::Assignment))),
            None => text,
        }
    }

    fn type_of(&self, value: &Value) -> Type {
        let version = self.writer.opencl.version();
        version.inferred.sites.get(&Site::Value(value)).map_or_else(Type::unknown, |typed| typed.ty.clone())
    }

    /// Where a pointer or an array leads. None for anything else, and for a null pointer.
    pub(super) fn space_at(&self, site: Site) -> Option<Space> {
        let version = self.writer.opencl.version();
        let pointer = version.inferred.sites.get(&site)?.clone().decayed();
        pointer.levels.first().map(|&level| version.slots.space(level))
    }

    fn helper(&mut self, helper: Helper, values: &[Value]) -> Text {
        let mut arguments: Vec<String> = values.iter().map(|each| self.argument(each)).collect();
        let space = values.first().and_then(|first| self.space_at(Site::Value(first))).unwrap_or(Space::Global).name();
        let state = &self.writer.opencl;
        let name = match helper {
            Helper::AtomicLoad => return self.on_object("atomic_load", None, values),
            Helper::AtomicStore => return self.on_object("atomic_store", None, values),
            Helper::CompareExchange => return self.on_object("compare_exchange", None, values),
            Helper::Ordered(ordered) => return self.on_object(ordered.name(), ordered.operator(), values),
            Helper::AtomicSubtract => return self.on_object("atomic", Some("difference"), values),
            Helper::AtomicUpdate(operator) => return self.on_object("atomic", Some(functor(operator)), values),
            Helper::ReduceTeam(operator) => return self.on_object("reduce_team", Some(functor(operator)), values),
            Helper::ReduceTeams(operator) => return self.on_object("reduce_teams", Some(functor(operator)), values),
            Helper::ReduceGrid(operator) => return self.on_object("reduce_grid", Some(functor(operator)), values),
            Helper::TeamAny => state.helper("team_any", &[]),
            Helper::Broadcast => state.helper("team_broadcast", &[]),
            Helper::Follow => state.helper("follow", &[]),
            Helper::Fence => state.helper("fence", &[]),
            Helper::TryLock | Helper::TestLock { nests: false } => state.helper("test_lock", &[space]),
            Helper::TestLock { nests: true } => state.helper("test_nest_lock", &[space]),
            Helper::Unlock => state.helper("unset_lock", &[space]),
            // A group that takes locks has no lanes to wait for: see `takes_locks`.
            Helper::AnyLane => return self.value(&values[0]),
            // The optimizer knows that OpenCL has none of these.
            Helper::ReduceLanes(_)
            | Helper::ReduceNumbers(_)
            | Helper::FoldInOrder(_)
            | Helper::ReducePlaces(_)
            | Helper::FoldReversed(_)
            | Helper::AtLeastZero
            | Helper::Afresh
            | Helper::Run
            | Helper::IsMapped
            | Helper::MeetLanes
            | Helper::ReduceTeamBy
            | Helper::ReduceAll
            | Helper::ReduceLeaders
            | Helper::Into(_)
            | Helper::IntoDeclared
            | Helper::PartsOf
            | Helper::PartLength
            | Helper::JoinParts
            | Helper::IntoObject(_)
            | Helper::IntoExtremum(_)
            | Helper::IntoNumber(_)
            | Helper::TakeTile
            | Helper::Scan { .. }
            | Helper::ScanLanes { .. }
            | Helper::AreAligned
            | Helper::Between
            | Helper::AreApart
            | Helper::PlaceInRow
            | Helper::LoadRecords
            | Helper::StoreRecords
            | Helper::NoteRecords
            | Helper::StoreChangedRecords
            | Helper::LoadWide
            | Helper::StoreWide
            | Helper::LoadMembers(_)
            | Helper::StoreMembers(_)
            | Helper::LoadRun => String::new(),
            Helper::Times | Helper::RowLength | Helper::Gemm => unreachable!("only the host has these"),
            // Inference has refused them.
            Helper::Allocate(_) | Helper::Free | Helper::FreeAtEnd | Helper::Cluster(_) => String::new(),
            Helper::Routine(function) if routine(self.program, function) == Some(Routine::Allocator) => {
                let traits = values.get(2).filter(|_| self.program.name(function) == "omp_init_allocator");
                let space = traits.map(|traits| self.space_at(Site::Value(traits)).unwrap_or(Space::Global).name());
                arguments.splice(0..0, [HEAP.into(), FAULT.into()]);
                state.helper(self.program.name(function), space.as_slice())
            }
            Helper::Routine(routine) => state.helper(self.program.name(routine).trim_start_matches("omp_"), &[space]),
        };
        arguments.extend(matches!(helper, Helper::TeamAny | Helper::Broadcast | Helper::Follow).then(|| SLOTS.into()));
        Text::atom(format!("{name}({})", arguments.join(", ")))
    }

    /// A helper for the object that its first argument points to. Enums and pointers pass as integers.
    fn on_object(&mut self, name: &str, operator: Option<&str>, values: &[Value]) -> Text {
        let (writer, site) = (self.writer, Site::Value(&values[0]));
        let ty = self.type_of(&values[0]).decayed().pointee().map_or_else(Type::unknown, Type::unqualified);
        let (space, scalar) = (self.space_at(site).unwrap_or(Space::Global), self.scalar(&ty));
        let is_disguised = matches!(ty.kind, TypeKind::Enum(_) | TypeKind::Pointer(_));
        let takes_expected = name.ends_with("compare_exchange");
        let expected = values
            .get(1)
            .filter(|_| takes_expected)
            .and_then(|it| self.space_at(Site::Value(it)))
            .unwrap_or(Space::Private);
        let mut arguments = Vec::new();
        for (position, value) in values.iter().enumerate() {
            let cast = match position {
                _ if !is_disguised => None,
                0 => Some(format!("{}{scalar} *", space.qualifier())),
                1 if takes_expected => Some(format!("{}{scalar} *", expected.qualifier())),
                _ => (ty.is_pointer() && !name.starts_with("reduce")).then(|| scalar.clone()),
            };
            arguments.push(match cast {
                Some(cast) => format!("({cast}){}", self.value(value).at(Precedence::Prefix)),
                None => self.argument(value),
            });
        }
        arguments.extend(name.starts_with("reduce").then(|| SLOTS.into()));
        let parameters: Vec<&str> = operator
            .into_iter()
            .chain([space.name(), &scalar])
            .chain((name == "ordered_compare_exchange").then(|| expected.name()))
            .collect();
        if !offers(name, &parameters) {
            let what = format!("atomic operation of this kind on `{}`", self.common.host.declare(&ty, ""));
            writer.lacks(writer.opencl.version().inferred.places[&site], &what, "use `critical`");
        }
        let call = format!("{}({})", writer.opencl.helper(name, &parameters), arguments.join(", "));
        if ty.is_pointer()
            && matches!(name, "atomic_load" | "ordered_load" | "ordered_fetch" | "ordered_update" | "ordered_swap")
        {
            let spaces = writer.opencl.spaces(site);
            let cast = writer.declare_in(&ty, "", Space::Private, spaces.get(1..).unwrap_or_default());
            return Text::new(format!("({cast}){call}"), Precedence::Prefix);
        }
        Text::atom(call)
    }

    /// The one word by which helpers know the type.
    fn scalar(&self, ty: &Type) -> String {
        match (self.program.model.integer_of(ty), &ty.kind) {
            (Some(Integer::Bool), _) => "bool".into(),
            (Some(integer), _) => {
                let word = ["char", "short", "int", "long"][integer.size().ilog2().min(3) as usize];
                format!("{}{word}", if integer.is_signed() { "" } else { "u" })
            }
            (_, TypeKind::Float(Float::Float)) => "float".into(),
            (_, TypeKind::Float(_) | TypeKind::Complex(_)) => self.writer.declare(&Type::new(ty.kind.clone()), ""),
            _ => "ulong".into(),
        }
    }

    /// The edits of one of the user's expressions that depend on where its objects are.
    pub fn place(&self, fragment: &Fragment, node: Node, edits: &mut Edits) {
        let (Node::Expr(expr), Language::OpenCl) = (node, self.writer.language) else { return };
        let (program, at) = (self.program, self.program.at(expr));
        let space = |inner| self.space_at(Site::Expr(fragment, inner));
        match *program.kind(expr) {
            ExprKind::Name(token) => {
                let shared =
                    self.writer.opencl.version().inferred.shared_names.get(&Site::Expr(fragment, expr)).copied();
                if let Some(name) =
                    shared.map(|variable| self.name(variable)).filter(|name| !program.source[token].is(name))
                {
                    edits.replace(at, name);
                }
            }
            ExprKind::Call { .. } => self.writer.pointer_call(expr, &space, edits),
            // Pointers into different spaces cannot be compared, and are equal only if both are null.
            ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right)
                if space(left).zip(space(right)).is_some_and(|(a, b)| a != b) =>
            {
                let start = if op == BinaryOp::Equal { "(!(" } else { "!(!(" };
                let parts =
                    [start.into(), program.at(left).into(), ") & !(".into(), program.at(right).into(), "))".into()];
                edits.rewrite(at, parts.into());
            }
            _ => {}
        }
    }
}
