//! Recognises the `container_of` idiom, and lifts a member's sub-object bounds when a pointer goes back to its struct.
//!
//! Casts leave no trace in LLVM's IR, so this goes by use. A pointer that is used as a struct which covers the member's
//! whole container has gone back, by a cast of the first member or by subtracting the member's offset. An index that
//! overruns the array never gives such a pointer.

use clsan_ir::abi::sub_object_tag;
use clsan_ir::{Binary, Builder, Compare, Container, EntityRef, SubObjectId, Value};

use super::{Provenance, Tracer};

/// Whether the `outer` bytes from `address` on hold the `inner` bytes from `start` on.
fn covers(b: &mut Builder, address: Value, outer: u64, start: Value, inner: Value) -> Value {
    let outer = b.i64(outer);
    let lead = b.sub(start, address);
    let spare = b.sub(outer, inner);
    let starts_inside = b.compare(Compare::ULe, lead, spare);
    // An expired variable has the size 0, which wraps round here.
    let last = b.binary_imm(Binary::Sub, inner, 1);
    let fits = b.compare(Compare::ULt, last, outer);
    b.and(fits, starts_inside)
}

impl Tracer<'_> {
    /// The provenance of a pointer that is used as a struct of this size, or with `None` has had bytes subtracted.
    pub(super) fn provenance_as_struct(&mut self, pointer: Value, size: Option<u64>) -> Provenance {
        let provenance @ [object, base, start, tag] = self.provenance(pointer);
        let b = &mut self.b;
        let container = match b.bits(tag).map(sub_object_tag::split) {
            Some(Some((sub_object, _))) => match self.module.sub_object(SubObjectId::new(sub_object)).container {
                Some(container) if size.map_or(container.offset > 0, |size| size >= container.size) => Some(container),
                _ => return provenance,
            },
            None if size.is_some() => None,
            _ => return provenance,
        };
        let address = b.to_word(pointer);
        let (first, length) = match container {
            Some(Container { offset, size }) => (b.binary_imm(Binary::Sub, start, offset), b.i64(size)),
            // The member is known only at run time, so covering it has to be enough.
            None => (start, b.binary_imm(Binary::LShr, tag, sub_object_tag::SHIFT)),
        };
        let has_gone_back = match size {
            Some(size) => covers(b, address, size, first, length),
            None => b.compare(Compare::Eq, address, first),
        };
        let unbound = b.i64(sub_object_tag::NONE);
        [object, base, start, b.select(has_gone_back, unbound, tag)]
    }
}
