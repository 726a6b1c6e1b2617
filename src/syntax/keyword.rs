//! The keywords of GNU C, and the word that stands for each in the shadow text.

/// Words that are keywords in every dialect.
pub fn reserved(word: &str) -> Option<&'static str> {
    Some(match word {
        "typedef" | "extern" | "static" | "auto" | "register" | "_Thread_local" | "__thread" | "inline"
        | "__inline" | "__inline__" | "_Noreturn" => STORAGE,
        "const" | "__const" | "__const__" | "volatile" | "__volatile" | "__volatile__" | "restrict" | "__restrict"
        | "__restrict__" | "_Atomic" | "_Nonnull" | "_Nullable" | "_Null_unspecified" => QUALIFIER,
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "__signed" | "__signed__"
        | "unsigned" | "_Bool" | "_Complex" | "__complex" | "__complex__" | "__int128" | "__auto_type" | "_BitInt" => {
            BASIC_TYPE
        }
        "struct" | "union" => "struct",
        "enum" => "enum",
        "__typeof" | "__typeof__" | "__typeof_unqual" | "__typeof_unqual__" => "typeof",
        "sizeof" | "_Alignof" | "__alignof" | "__alignof__" => "sizeof",
        "__real" | "__real__" | "__imag" | "__imag__" | "__extension__" => "!",
        "__attribute" | "__attribute__" | "_Alignas" | "__declspec" => ATTRIBUTE,
        "__asm" | "__asm__" => ASM,
        "_Static_assert" => STATIC_ASSERT,
        "_Generic" => "_Generic",
        "__builtin_offsetof" => "offsetof",
        "__builtin_va_arg" | "__builtin_convertvector" => "va_arg",
        "__builtin_types_compatible_p" => "compatible",
        "if" => "if",
        "else" => "else",
        "switch" => "switch",
        "case" => "case",
        "default" => "default",
        "while" => "while",
        "do" => "do",
        "for" => "for",
        "goto" => "goto",
        "break" => "break",
        "continue" => "continue",
        "return" => "return",
        _ => return None,
    })
}

/// Whether the word is a storage class, a qualifier or part of a basic type. They mix in any order.
pub fn is_specifier(word: &str) -> bool {
    matches!(reserved(word), Some(STORAGE | QUALIFIER | BASIC_TYPE))
}

/// Words that only some dialects or compilers reserve. Each is a keyword unless the program declares
/// it, as glibc does `_Float32` for clang, and only where `next`, the following token, fits.
pub fn contextual(word: &str, next: &str) -> Option<&'static str> {
    let before_word = || next.starts_with(|c: char| c.is_alphabetic() || c == '_');
    Some(match word {
        "bool"
        | "_Float16"
        | "_Float32"
        | "_Float64"
        | "_Float128"
        | "_Float32x"
        | "_Float64x"
        | "__float80"
        | "__float128"
        | "__fp16"
        | "__bf16"
        | "_Decimal32"
        | "_Decimal64"
        | "_Decimal128"
        | "__int128_t"
        | "__uint128_t"
        | "__builtin_va_list"
        | "__builtin_ms_va_list"
        | "__builtin_sysv_va_list"
        | "omp_interop_t" => BASIC_TYPE,
        "thread_local" | "constexpr" if before_word() => STORAGE,
        "asm" if next == "(" || before_word() => ASM,
        "typeof" | "typeof_unqual" if next == "(" => "typeof",
        "alignof" if next == "(" => "sizeof",
        "alignas" if next == "(" => ATTRIBUTE,
        "static_assert" if next == "(" => STATIC_ASSERT,
        _ => return None,
    })
}

pub const BASIC_TYPE: &str = "int";

pub const QUALIFIER: &str = "const";

pub const STORAGE: &str = "static";

// The grammar lacks these words: the skim replaces each, with its operand, where it is in order.
pub const ATTRIBUTE: &str = "@attribute";

pub const ASM: &str = "@asm";

pub const STATIC_ASSERT: &str = "@static_assert";
