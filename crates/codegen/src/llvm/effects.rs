//! Instructions that touch memory or call out.

use std::mem::offset_of;

use clsan_ir::abi::{Context, Hook, store_buffer};
use clsan_ir::{AtomicOp, Binary, EntityRef, Inst, MemFlags, Op, Space, Type, Value};

use fixedbitset::FixedBitSet;

use super::function::ITEM_ARGS;
use super::printer::Printer;
use super::{Import, LIKELY, tuple_name};

impl Printer<'_> {
    pub fn effect(&self, inst: &Inst) {
        let args = &inst.args[..];
        let results = &inst.results[..];
        let volatile = |access: MemFlags| if access.volatile { " volatile" } else { "" };
        match inst.op {
            Op::Load(access) if self.moves_vectors(access, results) => self.load_vectors(args[0], results),
            Op::Store(access) if self.moves_vectors(access, &args[1..]) => self.store_vectors(args[0], &args[1..]),
            Op::Load(access) => self.each_lane(args[0], results, |lane, address| {
                put!(self, "{} = load{} {}, ptr {address}, align 1", self.v(lane), volatile(access), self.ty(lane));
            }),
            Op::Store(access) => self.each_lane(args[0], &args[1..], |lane, address| {
                put!(self, "store{} {:#}, ptr {address}, align 1", volatile(access), self.v(lane));
            }),
            Op::MemMove(_) => self.bulk("memmove.p0.p0.i64", args),
            Op::MemSet(_) => self.bulk("memset.p0.i64", args),
            Op::Spill(slot) => put!(self, "store {:#}, ptr {}, align 1", self.v(args[0]), self.slot(slot)),
            Op::Reload(slot) => {
                put!(self, "{} = load {}, ptr {}, align 1", self.v(results[0]), self.ty(results[0]), self.slot(slot))
            }
            Op::Atomic(atomic) if matches!(self.function.ty(args[0]), Type::Ptr(Space::Local | Space::Private)) => {
                self.unshared_atomic(atomic.op, args[0], &args[3..], results);
            }
            Op::Atomic(atomic) => self.atomic(atomic.op, args[0], &args[3..], results),
            Op::Fence => put!(self, "fence seq_cst"),
            Op::Cover(flag) => self.cover(flag, self.v(args[0])),
            Op::AppendStore => {
                let words: Vec<_> = args[1..].iter().map(|&word| format!("{:#}", self.v(word))).collect();
                self.append_store(self.v(args[0]), &words, 1, results[0]);
            }
            Op::DeoptUnless => self.abort_unless(self.v(args[0])),
            Op::DeoptIfUninit => self.abort_if_uninit(self.v(args[0])),
            Op::CallHook(hook) => self.call_hook(hook, &self.names(args), &self.names(results)),
            Op::CallHookIf(hook) => self.hook_if(hook, args, results),
            Op::Call(callee) => {
                let ty = tuple_name(self.executable.helpers[callee.index()].results.iter().copied());
                let args: String = args.iter().map(|&arg| format!(", {:#}", self.v(arg))).collect();
                let tuple = compute!(self, "call fastcc {ty} @helper{}({ITEM_ARGS}{args})", callee.0);
                self.extract_results(&ty, &tuple, results.iter().map(|&result| self.v(result)));
                let aborted =
                    compute!(self, "load i64, ptr {}, align 8", self.context_address(offset_of!(Context, aborted)));
                self.abort_unless(compute!(self, "icmp eq i64 {aborted}, 0"));
            }
            ref op => unreachable!("the passes leave no {op:?}"),
        }
    }

    fn extract_results(&self, ty: &str, tuple: &str, results: impl Iterator<Item = impl std::fmt::Display>) {
        results.enumerate().for_each(|(at, result)| put!(self, "{result} = extractvalue {ty} {tuple}, {at}"));
    }

    pub fn abort_unless(&self, condition: impl std::fmt::Display) {
        self.leave_unless(condition, "%abort");
    }

    pub fn abort_if_uninit(&self, poisoned: impl std::fmt::Display) {
        self.leave_unless(compute!(self, "xor i1 {poisoned}, true"), "%abort_at_uninit");
    }

    fn leave_unless(&self, condition: impl std::fmt::Display, exit: &str) {
        let next = self.fresh();
        put!(self, "br i1 {condition}, label {next}, label {exit}, {LIKELY}");
        self.start_block(&next);
    }

    /// Whether this stores a constant where all work-items do, as when they raise a flag.
    pub fn is_flag_store(&self, inst: &Inst, hoisted: &FixedBitSet) -> bool {
        let (Op::Store(access), &[pointer, value]) = (&inst.op, &inst.args[..]) else { return false };
        let is_constant = self.function.bits(value).is_some() && self.function.ty(value).is_int();
        self.declarations.is_speculative && !access.volatile && hoisted[pointer.index()] && is_constant
    }

    /// Leaves a value that is already there, so that the threads do not take its cache line from one another.
    pub fn flag_store(&self, inst: &Inst) {
        let [pointer, value] = [0, 1].map(|position| self.v(inst.args[position]));
        // LLVM would fold a plain load and the branch back into the store.
        let old = compute!(self, "load volatile {}, {pointer:#}, align 1", self.ty(inst.args[1]));
        self.side_path(&compute!(self, "icmp eq {value:#}, {old}"), None, || self.effect(inst));
    }

    /// `words` are the typed entries of so many lanes, and then their values if they have any.
    pub fn append_store(&self, buffer: impl std::fmt::Display, words: &[String], lanes: usize, is_full: Value) {
        let count = compute!(self, "load i64, ptr {buffer}, align 8");
        let last = compute!(self, "getelementptr i64, ptr {buffer}, i64 {count}");
        for (array, words) in words.iter().enumerate() {
            let slot = compute!(self, "getelementptr i64, ptr {last}, i64 {}", 1 + array * store_buffer::CAPACITY);
            put!(self, "store {words}, ptr {slot}, align 8");
        }
        let count = compute!(self, "add i64 {count}, {lanes}");
        put!(self, "store i64 {count}, ptr {buffer}, align 8");
        put!(self, "%v{} = icmp uge i64 {count}, {}", is_full.0, store_buffer::LIMIT);
    }

    /// All threads share the flags, so one is written only while it is clear.
    pub fn cover(&self, flag: u32, is_reached: impl std::fmt::Display) {
        let flags = compute!(self, "load ptr, ptr {}, align 8", self.context_address(offset_of!(Context, coverage)));
        let address = compute!(self, "getelementptr i8, ptr {flags}, i64 {flag}");
        let old = compute!(self, "load atomic i8, ptr {address} unordered, align 1");
        let is_set = compute!(self, "icmp ne i8 {old}, 0");
        let is_reached = compute!(self, "freeze i1 {is_reached}");
        self.side_path(&compute!(self, "select i1 {is_reached}, i1 {is_set}, i1 true"), None, || {
            put!(self, "store atomic i8 1, ptr {address} unordered, align 1");
            put!(self, "store atomic i8 1, ptr {flags} unordered, align 1");
        });
    }

    fn each_lane(&self, pointer: Value, lanes: &[Value], access: impl Fn(Value, &str)) {
        access(lanes[0], &self.v(pointer).to_string());
        for (index, &lane) in lanes.iter().enumerate().skip(1) {
            access(lane, &compute!(self, "getelementptr {}, {:#}, i64 {index}", self.ty(lane), self.v(pointer)));
        }
    }

    fn bulk(&self, name: &str, args: &[Value]) {
        self.declare(format!("void @llvm.{name}(ptr, {}, i64, i1)", self.ty(args[1])));
        let [target, source, bytes] = [0, 1, 2].map(|position| self.v(args[position]));
        put!(self, "call void @llvm.{name}({target:#}, {source:#}, {bytes:#}, i1 false)");
    }

    /// A group runs on one thread, so atomics on its own memory need no lock.
    fn unshared_atomic(&self, op: AtomicOp, pointer: Value, operands: &[Value], results: &[Value]) {
        let pointer = self.v(pointer);
        let new = self.fresh();
        results.iter().for_each(|&old| put!(self, "{} = load {}, {pointer:#}, align 1", self.v(old), self.ty(old)));
        match (Binary::from_name(op.name()), results, operands) {
            (_, _, []) => return,
            (_, &[old], &[expected, desired]) => {
                let same = compute!(self, "icmp eq {:#}, {}", self.v(old), self.v(expected));
                put!(self, "{new} = select i1 {same}, {:#}, {:#}", self.v(desired), self.v(old));
            }
            (_, &[old], &[operand]) if op == AtomicOp::Nand => {
                let both = self.fresh();
                self.binary(Binary::And, &both, old, operand);
                put!(self, "{new} = xor {} {both}, -1", self.ty(old));
            }
            (Some(op), &[old], _) => self.binary(op, &new, old, operands[0]),
            _ => put!(self, "{new} = bitcast {:#} to {}", self.v(operands[0]), self.ty(operands[0])),
        }
        put!(self, "store {} {new}, {pointer:#}, align 1", self.ty(operands[0]));
    }

    fn atomic(&self, op: AtomicOp, pointer: Value, operands: &[Value], results: &[Value]) {
        let sample = results.first().unwrap_or_else(|| &operands[0]);
        let pointer = self.v(pointer);
        let ty = self.ty(*sample);
        let align = self.function.ty(*sample).bytes();
        let old = self.v(*sample);
        let operand = |position: usize| self.v(operands[position]);
        let name = match op {
            AtomicOp::Load => return put!(self, "{old} = load atomic {ty}, {pointer:#} seq_cst, align {align}"),
            AtomicOp::Store => return put!(self, "store atomic {:#}, {pointer:#} seq_cst, align {align}", operand(0)),
            AtomicOp::CompareExchange => {
                let [expected, new] = [0, 1].map(operand);
                let pair = compute!(self, "cmpxchg {pointer:#}, {expected:#}, {new:#} seq_cst seq_cst, align {align}");
                return put!(self, "{old} = extractvalue {{{ty}, i1}} {pair}, 0");
            }
            AtomicOp::Exchange => "xchg",
            AtomicOp::SMin => "min",
            AtomicOp::SMax => "max",
            _ => op.name(),
        };
        put!(self, "{old} = atomicrmw {name} {pointer:#}, {:#} seq_cst, align {align}", operand(0));
    }

    fn names(&self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.v(value).to_string()).collect()
    }

    pub fn call_hook(&self, hook: Hook, args: &[String], results: &[String]) {
        let symbol = format!("clsan.hook.{}.{}", self.declarations.tier, hook.name());
        let ty = if results.is_empty() { "void" } else { "i64" };
        self.declare(format!("{ty} @{symbol}(ptr{}) nounwind", ", i64".repeat(args.len())));
        let args: String = args.iter().map(|arg| format!(", i64 {arg}")).collect();
        let call = format!("call {ty} @{symbol}(ptr %context{args})");
        match results.first() {
            None => put!(self, "{call}"),
            Some(result) => put!(self, "{result} = {call}"),
        }
        if let Some(second) = results.get(1) {
            let address = compute!(self, "getelementptr i8, ptr %context, i64 {}", offset_of!(Context, second_result));
            put!(self, "{second} = load i64, ptr {address}");
        }
        self.declarations.imports.borrow_mut().insert(symbol, Import::Hook(hook));
        self.pause_if_asked();
    }

    /// Prints code, such as the call of `hook`, that runs unless `skipped` holds. Returns the label that it ends in.
    pub fn side_path(&self, skipped: &str, hook: Option<Hook>, print: impl FnOnce()) -> String {
        let [start, after] = [(); 2].map(|()| self.fresh());
        // Tracking is as often on as off. Every other hook stands for an error or a rare request.
        let is_common = matches!(hook, Some(Hook::Track | Hook::TrackStore | Hook::Access));
        let weights = if is_common { String::new() } else { format!(", {LIKELY}") };
        put!(self, "br i1 {skipped}, label {after}, label {start}{weights}");
        self.start_block(&start);
        print();
        put!(self, "br label {after}");
        let end = self.label.take();
        self.start_block(&after);
        end
    }

    fn hook_if(&self, hook: Hook, args: &[Value], results: &[Value]) {
        let (defaults, hook_args) = args[1..].split_at(results.len());
        let before = self.label.borrow().clone();
        let answers: Vec<String> = results.iter().map(|_| self.fresh()).collect();
        let call = self.side_path(&compute!(self, "xor {:#}, true", self.v(args[0])), Some(hook), || {
            if !self.item_is_published {
                self.publish_item("%item");
            }
            self.call_hook(hook, &self.names(hook_args), &answers);
        });
        for ((&result, &default), answer) in results.iter().zip(defaults).zip(answers) {
            put!(self, "{} = phi i64 [{}, {before}], [{answer}, {call}]", self.v(result), self.v(default));
        }
    }
}
