//! The names of the C library's headers that device code may keep, and the header of each.

use crate::source::Macro;

/// Stands for the headers that the runtime's own header includes.
pub const RUNTIME: &str = "";

const BY_HEADER: &[(&str, &str)] = &[
    (
        RUNTIME,
        "NULL size_t bool true false EXIT_SUCCESS EXIT_FAILURE RAND_MAX EOF NAN INFINITY HUGE_VAL HUGE_VALF isnan isinf \
         isfinite signbit M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2",
    ),
    ("assert.h", "assert __ASSERT_FUNCTION"),
    ("stddef.h", "ptrdiff_t wchar_t offsetof"),
    ("sys/types.h", "ssize_t"),
    ("stdint.h", "__INT64_C __UINT64_C SIZE_MAX PTRDIFF_MAX PTRDIFF_MIN"),
    (
        "limits.h",
        "CHAR_BIT CHAR_MIN CHAR_MAX SCHAR_MIN SCHAR_MAX UCHAR_MAX SHRT_MIN SHRT_MAX USHRT_MAX INT_MIN INT_MAX UINT_MAX \
         LONG_MIN LONG_MAX ULONG_MAX LLONG_MIN LLONG_MAX ULLONG_MAX",
    ),
    ("float.h", "FLT_MIN FLT_MAX FLT_EPSILON FLT_DIG FLT_MANT_DIG DBL_MIN DBL_MAX DBL_EPSILON DBL_DIG DBL_MANT_DIG"),
];

/// For a macro, typedef name or enumerator of the system's.
pub fn header(name: &str) -> Option<&'static str> {
    if name.starts_with("omp_") {
        return Some(RUNTIME);
    }
    let listed = BY_HEADER.iter().find(|(_, names)| names.split_whitespace().any(|known| known == name));
    listed.map(|&(header, _)| header).or_else(|| is_of_stdint(name).then_some("stdint.h"))
}

/// `uint32_t`, `int_fast8_t`, `INT64_MAX`, `UINT64_C` and their kin.
fn is_of_stdint(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let Some((stem, suffix)) = name.strip_prefix('u').unwrap_or(&name).rsplit_once('_') else { return false };
    let width = ["int_least", "int_fast", "int"].into_iter().find_map(|prefix| stem.strip_prefix(prefix));
    matches!(width, Some("8" | "16" | "32" | "64" | "ptr" | "max")) && matches!(suffix, "t" | "min" | "max" | "c")
}

/// Whether a system macro means the same to a device compiler. The helpers of those that do pass too.
pub fn keeps_macro(definition: &Macro) -> bool {
    let name = definition.name.as_str();
    let is_limit = ["_MAX__", "_MIN__", "_EPSILON__", "_BIT__"].iter().any(|suffix| name.ends_with(suffix));
    match name {
        // Under NDEBUG it is nothing, whatever the kernel file is built with.
        "assert" => definition.text.contains("__assert_fail"),
        _ => name.starts_with("__") && is_limit || header(name).is_some(),
    }
}
