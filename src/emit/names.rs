//! The one namer: new names that clash with nothing, and the user's names that have to give way.

use crate::Backend;
use crate::program::Program;
use crate::sema::model::{SymbolKind, TagId};
use crate::source::Token;
use crate::source::{TokenKind, TokenRange};
use crate::syntax::keyword;
use crate::target::opencl::words;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;

pub struct Names {
    taken: Rc<Taken>,
    renamed: RefCell<FxHashMap<SmolStr, String>>,
    /// The names given to the user's untagged types, which the host file has to write in.
    tags: RefCell<IndexMap<TagId, String>>,
    /// For each base, the number of its latest name at file scope.
    numbers: RefCell<FxHashMap<String, usize>>,
}

struct Taken {
    /// The text of each token; empty unless it is a word.
    words: Vec<SmolStr>,
    identifiers: FxHashSet<SmolStr>,
    /// Macros and typedef names, which generated text may need anywhere.
    everywhere: FxHashSet<SmolStr>,
    globals: RefCell<FxHashSet<String>>,
    locals: RefCell<FxHashSet<String>>,
}

/// The names in use in one stretch of code.
#[derive(Clone)]
pub struct Scope {
    taken: Rc<Taken>,
    written: Rc<FxHashSet<SmolStr>>,
    given: FxHashSet<String>,
    /// For each base, the number of its latest name.
    numbers: FxHashMap<String, usize>,
}

impl Names {
    pub fn new(program: Program) -> Self {
        let word = |token: &Token| match token.kind {
            TokenKind::Word => token.text.clone(),
            _ => SmolStr::default(),
        };
        let words: Vec<SmolStr> = program.source.tokens.iter().map(word).collect();
        let macros = program.source.macros.definitions.values().map(|definition| definition.name.clone());
        let typedefs = program.model.symbols.values().filter(|symbol| symbol.kind == SymbolKind::Typedef);
        let taken = Taken {
            identifiers: words.iter().cloned().collect(),
            words,
            everywhere: macros.chain(typedefs.map(|symbol| symbol.name.clone())).collect(),
            globals: RefCell::default(),
            locals: RefCell::default(),
        };
        Self {
            taken: Rc::new(taken),
            renamed: RefCell::default(),
            tags: RefCell::default(),
            numbers: RefCell::default(),
        }
    }

    /// A new name at file scope.
    pub fn global(&self, base: &str) -> String {
        let taken = &self.taken;
        let name = first_free(base, self.numbers.borrow_mut().entry(base.into()).or_insert(1), |name| {
            taken.is_unusable(name)
                || taken.identifiers.contains(name)
                || taken.locals.borrow().contains(name)
                || VENDOR_GLOBALS.contains(name)
        });
        taken.globals.borrow_mut().insert(name.clone());
        name
    }

    pub fn scope(&self, ranges: &[TokenRange]) -> Scope {
        let written = ranges.iter().flat_map(|range| &self.taken.words[range.ids()]).cloned().collect();
        Scope {
            taken: self.taken.clone(),
            written: Rc::new(written),
            given: FxHashSet::default(),
            numbers: FxHashMap::default(),
        }
    }

    /// What a name of the user's becomes wherever it cannot stand.
    pub(super) fn renamed(&self, word: &str) -> String {
        self.renamed.borrow_mut().entry(word.into()).or_insert_with(|| self.global(&format!("{word}_"))).clone()
    }

    pub(super) fn of_untagged(&self, tag: TagId, base: &str) -> String {
        self.tags.borrow_mut().entry(tag).or_insert_with(|| self.global(base)).clone()
    }

    pub(super) fn untagged(&self) -> IndexMap<TagId, String> {
        self.tags.borrow().clone()
    }
}

impl Scope {
    /// A new local name.
    pub fn fresh(&mut self, base: &str) -> String {
        let name = first_free(base, self.numbers.entry(base.into()).or_insert(1), |name| {
            self.taken.is_unusable(name) || self.written.contains(name) || self.given.contains(name)
        });
        self.given.insert(name.clone());
        self.taken.locals.borrow_mut().insert(name.clone());
        name
    }
}

impl Taken {
    fn is_unusable(&self, name: &str) -> bool {
        is_reserved(name, Backend::Cuda)
            || is_reserved(name, Backend::OpenCl)
            || self.everywhere.contains(name)
            || self.globals.borrow().contains(name)
    }
}

/// Tries `base`, `base_2` and so on from `number`, which is left at the one that is free.
fn first_free(base: &str, number: &mut usize, is_taken: impl Fn(&str) -> bool) -> String {
    loop {
        let name = if *number == 1 { base.to_string() } else { format!("{}_{number}", base.trim_end_matches('_')) };
        if !is_taken(&name) {
            return name;
        }
        *number += 1;
    }
}

/// Whether a name that C allows cannot be declared in any scope of this back end's language.
pub fn is_reserved(name: &str, backend: Backend) -> bool {
    match backend {
        Backend::Cuda | Backend::Hip | Backend::Spark => CPP.contains(name) || is_vendor_macro(name),
        Backend::OpenCl => words::is_reserved(name),
    }
}

/// Whether generated text may spell this word, though it is no name that the namer gave out.
pub fn is_generated_word(word: &str, side: Side, backend: Backend) -> bool {
    let among = |words: &str| words.split_whitespace().any(|known| known == word);
    keyword::reserved(word).is_some()
        || among("bool static_assert namespace memcpy size_t")
        || match (side, backend) {
            (Side::Host, _) => among(
                "omp parallel simd task taskwait taskloop single masked master num_threads shared private firstprivate \
                 inout aligned",
            ),
            (Side::Device, Backend::OpenCl) => words::is_reserved(word) && word.starts_with(char::is_lowercase),
            (Side::Device, _) => among("x y z threadIdx blockIdx blockDim gridDim"),
        }
}

/// Whether the headers that come before the user's code define an object-like macro of this name.
pub fn is_vendor_macro(name: &str) -> bool {
    VENDOR_MACROS.contains(name)
}

/// Whether the name is of a family that belongs to those headers. The lists leave these out.
pub fn has_vendor_prefix(name: &str) -> bool {
    ["CUDA_", "CUDART", "CU_", "HIP_", "PTHREAD_", "O2C_"].iter().any(|prefix| name.starts_with(prefix))
}

/// Whether those headers declare this name at file scope, or define a function-like macro of it.
pub fn is_vendor_global(name: &str) -> bool {
    VENDOR_GLOBALS.contains(name) || name.starts_with("pthread_") && name.ends_with("_t")
}

type Words = LazyLock<FxHashSet<&'static str>>;

/// Both lists are written by `scripts/vendor-names.sh`.
static VENDOR_MACROS: Words = LazyLock::new(|| include_str!("names/macros.txt").split_whitespace().collect());
static VENDOR_GLOBALS: Words =
    LazyLock::new(|| include_str!("names/globals.txt").split_whitespace().chain(["std"]).collect());

/// The keywords that C lacks, and the variables that CUDA and HIP build in.
static CPP: Words = LazyLock::new(|| {
    "alignas alignof and and_eq asm bitand bitor bool catch char8_t char16_t char32_t class co_await co_return \
     co_yield compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit export \
     false friend mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
     reinterpret_cast requires static_assert static_cast template this thread_local throw true try typeid typename \
     typeof using virtual wchar_t xor xor_eq threadIdx blockIdx blockDim gridDim warpSize"
        .split_whitespace()
        .collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}
