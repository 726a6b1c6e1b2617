//! What OpenCL C 1.2 needs beyond a table of spellings.
//!
//! Every pointer names its address space, so spaces are inferred, and a function has a version for
//! each signature with which it is called. Only a kernel can declare local memory, so it passes
//! that down. There are no templates, so helpers are written out for the types that use them.

mod calls;
mod complex;
mod definitions;
mod embedding;
mod expressions;
mod inference;
mod library;
mod printing;
mod rewrite;
mod spaces;
mod words;

use super::kernels::KernelName;
use super::printer::Common;
use super::writer::{Piece, Writer};
use crate::diagnostic::Diagnostic;
use crate::ir::code::InstanceId;
use crate::source::TokenRange;
pub(super) use embedding::embedded;
use indexmap::IndexMap;
pub(super) use inference::Site;
use inference::{Inferred, Inferrer};
use library::Library;
use rustc_hash::FxHashMap;
use spaces::Slots;
pub(super) use spaces::Space;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
pub(super) use words::{has_type, is_builtin, is_reserved, keeps_macro};

/// What a writer keeps while it writes OpenCL C.
#[derive(Default)]
pub struct State {
    /// The kernel or function that is being printed.
    version: RefCell<Rc<Version>>,
    library: Library,
    /// C that defines the kernels' handles, and the size of the static variables' first values.
    handles: RefCell<String>,
    image_bytes: Cell<u64>,
    stores_pointers: Cell<bool>,
    /// The kernels that take the heap.
    heap_users: RefCell<Vec<String>>,
}

/// A kernel or function with all its address spaces settled.
#[derive(Default)]
struct Version {
    inferred: Rc<Inferred>,
    slots: Slots,
    /// The name of the version that each call reaches.
    callees: FxHashMap<Site, String>,
    /// What calls of each function pass for its extras.
    extras: RefCell<FxHashMap<InstanceId, Vec<String>>>,
}

/// The name of each version of a function, by the spaces of its parameters and result.
type Versions = IndexMap<(InstanceId, Vec<Space>), String>;

pub fn pieces<'a>(common: Common<'a>, writer: &'a Writer<'a>, names: &[KernelName], tags: &[&str]) -> Vec<Piece> {
    let mut inferrer = Inferrer::new(writer, common.device);
    let (mut pieces, mut versions) = (Vec::new(), Versions::new());
    for (kernel, name) in common.device.kernels.iter().zip(names) {
        settle(common, writer, inferrer.kernel(kernel), &[], &mut versions);
        pieces.push(definitions::kernel(common, writer, kernel, name, &inferrer));
    }
    let mut done = 0;
    while let Some(((instance, signature), name)) = versions.get_index(done).map(|(a, b)| (a.clone(), b.clone())) {
        if let Some(inferred) = inferrer.function(instance) {
            settle(common, writer, inferred, &signature, &mut versions);
            pieces.extend(definitions::function(common, writer, instance, &name, &inferrer));
        }
        done += 1;
    }
    writer.opencl.version.take();
    pieces.extend(embedding::handles(common, writer, names, tags));
    pieces
}

/// Makes this the version that is being printed, and asks for the versions that it calls.
fn settle(common: Common, writer: &Writer, inferred: Rc<Inferred>, signature: &[Space], versions: &mut Versions) {
    let mut slots = inferred.slots.clone();
    for (&slot, &space) in inferred.interface.iter().zip(signature) {
        slots.join(slot, space.into());
    }
    let mut callees = FxHashMap::default();
    for (&site, (instance, interface)) in &inferred.calls {
        let signature: Vec<Space> = interface.iter().map(|&slot| slots.space(slot)).collect();
        let (own, is_first) = (&common.functions[*instance], versions.keys().all(|(other, _)| other != instance));
        let suffix: String = signature.iter().map(|space| format!("_{}", space.name())).collect();
        let name = || if is_first { own.clone() } else { writer.names.global(&format!("{own}{suffix}")) };
        callees.insert(site, versions.entry((*instance, signature)).or_insert_with(name).clone());
    }
    if inferred.pointer_homes.iter().any(|&home| slots.space(home) == Space::Global) {
        writer.opencl.stores_pointers.set(true);
    }
    writer.opencl.version.replace(Rc::new(Version { inferred, slots, callees, extras: RefCell::default() }));
}

impl State {
    fn version(&self) -> Rc<Version> {
        self.version.borrow().clone()
    }

    /// Where each level of pointers at the site leads. Empty where global memory is right.
    pub(super) fn spaces(&self, site: Site) -> Vec<Space> {
        let version = self.version();
        let levels = version.inferred.sites.get(&site).into_iter().flat_map(|typed| &typed.levels);
        levels.map(|&slot| version.slots.space(slot)).collect()
    }

    /// The name of a helper, which the file then defines.
    fn helper(&self, name: &str, arguments: &[&str]) -> String {
        self.library.require(name, arguments)
    }

    /// The helpers that the file uses.
    pub(super) fn prelude(&self) -> String {
        self.helper("wide_addresses", &[]);
        let library = &self.library;
        if !library.has("as_written") {
            return library.text();
        }
        // Such a kernel also needs the helpers that hold its barriers as they are written.
        let optimise = |state| format!("#ifdef POCL_DEVICE_ADDRESS_BITS\n#pragma clang optimize {state}\n#endif");
        [optimise("off"), library.text().trim().into(), optimise("on")].join("\n\n")
    }
}

impl Writer<'_> {
    /// Reports something that the language lacks.
    fn lacks(&self, at: TokenRange, what: &str, advice: &str) {
        let help = format!("{advice}, or translate for CUDA or HIP");
        self.report(Diagnostic::error(at, format!("OpenCL C has no {what}")).help(help));
    }
}
