//! Chooses the form of each load and store: [runs](super::runs) where the lanes' addresses are close, else
//! [gathers](super::gathers). Where that is known only at run time, a test picks one.

use clsan_ir::{Type, Value};
use clsan_passes::vectorise::Uniformity;

use super::VectorPrinter;
use super::runs::Run;

/// The strides, in elements, for which one masked access and shuffles beat a gather.
const STRIDES: [usize; 5] = [1, 2, 3, 4, 8];

/// The vectors that an access has loaded, one for each element.
type Loaded = Vec<String>;

impl VectorPrinter<'_> {
    pub(super) fn load(&self, pointer: Value, results: &[Value]) {
        let ty = self.function.ty(results[0]);
        let count = results.len();
        let as_run = |run: &Run| self.load_run(run, count);
        let loaded = self.access(pointer, ty, count, as_run, || self.gather(pointer, ty, count));
        results.iter().zip(loaded).for_each(|(&result, name)| self.define(result, &name));
    }

    pub(super) fn store(&self, pointer: Value, values: &[Value]) {
        let ty = self.function.ty(values[0]);
        let vectors: Vec<String> = values.iter().map(|&value| self.lanes_of(value)).collect();
        let as_run = |run: &Run| {
            self.store_run(run, &vectors);
            Loaded::new()
        };
        let as_scatter = || {
            self.scatter(pointer, ty, &vectors);
            Loaded::new()
        };
        self.access(pointer, ty, values.len(), as_run, as_scatter);
    }

    fn access(
        &self,
        pointer: Value,
        ty: Type,
        count: usize,
        as_run: impl Fn(&Run) -> Loaded,
        by_lane: impl FnOnce() -> Loaded,
    ) -> Loaded {
        let mask = self.mask.borrow().clone();
        let run = |first: &str, stride, mask: String| as_run(&Run { first: first.into(), ty, stride, mask });
        if let Some(stride) = self.stride(pointer, ty, count) {
            let first = self.first_of(pointer);
            let masked = || run(&first, stride, mask.clone());
            // AVX2 has no masked access to bytes or shorts, and AMD's processors are slow at the others.
            let is_mask_cheap = self.executable.lanes.has_mask_registers || self.has_all_lanes();
            if is_mask_cheap || !self.has_fast_paths {
                return masked();
            }
            return self.either(&self.is_full(&mask), ty, || run(&first, stride, self.all_lanes()), masked);
        }
        if count > 1 || !self.has_fast_paths || !self.region.may_be_consecutive(pointer, self.position.get()) {
            return by_lane();
        }
        let (first, matches) = self.test_consecutive(pointer, ty);
        let matches = self.masked(&matches);
        self.either(&self.is_full(&matches), ty, || run(&first, 1, self.all_lanes()), by_lane)
    }

    /// In elements, and negative if the addresses fall.
    fn stride(&self, pointer: Value, ty: Type, count: usize) -> Option<isize> {
        let Uniformity::Strided(step) = self.uniformity(pointer) else { return None };
        let fits = |&stride: &usize| stride as u64 * ty.bytes() == step.unsigned_abs() && stride <= 4 * count;
        STRIDES.into_iter().find(fits).map(|stride| stride as isize * step.signum() as isize)
    }

    fn is_full(&self, mask: &str) -> String {
        let bits = self.mask_bits(mask);
        compute!(self, "icmp eq i64 {bits}, {}", (1u64 << self.lanes) - 1)
    }

    /// Prints two forms of an access, and merges what they load.
    fn either(
        &self,
        condition: &str,
        ty: Type,
        then: impl FnOnce() -> Loaded,
        otherwise: impl FnOnce() -> Loaded,
    ) -> Loaded {
        let [first, second, after] = [(); 3].map(|()| self.fresh());
        put!(self, "br i1 {condition}, label {first}, label {second}");
        let end = |loaded: Loaded| {
            put!(self, "br label {after}");
            (loaded, self.label.take())
        };
        self.start_block(&first);
        let (these, from_first) = end(self.on_one_path(then));
        self.start_block(&second);
        let (those, from_second) = end(self.on_one_path(otherwise));
        self.start_block(&after);
        let merge = |(a, b)| compute!(self, "phi {} [{a}, {from_first}], [{b}, {from_second}]", self.vector(ty));
        these.iter().zip(&those).map(merge).collect()
    }
}
