//! Calls: to the program's own functions, to memory intrinsics and to builtins.

use std::collections::BTreeMap;

use clsan_ir::{EntityRef, Op, Type, Unary, Value};

use super::arithmetic::unsupported_on_int128;
use super::int128::Int128;
use super::{Lanes, Lowering, Result, Symbol};
use crate::builtins;
use crate::lowering::UNALIGNED;
use crate::opencl_c::assembly::{self, InlineAssembly};
use crate::opencl_c::llvm::{Cursor, LlvmModule, Operand, Ty};

/// The prefixes of intrinsics that have no effect on what the checks see.
const IGNORED_INTRINSICS: [&str; 4] = ["llvm.dbg.", "llvm.lifetime.", "llvm.invariant.", "llvm.experimental.noalias"];

/// The name of the pointer and the debug variable, if the line declares one.
pub fn declaration<'a>(input: &LlvmModule<'a>, line: &'a str) -> Option<(&'a str, u32)> {
    let mut cursor = Cursor::new(line);
    if !cursor.eat("#dbg_declare(") && !cursor.eat("call void @llvm.dbg.declare(metadata") {
        return None;
    }
    let name = if let Operand::Local(name) = input.typed(&mut cursor).ok()?.operand { name } else { "" };
    cursor.expect(",").ok()?;
    cursor.eat("metadata");
    Some((name, cursor.name("!").ok()?.parse().ok()?))
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn call(&mut self, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let result = self.cx.input.ty(cursor)?;
        let results = result.lanes()?;
        cursor.skip_parentheses()?;
        if cursor.eat_word("asm") {
            return self.inline_assembly(cursor, &results);
        }
        if !cursor.at("@") {
            return Err(unsupported!("a call through a pointer or a block"));
        }
        let name = cursor.name("@")?;
        if IGNORED_INTRINSICS.iter().any(|start| name.starts_with(start)) {
            return Ok(results.iter().map(|&ty| self.b.int(ty, 0)).collect());
        }
        cursor.expect("(")?;
        if name == "printf" && results == [Type::I32] && !self.cx.symbols.contains_key(name) {
            return self.printf(cursor);
        }
        // An atomic function takes scalars, and gives the type that it accesses.
        let is_atomic = name.contains("atom") && results.len() == 1 && !self.cx.symbols.contains_key(name);
        let args = cursor.list(")", |cursor| {
            Ok(if is_atomic { vec![self.next_access_address(cursor, &result)?] } else { self.next(cursor)?.1 })
        })?;
        let flat = args.concat();
        if let Some(&Symbol::Function(callee)) = self.cx.symbols.get(name) {
            let function = &self.cx.module.functions[callee.index()];
            let expected = function.params().iter().map(|&param| function.ty(param));
            if !expected.eq(flat.iter().map(|&arg| self.b.ty(arg))) || function.results != results {
                return Err(invalid!("a call to `{name}` whose types differ from its definition"));
            }
            return Ok(self.b.emit(Op::Call(callee), &flat, &results).to_vec());
        }
        if self.memory_intrinsic(name, &flat) {
            return Ok(Lanes::new());
        }
        if let Some(intrinsic) = name.strip_prefix("llvm.").and_then(|name| name.strip_suffix("i128")) {
            return self.int128_intrinsic(intrinsic, &args).ok_or_else(|| unsupported_on_int128(name));
        }
        builtins::expand(&mut self.b, name, &args, &results).ok_or_else(|| self.undefined(name))
    }

    fn printf(&mut self, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let args = cursor.list(")", |cursor| {
            let (ty, mut lanes) = self.next(cursor)?;
            // No conversion prints more than 64 bits.
            if ty == Ty::I128 {
                lanes.truncate(1);
            }
            Ok((lanes, *ty.element() == Ty::Half))
        })?;
        Ok(vec![builtins::printf(&mut self.b, &args)?])
    }

    fn inline_assembly(&mut self, cursor: &mut Cursor<'a>, results: &[Type]) -> Result<Lanes> {
        cursor.eat_word("sideeffect");
        let code = cursor.text()?;
        cursor.expect(",")?;
        let constraints = cursor.text()?;
        cursor.expect("(")?;
        let inputs = cursor.list(")", |cursor| Ok(self.next(cursor)?.1))?;
        let statement = InlineAssembly { code: &code, constraints: &constraints, inputs: &inputs, results };
        let Some(language) = self.cx.unit.assembly.filter(|_| !code.trim().is_empty()) else {
            return self.empty_assembly(&statement).ok_or_else(|| unsupported!("inline assembly"));
        };
        assembly::lower(&mut self.b, language, &statement, &mut self.scratch)
    }

    /// An empty `asm` statement is only an optimisation barrier. Each output is the input that is tied to it.
    fn empty_assembly(&self, statement: &InlineAssembly) -> Option<Lanes> {
        let InlineAssembly { code, constraints, inputs, results } = *statement;
        let of_inputs =
            constraints.split(',').filter(|constraint| !constraint.starts_with('=') || constraint.contains('*'));
        let tied = of_inputs.zip(inputs).filter_map(|(constraint, lanes)| Some((constraint.parse().ok()?, lanes)));
        let outputs: Lanes = tied.collect::<BTreeMap<usize, _>>().into_values().flatten().copied().collect();
        let fits = outputs.iter().map(|&lane| self.b.ty(lane)).eq(results.iter().copied());
        (code.trim().is_empty() && fits).then_some(outputs)
    }

    /// As in `__builtin_clzll`.
    fn int128_intrinsic(&mut self, intrinsic: &str, args: &[Lanes]) -> Option<Lanes> {
        let number = Int128::of(args.first()?)?;
        let op = match intrinsic {
            "abs." => return Some(number.magnitude(&mut self.b).lanes()),
            "ctlz." => Unary::Clz,
            "cttz." => Unary::Ctz,
            "ctpop." => Unary::Popcount,
            _ => return None,
        };
        Some(number.count(&mut self.b, op).lanes())
    }

    fn memory_intrinsic(&mut self, name: &str, args: &[Value]) -> bool {
        let op = match name.split('.').nth(1) {
            Some("memcpy" | "memmove") => Op::MemMove(UNALIGNED),
            Some("memset") => Op::MemSet(UNALIGNED),
            _ => return false,
        };
        let &[target, source, size, ..] = args else { return false };
        let size = self.b.resize(size, Type::I64, false);
        self.b.effect(op, &[target, source, size]);
        true
    }
}
