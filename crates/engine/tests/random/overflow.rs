//! Signed operations at the edge of overflow. Each tier must report exactly those whose exact result does not fit.

use clsan_diagnostic::Kind;
use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, optimised, pick, range, run, speculative};

const ITEMS: i128 = 8;

/// `(a + id) operator b`, or with the operands swapped. `b` is an argument or a constant.
struct Case {
    bits: u32,
    operator: char,
    is_swapped: bool,
    b: i128,
}

impl Case {
    fn random(rng: &mut Rng) -> (Self, String) {
        let (bits, ty) = pick(rng, &[(32, "int"), (64, "long")]);
        let magnitude = rng.i64(..) >> (64 - rng.u32(2..=bits));
        let b = pick(rng, &[magnitude.into(), magnitude.into(), -1, 3, -(1 << (bits - 1))]);
        let case = Self { bits, operator: pick(rng, &['+', '-', '*']), is_swapped: rng.bool(), b };
        let other = if rng.bool() { "b".into() } else { format!("({ty}){}UL", b as u64) };
        let [left, right] = if case.is_swapped { [&other, "own"] } else { ["own", &other] };
        let text = format!(
            "(global int *out, {ty} a, {ty} b) {{
                {ty} own = a + get_global_id(0);
                if (({left} {} {right}) > 5) out[get_global_id(0)] = 1;
            }}",
            case.operator
        );
        (case, text)
    }

    fn overflows(&self, own: i128) -> bool {
        let (x, y) = if self.is_swapped { (self.b, own) } else { (own, self.b) };
        let exact = match self.operator {
            '+' => x + y,
            '-' => x - y,
            _ => x * y,
        };
        !(-(1 << (self.bits - 1))..1 << (self.bits - 1)).contains(&exact)
    }

    /// Values of `a` for which the work-items end before, straddle and start after each point where overflow may begin.
    fn starts(&self) -> impl Iterator<Item = i128> {
        let limit = 1i128 << (self.bits - 1);
        let b = self.b;
        let edges = [limit, -limit].map(|end| [end - b, end + b, end.checked_div(b).unwrap_or(0)]);
        let around =
            edges.into_iter().flatten().flat_map(|edge| [-ITEMS - 1, -ITEMS, 1 - ITEMS, -1, 0, 1].map(|by| edge + by));
        around.map(move |start| start.clamp(-limit, limit - ITEMS))
    }
}

#[test]
fn each_tier_reports_exactly_the_overflows() {
    for (case, text, kernel) in cases(24, Case::random) {
        for a in case.starts() {
            let value = |number: i128| Argument::Value(number.to_le_bytes()[..case.bits as usize / 8].to_vec());
            let arguments = || [buffer(&[0; 4 * ITEMS as usize], 4 * ITEMS as usize), value(a), value(case.b)];
            let range = range([ITEMS as u64, 1], [ITEMS as u64, 1]);
            let (baseline, _) = run(&kernel, range, &arguments(), BASELINE);
            let expected = (a..a + ITEMS).filter(|&own| case.overflows(own)).count() as u64;
            let found = baseline.findings.iter().filter(|finding| finding.0 == Kind::UndefinedArithmetic);
            assert_eq!(found.map(|finding| finding.2).sum::<u64>(), expected, "a = {a}, b = {}\n{text}", case.b);
            agrees(&baseline, &text, &kernel, range, &arguments(), optimised(true));
            let was_speculative = agrees(&baseline, &text, &kernel, range, &arguments(), speculative(true, 8));
            assert_eq!(was_speculative, expected == 0, "a = {a}, b = {}\n{text}", case.b);
        }
    }
}
