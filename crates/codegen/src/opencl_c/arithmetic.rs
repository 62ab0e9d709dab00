//! Instructions that only compute. Integers are unsigned, so that nothing overflows.

use clsan_ir::{Binary, Cast, Compare, Inst, Op, Query, Type, Unary, Value};

use super::{Check, Printer, type_name, unsupported};
use crate::CodegenError;

/// The routines whose builtin takes a pointer or has another name.
const UNPRINTABLE: &[&str] = &["frexp", "lgamma_sign", "remquo_quotient"];

fn signed_name(ty: Type) -> &'static str {
    type_name(ty).strip_prefix('u').unwrap_or("int")
}

impl Printer<'_> {
    fn signed(&self, value: Value) -> String {
        match self.function.ty(value) {
            Type::I1 => format!("-(int){}", self.v(value)),
            ty => format!("({}){}", signed_name(ty), self.v(value)),
        }
    }

    pub(super) fn compute(&mut self, inst: &Inst) -> Result<(), CodegenError> {
        let (args, &[result]) = (&inst.args[..], &inst.results[..]) else {
            return unsupported("it has sub-group functions");
        };
        let arg = |position: usize| self.v(args[position]);
        let expression = match &inst.op {
            Op::Binary(op) if op.is_division() => self.divide(*op, inst),
            Op::Binary(op) => self.binary(*op, args[0], args[1]),
            Op::Unary(op) => self.unary(*op, args[0]),
            Op::Compare(op) => self.compare(*op, args[0], args[1]),
            Op::Cast(cast) => self.cast(*cast, args[0], self.function.ty(result)),
            Op::MulAdd { fused } => {
                format!("{}({}, {}, {})", if *fused { "fma" } else { "mad" }, arg(0), arg(1), arg(2))
            }
            Op::Select => format!("{} ? {} : {}", arg(0), arg(1), arg(2)),
            Op::PtrAdd => format!("{} + {}", arg(0), arg(1)),
            Op::SubObject(_) => arg(0),
            Op::LibCall(name) => self.routine(name, args)?,
            Op::Query(query, axis) => self.query(*query, *axis)?,
            op => return unsupported(format!("it has the operation {op:?}")),
        };
        let cut = if self.function.ty(result) == Type::I1 { " & 1" } else { "" };
        put!(self, "{} = ({})(({expression}){cut});", self.v(result), self.ty(result));
        Ok(())
    }

    fn divide(&mut self, op: Binary, inst: &Inst) -> String {
        let x = inst.args[0];
        let y = inst.args[1];
        let ty = self.function.ty(inst.args[0]);
        let sign = if matches!(op, Binary::SDiv | Binary::UDiv) { '/' } else { '%' };
        let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
        let [a, b] = [x, y].map(|value| if is_signed { self.signed(value) } else { self.v(value) });
        if self.function.bits(y).is_some_and(|bits| bits != 0 && bits != ty.mask()) {
            return format!("{a} {sign} {b}");
        }
        if self.target.checks_divisions {
            let failure = self.fail_if(&format!("{b} == 0"), Check::Division, inst.loc);
            put!(self, "{failure}");
        }
        let overflows = if is_signed {
            format!(" || {b} == -1 && {} == {}UL", self.v(x), 1u64 << (ty.bits() - 1))
        } else {
            String::new()
        };
        format!("{a} {sign} ({b} == 0{overflows} ? 1 : {b})")
    }

    fn binary(&self, op: Binary, x: Value, y: Value) -> String {
        use Binary::*;
        let ty = self.function.ty(x);
        let is_signed = matches!(op, SMulHi | AShr | SMin | SMax | SAddSat | SSubSat);
        let [a, b] = [x, y].map(|value| if is_signed { self.signed(value) } else { self.v(value) });
        // Small types would be promoted to `int`.
        let wide = if ty.is_int() && ty.bits() < 32 && !is_signed { "(uint)" } else { "" };
        let infix = |sign: &str| format!("{wide}{a} {sign} {b}");
        let call = |name: &str| format!("{name}({a}, {b})");
        match op {
            Add | FAdd => infix("+"),
            Sub | FSub => infix("-"),
            Mul | SMul24 | UMul24 | FMul => infix("*"),
            FDiv | SDiv | UDiv => infix("/"),
            SRem | URem => infix("%"),
            And => infix("&"),
            Or => infix("|"),
            Xor => infix("^"),
            Shl | LShr | AShr => format!("{wide}{a} {} ({b} & {})", if op == Shl { "<<" } else { ">>" }, ty.bits() - 1),
            SMulHi | UMulHi => call("mul_hi"),
            SMin | UMin => call("min"),
            SMax | UMax => call("max"),
            SAddSat | UAddSat => call("add_sat"),
            SSubSat | USubSat => call("sub_sat"),
            FMin | FMax | CopySign => call(op.name()),
        }
    }

    fn unary(&self, op: Unary, x: Value) -> String {
        let a = self.v(x);
        let ty = self.ty(x);
        match op {
            Unary::FNeg => format!("-{a}"),
            Unary::FTrunc => format!("trunc({a})"),
            Unary::Ctz => format!("popcount(({ty})(~{a} & ({a} - 1)))"),
            _ => format!("{}({a})", op.name()),
        }
    }

    fn compare(&self, op: Compare, x: Value, y: Value) -> String {
        let [a, b] = [x, y]
            .map(|value| if matches!(op, Compare::SLt | Compare::SLe) { self.signed(value) } else { self.v(value) });
        match op {
            Compare::Eq | Compare::FEq => format!("{a} == {b}"),
            Compare::Ne | Compare::FNe => format!("{a} != {b}"),
            Compare::SLt | Compare::ULt | Compare::FLt => format!("{a} < {b}"),
            Compare::SLe | Compare::ULe | Compare::FLe => format!("{a} <= {b}"),
            Compare::FUnordered => format!("isunordered({a}, {b})"),
        }
    }

    fn cast(&self, cast: Cast, x: Value, to: Type) -> String {
        match cast {
            Cast::SExt | Cast::SignedToFloat => self.signed(x),
            Cast::FloatToSigned | Cast::FloatToSignedSat => format!("convert_{}_sat({})", signed_name(to), self.v(x)),
            Cast::FloatToUnsigned | Cast::FloatToUnsignedSat => format!("convert_{}_sat({})", type_name(to), self.v(x)),
            Cast::Bitcast => format!("as_{}({})", type_name(to), self.v(x)),
            Cast::Trunc | Cast::ZExt | Cast::Float | Cast::UnsignedToFloat => self.v(x),
        }
    }

    fn routine(&self, name: &str, args: &[Value]) -> Result<String, CodegenError> {
        if UNPRINTABLE.iter().any(|start| name.starts_with(start)) {
            return unsupported("it calls `frexp`, `lgamma_r` or `remquo`");
        }
        if name.starts_with("quotient128") {
            return unsupported("it divides 128-bit integers");
        }
        let first = self.v(args[0]);
        Ok(match name.split_once("_to_") {
            _ if name.contains("half") => format!("clsan_{name}({first})"),
            Some((from, to)) => format!("convert_{to}(({from}){first})"),
            None => {
                let args =
                    args.iter().map(|&arg| if self.function.ty(arg).is_int() { self.signed(arg) } else { self.v(arg) });
                format!(
                    "{}({})",
                    name.rsplit_once('_').map_or(name, |parts| parts.0),
                    args.collect::<Vec<_>>().join(", ")
                )
            }
        })
    }

    fn query(&self, query: Query, axis: u8) -> Result<String, CodegenError> {
        Ok(match query {
            Query::LocalLinearId => "me".into(),
            Query::Dimensions => self.target.dimensions.to_string(),
            Query::LocalSize | Query::EnqueuedLocalSize => self.target.local_size[usize::from(axis)].to_string(),
            Query::GroupCount => format!("get_num_groups({axis})"),
            Query::LocalId | Query::GlobalId | Query::GroupId | Query::GlobalSize | Query::GlobalOffset => {
                format!("get_{}({axis})", query.name())
            }
            _ => return unsupported("it has sub-group functions"),
        })
    }
}
