//! The builtins of gcc and clang.

use super::literal::Value;
use super::query::real_part;
use super::types::{Float, Integer, Signature, Type, TypeKind};
use super::{Checker, routines};
use crate::syntax::ast::ExprId;

/// Builtins that take any type of argument, unconverted, and give an `int`.
#[rustfmt::skip]
const PREDICATES: &[&str] = &[
    "isnan", "isinf", "isinf_sign", "isfinite", "isnormal", "issignaling", "issubnormal", "iszero", "signbit",
    "fpclassify", "isgreater", "isgreaterequal", "isless", "islessequal", "islessgreater", "isunordered",
    "constant_p", "classify_type",
];

/// Families with an `l` and an `ll` member, and the type of the plain one's argument.
const BIT_COUNTS: &[(&str, &str)] = &[
    ("popcount", "unsigned"),
    ("clz", "unsigned"),
    ("ctz", "unsigned"),
    ("parity", "unsigned"),
    ("ffs", ""),
    ("clrsb", ""),
];

const FIXED: &[&str] = &[
    "long expect(long, long)",
    "long expect_with_probability(long, long, double)",
    "void unreachable()",
    "void trap()",
    "void assume(_Bool)",
    "void prefetch(const void *, ...)",
    "void * assume_aligned(const void *, size_t, ...)",
    "size_t object_size(const void *, int)",
    "size_t dynamic_object_size(const void *, int)",
    "void * frame_address(unsigned)",
    "void * return_address(unsigned)",
    "unsigned short bswap16(unsigned short)",
    "unsigned bswap32(unsigned)",
    "unsigned long bswap64(unsigned long)",
    "int va_arg_pack()",
    "int va_arg_pack_len()",
    "int flt_rounds()",
    "int LINE()",
    "const char * FILE()",
    "const char * FUNCTION()",
];

pub fn is_reserved(name: &str) -> bool {
    ["__builtin_", "__atomic_", "__sync_", "__c11_atomic_"].iter().any(|prefix| name.starts_with(prefix))
}

pub fn signature(name: &str) -> Option<Type> {
    let name = name.strip_prefix("__builtin_")?;
    let bit_count = |&(family, sign): &(&str, &str)| {
        let width = match name.strip_prefix(family)? {
            "" => "int",
            "l" => "long",
            "ll" => "long long",
            _ => return None,
        };
        routines::find(&[&format!("int {name}({sign} {width})")], name, &|_| None)
    };
    match name {
        _ if PREDICATES.contains(&name) => Some(unprototyped(Type::int())),
        "va_start" | "va_end" | "va_copy" | "c23_va_start" => Some(unprototyped(Type::void())),
        _ if name.ends_with("_overflow") || name.ends_with("_overflow_p") => {
            Some(unprototyped(Type::integer(Integer::Bool)))
        }
        _ => routines::find(FIXED, name, &|_| None)
            .or_else(|| BIT_COUNTS.iter().find_map(bit_count))
            .or_else(|| routines::library(name)),
    }
}

impl Checker<'_> {
    /// The type of a call to a builtin whose result depends on its arguments.
    pub(super) fn generic_builtin(&mut self, id: ExprId, name: &str, arguments: &[ExprId]) -> Option<Type> {
        if !is_reserved(name) {
            return None;
        }
        match (name, arguments) {
            ("__builtin_choose_expr", &[condition, first, second]) => {
                let chosen = if self.model.constant(condition)? != 0 { first } else { second };
                self.model.selections.insert(id, chosen);
                Some(self.stand_for(id, chosen))
            }
            ("__builtin_complex", &[real, _]) => Some(Type::new(TypeKind::Complex(real_part(self.model.ty(real))?))),
            ("__builtin_tgmath", _) => self.tgmath(id, arguments),
            // Whether any other operand is constant depends on the optimiser.
            ("__builtin_constant_p", &[operand]) => {
                self.value(operand)?;
                self.set_value(id, Value::Integer(1));
                None
            }
            ("__builtin_classify_type", &[operand]) => {
                self.set_value(id, Value::Integer(type_class(&self.model.ty(operand).decayed())?));
                None
            }
            _ if name.starts_with("__builtin_") => None,
            _ => Some(self.atomic_result(name, arguments)),
        }
    }

    /// `__builtin_tgmath(sqrtf, sqrt, sqrtl, x)` calls the function that suits the arguments.
    fn tgmath(&mut self, id: ExprId, operands: &[ExprId]) -> Option<Type> {
        let count = self.model.ty(*operands.first()?).signature()?.parameters.len();
        let (functions, arguments) = operands.split_at(operands.len().checked_sub(count)?);
        let parameter = |function: ExprId, number: usize| self.model.ty(function).signature()?.parameters.get(number);
        let varies = |&number: &usize| {
            functions
                .iter()
                .any(|&f| parameter(f, number).zip(parameter(functions[0], number)).is_some_and(|(a, b)| !a.same(b)))
        };
        let generic: Vec<usize> = (0..count).filter(varies).collect();
        let types = || generic.iter().map(|&number| self.model.ty(arguments[number]));
        if types().any(Type::is_unknown) {
            return None;
        }
        let precision = types().map(|ty| real_part(ty).unwrap_or(Float::Double)).max()?;
        let complex = types().any(Type::is_complex);
        let fit = |&function: &ExprId| {
            let ty = parameter(function, generic[0])?;
            let float = real_part(ty).filter(|&float| float >= precision && (ty.is_complex() || !complex))?;
            Some((ty.is_complex(), float, function))
        };
        let (.., chosen) = functions.iter().filter_map(fit).min()?;
        Some(self.call_instead(id, chosen, arguments))
    }

    fn atomic_result(&self, name: &str, arguments: &[ExprId]) -> Type {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let through_pointer = matches!(name, "__atomic_load" | "__atomic_exchange");
        if through_pointer || has(&["store", "fence", "clear", "synchronize", "release", "init"]) {
            Type::void()
        } else if has(&["compare_exchange", "bool_compare", "lock_free", "__atomic_test_and_set"]) {
            Type::integer(Integer::Bool)
        } else {
            let object = arguments.first().map(|&pointer| self.model.ty(pointer).decayed());
            object.as_ref().and_then(Type::pointee).map_or_else(Type::unknown, Type::unqualified)
        }
    }
}

/// The numbers that `__builtin_classify_type` gives.
fn type_class(ty: &Type) -> Option<i128> {
    match ty.kind {
        TypeKind::Integer(_) | TypeKind::Enum(_) => Some(1),
        TypeKind::Pointer(_) => Some(5),
        TypeKind::Float(_) => Some(8),
        TypeKind::Complex(_) => Some(9),
        _ => None,
    }
}

pub fn unprototyped(returns: Type) -> Type {
    Signature { returns, parameters: Vec::new(), variadic: false, prototype: false }.into()
}
