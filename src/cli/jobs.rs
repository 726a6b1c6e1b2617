//! Work on several threads whose results come out in a fixed order.

use crate::toolchain::Result;
use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

/// Does `work` for each item on `jobs` threads, or on one for each processor. `take` gets the results in the order
/// of the items, each as soon as it can. The first failure ends both.
pub fn in_order<Item: Sync, Done: Send>(
    items: &[Item],
    jobs: Option<NonZero<usize>>,
    work: impl Fn(&Item) -> Result<Done> + Sync,
    mut take: impl FnMut(&Item, Done) -> Result<()>,
) -> Result<()> {
    let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in vec![sender; jobs] {
            scope.spawn(|| {
                let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                let mut claimed = claimed.take_while(|&index| index < items.len());
                claimed.try_for_each(|index| sender.send((index, work(&items[index]))).ok());
                drop(sender);
            });
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, done) in receiver {
            early.insert(index, done);
            while let Some(done) = early.remove(&due) {
                take(&items[due], done?)?;
                due += 1;
            }
        }
        Ok(())
    })
}
