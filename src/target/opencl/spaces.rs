//! Address spaces, and the unknowns that stand for them.

use crate::sema::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
}

const ALL: [Space; 4] = [Space::Private, Space::Local, Space::Global, Space::Constant];

impl Space {
    pub fn name(self) -> &'static str {
        ["private", "local", "global", "constant"][self as usize]
    }

    /// With a space after it. Private memory needs none.
    pub fn qualifier(self) -> &'static str {
        ["", "__local ", "__global ", "__constant "][self as usize]
    }

    /// In the terms of the user's program.
    pub fn description(self) -> &'static str {
        ["a thread's own variable", "a team's variable", "mapped data", "a constant"][self as usize]
    }
}

/// An unknown space. The first four are the known ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(usize);

impl From<Space> for Slot {
    fn from(space: Space) -> Self {
        Self(space as usize)
    }
}

/// Sets of slots that must be the same space. Each slot leads to a lower one of its set, or to itself.
#[derive(Clone)]
pub struct Slots(Vec<usize>);

impl Default for Slots {
    fn default() -> Self {
        Self((0..ALL.len()).collect())
    }
}

impl Slots {
    pub fn fresh(&mut self) -> Slot {
        self.0.push(self.0.len());
        Slot(self.0.len() - 1)
    }

    pub fn root(&self, Slot(mut slot): Slot) -> Slot {
        while self.0[slot] != slot {
            slot = self.0[slot];
        }
        Slot(slot)
    }

    pub fn known(&self, slot: Slot) -> Option<Space> {
        ALL.get(self.root(slot).0).copied()
    }

    /// A pointer that nothing decides can only be null or come from memory, which is global.
    pub fn space(&self, slot: Slot) -> Space {
        self.known(slot).unwrap_or(Space::Global)
    }

    /// Gives the two spaces if they are known to differ.
    pub fn join(&mut self, a: Slot, b: Slot) -> Option<(Space, Space)> {
        if let Some(both) = self.known(a).zip(self.known(b)) {
            return Some(both).filter(|(a, b)| a != b);
        }
        let (a, b) = (self.root(a).0, self.root(b).0);
        self.0[a.max(b)] = a.min(b);
        None
    }
}

/// How many pointers lead from the type to something that is neither pointer nor array.
pub fn depth(ty: &Type) -> usize {
    std::iter::successors(ty.innermost().pointee(), |ty| ty.innermost().pointee()).count()
}
