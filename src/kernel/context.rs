//! Who runs a piece of device code.

use crate::offload::calls::Effects;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    pub league: League,
    /// The threads of the outermost enclosing `parallel`.
    pub crew: Crew,
    /// A further `parallel`, of one thread, is inside that one.
    pub nested: bool,
    pub walk: Walk,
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
pub enum Crew {
    #[default]
    One,
    Block,
    /// The block's first threads. The others only keep them company at barriers.
    Part,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Walk {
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
        Self { nested: self.crew != Crew::One, walk: Walk::Alone, level: (self.level + 1).min(DEEPEST_LEVEL), ..self }
    }

    /// Some threads of the block follow this code without doing its work.
    pub fn has_followers(self) -> bool {
        self.walk == Walk::Leader || self.walk == Walk::Together && self.crew == Crew::Part
    }

    /// Without what makes no difference to a function with these effects.
    pub fn seen_by(self, effects: Effects) -> Self {
        if !effects.has_directives && !effects.observes_threads && !effects.observes_teams {
            return Self::default();
        }
        let walks = self.walk == Walk::Leader && effects.forks || self.walk == Walk::Together && effects.gathers;
        let walk = if walks { self.walk } else { Walk::Alone };
        Self { walk, level: if effects.observes_threads { self.level } else { 0 }, ..self }
    }
}
