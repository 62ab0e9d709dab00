//! Arithmetic, comparisons and conversions, lane by lane. Halves are computed as floats and rounded after each step.

use clsan_ir::{Binary, Cast, Compare, Type, Value};

use super::int128::Int128;
use super::{Lanes, Lowering, Result};
use crate::builtins::float::compare_floats;
use crate::opencl_c::llvm::{Cursor, Ty};
use crate::{LowerError, builtins};

const FAST_MATH_FLAGS: &[&str] = &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "samesign"];

impl<'a> Lowering<'a, '_, '_> {
    pub fn arithmetic(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        while FAST_MATH_FLAGS.iter().any(|flag| cursor.eat_word(flag)) {}
        cursor.eat_word("nuw");
        let is_signed = cursor.eat_word("nsw");
        let predicate = if opcode.ends_with("cmp") { cursor.word() } else { "" };
        let (ty, first) = self
            .next(cursor)
            .map_err(|error| error.context(|what| format!("{what}, in the LLVM instruction `{opcode}`")))?;
        if cursor.eat_word("to") {
            let target = self.cx.input.ty(cursor)?;
            return self.cast(opcode, &ty, &first, &target);
        }
        match opcode {
            "freeze" => return Ok(first),
            "fneg" => return Ok(first.iter().map(|&a| self.b.fneg(a)).collect()),
            "select" => {
                let (_, a) = self.next(cursor)?;
                let (_, b) = self.next(cursor)?;
                let lanes = first.iter().cycle().zip(a.into_iter().zip(b));
                return Ok(lanes.map(|(&condition, (a, b))| self.b.select(condition, a, b)).collect());
            }
            _ => cursor.expect(",")?,
        }
        let second = self.lanes(&self.cx.input.operand(cursor, ty.clone())?)?;
        if opcode == "frem" {
            let types = ty.lanes()?;
            return builtins::expand(&mut self.b, "llvm.fmod", &[first, second], &types)
                .ok_or_else(|| unsupported!("`frem`"));
        }
        if *ty.element() == Ty::I128 {
            return self.int128_binary(opcode, predicate, &first, &second).ok_or_else(|| unsupported_on_int128(opcode));
        }
        let lanes = first.into_iter().zip(second).map(|(a, b)| match opcode {
            "icmp" => self.compare_ints(predicate, a, b),
            "fcmp" => compare_floats(&mut self.b, predicate, a, b).ok_or_else(|| unknown_comparison(predicate)),
            _ if is_signed => Ok(self.b.binary(binary_op(opcode)?.with_nsw(), a, b)),
            _ => self.binary(opcode, ty.element(), a, b),
        });
        lanes.collect()
    }

    fn int128_binary(&mut self, opcode: &str, predicate: &str, a: &[Value], b: &[Value]) -> Option<Lanes> {
        let a = Int128::of(a)?;
        let b = Int128::of(b)?;
        if opcode != "icmp" {
            return a.binary(&mut self.b, Binary::from_name(opcode)?, b).map(Int128::lanes);
        }
        let (op, a, b) = comparison(predicate, a, b).ok()?;
        Some(vec![a.compare(&mut self.b, op, b)?])
    }

    fn widen(&mut self, ty: &Ty, value: Value) -> Value {
        if *ty == Ty::Half { self.b.widen(value) } else { value }
    }

    pub fn binary(&mut self, opcode: &str, ty: &Ty, a: Value, b: Value) -> Result<Value> {
        let op = binary_op(opcode)?;
        Ok(if *ty == Ty::Half { self.b.float_binary(op, a, b) } else { self.b.binary(op, a, b) })
    }

    pub fn compare_ints(&mut self, predicate: &str, a: Value, b: Value) -> Result<Value> {
        let (op, a, b) = comparison(predicate, a, b)?;
        Ok(self.b.compare(op, a, b))
    }

    pub fn cast(&mut self, opcode: &str, from: &Ty, lanes: &[Value], to: &Ty) -> Result<Lanes> {
        if [from, to].iter().any(|ty| *ty.element() == Ty::I128) {
            return self.int128_cast(opcode, from, lanes, to).ok_or_else(|| unsupported_on_int128(opcode));
        }
        let target = to.element().scalar()?;
        if matches!(opcode, "bitcast" | "addrspacecast") {
            return Ok(self.b.bitcast_lanes(lanes, target));
        }
        let to_halves = *to.element() == Ty::Half;
        let lanes = lanes.iter().map(|&lane| {
            let lane = self.widen(from.element(), lane);
            let op = match opcode {
                "trunc" | "zext" | "sext" => return Ok(self.b.resize(lane, target, opcode == "sext")),
                "ptrtoint" | "ptrtoaddr" | "inttoptr" => {
                    let word = self.b.to_word(lane);
                    return Ok(self.b.word_as(word, target));
                }
                "fptrunc" | "fpext" => return Ok(self.b.round_to(lane, target)),
                "fptosi" => Cast::FloatToSigned,
                "fptoui" => Cast::FloatToUnsigned,
                "sitofp" => Cast::SignedToFloat,
                "uitofp" => Cast::UnsignedToFloat,
                _ => return Err(unsupported!("the LLVM instruction `{opcode}`")),
            };
            let result = self.b.cast(op, lane, if to_halves { Type::F64 } else { target });
            Ok(if to_halves { self.b.round_to(result, target) } else { result })
        });
        lanes.collect()
    }

    fn int128_cast(&mut self, opcode: &str, from: &Ty, lanes: &[Value], to: &Ty) -> Option<Lanes> {
        let target = *to.lanes().ok()?.first()?;
        let signed = matches!(opcode, "sext" | "fptosi" | "sitofp");
        Some(match (opcode, lanes) {
            ("bitcast", _) => self.b.bitcast_lanes(lanes, target),
            ("zext" | "sext", &[narrow]) => Int128::extend(&mut self.b, narrow, signed).lanes(),
            ("ptrtoint", &[pointer]) => vec![self.b.to_word(pointer), self.b.i64(0)],
            ("fptosi" | "fptoui", &[number]) => {
                let number = self.widen(from, number);
                Int128::from_float(&mut self.b, number, signed).lanes()
            }
            ("trunc" | "inttoptr", _) => vec![self.b.word_as(Int128::of(lanes)?.low, target)],
            ("sitofp" | "uitofp", _) => {
                let exact = if *to == Ty::Half { Type::F64 } else { target };
                let number = Int128::of(lanes)?.convert_to_float(&mut self.b, exact, signed);
                vec![self.b.round_to(number, target)]
            }
            _ => return None,
        })
    }
}

fn binary_op(opcode: &str) -> Result<Binary> {
    Binary::from_name(opcode).ok_or_else(|| unsupported!("the LLVM instruction `{opcode}`"))
}

/// The IR has no "greater", so that swaps the operands.
fn comparison<T>(predicate: &str, a: T, b: T) -> Result<(Compare, T, T)> {
    let (name, a, b) =
        if predicate.contains('g') { (predicate.replace('g', "l"), b, a) } else { (predicate.into(), a, b) };
    let op = Compare::from_name(&name).ok_or_else(|| unknown_comparison(predicate))?;
    Ok((op, a, b))
}

fn unknown_comparison(predicate: &str) -> LowerError {
    unsupported!("the comparison `{predicate}`")
}

pub fn unsupported_on_int128(operation: &str) -> LowerError {
    unsupported!("`{operation}` on 128-bit integers")
}
