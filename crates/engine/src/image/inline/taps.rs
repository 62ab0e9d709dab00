//! Emits IR for [`Sampler::pick`] and [`Sampler::sample`], along one axis.

use clsan_ir::{Binary, Builder, Cast, Compare, Op, Type, Unary, Value};

use super::with_float;
use crate::image::{Addressing, Sampler};

#[derive(Clone, Copy)]
pub struct Tap {
    /// Always within the image.
    pub index: Value,
    /// False where the border colour is used instead.
    pub inside: Value,
    pub weight: Value,
}

fn deopt_unless(b: &mut Builder, op: Compare, x: Value, y: Value) {
    let holds = b.compare(op, x, y);
    b.effect(Op::DeoptUnless, &[holds]);
}

fn address(b: &mut Builder, addressing: Addressing, position: Value, size: Value) -> Tap {
    let last = b.binary_imm(Binary::Sub, size, 1);
    let always = b.bool(true);
    let weight = b.float(Type::F32, 1.0);
    let mut index = position;
    if addressing == Addressing::Repeat {
        // Positions are at most one step outside.
        let is_below = b.compare_imm(Compare::SLt, position, 0);
        let is_above = b.compare(Compare::SLt, last, position);
        let raised = b.add(position, size);
        let lowered = b.sub(position, size);
        index = b.select(is_above, lowered, position);
        index = b.select(is_below, raised, index);
    }
    let index = b.binary_imm(Binary::SMax, index, 0);
    let inside = if addressing == Addressing::Clamp { b.compare(Compare::ULt, position, size) } else { always };
    Tap { index: b.binary(Binary::SMin, index, last), inside, weight }
}

pub fn pick(b: &mut Builder, sampler: Sampler, position: Value, size: Value) -> Tap {
    if sampler.addressing != Addressing::None {
        return address(b, sampler.addressing, position, size);
    }
    deopt_unless(b, Compare::ULt, position, size);
    Tap { index: position, inside: b.bool(true), weight: b.float(Type::F32, 1.0) }
}

/// One tap, or two for a linear filter.
pub fn along(b: &mut Builder, sampler: Sampler, coordinate: Value, size: Value, is_layer: bool) -> Vec<Tap> {
    let to_int = |b: &mut Builder, rounding, number| {
        let rounded = b.unary(rounding, number);
        b.cast(Cast::FloatToSignedSat, rounded, Type::I32)
    };
    let is_float = b.ty(coordinate).is_float();
    if is_float {
        let magnitude = b.unary(Unary::FAbs, coordinate);
        let infinity = b.float(Type::F32, f64::INFINITY);
        deopt_unless(b, Compare::FLt, magnitude, infinity);
    }
    if is_layer {
        let layer = if is_float { to_int(b, Unary::Rint, coordinate) } else { coordinate };
        return vec![address(b, Addressing::ClampToEdge, layer, size)];
    }
    if !is_float {
        return vec![pick(b, sampler, coordinate, size)];
    }
    let extent = b.cast(Cast::SignedToFloat, size, Type::F32);
    let position = scale(b, sampler, coordinate, extent);
    let position = with_float(b, Binary::FMax, position, -2.0);
    let beyond = with_float(b, Binary::FAdd, extent, 2.0);
    let position = b.binary(Binary::FMin, position, beyond);
    if !sampler.linear {
        let position = to_int(b, Unary::Floor, position);
        return vec![pick(b, sampler, position, size)];
    }
    if sampler.addressing == Addressing::None {
        let zero = b.float(Type::F32, 0.0);
        deopt_unless(b, Compare::FLe, zero, position);
        deopt_unless(b, Compare::FLe, position, extent);
    }
    let centred = with_float(b, Binary::FSub, position, 0.5);
    let floor = b.unary(Unary::Floor, centred);
    let first = to_int(b, Unary::Floor, centred);
    let one = b.float(Type::F32, 1.0);
    let share = b.binary(Binary::FSub, centred, floor);
    let second = b.binary_imm(Binary::Add, first, 1);
    let taps = [(first, b.binary(Binary::FSub, one, share)), (second, share)];
    taps.map(|(position, weight)| Tap { weight, ..address(b, sampler.addressing, position, size) }).to_vec()
}

/// The coordinate in pixels.
fn scale(b: &mut Builder, sampler: Sampler, coordinate: Value, extent: Value) -> Value {
    let normalized = match sampler.addressing {
        Addressing::Repeat => {
            let turns = b.unary(Unary::Floor, coordinate);
            b.binary(Binary::FSub, coordinate, turns)
        }
        Addressing::MirroredRepeat => {
            let half = with_float(b, Binary::FMul, coordinate, 0.5);
            let turns = b.unary(Unary::Rint, half);
            let nearest = with_float(b, Binary::FMul, turns, 2.0);
            let distance = b.binary(Binary::FSub, coordinate, nearest);
            b.unary(Unary::FAbs, distance)
        }
        _ if sampler.normalized => coordinate,
        _ => return coordinate,
    };
    b.binary(Binary::FMul, normalized, extent)
}
