//! Arithmetic, comparisons and conversions, lane by lane. Halves are computed as floats and rounded after each step.

use clsan_ir::{Binary, Cast, Compare, Type, Unary, Value};

use super::function::{Lanes, Lowering};
use super::wide::Wide;
use crate::LowerError;
use crate::builtins::{
    half_to_float, to_half, {self},
};
use crate::llvm::{Cursor, Result, Ty};

const FAST_MATH_FLAGS: &[&str] = &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "samesign"];

impl<'a> Lowering<'a, '_, '_> {
    pub fn arithmetic(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        while FAST_MATH_FLAGS.iter().any(|flag| cursor.eat_word(flag)) {}
        let predicate = if opcode.ends_with("cmp") { cursor.word() } else { "" };
        let (ty, first) = self
            .next(cursor)
            .map_err(|error| error.reworded(|what| format!("{what}, in the LLVM instruction `{opcode}`")))?;
        if cursor.eat_word("to") {
            let target = self.scope.document.ty(cursor)?;
            return self.cast(opcode, &ty, &first, &target);
        }
        match opcode {
            "freeze" => return Ok(first),
            "fneg" if *ty.element() == Ty::Half => {
                return Ok(first.iter().map(|&a| self.b.binary_imm(Binary::Xor, a, 0x8000)).collect());
            }
            "fneg" => return Ok(first.iter().map(|&a| self.b.unary(Unary::FNeg, a)).collect()),
            "select" => {
                let (_, a) = self.next(cursor)?;
                let (_, b) = self.next(cursor)?;
                let lanes = first.iter().cycle().zip(a.into_iter().zip(b));
                return Ok(lanes.map(|(&condition, (a, b))| self.b.select(condition, a, b)).collect());
            }
            _ => cursor.expect(",")?,
        }
        let second = self.lanes(&self.scope.document.operand(cursor, ty.clone())?)?;
        if opcode == "frem" {
            let types = ty.lanes()?;
            return builtins::expand(&mut self.b, "llvm.fmod", &[first, second], &types)
                .ok_or_else(|| LowerError::Unsupported("`frem`".into()));
        }
        if *ty.element() == Ty::WIDE {
            return self.on_wide(opcode, predicate, &first, &second).ok_or_else(|| too_wide(opcode));
        }
        let lanes = first.into_iter().zip(second).map(|(a, b)| match opcode {
            "icmp" => self.compare_ints(predicate, a, b),
            "fcmp" => self.compare_floats(predicate, ty.element(), a, b),
            _ => self.binary(opcode, ty.element(), a, b),
        });
        lanes.collect()
    }

    fn on_wide(&mut self, opcode: &str, predicate: &str, a: &[Value], b: &[Value]) -> Option<Lanes> {
        let a = Wide::of(a)?;
        let b = Wide::of(b)?;
        if opcode != "icmp" {
            return a.binary(&mut self.b, Binary::from_name(opcode)?, b).map(Wide::lanes);
        }
        let (op, a, b) = comparison(predicate, a, b).ok()?;
        Some(vec![a.compare(&mut self.b, op, b)?])
    }

    fn widen(&mut self, ty: &Ty, value: Value) -> Value {
        if *ty == Ty::Half { half_to_float(&mut self.b, value) } else { value }
    }

    pub fn binary(&mut self, opcode: &str, ty: &Ty, a: Value, b: Value) -> Result<Value> {
        let op = Binary::from_name(opcode)
            .ok_or_else(|| LowerError::Unsupported(format!("the LLVM instruction `{opcode}`")))?;
        let a = self.widen(ty, a);
        let b = self.widen(ty, b);
        let result = self.b.binary(op, a, b);
        Ok(if *ty == Ty::Half { to_half(&mut self.b, result) } else { result })
    }

    pub fn compare_ints(&mut self, predicate: &str, a: Value, b: Value) -> Result<Value> {
        let (op, a, b) = comparison(predicate, a, b)?;
        Ok(self.b.compare(op, a, b))
    }

    fn compare_floats(&mut self, predicate: &str, ty: &Ty, a: Value, b: Value) -> Result<Value> {
        let a = self.widen(ty, a);
        let b = self.widen(ty, b);
        let ordered = match predicate {
            "ueq" => "one",
            "ugt" => "ole",
            "uge" => "olt",
            "ult" => "oge",
            "ule" => "ogt",
            "ord" => "uno",
            same => same,
        };
        let holds = match ordered {
            "oeq" => self.b.compare(Compare::FEq, a, b),
            "une" => self.b.compare(Compare::FNe, a, b),
            "olt" => self.b.compare(Compare::FLt, a, b),
            "ole" => self.b.compare(Compare::FLe, a, b),
            "ogt" => self.b.compare(Compare::FLt, b, a),
            "oge" => self.b.compare(Compare::FLe, b, a),
            "uno" => self.b.compare(Compare::FUnordered, a, b),
            "one" => {
                let less = self.b.compare(Compare::FLt, a, b);
                let greater = self.b.compare(Compare::FLt, b, a);
                self.b.or(less, greater)
            }
            _ => return Err(LowerError::Unsupported(format!("the comparison `{predicate}`"))),
        };
        Ok(if ordered == predicate { holds } else { self.b.not(holds) })
    }

    pub fn cast(&mut self, opcode: &str, from: &Ty, lanes: &[Value], to: &Ty) -> Result<Lanes> {
        if [from, to].iter().any(|ty| *ty.element() == Ty::WIDE) {
            return self.cast_wide(opcode, from, lanes, to).ok_or_else(|| too_wide(opcode));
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
                "fptrunc" if to_halves => return Ok(to_half(&mut self.b, lane)),
                "fptrunc" | "fpext" => Cast::Float,
                "fptosi" => Cast::FloatToSigned,
                "fptoui" => Cast::FloatToUnsigned,
                "sitofp" => Cast::SignedToFloat,
                "uitofp" => Cast::UnsignedToFloat,
                _ => return Err(LowerError::Unsupported(format!("the LLVM instruction `{opcode}`"))),
            };
            let result = self.b.cast(op, lane, if to_halves { Type::F64 } else { target });
            Ok(if to_halves { to_half(&mut self.b, result) } else { result })
        });
        lanes.collect()
    }

    fn cast_wide(&mut self, opcode: &str, from: &Ty, lanes: &[Value], to: &Ty) -> Option<Lanes> {
        let target = *to.lanes().ok()?.first()?;
        let signed = matches!(opcode, "sext" | "fptosi" | "sitofp");
        Some(match (opcode, lanes) {
            ("bitcast", _) => self.b.bitcast_lanes(lanes, target),
            ("zext" | "sext", &[narrow]) => Wide::extend(&mut self.b, narrow, signed).lanes(),
            ("ptrtoint", &[pointer]) => vec![self.b.to_word(pointer), self.b.i64(0)],
            ("fptosi" | "fptoui", &[number]) => {
                let number = self.widen(from, number);
                Wide::from_float(&mut self.b, number, signed).lanes()
            }
            ("trunc" | "inttoptr", _) => vec![self.b.word_as(Wide::of(lanes)?.low, target)],
            ("sitofp" | "uitofp", _) if *to == Ty::Half => {
                let number = Wide::of(lanes)?.convert_to_float(&mut self.b, Type::F64, signed);
                vec![to_half(&mut self.b, number)]
            }
            ("sitofp" | "uitofp", _) => vec![Wide::of(lanes)?.convert_to_float(&mut self.b, target, signed)],
            _ => return None,
        })
    }
}

/// The IR has no "greater", so for that the operands change places.
fn comparison<T>(predicate: &str, a: T, b: T) -> Result<(Compare, T, T)> {
    let (name, a, b) =
        if predicate.contains('g') { (predicate.replace('g', "l"), b, a) } else { (predicate.into(), a, b) };
    Ok((
        Compare::from_name(&name).ok_or_else(|| LowerError::Unsupported(format!("the comparison `{predicate}`")))?,
        a,
        b,
    ))
}

pub fn too_wide(operation: &str) -> LowerError {
    LowerError::Unsupported(format!("`{operation}` on 128-bit integers"))
}
