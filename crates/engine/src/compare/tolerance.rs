//! Decides whether rounding explains the difference between two results.
//!
//! No fixed bound can: a sum that cancels has any relative error, and a comparison of rounded floats can decide an
//! integer. So when results differ by more than a few ULP, the launch is run again with [perturbed
//! rounding](clsan_passes::perturb), and each element may differ by a multiple of what it moves there.
//!
//! An element near a threshold jumps in only some runs. The later runs show how many such elements the earlier ones
//! have missed, and the device, whose errors are smaller, may have as many.

use clsan_diagnostic::problem::difference::Mismatch;
use clsan_diagnostic::problem::kernel::Number;

use super::Output;
use super::elements::{Class, Scalar};

pub const PERTURBED_RUNS: u32 = 12;
/// An element may differ by this many times the most that a perturbed run moved it.
const MARGIN: f64 = 4.0;
/// A move of this many times the tolerance so far is a jump.
const JUMP: f64 = 4.0;
/// The bound of most math functions.
const ULPS: f64 = 4.0;
/// The bound of the loosest ones under `-cl-fast-relaxed-math`, which may also reassociate.
const RELAXED_ULPS: f64 = 8192.0;

#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// The user's bound for floats, in place of the estimate. It is absolute below 1, and relative above.
    pub chosen: Option<f64>,
    pub is_relaxed: bool,
    /// NaNs and infinities are undefined.
    pub assumes_finite: bool,
    pub flushes_subnormals: bool,
}

/// How far one output may differ from clsan's result, and what the device made of it.
pub struct Envelope<'a> {
    pub output: &'a Output,
    on_device: Vec<u8>,
    tolerance: Tolerance,
    /// For each scalar, the most that a perturbed run has moved it. Empty before the first.
    spread: Vec<f64>,
    runs: u32,
    late_jumps: u64,
}

pub struct Excess {
    pub compared: u64,
    pub differing: u64,
    pub worst: Mismatch,
}

fn float(number: Number) -> Option<f64> {
    match number {
        Number::Float(bits) => Some(f32::from_bits(bits).into()),
        Number::Double(bits) => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// All NaNs are equal, and so are both zeros.
fn distance(a: Number, b: Number) -> f64 {
    match (a, b, float(a).zip(float(b))) {
        (Number::Signed(a), Number::Signed(b), _) => a.abs_diff(b) as f64,
        (Number::Unsigned(a), Number::Unsigned(b), _) => a.abs_diff(b) as f64,
        (.., Some((a, b))) if a == b || a.is_nan() && b.is_nan() => 0.0,
        (.., Some((a, b))) if a.is_finite() && b.is_finite() => (a - b).abs(),
        _ => f64::INFINITY,
    }
}

impl Tolerance {
    /// How far a float may lie from `expected`, which perturbed runs have moved by `spread`.
    fn of_float(self, scalar: Scalar, expected: f64, spread: f64) -> f64 {
        if !expected.is_finite() {
            return if self.assumes_finite { f64::INFINITY } else { MARGIN * spread };
        }
        if let Some(chosen) = self.chosen {
            return chosen * expected.abs().max(1.0);
        }
        // A device need not have subnormal halves, and must have subnormal doubles.
        let (epsilon, least_normal, flushes) = match scalar.size {
            2 => (half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into(), true),
            4 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), self.flushes_subnormals),
            _ => (f64::EPSILON, f64::MIN_POSITIVE, false),
        };
        let ulps = if self.is_relaxed && scalar.size > 2 { RELAXED_ULPS } else { ULPS };
        let rounding = ulps * epsilon * expected.abs().max(least_normal);
        rounding.max(MARGIN * spread).max(if flushes { least_normal } else { 0.0 })
    }
}

impl<'a> Envelope<'a> {
    pub fn new(output: &'a Output, on_device: Vec<u8>, tolerance: Tolerance) -> Self {
        Self { output, on_device, tolerance, spread: Vec::new(), runs: 0, late_jumps: 0 }
    }

    /// Whether perturbed runs can change the tolerance of any element.
    pub fn can_widen(&self) -> bool {
        let members = &self.output.element.members;
        self.tolerance.chosen.is_none() || members.iter().any(|member| member.scalar.class != Class::Float)
    }

    fn allowed(&self, index: usize, scalar: Scalar, expected: Number) -> f64 {
        let spread = self.spread.get(index).copied().unwrap_or_default();
        match float(expected) {
            Some(expected) => self.tolerance.of_float(scalar, expected, spread),
            None => MARGIN * spread + f64::from(self.output.element.is_normalized),
        }
    }

    /// Takes in the result of a perturbed run.
    pub fn widen(&mut self, perturbed: &[u8]) {
        let output = self.output;
        self.runs += 1;
        if self.spread.is_empty() {
            self.spread = vec![0.0; output.scalars().count()];
        }
        for (index, (offset, member)) in output.scalars().enumerate() {
            let scalar = member.scalar;
            let [expected, moved] = [&output.expected, perturbed].map(|bytes| scalar.read(&bytes[offset..]));
            let moved = distance(expected, moved);
            if moved > self.spread[index] {
                let is_estimated = scalar.class != Class::Float || self.tolerance.chosen.is_none();
                let is_late = self.runs > PERTURBED_RUNS / 2;
                self.late_jumps +=
                    u64::from(is_estimated && is_late && moved > JUMP * self.allowed(index, scalar, expected));
                self.spread[index] = moved;
            }
        }
    }

    /// The elements that differ by more than their tolerance, unless they are few enough to have jumped.
    pub fn excess(&self) -> Option<Excess> {
        let output = self.output;
        if self.on_device == output.expected {
            return None;
        }
        let mut compared = 0;
        let mut differing = 0;
        let mut worst: Option<(f64, Mismatch)> = None;
        for (index, (offset, member)) in output.scalars().enumerate() {
            compared += 1;
            let scalar = member.scalar;
            let [in_clsan, on_device] = [&output.expected, &self.on_device].map(|bytes| scalar.read(&bytes[offset..]));
            let distance = distance(in_clsan, on_device);
            let allowed = self.allowed(index, scalar, in_clsan);
            if distance <= allowed {
                continue;
            }
            differing += 1;
            if worst.as_ref().is_none_or(|(greatest, _)| distance > *greatest) {
                let tolerance = (allowed > 0.0).then(|| match scalar.class {
                    Class::Float => Number::Double(allowed.to_bits()),
                    _ => Number::Unsigned(allowed as u64),
                });
                let element = output.element_at(offset);
                worst =
                    Some((distance, Mismatch { element, member: member.path.clone(), in_clsan, on_device, tolerance }));
            }
        }
        worst.filter(|_| differing > self.late_jumps).map(|(_, worst)| Excess { compared, differing, worst })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOAT: Scalar = Scalar { class: Class::Float, size: 4 };

    fn agree(tolerance: Tolerance, expected: f32, other: f32) -> bool {
        let [a, b] = [expected, other].map(|value| Number::Float(value.to_bits()));
        distance(a, b) <= tolerance.of_float(FLOAT, expected.into(), 0.0)
    }

    #[test]
    fn special_values_agree_only_with_their_like() {
        let usual = Tolerance::default();
        assert!(agree(usual, f32::NAN, f32::from_bits(0xffff_ffff)) && agree(usual, 0.0, -0.0));
        assert!(!agree(usual, f32::NAN, 1.0) && !agree(usual, 1.0, f32::NAN));
        assert!(!agree(usual, f32::INFINITY, f32::NEG_INFINITY));
        assert!(agree(Tolerance { assumes_finite: true, ..usual }, f32::NAN, 1.0));
    }

    #[test]
    fn subnormals_may_be_flushed_only_where_the_device_may() {
        assert!(!agree(Tolerance::default(), 1e-39, 0.0));
        assert!(agree(Tolerance { flushes_subnormals: true, ..Tolerance::default() }, 1e-39, 0.0));
    }

    #[test]
    fn long_integers_differ_in_their_last_bit() {
        assert_eq!(distance(Number::Unsigned(u64::MAX), Number::Unsigned(u64::MAX - 1)), 1.0);
    }
}
