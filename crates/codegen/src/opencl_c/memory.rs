//! Loads, stores, copies and atomics. Each pointer here is a result of [`Op::DeviceAddress`].

use clsan_ir::{AtomicOp, Inst, MemFlags, Op, Type, Value};

use super::{Printer, type_name};

/// The size of the longest vector that is loaded or stored at once.
const MAX_VECTOR_BYTES: u64 = 16;

impl Printer<'_> {
    pub(super) fn space(&self, pointer: Value) -> &'static str {
        if let Type::Ptr(space) = self.function.ty(pointer) { space.name() } else { "private" }
    }

    pub(super) fn access(&mut self, inst: &Inst) {
        let args = &inst.args[..];
        let arg: Vec<String> = args.iter().map(|&arg| self.v(arg)).collect();
        match inst.op {
            Op::Load(flags) => self.transfer(args[0], flags, &inst.results, false),
            Op::Store(flags) => self.transfer(args[0], flags, &args[1..], true),
            Op::UncheckedLoad => {
                let result = inst.results[0];
                let (ty, mask) =
                    if self.function.ty(result) == Type::I1 { ("uchar", " & 1") } else { (self.ty(result), "") };
                put!(self, "{} = *(private any_{ty} *){}{mask};", self.v(result), arg[0]);
            }
            Op::MemSet(_) => put!(self, "for (ulong i = 0; i < {}; i++) {}[i] = {};", arg[2], arg[0], arg[1]),
            Op::Atomic(atomic) => self.atomic(atomic.op, inst),
            _ => self.copy(args[0], args[1], &arg[2]),
        }
    }

    fn copy(&mut self, target: Value, source: Value, bytes: &str) {
        let [to, from] = [target, source].map(|pointer| self.v(pointer));
        let [to_offset, from_offset] = [target, source].map(|pointer| self.v(self.offsets[&pointer]));
        let [to_words, from_words] =
            [target, source].map(|it| format!("(({} any_uint *){})", self.space(it), self.v(it)));
        if self.space(target) == self.space(source) {
            put!(self, "if ({to} > {from}) for (ulong i = {bytes}; i-- > 0;) {to}[i] = {from}[i]; else");
        }
        put!(self, "if (({to_offset} | {from_offset} | {bytes}) & 3)");
        put!(self, "for (ulong i = 0; i < {bytes}; i++) {to}[i] = {from}[i];");
        put!(self, "else for (ulong i = 0; i < {bytes} / 4; i++) {to_words}[i] = {from_words}[i];");
    }

    /// Loads or stores adjacent lanes, with the widest accesses that their known alignment allows.
    fn transfer(&mut self, pointer: Value, flags: MemFlags, lanes: &[Value], stores: bool) {
        let ty = self.function.ty(lanes[0]);
        let name = type_name(ty);
        let space = self.space(pointer);
        let address = self.v(pointer);
        let assign = |memory: &str, lane: &str| {
            if stores { format!("{memory} = {lane};") } else { format!("{lane} = {memory};") }
        };
        let each = |element: &dyn Fn(usize) -> String| {
            lanes.iter().enumerate().map(|(at, &lane)| assign(&element(at), &self.v(lane))).collect::<String>()
        };
        let is_aligned_for = |bytes: u64| u64::from(flags.align) >= bytes && u64::from(flags.align_offset) % bytes == 0;
        let volatile = if flags.volatile { "volatile " } else { "" };
        let aligned = each(&|at| format!("(({volatile}{space} any_{name} *){address})[{at}]"));
        let count = lanes.len() as u64;
        let bytes = count * ty.bytes();
        if count > 1 && count.is_power_of_two() && bytes <= MAX_VECTOR_BYTES && is_aligned_for(bytes) && !flags.volatile
        {
            let parts = each(&|at| format!("w.s{at:x}"));
            let whole = assign(&format!("*({space} any_{name}{count} *){address}"), "w");
            put!(self, "{{ {name}{count} w; {} }}", if stores { parts + &whole } else { whole + &parts });
        } else if is_aligned_for(ty.bytes()) {
            put!(self, "{aligned}");
        } else {
            let packed = each(&|at| format!("(({space} packed_{name} *){address})[{at}].value"));
            let offset = self.v(self.offsets[&pointer]);
            put!(self, "if ({offset} & {}) {{ {packed} }} else {{ {aligned} }}", ty.bytes() - 1);
        }
    }

    fn atomic(&mut self, op: AtomicOp, inst: &Inst) {
        let ty = self.function.ty(*inst.results.first().unwrap_or(&inst.args[inst.args.len() - 1]));
        let operands: Vec<String> = inst.args[3..].iter().map(|&arg| self.v(arg)).collect();
        let prefix = if ty.bits() == 32 { "atomic" } else { "atom" };
        let unsigned = type_name(ty.as_int());
        let int = if matches!(op, AtomicOp::SMin | AtomicOp::SMax) { &unsigned[1..] } else { unsigned };
        let address = format!("(volatile {} {int} *){}", self.space(inst.args[0]), self.v(inst.args[0]));
        let name = type_name(ty);
        let call = |function: &str| {
            let operands: String = operands.iter().map(|operand| format!(", as_{int}({operand})")).collect();
            format!("{int} old = {prefix}_{function}({address}{operands});")
        };
        let retry = |new: String| {
            let exchange = format!("old = {prefix}_cmpxchg({address}, guess, as_{int}({new}));");
            format!("{int} old = *{address}, guess; do {{ guess = old; {exchange} }} while (old != guess);")
        };
        let statement = match op {
            AtomicOp::Load => format!("{int} old = *{address};"),
            AtomicOp::Store | AtomicOp::Exchange => call("xchg"),
            AtomicOp::CompareExchange => call("cmpxchg"),
            AtomicOp::SMin | AtomicOp::SMax | AtomicOp::UMin | AtomicOp::UMax => call(&op.name()[1..]),
            AtomicOp::Nand => retry(format!("~(guess & {})", operands[0])),
            AtomicOp::FAdd => retry(format!("as_{name}(guess) + {}", operands[0])),
            AtomicOp::FMin | AtomicOp::FMax => retry(format!("{}(as_{name}(guess), {})", op.name(), operands[0])),
            _ => call(op.name()),
        };
        let result = inst.results.first().map_or(String::new(), |result| format!(" v{} = as_{name}(old);", result.0));
        put!(self, "{{ {statement}{result} }}");
    }
}
