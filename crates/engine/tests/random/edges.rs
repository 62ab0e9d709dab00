//! Indices at and just beyond both ends of a buffer, which vector code tests in 32 bits.

use clsan_engine::Argument;
use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, cases, pick, range, region, run, speculative};

#[test]
fn vector_code_deoptimises_exactly_at_an_invalid_index() {
    let make = |rng: &mut Rng| {
        let (element, size) = pick(rng, &[("uchar", 1), ("short", 2), ("int", 4), ("int", 4), ("long", 8)]);
        let members = pick(rng, &[1, 1, 3, 4]);
        let index = pick(rng, &["int", "int", "uint"]);
        let shift = pick(rng, &[0, 0, -2, 3]);
        let text = format!(
            "(global {element} *data, global {index} *indices, global long *out) {{
                typedef struct {{ {element} members[{members}]; }} Row;
                int id = get_global_id(0);
                out[id] = ((global Row *)data + {shift})[indices[id]].members[{}];
            }}",
            rng.i32(0..members)
        );
        ((size * members, size, shift, rng.fork()), text)
    };
    let mut valid = 0;
    let mut invalid = 0;
    for ((row, size, shift, mut rng), text, kernel) in cases(10, make) {
        let range = range([8, 1], [8, 1]);
        for _ in 0..6 {
            let bytes = rng.i32(8 * row..12 * row);
            let offset = size * rng.i32(-3..4) + i32::from(rng.u8(..12) == 0);
            let middle = 5 - shift;
            let [low, high] = [0, bytes].map(|end| (end - offset) / row - shift);
            for index in [low - 1, low, low + 1, high - 1, high, high + 1, i32::MIN, middle + (1 << 30)] {
                let indices: Vec<u8> =
                    (0..8).flat_map(|lane| if lane == 5 { index } else { middle }.to_le_bytes()).collect();
                let data = Argument::Pointer {
                    region: region(&vec![7; bytes as usize], bytes as usize),
                    offset: offset as usize,
                };
                let arguments = [data, buffer(&indices, 32), buffer(&[0; 64], 64)];
                let baseline = run(&kernel, range, &arguments, BASELINE).0;
                let passed = agrees(&baseline, &text, &kernel, range, &arguments, speculative(true, 8));
                assert_eq!(passed, baseline.findings.is_empty(), "{index} in {bytes} from {offset}\n{text}");
                *if passed { &mut valid } else { &mut invalid } += 1;
            }
        }
    }
    assert!(valid > 60 && invalid > 60, "{valid} and {invalid}");
}
