//! The conversions between every pair of types, in every mode.

use std::cmp::Ordering;

use crate::number::{FLOATS, Number};
use crate::table::Table;

type Round = fn(f64) -> f64;

const TO_INTEGER: [(&str, Round); 5] =
    [("", f64::trunc), ("_rtz", f64::trunc), ("_rte", f64::round_ties_even), ("_rtp", f64::ceil), ("_rtn", f64::floor)];

/// How a float compares with the exact value of an input.
fn compare(float: f64, from: Number, bits: u64) -> Option<Ordering> {
    if from.is_float() {
        return float.partial_cmp(&from.float(bits));
    }
    Some((float as i128).cmp(&from.integer(bits)).then(float.fract().partial_cmp(&0.0).unwrap_or(Ordering::Equal)))
}

/// Checks the result by the definition of each mode, from its two neighbours.
fn is_rounded(mode: &str, from: Number, bits: u64, to: Number, found: u64) -> bool {
    let input = if from.is_float() { from.float(bits) } else { from.integer(bits) as f64 };
    let Some(error) = compare(to.float(found), from, bits).filter(|error| error.is_ne()) else {
        return input.is_nan() == to.float(found).is_nan();
    };
    let beyond = to.float(to.at_rank(to.rank(found) - error as i128));
    let encloses = compare(beyond, from, bits) == Some(error.reverse());
    let wanted = match mode {
        "_rtp" => Ordering::Greater,
        "_rtn" => Ordering::Less,
        "_rtz" => 0f64.total_cmp(&input),
        _ if to.float(found).is_infinite() => return found == to.round(input),
        _ => return encloses && (to.float(found) - input).abs() <= (beyond - input).abs(),
    };
    encloses && error == wanted
}

fn check(from: Number, width: usize) {
    let mut table = Table::new(from, width);
    for to in Number::integers() {
        let name = format!("convert_{}#", to.name);
        if from.is_float() {
            for (mode, round) in TO_INTEGER {
                let expected = move |x| to.wrap(to.saturate(round(from.float(x)) as i128));
                table.add(to, &format!("{name}_sat{mode}(x)"), move |[x, ..], found| found == expected(x));
            }
            let expected = move |x| from.float(x).abs().min(100.0).ceil() as u64;
            table.add(to, &format!("{name}_rtp(fmin(fabs(x), (T)100))"), move |[x, ..], found| found == expected(x));
        } else {
            table.add(to, &format!("{name}(x)"), move |[x, ..], found| found == to.wrap(from.integer(x)));
            let expected = move |x| to.wrap(to.saturate(from.integer(x)));
            table.add(to, &format!("{name}_sat(x)"), move |[x, ..], found| found == expected(x));
        }
    }
    for to in FLOATS {
        for (mode, _) in TO_INTEGER {
            let expression = format!("convert_{}#{mode}(x)", to.name);
            table.add(to, &expression, move |[x, ..], found| is_rounded(mode, from, x, to, found));
        }
    }
    table.check();
}

#[test]
fn from_integers() {
    Number::integers().zip([1, 2, 3].into_iter().cycle()).for_each(|(from, width)| check(from, width));
}

#[test]
fn from_floats() {
    FLOATS.into_iter().zip([2, 4, 1]).for_each(|(from, width)| check(from, width));
}
