//! Gets at a value as a scalar or as a vector, in whatever block it was made.

use std::fmt::Display;

use clsan_ir::{EntityRef, Function, Type, Value};
use clsan_passes::vectorise::{Uniformity, Wide};

use super::WidePrinter;
use crate::llvm::type_name;

/// For [`WidePrinter::escapes`]. The entry block comes before all others, so its values need no slots.
pub fn find_escapes(function: &Function, wide: &Wide) -> Vec<(bool, bool)> {
    let mut escapes = vec![(false, false); function.value_count()];
    for block in function.block_ids() {
        let position = wide.order.position(block);
        for value in function.block(block).uses().filter(|&value| ![0, position].contains(&wide.home(value))) {
            let (plain, late) = &mut escapes[value.index()];
            *if wide.is_left_behind(value, position) { late } else { plain } = true;
        }
    }
    escapes
}

impl WidePrinter<'_> {
    pub(super) fn shape(&self, value: Value) -> Uniformity {
        if self.hoisted[value.index()] { Uniformity::UNIFORM } else { self.wide.shape_at(value, self.position.get()) }
    }

    pub(super) fn vector(&self, ty: Type) -> String {
        format!("<{} x {}>", self.lanes, type_name(ty))
    }

    /// The type that holds a value of this shape.
    pub(super) fn carrier(&self, ty: Type, shape: Uniformity) -> String {
        if shape == Uniformity::Varying { self.vector(ty) } else { type_name(ty).into() }
    }

    /// Makes the scalar printer print vectors meanwhile.
    pub(super) fn widely<T>(&self, print: impl FnOnce() -> T) -> T {
        let before = self.width.replace(self.lanes);
        let printed = print();
        self.width.set(before);
        printed
    }

    pub(super) fn with_names(&self, names: Vec<(Value, String)>, print: impl FnOnce()) {
        self.renamed.replace(names.into_iter().collect());
        print();
        self.renamed.take();
    }

    /// Prints an instruction, and gives the name of its result.
    pub(super) fn compute(&self, instruction: impl Display) -> String {
        let name = self.fresh();
        put!(self, "{name} = {instruction}");
        name
    }

    pub(super) fn read_slot(&self, slot: &str, ty: &str) -> String {
        self.stack_slots.borrow_mut().insert(slot.into(), ty.into());
        self.compute(format_args!("load {ty}, ptr {slot}"))
    }

    pub(super) fn write_slot(&self, slot: &str, ty: &str, value: &str) {
        self.stack_slots.borrow_mut().insert(slot.into(), ty.into());
        put!(self, "store {ty} {value}, ptr {slot}");
    }

    /// Writes only the lanes in a mask.
    pub(super) fn blend_slot(&self, slot: &str, ty: Type, value: &str, mask: &str) {
        let vector = self.vector(ty);
        let old = self.read_slot(slot, &vector);
        let old = self.compute(format_args!("freeze {vector} {old}"));
        let new =
            self.compute(format_args!("select {} {mask}, {vector} {value}, {vector} {old}", self.vector(Type::I1)));
        self.write_slot(slot, &vector, &new);
    }

    /// Keeps a new value for the other blocks that use it.
    pub(super) fn pass_out(&self, value: Value) {
        let (plain, late) = self.escapes[value.index()];
        let ty = self.function.ty(value);
        if plain {
            self.write_slot(
                &format!("%s{}", value.0),
                &self.carrier(ty, self.wide.shape(value)),
                &format!("%v{}", value.0),
            );
        }
        if late {
            self.blend_slot(&format!("%k{}", value.0), ty, &self.lanes_of(value), &self.mask.borrow());
        }
    }

    fn remembered(&self, key: (Value, bool), make: impl FnOnce() -> String) -> String {
        let known = self.at_hand.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let name = make();
            self.at_hand.borrow_mut().insert(key, name.clone());
            name
        })
    }

    /// The value as its shape keeps it: the first lane's, or all lanes if it varies.
    pub(super) fn first_of(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        let position = self.position.get();
        if self.hoisted[value.index()] || [0, position].contains(&self.wide.home(value)) {
            return self.v(value).to_string();
        }
        let slot = if self.wide.is_left_behind(value, position) { 'k' } else { 's' };
        self.remembered((value, false), || {
            self.read_slot(&format!("%{slot}{}", value.0), &self.carrier(ty, self.shape(value)))
        })
    }

    pub(super) fn lanes_of(&self, value: Value) -> String {
        match self.shape(value) {
            Uniformity::Varying => self.first_of(value),
            Uniformity::Step(step) => {
                self.remembered((value, true), || self.stepping(&self.first_of(value), self.function.ty(value), step))
            }
        }
    }

    pub(super) fn splat(&self, scalar: &str, ty: Type) -> String {
        let vector = self.vector(ty);
        let first = self.compute(format_args!("insertelement {vector} poison, {} {scalar}, i32 0", type_name(ty)));
        self.compute(format_args!(
            "shufflevector {vector} {first}, {vector} poison, {} zeroinitializer",
            self.vector(Type::I32)
        ))
    }

    /// The constant with 0 in its first lane and `step` more in each next one.
    pub(super) fn steps(&self, ty: Type, step: i64) -> String {
        list(ty, (0..self.lanes as i64).map(|lane| ty.signed(lane.wrapping_mul(step) as u64 & ty.mask())))
    }

    pub(super) fn stepping(&self, first: &str, ty: Type, step: i64) -> String {
        match ty {
            _ if step == 0 => self.splat(first, ty),
            // Through integers, because LLVM 22's InstCombine makes malformed IR when it merges a `getelementptr` that
            // has a constant vector of offsets with the scalar ones that lead to it.
            Type::Ptr(_) => {
                let address = self.compute(format_args!("ptrtoint ptr {first} to i64"));
                let addresses = self.stepping(&address, Type::I64, step);
                self.compute(format_args!("inttoptr {} {addresses} to {}", self.vector(Type::I64), self.vector(ty)))
            }
            _ => {
                let first = self.splat(first, ty);
                self.compute(format_args!("add {} {first}, {}", self.vector(ty), self.steps(ty, step)))
            }
        }
    }

    pub(super) fn negated(&self, mask: &str) -> String {
        self.compute(format_args!("icmp eq {} {mask}, zeroinitializer", self.vector(Type::I1)))
    }

    /// The running lanes in which a condition holds.
    pub(super) fn masked(&self, condition: &str) -> String {
        self.compute(format_args!("and {} {condition}, {}", self.vector(Type::I1), self.mask.borrow()))
    }

    pub(super) fn mask_bits(&self, mask: &str) -> String {
        let bits = self.compute(format_args!("bitcast {} {mask} to i{}", self.vector(Type::I1), self.lanes));
        self.compute(format_args!("zext i{} {bits} to i64", self.lanes))
    }

    /// Compares a mask with the empty one.
    pub(super) fn test(&self, mask: &str, predicate: &str) -> String {
        let bits = self.mask_bits(mask);
        self.compute(format_args!("icmp {predicate} i64 {bits}, 0"))
    }

    pub(super) fn first_lane(&self, bits: &str) -> String {
        self.declare("i64 @llvm.cttz.i64(i64, i1)".into());
        self.compute(format_args!("call i64 @llvm.cttz.i64(i64 {bits}, i1 false)"))
    }
}

/// A constant vector.
pub fn list(ty: Type, numbers: impl Iterator<Item = impl Display>) -> String {
    format!("<{}>", numbers.map(|number| format!("{} {number}", type_name(ty))).collect::<Vec<_>>().join(", "))
}
