//! Racing stores of one value, which are harmless, among stores that differ in one byte and reads.

use clsan_diagnostic::Kind;
use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, pick, range, run, speculative};

const COUNT: i32 = 2048;

#[test]
fn only_stores_of_one_value_pass_in_speculative_code() {
    let make = |rng: &mut Rng| {
        let (ty, lane) = pick(
            rng,
            &[
                ("uchar", ""),
                ("short", ""),
                ("int", ""),
                ("long", ""),
                ("short2", ".y"),
                ("uchar4", ".z"),
                ("int4", ".w"),
            ],
        );
        let memory = pick(rng, &["out", "tile"]);
        let slot = pick(rng, &["id % 16", "id / 2 % 16", "(id * id + id) / 2 % 16"]);
        let fault = match rng.u8(..4) {
            0 => format!("if (id == victim) sums[0] = {memory}[slot]{lane};"),
            1 => format!("if (id == victim) ((uchar *){memory})[(slot + 1) * sizeof(value) - 1] = 77;"),
            _ => format!("if (id == victim) value{lane} += 64;"),
        };
        let head = format!("(global {ty} *out, global long *sums, int victim)");
        let names = format!("local {ty} tile[16]; int id = get_global_id(0), slot = {slot}; {ty} value = slot + 1;");
        let store = format!("{memory}[slot] = value;");
        let body = if rng.bool() { format!("{fault} {store}") } else { format!("{store} {fault} {store}") };
        ((rng.i32(64..COUNT), pick(rng, &[1, 8])), format!("{head} {{ {names} {body} }}"))
    };
    let mut without_deopt = 0;
    let mut races = 0;
    let mut count = 0;
    for ((victim, lanes), text, kernel) in cases(24, make) {
        let range = range([COUNT as u64, 1], [64, 1]);
        for victim in [-1, victim, -1] {
            let arguments =
                || [buffer(&[0; 256], 256), buffer(&[0; 8], 8), Argument::Value(victim.to_le_bytes().into())];
            let baseline = run(&kernel, range, &arguments(), BASELINE).0;
            assert!(baseline.findings.is_empty() || victim >= 0, "{:?}\n{text}", baseline.findings);
            races += usize::from(baseline.has(Kind::DataRace));
            without_deopt +=
                usize::from(agrees(&baseline, &text, &kernel, range, &arguments(), speculative(true, lanes)));
        }
        count += 1;
    }
    assert!(without_deopt >= count && 2 * races >= count, "{without_deopt} and {races} of {count}");
}
