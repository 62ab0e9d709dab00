//! The three forms of the bounds rule agree: the Rust functions, the emitted IR and the prover.

use clsan_ir::abi::sub_object_tag;
use clsan_ir::text::parse;
use clsan_ir::{BlockId, Builder, Function, SiteId, Terminator, Type};
use clsan_passes::bounds::{AccessCheck, emit_conditions, fits, is_aligned};
use clsan_passes::canonicalise::simplify;
use clsan_passes::prove::{LaunchFacts, ObjectFacts, prove};
use clsan_passes::{AccessSite, prepare};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Evaluates the emitted conditions by constant folding. Without `is_constant`, the size is not yet known to the emitter.
fn emitted_rule(site: &AccessSite, offset: u64, bytes: u64, size: u64, is_constant: bool) -> bool {
    let mut function = Function::new("rule", &[Type::I64], vec![Type::I1]);
    let unknown = function.params()[0];
    let b = &mut Builder::new(&mut function, BlockId::ENTRY);
    let [base, pointer, known, size, sub_object_tag] =
        [4096, offset.wrapping_add(4096), bytes, size, sub_object_tag::NONE].map(|bits| b.i64(bits));
    let bytes = if is_constant { known } else { unknown };
    let (object, sub_object_start, poisoned) = Default::default();
    let check =
        AccessCheck { site: SiteId(0), pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned };
    let holds = emit_conditions(b, check, site, |_, _| size).into_iter().reduce(|all, one| b.and(all, one));
    b.end(Terminator::Return(holds.into_iter().collect()));
    function.map_uses(|value| if value == unknown { known } else { value });
    simplify(&mut function);
    function.bits(function.blocks[0].end.operands()[0]).expect("the conditions fold") == 1
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    /// Work-item `id` loads `bytes` bytes at `start + stride * id`.
    #[test]
    fn the_three_forms_agree(
        start in prop_oneof![4 => -4..24i64, 1 => any::<i64>()],
        stride in -8..=8i64,
        items in 1..4u64,
        bytes in 1..9usize,
        align in prop::sample::select(&[1, 2, 4][..]),
        align_offset in 0..2u64,
        size in 0..40u64,
    ) {
        let lanes: Vec<String> = (0..bytes).map(|lane| format!("lane{lane}:i8")).collect();
        let module = parse(&format!(
            "kernel k(a: global*)\nfunction k(a:global*) {{\n id:i64 = global_id[0]\n step:i64 = mul id, {stride}:i64
             at:i64 = add step, {start}:i64\n p:global* = ptradd a, at\n {} = load[{align}, +{align_offset}] p\n return\n}}",
            lanes.join(", "),
        )).unwrap();
        let kernel = prepare(&module, module.kernels[0].function);
        let site = kernel.code.sites.access(SiteId(0));
        let mut are_all_valid = true;
        for offset in (0..items as i64).map(|id| start.wrapping_add(stride * id) as u64) {
            let is_valid = |bytes| fits(offset, bytes, size) && is_aligned(offset, align_offset, align);
            for (bytes, is_constant) in [(bytes as u64, true), (bytes as u64, false), (0, false), (u64::MAX, false)] {
                prop_assert_eq!(emitted_rule(site, offset, bytes, size, is_constant), is_valid(bytes));
            }
            are_all_valid &= is_valid(bytes as u64);
        }
        let objects = vec![ObjectFacts { readable: size, ..ObjectFacts::default() }, ObjectFacts::default()];
        let global = [items, 1, 1];
        let facts = LaunchFacts { dimensions: 1, offset: [0; 3], global, local: [1; 3], objects, strict: None };
        prop_assert_eq!(prove(&kernel, &facts).site(SiteId(0)).in_bounds, are_all_valid);
    }
}
