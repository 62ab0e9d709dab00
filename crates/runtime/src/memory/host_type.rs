//! The type of the numbers in the host's memory, from debug information or from a Python object.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use clsan_diagnostic::problem::types::{Content, ContentSource};
use clsan_diagnostic::{Detail, Frame, NumberType};
use clsan_ipc::{TypedPart, Variable};
use clsan_os::stack::Walk;
use clsan_os::{guard, python_buffer};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::host::{self, HostObject};
use crate::StackId;

/// Enough to get through a SYCL runtime.
const MAX_FRAMES: usize = 48;
const MAX_CACHED: usize = 4096;

/// The type of bytes in `object` that the call at `stack`, on this thread, is given.
pub fn content(stack: StackId, object: &HostObject, bytes: &Range<usize>) -> Option<Content> {
    type Found = Option<(NumberType, ContentSource)>;
    /// By the call and the address. Finding a pointer takes a walk of the stack.
    static POINTERS: LazyLock<Mutex<FxHashMap<(StackId, usize), Found>>> = LazyLock::new(Mutex::default);
    let call = stack.resolve();
    let is_from_pyopencl = call.0.first().is_some_and(Frame::is_script)
        && call.0.iter().any(|frame| !frame.is_script() && frame.module.contains("pyopencl"));
    let (number, source) = if is_from_pyopencl {
        (python_buffer::item_type(bytes)?, ContentSource::Python)
    } else if let Some(variable) = object.variable() {
        let offset = bytes.start.checked_sub(object.bounds.start)? as u64;
        let holds = |part: &&TypedPart| {
            offset.checked_sub(part.offset).is_some_and(|inside| inside + bytes.len() as u64 <= part.size)
        };
        described(variable, variable.parts.iter().filter(|part| !part.is_pointer).find(holds)?)
    } else {
        let key = (stack, bytes.start);
        let cached = POINTERS.lock().get(&key).cloned();
        cached.unwrap_or_else(|| {
            let found = pointer_to([bytes.start, object.bounds.start]);
            let mut pointers = POINTERS.lock();
            if pointers.len() == MAX_CACHED {
                pointers.clear();
            }
            pointers.entry(key).or_insert(found).clone()
        })?
    };
    Some(Content { number, source, call: Detail(call) })
}

fn described(variable: &Variable, part: &TypedPart) -> (NumberType, ContentSource) {
    let name = format!("{}{}", variable.name, part.path).into();
    (part.number, ContentSource::Variable { name, declared: Detail(variable.declared.clone().map(Arc::new)) })
}

/// The outermost variable on the stack that points to one of the addresses, unless they disagree on the type.
fn pointer_to(addresses: [usize; 2]) -> Option<(NumberType, ContentSource)> {
    let mut found: Option<(NumberType, ContentSource)> = None;
    for frame in Walk::from_here().take(MAX_FRAMES) {
        for (bounds, variable) in host::frame_variables(&frame) {
            for part in variable.parts.iter().filter(|part| part.is_pointer) {
                let slot = bounds.start.wrapping_add(part.offset as usize);
                let word = slot..slot.saturating_add(size_of::<usize>());
                if !frame.holds(word.start) || !frame.holds(word.end - 1) {
                    continue;
                }
                let _unprotected = guard::unprotect(word);
                // SAFETY: the word is in a frame of the calling thread.
                if addresses.contains(&unsafe { (slot as *const usize).read_unaligned() }) {
                    if found.is_some_and(|(number, _)| number.differs_from(part.number)) {
                        return None;
                    }
                    found = Some(described(&variable, part));
                }
            }
        }
    }
    found
}
