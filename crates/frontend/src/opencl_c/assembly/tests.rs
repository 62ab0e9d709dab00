use clsan_ir::{BlockId, Function, Space};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const PTX: &str = "(@!?p )?(add|addc|sub|mul|mad|madc|mul24|div|abs|sad|dp2a|fma|rcp|mov|cvt|cvta|selp|setp|ld|st|atom|red|shfl|vote|redux\
    |bar|and|not|cnot|lop3|shl|shf|prmt|bfe|bfi|bfind|brev|clz|fence)(\\.(cc|lo|hi|wide|sat|rn|rzi|lt|and|add|cas|v2|global|sync|up|any|l|wrap\
    |f4e|acquire))?(\\.(pred|b8|s16|u32|b32|s64|f16|f32|f64)){0,2}";
const GCN: &str = "(v_(add|addc_co|add3|perm|bfe|med3|sad|mad|cmp_lt|cndmask|rcp|fract|qsad_pk_u16|readlane)_(u8|u32|b32|f32|f64|u64_u32)\
    |ds_swizzle_b32|ds_bpermute_b32)";
const OPERANDS: &str = "( (\\$[0-6]|\\$0\\|p|p|!p|vcc|-3|0x1f|1\\.5|0f3f800000|%laneid|\\[\\$[1-5](\\+4)?\\]|\\{\\$0, \\$1\\}|\\{\\}|é),){0,5}";

/// Lowers code with one output and an input of each type, and checks the function that results.
fn lower_and_verify(code: &str, language: Assembly) -> Result<()> {
    let types = [Type::I32, Type::I64, Type::F32, Type::Ptr(Space::Global), Type::I16];
    let mut function = Function::new("f", &types, Vec::new());
    let inputs: Vec<_> = function.params().iter().map(|&param| vec![param]).collect();
    let statement =
        InlineAssembly { code, constraints: "=r,r,l,f,l,h,~{memory}", inputs: &inputs, results: &[Type::I32] };
    let outputs =
        lower(&mut Builder::new(&mut function, BlockId::ENTRY), language, &statement, &mut Scratch::default());
    assert_eq!(clsan_ir::verify(&function), Ok(()), "{code}");
    outputs.map(|outputs| assert_eq!(function.ty(outputs[0]), Type::I32))
}

#[test]
fn what_is_not_understood_is_named() {
    for code in ["add.rz.f32 %0, %3, %3", "bra done", "addc.u32 %0, %1, %1", "bar.sync 1, 64", "ld.shared.u32 %0, [%1]"]
    {
        let error = lower_and_verify(&format!("{{ {};\n}}", code.replace('%', "$")), Assembly::Ptx).unwrap_err();
        assert_eq!(error.to_string(), format!("the PTX instruction `{code}`"));
    }
    assert!(lower_and_verify("v_add_u32 $0, $1, $1 row_shr:1", Assembly::Amdgcn).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_instruction_gives_valid_ir_or_an_error(ptx in PTX, gcn in GCN, operands in OPERANDS) {
        _ = lower_and_verify(&format!("setp.eq.u32 p, $1, 0; add.cc.u32 t, $1, 1; {ptx}{operands};"), Assembly::Ptx);
        _ = lower_and_verify(&format!("v_cmp_eq_u32 vcc, $1, 0\n{gcn}{operands}"), Assembly::Amdgcn);
    }
}
