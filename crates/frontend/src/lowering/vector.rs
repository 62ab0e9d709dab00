//! `extractelement` and `insertelement`, as a chain of selects that folds when the index is constant.

use clsan_ir::{Builder, Compare, Type, Value};

/// An index out of range gives an undefined `ty`.
pub fn extract(b: &mut Builder, lanes: &[Value], index: Value, ty: Type) -> Value {
    (0..).zip(lanes).fold(b.undef(ty), |chosen, (position, &lane)| {
        let is_here = b.compare_imm(Compare::Eq, index, position);
        b.select(is_here, lane, chosen)
    })
}

pub fn insert(b: &mut Builder, lanes: &mut [Value], index: Value, value: Value) {
    for (position, lane) in (0..).zip(lanes) {
        let is_here = b.compare_imm(Compare::Eq, index, position);
        *lane = b.select(is_here, value, *lane);
    }
}
