//! Turns image functions into plain loads and stores for speculative code, once formats and samplers are known. The results
//! are those of [`Image::read`] and [`Image::write`] bit for bit, and each of their faults deoptimises the launch.

mod pixels;
mod taps;

use std::mem::offset_of;

use clsan_ir::abi::Object;
use clsan_ir::{
    Binary, Builder, Cast, Compare, Constant, ImageQuery, Inst, MemFlags, Op, RuntimeCall, TexelType, Type, Value,
};
use clsan_passes::canonicalise::simplify;
use clsan_passes::emit::{object_field, rewrite_insts};
use clsan_passes::provenance::check_parameter_access;
use clsan_passes::{Mode, PreparedKernel, Sites};
use rustc_hash::FxHashMap;
use taps::Tap;

use super::{Coordinates, Format, Image, ImageKind, Sampler};

/// What specialised code assumes about an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Nothing,
    /// With whether all its bytes are initialised.
    Image(ImageKind, Format, bool),
    Sampler(Sampler),
}

/// `known` and `images` have an entry for each argument. `None` when the kernel has no images.
pub fn specialise(kernel: &PreparedKernel, known: &[Known], images: &[Option<&Image>]) -> Option<PreparedKernel> {
    images.iter().flatten().next()?;
    let mut kernel = kernel.clone();
    let body = &mut kernel.code.body;
    let sites = &mut kernel.code.sites;
    let params = body.params().to_vec();
    // Older versions of clang pass images and samplers as pointers.
    let casts = body.insts().filter(|inst| inst.op == Op::Cast(Cast::Bitcast));
    let casts: FxHashMap<Value, Value> = casts.map(|cast| (cast.results[0], cast.args[0])).collect();
    let source = |value: Value| std::iter::successors(Some(value), |value| casts.get(value).copied()).last();
    let argument = |value: Value| {
        let index = params.iter().position(|&param| Some(param) == source(value))?;
        Some((index as u32, images[index], known[index]))
    };
    rewrite_insts(body, |b, inst, aliases| {
        let results = match (&inst.op, inst.args.first().and_then(|&handle| argument(handle))) {
            (Op::RuntimeCall(runtime_call), Some((index, Some(image), _))) => {
                let sampler = inst.args.get(1).and_then(|&bits| match (b.bits(bits), argument(bits)) {
                    (Some(RuntimeCall::NO_SAMPLER), _) => Some(Sampler::PLAIN),
                    (_, Some((.., Known::Sampler(sampler)))) => Some(sampler),
                    (bits, _) => bits.map(Sampler::from_bits),
                });
                Lowering { b, sites, image, index }.runtime_call(runtime_call, &inst, sampler)
            }
            _ => None,
        };
        match results {
            Some(results) => {
                inst.results.iter().zip(results).for_each(|(&old, new)| aliases.set(old, b.bitcast(new, b.ty(old))))
            }
            None => b.push(inst),
        }
    });
    simplify(body);
    Some(kernel)
}

fn with_float(b: &mut Builder, op: Binary, value: Value, number: impl Into<f64>) -> Value {
    let number = b.float(Type::F32, number.into());
    b.binary(op, value, number)
}

struct Lowering<'a, 'b> {
    b: &'a mut Builder<'b>,
    sites: &'a mut Sites,
    image: &'a Image,
    /// The image's parameter.
    index: u32,
}

impl Lowering<'_, '_> {
    /// `None` keeps the runtime call.
    fn runtime_call(
        &mut self,
        runtime_call: &RuntimeCall,
        inst: &Inst,
        sampler: Option<Sampler>,
    ) -> Option<Vec<Value>> {
        let format = self.image.format;
        match *runtime_call {
            RuntimeCall::ImageInfo(ImageQuery::RowPitch) => Some(vec![self.geometry(3)]),
            RuntimeCall::ImageInfo(query) => Some(vec![match self.image.axis_of(query) {
                Some(axis) => self.geometry(axis),
                None => self.b.i64(self.image.info(query)),
            }]),
            RuntimeCall::ReadImage(texel) | RuntimeCall::WriteImage(texel) if texel.raw_bytes().is_some() => None,
            _ if !pixels::needs_no_libcall(format) => None,
            RuntimeCall::ReadImage(texel) if self.image.region.allocation.is_all_written() => {
                self.read(texel, sampler?, &inst.args[2..])
            }
            RuntimeCall::WriteImage(texel) if self.image.takes(texel) => {
                let taps = (0..self.image.axes()).map(|axis| {
                    let size = self.size(axis);
                    taps::pick(self.b, Sampler::PLAIN, inst.args[1 + axis], size)
                });
                let taps: Vec<Tap> = taps.collect();
                let words = pixels::encode(self.b, format, &inst.args[4..8]);
                let pointer = self.pixel(&taps, Mode::Write);
                self.b.store(MemFlags::UNCHECKED, pointer, &words);
                Some(Vec::new())
            }
            _ => None,
        }
    }

    fn geometry(&mut self, position: usize) -> Value {
        let object = self.b.function.add_constant(Type::RAW_PTR, Constant::Object(self.index));
        object_field(self.b, object, offset_of!(Object, geometry) + 8 * position)
    }

    fn size(&mut self, axis: usize) -> Value {
        let size = self.geometry(axis);
        self.b.resize(size, Type::I32, false)
    }

    fn pixel(&mut self, taps: &[Tap], mode: Mode) -> Value {
        let bytes = self.image.pixel_size() as u64;
        let mut offset = self.b.i64(0);
        for (axis, tap) in taps.iter().enumerate() {
            let step = if axis == 0 { self.b.i64(bytes) } else { self.geometry(2 + axis) };
            let index = self.b.resize(tap.index, Type::I64, true);
            let part = self.b.mul(index, step);
            offset = self.b.add(offset, part);
        }
        check_parameter_access(self.b, self.sites, self.index, offset, mode, bytes)
    }

    /// The bits of the colour's lanes.
    fn color(&mut self, taps: &[Tap]) -> Vec<Value> {
        let format = self.image.format;
        let pointer = self.pixel(taps, Mode::Read);
        let (ty, count) = pixels::words(format);
        let words = self.b.load(MemFlags::UNCHECKED, pointer, ty, count);
        let inside = taps.iter().fold(self.b.bool(true), |inside, tap| self.b.and(inside, tap.inside));
        let lanes = pixels::decode(self.b, format, &words).into_iter().zip(format.border());
        lanes
            .map(|(lane, border)| {
                let border = self.b.int(Type::I32, border.into());
                self.b.select(inside, lane, border)
            })
            .collect()
    }

    fn read(&mut self, texel: TexelType, sampler: Sampler, at: &[Value]) -> Option<Vec<Value>> {
        let is_float = self.b.ty(at[0]).is_float();
        let sample = if is_float { Coordinates::Float([0.0; 3]) } else { Coordinates::Int([0; 3]) };
        if self.image.mismatch(sampler, sample, texel).is_some() {
            return None;
        }
        let axes = (0..self.image.axes()).map(|axis| {
            let size = self.size(axis);
            taps::along(self.b, sampler, at[axis], size, self.image.layer_axis() == Some(axis))
        });
        let axes: Vec<Vec<Tap>> = axes.collect();
        let corners = axes.iter().fold(vec![Vec::new()], |corners: Vec<Vec<Tap>>, taps| {
            taps.iter().flat_map(|&tap| corners.iter().map(move |corner| [&corner[..], &[tap]].concat())).collect()
        });
        if !sampler.linear {
            return Some(self.color(&corners[0]));
        }
        let zero = self.b.float(Type::F64, 0.0);
        let mut sums = [zero; 4];
        for corner in corners {
            let weights: Vec<Value> =
                corner.iter().map(|tap| self.b.cast(Cast::Float, tap.weight, Type::F64)).collect();
            let weight = weights.into_iter().reduce(|product, weight| self.b.binary(Binary::FMul, product, weight))?;
            let has_weight = self.b.compare(Compare::FLt, zero, weight);
            for (sum, lane) in sums.iter_mut().zip(self.color(&corner)) {
                let b = &mut *self.b;
                let lane = b.bitcast(lane, Type::F32);
                let lane = b.cast(Cast::Float, lane, Type::F64);
                let share = b.binary(Binary::FMul, weight, lane);
                let more = b.binary(Binary::FAdd, *sum, share);
                *sum = b.select(has_weight, more, *sum);
            }
        }
        Some(sums.map(|sum| self.b.cast(Cast::Float, sum, Type::F32)).to_vec())
    }
}
