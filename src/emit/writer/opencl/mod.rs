//! Local edits that give the user's C its own meaning in OpenCL C, and the helpers that they call.

mod calls;
mod complex;
pub mod library;
mod rewrite;

use super::Writer;
use crate::source::TokenRange;
use crate::target::opencl::inference::Site;
use crate::target::opencl::spaces::Space;
use crate::target::opencl::{Version, lacks};
use library::Library;
use std::cell::RefCell;
use std::rc::Rc;

/// The names of the last parameters, by which code reaches its team's slots, the heap and the fault word.
pub const SLOTS: &str = "o2c_slots";
pub const HEAP: &str = "o2c_heap";
pub const FAULT: &str = "o2c_fault";

#[derive(Default)]
pub struct State {
    /// The kernel or function that is being printed.
    pub version: RefCell<Rc<Version>>,
    pub library: Library,
}

impl State {
    pub fn version(&self) -> Rc<Version> {
        self.version.borrow().clone()
    }

    pub fn spaces(&self, site: Site) -> Vec<Space> {
        self.version().spaces(site)
    }

    /// The name of a helper, which the file then defines.
    pub fn helper(&self, name: &str, arguments: &[&str]) -> String {
        self.library.require(name, arguments)
    }

    /// The helpers that the file uses.
    pub fn prelude(&self) -> String {
        self.helper("wide_addresses", &[]);
        if !self.library.has("as_written") {
            return self.library.text();
        }
        // Such a kernel also needs the helpers that hold its barriers as they are written.
        let optimise = |state| format!("#ifdef POCL_DEVICE_ADDRESS_BITS\n#pragma clang optimize {state}\n#endif");
        [optimise("off"), self.library.text().trim().into(), optimise("on")].join("\n\n")
    }
}

impl Writer<'_> {
    pub fn lacks(&self, at: TokenRange, what: &str, advice: &str) {
        self.report(lacks(at, what, advice));
    }
}
