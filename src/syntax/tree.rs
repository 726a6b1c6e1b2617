//! Runs tree-sitter on shadow text, and gives its trees in terms of tokens.

use super::MAX_DEPTH;
use super::shadow::Shadow;
use crate::source::{TokenId, TokenRange};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::LazyLock;
use tree_sitter::{Language, ParseOptions, ParseState};
use tree_sitter_language::LanguageFn;

unsafe extern "C" {
    fn tree_sitter_omp2cuda_c() -> *const ();
    fn tree_sitter_omp2cuda_openmp() -> *const ();
}

// SAFETY: both functions are made by the tree-sitter CLI, as `from_raw` requires.
pub static GNU_C: LazyLock<Language> = LazyLock::new(|| unsafe { LanguageFn::from_raw(tree_sitter_omp2cuda_c) }.into());
pub static OPENMP: LazyLock<Language> =
    LazyLock::new(|| unsafe { LanguageFn::from_raw(tree_sitter_omp2cuda_openmp) }.into());

pub struct Parser {
    language: &'static Language,
    parser: tree_sitter::Parser,
    /// Equal shadow texts have equal trees.
    known: FxHashMap<String, Result<Rc<[Entry]>, Failure>>,
}

/// Holds the place of the fault: a word inside the parser, a token outside it.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Syntax(usize),
    TooDeep(usize),
}

/// A node in a list in pre-order. Places are numbers of words.
struct Entry {
    kind: u16,
    field: u16,
    named: bool,
    first: u32,
    last: u32,
    /// The entry after all its descendants.
    next: u32,
}

impl Parser {
    pub fn new(language: &'static Language) -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(language).expect("the checked-in parsers suit the tree-sitter library");
        Self { language, parser, known: FxHashMap::default() }
    }

    pub fn parse(&mut self, shadow: Shadow) -> Result<Tree, Failure> {
        let Shadow { text, words, range } = shadow;
        let parser = &mut self.parser;
        let entries = self.known.entry(text).or_insert_with_key(|text| entries(parser, text)).clone();
        let token = |word: usize| words.get(word).or(words.last()).map_or(range.start, |tokens| tokens.start);
        match entries {
            Ok(entries) => Ok(Tree { language: self.language, entries, words, range }),
            Err(Failure::Syntax(word)) => Err(Failure::Syntax(token(word))),
            Err(Failure::TooDeep(word)) => Err(Failure::TooDeep(token(word))),
        }
    }
}

fn entries(parser: &mut tree_sitter::Parser, text: &str) -> Result<Rc<[Entry]>, Failure> {
    let mut spaces = 0;
    let mut word_at: Vec<u32> = Vec::with_capacity(text.len() + 1);
    for byte in text.bytes().chain([b' ']) {
        word_at.push(spaces);
        spaces += u32::from(byte == b' ');
    }

    // Tree-sitter's recovery is slow on long faulty text, and its result is not used.
    let mut stopped_at = 0;
    let mut watch = |state: &ParseState| {
        stopped_at = state.current_byte_offset().min(text.len());
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut watch)));
    let Some(tree) = tree else {
        parser.reset();
        return Err(Failure::Syntax(word_at[stopped_at] as usize));
    };
    if tree.root_node().has_error() {
        return Err(Failure::Syntax(word_at[first_error(&tree)] as usize));
    }
    flatten(&tree, &word_at)
}

fn first_error(tree: &tree_sitter::Tree) -> usize {
    let mut cursor = tree.walk();
    while !cursor.node().is_error() && cursor.goto_first_child() {
        while !cursor.node().has_error() && cursor.goto_next_sibling() {}
    }
    cursor.node().start_byte()
}

fn flatten(tree: &tree_sitter::Tree, word_at: &[u32]) -> Result<Rc<[Entry]>, Failure> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut ancestors = Vec::new();
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        let first = word_at[node.start_byte()];
        if ancestors.len() > MAX_DEPTH {
            return Err(Failure::TooDeep(first as usize));
        }
        let index = entries.len();
        entries.push(Entry {
            kind: node.kind_id(),
            field: cursor.field_id().map_or(0, u16::from),
            named: node.is_named(),
            first,
            last: word_at[node.end_byte().saturating_sub(1)],
            next: index as u32 + 1,
        });
        if cursor.goto_first_child() {
            ancestors.push(index);
            continue;
        }
        while !cursor.goto_next_sibling() {
            let Some(parent) = ancestors.pop() else { return Ok(entries.into()) };
            entries[parent].next = entries.len() as u32;
            cursor.goto_parent();
        }
    }
}

/// A tree with no error in it.
pub struct Tree {
    language: &'static Language,
    entries: Rc<[Entry]>,
    words: Vec<TokenRange>,
    range: TokenRange,
}

impl Tree {
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    index: u32,
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index as usize]
    }

    pub fn kind(self) -> &'static str {
        self.tree.language.node_kind_for_id(self.entry().kind).unwrap_or_default()
    }

    pub fn token(self) -> TokenId {
        self.tree.words[self.entry().first as usize].start
    }

    pub fn tokens(self) -> TokenRange {
        TokenRange::new(self.token(), self.tree.words[self.entry().last as usize].end)
    }

    /// With the hidden tokens, such as attributes, just before it.
    pub fn with_leading(self) -> TokenRange {
        let before = (self.entry().first as usize).checked_sub(1);
        TokenRange { start: before.map_or(self.tree.range.start, |word| self.tree.words[word].end), ..self.tokens() }
    }

    /// With the hidden tokens just after it.
    pub fn with_trailing(self) -> TokenRange {
        let after = self.tree.words.get(self.entry().last as usize + 1);
        TokenRange { end: after.map_or(self.tree.range.end, |word| word.start), ..self.tokens() }
    }

    pub fn children(self) -> impl Iterator<Item = Node<'t>> {
        let end = self.entry().next;
        let at = move |index| (index < end).then_some(Node { tree: self.tree, index });
        std::iter::successors(at(self.index + 1), move |child| at(child.entry().next))
    }

    /// The children that are not punctuation or keywords.
    pub fn parts(self) -> impl Iterator<Item = Node<'t>> {
        self.children().filter(|child| child.entry().named)
    }

    /// A part that the grammar guarantees.
    pub fn part(self, number: usize) -> Node<'t> {
        self.parts().nth(number).expect("the grammar requires this part")
    }

    pub fn field(self, name: &str) -> Option<Node<'t>> {
        let language = self.tree.language;
        self.children()
            .find(|child| child.entry().field != 0 && language.field_name_for_id(child.entry().field) == Some(name))
    }

    /// A field that the grammar guarantees.
    pub fn required(self, name: &str) -> Node<'t> {
        self.field(name).expect("the grammar requires this field")
    }

    pub fn child_of_kind(self, kind: &str) -> Option<Node<'t>> {
        self.children().find(|child| child.kind() == kind)
    }
}
