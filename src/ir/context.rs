//! Who runs a piece of device code.

use crate::offload::calls::Effects;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub league: League,
    /// The threads of the outermost enclosing `parallel`.
    pub threads: ThreadTeam,
    /// A further `parallel`, of one thread, is inside that one.
    pub nested: bool,
    pub mode: Mode,
    /// How many `parallel` constructs enclose it.
    pub level: u8,
    /// Sequential code, whose shared loops go to a cluster.
    pub spreads: bool,
}

/// What a team is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum League {
    #[default]
    One,
    Blocks,
    /// Teams with no `parallel` in them are one thread each, and many share a block.
    Threads,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ThreadTeam {
    #[default]
    One,
    Block,
    /// The block's first threads. The others only keep them company at barriers.
    Part,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// A thread on its own, which meets no barrier.
    #[default]
    Alone,
    /// Sequential code: the whole block follows the control flow, and its first thread does the work.
    Leader,
    /// The body of a `parallel`, outside worksharing: the whole block meets each barrier.
    Together,
}

/// Recursion through `parallel` makes no more instances than this.
const DEEPEST_LEVEL: u8 = 8;

impl Context {
    /// Inside a `parallel` that gets one thread.
    pub fn in_idle_parallel(self) -> Self {
        Self {
            nested: self.threads != ThreadTeam::One,
            mode: Mode::Alone,
            level: (self.level + 1).min(DEEPEST_LEVEL),
            ..self
        }
    }

    /// Some threads of the block follow this code without doing its work.
    pub fn has_followers(self) -> bool {
        self.mode == Mode::Leader || self.mode == Mode::Together && self.threads == ThreadTeam::Part
    }

    /// Without what makes no difference to a function with these effects.
    pub fn seen_by(self, effects: Effects) -> Self {
        if !effects.has_directives && !effects.observes_threads && !effects.observes_teams {
            return Self::default();
        }
        let walks = self.mode == Mode::Leader && effects.forks || self.mode == Mode::Together && effects.gathers;
        let mode = if walks { self.mode } else { Mode::Alone };
        Self { mode, level: if effects.observes_threads { self.level } else { 0 }, ..self }
    }
}
