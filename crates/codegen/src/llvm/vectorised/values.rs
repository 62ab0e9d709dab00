//! Reads a value as a scalar or as a vector, whichever block defined it.

use std::fmt::Display;

use clsan_ir::{EntityRef, Function, Type, Value};
use clsan_passes::vectorise::{RegionPlan, Uniformity};

use super::VectorPrinter;
use crate::llvm::type_name;

/// For [`VectorPrinter::escapes`]. The entry block comes before all others, so its values need no slots.
pub fn find_escapes(function: &Function, region: &RegionPlan) -> Vec<(bool, bool)> {
    let mut escapes = vec![(false, false); function.value_count()];
    for block in function.block_ids() {
        let position = region.order.position(block);
        for value in function.block(block).uses().filter(|&value| ![0, position].contains(&region.defined_at(value))) {
            let (plain, after_divergent_exit) = &mut escapes[value.index()];
            *if region.is_temporally_divergent(value, position) { after_divergent_exit } else { plain } = true;
        }
    }
    escapes
}

impl VectorPrinter<'_> {
    pub(super) fn uniformity(&self, value: Value) -> Uniformity {
        if self.hoisted[value.index()] {
            Uniformity::UNIFORM
        } else {
            self.region.uniformity_at(value, self.position.get())
        }
    }

    pub(super) fn vector(&self, ty: Type) -> String {
        format!("<{} x {}>", self.lanes, type_name(ty))
    }

    /// The type that holds a value of this uniformity.
    pub(super) fn carrier(&self, ty: Type, uniformity: Uniformity) -> String {
        if uniformity == Uniformity::Varying { self.vector(ty) } else { type_name(ty).into() }
    }

    /// Runs `print` with the scalar printer set to print vectors.
    pub(super) fn with_vector_types<T>(&self, print: impl FnOnce() -> T) -> T {
        self.with_width(self.lanes, print)
    }

    /// Runs `print`, whose code may be skipped, so that what it loads is not available afterwards.
    pub(super) fn on_one_path<T>(&self, print: impl FnOnce() -> T) -> T {
        let loaded = self.loaded.borrow().clone();
        let printed = print();
        self.loaded.replace(loaded);
        printed
    }

    pub(super) fn read_slot(&self, slot: &str, ty: &str) -> String {
        self.stack_slots.borrow_mut().insert(slot.into(), ty.into());
        compute!(self, "load {ty}, ptr {slot}")
    }

    pub(super) fn write_slot(&self, slot: &str, ty: &str, value: &str) {
        self.stack_slots.borrow_mut().insert(slot.into(), ty.into());
        put!(self, "store {ty} {value}, ptr {slot}");
    }

    /// Writes only the lanes in a mask.
    pub(super) fn blend_slot(&self, slot: &str, ty: Type, value: &str, mask: &str) {
        let vector = self.vector(ty);
        let old = self.read_slot(slot, &vector);
        let old = compute!(self, "freeze {vector} {old}");
        let new = compute!(self, "select {} {mask}, {vector} {value}, {vector} {old}", self.vector(Type::I1));
        self.write_slot(slot, &vector, &new);
    }

    /// Stores a new value in its slot, for the other blocks that use it.
    pub(super) fn store_if_escaping(&self, value: Value) {
        let (plain, after_divergent_exit) = self.escapes[value.index()];
        let ty = self.function.ty(value);
        if plain {
            let carrier = self.carrier(ty, self.region.uniformity(value));
            self.write_slot(&format!("%s{}", value.0), &carrier, &format!("%v{}", value.0));
        }
        if after_divergent_exit {
            self.blend_slot(&format!("%k{}", value.0), ty, &self.lanes_of(value), &self.mask.borrow());
        }
    }

    fn cached(&self, key: (Value, bool), make: impl FnOnce() -> String) -> String {
        let known = self.loaded.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let name = make();
            self.loaded.borrow_mut().insert(key, name.clone());
            name
        })
    }

    /// The value as it is kept: the first lane's if it is strided, or all lanes if it is varying.
    pub(super) fn first_of(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        let position = self.position.get();
        if self.hoisted[value.index()] || [0, position].contains(&self.region.defined_at(value)) {
            return self.v(value).to_string();
        }
        let slot = if self.region.is_temporally_divergent(value, position) { 'k' } else { 's' };
        self.cached((value, false), || {
            self.read_slot(&format!("%{slot}{}", value.0), &self.carrier(ty, self.uniformity(value)))
        })
    }

    pub(super) fn lanes_of(&self, value: Value) -> String {
        match self.uniformity(value) {
            Uniformity::Varying => self.first_of(value),
            Uniformity::Strided(step) => {
                self.cached((value, true), || self.strided(&self.first_of(value), self.function.ty(value), step))
            }
        }
    }

    pub(super) fn splat(&self, scalar: &str, ty: Type) -> String {
        let vector = self.vector(ty);
        let first = compute!(self, "insertelement {vector} poison, {} {scalar}, i32 0", type_name(ty));
        compute!(self, "shufflevector {vector} {first}, {vector} poison, {} zeroinitializer", self.vector(Type::I32))
    }

    /// The constant with 0 in its first lane and `step` more in each next one.
    pub(super) fn strides(&self, ty: Type, step: i64) -> String {
        list(ty, (0..self.lanes as i64).map(|lane| ty.signed(lane.wrapping_mul(step) as u64 & ty.mask())))
    }

    pub(super) fn strided(&self, first: &str, ty: Type, step: i64) -> String {
        match ty {
            _ if step == 0 => self.splat(first, ty),
            // Through integers, because LLVM 22's InstCombine makes malformed IR when it merges a `getelementptr` that
            // has a constant vector of offsets with the scalar ones that lead to it.
            Type::Ptr(_) => {
                let address = compute!(self, "ptrtoint ptr {first} to i64");
                let addresses = self.strided(&address, Type::I64, step);
                compute!(self, "inttoptr {} {addresses} to {}", self.vector(Type::I64), self.vector(ty))
            }
            _ => {
                let first = self.splat(first, ty);
                compute!(self, "add {} {first}, {}", self.vector(ty), self.strides(ty, step))
            }
        }
    }

    pub(super) fn negated(&self, mask: &str) -> String {
        compute!(self, "icmp eq {} {mask}, zeroinitializer", self.vector(Type::I1))
    }

    /// The active lanes in which a condition holds.
    pub(super) fn masked(&self, condition: &str) -> String {
        compute!(self, "and {} {condition}, {}", self.vector(Type::I1), self.mask.borrow())
    }

    /// One vector in the active lanes, and another in the rest.
    pub(super) fn where_active(&self, ty: Type, active: &str, otherwise: &str) -> String {
        let [masks, vector] = [Type::I1, ty].map(|ty| self.vector(ty));
        compute!(self, "select {masks} {}, {vector} {active}, {vector} {otherwise}", self.mask.borrow())
    }

    /// Gives a varying value the vector of this name.
    pub(super) fn define(&self, value: Value, name: &str) {
        let vector = self.vector(self.function.ty(value));
        put!(self, "%v{} = bitcast {vector} {name} to {vector}", value.0);
    }

    /// `length` is that of each operand.
    pub(super) fn shuffle(&self, ty: Type, length: usize, [a, b]: [&str; 2], picks: Vec<usize>) -> String {
        let vector = format!("<{length} x {}>", type_name(ty));
        let count = picks.len();
        let picks = list(Type::I32, picks.into_iter());
        compute!(self, "shufflevector {vector} {a}, {vector} {b}, <{count} x i32> {picks}")
    }

    /// Joins a power of two of vectors, each of this length.
    pub(super) fn concatenate(&self, ty: Type, mut length: usize, mut pieces: Vec<String>) -> String {
        while pieces.len() > 1 {
            let join = |pair: &[String]| self.shuffle(ty, length, [&pair[0], &pair[1]], (0..2 * length).collect());
            pieces = pieces.chunks(2).map(join).collect();
            length *= 2;
        }
        pieces.remove(0)
    }

    /// Whether the node being printed always has every lane.
    pub(super) fn has_all_lanes(&self) -> bool {
        self.executable.lanes.full && self.region.flow.waiting[self.position.get()].is_empty()
    }

    pub(super) fn all_lanes(&self) -> String {
        self.with_vector_types(|| self.number(Type::I1, 1))
    }

    pub(super) fn mask_bits(&self, mask: &str) -> String {
        let bits = compute!(self, "bitcast {} {mask} to i{}", self.vector(Type::I1), self.lanes);
        compute!(self, "zext i{} {bits} to i64", self.lanes)
    }

    /// Compares a mask with the empty one.
    pub(super) fn test(&self, mask: &str, predicate: &str) -> String {
        let bits = self.mask_bits(mask);
        compute!(self, "icmp {predicate} i64 {bits}, 0")
    }

    pub(super) fn first_lane(&self, bits: &str) -> String {
        self.declare("i64 @llvm.cttz.i64(i64, i1)");
        compute!(self, "call i64 @llvm.cttz.i64(i64 {bits}, i1 false)")
    }
}

/// A constant vector.
pub fn list(ty: Type, numbers: impl Iterator<Item = impl Display>) -> String {
    format!("<{}>", numbers.map(|number| format!("{} {number}", type_name(ty))).collect::<Vec<_>>().join(", "))
}
