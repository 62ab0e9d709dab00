//! Loads and stores for the running lanes: one masked run of memory where their addresses are close, else a gather
//! or a scatter.

use clsan_ir::{Type, Value};
use clsan_passes::vectorise::Uniformity;

use super::WidePrinter;
use super::values::list;
use crate::llvm::type_name;

/// The distances between lanes, in elements, for which one run and shuffles beat a gather.
const SPACINGS: [usize; 5] = [1, 2, 3, 4, 8];

impl WidePrinter<'_> {
    fn spacing(&self, pointer: Value, ty: Type, count: usize) -> Option<usize> {
        let Uniformity::Step(step) = self.shape(pointer) else { return None };
        SPACINGS.into_iter().find(|&spacing| spacing as i64 * ty.bytes() as i64 == step && spacing <= 4 * count)
    }

    pub(super) fn load(&self, pointer: Value, results: &[Value]) {
        let ty = self.function.ty(results[0]);
        let vector = self.vector(self.function.ty(results[0]));
        let Some(spacing) = self.spacing(pointer, ty, results.len()) else {
            for (index, result) in results.iter().enumerate() {
                let (name, operands) = self.scattered("gather", pointer, ty, index);
                self.declare(format!(
                    "{vector} {name}({}, i32, {}, {vector})",
                    self.vector(Type::RAW_PTR),
                    self.vector(Type::I1)
                ));
                put!(self, "%v{} = call {vector} {name}({operands}, {vector} zeroinitializer)", result.0);
            }
            return;
        };
        let length = spacing * self.lanes;
        let run = format!("<{length} x {}>", type_name(ty));
        let flags = format!("<{length} x i1>");
        let name = format!("@llvm.masked.load.{}.p0", self.suffix(ty, length));
        self.declare(format!("{run} {name}(ptr, i32, {flags}, {run})"));
        for (part, results) in results.chunks(spacing).enumerate() {
            let (start, mask) = self.run_at(pointer, ty, part * spacing, spacing, results.len());
            let all = self
                .compute(format_args!("call {run} {name}(ptr {start}, i32 1, {flags} {mask}, {run} zeroinitializer)"));
            for (index, result) in results.iter().enumerate() {
                let picks = list(Type::I32, (0..self.lanes).map(|lane| lane * spacing + index));
                put!(
                    self,
                    "%v{} = shufflevector {run} {all}, {run} poison, {} {picks}",
                    result.0,
                    self.vector(Type::I32)
                );
            }
        }
    }

    pub(super) fn store(&self, pointer: Value, values: &[Value]) {
        let ty = self.function.ty(values[0]);
        let vector = self.vector(self.function.ty(values[0]));
        let Some(spacing) = self.spacing(pointer, ty, values.len()) else {
            for (index, &value) in values.iter().enumerate() {
                let lanes = self.lanes_of(value);
                let (name, operands) = self.scattered("scatter", pointer, ty, index);
                self.declare(format!(
                    "void {name}({vector}, {}, i32, {})",
                    self.vector(Type::RAW_PTR),
                    self.vector(Type::I1)
                ));
                put!(self, "call void {name}({vector} {lanes}, {operands})");
            }
            return;
        };
        for (part, values) in values.chunks(spacing).enumerate() {
            // One value's lanes after another's, then each lane's values side by side.
            let mut pieces: Vec<String> = values.iter().map(|&value| self.lanes_of(value)).collect();
            pieces.resize(values.len().next_power_of_two(), "zeroinitializer".into());
            let mut length = self.lanes;
            while pieces.len() > 1 {
                pieces = pieces
                    .chunks(2)
                    .map(|pair| self.shuffle(ty, length, [&pair[0], &pair[1]], (0..2 * length).collect()))
                    .collect();
                length *= 2;
            }
            let picks =
                (0..spacing * self.lanes).map(|at| (at % spacing).min(values.len() - 1) * self.lanes + at / spacing);
            let all = self.shuffle(ty, length, [&pieces[0], "poison"], picks.collect());
            let (start, mask) = self.run_at(pointer, ty, part * spacing, spacing, values.len());
            self.store_run(&start, ty, spacing * self.lanes, &all, &mask);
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
        self.compute(format_args!(
            "shufflevector {vector} {a}, {vector} {b}, <{count} x i32> {}",
            list(Type::I32, picks.into_iter())
        ))
    }

    /// The start and the mask of a run that has `used` elements of each lane, from the lane's element `first` on.
    fn run_at(&self, pointer: Value, ty: Type, first: usize, spacing: usize, used: usize) -> (String, String) {
        let base = self.first_of(pointer);
        let start = self.compute(format_args!("getelementptr {}, ptr {base}, i64 {first}", type_name(ty)));
        let picks = (0..spacing * self.lanes).map(|at| if at % spacing < used { at / spacing } else { self.lanes });
        (start, self.shuffle(Type::I1, self.lanes, [&self.mask.borrow(), "zeroinitializer"], picks.collect()))
    }

    /// The name of a gather or scatter, and its addresses, alignment and mask.
    fn scattered(&self, action: &str, pointer: Value, ty: Type, index: usize) -> (String, String) {
        let pointers = self.vector(Type::RAW_PTR);
        let starts = self.lanes_of(pointer);
        let addresses = self.compute(format_args!("getelementptr {}, {pointers} {starts}, i64 {index}", type_name(ty)));
        let name = format!("@llvm.masked.{action}.{}.v{}p0", self.suffix(ty, self.lanes), self.lanes);
        (name, format!("{pointers} {addresses}, i32 1, {} {}", self.vector(Type::I1), self.mask.borrow()))
    }
}
