//! Bounds the subscripts of DPC++'s accessors by their ranges.
//!
//! An index that leaves a ranged accessor, or a row of any accessor, may still land inside the buffer. Only
//! unoptimised code keeps the subscript as a call, and the range beside the pointer.

use clsan_ir::{Compare, MemFlags, Op as IrOp, SubObject, SubObjectKind, Type, Value};

use super::Lowering;

/// The mangled prefixes of `accessor` and `local_accessor_base`. By DPC++'s ABI, each starts with an `id` or a
/// `range`, which its access range follows.
const CLASSES: [&str; 2] = ["_ZNK4sycl3_V18accessorI", "_ZNK4sycl3_V119local_accessor_baseI"];

/// The size of a range's sub-object. A subscript out of range counts as just past its end, so this is how far a
/// kernel may step back from `&accessor[size]`.
const RANGE_BYTES: u64 = 1 << 39;

impl Lowering<'_, '_, '_> {
    /// Gives `element` back, marked for the checks if `callee` is an `operator[]` and its `id` is out of range.
    pub fn bound_by_range(&mut self, callee: &str, args: &[Value], mut element: Value) -> Value {
        let is_subscript = |dimensions: &u8| {
            callee.contains(&format!("ixILi{dimensions}E")) && callee.ends_with(&format!("2idILi{dimensions}EEE"))
        };
        let is_accessor = self.unoptimised && CLASSES.iter().any(|class| callee.starts_with(class));
        let (Some(dimensions), &[accessor, id]) = ((1..=3).filter(|_| is_accessor).find(is_subscript), args) else {
            return element;
        };
        if ![accessor, id, element].iter().all(|&value| self.b.ty(value).is_pointer()) {
            return element;
        }
        for dimension in 0..dimensions {
            let [extent, index] = [(accessor, dimensions + dimension), (id, dimension)].map(|(object, word)| {
                let address = self.b.ptr_add_imm(object, 8 * u64::from(word));
                self.b.load(MemFlags::aligned(1), address, Type::I64, 1)[0]
            });
            let outside = self.b.compare(Compare::ULe, extent, index);
            let range = SubObject::unnamed(SubObjectKind::Range(dimension), RANGE_BYTES, 1);
            let sub_object = self.cx.module.add_sub_object(range);
            element = self.b.value(IrOp::SubObject(sub_object), &[element, outside], self.b.ty(element));
        }
        element
    }
}
