//! Instructions that only compute. Integers are unsigned, so that no overflow is undefined.

use clsan_ir::{Binary, Cast, Compare, Inst, Op, Query, Type, Unary, Value};

use super::{Printer, type_name};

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

    pub(super) fn compute(&mut self, inst: &Inst) {
        let args = &inst.args[..];
        let result = inst.results[0];
        let arg = |position: usize| self.v(args[position]);
        let expression = match &inst.op {
            Op::Binary(op) => self.binary(*op, args[0], args[1]),
            Op::Unary(op) => self.unary(*op, args[0]),
            Op::Compare(op) => self.compare(*op, args[0], args[1]),
            Op::Cast(cast) => self.cast(*cast, args[0], self.function.ty(result)),
            Op::MulAdd { fused } => {
                format!("{}({}, {}, {})", if *fused { "fma" } else { "mad" }, arg(0), arg(1), arg(2))
            }
            Op::Select => format!("{} ? {} : {}", arg(0), arg(1), arg(2)),
            Op::PtrAdd => format!("{} + {}", arg(0), arg(1)),
            Op::LibCall(name) => self.routine(name, args),
            Op::Query(query, axis) => self.query(*query, *axis),
            op => unreachable!("the passes leave no {op:?}"),
        };
        let cut = if self.function.ty(result) == Type::I1 { " & 1" } else { "" };
        put!(self, "{} = ({})(({expression}){cut});", self.v(result), self.ty(result));
    }

    fn binary(&self, op: Binary, x: Value, y: Value) -> String {
        use Binary::*;
        let ty = self.function.ty(x);
        let is_signed = matches!(op, SDiv | SRem | SMulHi | AShr | SMin | SMax | SAddSat | SSubSat);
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
            AddNsw | SubNsw | MulNsw | ShlNsw => self.binary(op.without_nsw(), x, y),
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

    fn routine(&self, name: &str, args: &[Value]) -> String {
        let first = self.v(args[0]);
        let argument = |&arg: &Value| if self.function.ty(arg).is_int() { self.signed(arg) } else { self.v(arg) };
        match name.split_once("_to_") {
            _ if name.contains("half") => format!("clsan_{name}({first})"),
            Some((from, to)) => format!("convert_{to}(({from}){first})"),
            None => {
                let builtin = name.rsplit_once('_').map_or(name, |(builtin, _type)| builtin);
                format!("{builtin}({})", args.iter().map(argument).collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn query(&self, query: Query, axis: u8) -> String {
        match query {
            Query::LocalLinearId => "local_id".into(),
            Query::Dimensions => self.target.dimensions.to_string(),
            Query::LocalSize | Query::EnqueuedLocalSize => self.target.local_size[usize::from(axis)].to_string(),
            Query::GroupCount => format!("get_num_groups({axis})"),
            Query::SubGroupShift | Query::RequiredSubGroupSize => unreachable!("the passes make it a constant"),
            _ => format!("get_{}({axis})", query.name()),
        }
    }
}
