//! Launches with findings in most groups, which optimised code runs in batches on several threads.

use std::cell::Cell;

use clsan_diagnostic::{Diagnostic, wording};
use fastrand::Rng;

use crate::harness::{BASELINE, buffer, cases, launch, observe, optimised, pick, range};

const COUNT: usize = 2048;

/// Each goes wrong, or prints, in the work-items whose `kind` is 1 or 2, and in another way for each.
const FAULTS: [&str; 14] = [
    "out[id] += 1;\n if (kind) out[id ^ kind] += 2;\n value += out[id];",
    "out[id] += 1;\n if (kind) out[id ^ 512 * kind] += 2;\n value += out[id];",
    "if (kind) value += kinds[kind == 1 ? -1 - id : 2048 + id];",
    "if (kind == 1) value += kinds[-1]; if (kind == 2) value += kinds[id - 3000];",
    "if (kind == 1 && blank[id]) value++;\n if (kind == 2) value += blank[id];",
    "if (kind && blank[id]) value = kinds[2048];\n if (kind == 2) value /= value - value;",
    "int unset; if (!kind) unset = 1; for (int k = 0; k < 3; k++) if (unset != k) value++;",
    "if (kind == 1) value /= 1 - kind;\n if (kind == 2) value += (int)(kind * 2e9f);",
    "tile[me] = id;\n if (kind == 1) value += tile[me ^ 1];\n if (kind == 2) tile[me ^ 2] = -id;",
    "tile[me] = id; barrier(CLK_GLOBAL_MEM_FENCE);\n if (kind == 2) value += tile[31 - me];\n barrier(0);
        if (kind == 1) value += tile[me ^ 1];",
    "if (kind) value += tile[(me + 1) % 32];\n tile[me] = id;",
    "if (kind != 1) barrier(CLK_LOCAL_MEM_FENCE);",
    "if (kind) printf(kind == 1 ? \"%d\\n\" : \"%f\\n\", id);",
    "int own[2] = {0}; value += own[kind * 2];",
];

fn describe(finding: &Diagnostic) -> String {
    let linked = finding.follows_from.iter().chain(finding.repeat_of.as_deref());
    let wording::Text { message, label, notes, help, help_parts, related, .. } =
        wording::text(finding, &wording::OPENCL);
    format!(
        "{} {:?}",
        finding.count,
        (message, label, notes, help, help_parts, related, linked.map(describe).collect::<Vec<_>>())
    )
}

#[test]
fn findings_results_and_output_are_those_of_one_thread() {
    let made = Cell::new(0);
    let make = |rng: &mut Rng| {
        let faults = [FAULTS[made.replace(made.get() + 1) % FAULTS.len()], pick(rng, &FAULTS)];
        let head = "(global int *out, global uchar *kinds, global int *blank)";
        let names =
            "local int tile[32]; int id = get_global_id(0), me = get_local_id(0), kind = kinds[id], value = id;";
        (rng.fork(), format!("{head} {{ {names}\n {{ {} }}\n {{ {} }}\n out[id] = value; }}", faults[0], faults[1]))
    };
    for (mut rng, text, kernel) in cases(FAULTS.len() as u64, make) {
        let range = range([COUNT as u64, 1], [32, 1]);
        for rarity in [4, 40, 400] {
            let kinds: Vec<u8> = (0..COUNT).map(|_| if rng.usize(..rarity) == 0 { rng.u8(1..=2) } else { 0 }).collect();
            let [baseline, batched] = [BASELINE, optimised(true)].map(|overrides| {
                let sized = |written| buffer(&[1; 4 * COUNT], written);
                let arguments = [sized(4 * COUNT), buffer(&kinds, COUNT), sized(0)];
                let outcome = launch(&kernel, range, &arguments, overrides);
                let findings: Vec<_> = outcome.findings.iter().map(describe).collect();
                let results = observe(&outcome, &arguments).memory;
                (findings, (results, outcome.output, outcome.dropped), outcome.threads)
            });
            assert_eq!(baseline.0, batched.0, "{text}");
            assert!(baseline.1 == batched.1, "{text}");
            let is_between_groups = text.contains("512");
            assert!(batched.2 > 1 || is_between_groups, "{text}");
            assert!(rarity > 4 || !baseline.0.is_empty(), "{text}");
        }
    }
}
