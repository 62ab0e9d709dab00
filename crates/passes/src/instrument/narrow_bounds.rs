//! The bounds rule for `array[i]`, as a test of the 32-bit `i`.
//!
//! The range of valid indices is the same for all work-items, so it is computed once. What is left for vector code is
//! one comparison in one register, where addresses take two registers and three tests.

use clsan_ir::{Binary, Builder, Cast, Compare, Constant, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::AccessSite;
use crate::bounds::AccessCheck;

/// Scales and constant offsets stay below this, so that the range's arithmetic cannot overflow.
const MAX_BYTES: u64 = 1 << 24;
/// Added to a quotient to make its dividend positive. It is beyond any index.
const BIAS: u64 = 1 << 33;

/// The address `array + constant + scale * index`.
#[derive(Clone, Copy)]
pub struct Element {
    /// A kernel's parameter or a variable.
    array: Value,
    constant: u64,
    scale: u64,
    index: Value,
    is_signed: bool,
}

/// By pointer, for the checked accesses of a kernel's body that have this form.
pub fn find(body: &Function) -> FxHashMap<Value, Element> {
    let definitions: FxHashMap<Value, &Inst> =
        body.insts().filter_map(|inst| Some((*inst.results.first()?, inst))).collect();
    let pointers = body.insts().filter_map(AccessCheck::of).map(|check| check.pointer);
    pointers.filter_map(|pointer| Some((pointer, element_at(body, &definitions, pointer)?))).collect()
}

fn element_at(body: &Function, definitions: &FxHashMap<Value, &Inst>, mut array: Value) -> Option<Element> {
    let parts = |value| definitions.get(&value).map(|inst| (&inst.op, &inst.args[..]));
    let mut constant = 0u64;
    let mut variable = None;
    while let Some(step) = parts(array) {
        array = match step {
            (Op::SubObject(_) | Op::Cast(Cast::Bitcast), &[from]) if body.ty(from).is_pointer() => from,
            (Op::PtrAdd, &[from, bytes]) => {
                match body.bits(bytes) {
                    Some(bytes) => constant = constant.wrapping_add(bytes),
                    None => variable.replace(bytes).is_none().then_some(())?,
                }
                from
            }
            _ => return None,
        };
    }
    let (wide, scale) = match parts(variable?)? {
        (Op::Binary(Binary::Mul), &[wide, scale]) => (wide, body.bits(scale)?),
        _ => (variable?, 1),
    };
    let (&Op::Cast(cast @ (Cast::SExt | Cast::ZExt)), &[index]) = parts(wide)? else { return None };
    let is_array = body.params().contains(&array) || matches!(body.constant(array), Some(Constant::Address(_)));
    let is_small = (1..MAX_BYTES).contains(&scale) && constant.cast_signed().unsigned_abs() < MAX_BYTES;
    (is_array && is_small && body.ty(index) == Type::I32).then_some(Element {
        array,
        constant,
        scale,
        index,
        is_signed: cast == Cast::SExt,
    })
}

impl Element {
    /// Emits the first two of [`crate::bounds::emit_conditions`], if the access suits. `size` is that of its object. The
    /// greatest index of all never passes.
    pub fn emit_conditions(self, b: &mut Builder, base: Value, size: Value, site: &AccessSite) -> Option<[Value; 2]> {
        let align = u64::from(site.align);
        let bytes = site.bytes.filter(|&bytes| bytes > 0 && self.scale.is_multiple_of(align))?;
        let array = b.to_word(self.array);
        let start = b.sub(array, base);
        let start = b.binary_imm(Binary::Add, start, self.constant);
        let limit = b.binary_imm(Binary::USubSat, size, bytes - 1);
        let [low, end] = [b.i64(0), limit].map(|offset| self.least_index_from(b, start, offset));
        let count = b.sub(end, low);
        let above_low = b.sub(self.index, low);
        let aligned_offset = b.binary_imm(Binary::Sub, start, site.align_offset.into());
        let misalignment = b.binary_imm(Binary::And, aligned_offset, align - 1);
        Some([b.compare(Compare::ULt, above_low, count), b.compare_imm(Compare::Eq, misalignment, 0)])
    }

    /// The least index whose offset is no less than this one, clamped to the index's type. Index 0 is at `start`.
    fn least_index_from(self, b: &mut Builder, start: Value, offset: Value) -> Value {
        let distance = b.sub(offset, start);
        let biased = b.binary_imm(Binary::Add, distance, BIAS * self.scale + self.scale - 1);
        let biased = b.binary_imm(Binary::SMax, biased, 0);
        let quotient = match self.scale.is_power_of_two() {
            true => b.binary_imm(Binary::LShr, biased, self.scale.ilog2().into()),
            false => b.binary_imm(Binary::UDiv, biased, self.scale),
        };
        let least = if self.is_signed { BIAS - (1 << 31) } else { BIAS };
        let clamped = b.binary_imm(Binary::UMax, quotient, least);
        let clamped = b.binary_imm(Binary::UMin, clamped, least + u64::from(u32::MAX));
        // The bias is a multiple of 2^32.
        b.resize(clamped, Type::I32, false)
    }
}
