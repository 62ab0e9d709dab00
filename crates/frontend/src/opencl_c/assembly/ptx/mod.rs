//! NVIDIA's instructions, as the PTX ISA defines them. One module for each sort is offered an [`Instruction`].

mod arithmetic;
mod bits;
mod instruction;
mod memory;
mod moves;
mod warps;

use clsan_ir::{Builder, Type};
use instruction::Instruction;

use super::{Registers, syntax};

/// The most registers that `.reg .b32 r<N>` may declare.
const MAX_DECLARED: usize = 1024;

pub fn lower(b: &mut Builder, registers: &mut Registers, line: &str) -> Option<()> {
    if line.starts_with(".reg") {
        return declare(registers, line);
    }
    if line.starts_with(".pragma") {
        return Some(());
    }
    let Some(guarded) = line.strip_prefix('@') else { return unguarded(b, registers, line) };
    let (guard, line) = guarded.split_once(' ')?;
    let holds = registers.read(b, guard.trim_start_matches('!'), Type::I1)?;
    let condition = if guard.starts_with('!') { b.not(holds) } else { holds };
    registers.guarded(b, condition, |b, registers| unguarded(b, registers, line))
}

fn declare(registers: &mut Registers, line: &str) -> Option<()> {
    for name in line.split([' ', ',']).filter(|word| !word.is_empty() && !word.starts_with('.')) {
        match name.strip_suffix('>').and_then(|name| name.split_once('<')) {
            Some((stem, count)) => {
                let count = count.parse().ok().filter(|&count| count <= MAX_DECLARED)?;
                (0..count).for_each(|number| registers.declare(&format!("{stem}{number}")));
            }
            None => registers.declare(name),
        }
    }
    Some(())
}

fn unguarded(b: &mut Builder, registers: &mut Registers, line: &str) -> Option<()> {
    let (head, operands) = syntax::split(line);
    let mut instruction = Instruction::new(b, registers, head, operands);
    let lower = match instruction.opcode {
        "mov" | "cvt" | "cvta" | "selp" | "setp" => moves::lower,
        "ld" | "ldu" | "st" | "atom" | "red" | "prefetch" | "prefetchu" | "membar" | "fence" => memory::lower,
        "shfl" | "vote" | "activemask" | "redux" | "bar" | "barrier" | "nanosleep" | "trap" => warps::lower,
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "prmt" | "bfe" | "bfi" | "bfind"
        | "brev" | "clz" | "popc" => bits::lower,
        _ => arithmetic::lower,
    };
    lower(&mut instruction)?;
    instruction.is_understood().then_some(())
}
