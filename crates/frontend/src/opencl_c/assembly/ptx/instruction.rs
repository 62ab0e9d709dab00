//! One instruction while it is lowered. Each modifier must be taken, so that none is ignored by mistake.

use clsan_ir::{Builder, Type, Value};

use crate::builtins::Scalar;
use crate::opencl_c::assembly::Registers;

pub struct Instruction<'i, 'b, 'r> {
    pub b: &'i mut Builder<'b>,
    pub registers: &'i mut Registers<'r>,
    pub opcode: &'i str,
    pub operands: Vec<&'i str>,
    /// The modifiers that name a type. Bits count as unsigned, and a predicate as an unsigned `i1`.
    pub types: Vec<Scalar>,
    modifiers: Vec<&'i str>,
}

fn scalar(modifier: &str) -> Option<Scalar> {
    let (letter, bits) = if modifier == "pred" { ("u", "1") } else { modifier.split_at_checked(1)? };
    match (letter, bits) {
        ("b" | "u", "1" | "8" | "16" | "32" | "64") => Type::int(bits.parse().ok()?).map(Scalar::Unsigned),
        ("s", "8" | "16" | "32" | "64") => Type::int(bits.parse().ok()?).map(Scalar::Signed),
        ("f", "16") => Some(Scalar::HALF),
        ("f", "32") => Some(Scalar::Float(Type::F32)),
        ("f", "64") => Some(Scalar::Float(Type::F64)),
        _ => None,
    }
}

impl<'i, 'b, 'r> Instruction<'i, 'b, 'r> {
    pub fn new(
        b: &'i mut Builder<'b>,
        registers: &'i mut Registers<'r>,
        head: &'i str,
        operands: Vec<&'i str>,
    ) -> Self {
        let mut parts = head.split('.');
        let opcode = parts.next().unwrap_or_default();
        let types = parts.clone().filter_map(scalar).collect();
        // Denormals are kept, and hints for caches change no result.
        let is_harmless = |part: &str| part == "ftz" || part.starts_with("L1::") || part.starts_with("L2::");
        let modifiers = parts.filter(|part| scalar(part).is_none() && !is_harmless(part)).collect();
        Self { b, registers, opcode, operands, types, modifiers }
    }

    pub fn is_understood(&self) -> bool {
        self.modifiers.is_empty()
    }

    /// The first modifier that is one of these words, which then counts as understood.
    pub fn take_any(&mut self, words: &str) -> Option<&'i str> {
        let position = self.modifiers.iter().position(|modifier| words.split(' ').any(|word| word == *modifier))?;
        Some(self.modifiers.remove(position))
    }

    pub fn take(&mut self, word: &str) -> bool {
        self.take_any(word).is_some()
    }

    pub fn scalar(&self) -> Option<Scalar> {
        self.types.first().copied()
    }

    /// The operand at a position, where the destination is at 0.
    pub fn source(&mut self, position: usize, ty: Type) -> Option<Value> {
        let operand = *self.operands.get(position)?;
        match operand.strip_prefix('!') {
            Some(predicate) => self.registers.read(self.b, predicate, ty).map(|holds| self.b.not(holds)),
            None => self.registers.read(self.b, operand, ty),
        }
    }

    /// The first operands after the destination.
    pub fn sources<const N: usize>(&mut self, ty: Type) -> Option<[Value; N]> {
        (1..=N).map(|position| self.source(position, ty)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// A register's value if that is a pointer, which keeps the object that it came from.
    pub fn pointer(&self, position: usize) -> Option<Value> {
        self.registers.value(self.operands.get(position)?).filter(|&value| self.b.ty(value).is_pointer())
    }

    pub fn set(&mut self, value: Value) -> Option<()> {
        let target =
            self.operands.first().filter(|target| !target.contains(['|', '{', '[']) || target.starts_with("${"))?;
        self.registers.write(target, value);
        Some(())
    }

    /// For a destination that may read `d|p`.
    pub fn set_pair(&mut self, values: [Value; 2]) -> Option<()> {
        self.operands
            .first()?
            .split('|')
            .zip(values)
            .for_each(|(target, value)| self.registers.write(target.trim(), value));
        Some(())
    }

    /// A register may be wider than the type that is loaded or converted into it.
    pub fn extended(&mut self, value: Value, scalar: Scalar) -> Value {
        if scalar.is_signed() { self.b.resize(value, Type::I64, true) } else { value }
    }
}
