//! The LLVM intrinsics that clang emits for operators and for `__builtin_` functions.

use clsan_ir::{Binary, Builder, Cast, Compare, RuntimeCall, Type, Value};

use super::bit_field::reverse;
use super::call::{lanewise, shared_scalar, zip_lanes};
use super::float::{fraction_bits, infinity_bits, on_floats};
use super::integer::{funnel_shift, sign_mask};
use super::math::two_results;
use super::relational::is_within;
use super::{Argument, Call, Lanes, Scalar, SourceType, expand_call};

/// Whether an intrinsic takes a lane as signed, unsigned or floating-point.
type Signedness = fn(Type) -> Scalar;

const FLOAT: Signedness = Scalar::float_or_signed;

/// Intrinsics that are a builtin under another name. Most of the float ones need no entry, having the same name.
const ALIASES: &[(&str, &str, Signedness)] = &[
    ("fmuladd", "mad", FLOAT),
    ("maxnum", "fmax", FLOAT),
    ("minnum", "fmin", FLOAT),
    ("maximumnum", "fmax", FLOAT),
    ("minimumnum", "fmin", FLOAT),
    ("nearbyint", "rint", FLOAT),
    ("roundeven", "rint", FLOAT),
    ("powi", "pown", FLOAT),
    ("abs", "abs", Scalar::Signed),
    ("smax", "max", Scalar::Signed),
    ("smin", "min", Scalar::Signed),
    ("sadd.sat", "add_sat", Scalar::Signed),
    ("ssub.sat", "sub_sat", Scalar::Signed),
    ("umax", "max", Scalar::Unsigned),
    ("umin", "min", Scalar::Unsigned),
    ("uadd.sat", "add_sat", Scalar::Unsigned),
    ("usub.sat", "sub_sat", Scalar::Unsigned),
    ("bitreverse", "bit_reverse", Scalar::Unsigned),
    ("ctlz", "clz", Scalar::Unsigned),
    ("cttz", "ctz", Scalar::Unsigned),
    ("ctpop", "popcount", Scalar::Unsigned),
];

/// `name` is what follows `llvm.`.
pub fn expand(b: &mut Builder, name: &str, args: &[Vec<Value>], result: &[Type]) -> Option<Lanes> {
    let name = without_types(name);
    if let Some(&(_, builtin, signedness)) = ALIASES.iter().find(|alias| alias.0 == name) {
        // A flag at the end only allows poison, and the IR has none.
        let operands = if matches!(name, "abs" | "ctlz" | "cttz") { args.get(..1)? } else { args };
        return as_builtin(b, builtin, signedness, operands, result);
    }
    if let Some(op) = name.strip_suffix(".with.overflow") {
        return with_overflow(b, op, &typed(b, Scalar::Unsigned, args)?);
    }
    if let Some(op) = name.strip_prefix("vector.reduce.") {
        return reduce(b, op, args);
    }
    match name {
        "assume" | "donothing" | "sideeffect" | "prefetch" | "fake.use" | "var.annotation" => Some(Vec::new()),
        "invariant.end" | "stackrestore" | "experimental.noalias.scope.decl" => Some(Vec::new()),
        "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" => args.first().cloned(),
        "canonicalize" | "arithmetic.fence" => args.first().cloned(),
        "is.constant" | "invariant.start" | "stacksave" => Some(result.iter().map(|&ty| b.int(ty, 0)).collect()),
        "objectsize" => {
            let wants_least = b.bits(*args.get(1)?.first()?)? != 0;
            Some(vec![b.int(*result.first()?, if wants_least { 0 } else { u64::MAX })])
        }
        "trap" | "debugtrap" | "ubsantrap" => {
            Some(b.runtime_call(RuntimeCall::Trap("`__builtin_trap`".into()), &[], &[]).to_vec())
        }
        "bswap" | "fshl" | "fshr" => {
            let args = typed(b, Scalar::Unsigned, args)?;
            shared_scalar(&args)?;
            lanewise(&args, |row| move_bits(b, name, row))
        }
        _ => float_intrinsic(b, name, args, result),
    }
}

/// Drops the types that an overloaded intrinsic's name ends with, as in `powi.v4f32.i32`.
fn without_types(mut name: &str) -> &str {
    while let Some((stem, last)) = name.rsplit_once('.')
        && last.contains(|c: char| c.is_ascii_digit())
    {
        name = stem;
    }
    name
}

fn typed<'a>(b: &Builder, signedness: Signedness, args: &'a [Vec<Value>]) -> Option<Vec<Argument<'a>>> {
    let argument = |lanes: &'a Vec<Value>| {
        let ty = SourceType::Number(signedness(b.ty(*lanes.first()?)), lanes.len());
        Some(Argument { ty, lanes }).filter(|arg| arg.is_consistent(b))
    };
    args.iter().map(argument).collect()
}

/// Expands the builtin `name` for arguments that have only the IR's types.
pub fn as_builtin(
    b: &mut Builder,
    name: &str,
    signedness: Signedness,
    args: &[Vec<Value>],
    result: &[Type],
) -> Option<Lanes> {
    expand_call(b, &Call { name, args: &typed(b, signedness, args)?, result })
}

fn float_intrinsic(b: &mut Builder, name: &str, lanes: &[Vec<Value>], result: &[Type]) -> Option<Lanes> {
    let args = typed(b, FLOAT, lanes)?;
    let ty = args.first()?.float()?.ty();
    let to_integer = |b: &mut Builder, cast: Cast, numbers: &[Value]| {
        let integer = |(&number, &ty): (&Value, &Type)| {
            let number = b.widen(number);
            ty.is_int().then(|| b.cast(cast, number, ty))
        };
        numbers.iter().zip(result).map(integer).collect()
    };
    match name {
        "frexp" | "modf" | "sincos" => two_results(b, name, &args).map(|(first, second)| [first, second].concat()),
        "maximum" | "minimum" if args.len() == 2 => on_floats(b, &args, |b, row| {
            let picked = b.binary(if name == "maximum" { Binary::FMax } else { Binary::FMin }, row[0], row[1]);
            let unordered = b.compare(Compare::FUnordered, row[0], row[1]);
            let nan = b.float_like(picked, f64::NAN);
            Some(b.select(unordered, nan, picked))
        }),
        "is.fpclass" => {
            let classes = b.bits(args.get(1)?.lanes[0])?;
            lanewise(&args[..1], |row| Some(is_in_class(b, row[0], classes)))
        }
        "fptosi.sat" => to_integer(b, Cast::FloatToSignedSat, &lanes[0]),
        "fptoui.sat" => to_integer(b, Cast::FloatToUnsignedSat, &lanes[0]),
        "lround" | "llround" | "lrint" | "llrint" => {
            let whole = as_builtin(b, name.trim_start_matches('l'), FLOAT, lanes, &vec![ty; result.len()])?;
            to_integer(b, Cast::FloatToSigned, &whole)
        }
        _ => expand_call(b, &Call { name, args: &args, result }),
    }
}

/// `classes` has LLVM's bits: two for NaNs, then one for each class from minus to plus infinity.
fn is_in_class(b: &mut Builder, x: Value, classes: u64) -> Value {
    let ty = b.ty(x);
    let infinity = infinity_bits(ty);
    let normal = 1 << fraction_bits(ty);
    let sign = (ty.mask() >> 1) + 1;
    let bits = b.bitcast(x, ty.as_int());
    let magnitude = b.binary_imm(Binary::And, bits, sign - 1);
    let nans = [infinity + 1..infinity + normal / 2, infinity + normal / 2..sign].map(|range| (magnitude, range));
    let positive = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
    let negative = positive.iter().rev().map(|range| (bits, sign + range.start..sign + range.end));
    let all = nans.into_iter().chain(negative).chain(positive.iter().map(|range| (bits, range.clone())));
    let none = b.bool(false);
    all.enumerate().filter(|(class, _)| classes >> class & 1 != 0).fold(none, |so_far, (_, (value, range))| {
        let within = is_within(b, value, range);
        b.or(so_far, within)
    })
}

fn move_bits(b: &mut Builder, name: &str, row: &[Value]) -> Option<Value> {
    Some(match (name, row) {
        ("bswap", &[x]) => reverse(b, x, 8),
        ("fshl", &[high, low, count]) => funnel_shift(b, Binary::Shl, high, low, count),
        ("fshr", &[high, low, count]) => funnel_shift(b, Binary::LShr, low, high, count),
        _ => return None,
    })
}

/// Gives the lanes of the result, then a flag for each.
fn with_overflow(b: &mut Builder, operation: &str, args: &[Argument]) -> Option<Lanes> {
    shared_scalar(args)?;
    let lane = |row: Lanes| {
        let [x, y] = row[..] else { return None };
        let wrapped = b.binary(Binary::from_name(operation.get(1..)?)?, x, y);
        let (actual, expected) = match operation {
            "sadd" => (b.binary(Binary::SAddSat, x, y), wrapped),
            "uadd" => (b.binary(Binary::UAddSat, x, y), wrapped),
            "ssub" => (b.binary(Binary::SSubSat, x, y), wrapped),
            "usub" => (b.binary(Binary::USubSat, x, y), wrapped),
            "smul" => (b.binary(Binary::SMulHi, x, y), sign_mask(b, wrapped)),
            "umul" => (b.binary(Binary::UMulHi, x, y), b.int(b.ty(x), 0)),
            _ => return None,
        };
        Some((wrapped, b.compare(Compare::Ne, actual, expected)))
    };
    let (results, flags): (Lanes, Lanes) = zip_lanes(args)?.into_iter().map(lane).collect::<Option<_>>()?;
    Some([results, flags].concat())
}

/// The float sum and product take a starting value before the vector.
fn reduce(b: &mut Builder, operation: &str, args: &[Vec<Value>]) -> Option<Lanes> {
    let op = Binary::from_name(operation)?;
    let lanes = args.concat();
    let ty = b.ty(*lanes.first()?);
    let on_floats = operation.starts_with('f');
    let fits = if on_floats { FLOAT(ty).is_float() } else { ty.is_int() && !op.is_division() };
    if !fits || lanes.iter().any(|&lane| b.ty(lane) != ty) {
        return None;
    }
    let step = |so_far, lane| if on_floats { b.float_binary(op, so_far, lane) } else { b.binary(op, so_far, lane) };
    Some(vec![lanes.into_iter().reduce(step)?])
}
