//! Makes a kernel round as badly as a device may, and differently for each seed.
//!
//! This is Monte Carlo arithmetic (Parker, 1997): each inexact operation gets a random error of about the size that
//! OpenCL permits, and the spread of the results over several runs shows how far rounding can move them. The error is
//! a hash of the result, so equal computations stay equal, and uniform branches stay uniform.

use clsan_ir::{
    Binary, Builder, Cast, Collective, Compare, EntityRef, FunctionId, ImageQuery, Inst, MemFlags, Module, Op,
    ReduceOp, RuntimeCall, Space, SyncOp, TexelType, Type, Unary, Value, Variable, VariableId,
};

use crate::emit::rewrite_insts;
use crate::unspecified::reachable;

/// The noise lies between 1 and this, with either sign.
const MAX_NOISE: f64 = 4.0;
/// Units in the last place for each unit of noise. The loosest bound of a math function is 16 ULP.
const LIBRARY_ULPS: f64 = 16.0 / MAX_NOISE;
/// The bound of the `half_` functions is 8192 ULP. The `native_` ones have none, and get the same.
const APPROXIMATE_ULPS: f64 = 8192.0 / MAX_NOISE;
/// Near their zeros, approximate functions have this absolute error, as under `-cl-fast-relaxed-math`.
const APPROXIMATE_ERROR: f64 = 1.0 / 2048.0 / MAX_NOISE;
const HAVE_ABSOLUTE_ERROR: [&str; 6] = ["sin", "cos", "tan", "log", "log2", "log10"];
const EXACT_FUNCTIONS: [&str; 5] = ["fmod", "frexp", "ldexp", "logb", "remainder"];
/// OpenCL leaves the precision of linear filtering open. GPUs keep 8 bits of each weight.
const FILTER_STEP: f64 = 1.0 / 256.0 / MAX_NOISE;
const SAMPLER_IS_NORMALIZED: u64 = 1;
const SAMPLER_IS_LINEAR: u64 = 0x20;

/// What a device may do beyond the usual bounds.
#[derive(Clone, Copy)]
pub struct Latitude<'a> {
    /// Whether a function on `float`, such as `sin`, `sqrt` or `divide`, may stand for its `native_` or `half_` form.
    pub is_approximate: &'a dyn Fn(&str) -> bool,
    /// A subnormal `float` may count as zero.
    pub flushes_subnormals: bool,
}

/// The module with the kernel perturbed, and the variable for its 32-bit seed. `None` if the kernel rounds nothing.
pub fn perturb(module: &Module, entry: FunctionId, latitude: Latitude) -> Option<(Module, VariableId)> {
    let mut functions = reachable(module, entry);
    functions.retain(|id| {
        let function = &module.functions[id.index()];
        function.insts().any(|inst| inst.args.iter().chain(&inst.results).any(|&it| function.ty(it).is_float()))
    });
    if functions.is_empty() {
        return None;
    }
    let mut module = module.clone();
    let variable = module.add_variable(Variable::new("", Space::Global, 4, 4));
    for id in functions {
        let mut seed = None;
        rewrite_insts(&mut module.functions[id.index()], |b, inst, aliases| {
            if !is_affected(b, &inst) {
                return b.push(inst);
            }
            let seed = match seed.filter(|&(block, _)| block == b.block) {
                Some((_, loaded)) => loaded,
                None => seed.insert((b.block, load_seed(b, variable))).1,
            };
            let results = Perturber { b, seed, latitude }.inst(&inst);
            aliases.set_all(&inst.results, &results);
        });
    }
    Some((module, variable))
}

fn load_seed(b: &mut Builder, variable: VariableId) -> Value {
    let address = b.function.add_constant(Type::Ptr(Space::Global), clsan_ir::Constant::Address(variable));
    b.load(MemFlags::aligned(4), address, Type::I32, 1)[0]
}

fn is_affected(b: &Builder, inst: &Inst) -> bool {
    let has_floats = inst.args.first().is_some_and(|&arg| b.ty(arg).is_float());
    match &inst.op {
        Op::Binary(_) | Op::Unary(_) | Op::Compare(_) | Op::MulAdd { .. } | Op::LibCall(_) => has_floats,
        Op::Sync(SyncOp::Collective(_, Collective::Reduce(op) | Collective::InclusiveScan(op)))
        | Op::Sync(SyncOp::Collective(_, Collective::ExclusiveScan(op))) => {
            has_floats && matches!(op, ReduceOp::FAdd | ReduceOp::FMul)
        }
        Op::Cast(Cast::Bitcast) => has_floats,
        Op::RuntimeCall(RuntimeCall::ReadImage(_)) => true,
        _ => false,
    }
}

struct Perturber<'a, 'b> {
    b: &'a mut Builder<'b>,
    seed: Value,
    latitude: Latitude<'a>,
}

impl Perturber<'_, '_> {
    fn inst(&mut self, inst: &Inst) -> Vec<Value> {
        if let Op::Cast(_) = inst.op {
            return vec![self.bits(inst.args[0], self.b.ty(inst.results[0]))];
        }
        let mut args: Vec<Value> = inst.args.iter().map(|&arg| self.flushed(arg)).collect();
        let ty = self.b.ty(inst.results[0]);
        let result = match &inst.op {
            Op::Binary(Binary::FMul) => self.product(args[0], args[1]),
            Op::Binary(Binary::FAdd) => self.sum(args[0], args[1]),
            Op::Binary(Binary::FSub) => {
                let negated = self.b.fneg(args[1]);
                self.sum(args[0], negated)
            }
            Op::MulAdd { .. } => {
                let product = self.product(args[0], args[1]);
                self.sum(product, args[2])
            }
            Op::RuntimeCall(RuntimeCall::ReadImage(texel)) => return self.read_image(*texel, args, inst),
            // Arithmetic on halves may be contracted too. One of their ULP is 8192 of a float's.
            Op::LibCall(name) if &**name == "float_to_half" => {
                let bits = self.b.bitcast(args[0], Type::I32);
                let lost = self.b.binary_imm(Binary::And, bits, 8191);
                let is_inexact = self.b.compare_imm(Compare::Ne, lost, 0);
                args[0] = self.scaled_if(is_inexact, args[0], 8192.0 / 2.0);
                self.b.value(inst.op.clone(), &args, ty)
            }
            // The order of a reduction is open.
            Op::Sync(_) => {
                args[0] = self.scaled(args[0], LIBRARY_ULPS);
                let result = self.b.value(inst.op.clone(), &args, ty);
                self.scaled(result, LIBRARY_ULPS)
            }
            op => {
                let result = self.b.value(op.clone(), &args, ty);
                inexact_function(op).filter(|_| ty.is_float()).map_or(result, |name| self.function(name, result))
            }
        };
        vec![result]
    }

    /// A NaN may have any sign and payload.
    fn bits(&mut self, x: Value, ty: Type) -> Value {
        let b = &mut *self.b;
        let int = b.ty(x).as_int();
        let bits = b.bitcast(x, int);
        let quiet = if int == Type::I32 { f32::NAN.to_bits().into() } else { f64::NAN.to_bits() };
        let payload = b.resize(self.seed, int, true);
        let other = b.binary_imm(Binary::Or, payload, quiet);
        let is_nan = b.is_nan(x);
        let bits = b.select(is_nan, other, bits);
        b.bitcast(bits, ty)
    }

    /// An exact result is the same on every device, however it contracts. So counting in floats is not disturbed.
    fn product(&mut self, x: Value, y: Value) -> Value {
        let product = self.b.binary(Binary::FMul, x, y);
        let negated = self.b.fneg(product);
        let ty = self.b.ty(x);
        let error = self.b.value(Op::MulAdd { fused: true }, &[x, y, negated], ty);
        let is_exact = self.b.is_float_zero(error);
        let is_inexact = self.b.not(is_exact);
        self.scaled_if(is_inexact, product, 1.0)
    }

    fn sum(&mut self, x: Value, y: Value) -> Value {
        let sum = self.b.binary(Binary::FAdd, x, y);
        let [lost_x, lost_y] = [(x, y), (y, x)].map(|(own, other)| {
            let recovered = self.b.binary(Binary::FSub, sum, other);
            self.b.compare(Compare::FNe, recovered, own)
        });
        let is_inexact = self.b.or(lost_x, lost_y);
        self.scaled_if(is_inexact, sum, 1.0)
    }

    fn function(&mut self, name: &str, result: Value) -> Value {
        if self.b.ty(result) != Type::F32 || !(self.latitude.is_approximate)(name) {
            return self.scaled(result, if matches!(name, "divide" | "sqrt") { 1.0 } else { LIBRARY_ULPS });
        }
        let scaled = self.scaled(result, APPROXIMATE_ULPS);
        if !HAVE_ABSOLUTE_ERROR.contains(&name) {
            return scaled;
        }
        let error = self.b.float_like(result, APPROXIMATE_ERROR);
        self.shifted(scaled, error)
    }

    fn read_image(&mut self, texel: TexelType, mut args: Vec<Value>, inst: &Inst) -> Vec<Value> {
        let is_sampled = self.b.ty(args[2]).is_float();
        let [is_linear, is_normalized] = [SAMPLER_IS_LINEAR, SAMPLER_IS_NORMALIZED].map(|flag| {
            let bit = self.b.binary_imm(Binary::And, args[1], if is_sampled { flag } else { 0 });
            self.b.compare_imm(Compare::Ne, bit, 0)
        });
        let zero = self.b.float(Type::F32, 0.0);
        let step = self.b.float(Type::F32, FILTER_STEP);
        let step = self.b.select(is_linear, step, zero);
        let extents = [ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth];
        for (at, query) in (2..).zip(extents).filter(|_| is_sampled) {
            let extent = self.b.runtime_call(RuntimeCall::ImageInfo(query), &args[..1], &[Type::I64])[0];
            let extent = self.b.binary_imm(Binary::UMax, extent, 1);
            let extent = self.b.cast(Cast::UnsignedToFloat, extent, Type::F32);
            let normalized_step = self.b.binary(Binary::FDiv, step, extent);
            let step = self.b.select(is_normalized, normalized_step, step);
            let coordinate = self.scaled_if(is_normalized, args[at], LIBRARY_ULPS);
            args[at] = self.shifted(coordinate, step);
        }
        let types: Vec<_> = inst.results.iter().map(|&result| self.b.ty(result)).collect();
        let color = self.b.emit(inst.op.clone(), &args, &types);
        if !matches!(texel, TexelType::Float | TexelType::Half) {
            return color.to_vec();
        }
        // Other weights round differently, even where all pixels are equal.
        let mut seed = self.seed;
        for &coordinate in &args[2..] {
            let bits = self.b.bitcast(coordinate, Type::I32);
            let mixed = self.b.binary(Binary::Xor, seed, bits);
            let high = self.b.binary_imm(Binary::LShr, mixed, 15);
            let mixed = self.b.binary(Binary::Xor, mixed, high);
            seed = self.b.binary_imm(Binary::Mul, mixed, 0x2c1b_3c6d);
        }
        let converted = |lane| {
            let mut at_coordinates = Perturber { b: &mut *self.b, seed, latitude: self.latitude };
            let filtered = at_coordinates.scaled_if(is_linear, lane, APPROXIMATE_ULPS);
            self.scaled(filtered, 1.0)
        };
        color.into_iter().map(converted).collect()
    }

    /// Flushes a subnormal to zero under every other seed.
    fn flushed(&mut self, x: Value) -> Value {
        if !self.latitude.flushes_subnormals || self.b.ty(x) != Type::F32 {
            return x;
        }
        let magnitude = self.b.unary(Unary::FAbs, x);
        let least = self.b.float_like(x, f32::MIN_POSITIVE.into());
        let is_subnormal = self.b.compare(Compare::FLt, magnitude, least);
        let parity = self.b.binary_imm(Binary::And, self.seed, 1);
        let is_odd = self.b.compare_imm(Compare::Ne, parity, 0);
        let flushes = self.b.and(is_subnormal, is_odd);
        let zero = self.b.signed_like(x, 0.0);
        self.b.select(flushes, zero, x)
    }

    fn noise(&mut self, x: Value) -> Value {
        let b = &mut *self.b;
        let ty = b.ty(x);
        let bits = b.bitcast(x, ty.as_int());
        let mut hash = b.resize(bits, Type::I32, false);
        if ty == Type::F64 {
            let high = b.binary_imm(Binary::LShr, bits, 32);
            let high = b.resize(high, Type::I32, false);
            hash = b.xor(hash, high);
        }
        hash = b.xor(hash, self.seed);
        for factor in [0x85EB_CA6B, 0xC2B2_AE35] {
            let high = b.binary_imm(Binary::LShr, hash, 15);
            hash = b.xor(hash, high);
            hash = b.binary_imm(Binary::Mul, hash, factor);
        }
        let number = b.cast(Cast::SignedToFloat, hash, ty);
        let spread = b.float_binary_imm(Binary::FMul, number, (MAX_NOISE - 1.0) / f64::from(i32::MAX));
        let least = b.signed_like(number, 1.0);
        b.binary(Binary::FAdd, spread, least)
    }

    /// Multiplying keeps zeros and infinities.
    fn scaled(&mut self, x: Value, ulps: f64) -> Value {
        let epsilon = if self.b.ty(x) == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let noise = self.noise(x);
        let error = self.b.float_binary_imm(Binary::FMul, noise, epsilon * ulps);
        let factor = self.b.float_binary_imm(Binary::FAdd, error, 1.0);
        self.b.binary(Binary::FMul, x, factor)
    }

    fn scaled_if(&mut self, condition: Value, x: Value, ulps: f64) -> Value {
        let scaled = self.scaled(x, ulps);
        self.b.select(condition, scaled, x)
    }

    fn shifted(&mut self, x: Value, step: Value) -> Value {
        let noise = self.noise(x);
        self.b.mad(noise, step, x)
    }
}

/// The name in OpenCL C of an operation that need not be correctly rounded.
fn inexact_function(op: &Op) -> Option<&str> {
    match op {
        Op::Binary(Binary::FDiv) => Some("divide"),
        Op::Unary(Unary::Sqrt) => Some("sqrt"),
        Op::LibCall(routine) => {
            let name = routine.strip_suffix("_f32").or(routine.strip_suffix("_f64"));
            name.filter(|name| !EXACT_FUNCTIONS.contains(name))
        }
        _ => None,
    }
}
