//! Kernels with two unrelated faults. Each must be found, and neither may be taken for a symptom of the other, so
//! that suppressing one leaves the other.

use clsan_diagnostic::Kind;
use clsan_engine::{Argument, Region};

use crate::harness::{BASELINE, buffer, cases, launch, optimised, pick, range, region, speculative};

/// Statements that add to `sum`, with the kind that each draws. `zeros` and `uninit` have 64 elements.
const FAULTS: [(&str, Kind); 11] = [
    ("sum += zeros[i + 64];", Kind::OutOfBounds),
    ("own[i & 3] = zeros[-1 - i]; sum += own[i & 3];", Kind::OutOfBounds),
    ("out[i + 1000] = 1;", Kind::OutOfBounds),
    ("sum += ((global Pair *)zeros)->first[2 + zeros[i]];", Kind::OutOfBounds),
    ("sum += (*(global int2 *)(zeros + 1 + zeros[i])).y;", Kind::Misaligned),
    ("read_only_data[i] = 1;", Kind::AccessMode),
    ("sum += write_only_data[i];", Kind::AccessMode),
    ("out[64] += i + 1;", Kind::DataRace),
    ("out[65 + i] = sum + unwritten[i] + 1; ", Kind::Uninitialized),
    ("out[129 + i] = (i + 1) / zeros[i] + sum;", Kind::DivisionByZero),
    ("out[193 + i] = mul24(i + (1 << 25), 3);", Kind::UndefinedArithmetic),
];

#[test]
fn neither_of_two_faults_hides_the_other() {
    let make = |rng: &mut fastrand::Rng| {
        let first = pick(rng, &FAULTS);
        let second = std::iter::repeat_with(|| pick(rng, &FAULTS)).find(|fault| fault.1 != first.1).unwrap();
        let between = pick(rng, &["", "barrier(CLK_LOCAL_MEM_FENCE);", "sum *= 3;"]);
        let text = format!(
            "(global int *zeros, global int *unwritten, global int *read_only_data, global int *write_only_data, \
             global int *out) {{\ntypedef struct {{ int first[2], second; }} Pair;\n\
             int i = get_global_id(0), sum = 0, own[4] = {{0}};\n{}\n{between}\n{}\nout[i] = sum;\n}}",
            first.0, second.0
        );
        ([first.1, second.1], text)
    };
    for (kinds, text, kernel) in cases(40, make) {
        for overrides in [BASELINE, optimised(true), speculative(true, 8)] {
            let flagged = |readable: bool| Argument::Pointer {
                region: Region { readable, writable: !readable, ..region(&[0; 256], 256) },
                offset: 0,
            };
            let arguments =
                [buffer(&[0; 256], 256), buffer(&[0; 256], 0), flagged(true), flagged(false), buffer(&[0; 1028], 1028)];
            let findings = launch(&kernel, range([64, 1], [32, 1]), &arguments, overrides).findings;
            let is_found =
                |kind| findings.iter().any(|diagnostic| diagnostic.kind == kind && diagnostic.follows_from.is_empty());
            assert!(kinds.into_iter().all(is_found), "{overrides:?}\n{text}\n{findings:#?}");
            assert!(
                findings.iter().all(|diagnostic| kinds.contains(&diagnostic.kind)),
                "{overrides:?}\n{text}\n{findings:#?}"
            );
        }
    }
}
