//! Loads and stores for the active lanes: one masked access where their addresses are close, else a gather or a
//! scatter.

use clsan_ir::{Type, Value};
use clsan_passes::vectorise::Uniformity;

use super::VectorPrinter;
use super::values::list;
use crate::llvm::type_name;

/// The strides, in elements, for which one masked access and shuffles beat a gather.
const STRIDES: [usize; 5] = [1, 2, 3, 4, 8];

impl VectorPrinter<'_> {
    fn stride(&self, pointer: Value, ty: Type, count: usize) -> Option<usize> {
        let Uniformity::Strided(step) = self.uniformity(pointer) else { return None };
        STRIDES.into_iter().find(|&stride| stride as i64 * ty.bytes() as i64 == step && stride <= 4 * count)
    }

    pub(super) fn load(&self, pointer: Value, results: &[Value]) {
        let ty = self.function.ty(results[0]);
        let [vector, pointers, masks] = [ty, Type::RAW_PTR, Type::I1].map(|ty| self.vector(ty));
        let Some(stride) = self.stride(pointer, ty, results.len()) else {
            for (index, result) in results.iter().enumerate() {
                let (name, operands) = self.scattered("gather", pointer, ty, index);
                self.declare(format!("{vector} {name}({pointers}, i32, {masks}, {vector})"));
                put!(self, "%v{} = call {vector} {name}({operands}, {vector} zeroinitializer)", result.0);
            }
            return;
        };
        let length = stride * self.lanes;
        let run = format!("<{length} x {}>", type_name(ty));
        let flags = format!("<{length} x i1>");
        let name = format!("@llvm.masked.load.{}.p0", self.suffix(ty, length));
        self.declare(format!("{run} {name}(ptr, i32, {flags}, {run})"));
        for (part, results) in results.chunks(stride).enumerate() {
            let (start, mask) = self.run_at(pointer, ty, part * stride, stride, results.len());
            let all = compute!(self, "call {run} {name}(ptr {start}, i32 1, {flags} {mask}, {run} zeroinitializer)");
            for (index, result) in results.iter().enumerate() {
                let picks = list(Type::I32, (0..self.lanes).map(|lane| lane * stride + index));
                let indices = self.vector(Type::I32);
                put!(self, "%v{} = shufflevector {run} {all}, {run} poison, {indices} {picks}", result.0);
            }
        }
    }

    pub(super) fn store(&self, pointer: Value, values: &[Value]) {
        let ty = self.function.ty(values[0]);
        let [vector, pointers, masks] = [ty, Type::RAW_PTR, Type::I1].map(|ty| self.vector(ty));
        let Some(stride) = self.stride(pointer, ty, values.len()) else {
            for (index, &value) in values.iter().enumerate() {
                let lanes = self.lanes_of(value);
                let (name, operands) = self.scattered("scatter", pointer, ty, index);
                self.declare(format!("void {name}({vector}, {pointers}, i32, {masks})"));
                put!(self, "call void {name}({vector} {lanes}, {operands})");
            }
            return;
        };
        for (part, values) in values.chunks(stride).enumerate() {
            // Concatenate the values' vectors, then shuffle so that each lane's values are adjacent.
            let mut pieces: Vec<String> = values.iter().map(|&value| self.lanes_of(value)).collect();
            pieces.resize(values.len().next_power_of_two(), "zeroinitializer".into());
            let mut length = self.lanes;
            while pieces.len() > 1 {
                let concatenate =
                    |pair: &[String]| self.shuffle(ty, length, [&pair[0], &pair[1]], (0..2 * length).collect());
                pieces = pieces.chunks(2).map(concatenate).collect();
                length *= 2;
            }
            let picks =
                (0..stride * self.lanes).map(|at| (at % stride).min(values.len() - 1) * self.lanes + at / stride);
            let all = self.shuffle(ty, length, [&pieces[0], "poison"], picks.collect());
            let (start, mask) = self.run_at(pointer, ty, part * stride, stride, values.len());
            self.store_run(&start, ty, stride * self.lanes, &all, &mask);
        }
    }

    pub(super) fn store_run(&self, start: &str, ty: Type, length: usize, values: &str, mask: &str) {
        let run = format!("<{length} x {}>", type_name(ty));
        let flags = format!("<{length} x i1>");
        let name = format!("@llvm.masked.store.{}.p0", self.suffix(ty, length));
        self.declare(format!("void {name}({run}, ptr, i32, {flags})"));
        put!(self, "call void {name}({run} {values}, ptr {start}, i32 1, {flags} {mask})");
    }

    fn shuffle(&self, ty: Type, length: usize, [a, b]: [&str; 2], picks: Vec<usize>) -> String {
        let vector = format!("<{length} x {}>", type_name(ty));
        let count = picks.len();
        let picks = list(Type::I32, picks.into_iter());
        compute!(self, "shufflevector {vector} {a}, {vector} {b}, <{count} x i32> {picks}")
    }

    /// The start and the mask of a run that has `used` elements of each lane, from the lane's element `first` on.
    fn run_at(&self, pointer: Value, ty: Type, first: usize, stride: usize, used: usize) -> (String, String) {
        let base = self.first_of(pointer);
        let start = compute!(self, "getelementptr {}, ptr {base}, i64 {first}", type_name(ty));
        let picks = (0..stride * self.lanes).map(|at| if at % stride < used { at / stride } else { self.lanes });
        (start, self.shuffle(Type::I1, self.lanes, [&self.mask.borrow(), "zeroinitializer"], picks.collect()))
    }

    /// The name of a gather or scatter, and its addresses, alignment and mask.
    fn scattered(&self, action: &str, pointer: Value, ty: Type, index: usize) -> (String, String) {
        let pointers = self.vector(Type::RAW_PTR);
        let starts = self.lanes_of(pointer);
        let addresses = compute!(self, "getelementptr {}, {pointers} {starts}, i64 {index}", type_name(ty));
        let name = format!("@llvm.masked.{action}.{}.v{}p0", self.suffix(ty, self.lanes), self.lanes);
        (name, format!("{pointers} {addresses}, i32 1, {} {}", self.vector(Type::I1), self.mask.borrow()))
    }
}
