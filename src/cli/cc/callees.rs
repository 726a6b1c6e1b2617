//! Which other sources of one command a source calls into. With their bodies, waits can move across those calls.

use crate::cli::survey;
use omp2cuda::Unit;
use std::collections::HashSet;

/// Each further source costs a parse for every source that reaches it.
const MOST_CALLEES: usize = 8;

/// For each unit, the positions of those that it reaches, the nearest first. None unless one of them all has a region.
pub fn find(units: &[&Unit]) -> Vec<Vec<usize>> {
    let offloads: Vec<bool> = units.iter().map(|unit| survey::has_target_region(&unit.preprocessed)).collect();
    if units.len() < 2 || !offloads.contains(&true) {
        return vec![Vec::new(); units.len()];
    }
    let functions: Vec<Functions> = units.iter().map(|unit| Functions::of(&unit.preprocessed)).collect();
    let reached = |first: usize| {
        let (mut found, mut next) = (vec![first], 0);
        while let Some(&caller) = found.get(next).filter(|_| found.len() <= MOST_CALLEES) {
            let is_called = |&other: &usize| {
                !found.contains(&other) && !functions[caller].called.is_disjoint(&functions[other].defined)
            };
            found.extend((0..units.len()).filter(is_called).collect::<Vec<_>>());
            next += 1;
        }
        found.truncate(if found.iter().any(|&each| offloads[each]) { MOST_CALLEES + 1 } else { 1 });
        found.split_off(1)
    };
    (0..units.len()).map(reached).collect()
}

/// A guess from the text. A wrong one only costs time, or a wait.
#[derive(Default)]
struct Functions<'a> {
    defined: HashSet<&'a [u8]>,
    /// And not defined.
    called: HashSet<&'a [u8]>,
}

impl<'a> Functions<'a> {
    fn of(preprocessed: &'a [u8]) -> Self {
        let (mut this, mut braces, mut parentheses, mut declared) = (Self::default(), 0, 0, None);
        for line in preprocessed.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#")) {
            for (at, byte) in line.iter().enumerate() {
                match byte {
                    b'(' => {
                        let name = line[..at].trim_ascii_end().rsplit(|byte| !survey::is_in_word(byte)).next();
                        this.called.extend(name.filter(|_| braces > 0));
                        declared = if braces == 0 && parentheses == 0 { name } else { declared };
                        parentheses += 1;
                    }
                    b')' => parentheses -= 1,
                    b';' => declared = None,
                    b'{' => {
                        this.defined.extend(declared.take());
                        braces += 1;
                    }
                    b'}' => braces -= 1,
                    _ => {}
                }
            }
        }
        this.called.retain(|name| !this.defined.contains(name));
        this
    }
}
