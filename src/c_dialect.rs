//! The C compiler's options that change what a program means, and how kernels come to share them.

use crate::Backend;

/// What compiles a back end's kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelCompiler {
    Nvcc,
    /// gcc or clang: hipcc, and the compilers of the emulator and of Spark's tasks.
    Gnu,
    /// A driver's, which has no such options. The kernel file itself has to ask.
    OpenCl,
}

impl KernelCompiler {
    /// `-ffast-math` would also rule out the infinities that `min` and `max` reductions start from.
    pub fn fast_math(self) -> &'static str {
        if self == Self::Nvcc { "--use_fast_math" } else { "-funsafe-math-optimizations" }
    }

    /// The one that the output's first comment names.
    pub fn usual_for(backend: Backend) -> Self {
        match backend {
            Backend::Cuda => Self::Nvcc,
            Backend::Hip | Backend::Spark => Self::Gnu,
            Backend::OpenCl => Self::OpenCl,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Setting {
    UnsignedChar,
    Wrapping,
    LooseAliasing,
    NoContraction,
    FastMath,
    ReorderedSums,
    Blas,
    /// Types or constants differ from what the translator works out. Each name is a setting of its own.
    Foreign(&'static str),
}

/// Our own options. No compiler is given them.
pub const REORDER_SUMS: &str = "--reorder-sums";
pub const USE_BLAS: &str = "--use-blas";

/// Each setting, the options that turn it on, and those that turn it off. One that ends in `=` takes any value.
const OPTIONS: &[(Setting, &[&str], &[&str])] = &[
    (Setting::UnsignedChar, &["-funsigned-char", "-fno-signed-char"], &["-fsigned-char", "-fno-unsigned-char"]),
    (Setting::Wrapping, &["-fwrapv", "-fno-strict-overflow"], &["-fno-wrapv", "-fstrict-overflow", "-ftrapv"]),
    (Setting::LooseAliasing, &["-fno-strict-aliasing"], &["-fstrict-aliasing"]),
    (Setting::NoContraction, &["-ffp-contract=off"], &["-ffp-contract="]),
    (Setting::FastMath, &["-ffast-math", "-Ofast"], &["-fno-fast-math"]),
    (
        Setting::ReorderedSums,
        &[REORDER_SUMS, "-ffast-math", "-Ofast", "-fassociative-math", "-funsafe-math-optimizations"],
        &["-fno-fast-math", "-fno-associative-math"],
    ),
    (Setting::Blas, &[USE_BLAS], &[]),
    (Setting::Foreign("the sizes of enums"), &["-fshort-enums"], &["-fno-short-enums"]),
    (Setting::Foreign("the size of `wchar_t`"), &["-fshort-wchar"], &["-fno-short-wchar"]),
    (Setting::Foreign("the layout of structs"), &["-fpack-struct", "-fpack-struct="], &["-fno-pack-struct"]),
    (Setting::Foreign("the layout of bit-fields"), &["-mms-bitfields"], &["-mno-ms-bitfields"]),
    (Setting::Foreign("the order of bytes in structs"), &["-fsso-struct=big-endian"], &["-fsso-struct="]),
    (
        Setting::Foreign("the encoding of strings"),
        &["-fexec-charset="],
        &["-fexec-charset=UTF-8", "-fexec-charset=utf-8"],
    ),
    (
        Setting::Foreign("the sign of bit-fields"),
        &["-funsigned-bitfields", "-fno-signed-bitfields"],
        &["-fsigned-bitfields", "-fno-unsigned-bitfields"],
    ),
    (
        Setting::Foreign("the type of floating constants"),
        &["-fsingle-precision-constant", "-cl-single-precision-constant"],
        &["-fno-single-precision-constant"],
    ),
];

/// The settings that a command line makes.
#[derive(Debug, Default)]
pub struct CDialect {
    /// Each with whether it is on, and the last option that said so.
    settings: Vec<(Setting, bool, String)>,
}

/// An option that kernels cannot be given.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    pub message: String,
    pub help: &'static str,
}

impl CDialect {
    /// Words that are no such option are passed over.
    pub fn read(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut settings: Vec<(Setting, bool, String)> = Vec::new();
        for word in words {
            let word = String::from_utf8_lossy(word.as_ref());
            let is_exact = |names: &[&str]| names.contains(&&*word);
            let has_value = |names: &[&str]| names.iter().any(|name| name.ends_with('=') && word.starts_with(name));
            for &(setting, on, off) in OPTIONS {
                let answers =
                    [(is_exact(on), true), (is_exact(off), false), (has_value(on), true), (has_value(off), false)];
                if let Some((_, is_on)) = answers.into_iter().find(|(matches, _)| *matches) {
                    settings.retain(|(other, ..)| *other != setting);
                    settings.push((setting, is_on, word.to_string()));
                }
            }
        }
        Self { settings }
    }

    pub fn knows(word: &[u8]) -> bool {
        !Self::read([word]).settings.is_empty()
    }

    fn state(&self, wanted: Setting) -> Option<bool> {
        self.settings.iter().find(|(setting, ..)| *setting == wanted).map(|(_, is_on, _)| *is_on)
    }

    pub fn reorders_sums(&self) -> bool {
        self.state(Setting::ReorderedSums) == Some(true)
    }

    pub fn has_strict_aliasing(&self) -> bool {
        self.state(Setting::LooseAliasing) != Some(true)
    }

    pub fn uses_blas(&self) -> bool {
        self.state(Setting::Blas) == Some(true)
    }

    /// The first option that this compiler cannot honour.
    pub fn refusal(&self, compiler: KernelCompiler) -> Option<Refusal> {
        const ELSEWHERE: &str = "drop the option for this file, or move the regions to a file that does without it";
        const UNSIGNED: &str = "do arithmetic that may overflow in unsigned types, and drop the option for this file";
        self.settings.iter().filter(|(_, is_on, _)| *is_on).find_map(|(setting, _, word)| {
            let (why, help) = match (setting, compiler) {
                (Setting::Foreign(what), _) => (format!("it changes {what}"), ELSEWHERE),
                (Setting::Wrapping, KernelCompiler::Nvcc) => ("nvcc has no such option for them".into(), UNSIGNED),
                (Setting::Wrapping, KernelCompiler::OpenCl) => ("OpenCL has no such option".into(), UNSIGNED),
                (Setting::UnsignedChar, KernelCompiler::OpenCl) => (
                    "`char` is always signed in OpenCL C".into(),
                    "write `unsigned char` where it matters, and drop the option for this file",
                ),
                _ => return None,
            };
            Some(Refusal { message: format!("`{word}` cannot apply to kernels: {why}"), help })
        })
    }

    /// What gives the settings to this compiler. For OpenCL they are for the host's file.
    pub fn options(&self, compiler: KernelCompiler) -> Vec<String> {
        let mut options = Vec::new();
        for (setting, is_on, word) in &self.settings {
            // Of several spellings, this is the one that every gcc and clang knows.
            let option = match (setting, is_on) {
                (Setting::UnsignedChar, true) => "-funsigned-char",
                (Setting::UnsignedChar, false) => "-fsigned-char",
                (Setting::Wrapping, true) => "-fwrapv",
                (Setting::LooseAliasing | Setting::NoContraction, true) => word,
                (Setting::FastMath, true) => {
                    options.push(compiler.fast_math().into());
                    continue;
                }
                _ => continue,
            };
            if compiler != KernelCompiler::Nvcc {
                options.push(option.to_owned());
                continue;
            }
            options.push(format!("-Xcompiler={option}"));
            // nvcc gives its host compiler's options to neither of its own two front ends. Its
            // optimizer draws no conclusions about aliasing from types.
            match setting {
                Setting::UnsignedChar => {
                    let sign = if *is_on { "unsigned" } else { "signed" };
                    options.extend(["-Xcudafe", "-Xcicc"].map(|tool| format!("{tool}=--{sign}_chars")));
                }
                Setting::NoContraction => options.push("--fmad=false".into()),
                _ => {}
            }
        }
        options
    }

    /// Lines for the top of a file of kernels: they ask for a setting, or check that the build gave it.
    pub(crate) fn kernel_lines(&self, backend: Backend) -> Vec<&'static str> {
        let lines = match backend {
            Backend::OpenCl => [
                (Setting::NoContraction, true, "#pragma OPENCL FP_CONTRACT OFF"),
                (
                    Setting::LooseAliasing,
                    true,
                    "// For -fno-strict-aliasing, which OpenCL has only in code that is not optimised.\n\
                     #ifndef __clang__\n#error \"-fno-strict-aliasing needs a compiler that is based on clang\"\n#endif\n\
                     #pragma clang optimize off",
                ),
            ],
            _ => [
                (Setting::UnsignedChar, true, "static_assert((char)-1 > 0, \"translated with -funsigned-char\");"),
                (Setting::UnsignedChar, false, "static_assert((char)-1 < 0, \"translated with -fsigned-char\");"),
            ],
        };
        lines
            .into_iter()
            .filter(|&(setting, is_on, _)| self.state(setting) == Some(is_on))
            .map(|(.., line)| line)
            .collect()
    }
}
