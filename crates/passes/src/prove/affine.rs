//! Affine expressions over unbounded integers, and their intervals under linear inequalities.

use smallvec::SmallVec;

/// Factors stay below this, so that no product with a 64-bit number overflows.
const MAX_FACTOR: i128 = 1 << 52;
const MAX_CONSTANT: i128 = 1 << 100;
const MAX_TERMS: usize = 12;
/// The most inequalities that are combined for one bound.
const MAX_STEPS: usize = 5;

pub type Symbol = u32;

/// A closed interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn of_type(bits: u32, signed: bool) -> Self {
        let low = if signed { -(1 << (bits - 1)) } else { 0 };
        Self::new(low, low + (1 << bits) - 1)
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn width(self) -> i128 {
        self.high.saturating_sub(self.low)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AffineExpr {
    pub constant: i128,
    /// In the order of their symbols, with no factor of 0.
    pub terms: SmallVec<[(Symbol, i128); 3]>,
}

impl AffineExpr {
    pub fn number(constant: impl Into<i128>) -> Self {
        Self { constant: constant.into(), terms: SmallVec::new() }
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self { constant: 0, terms: SmallVec::from_slice(&[(symbol, 1)]) }
    }

    pub fn as_number(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn factor(&self, symbol: Symbol) -> i128 {
        self.terms.iter().find(|term| term.0 == symbol).map_or(0, |term| term.1)
    }

    /// Whether it is small enough that further arithmetic cannot overflow.
    pub fn is_in_range(&self) -> bool {
        self.terms.len() <= MAX_TERMS
            && self.constant.abs() < MAX_CONSTANT
            && self.terms.iter().all(|term| term.1.abs() < MAX_FACTOR)
    }

    /// `self + factor * other`. An overflow saturates, and the result then fails [`Self::is_in_range`].
    pub fn plus_times(&self, factor: i128, other: &Self) -> Self {
        let add = |a: i128, b: i128| a.saturating_add(b.saturating_mul(factor)).max(-i128::MAX);
        let mut sum = Self { constant: add(self.constant, other.constant), terms: self.terms.clone() };
        for &(symbol, scale) in &other.terms {
            match sum.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(position) => sum.terms[position].1 = add(sum.terms[position].1, scale),
                Err(position) => sum.terms.insert(position, (symbol, add(0, scale))),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.plus_times(1, other)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus_times(-1, other)
    }

    pub fn times(&self, factor: i128) -> Self {
        Self::default().plus_times(factor, self)
    }

    pub fn plus_constant(&self, constant: i128) -> Self {
        self.plus(&Self::number(constant))
    }

    /// An expression that is non-negative for the same integers, and for fewer reals: `255 - 16k` becomes `15 - k`.
    pub fn tightened(mut self) -> Self {
        let gcd = |mut a: i128, mut b: i128| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        };
        let divisor = self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1.abs())).max(1);
        self.constant = self.constant.div_euclid(divisor);
        self.terms.iter_mut().for_each(|term| term.1 /= divisor);
        self
    }

    pub fn is_multiple_of(&self, divisor: i128) -> bool {
        self.constant % divisor == 0 && self.terms.iter().all(|term| term.1 % divisor == 0)
    }
}

/// The interval of each symbol, and the expressions that are non-negative everywhere in the kernel.
#[derive(Default)]
pub struct Symbols {
    ranges: Vec<Interval>,
    pub constraints: Vec<AffineExpr>,
}

impl Symbols {
    /// A fresh symbol with this interval.
    pub fn any(&mut self, range: Interval) -> AffineExpr {
        if range.low >= range.high {
            return AffineExpr::number(range.low);
        }
        self.ranges.push(range);
        AffineExpr::symbol(self.ranges.len() as Symbol - 1)
    }

    /// The interval by plain interval arithmetic, without the inequalities.
    pub fn rough_range(&self, expr: &AffineExpr) -> Interval {
        Interval::new(-self.rough_high(&expr.times(-1)), self.rough_high(expr))
    }

    fn rough_high(&self, expr: &AffineExpr) -> i128 {
        if !expr.is_in_range() {
            return i128::MAX >> 2;
        }
        expr.terms.iter().fold(expr.constant, |sum, &(symbol, factor)| {
            let range = self.ranges[symbol as usize];
            sum + factor * if factor > 0 { range.high } else { range.low }
        })
    }

    /// The interval where all of `constraints` are non-negative.
    pub fn range(&self, expr: &AffineExpr, constraints: &[AffineExpr]) -> Interval {
        Interval::new(-self.high(expr.times(-1), constraints), self.high(expr.clone(), constraints))
    }

    /// A greedy Fourier-Motzkin elimination. Adding a positive multiple of a non-negative expression keeps an upper
    /// bound valid, and may cancel the symbol that made it loose.
    fn high(&self, mut expr: AffineExpr, constraints: &[AffineExpr]) -> i128 {
        let mut best = self.rough_high(&expr);
        for _ in 0..MAX_STEPS {
            let mut better = None;
            for constraint in constraints.iter().chain(&self.constraints) {
                for &(symbol, scale) in &constraint.terms {
                    let factor = expr.factor(symbol);
                    if factor.signum() * scale.signum() < 0 && factor % scale == 0 {
                        let sum = expr.plus_times(-factor / scale, constraint);
                        let high = self.rough_high(&sum);
                        if high < best {
                            best = high;
                            better = Some(sum);
                        }
                    }
                }
            }
            let Some(sum) = better else { break };
            expr = sum;
        }
        best
    }
}
