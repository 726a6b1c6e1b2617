//! The signatures of OpenMP's routines and of the C library's, for where no header gives them.

use super::types::{Float, Integer, Signature, Type, TypeKind};
use crate::syntax::ast::Qualifiers;

/// The routines of OpenMP 5.2, each without its `omp_`.
const OPENMP: &[&str] = &[
    "void set_num_threads(int)",
    "int get_num_threads()",
    "int get_max_threads()",
    "int get_thread_num()",
    "int get_num_procs()",
    "int in_parallel()",
    "void set_dynamic(int)",
    "int get_dynamic()",
    "int get_cancellation()",
    "void set_nested(int)",
    "int get_nested()",
    "void set_schedule(omp_sched_t, int)",
    "void get_schedule(omp_sched_t *, int *)",
    "int get_thread_limit()",
    "int get_supported_active_levels()",
    "void set_max_active_levels(int)",
    "int get_max_active_levels()",
    "int get_level()",
    "int get_ancestor_thread_num(int)",
    "int get_team_size(int)",
    "int get_active_level()",
    "omp_proc_bind_t get_proc_bind()",
    "int get_num_places()",
    "int get_place_num_procs(int)",
    "void get_place_proc_ids(int, int *)",
    "int get_place_num()",
    "int get_partition_num_places()",
    "void get_partition_place_nums(int *)",
    "void set_affinity_format(const char *)",
    "size_t get_affinity_format(char *, size_t)",
    "void display_affinity(const char *)",
    "size_t capture_affinity(char *, size_t, const char *)",
    "int get_num_teams()",
    "int get_team_num()",
    "void set_num_teams(int)",
    "int get_max_teams()",
    "void set_teams_thread_limit(int)",
    "int get_teams_thread_limit()",
    "int get_max_task_priority()",
    "int in_explicit_task()",
    "int in_final()",
    "int pause_resource(omp_pause_resource_t, int)",
    "int pause_resource_all(omp_pause_resource_t)",
    "void set_default_device(int)",
    "int get_default_device()",
    "int get_num_devices()",
    "int get_device_num()",
    "int is_initial_device()",
    "int get_initial_device()",
    "void * target_alloc(size_t, int)",
    "void target_free(void *, int)",
    "int target_is_present(const void *, int)",
    "int target_is_accessible(const void *, size_t, int)",
    "int target_memcpy(void *, const void *, size_t, size_t, size_t, int, int)",
    "int target_memcpy_async(void *, const void *, size_t, size_t, size_t, int, int, int, omp_depend_t *)",
    "int target_memcpy_rect(void *, const void *, size_t, int, const size_t *, const size_t *, const size_t *, \
     const size_t *, const size_t *, int, int)",
    "int target_memcpy_rect_async(void *, const void *, size_t, int, const size_t *, const size_t *, const size_t *, \
     const size_t *, const size_t *, int, int, int, omp_depend_t *)",
    "int target_associate_ptr(const void *, const void *, size_t, size_t, int)",
    "int target_disassociate_ptr(const void *, int)",
    "void * get_mapped_ptr(const void *, int)",
    "void init_lock(omp_lock_t *)",
    "void init_lock_with_hint(omp_lock_t *, omp_sync_hint_t)",
    "void destroy_lock(omp_lock_t *)",
    "void set_lock(omp_lock_t *)",
    "void unset_lock(omp_lock_t *)",
    "int test_lock(omp_lock_t *)",
    "void init_nest_lock(omp_nest_lock_t *)",
    "void init_nest_lock_with_hint(omp_nest_lock_t *, omp_sync_hint_t)",
    "void destroy_nest_lock(omp_nest_lock_t *)",
    "void set_nest_lock(omp_nest_lock_t *)",
    "void unset_nest_lock(omp_nest_lock_t *)",
    "int test_nest_lock(omp_nest_lock_t *)",
    "double get_wtime()",
    "double get_wtick()",
    "void fulfill_event(omp_event_handle_t)",
    "int get_num_interop_properties(omp_interop_t)",
    "long get_interop_int(omp_interop_t, int, int *)",
    "void * get_interop_ptr(omp_interop_t, int, int *)",
    "const char * get_interop_str(omp_interop_t, int, int *)",
    "const char * get_interop_name(omp_interop_t, int)",
    "const char * get_interop_type_desc(omp_interop_t, int)",
    "const char * get_interop_rc_desc(omp_interop_t, int)",
    "omp_allocator_handle_t init_allocator(omp_memspace_handle_t, int, const omp_alloctrait_t *)",
    "void destroy_allocator(omp_allocator_handle_t)",
    "void set_default_allocator(omp_allocator_handle_t)",
    "omp_allocator_handle_t get_default_allocator()",
    "void * alloc(size_t, omp_allocator_handle_t)",
    "void * aligned_alloc(size_t, size_t, omp_allocator_handle_t)",
    "void * calloc(size_t, size_t, omp_allocator_handle_t)",
    "void * aligned_calloc(size_t, size_t, size_t, omp_allocator_handle_t)",
    "void * realloc(void *, size_t, omp_allocator_handle_t, omp_allocator_handle_t)",
    "void free(void *, omp_allocator_handle_t)",
    "int control_tool(int, int, void *)",
    "void display_env(int)",
];

const LIBC: &[&str] = &[
    "void abort()",
    "void exit(int)",
    "int abs(int)",
    "long labs(long)",
    "long long llabs(long long)",
    "void * alloca(size_t)",
    "void * malloc(size_t)",
    "void * calloc(size_t, size_t)",
    "void * realloc(void *, size_t)",
    "void * aligned_alloc(size_t, size_t)",
    "void free(void *)",
    "void * memcpy(void *, const void *, size_t)",
    "void * memmove(void *, const void *, size_t)",
    "void * memset(void *, int, size_t)",
    "void * memchr(const void *, int, size_t)",
    "int memcmp(const void *, const void *, size_t)",
    "size_t strlen(const char *)",
    "int strcmp(const char *, const char *)",
    "int strncmp(const char *, const char *, size_t)",
    "char * strcpy(char *, const char *)",
    "char * strncpy(char *, const char *, size_t)",
    "char * strcat(char *, const char *)",
    "char * strchr(const char *, int)",
    "char * strrchr(const char *, int)",
    "char * strstr(const char *, const char *)",
    "char * strdup(const char *)",
    "int printf(const char *, ...)",
    "int sprintf(char *, const char *, ...)",
    "int snprintf(char *, size_t, const char *, ...)",
    "int puts(const char *)",
    "int putchar(int)",
];

/// Shapes of math functions, with `R` for the real type that a suffix picks and `Z` for its complex one.
const MATH: &[(&str, &str)] = &[
    ("R _()", "huge_val inf"),
    ("R _(const char *)", "nan nans"),
    (
        "R _(R)",
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs floor lgamma log log10 \
         log1p log2 logb nearbyint rint round roundeven sin sinh sqrt tan tanh tgamma trunc j0 j1 y0 y1",
    ),
    ("R _(R, R)", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
    ("R _(R, R, R)", "fma"),
    ("R _(R, int)", "ldexp scalbn powi"),
    ("R _(R, long)", "scalbln"),
    ("R _(R, int *)", "frexp"),
    ("R _(R, R *)", "modf"),
    ("R _(R, R, int *)", "remquo"),
    ("void _(R, R *, R *)", "sincos"),
    ("int _(R)", "ilogb isinf isnan finite signbit"),
    ("long _(R)", "lrint lround"),
    ("long long _(R)", "llrint llround"),
    ("R _(Z)", "cabs carg cimag creal"),
    ("Z _(Z)", "cacos cacosh casin casinh catan catanh ccos ccosh cexp clog conj cproj csin csinh csqrt ctan ctanh"),
    ("Z _(Z, Z)", "cpow"),
];

const SUFFIXES: &[(&str, Float)] = &[
    ("", Float::Double),
    ("f", Float::Float),
    ("l", Float::LongDouble),
    ("q", Float::Quad),
    ("f16", Float::Half),
    ("f32", Float::Float),
    ("f64", Float::Double),
    ("f128", Float::Quad),
    ("f32x", Float::Double),
    ("f64x", Float::LongDouble),
];

/// Gives the types that are not keywords.
type Names<'n> = &'n dyn Fn(&str) -> Option<Type>;

/// `typedef` finds the types that `omp.h` does declare; the others are taken for handles.
pub fn openmp(name: &str, typedef: impl Fn(&str) -> Option<Type>) -> Option<Type> {
    let handle = |name: &str| Some(typedef(name).unwrap_or_else(|| Type::integer(Integer::UnsignedLong)));
    find(OPENMP, name.strip_prefix("omp_")?, &handle)
}

pub fn library(name: &str) -> Option<Type> {
    find(LIBC, name, &|_| None).or_else(|| {
        SUFFIXES.iter().find_map(|&(suffix, float)| {
            let stem = name.strip_suffix(suffix)?;
            let &(shape, _) = MATH.iter().find(|(_, stems)| stems.split(' ').any(|known| known == stem))?;
            find(&[shape], "_", &|name| {
                Some(Type::new(if name == "Z" { TypeKind::Complex(float) } else { TypeKind::Float(float) }))
            })
        })
    })
}

/// The type of the function `name` in a table of prototypes.
pub fn find(prototypes: &[&str], name: &str, names: Names) -> Option<Type> {
    let (returns, parameters) = prototypes.iter().find_map(|prototype| {
        let (head, parameters) = prototype.strip_suffix(')')?.split_once('(')?;
        Some((head.strip_suffix(name)?.strip_suffix(' ')?, parameters))
    })?;
    let fixed = parameters.split(',').map(str::trim).filter(|&text| !matches!(text, "" | "..."));
    let signature = Signature {
        returns: type_name(returns, names)?,
        parameters: fixed.map(|text| type_name(text, names)).collect::<Option<_>>()?,
        variadic: parameters.ends_with("..."),
        prototype: true,
    };
    Some(signature.into())
}

fn type_name(text: &str, names: Names) -> Option<Type> {
    use Integer::*;
    if let Some(pointee) = text.strip_suffix(" *") {
        return Some(type_name(pointee, names)?.pointer_to());
    }
    if let Some(plain) = text.strip_prefix("const ") {
        return Some(type_name(plain, names)?.qualified(Qualifiers { constant: true, ..Qualifiers::default() }));
    }
    let integers = [Bool, Char, UnsignedShort, Int, Unsigned, Long, UnsignedLong, LongLong, UnsignedLongLong];
    match text {
        "void" => Some(Type::void()),
        "double" => Some(Type::float(Float::Double)),
        "size_t" => Some(Type::integer(UnsignedLong)),
        "unsigned int" => Some(Type::integer(Unsigned)),
        _ => integers.into_iter().find(|integer| integer.spelling() == text).map(Type::integer).or_else(|| names(text)),
    }
}
