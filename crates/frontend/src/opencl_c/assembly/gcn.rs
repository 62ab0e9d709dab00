//! AMD's instructions. A lane's bit of `vcc`, or of another register for carries, is kept as an `i1`.

use clsan_ir::{Binary, Builder, Compare, ExecutionScope, Type, Value};

use super::{Registers, syntax};
use crate::builtins::vendor::{amdgcn, bits, warp};

pub fn lower(b: &mut Builder, registers: &mut Registers, line: &str) -> Option<()> {
    let line = line.to_ascii_lowercase();
    let (line, offset) = match line.split_once(" offset:") {
        Some((line, offset)) => (line, syntax::literal(offset, Type::I32)?),
        None => (line.as_str(), 0),
    };
    let (mnemonic, operands) = syntax::split(line);
    let mnemonic = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64");
    match mnemonic {
        "s_barrier" => warp::barrier(b, ExecutionScope::WorkGroup),
        "s_nop" | "s_sleep" | "s_setprio" | "v_nop" => {}
        _ if mnemonic.starts_with("s_wait") => {}
        _ => {
            let (&target, sources) = operands.split_first()?;
            // A scalar output would hold the carries of all lanes, and another fixed register may be the compiler's.
            let value = compute(b, registers, mnemonic, sources, offset)
                .filter(|_| target.starts_with('$') || is_carry(target))?;
            (b.ty(value) != Type::I1 || is_carry(target)).then(|| registers.write(target, value))?;
        }
    }
    Some(())
}

fn is_carry(operand: &str) -> bool {
    matches!(operand, "vcc" | "vcc_lo")
}

fn compute(b: &mut Builder, registers: &mut Registers, mnemonic: &str, sources: &[&str], offset: u64) -> Option<Value> {
    let word = |b: &mut Builder, operand: &str| registers.read(b, operand, Type::I32).filter(|_| !is_carry(operand));
    let flag = |operand: &str| registers.value(operand).filter(|_| is_carry(operand));
    let name = mnemonic.strip_prefix("v_").unwrap_or_default();
    match (mnemonic, sources) {
        ("ds_bpermute_b32", &[address, value]) => {
            let address = word(b, address)?;
            let address = b.binary_imm(Binary::Add, address, offset);
            let value = word(b, value)?;
            Some(amdgcn::permute_backward(b, address, value))
        }
        ("ds_swizzle_b32", &[value]) => {
            let value = word(b, value)?;
            amdgcn::swizzle(b, value, offset)
        }
        ("v_cndmask_b32", &[if_clear, if_set, condition]) => {
            let [if_clear, if_set] = [word(b, if_clear)?, word(b, if_set)?];
            Some(b.select(flag(condition)?, if_set, if_clear))
        }
        ("v_mad_u64_u32" | "v_mad_i64_i32", &[carry, x, y, addend]) => {
            let [x, y] = [word(b, x)?, word(b, y)?].map(|factor| b.resize(factor, Type::I64, name == "mad_i64_i32"));
            let product = b.mul(x, y);
            let addend = registers.read(b, addend, Type::I64)?;
            let none = b.bool(false);
            let (sum, carries) = bits::with_carry(b, Binary::Add, product, addend, none);
            if is_carry(carry) {
                registers.write(carry, carries);
            }
            Some(sum)
        }
        (_, &[carry, x, y, ref carry_in @ ..]) if is_carry(carry) => {
            let (op, takes_carry) = match name.replace("_co", "").as_str() {
                "add_u32" => (Binary::Add, false),
                "sub_u32" => (Binary::Sub, false),
                "addc_u32" | "add_ci_u32" => (Binary::Add, true),
                "subb_u32" | "sub_ci_u32" => (Binary::Sub, true),
                _ => return None,
            };
            let carried = if takes_carry { flag(carry_in.first()?)? } else { b.bool(false) };
            let [x, y] = [word(b, x)?, word(b, y)?];
            let (value, carries) = bits::with_carry(b, op, x, y, carried);
            registers.write(carry, carries);
            Some(value)
        }
        (_, &[x, y]) if name.starts_with("cmp_") => {
            let [x, y] = [word(b, x)?, word(b, y)?];
            compare(b, &name["cmp_".len()..], x, y)
        }
        _ => {
            let ty = [("f32", Type::F32), ("f64", Type::F64)].into_iter().find(|(suffix, _)| name.ends_with(suffix));
            let read = |&operand| {
                registers.read(b, operand, ty.map_or(Type::I32, |found| found.1)).filter(|_| !is_carry(operand))
            };
            let args: Vec<_> = sources.iter().map(read).collect::<Option<_>>()?;
            amdgcn::instruction(b, name, &args)
        }
    }
}

/// `form` is one like `lt_u32`.
fn compare(b: &mut Builder, form: &str, x: Value, y: Value) -> Option<Value> {
    let (relation, [less, at_most]) = match form.split_once('_')? {
        (relation, "u32") => (relation, [Compare::ULt, Compare::ULe]),
        (relation, "i32") => (relation, [Compare::SLt, Compare::SLe]),
        _ => return None,
    };
    Some(match relation {
        "eq" => b.compare(Compare::Eq, x, y),
        "ne" => b.compare(Compare::Ne, x, y),
        "lt" => b.compare(less, x, y),
        "le" => b.compare(at_most, x, y),
        "gt" => b.compare(less, y, x),
        "ge" => b.compare(at_most, y, x),
        _ => return None,
    })
}
