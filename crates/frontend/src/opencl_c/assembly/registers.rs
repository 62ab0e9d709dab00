//! The registers of an `asm` statement: its operands, and those that its code names.

use std::collections::BTreeMap;

use clsan_ir::control::edge;
use clsan_ir::{Builder, Terminator, Type, Value};

use super::{InlineAssembly, syntax};
use crate::error::Result;

/// By name. One that is declared but not yet written has no value.
type Values = BTreeMap<String, Option<Value>>;

/// The named registers and the carry flag, which one statement may leave for the next. They are SSA values, so the
/// caller must drop them where control flow branches or joins.
#[derive(Default)]
pub struct Scratch(Values);

pub struct Registers<'a> {
    /// Operand `n` is `$n`.
    values: Values,
    /// An input that is tied to an output is another name for it.
    ties: BTreeMap<String, String>,
    scratch: &'a mut Scratch,
}

/// The same bits as another type, cut or extended with zeros.
fn as_type(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.ty(value).bits() == ty.bits() {
        return b.bitcast(value, ty);
    }
    let word = b.to_word(value);
    b.word_as(word, ty)
}

impl<'a> Registers<'a> {
    pub fn new(b: &Builder, statement: &InlineAssembly, scratch: &'a mut Scratch) -> Result<Self> {
        let operands: Vec<_> =
            statement.constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~')).collect();
        let outputs = operands.iter().take_while(|constraint| constraint.starts_with('=')).count();
        let is_scalar = |lanes: &Vec<Value>| matches!(lanes[..], [lane] if b.ty(lane).bits() <= 64);
        if statement.constraints.contains('*')
            || outputs != statement.results.len()
            || !statement.inputs.iter().all(is_scalar)
        {
            return Err(unsupported!("inline assembly with an operand that is a vector or in memory"));
        }
        let mut registers = Self { values: std::mem::take(&mut scratch.0), ties: BTreeMap::new(), scratch };
        registers.values.extend((0..outputs).map(|number| (format!("${number}"), None)));
        for ((number, constraint), lanes) in operands.iter().enumerate().skip(outputs).zip(statement.inputs) {
            let name = format!("${number}");
            if constraint.parse::<usize>().is_ok() {
                registers.ties.insert(name.clone(), format!("${constraint}"));
            }
            registers.write(&name, lanes[0]);
        }
        Ok(registers)
    }

    /// Ends the statement. An output that it did not write is undefined.
    pub fn outputs(mut self, b: &mut Builder, types: &[Type]) -> Vec<Value> {
        let output =
            |(number, &ty): (usize, &Type)| self.read(b, &format!("${number}"), ty).unwrap_or_else(|| b.undef(ty));
        let outputs = types.iter().enumerate().map(output).collect();
        self.values.retain(|name, _| !name.starts_with('$'));
        self.scratch.0 = self.values;
        outputs
    }

    fn name(&self, operand: &str) -> String {
        // An operand with a modifier reads `${0:x}`.
        let number = operand.strip_prefix("${").and_then(|rest| rest.split([':', '}']).next());
        let name = number.map_or_else(|| operand.into(), |number| format!("${number}"));
        self.ties.get(&name).cloned().unwrap_or(name)
    }

    pub fn declare(&mut self, name: &str) {
        self.values.insert(name.into(), None);
    }

    pub fn write(&mut self, operand: &str, value: Value) {
        self.values.insert(self.name(operand), Some(value));
    }

    /// A register's value in the type that it was written with.
    pub fn value(&self, operand: &str) -> Option<Value> {
        *self.values.get(&self.name(operand))?
    }

    /// Takes a register or a number.
    pub fn read(&self, b: &mut Builder, operand: &str, ty: Type) -> Option<Value> {
        match self.values.get(&self.name(operand)) {
            Some(&Some(value)) => Some(as_type(b, value, ty)),
            Some(None) => Some(b.undef(ty)),
            None => syntax::literal(operand, ty).map(|bits| b.int(ty, bits)),
        }
    }

    /// Lowers an instruction that runs only if `condition` holds.
    pub fn guarded(
        &mut self,
        b: &mut Builder,
        condition: Value,
        lower: impl FnOnce(&mut Builder, &mut Self) -> Option<()>,
    ) -> Option<()> {
        let before = self.values.clone();
        let [taken, skipped, join] = [(); 3].map(|()| b.function.add_block());
        b.end(Terminator::Branch(condition, Box::new([taken.into(), skipped.into()])));
        b.block = taken;
        let outcome = lower(b, self);
        let written = self.values.iter().filter(|&(name, value)| before.get(name) != Some(value));
        let (names, new): (Vec<String>, Vec<Value>) =
            written.filter_map(|(name, &value)| Some((name.clone(), value?))).unzip();
        b.end(Terminator::Jump(edge(join, &new)));
        b.block = skipped;
        let old = |(name, &value): (&String, &Value)| match before.get(name) {
            Some(&Some(old)) => as_type(b, old, b.ty(value)),
            _ => b.undef(b.ty(value)),
        };
        let old: Vec<_> = names.iter().zip(&new).map(old).collect();
        b.end(Terminator::Jump(edge(join, &old)));
        b.block = join;
        for (name, value) in names.into_iter().zip(new) {
            self.values.insert(name, Some(b.function.add_param(join, b.ty(value))));
        }
        outcome
    }
}
