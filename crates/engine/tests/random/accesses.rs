//! Each form that vector code has for loads, stores and atomics, with the exact bytes that a launch touches.

use clsan_engine::{Outcome, RunOptions};
use fastrand::Rng;

use crate::harness::{BASELINE, buffer, cases, observe, optimised, pick, range, speculative};
use crate::support::{OPTIONS, launch_with};

const COUNT: usize = 256;
/// Room for three of the largest elements for each work-item.
const BYTES: usize = COUNT * 3 * 128;

/// No two work-items get the same index.
const INDICES: [&str; 8] =
    ["id", "255 - id", "2 * id", "3 * (255 - id)", "id ^ 64", "id ^ 3", "(id + 5) % 256", "2 * id - (id & 15)"];
const CONDITIONS: [&str; 4] = ["1", "id % 64 < 40", "id > 2 && id < 251", "data[id] & 1"];

#[test]
fn results_and_footprints_are_those_of_baseline_code() {
    let make = |rng: &mut Rng| {
        let scalar = pick(rng, &["uchar", "ushort", "uint", "uint", "ulong"]);
        let [from, to] =
            [(); 2].map(|()| if rng.u8(..6) == 0 { "(id * 5 + data[0]) % 256" } else { pick(rng, &INDICES) });
        let copy = match pick(rng, &[1, 1, 2, 3, 4, 8, 16]) {
            1 => format!("out[{to}] = in[{from}] + id;"),
            n => format!("vstore{n}(vload{n}({from}, in) + ({scalar})id, {to}, out);"),
        };
        let atomic = pick(rng, &["add", "sub", "min", "max", "and", "or", "xor"]);
        let counter = pick(rng, &["int", "uint"]);
        let text = format!(
            "(global {scalar} *out, global {scalar} *in, global uchar *data, global {counter} *counters, global int *old) {{
                int id = get_global_id(0);
                if ({}) {{ {copy} old[id] = atomic_{atomic}(&counters[get_group_id(0)], data[id] - 100); }}
            }}",
            pick(rng, &CONDITIONS)
        );
        (rng.fork(), text)
    };
    for (mut rng, text, kernel) in cases(28, make) {
        let bytes: Vec<u8> = (0..BYTES).map(|_| rng.u8(..)).collect();
        let range = range([COUNT as u64, 1], [pick(&mut rng, &[32, 64, 20]), 1]);
        let options = RunOptions { exact_footprint: rng.bool(), ..OPTIONS };
        let other =
            if rng.u8(..5) == 0 { optimised(true) } else { speculative(true, pick(&mut rng, &[1, 4, 8, 8, 16])) };
        let [baseline, observed] = [BASELINE, other].map(|overrides| {
            let arguments = [BYTES, BYTES, COUNT, 64, 4 * COUNT].map(|size| buffer(&bytes[..size], size));
            let outcome @ Outcome { was_speculative, .. } = launch_with(&kernel, range, &arguments, overrides, options);
            assert!(outcome.findings.is_empty() && outcome.touched.is_some() == options.exact_footprint, "{text}");
            assert_eq!(was_speculative, overrides.lanes.is_some(), "{text}");
            (observe(&outcome, &arguments), format!("{:?}", outcome.touched))
        });
        assert!(baseline == observed, "{other:?} {range:?}\n{text}");
    }
}
