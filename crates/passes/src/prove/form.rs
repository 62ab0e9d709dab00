//! Linear forms over whole numbers, and their ranges under inequalities.

use smallvec::SmallVec;

/// Factors stay below this, so that no product with a 64-bit number overflows.
const MAX_FACTOR: i128 = 1 << 52;
const MAX_CONSTANT: i128 = 1 << 100;
const MAX_TERMS: usize = 12;
/// The most inequalities that one bound is made from.
const MAX_STEPS: usize = 5;

pub type Symbol = u32;

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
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

    /// Whether further arithmetic on it is safe.
    pub fn is_in_range(&self) -> bool {
        self.terms.len() <= MAX_TERMS
            && self.constant.abs() < MAX_CONSTANT
            && self.terms.iter().all(|term| term.1.abs() < MAX_FACTOR)
    }

    /// `self + factor * other`. What overflows is not tame.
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

    pub fn is_multiple_of(&self, divisor: i128) -> bool {
        self.constant % divisor == 0 && self.terms.iter().all(|term| term.1 % divisor == 0)
    }
}

/// The range of each symbol, and the forms that are never negative, wherever the code is.
#[derive(Default)]
pub struct Symbols {
    ranges: Vec<Range>,
    pub facts: Vec<AffineExpr>,
}

impl Symbols {
    /// Something that can be any number in the range.
    pub fn any(&mut self, range: Range) -> AffineExpr {
        if range.low >= range.high {
            return AffineExpr::number(range.low);
        }
        self.ranges.push(range);
        AffineExpr::symbol(self.ranges.len() as Symbol - 1)
    }

    /// The range without regard to any inequality.
    pub fn rough_range(&self, form: &AffineExpr) -> Range {
        Range::new(-self.rough_high(&form.times(-1)), self.rough_high(form))
    }

    fn rough_high(&self, form: &AffineExpr) -> i128 {
        if !form.is_in_range() {
            return i128::MAX >> 2;
        }
        form.terms.iter().fold(form.constant, |sum, &(symbol, factor)| {
            let range = self.ranges[symbol as usize];
            sum + factor * if factor > 0 { range.high } else { range.low }
        })
    }

    /// The range where none of `facts` is negative.
    pub fn range(&self, form: &AffineExpr, facts: &[AffineExpr]) -> Range {
        Range::new(-self.high(form.times(-1), facts), self.high(form.clone(), facts))
    }

    /// Adding a multiple of a fact can only raise a form, and may cancel what made its rough range wide.
    fn high(&self, mut form: AffineExpr, facts: &[AffineExpr]) -> i128 {
        let mut best = self.rough_high(&form);
        for _ in 0..MAX_STEPS {
            let mut better = None;
            for fact in facts.iter().chain(&self.facts) {
                for &(symbol, scale) in &fact.terms {
                    let factor = form.factor(symbol);
                    if factor.signum() * scale.signum() < 0 && factor % scale == 0 {
                        let sum = form.plus_times(-factor / scale, fact);
                        let high = self.rough_high(&sum);
                        if high < best {
                            (best, better) = (high, Some(sum));
                        }
                    }
                }
            }
            let Some(sum) = better else { break };
            form = sum;
        }
        best
    }
}
