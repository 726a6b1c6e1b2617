//! The names of clauses, and the clauses that control execution.

use super::argument::{Phrase, unknown_word};
use super::{Parsed, fault, name};
use crate::source::TokenRange;
use crate::syntax::directive::{
    AtomicClause, Binding, ClauseKind, DeviceType, DirectiveKind, Flag, ListClause, MapType, MemoryOrder, OtherClause,
    ReductionKind, ScheduleKind, Sharing, ValueClause,
};
use crate::syntax::lower::Lowering;
use crate::syntax::openmp::argument;

/// How a clause's argument is written.
#[derive(Clone, Copy)]
enum Form {
    Flag(Flag),
    Atomic(AtomicClause),
    Order(MemoryOrder),
    Value(ValueClause),
    /// A flag, or with an argument a value.
    Conditional(Flag, ValueClause),
    List(ListClause),
    Reduction(ReductionKind),
    Motion(MapType),
    /// Kept as tokens: no argument, one of some words, any argument, or any argument or none.
    Bare(OtherClause),
    Choice(OtherClause, &'static [&'static str]),
    Tokens(OtherClause),
    OptionalTokens(OtherClause),
    Own(fn(&mut Lowering, Phrase) -> Parsed<ClauseKind>),
}

const MEMORY_ORDERS: &[&str] = &["seq_cst", "acq_rel", "acquire", "release", "relaxed"];

const CLAUSES: &[(&str, Form)] = &[
    ("map", Form::Own(|this, phrase| this.map_clause(phrase))),
    ("to", Form::Motion(MapType::To)),
    ("from", Form::Motion(MapType::From)),
    ("defaultmap", Form::Own(|this, phrase| this.defaultmap_clause(phrase))),
    ("if", Form::Own(|this, phrase| this.if_clause(phrase))),
    ("device", Form::Own(|this, phrase| this.device_clause(phrase))),
    ("device_type", Form::Own(|this, phrase| this.device_type_clause(phrase))),
    ("default", Form::Own(|this, phrase| this.default_clause(phrase))),
    ("num_teams", Form::Own(|this, phrase| this.num_teams_clause(phrase))),
    ("schedule", Form::Own(|this, phrase| this.schedule_clause(phrase))),
    ("dist_schedule", Form::Own(|this, phrase| this.dist_schedule_clause(phrase))),
    ("ordered", Form::Own(|this, phrase| this.optional_argument(phrase).map(ClauseKind::Ordered))),
    ("order", Form::Own(|this, phrase| this.order_clause(phrase))),
    ("bind", Form::Own(|this, phrase| this.bind_clause(phrase))),
    ("depend", Form::Own(|this, phrase| this.depend_clause(phrase))),
    ("doacross", Form::Own(|this, phrase| this.depend_clause(phrase))),
    ("lastprivate", Form::Own(|this, phrase| this.lastprivate_clause(phrase))),
    ("linear", Form::Own(|this, phrase| this.linear_clause(phrase))),
    ("induction", Form::Own(|this, phrase| this.induction_clause(phrase))),
    ("aligned", Form::Own(|this, phrase| this.aligned_clause(phrase))),
    ("allocate", Form::Own(|this, phrase| this.allocate_clause(phrase))),
    ("uses_allocators", Form::Own(|this, phrase| this.uses_allocators_clause(phrase))),
    ("when", Form::Own(|this, phrase| this.when_clause(phrase))),
    ("otherwise", Form::Own(|this, phrase| this.otherwise_clause(phrase))),
    ("match", Form::Own(|this, phrase| this.match_clause(phrase))),
    ("init", Form::Own(|this, phrase| this.init_clause(phrase))),
    ("reduction", Form::Reduction(ReductionKind::Plain)),
    ("task_reduction", Form::Reduction(ReductionKind::TaskReduction)),
    ("in_reduction", Form::Reduction(ReductionKind::InReduction)),
    ("private", Form::List(ListClause::Private)),
    ("firstprivate", Form::List(ListClause::Firstprivate)),
    ("shared", Form::List(ListClause::Shared)),
    ("copyin", Form::List(ListClause::Copyin)),
    ("copyprivate", Form::List(ListClause::Copyprivate)),
    ("is_device_ptr", Form::List(ListClause::IsDevicePtr)),
    ("has_device_addr", Form::List(ListClause::HasDeviceAddr)),
    ("use_device_ptr", Form::List(ListClause::UseDevicePtr)),
    ("use_device_addr", Form::List(ListClause::UseDeviceAddr)),
    ("enter", Form::List(ListClause::Enter)),
    ("link", Form::List(ListClause::Link)),
    ("local", Form::List(ListClause::Local)),
    ("inclusive", Form::List(ListClause::Inclusive)),
    ("exclusive", Form::List(ListClause::Exclusive)),
    ("nontemporal", Form::List(ListClause::Nontemporal)),
    ("sizes", Form::List(ListClause::Sizes)),
    ("permutation", Form::List(ListClause::Permutation)),
    ("collapse", Form::Value(ValueClause::Collapse)),
    ("num_threads", Form::Value(ValueClause::NumThreads)),
    ("thread_limit", Form::Value(ValueClause::ThreadLimit)),
    ("safelen", Form::Value(ValueClause::Safelen)),
    ("simdlen", Form::Value(ValueClause::Simdlen)),
    ("filter", Form::Value(ValueClause::Filter)),
    ("final", Form::Value(ValueClause::Final)),
    ("priority", Form::Value(ValueClause::Priority)),
    ("grainsize", Form::Value(ValueClause::Grainsize)),
    ("num_tasks", Form::Value(ValueClause::NumTasks)),
    ("hint", Form::Value(ValueClause::Hint)),
    ("detach", Form::Value(ValueClause::Detach)),
    ("align", Form::Value(ValueClause::Align)),
    ("allocator", Form::Value(ValueClause::Allocator)),
    ("novariants", Form::Value(ValueClause::Novariants)),
    ("nocontext", Form::Value(ValueClause::Nocontext)),
    ("use", Form::Value(ValueClause::Use)),
    ("destroy", Form::Value(ValueClause::Destroy)),
    ("graph_id", Form::Value(ValueClause::GraphId)),
    ("graph_reset", Form::Conditional(Flag::GraphReset, ValueClause::GraphReset)),
    ("nowait", Form::Conditional(Flag::Nowait, ValueClause::Nowait)),
    ("safesync", Form::Conditional(Flag::Safesync, ValueClause::Safesync)),
    ("replayable", Form::Flag(Flag::Replayable)),
    ("self_maps", Form::Flag(Flag::SelfMaps)),
    ("untied", Form::Flag(Flag::Untied)),
    ("mergeable", Form::Flag(Flag::Mergeable)),
    ("nogroup", Form::Flag(Flag::Nogroup)),
    ("threads", Form::Flag(Flag::Threads)),
    ("simd", Form::Flag(Flag::Simd)),
    ("weak", Form::Flag(Flag::Weak)),
    ("full", Form::Flag(Flag::Full)),
    ("unified_address", Form::Flag(Flag::UnifiedAddress)),
    ("unified_shared_memory", Form::Flag(Flag::UnifiedSharedMemory)),
    ("reverse_offload", Form::Flag(Flag::ReverseOffload)),
    ("dynamic_allocators", Form::Flag(Flag::DynamicAllocators)),
    ("read", Form::Atomic(AtomicClause::Read)),
    ("write", Form::Atomic(AtomicClause::Write)),
    ("update", Form::Atomic(AtomicClause::Update)),
    ("capture", Form::Atomic(AtomicClause::Capture)),
    ("compare", Form::Atomic(AtomicClause::Compare)),
    ("relaxed", Form::Order(MemoryOrder::Relaxed)),
    ("acquire", Form::Order(MemoryOrder::Acquire)),
    ("release", Form::Order(MemoryOrder::Release)),
    ("acq_rel", Form::Order(MemoryOrder::AcqRel)),
    ("seq_cst", Form::Order(MemoryOrder::SeqCst)),
    ("proc_bind", Form::Choice(OtherClause::ProcBind, &["primary", "master", "close", "spread"])),
    ("fail", Form::Choice(OtherClause::Fail, MEMORY_ORDERS)),
    ("atomic_default_mem_order", Form::Choice(OtherClause::AtomicDefaultMemOrder, MEMORY_ORDERS)),
    ("at", Form::Choice(OtherClause::At, &["compilation", "execution"])),
    ("severity", Form::Choice(OtherClause::Severity, &["fatal", "warning"])),
    ("message", Form::Tokens(OtherClause::Message)),
    ("affinity", Form::Tokens(OtherClause::Affinity)),
    ("adjust_args", Form::Tokens(OtherClause::AdjustArgs)),
    ("append_args", Form::Tokens(OtherClause::AppendArgs)),
    ("partial", Form::Value(ValueClause::Partial)),
    ("indirect", Form::OptionalTokens(OtherClause::Indirect)),
    ("holds", Form::Tokens(OtherClause::Assumption)),
    ("absent", Form::Tokens(OtherClause::Assumption)),
    ("contains", Form::Tokens(OtherClause::Assumption)),
    ("no_openmp", Form::Bare(OtherClause::Assumption)),
    ("no_openmp_routines", Form::Bare(OtherClause::Assumption)),
    ("no_parallelism", Form::Bare(OtherClause::Assumption)),
    ("uniform", Form::Tokens(OtherClause::SimdDeclaration)),
    ("inbranch", Form::Bare(OtherClause::SimdDeclaration)),
    ("notinbranch", Form::Bare(OtherClause::SimdDeclaration)),
];

/// The clauses whose form depends on their directive.
fn form_on(directive: &DirectiveKind, word: &str, has_argument: bool) -> Option<Form> {
    use DirectiveKind::*;
    Some(match (directive, word) {
        (DeclareTarget | BeginDeclareTarget, "to") => Form::List(ListClause::Enter),
        (Metadirective | BeginMetadirective, "default") => Form::Own(|this, phrase| this.otherwise_clause(phrase)),
        (Depobj(_), "update") => {
            Form::Choice(OtherClause::DepobjAction, &["in", "out", "inout", "mutexinoutset", "inoutset"])
        }
        (_, "partial") if !has_argument => Form::Bare(OtherClause::Partial),
        (_, "destroy") if !has_argument => Form::Bare(OtherClause::DepobjAction),
        (Cancel | CancellationPoint, "parallel" | "for" | "sections" | "taskgroup") => {
            Form::Bare(OtherClause::CancelTarget)
        }
        (Assume | Assumes, _) if word.starts_with("ext_") => Form::OptionalTokens(OtherClause::Assumption),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn clause(&mut self, phrase: Phrase, directive: &DirectiveKind, name: TokenRange) -> Parsed<ClauseKind> {
        let word = self.word(phrase);
        let general = || CLAUSES.iter().find(|(known, _)| *known == word).map(|&(_, form)| form);
        let Some(form) = form_on(directive, word, phrase.parentheses.is_some()).or_else(general) else {
            return self.unknown_clause(phrase, name);
        };
        let other = |which| ClauseKind::Other(which, inside(phrase));
        match form {
            Form::Flag(_) if phrase.parentheses.is_some() => {
                Err(Box::new(argument::unsupported(phrase.tokens, &format!("an argument of `{word}`"))))
            }
            Form::Conditional(_, which) if phrase.parentheses.is_some() => self.value_clause(phrase, which),
            Form::Flag(flag) | Form::Conditional(flag, _) => Ok(ClauseKind::Flag(flag)),
            Form::Atomic(which) => self.no_argument(phrase).map(|()| ClauseKind::Atomic(which)),
            Form::Order(order) => self.no_argument(phrase).map(|()| ClauseKind::MemoryOrder(order)),
            Form::Value(which) => self.value_clause(phrase, which),
            Form::List(which) => Ok(ClauseKind::List(which, self.plain_list(phrase)?)),
            Form::Reduction(kind) => self.reduction_clause(phrase, kind),
            Form::Motion(direction) => self.motion_clause(phrase, direction),
            Form::Bare(which) => self.no_argument(phrase).map(|()| other(which)),
            Form::Choice(which, known) => {
                let choice = self.identifier(self.sole_argument(phrase)?)?;
                self.one_of(choice, &format!("`{word}` argument"), known).map(|_| other(which))
            }
            Form::Tokens(which) => self.lists_of(phrase, usize::MAX).map(|_| other(which)),
            Form::OptionalTokens(which) => Ok(other(which)),
            Form::Own(read) => read(self, phrase),
        }
    }

    /// A bare word just after the name may as well be a fault in the name.
    fn unknown_clause(&self, phrase: Phrase, name: TokenRange) -> Parsed<ClauseKind> {
        let mut known: Vec<&str> = CLAUSES.iter().map(|&(word, _)| word).collect();
        if phrase.word != name.end || phrase.parentheses.is_some() {
            return Err(Box::new(unknown_word(self.source, phrase.word, "clause", &known)));
        }
        if name::leaf(self.word(phrase)).is_some() {
            let spelt = self.source.spell(TokenRange { end: name.end + 1, ..name });
            return fault(
                phrase.tokens,
                format!("`{spelt}` is not a directive of OpenMP 5.2; those that 6.0 combines anew are not supported"),
            );
        }
        known.extend(name::continuations(self.source, name));
        Err(Box::new(unknown_word(self.source, phrase.word, "directive or clause", &known)))
    }

    fn value_clause(&mut self, phrase: Phrase, which: ValueClause) -> Parsed<ClauseKind> {
        if which == ValueClause::NumThreads && self.lists_of(phrase, 2)?.concat().len() > 1 {
            return Err(Box::new(argument::unsupported(phrase.tokens, "`num_threads` with a modifier or a list")));
        }
        if !matches!(which, ValueClause::Grainsize | ValueClause::NumTasks) {
            return Ok(ClauseKind::Value(which, self.sole_expression(phrase)?));
        }
        let (modifiers, list) = self.modified_list(phrase)?;
        self.plain_modifiers(&modifiers, "modifier", &["strict"])?;
        Ok(ClauseKind::Value(which, self.value(self.only(&list)?)?))
    }

    fn if_clause(&mut self, phrase: Phrase) -> Parsed<ClauseKind> {
        #[rustfmt::skip]
        const WORDS: &[&str] =
            &["target", "teams", "parallel", "simd", "task", "taskloop", "cancel", "data", "enter", "exit", "update",
            "target_data", "target_enter_data", "target_exit_data", "target_update", "taskgraph"];
        let (modifiers, list) = self.modified_list(phrase)?;
        self.plain_modifiers(&modifiers, "directive name", WORDS)?;
        let modifier = if modifiers.is_empty() { None } else { Some(self.only(&modifiers)?.tokens) };
        Ok(ClauseKind::If { modifier, condition: self.value(self.only(&list)?)? })
    }

    fn device_clause(&mut self, phrase: Phrase) -> Parsed<ClauseKind> {
        let (modifiers, list) = self.modified_list(phrase)?;
        let modifiers = self.plain_modifiers(&modifiers, "device modifier", &["ancestor", "device_num"])?;
        Ok(ClauseKind::Device { ancestor: modifiers.contains(&"ancestor"), number: self.value(self.only(&list)?)? })
    }

    fn device_type_clause(&self, phrase: Phrase) -> Parsed<ClauseKind> {
        let table = [("host", DeviceType::Host), ("nohost", DeviceType::Nohost), ("any", DeviceType::Any)];
        self.keyword(self.sole_argument(phrase)?, "device type", &table).map(ClauseKind::DeviceType)
    }

    fn default_clause(&self, phrase: Phrase) -> Parsed<ClauseKind> {
        use Sharing::*;
        let table = [("shared", Shared), ("none", None), ("private", Private), ("firstprivate", Firstprivate)];
        self.keyword(self.sole_argument(phrase)?, "data-sharing attribute", &table).map(ClauseKind::Default)
    }

    fn bind_clause(&self, phrase: Phrase) -> Parsed<ClauseKind> {
        let table = [("teams", Binding::Teams), ("parallel", Binding::Parallel), ("thread", Binding::Thread)];
        self.keyword(self.sole_argument(phrase)?, "binding", &table).map(ClauseKind::Bind)
    }

    fn num_teams_clause(&mut self, phrase: Phrase) -> Parsed<ClauseKind> {
        let (lower, upper) = self.modified_list(phrase)?;
        let lower = if lower.is_empty() { None } else { Some(self.value(self.only(&lower)?)?) };
        Ok(ClauseKind::NumTeams { lower, upper: self.value(self.only(&upper)?)? })
    }

    fn schedule_clause(&mut self, phrase: Phrase) -> Parsed<ClauseKind> {
        use ScheduleKind::*;
        let table =
            [("static", Static), ("dynamic", Dynamic), ("guided", Guided), ("auto", Auto), ("runtime", Runtime)];
        let (modifiers, list) = self.modified_list(phrase)?;
        self.plain_modifiers(&modifiers, "schedule modifier", &["monotonic", "nonmonotonic", "simd"])?;
        let kind = self.keyword(list[0], "schedule", &table)?;
        let chunk = if list.len() > 1 { Some(self.value(self.only(&list[1..])?)?) } else { None };
        Ok(ClauseKind::Schedule { kind, chunk })
    }

    fn dist_schedule_clause(&mut self, phrase: Phrase) -> Parsed<ClauseKind> {
        let list = self.arguments(phrase)?;
        self.keyword(list[0], "schedule", &[("static", ())])?;
        let chunk = if list.len() > 1 { Some(self.value(self.only(&list[1..])?)?) } else { None };
        Ok(ClauseKind::DistSchedule { chunk })
    }

    fn order_clause(&self, phrase: Phrase) -> Parsed<ClauseKind> {
        let (modifiers, list) = self.modified_list(phrase)?;
        self.plain_modifiers(&modifiers, "order modifier", &["reproducible", "unconstrained"])?;
        self.keyword(self.only(&list)?, "order", &[("concurrent", ())])?;
        Ok(ClauseKind::Other(OtherClause::Order, inside(phrase)))
    }

    fn init_clause(&mut self, phrase: Phrase) -> Parsed<ClauseKind> {
        let (modifiers, list) = self.modified_list(phrase)?;
        let modifiers = self.modifiers(&modifiers, "interop type", &["target", "targetsync", "prefer_type"])?;
        let has = |wanted| modifiers.iter().any(|&(word, _)| word == wanted);
        Ok(ClauseKind::Init {
            target: has("target"),
            targetsync: has("targetsync"),
            object: self.value(self.only(&list)?)?,
        })
    }
}

/// The tokens between a phrase's parentheses.
pub fn inside(phrase: Phrase) -> TokenRange {
    let end = phrase.tokens.end;
    if phrase.parentheses.is_some() { TokenRange::new(phrase.word + 2, end - 1) } else { TokenRange::new(end, end) }
}
