//! Launches in which speculative code leaves some groups to a reporting tier.

use std::cell::Cell;

use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{BASELINE, buffer, cases, launch, observe, pick, range, speculative};

const COUNT: usize = 4096;

/// Each goes wrong, or prints, in the work-items whose flag is set.
const FAULTS: [&str; 7] = [
    "value += flags[flag ? -1 : id];",
    "if (flag) out[id + 4096] = 1;",
    "if (flag) value += blank[id];",
    "value /= 1 - flag;",
    "tile[flag ? me ^ 1 : me] = id; barrier(CLK_LOCAL_MEM_FENCE);",
    "if (flag) printf(\"%d\\n\", id);",
    "if (!flag) barrier(CLK_LOCAL_MEM_FENCE);",
];
/// What comes before the fault has to be undone, or not.
const STARTS: [&str; 3] = ["", "out[id] += 3;", "atomic_add(total, id);"];

#[test]
fn findings_results_and_output_are_those_of_baseline_code() {
    let made = Cell::new(0);
    let make = |rng: &mut Rng| {
        let number = made.replace(made.get() + 1);
        let head = "(global int *out, global uchar *flags, global int *blank, global int *total)";
        let names =
            "local int tile[32]; int id = get_global_id(0), me = get_local_id(0), flag = flags[id], value = id;";
        let body = [STARTS[number % STARTS.len()], FAULTS[number % FAULTS.len()]].join(" ");
        (rng.fork(), format!("{head} {{ {names} {body} out[id] = value; }}"))
    };
    for (mut rng, text, kernel) in cases((FAULTS.len() * STARTS.len()) as u64, make) {
        let range = range([COUNT as u64, 1], [32, 1]);
        let overrides = speculative(true, pick(&mut rng, &[1, 8]));
        let [some, others] = [(); 2].map(|()| [(); 3].map(|()| rng.usize(..COUNT)));
        let mut deferred = Vec::new();
        for victims in [&some[..], &some, &some, &others, &[], &some] {
            let flags: Vec<u8> = (0..COUNT).map(|id| victims.contains(&id).into()).collect();
            let [baseline, split] = [BASELINE, overrides].map(|overrides| {
                let sized = |bytes, written| buffer(&vec![1; bytes], written);
                let arguments: [Argument; 4] =
                    [sized(4 * COUNT, 4 * COUNT), buffer(&flags, COUNT), sized(4 * COUNT, 0), sized(4, 4)];
                let outcome = launch(&kernel, range, &arguments, overrides);
                deferred.push(outcome.deferred_groups);
                (observe(&outcome, &arguments), outcome.output, outcome.dropped)
            });
            assert!(baseline == split, "{victims:?}\n{:?}\n{:?}\n{text}", baseline.0.findings, split.0.findings);
        }
        assert!(
            deferred.iter().all(|&groups| groups <= 6) && deferred.iter().any(|&groups| groups > 0),
            "{deferred:?}\n{text}"
        );
    }
}
