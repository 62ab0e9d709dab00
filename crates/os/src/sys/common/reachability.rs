//! Finds which addresses the program can still reach, by conservative marking as in LeakSanitizer.
//!
//! The roots are the modules' variables, thread-local variables, and the stacks of running threads. Any word that points
//! into a live heap block leads on to that block. Other threads keep running, so memory is copied with a call that fails
//! in place of faulting.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::stack::{Walk, this_stack};
use super::{heap, pages};
use crate::block_table;
use crate::sys::host::pages::Reader;
use crate::sys::host::{modules, process};

/// The search gives up after this many bytes, which take about a second.
const MAX_BYTES: usize = 256 << 20;
/// What one more copy costs, in bytes searched.
const BYTES_PER_COPY: usize = 256;
const COPY_BYTES: usize = 64 << 10;
/// A larger heap block is taken for an array of numbers.
const MAX_BLOCK_BYTES: usize = 4 << 20;

/// The deepest extent of the stacks that [`note_thread`] has seen, by thread number.
static STACKS: Mutex<BTreeMap<u32, Range<usize>>> = Mutex::new(BTreeMap::new());

/// Makes the calling thread's stack a root for as long as the thread runs.
#[inline]
pub fn note_thread() {
    thread_local!(static DEEPEST: Cell<usize> = const { Cell::new(usize::MAX) });
    let stack = this_stack();
    if stack.start < DEEPEST.get() && !stack.is_empty() {
        DEEPEST.set(stack.start);
        STACKS.lock().insert(process::thread_number(), stack);
    }
}

/// For each target, whether a reachable word points into it. A target that is reached is searched in turn.
///
/// `targets` must be sorted and disjoint. `is_programs` says by a module's path whether its variables and stack frames
/// count. The result is `None` when it cannot be known: the heap is not tracked, is too large, or cannot be read.
pub fn reached(targets: &[Range<usize>], is_programs: impl Fn(&str) -> bool) -> Option<Vec<bool>> {
    let reader = Reader::new().filter(|_| heap::is_tracking())?;
    let mut marker = Marker::new(targets);
    let roots = modules::variables(&is_programs).into_iter().chain(own_frames(&is_programs)).chain(other_stacks());
    roots.for_each(|root| marker.push(root));
    marker.run(&reader).then_some(marker.is_reached)
}

/// The program's frames on this thread. After `main` has returned there are none, and its variables are lost.
fn own_frames(is_programs: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let is_in_program = |pc| modules::frame_at(pc).is_some_and(|frame| is_programs(&frame.module));
    let innermost = Walk::from_here().find(|frame| is_in_program(frame.pc))?;
    Some(innermost.stack_pointer..this_stack().end)
}

fn other_stacks() -> Vec<Range<usize>> {
    let own = process::thread_number();
    let mut stacks = STACKS.lock().clone();
    stacks.remove(&own);
    if stacks.is_empty() {
        return Vec::new();
    }
    process::threads().unwrap_or_default().iter().filter_map(|thread| stacks.remove(&thread.number)).collect()
}

struct Marker<'a> {
    targets: &'a [Range<usize>],
    is_reached: Vec<bool>,
    unreached: usize,
    /// The starts of the heap blocks that have been reached.
    blocks: FxHashSet<usize>,
    /// Sizes and starts. Small ranges come first, since they are the likeliest to hold pointers.
    pending: BinaryHeap<Reverse<(usize, usize)>>,
}

impl<'a> Marker<'a> {
    fn new(targets: &'a [Range<usize>]) -> Self {
        let is_reached = vec![false; targets.len()];
        Self { targets, is_reached, unreached: targets.len(), blocks: FxHashSet::default(), pending: BinaryHeap::new() }
    }

    fn push(&mut self, range: Range<usize>) {
        let start = range.start.next_multiple_of(size_of::<usize>());
        self.pending.push(Reverse((range.end.saturating_sub(start), start)));
    }

    /// Returns whether the search came to an end.
    fn run(&mut self, reader: &Reader) -> bool {
        let mut buffer = vec![0; COPY_BYTES];
        let mut spent = 0;
        while let Some(Reverse((size, mut start))) = self.pending.pop() {
            let end = start + size;
            while start < end && self.unreached > 0 {
                let wanted = (end - start).min(COPY_BYTES);
                let copied = reader.read(start, &mut buffer[..wanted]);
                buffer[..copied].as_chunks().0.iter().for_each(|&word| self.visit(usize::from_ne_bytes(word)));
                start = if copied == 0 { pages::round_down(start) + pages::size() } else { start + copied };
                spent += copied + BYTES_PER_COPY;
                if spent > MAX_BYTES {
                    return false;
                }
            }
        }
        true
    }

    fn visit(&mut self, address: usize) {
        if address < pages::size() {
            return;
        }
        let index = self.targets.partition_point(|target| target.end <= address);
        if let Some(target) = self.targets.get(index).filter(|target| target.contains(&address)) {
            if !std::mem::replace(&mut self.is_reached[index], true) {
                self.unreached -= 1;
                self.push_block(target.clone());
            }
        } else if let Some(block) = block_table::containing(address).map(|entry| entry.block())
            && block.freed.is_none()
            && self.blocks.insert(block.start)
        {
            self.push_block(block.start..block.start + block.size);
        }
    }

    fn push_block(&mut self, block: Range<usize>) {
        if block.len() <= MAX_BLOCK_BYTES {
            self.push(block);
        }
    }
}
