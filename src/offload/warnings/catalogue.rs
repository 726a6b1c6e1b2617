//! The list of warnings, and the comment that silences one.

use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{Source, TokenRange};

#[derive(Debug, PartialEq, Eq)]
pub struct Warning {
    /// It never changes, and is never used again for another warning.
    pub number: u16,
    pub name: &'static str,
    pub summary: &'static str,
}

/// Declares both [`Lint`] and [`WARNINGS`].
macro_rules! catalogue {
    ($($number:literal $lint:ident $name:literal $summary:literal)*) => {
        #[derive(Clone, Copy)]
        pub enum Lint { $($lint = $number),* }

        pub const WARNINGS: &[Warning] = &[$(Warning { number: $number, name: $name, summary: $summary }),*];
    };
}

catalogue! {
    1 SharedCounter "shared-counter" "An inner loop's counter is shared by all threads"
    2 ReadBeforeWrite "read-before-write" "Data that is not copied in is read before it is written"
    3 LostChanges "lost-changes" "Data that the device changes is not copied back"
    4 LostScalar "lost-scalar" "A scalar is assigned on the device, and the host never sees it"
    5 PointerWithoutSection "pointer-without-section" "A pointer is mapped, and not what it points to"
    6 UnmappedPointee "unmapped-pointee" "The device follows a pointer to data that is never mapped"
    7 ShortSection "short-section" "A mapped section is shorter than its uses"
    8 MissingReduction "missing-reduction" "Threads update a shared variable with no reduction"
    9 RepeatedCopy "repeated-copy" "A host loop repeats a copy that `target data` would remove"
    10 NoLoopForSpark "no-loop-for-spark" "A parallel region has no loop that Spark can share out"
    11 UnusedHint "unused-hint" "A partition hint has bounds that cannot be worked out ahead"
    12 HiddenDirective "hidden-directive" "The default value of `_OPENMP` hides a `target` directive"
    13 IdleDevice "idle-device" "A long loop runs on one thread or one team"
}

impl Lint {
    pub fn at(self, at: TokenRange, title: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(self as u16, at, title)
    }
}

impl Warning {
    pub fn code(&self) -> String {
        Self::code_of(self.number)
    }

    pub fn code_of(number: u16) -> String {
        format!("W{number:03}")
    }

    /// Advice is shown like any warning, and `--deny-warnings` lets it pass.
    pub fn is_advice(number: u16) -> bool {
        number == Lint::IdleDevice as u16
    }

    /// By its code or its name.
    pub fn find(word: &str) -> Option<&'static Self> {
        WARNINGS.iter().find(|warning| warning.name == word || warning.code().eq_ignore_ascii_case(word))
    }
}

/// Whether `omp2cuda: allow W004` stands on a line that the warning points at, or on the line above.
pub fn is_silenced(source: &Source, diagnostic: &Diagnostic) -> bool {
    let Severity::Warning(number) = diagnostic.severity else { return false };
    let allows = |line: &str| {
        let Some((_, list)) = line.split_once("omp2cuda: allow") else { return false };
        let words = list.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
        words.filter(|word| !word.is_empty()).map_while(Warning::find).any(|warning| warning.number == number)
    };
    diagnostic.labels.iter().any(|(at, _)| {
        let span = source.span(*at);
        let text = &*source.files[span.file].text;
        let (before, after) = text.split_at(text[..span.start].rfind('\n').map_or(0, |at| at + 1));
        // Continued lines count as one.
        let is_continued = |line: &&str| line.trim_end().ends_with('\\');
        let own = after.lines().nth(after.lines().take_while(is_continued).count());
        let above = before.lines().rev().find(|line| !is_continued(line));
        own.into_iter().chain(above).any(allows)
    })
}
