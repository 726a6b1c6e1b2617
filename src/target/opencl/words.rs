//! The names that OpenCL C has taken, and those of the C library that it has too.

use crate::offload::library::{Routine, routine};
use crate::source::{Macro, MacroOrigin};

/// Each also with a number after it, as the vector types have.
const KEYWORDS: &str = "bool char complex constant double event_t float generic global half imaginary int kernel local \
    long memory_order memory_scope ndrange_t pipe queue_t clk_event_t reserve_id_t private quad read_only read_write sampler_t short uchar uint ulong uniform ushort vec_step write_only";
/// What generated code names in any scope, besides the functions of `math.h`.
const NEEDED: &str = "all any barrier true false size_t ptrdiff_t intptr_t uintptr_t get_local_id get_local_size \
    get_group_id get_num_groups get_global_id get_global_size MAXFLOAT";
/// The macros of C's headers that are built in.
const MACROS: &str = "NAN INFINITY HUGE_VAL HUGE_VALF M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI \
    M_2_SQRTPI M_SQRT2 M_SQRT1_2 CHAR_BIT CHAR_MIN CHAR_MAX SCHAR_MIN SCHAR_MAX UCHAR_MAX SHRT_MIN SHRT_MAX USHRT_MAX \
    INT_MIN INT_MAX UINT_MAX LONG_MIN LONG_MAX ULONG_MAX FLT_MIN FLT_MAX FLT_EPSILON FLT_DIG FLT_MANT_DIG DBL_MIN \
    DBL_MAX DBL_EPSILON DBL_DIG DBL_MANT_DIG NULL";
const FUNCTIONS: &str = "abs_diff acospi add_sat asinpi atan2pi atanpi bitselect clamp clz cospi cross ctz degrees distance \
    dot fract hadd isequal isgreater isgreaterequal isless islessequal islessgreater isnormal isnotequal isordered \
    isunordered length lgamma_r mad mad24 mad_hi mad_sat max maxmag mem_fence min minmag mix mul24 mul_hi nan normalize \
    popcount pown powr prefetch printf radians read_mem_fence rhadd rootn rotate rsqrt select shuffle shuffle2 sign sinpi \
    smoothstep step sub_sat tanpi upsample wait_group_events write_mem_fence get_work_dim get_global_offset \
    get_enqueued_local_size get_global_linear_id get_local_linear_id get_fence to_global to_local to_private";
const FAMILIES: &str = "as_ async_work_group_ atom_ atomic_ convert_ fast_ get_image_ half_ native_ read_image vload \
    memory_order_ memory_scope_ get_sub_group_ vstore write_image sub_group_ work_group_";
/// C has them, and OpenCL C has not.
pub const BESSEL: &str = "j0 j1 jn y0 y1 yn";

pub fn among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// Whether the name cannot be declared in any scope. `expf` becomes `exp`, which a variable could hide.
pub fn is_reserved(name: &str) -> bool {
    let is_float_macro = name.strip_suffix("_F").is_some_and(|name| among(MACROS, name));
    among(KEYWORDS, name.trim_end_matches(|c: char| c.is_ascii_digit()))
        || among(NEEDED, name)
        || among(MACROS, name)
        || is_float_macro
        || name.starts_with("CLK_")
        || matches!(routine(name), Some(Routine::Math | Routine::Classify)) && !among(BESSEL, name)
}

/// Whether the name is that of a built-in function.
pub fn is_builtin(name: &str) -> bool {
    among(FUNCTIONS, name) || FAMILIES.split_whitespace().any(|family| name.starts_with(family))
}

/// Whether this typedef name of the system's is built in.
pub fn has_type(name: &str) -> bool {
    among("size_t ptrdiff_t intptr_t uintptr_t", name)
}

/// Whether a macro that CUDA could keep can be kept here too. The file defines `assert`.
pub fn keeps_macro(definition: &Macro) -> bool {
    let name = definition.name.as_str();
    if definition.origin != MacroOrigin::System {
        return !definition.is_function_like()
            || definition.text.split(')').next().is_some_and(|head| !head.ends_with("..."));
    }
    name.starts_with("__") && name.ends_with("__")
        || among(MACROS, name)
        || among("bool true false assert __ASSERT_FUNCTION isnan isinf isfinite signbit", name)
}
