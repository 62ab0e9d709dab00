//! What has no vector form: it runs for one lane after another, or once on behalf of all.

use clsan_ir::abi::Hook;
use clsan_ir::{Inst, Op, Type, Value};
use clsan_passes::vectorise::Uniformity;

use super::WidePrinter;
use crate::llvm::{LIKELY, type_name};

impl WidePrinter<'_> {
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
            self.seldom(&self.test(&mask, "eq"), hook, || self.lane_loop(&call, &mask, &outputs));
        } else {
            self.lane_loop(inst, &mask, &outputs);
        }
        for (result, slot) in outputs {
            let lanes = self.read_slot(&slot, &vector_of(result));
            put!(self, "%v{} = freeze {} {lanes}", result.0, vector_of(result));
        }
    }

    /// Prints what runs unless `skipped` holds.
    fn seldom(&self, skipped: &str, hook: Hook, print: impl FnOnce()) {
        let [call, after] = [(); 2].map(|()| self.fresh());
        let at_hand = self.at_hand.borrow().clone();
        let weights = if hook == Hook::Track { String::new() } else { format!(", {LIKELY}") };
        put!(self, "br i1 {skipped}, label {after}, label {call}{weights}");
        self.start_block(&call);
        print();
        put!(self, "br label {after}");
        self.start_block(&after);
        self.at_hand.replace(at_hand);
    }

    /// Puts a value's lanes in memory, where they can be picked by number.
    fn lay_out(&self, value: Value, position: usize) -> String {
        let ty = self.function.ty(value);
        let slot = format!("%lanes{position}.{}", type_name(ty));
        self.write_slot(&slot, &self.vector(ty), &self.lanes_of(value));
        slot
    }

    fn element(&self, slot: &str, value: Value, lane: &str) -> String {
        self.compute(format_args!("getelementptr {}, ptr {slot}, i64 {lane}", self.ty(value)))
    }

    /// The mask must not be empty.
    fn lane_loop(&self, inst: &Inst, mask: &str, outputs: &[(Value, String)]) {
        let inputs = inst.args.iter().enumerate().map(|(position, &arg)| match self.shape(arg) {
            Uniformity::UNIFORM => (arg, Ok(self.first_of(arg))),
            // Flags are packed in memory.
            _ if self.function.ty(arg) == Type::I1 => (arg, Err(self.lanes_of(arg))),
            _ => (arg, Err(self.lay_out(arg, position))),
        });
        let inputs = inputs.collect::<Vec<_>>();
        let [top, done] = [(); 2].map(|()| self.fresh());
        self.write_slot("%left", "i64", &self.mask_bits(mask));
        put!(self, "br label {top}");
        self.start_block(&top);
        let left = self.read_slot("%left", "i64");
        let lane = self.first_lane(&left);
        let pick = |arg: Value, lanes: String| match self.function.ty(arg) {
            Type::I1 => self.compute(format_args!("extractelement {} {lanes}, i64 {lane}", self.vector(Type::I1))),
            _ => {
                let address = self.element(&lanes, arg, &lane);
                self.compute(format_args!("load {}, ptr {address}", self.ty(arg)))
            }
        };
        let mut names: Vec<_> =
            inputs.into_iter().map(|(arg, name)| (arg, name.unwrap_or_else(|lanes| pick(arg, lanes)))).collect();
        let results: Vec<String> = outputs.iter().map(|_| self.fresh()).collect();
        names.extend(inst.results.iter().copied().zip(results.clone()));
        if matches!(inst.op, Op::CallHook(_)) {
            self.publish_item(&self.compute(format_args!("add i64 %item, {lane}")));
        }
        self.with_names(names, || self.printer.inst(inst));
        for ((result, slot), name) in outputs.iter().zip(results) {
            let address = self.element(slot, *result, &lane);
            put!(self, "store {} {name}, ptr {address}", self.ty(*result));
        }
        let fewer = self.compute(format_args!("sub i64 {left}, 1"));
        let rest = self.compute(format_args!("and i64 {left}, {fewer}"));
        self.write_slot("%left", "i64", &rest);
        let is_done = self.compute(format_args!("icmp eq i64 {rest}, 0"));
        put!(self, "br i1 {is_done}, label {done}, label {top}");
        self.start_block(&done);
    }

    /// A poll speaks for the first running lane, and a watch gives the addresses of all.
    pub(super) fn ask_once(&self, hook: Hook, inst: &Inst) {
        let [condition, default, site] = [0, 1, 2].map(|position| self.first_of(inst.args[position]));
        self.write_slot("%answer", "i64", &default);
        self.seldom(&self.compute(format_args!("xor i1 {condition}, true")), hook, || {
            let bits = self.mask_bits(&self.mask.borrow());
            let answer = [self.fresh()];
            if let [address, object, bytes, poisoned] = inst.args[3..] {
                let slot = self.lay_out(address, 0);
                let addresses = self.compute(format_args!("ptrtoint ptr {slot} to i64"));
                let poisoned = self.lanes_of(poisoned);
                let poisoned =
                    self.compute(format_args!("icmp ne {} {poisoned}, zeroinitializer", self.vector(Type::I64)));
                let poisoned = self.mask_bits(&self.masked(&poisoned));
                self.publish_item("%item");
                self.call_hook(
                    Hook::TrackLanes,
                    &[site, addresses, self.first_of(object), self.first_of(bytes), poisoned, bits],
                    &answer,
                );
            } else {
                let lane = self.first_lane(&bits);
                let states = self.lanes_of(inst.args[3]);
                let state =
                    self.compute(format_args!("extractelement {} {states}, i64 {lane}", self.vector(Type::I64)));
                self.publish_item(&self.compute(format_args!("add i64 %item, {lane}")));
                self.call_hook(hook, &[site, state], &answer);
            }
            self.write_slot("%answer", "i64", &answer[0]);
        });
        put!(self, "%v{} = load i64, ptr %answer", inst.results[0].0);
    }
}
