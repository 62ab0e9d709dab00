//! `long long`, which the front end splits into 64-bit words, against Rust's 128-bit integers.

use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, build, range, run, speculative};

const COUNT: usize = 1 << 11;

type Reference = fn(u128, u128) -> u128;

/// `a` and `b` are unsigned, and `x` and `y` are the same bits with a sign.
const OPERATIONS: [(&str, Reference); 27] = [
    ("a + b", u128::wrapping_add),
    ("a - b", u128::wrapping_sub),
    ("a * b", u128::wrapping_mul),
    ("a / (b | 1)", |a, b| a / (b | 1)),
    ("a % (b | 1)", |a, b| a % (b | 1)),
    ("x / (y | 1)", |a, b| (a as i128).wrapping_div(b as i128 | 1) as u128),
    ("x % (y | 1)", |a, b| (a as i128).wrapping_rem(b as i128 | 1) as u128),
    ("(ulong)a % 1000000007ULL", |a, _| u128::from(a as u64 % 1_000_000_007)),
    ("~a & b | a ^ 3ULL << 63", |a, b| !a & b | a ^ 3 << 63),
    ("a << b", |a, b| a << (b % 128)),
    ("a >> b", |a, b| a >> (b % 128)),
    ("x >> b", |a, b| (a as i128 >> (b % 128)) as u128),
    ("(a < b) + 2 * (a >= b) + 4 * (a == b)", |a, b| if a < b { 1 } else { 2 + 4 * u128::from(a == b) }),
    (
        "(x > y) + 2 * (x <= y) + 4 * (x != y)",
        |a, b| if a as i128 > b as i128 { 5 } else { 2 + 4 * u128::from(a != b) },
    ),
    ("(int)a + 0LL + (uchar)b", |a, b| (i128::from(a as i32) + i128::from(b as u8)) as u128),
    ("a ? -a : b", |a, b| if a != 0 { a.wrapping_neg() } else { b }),
    ("as_uint((float)a)", |a, _| (a as f32).to_bits().into()),
    ("as_uint((float)x)", |a, _| (a as i128 as f32).to_bits().into()),
    ("as_ulong((double)a)", |a, _| (a as f64).to_bits().into()),
    ("as_ulong((double)x)", |a, _| (a as i128 as f64).to_bits().into()),
    ("(unsigned long long)(a * 0.75)", |a, _| (a as f64 * 0.75) as u128),
    ("(long long)(x * 0.75f)", |a, _| (a as i128 as f32 * 0.75) as i128 as u128),
    ("__builtin_clzll(a | 1)", |a, _| (a | 1).leading_zeros().into()),
    ("__builtin_ctzll(a | 1ULL << 127)", |a, _| (a | 1 << 127).trailing_zeros().into()),
    ("__builtin_popcountll(a)", |a, _| a.count_ones().into()),
    ("as_uint4(a).z", |a, _| ((a >> 64) as u32).into()),
    ("a++ + ++b", |a, b| a.wrapping_add(b).wrapping_add(1)),
];

#[test]
fn every_operator_agrees_with_rust_in_all_tiers() {
    let mut rng = Rng::with_seed(1);
    let mut numbers = vec![0u128];
    while numbers.len() <= COUNT {
        let last = numbers[numbers.len() - 1];
        let mut power = || 1u128 << rng.u32(..128);
        let sparse = power() | power() | power();
        let run = power() - 1;
        numbers.push(match rng.u8(..7) {
            0 => last,
            1 => last ^ u128::from(rng.u64(..)),
            2 => sparse,
            3 => run,
            4 => (rng.u128(..) & run).wrapping_neg(),
            _ => rng.u128(..) & run,
        });
    }
    let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    let source = OPERATIONS.iter().enumerate().map(|(number, (expression, _))| {
        format!(
            "kernel void k{number}(global unsigned long long *out, global unsigned long long *in) {{
            int i = get_global_id(0); unsigned long long a = in[i], b = in[i + 1]; long long x = a, y = b;
            out[i] = {expression}; }}\n"
        )
    });
    let kernels = build(&source.collect::<String>(), "-w");
    for ((expression, reference), kernel) in OPERATIONS.into_iter().zip(&kernels) {
        let range = range([COUNT as u64, 1], [64, 1]);
        let arguments = || [buffer(&[0; 16 * COUNT], 0), buffer(&bytes, bytes.len())];
        let baseline = run(kernel, range, &arguments(), BASELINE).0;
        assert_eq!(baseline.findings, [], "{expression}");
        for (&got, pair) in baseline.memory[0].as_chunks().0.iter().zip(numbers.windows(2)) {
            assert_eq!(u128::from_le_bytes(got), reference(pair[0], pair[1]), "{expression} of {pair:x?}");
        }
        assert!(agrees(&baseline, expression, kernel, range, &arguments(), speculative(true, 8)));
    }
}
