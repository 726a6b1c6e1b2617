//! What an object tells the link about its source.
//!
//! Records lie in a section marked "exclude", which `ar` and `ld -r` keep and a final link drops.
//! `ld -r` joins sections end to end, so each record starts with a mark and its length.

use crate::toolchain::{DeviceFlags, Failure, Result, Target};
use omp2cuda::Unit;
use serde::{Deserialize, Serialize};
use std::fmt::Write;

pub const SECTION: &str = ".omp2cuda";

/// Kernels that are finished at the link have to fit host code that was written earlier. So the mark has to change
/// whenever the passes come to choose other launches, and the link has to go on making kernels for the older marks.
const MARK: &str = "omp2cuda record 10\n";
const FIRST_MARK: &str = "omp2cuda 0.1.0 record 1\n";

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// None for a source that the host compiler built as it was.
    pub translated: Option<Translated>,
    packed_unit: Vec<u8>,
    /// It has the first release's mark.
    #[serde(skip)]
    pub is_first_release: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Translated {
    pub target: Target,
    pub literal: bool,
    pub flags: DeviceFlags,
    pub needs_host_openmp: bool,
    /// The object lacks its kernels.
    pub is_waiting: bool,
}

impl Record {
    pub fn new(unit: &Unit, translated: Option<Translated>) -> Self {
        let bytes = postcard::to_stdvec(&(&unit.preprocessed, &unit.files, &unit.tag)).expect("plain data serializes");
        Self { translated, packed_unit: lz4_flex::compress_prepend_size(&bytes), is_first_release: false }
    }

    pub fn unit(&self) -> Option<Unit> {
        let bytes = lz4_flex::decompress_size_prepended(&self.packed_unit).ok()?;
        let (preprocessed, files, tag) = postcard::from_bytes(&bytes).ok()?;
        Some(Unit { preprocessed, files, tag })
    }

    /// As it lies in its section.
    pub fn bytes(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("plain data serializes");
        [if self.is_first_release { FIRST_MARK } else { MARK }.as_bytes(), &(body.len() as u64).to_le_bytes(), &body]
            .concat()
    }

    /// Assembly that puts the record into its section.
    pub fn assembly(&self) -> String {
        let mut text = format!("\t.section {SECTION},\"e\",%progbits\n");
        for line in self.bytes().chunks(1024) {
            text.push_str("\t.ascii \"");
            line.iter().for_each(|byte| write!(text, "\\{byte:03o}").expect("a string takes any text"));
            text.push_str("\"\n");
        }
        text
    }

    /// The records in the section of the object that `name` describes.
    pub fn read_all(mut section: &[u8], name: &str) -> Result<Vec<Self>> {
        let mut records = Vec::new();
        while !section.is_empty() {
            let is_first_release = section.starts_with(FIRST_MARK.as_bytes());
            let Some(rest) = section.strip_prefix(if is_first_release { FIRST_MARK } else { MARK }.as_bytes()) else {
                return Err(Failure::Input(format!("{name} was compiled by another version of omp2cuda\nrebuild it")));
            };
            let split = rest.split_first_chunk().and_then(|(length, rest)| {
                let (body, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
                Some((postcard::from_bytes(body).ok()?, rest))
            });
            let (record, rest) = split.ok_or_else(|| damaged(name))?;
            records.push(Self { is_first_release, ..record });
            section = rest;
        }
        Ok(records)
    }
}

pub fn damaged(name: &str) -> Failure {
    Failure::Input(format!("the record of its source in {name} is damaged\nrebuild it"))
}
