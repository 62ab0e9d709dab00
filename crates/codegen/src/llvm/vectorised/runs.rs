//! Accesses whose lanes lie close together: one masked access for all, and shuffles that sort the elements.

use clsan_ir::Type;

use super::VectorPrinter;
use crate::llvm::type_name;

pub(super) struct Run {
    /// The address of lane 0.
    pub first: String,
    pub ty: Type,
    /// Elements from one lane to the next.
    pub stride: isize,
    pub mask: String,
}

impl Run {
    fn step(&self) -> usize {
        self.stride.unsigned_abs()
    }

    /// A lane's rank by address, which is also the lane that has this rank.
    fn rank(&self, lane: usize, lanes: usize) -> usize {
        if self.stride < 0 { lanes - 1 - lane } else { lane }
    }
}

impl VectorPrinter<'_> {
    /// Returns a vector for each of the `count` elements that a lane loads.
    pub(super) fn load_run(&self, run: &Run, count: usize) -> Vec<String> {
        let step = run.step();
        let length = step * self.lanes;
        let vector = format!("<{length} x {}>", type_name(run.ty));
        let flags = format!("<{length} x i1>");
        let name = format!("@llvm.masked.load.{}.p0", self.suffix(run.ty, length));
        self.declare(format!("{vector} {name}(ptr, i32, {flags}, {vector})"));
        let mut loaded = Vec::new();
        for first in (0..count).step_by(step) {
            let used = step.min(count - first);
            let (start, mask) = self.part_of(run, first, used);
            let all =
                compute!(self, "call {vector} {name}(ptr {start}, i32 1, {flags} {mask}, {vector} zeroinitializer)");
            for index in 0..used {
                let picks = (0..self.lanes).map(|lane| run.rank(lane, self.lanes) * step + index);
                loaded.push(self.shuffle(run.ty, length, [&all, "poison"], picks.collect()));
            }
        }
        loaded
    }

    pub(super) fn store_run(&self, run: &Run, vectors: &[String]) {
        let step = run.step();
        let length = step * self.lanes;
        let vector = format!("<{length} x {}>", type_name(run.ty));
        let flags = format!("<{length} x i1>");
        let name = format!("@llvm.masked.store.{}.p0", self.suffix(run.ty, length));
        self.declare(format!("void {name}({vector}, ptr, i32, {flags})"));
        for (part, vectors) in vectors.chunks(step).enumerate() {
            let mut pieces = vectors.to_vec();
            pieces.resize(vectors.len().next_power_of_two(), "zeroinitializer".into());
            let joined_length = pieces.len() * self.lanes;
            let joined = self.concatenate(run.ty, self.lanes, pieces);
            let pick = |at: usize| (at % step).min(vectors.len() - 1) * self.lanes + run.rank(at / step, self.lanes);
            let all = self.shuffle(run.ty, joined_length, [&joined, "poison"], (0..length).map(pick).collect());
            let (start, mask) = self.part_of(run, part * step, vectors.len());
            put!(self, "call void {name}({vector} {all}, ptr {start}, i32 1, {flags} {mask})");
        }
    }

    /// The start and the mask of the access to `used` elements of each lane, from the lane's element `first` on.
    fn part_of(&self, run: &Run, first: usize, used: usize) -> (String, String) {
        let step = run.step();
        let lowest = run.rank(0, self.lanes) as isize * run.stride;
        let start =
            compute!(self, "getelementptr {}, ptr {}, i64 {}", type_name(run.ty), run.first, lowest + first as isize);
        let pick = |at: usize| if at % step < used { run.rank(at / step, self.lanes) } else { self.lanes };
        let picks = (0..step * self.lanes).map(pick).collect();
        (start, self.shuffle(Type::I1, self.lanes, [&run.mask, "zeroinitializer"], picks))
    }
}
