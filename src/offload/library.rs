//! The functions that a device serves without a definition in the program.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// A function of `math.h` or `stdlib.h` whose result depends on its arguments alone. The name
    /// has no `__builtin_` prefix.
    Math,
    /// `isnan` and its kin, which take any floating type.
    Classify,
    Complex,
    /// Every device compiler has it under its C name.
    Native,
    /// The runtime's header supplies it.
    Supplied,
    /// `__builtin_expect`: its first argument.
    FirstArgument,
    /// `__builtin_inf` and its kin, or `__builtin_nan`.
    Constant {
        nan: bool,
    },
    /// What `assert` calls.
    AssertFail,
    Query(Query),
    /// The `omp_` lock routines.
    Lock,
    /// One of the `__atomic`, `__c11_atomic` and `__sync` builtins.
    Atomic,
    Clock,
    /// `omp_get_ancestor_thread_num`, or with `size`, `omp_get_team_size`.
    Ancestor {
        size: bool,
    },
    SetThreads,
    /// `omp_alloc` and its kin, on the device's heap.
    Allocator,
    /// An `omp_` setting that a device is free to disregard.
    Disregarded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Thread,
    Threads,
    MaxThreads,
    InParallel,
    Level,
    ActiveLevel,
    ThreadLimit,
    Team,
    Teams,
    DeviceNum,
    MaxTeams,
    NumDevices,
    Fixed(i32),
}

impl Query {
    pub fn observes_threads(self) -> bool {
        matches!(
            self,
            Self::Thread
                | Self::Threads
                | Self::MaxThreads
                | Self::InParallel
                | Self::Level
                | Self::ActiveLevel
                | Self::ThreadLimit
        )
    }
}

/// Each also with the suffix `f`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 fabs \
    fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint \
    lround modf nearbyint nextafter pow remainder remquo rint round scalbln scalbn sin sincos sinh sqrt tan tanh tgamma \
    trunc y0 y1 yn";
const COMPLEX: &str = "creal cimag cabs carg conj cproj cexp clog csqrt cpow csin ccos ctan csinh ccosh ctanh casin cacos \
    catan casinh cacosh catanh";
const SUPPLIED: &str = "strlen strcmp strncmp strcpy strncpy strcat strncat strchr strrchr strstr memcmp memchr memmove \
    calloc puts putchar isdigit isalpha isalnum isspace isupper islower isblank iscntrl isgraph isprint \
    ispunct isxdigit toupper tolower abort exit div ldiv lldiv";

/// Their standard stream is left out of their arguments: a device has one stream.
const ON_STREAMS: &str = "fputs fputc putc fflush";

/// What the macros of `math.h` with these names become, with the prefix `__builtin_`.
const FLOAT_TESTS: &str = "isnormal fpclassify isgreater isgreaterequal isless islessequal islessgreater isunordered";
const BITS: &str = "popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll ffs ffsl ffsll parity parityl \
    parityll bswap16 bswap32 bswap64";
const LOCKS: &str = "init destroy set unset test";

pub fn routine(full_name: &str) -> Option<Routine> {
    let name = plain_name(full_name);
    let builtin = name.len() < full_name.len();
    let among = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    let either = |names| among(names, name) || name.strip_suffix('f').is_some_and(|name| among(names, name));
    Some(match name {
        _ if name.starts_with("omp_") => return openmp(&name[4..]),
        _ if either(MATH) || among("abs labs llabs", name) => Routine::Math,
        _ if either(COMPLEX) || builtin && name == "complex" => Routine::Complex,
        _ if among(SUPPLIED, name) || among(ON_STREAMS, name) || stops(full_name) => Routine::Supplied,
        _ if builtin && (among(BITS, name) || tests_float(name)) => Routine::Supplied,
        _ if atomic_family(name).is_some() => Routine::Atomic,
        "isnan" | "isinf" | "isinf_sign" | "isfinite" | "signbit" => Routine::Classify,
        "printf" | "fprintf" | "memcpy" | "memset" | "malloc" | "free" => Routine::Native,
        "__assert_fail" => Routine::AssertFail,
        "expect" | "assume_aligned" if builtin => Routine::FirstArgument,
        "inf" | "inff" | "huge_val" | "huge_valf" if builtin => Routine::Constant { nan: false },
        "nan" | "nanf" => Routine::Constant { nan: true },
        _ => return None,
    })
}

/// Whether a call of this routine ends the program.
pub fn stops(full_name: &str) -> bool {
    matches!(full_name, "__builtin_trap" | "__builtin_unreachable") || matches!(plain_name(full_name), "abort" | "exit")
}

pub fn takes_stream(name: &str) -> bool {
    name == "fprintf" || ON_STREAMS.split(' ').any(|known| known == name)
}

pub fn tests_float(name: &str) -> bool {
    FLOAT_TESTS.split(' ').any(|known| known == name)
}

pub fn plain_name(name: &str) -> &str {
    name.strip_prefix("__builtin_").unwrap_or(name)
}

fn openmp(name: &str) -> Option<Routine> {
    let query = match name {
        "get_thread_num" => Query::Thread,
        "get_num_threads" => Query::Threads,
        "get_max_threads" | "get_num_procs" => Query::MaxThreads,
        "in_parallel" => Query::InParallel,
        "get_level" => Query::Level,
        "get_active_level" => Query::ActiveLevel,
        "get_thread_limit" | "get_teams_thread_limit" => Query::ThreadLimit,
        "get_team_num" => Query::Team,
        "get_num_teams" => Query::Teams,
        "get_max_teams" => Query::MaxTeams,
        "get_device_num" | "get_default_device" => Query::DeviceNum,
        "get_num_devices" | "get_initial_device" => Query::NumDevices,
        "is_initial_device"
        | "get_dynamic"
        | "get_nested"
        | "get_cancellation"
        | "get_max_task_priority"
        | "get_num_places" => Query::Fixed(0),
        "get_max_active_levels" | "get_supported_active_levels" => Query::Fixed(1),
        "get_wtime" | "get_wtick" => return Some(Routine::Clock),
        "alloc" | "aligned_alloc" | "calloc" | "aligned_calloc" | "realloc" | "free" | "init_allocator"
        | "destroy_allocator" => return Some(Routine::Allocator),
        "get_ancestor_thread_num" | "get_team_size" => {
            return Some(Routine::Ancestor { size: name == "get_team_size" });
        }
        "set_num_threads" => return Some(Routine::SetThreads),
        "set_dynamic" | "set_nested" | "set_max_active_levels" => return Some(Routine::Disregarded),
        _ => {
            let action = name.strip_suffix("_nest_lock").or(name.strip_suffix("_lock"))?;
            return LOCKS.split(' ').any(|known| known == action).then_some(Routine::Lock);
        }
    };
    Some(Routine::Query(query))
}

/// The prefix and the rest of an atomic builtin's name.
pub fn atomic_family(name: &str) -> Option<(&str, &str)> {
    ["__atomic_", "__c11_atomic_", "__sync_"].into_iter().find_map(|prefix| Some((prefix, name.strip_prefix(prefix)?)))
}
