//! The math functions that the front end expands inline, against the host's on doubles.

use fastrand::Rng;

use crate::harness::{BASELINE, agrees, buffer, build, range, run, speculative};

const COUNT: usize = 1 << 14;
const EDGES: [f32; 12] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    1e-45,
    f32::MAX,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
    88.8,
    std::f32::consts::PI,
];

type Reference = fn(f64, f64) -> f64;

#[test]
fn inline_functions_are_within_one_unit_and_alike_in_all_tiers() {
    let functions: [(&str, Reference); 9] = [
        ("exp(x)", |x, _| x.exp()),
        ("exp2(x)", |x, _| x.exp2()),
        ("exp10(x)", |x, _| 10f64.powf(x)),
        ("log(x)", |x, _| x.ln()),
        ("log2(x)", |x, _| x.log2()),
        ("log10(x)", |x, _| x.log10()),
        ("sin(x)", |x, _| x.sin()),
        ("cos(x)", |x, _| x.cos()),
        ("pow(x, y)", f64::powf),
    ];
    let mut rng = Rng::with_seed(1);
    let mut any = |_| match rng.u8(..5) {
        0 => f32::from_bits(rng.u32(..)),
        1 => EDGES[rng.usize(..EDGES.len())],
        2 => rng.i32(-300_000..300_000) as f32 * std::f32::consts::FRAC_PI_2,
        3 => 1.0 + (rng.f32() - 0.5) / 64.0,
        _ => (rng.f32() - 0.5) * 300.0,
    };
    let numbers: Vec<f32> = (0..=COUNT).map(&mut any).collect();
    let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    let source = functions.iter().enumerate().map(|(number, (call, _))| {
        format!(
            "kernel void k{number}(global float *out, global float *in) {{
            int i = get_global_id(0); float x = in[i], y = in[i + 1], z = {call}; out[i] = isnan(z) ? NAN : z; }}\n"
        )
    });
    let kernels = build(&source.collect::<String>(), "");
    for ((call, reference), kernel) in functions.into_iter().zip(&kernels) {
        let range = range([COUNT as u64, 1], [64, 1]);
        let arguments = || [buffer(&[0; 4 * COUNT], 0), buffer(&bytes, bytes.len())];
        let baseline = run(kernel, range, &arguments(), BASELINE).0;
        for (got, pair) in
            baseline.memory[0].as_chunks().0.iter().map(|&got| f32::from_le_bytes(got)).zip(numbers.windows(2))
        {
            let wanted = reference(pair[0].into(), pair[1].into()) as f32;
            let is_close = got.to_bits().abs_diff(wanted.to_bits()) <= u32::from(wanted.is_finite());
            assert!(is_close || got.is_nan() && wanted.is_nan(), "{call} of {pair:?} is {wanted:e}, not {got:e}");
        }
        assert!(agrees(&baseline, call, kernel, range, &arguments(), speculative(true, 16)));
    }
}
