//! A damaged SPIR-V module gets an error or becomes valid IR, and never causes a panic or a hang.

use clsan_frontend::{Spirv, link};
use clsan_ir::verify;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

const SAMPLES: [&[u8]; 4] = [
    include_bytes!("../../frontend/tests/spirv/esimd.spv"),
    include_bytes!("../../frontend/tests/spirv/ocl-100.spv"),
    include_bytes!("../../frontend/tests/spirv/nonsemantic-shader-100.spv"),
    include_bytes!("../../frontend/tests/spirv/nonsemantic-shader-200.spv"),
];

/// Changes one instruction, mostly in ways that keep the instruction boundaries, so that the damage reaches the lowering.
fn damage(words: &mut [u32], (which, operand, other, how, noise): (Index, Index, Index, u8, u32)) {
    let starts = std::iter::successors(Some(5), |&at| Some(at + (*words.get(at)? as usize >> 16).max(1)));
    let starts: Vec<usize> = starts.take_while(|&at| at < words.len()).collect();
    let start = *which.get(&starts);
    let donor = *other.get(&starts);
    let at = (start + operand.index((words[start] as usize >> 16).max(1))).min(words.len() - 1);
    match how {
        0 => words[at] = noise,
        1 => words[at] ^= 1 << (noise % 32),
        2..4 => words[start] = words[start] & !0xffff | (noise % 404),
        4 => words[start] = words[start] & !0xffff | words[donor] & 0xffff,
        _ if at == start => {}
        5..8 => words[at] = words[at].wrapping_add(noise % 17).wrapping_sub(8),
        8 => words[at] = [0, 1, 65, u32::MAX][noise as usize % 4],
        _ => words[at] = words[(donor + at - start).min(words.len() - 1)],
    }
}

proptest! {
    // `PROPTEST_CASES` makes it a longer run.
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_module_is_refused_or_gives_valid_code(
        sample in 0..SAMPLES.len(),
        damages in prop::collection::vec((any::<Index>(), any::<Index>(), any::<Index>(), 0..12u8, any::<u32>()), 1..12),
    ) {
        let mut words: Vec<u32> = SAMPLES[sample].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        damages.into_iter().for_each(|how| damage(&mut words, how));
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        match Spirv::new(&bytes).map_err(Into::into).and_then(|module| link(&[&module.into()])) {
            Err(error) => prop_assert!(!error.message.is_empty()),
            Ok(module) => {
                for kernel in &module.kernels {
                    let prepared = clsan_passes::prepare(&module, kernel.function);
                    prop_assert_eq!(prepared.code.functions().try_for_each(verify), Ok(()));
                }
            }
        }
    }
}
