//! What OpenCL C 1.2 demands of device code.
//!
//! Every pointer names its address space, so spaces are inferred, and a function has a version for each signature with
//! which it is called. Only a kernel can declare local memory, so it passes that down.

mod expressions;
pub mod inference;
pub mod spaces;
pub mod words;

use crate::diagnostic::Diagnostic;
use crate::ir::code::InstanceId;
use crate::ir::device::Device;
use crate::program::Program;
use crate::source::TokenRange;
use indexmap::IndexSet;
use inference::{Inferred, Inferrer, Site};
use rustc_hash::FxHashMap;
use spaces::{Slots, Space};
use std::rc::Rc;

#[derive(Default)]
pub struct Versions {
    /// One for each of the device's kernels.
    pub kernels: Vec<Rc<Version>>,
    /// Each function that they reach, with the spaces of its parameters and result.
    pub signatures: IndexSet<(InstanceId, Vec<Space>)>,
    /// One for each signature.
    pub functions: Vec<Rc<Version>>,
}

/// A kernel or function with all its address spaces settled.
#[derive(Default)]
pub struct Version {
    pub inferred: Rc<Inferred>,
    pub slots: Slots,
    /// For each call, the position in [`Versions::functions`] of the version that it reaches.
    pub callees: FxHashMap<Site, usize>,
}

pub fn versions<'a>(program: Program<'a>, device: &'a Device<'a>) -> (Versions, Vec<Diagnostic>) {
    let (mut inferrer, mut all) = (Inferrer::new(program, device), Versions::default());
    for kernel in &device.kernels {
        let version = all.settle(inferrer.kernel(kernel), &[]);
        all.kernels.push(version);
    }
    while let Some((instance, signature)) = all.signatures.get_index(all.functions.len()).cloned() {
        let version = all.settle(inferrer.function(instance).unwrap_or_default(), &signature);
        all.functions.push(version);
    }
    (all, inferrer.diagnostics)
}

impl Versions {
    /// The version for this signature. It adds the signatures of its callees.
    fn settle(&mut self, inferred: Rc<Inferred>, signature: &[Space]) -> Rc<Version> {
        let mut slots = inferred.slots.clone();
        for (&slot, &space) in inferred.interface.iter().zip(signature) {
            slots.join(slot, space.into());
        }
        let callees = inferred.calls.iter().map(|(&site, (instance, interface))| {
            (
                site,
                self.signatures.insert_full((*instance, interface.iter().map(|&slot| slots.space(slot)).collect())).0,
            )
        });
        Rc::new(Version { callees: callees.collect(), inferred, slots })
    }

    /// Whether any code loads or stores a pointer in global memory.
    pub fn stores_pointers(&self) -> bool {
        let stores =
            |each: &Version| each.inferred.pointer_homes.iter().any(|&it| each.slots.space(it) == Space::Global);
        self.kernels.iter().chain(&self.functions).any(|each| stores(each))
    }
}

impl Version {
    /// Where each level of pointers at the site leads. Empty where global memory is right.
    pub fn spaces(&self, site: Site) -> Vec<Space> {
        let levels = self.inferred.sites.get(&site).into_iter().flat_map(|typed| &typed.levels);
        levels.map(|&slot| self.slots.space(slot)).collect()
    }
}

/// The error for something that the language lacks.
pub fn lacks(at: TokenRange, what: &str, advice: &str) -> Diagnostic {
    Diagnostic::error(at, format!("OpenCL C has no {what}")).help(format!("{advice}, or translate for CUDA or HIP"))
}
