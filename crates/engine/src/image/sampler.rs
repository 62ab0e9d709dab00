//! Samplers, and the pixels that they pick along one axis.

pub use clsan_diagnostic::problem::kernel::Addressing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub linear: bool,
}

const NORMALIZED_COORDS: u64 = 1;
const ADDRESSING_SHIFT: u64 = 1;
const FILTER_NEAREST: u64 = 0x10;
const FILTER_LINEAR: u64 = 0x20;

/// A position along one axis, and its share of the result.
#[derive(Clone, Copy)]
pub(super) struct Tap {
    /// `None` for the border.
    pub index: Option<usize>,
    pub weight: f32,
}

/// A tap of weight 0 is not fetched.
pub(super) type Taps = [Tap; 2];

pub(super) fn single(index: Option<usize>) -> Taps {
    [Tap { index, weight: 1.0 }, Tap { index, weight: 0.0 }]
}

impl Sampler {
    /// The behaviour of the functions that take no sampler.
    pub(super) const PLAIN: Self = Self { normalized: false, addressing: Addressing::None, linear: false };

    /// From the `CLK_` flags of OpenCL C.
    pub fn from_bits(bits: u64) -> Self {
        let addressing = match bits >> ADDRESSING_SHIFT & 7 {
            1 => Addressing::ClampToEdge,
            2 => Addressing::Clamp,
            3 => Addressing::Repeat,
            4 => Addressing::MirroredRepeat,
            _ => Addressing::None,
        };
        Self { normalized: bits & NORMALIZED_COORDS != 0, addressing, linear: bits & FILTER_LINEAR != 0 }
    }

    pub fn to_bits(self) -> u64 {
        let filter = if self.linear { FILTER_LINEAR } else { FILTER_NEAREST };
        u64::from(self.normalized) | (self.addressing as u64) << ADDRESSING_SHIFT | filter
    }

    pub(super) fn wraps(self) -> bool {
        matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat)
    }

    /// `None` when the sampler leaves the position undefined.
    pub(super) fn pick(self, position: i64, size: usize) -> Option<Taps> {
        let defined = self.addressing != Addressing::None || (0..size as i64).contains(&position);
        defined.then(|| single(self.address(position, size)))
    }

    /// Like [`Self::pick`] for a finite float, in the single precision that the specification's formulas use.
    pub(super) fn sample(self, coordinate: f32, size: usize) -> Option<Taps> {
        let extent = size as f32;
        let position = match self.addressing {
            Addressing::Repeat => (coordinate - coordinate.floor()) * extent,
            Addressing::MirroredRepeat => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs() * extent,
            _ if self.normalized => coordinate * extent,
            _ => coordinate,
        };
        // All positions further outside pick the same pixels, and clamping keeps the arithmetic exact.
        let position = position.clamp(-2.0, extent + 2.0);
        if !self.linear {
            return self.pick(position.floor() as i64, size);
        }
        // A point inside the image may have a neighbour outside. That is no mistake, and the edge pixel is used.
        if self.addressing == Addressing::None && !(0.0..=extent).contains(&position) {
            return None;
        }
        let first = (position - 0.5).floor();
        let share = position - 0.5 - first;
        let tap = |position: i64, weight: f32| Tap { index: self.address(position, size), weight };
        Some([tap(first as i64, 1.0 - share), tap(first as i64 + 1, share)])
    }

    fn address(self, position: i64, size: usize) -> Option<usize> {
        let size = size as i64;
        match self.addressing {
            Addressing::Clamp => (0..size).contains(&position).then_some(position as usize),
            Addressing::Repeat => Some(position.rem_euclid(size) as usize),
            _ => Some(position.clamp(0, size - 1) as usize),
        }
    }
}
