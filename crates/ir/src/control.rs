//! Emits structured control flow.

use crate::{Binary, BlockId, Builder, Compare, Edge, Terminator, Value};

pub fn edge(target: BlockId, args: &[Value]) -> Edge {
    Edge { target, args: args.into() }
}

/// Emits `if condition { then } else { otherwise }`, and returns the values of the arm that ran.
pub fn if_else(
    b: &mut Builder,
    condition: Value,
    then: impl FnOnce(&mut Builder) -> Vec<Value>,
    otherwise: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Vec<Value> {
    if let Some(holds) = b.bits(condition) {
        return if holds != 0 { then(b) } else { otherwise(b) };
    }
    let [first, second, join] = [(); 3].map(|()| b.function.add_block());
    b.end(Terminator::Branch(condition, Box::new([first.into(), second.into()])));
    b.block = first;
    let values = then(b);
    b.end(Terminator::Jump(edge(join, &values)));
    b.block = second;
    let values = otherwise(b);
    b.end(Terminator::Jump(edge(join, &values)));
    b.block = join;
    values.iter().map(|&value| b.function.add_param(join, b.ty(value))).collect()
}

pub fn if_then(b: &mut Builder, condition: Value, then: impl FnOnce(&mut Builder)) {
    let then = |b: &mut Builder| {
        then(b);
        Vec::new()
    };
    if_else(b, condition, then, |_| Vec::new());
}

/// Emits `for (i = start; i < end; i += step) body(i)`, with an unsigned `i`.
pub fn for_range(b: &mut Builder, start: Value, end: Value, step: u64, body: impl FnOnce(&mut Builder, Value)) {
    let [header, inside, exit] = [(); 3].map(|()| b.function.add_block());
    let index = b.function.add_param(header, b.ty(start));
    b.end(Terminator::Jump(edge(header, &[start])));
    b.block = header;
    let is_inside = b.compare(Compare::ULt, index, end);
    b.end(Terminator::Branch(is_inside, Box::new([inside.into(), exit.into()])));
    b.block = inside;
    body(b, index);
    let next = b.binary_imm(Binary::Add, index, step);
    b.end(Terminator::Jump(edge(header, &[next])));
    b.block = exit;
}
