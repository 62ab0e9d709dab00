//! Instructions that only compute.

use std::mem::offset_of;

use clsan_ir::abi::Context;
use clsan_ir::{Binary, Cast, Compare, Inst, Op, Query, Type, Unary, Value};

use super::printer::Printer;
use super::{INVARIANT, Import, type_name};

impl Printer<'_> {
    /// How an intrinsic's name spells a type.
    pub fn suffix(&self, ty: Type, lanes: usize) -> String {
        let kind = if ty.is_float() { 'f' } else { 'i' };
        let lane = if ty.is_pointer() { "p0".into() } else { format!("{kind}{}", ty.bits()) };
        if lanes == 1 { lane } else { format!("v{lanes}{lane}") }
    }

    /// Calls an intrinsic whose result has the type of its first argument. `extra` is a last `i1` argument.
    fn intrinsic(&self, to: &str, name: &str, args: &[Value], extra: Option<bool>) {
        let name = format!("{name}.{}", self.suffix(self.function.ty(args[0]), self.width.get()));
        let ty = self.ty(args[0]);
        let types: Vec<String> = args.iter().map(|&arg| self.ty(arg)).chain(extra.map(|_| "i1".into())).collect();
        self.declare(format!("{ty} @llvm.{name}({})", types.join(", ")));
        let args = args.iter().map(|&arg| format!("{:#}", self.v(arg))).chain(extra.map(|flag| format!("i1 {flag}")));
        put!(self, "{to} = call {ty} @llvm.{name}({})", args.collect::<Vec<_>>().join(", "));
    }

    pub fn binary(&self, op: Binary, to: &str, x: Value, y: Value) {
        let a = self.v(x);
        let b = self.v(y);
        let ty = self.ty(x);
        let bits = self.function.ty(x).bits();
        let intrinsic = match op {
            Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax | Binary::CopySign => op.name(),
            Binary::SAddSat => "sadd.sat",
            Binary::UAddSat => "uadd.sat",
            Binary::SSubSat => "ssub.sat",
            Binary::USubSat => "usub.sat",
            Binary::FMin => "minnum",
            Binary::FMax => "maxnum",
            Binary::Shl | Binary::LShr | Binary::AShr => {
                let count = compute!(self, "and {b:#}, {}", self.number(self.function.ty(x), u64::from(bits) - 1));
                return put!(self, "{to} = {} {a:#}, {count}", op.name());
            }
            Binary::SMulHi | Binary::UMulHi => {
                let lane = format!("i{}", 2 * bits);
                let extend = if op == Binary::SMulHi { "sext" } else { "zext" };
                let wide = self.widened(&lane);
                let [a, b] = [a, b].map(|operand| compute!(self, "{extend} {operand:#} to {wide}"));
                let product = compute!(self, "mul {wide} {a}, {b}");
                let high = compute!(self, "lshr {wide} {product}, {}", self.in_all_lanes(&lane, bits));
                return put!(self, "{to} = trunc {wide} {high} to {ty}");
            }
            _ => return put!(self, "{to} = {} {a:#}, {b}", op.name()),
        };
        self.intrinsic(to, intrinsic, &[x, y], None);
    }

    pub fn pure(&self, inst: &Inst) {
        let result = inst.results[0];
        let args = &inst.args[..];
        let to = &self.v(result).to_string();
        let arg = |position: usize| self.v(args[position]);
        match &inst.op {
            Op::Unary(Unary::FNeg) => put!(self, "{to} = fneg {:#}", arg(0)),
            Op::Unary(Unary::Clz) => self.intrinsic(to, "ctlz", args, Some(false)),
            Op::Unary(Unary::Ctz) => self.intrinsic(to, "cttz", args, Some(false)),
            Op::Unary(Unary::Popcount) => self.intrinsic(to, "ctpop", args, None),
            Op::Unary(Unary::FTrunc) => self.intrinsic(to, "trunc", args, None),
            Op::Unary(op) => self.intrinsic(to, op.name(), args, None),
            Op::Compare(op) => {
                let (opcode, predicate) = match op {
                    Compare::FEq => ("fcmp", "oeq"),
                    Compare::FNe => ("fcmp", "une"),
                    Compare::FLt => ("fcmp", "olt"),
                    Compare::FLe => ("fcmp", "ole"),
                    Compare::FUnordered => ("fcmp", "uno"),
                    _ => ("icmp", op.name()),
                };
                put!(self, "{to} = {opcode} {predicate} {:#}, {}", arg(0), arg(1));
            }
            Op::Cast(cast) => self.cast(*cast, result, args[0]),
            // Decided here and not by LLVM, so that all tiers round alike.
            Op::MulAdd { fused } if *fused || clsan_os::arch::has_fused_multiply_add() => {
                self.intrinsic(to, "fma", args, None)
            }
            Op::MulAdd { .. } => {
                let product = compute!(self, "fmul {:#}, {}", arg(0), arg(1));
                put!(self, "{to} = fadd {:#}, {product}", arg(2));
            }
            Op::Select => put!(self, "{to} = select {:#}, {:#}, {:#}", arg(0), arg(1), arg(2)),
            Op::PtrAdd => put!(self, "{to} = getelementptr i8, {:#}, {:#}", arg(0), arg(1)),
            Op::LibCall(name) => self.routine(name, result, args),
            Op::Query(query, dimension) => self.query(*query, usize::from(*dimension), result),
            Op::Context => put!(self, "{to} = bitcast ptr %context to ptr"),
            Op::Frame => put!(self, "{to} = bitcast ptr %frame to ptr"),
            Op::InterleavedElement(_) => {
                let width = self.number(Type::I64, self.executable.lanes.width as u64);
                let offset = compute!(self, "mul {:#}, {width}", arg(0));
                put!(self, "{to} = getelementptr i8, ptr %tile, {} {offset}", self.widened("i64"));
            }
            Op::UncheckedLoad => put!(self, "{to} = load {}, {:#}, align 1, {INVARIANT}", self.ty(result), arg(0)),
            op => unreachable!("the passes leave no {op:?}"),
        }
    }

    fn cast(&self, cast: Cast, result: Value, arg: Value) {
        let from = self.function.ty(arg);
        let to = self.function.ty(result);
        let opcode = match cast {
            Cast::Trunc | Cast::ZExt | Cast::SExt => cast.name(),
            Cast::Float if to == Type::F64 => "fpext",
            Cast::Float => "fptrunc",
            Cast::FloatToSigned | Cast::FloatToSignedSat => return self.saturate(result, arg, true),
            Cast::FloatToUnsigned | Cast::FloatToUnsignedSat => return self.saturate(result, arg, false),
            Cast::SignedToFloat => "sitofp",
            Cast::UnsignedToFloat => "uitofp",
            Cast::Bitcast if from.is_pointer() == to.is_pointer() => "bitcast",
            Cast::Bitcast => {
                // Through an integer, since the other side may be a double.
                let [first, second] = if from.is_pointer() { ["ptrtoint", "bitcast"] } else { ["bitcast", "inttoptr"] };
                let words = self.widened("i64");
                let word = compute!(self, "{first} {:#} to {words}", self.v(arg));
                return put!(self, "{} = {second} {words} {word} to {}", self.v(result), self.ty(result));
            }
        };
        put!(self, "{} = {opcode} {:#} to {}", self.v(result), self.v(arg), self.ty(result));
    }

    /// Converts a float to an integer, saturating. LLVM's own intrinsic for that is scalarised in vector code.
    fn saturate(&self, result: Value, arg: Value, signed: bool) {
        let from = self.function.ty(arg);
        let to = self.function.ty(result);
        let number = self.v(arg);
        let ty = self.ty(result);
        let float =
            |x: f64| self.number(from, if from == Type::F32 { (x as f32).to_bits().into() } else { x.to_bits() });
        let limit = 2f64.powi(to.bits() as i32 - i32::from(signed));
        let most = to.mask() >> u32::from(signed);
        let least = if signed { -limit } else { 0.0 };
        let mut value = compute!(self, "{} {number:#} to {ty}", if signed { "fptosi" } else { "fptoui" });
        for (test, bound, instead) in [("oge", limit, most), ("ole", least, !most), ("uno", 0.0, 0)] {
            let holds = compute!(self, "fcmp {test} {number:#}, {}", float(bound));
            let instead = self.number(to, instead & to.mask());
            value = compute!(self, "select {} {holds}, {ty} {instead}, {ty} {value}", self.widened("i1"));
        }
        put!(self, "{} = bitcast {ty} {value} to {ty}", self.v(result));
    }

    fn routine(&self, name: &std::sync::Arc<str>, result: Value, args: &[Value]) {
        let is_narrow = |value| self.function.ty(value).is_int() && self.function.ty(value) != Type::I64;
        let carrier = |value| type_name(if is_narrow(value) { Type::I64 } else { self.function.ty(value) });
        let symbol = format!("clsan.{name}");
        let types: Vec<&str> = args.iter().map(|&arg| carrier(arg)).collect();
        self.declare(format!("{} @{symbol}({}) readnone nounwind willreturn", carrier(result), types.join(", ")));
        let args = args.iter().map(|&arg| match is_narrow(arg) {
            true => format!("i64 {}", compute!(self, "zext {:#} to i64", self.v(arg))),
            false => format!("{:#}", self.v(arg)),
        });
        let answer = compute!(self, "call {} @{symbol}({})", carrier(result), args.collect::<Vec<_>>().join(", "));
        let opcode = if is_narrow(result) { "trunc" } else { "bitcast" };
        put!(self, "{} = {opcode} {} {answer} to {}", self.v(result), carrier(result), self.ty(result));
        self.declarations.imports.borrow_mut().insert(symbol, Import::Routine(name.clone()));
    }

    fn query(&self, query: Query, dimension: usize, result: Value) {
        let to = self.v(result);
        let array = match query {
            Query::LocalId => return put!(self, "{to} = bitcast i64 %id{dimension} to i64"),
            Query::LocalLinearId => return put!(self, "{to} = bitcast i64 %item to i64"),
            Query::GlobalId => {
                let start = self.fresh();
                self.load_context(&start, "i64", offset_of!(Context, group_start) + 8 * dimension);
                return put!(self, "{to} = add i64 {start}, %id{dimension}");
            }
            Query::SubGroupShift | Query::RequiredSubGroupSize => unreachable!("the passes make it a constant"),
            Query::Dimensions => return self.load_context(to, "i64", offset_of!(Context, dimensions)),
            Query::GroupId => offset_of!(Context, group_id),
            Query::LocalSize => offset_of!(Context, local_size),
            Query::EnqueuedLocalSize => offset_of!(Context, enqueued_local_size),
            Query::GlobalSize => offset_of!(Context, global_size),
            Query::GlobalOffset => offset_of!(Context, global_offset),
            Query::GroupCount => offset_of!(Context, group_count),
        };
        self.load_context(to, "i64", array + 8 * dimension);
    }
}
