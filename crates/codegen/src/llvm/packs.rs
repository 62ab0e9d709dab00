//! Prints [`clsan_passes::vectorise::packs`] and long accesses as vectors, in code that runs one work-item at a time.
//!
//! Each vector is built from its elements and taken apart again. LLVM removes both where one pack feeds another.

use clsan_ir::{Inst, MemFlags, Type, Value};
use clsan_passes::vectorise::packs::MIN_ELEMENTS;

use super::printer::Printer;
use super::type_name;

/// ESIMD has accesses of hundreds of elements.
const MAX_MOVED: usize = 16;

impl Printer<'_> {
    /// Unoptimised, LLVM is slow on vectors.
    pub fn prints_packs(&self) -> bool {
        self.declarations.is_optimised && self.executable.plan.is_none()
    }

    pub fn vector_type(&self, elements: &[Value]) -> String {
        format!("<{} x {}>", elements.len(), type_name(self.function.ty(elements[0])))
    }

    pub fn insert_elements(&self, elements: &[Value]) -> String {
        let ty = self.vector_type(elements);
        elements.iter().enumerate().fold("poison".to_owned(), |vector, (index, &element)| {
            compute!(self, "insertelement {ty} {vector}, {:#}, i32 {index}", self.v(element))
        })
    }

    pub fn extract_elements(&self, vector: &str, elements: &[Value]) {
        let ty = self.vector_type(elements);
        for (index, &element) in elements.iter().enumerate() {
            put!(self, "{} = extractelement {ty} {vector}, i32 {index}", self.v(element));
        }
    }

    pub fn pack(&self, pack: &[Inst]) {
        let first = &pack[0];
        let operands = first.args.iter().enumerate().map(|(position, &arg)| {
            (arg, self.insert_elements(&pack.iter().map(|inst| inst.args[position]).collect::<Vec<_>>()))
        });
        let result = self.fresh();
        let names = operands.chain([(first.results[0], result.clone())]).collect();
        self.with_names(names, || self.with_width(pack.len(), || self.inst(first)));
        self.extract_elements(&result, &pack.iter().map(|inst| inst.results[0]).collect::<Vec<_>>());
    }

    pub fn moves_vectors(&self, access: MemFlags, elements: &[Value]) -> bool {
        self.prints_packs()
            && elements.len() >= MIN_ELEMENTS
            && !access.volatile
            && self.function.ty(elements[0]) != Type::I1
    }

    /// The address and the elements of each vector of an access.
    fn vectors<'v>(&self, pointer: Value, elements: &'v [Value]) -> Vec<(String, &'v [Value])> {
        let ty = self.ty(elements[0]);
        let vectors = elements.chunks(MAX_MOVED).enumerate().map(|(index, elements)| {
            (compute!(self, "getelementptr {ty}, {:#}, i64 {}", self.v(pointer), index * MAX_MOVED), elements)
        });
        vectors.collect()
    }

    pub fn load_vectors(&self, pointer: Value, elements: &[Value]) {
        for (address, elements) in self.vectors(pointer, elements) {
            let vector = compute!(self, "load {}, ptr {address}, align 1", self.vector_type(elements));
            self.extract_elements(&vector, elements);
        }
    }

    pub fn store_vectors(&self, pointer: Value, elements: &[Value]) {
        for (address, elements) in self.vectors(pointer, elements) {
            let vector = self.insert_elements(elements);
            put!(self, "store {} {vector}, ptr {address}, align 1", self.vector_type(elements));
        }
    }
}
