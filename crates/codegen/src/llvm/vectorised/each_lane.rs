//! Scalarises what has no vector form: it runs for one lane after another, or once on behalf of all.

use clsan_ir::abi::Hook;
use clsan_ir::{Inst, Op, Type, Value};
use clsan_passes::vectorise::Uniformity;

use super::VectorPrinter;
use crate::llvm::type_name;

impl VectorPrinter<'_> {
    pub(super) fn for_each_lane(&self, inst: &Inst) {
        let outputs: Vec<(Value, String)> =
            inst.results.iter().map(|&result| (result, format!("%r{}", result.0))).collect();
        let vector_of = |value: Value| self.vector(self.function.ty(value));
        let mask = self.mask.borrow().clone();
        if let Op::CallHookIf(hook) = inst.op {
            let (defaults, args) = inst.args[1..].split_at(outputs.len());
            for (&default, (_, slot)) in defaults.iter().zip(&outputs) {
                self.write_slot(slot, &vector_of(default), &self.lanes_of(default));
            }
            let mask = self.masked(&self.lanes_of(inst.args[0]));
            let call = Inst { op: Op::CallHook(hook), args: args.into(), ..inst.clone() };
            self.unless(&self.test(&mask, "eq"), hook, || self.lane_loop(&call, &mask, &outputs));
        } else {
            self.lane_loop(inst, &mask, &outputs);
        }
        for (result, slot) in outputs {
            let lanes = self.read_slot(&slot, &vector_of(result));
            put!(self, "%v{} = freeze {} {lanes}", result.0, vector_of(result));
        }
    }

    /// Prints a hook's call on a side path, which is skipped when `skipped` holds.
    fn unless(&self, skipped: &str, hook: Hook, print: impl FnOnce()) {
        self.side_path(skipped, Some(hook), || self.on_one_path(print));
    }

    /// Stores a value's lanes in a stack slot, where they can be indexed.
    fn spill_lanes(&self, value: Value, position: usize) -> String {
        let ty = self.function.ty(value);
        let slot = format!("%lanes{position}.{}", type_name(ty));
        self.write_slot(&slot, &self.vector(ty), &self.lanes_of(value));
        slot
    }

    fn element(&self, slot: &str, value: Value, lane: &str) -> String {
        compute!(self, "getelementptr {}, ptr {slot}, i64 {lane}", self.ty(value))
    }

    /// The mask must not be empty.
    fn lane_loop(&self, inst: &Inst, mask: &str, outputs: &[(Value, String)]) {
        let inputs = inst.args.iter().enumerate().map(|(position, &arg)| match self.uniformity(arg) {
            Uniformity::UNIFORM => (arg, Ok(self.first_of(arg))),
            // A vector of `i1` is packed in memory, and cannot be indexed there.
            _ if self.function.ty(arg) == Type::I1 => (arg, Err(self.lanes_of(arg))),
            _ => (arg, Err(self.spill_lanes(arg, position))),
        });
        let inputs = inputs.collect::<Vec<_>>();
        let [top, done] = [(); 2].map(|()| self.fresh());
        self.write_slot("%left", "i64", &self.mask_bits(mask));
        put!(self, "br label {top}");
        self.start_block(&top);
        let left = self.read_slot("%left", "i64");
        let lane = self.first_lane(&left);
        let pick = |arg: Value, lanes: String| match self.function.ty(arg) {
            Type::I1 => compute!(self, "extractelement {} {lanes}, i64 {lane}", self.vector(Type::I1)),
            _ => {
                let address = self.element(&lanes, arg, &lane);
                compute!(self, "load {}, ptr {address}", self.ty(arg))
            }
        };
        let mut names: Vec<_> =
            inputs.into_iter().map(|(arg, name)| (arg, name.unwrap_or_else(|lanes| pick(arg, lanes)))).collect();
        let results: Vec<String> = outputs.iter().map(|_| self.fresh()).collect();
        names.extend(inst.results.iter().copied().zip(results.clone()));
        if matches!(inst.op, Op::CallHook(_)) {
            self.publish_item(&compute!(self, "add i64 %item, {lane}"));
        }
        self.with_names(names, || self.printer.inst(inst));
        for ((result, slot), name) in outputs.iter().zip(results) {
            let address = self.element(slot, *result, &lane);
            put!(self, "store {} {name}, ptr {address}", self.ty(*result));
        }
        let fewer = compute!(self, "sub i64 {left}, 1");
        let rest = compute!(self, "and i64 {left}, {fewer}");
        self.write_slot("%left", "i64", &rest);
        let is_done = compute!(self, "icmp eq i64 {rest}, 0");
        put!(self, "br i1 {is_done}, label {done}, label {top}");
        self.start_block(&done);
    }

    /// Calls a hook once for the vector. Tracking gets the addresses of all, and the others are for the first active lane.
    pub(super) fn call_hook_once(&self, hook: Hook, inst: &Inst) {
        let [condition, default, site] = [0, 1, 2].map(|position| self.first_of(inst.args[position]));
        self.write_slot("%answer", "i64", &default);
        self.unless(&compute!(self, "xor i1 {condition}, true"), hook, || {
            let bits = self.mask_bits(&self.mask.borrow());
            let result = [self.fresh()];
            if let [address, object, bytes, poisoned, ref stored @ ..] = inst.args[3..] {
                let spilled = |value, position| {
                    let slot = self.spill_lanes(value, position);
                    compute!(self, "ptrtoint ptr {slot} to i64")
                };
                let addresses = spilled(address, 0);
                let poisoned = self.lanes_of(poisoned);
                let poisoned = compute!(self, "icmp ne {} {poisoned}, zeroinitializer", self.vector(Type::I64));
                let poisoned = self.mask_bits(&self.masked(&poisoned));
                self.publish_item("%item");
                let mut args = vec![site, addresses, self.first_of(object), self.first_of(bytes), poisoned, bits];
                args.extend(stored.iter().map(|&value| spilled(value, 1)));
                let for_lanes = if hook == Hook::Track { Hook::TrackLanes } else { Hook::TrackStoreLanes };
                self.call_hook(for_lanes, &args, &result);
            } else {
                let lane = self.first_lane(&bits);
                let states = self.lanes_of(inst.args[3]);
                let state = compute!(self, "extractelement {} {states}, i64 {lane}", self.vector(Type::I64));
                self.publish_item(&compute!(self, "add i64 %item, {lane}"));
                self.call_hook(hook, &[site, state], &result);
            }
            self.write_slot("%answer", "i64", &result[0]);
        });
        put!(self, "%v{} = load i64, ptr %answer", inst.results[0].0);
    }
}
