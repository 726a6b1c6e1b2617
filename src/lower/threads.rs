//! Which threads run the code at hand, and how they number themselves.

use super::lowering::Lowering;
use crate::ir::code::{Builtin, Step, Value};
use crate::ir::context::{League, Mode, ThreadTeam};

impl Lowering<'_, '_> {
    /// The thread's number in the innermost `parallel`, and how many threads that has.
    pub fn thread(&self) -> (Value, Value) {
        match self.context.threads {
            ThreadTeam::Block | ThreadTeam::Part if !self.context.nested => {
                (Builtin::Thread.into(), self.thread_count())
            }
            _ => (Value::Int(0), Value::Int(1)),
        }
    }

    pub fn thread_count(&self) -> Value {
        match (self.context.threads, self.block.width) {
            (ThreadTeam::One, _) => Value::Int(1),
            (ThreadTeam::Part, Some(width)) => width.into(),
            _ => Builtin::Threads.into(),
        }
    }

    pub fn team(&self) -> (Value, Value) {
        match self.context.league {
            League::One => (Value::Int(0), Value::Int(1)),
            League::Blocks => (Builtin::Team.into(), Builtin::Teams.into()),
            League::Threads => (Builtin::GridThread.into(), Builtin::GridThreads.into()),
        }
    }

    /// True for the threads that do the work, if others follow them.
    pub fn is_working(&self) -> Option<Value> {
        let thread = Value::Builtin(Builtin::Thread);
        match self.context.mode {
            Mode::Leader => Some(thread.equals(Value::Int(0))),
            Mode::Together if self.context.threads == ThreadTeam::Part => Some(thread.less(self.thread_count())),
            _ => None,
        }
    }

    /// Keeps the threads that only follow out of the steps.
    pub fn for_workers(&mut self, steps: Vec<Step>) -> Vec<Step> {
        match self.is_working() {
            Some(_) if steps.is_empty() => steps,
            Some(_) if self.context.mode == Mode::Leader => {
                self.block.led = true;
                vec![Step::Lead(steps)]
            }
            Some(working) => vec![Step::If(working, steps)],
            None => steps,
        }
    }
}
