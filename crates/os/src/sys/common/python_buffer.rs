//! Finds the type of the Python object whose memory PyOpenCL passes to the current call.
//!
//! The object may be a temporary that no variable names. But PyOpenCL holds a `Py_buffer` for it during the call: on
//! the stack, or in a small heap block to which the stack points.

use std::ops::Range;

use clsan_diagnostic::NumberType;

use super::{guard, heap, pages, stack};
use crate::python;
use crate::sys::host::modules;

const WORD: usize = size_of::<usize>();
/// PyOpenCL's frames lie within this many bytes of the top of the stack.
const SEARCHED_STACK: usize = 64 << 10;
/// The sizes of a heap block that is little more than a `Py_buffer`.
const WRAPPER_SIZES: Range<usize> = 80..129;

/// The first fields of a `Py_buffer`.
#[derive(Clone, Copy)]
#[repr(C)]
struct View {
    data: usize,
    /// Null once the view is released. Until then the view keeps it alive.
    object: usize,
    length: usize,
    item_size: usize,
    is_read_only: u32,
    dimensions: u32,
}

/// The type of the items in `bytes`, if they are the start of an object's buffer.
pub fn item_type(bytes: &Range<usize>) -> Option<NumberType> {
    let stack = stack::this_stack();
    let stack = stack.start.next_multiple_of(WORD)..stack.end.min(stack.start + SEARCHED_STACK);
    // SAFETY: the range is part of this thread's stack.
    let view = unsafe { view_in(stack.clone(), bytes) }.or_else(|| {
        // SAFETY: likewise.
        let words = (stack.start..stack.end.saturating_sub(WORD)).step_by(WORD).map(|at| unsafe { read::<usize>(at) });
        words.filter(|&word| word > pages::size() && word % WORD == 0).find_map(|word| view_in_wrapper(word, bytes))
    })?;
    // SAFETY: the view is one that PyOpenCL holds for this call.
    let format = unsafe { python::item_format(view.object, modules::symbol) }?;
    number_of(&format, view.item_size as u64)
}

/// # Safety
/// The address must be aligned and readable, and any bits must be a valid `T`.
unsafe fn read<T>(address: usize) -> T {
    // SAFETY: as the caller promises.
    unsafe { (address as *const T).read_volatile() }
}

fn view_in_wrapper(address: usize, bytes: &Range<usize>) -> Option<View> {
    let block = heap::block_at(address).filter(|block| block.freed.is_none() && WRAPPER_SIZES.contains(&block.size))?;
    block.allocated.resolve().0.iter().find(|frame| frame.module.contains("pyopencl"))?;
    let range = block.start..block.start + block.size;
    let _unprotected = guard::unprotect(range.clone());
    // SAFETY: the block is live.
    unsafe { view_in(range, bytes) }
}

/// # Safety
/// The range must be readable, and start at a whole word.
unsafe fn view_in(range: Range<usize>, bytes: &Range<usize>) -> Option<View> {
    let starts = (range.start..range.end.saturating_sub(size_of::<View>())).step_by(WORD);
    // SAFETY: as the caller promises.
    let mut views =
        starts.filter(|&at| unsafe { read::<usize>(at) } == bytes.start).map(|at| unsafe { read::<View>(at) });
    views.find(|view| {
        matches!(view.item_size, 2 | 4 | 8 | 16)
            && view.length >= bytes.len()
            && view.length % view.item_size == 0
            && view.is_read_only <= 1
            && view.dimensions <= 64
            && is_object(view.object)
    })
}

/// Whether the chain of types from an address ends in one that is its own type, as `type` is.
fn is_object(address: usize) -> bool {
    let type_of = |&object: &usize| {
        let is_readable = object % WORD == 0 && pages::is_mapped(&(object..object.checked_add(2 * WORD)?));
        // SAFETY: the two words are mapped.
        is_readable.then(|| unsafe { read::<usize>(object + WORD) })
    };
    let chain: Vec<_> = std::iter::successors(Some(address), type_of).take(5).collect();
    chain.len() == 5 && chain[3] == chain[4]
}

fn number_of(format: &str, item_size: u64) -> Option<NumberType> {
    match format.trim_start_matches(['@', '=', '<']) {
        "e" | "f" | "d" => NumberType::float(item_size),
        "Zf" | "Zd" => NumberType::float(item_size / 2),
        "i" | "l" | "q" | "n" => NumberType::integer(item_size, true),
        "I" | "L" | "Q" | "N" => NumberType::integer(item_size, false),
        _ => None,
    }
}
