//! Calls every function that clang's `opencl-c.h` declares for clsan's extensions, and checks that each expands to
//! valid IR whose routines exist.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;

use clsan_frontend::{EXTENSIONS, FEATURES, Target, builtins, compile, link};
use clsan_ir::{BlockId, Builder, Function, Op, RuntimeCall, Space, Type, verify};

const QUALIFIERS: &str =
    "const volatile unsigned global local private constant generic read_only write_only read_write";

#[test]
fn opencl_1_2() {
    assert_all_expand("-cl-std=CL1.2");
}

#[test]
fn opencl_3_0() {
    assert_all_expand("-cl-std=CL3.0");
}

#[test]
fn odd_signatures_are_refused_or_valid() {
    let names = "sin nan fmax ldexp nextafter sincos remquo clamp dot normalize abs upsample mad_sat any select shuffle
        sub_group_ballot sub_group_ballot_bit_extract sub_group_rotate sub_group_non_uniform_all_equal dot_acc_sat
        sub_group_clustered_reduce_logical_or bitfield_insert isnan signbit convert_int_sat convert_half_rtz vload2 vload_half vstore2 vstore_half atomic_inc atomic_add
        atomic_load atomic_fetch_min atomic_flag_test_and_set atomic_compare_exchange_weak barrier get_global_id
        get_fence work_group_reduce_min sub_group_broadcast sub_group_shuffle_up read_imagef write_imageh get_image_dim";
    let global = Type::Ptr(Space::Global);
    let parameters = [
        ("i", vec![Type::I32]),
        ("m", vec![Type::I64]),
        ("f", vec![Type::F32]),
        ("f", vec![Type::I8]),
        ("Dh", vec![Type::I16]),
        ("Dv2_i", vec![Type::I32; 2]),
        ("Dv3_d", vec![Type::F64; 3]),
        ("PU3AS1f", vec![global]),
        ("14ocl_image2d_ro", vec![Type::I64]),
    ];
    let count = parameters.len();
    // Each number spells a list of up to three parameters.
    for number in 0..count.pow(3) {
        let chosen = std::iter::successors(Some(number + 1), |rest| Some((rest - 1) / count).filter(|&rest| rest > 0));
        let (codes, types): (String, Vec<_>) = chosen.map(|rest| parameters[(rest - 1) % count].clone()).unzip();
        let mut function = Function::new("odd", &types.concat(), Vec::new());
        let mut lanes = function.params().iter().copied();
        let args: Vec<Vec<_>> = types.iter().map(|types| lanes.by_ref().take(types.len()).collect()).collect();
        for name in names.split_whitespace() {
            for result in [&[][..], &[Type::I1], &[Type::I32], &[Type::F32], &[global], &[Type::I32; 2]] {
                let symbol = format!("_Z{}{name}{codes}", name.len());
                let before = function.size();
                let lanes = builtins::expand(&mut Builder::new(&mut function, BlockId::ENTRY), &symbol, &args, result);
                assert!(lanes.is_some() || function.size() == before, "{symbol} left instructions behind");
            }
        }
        assert_eq!(verify(&function), Ok(()), "with parameters {codes}");
    }
}

fn assert_all_expand(standard: &str) {
    let header = declarations(standard);
    let callers: Vec<_> = header.split(';').enumerate().filter_map(|(index, text)| caller(index, text)).collect();
    assert!(callers.len() > 9000, "only {} declarations were read", callers.len());
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{}", callers.join("\n"));
    let (unit, _) = compile(source.as_bytes(), &format!("{standard} -w"), &[], &Target::OWN)
        .unwrap_or_else(|it| panic!("{}", it.log));
    let module = link(&[&unit]).unwrap();
    assert_eq!(module.functions.len(), callers.len());
    let mut missing = BTreeSet::new();
    for (function, caller) in module.functions.iter().zip(&callers) {
        assert_eq!(verify(function), Ok(()), "{caller}");
        missing.extend(function.insts().filter_map(|inst| match &inst.op {
            Op::RuntimeCall(RuntimeCall::Unsupported(_)) => Some(caller.clone()),
            Op::LibCall(name) if clsan_engine::math::routine(name).is_none() => Some(name.to_string()),
            _ => None,
        }));
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

fn preprocess(standard: &str, flag: &str, source: &str) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(source.as_bytes()).unwrap();
    let enabled: String = EXTENSIONS.iter().chain(FEATURES).map(|name| format!(",+{name}")).collect();
    let output = Command::new(clsan_toolchain::find_clang().unwrap().path)
        .args(["-x", "cl", "--target=spir64", "-E", "-D__IMAGE_SUPPORT__=1", standard, flag])
        .args(["-Xclang", &format!("-cl-ext=-all{enabled}")])
        .arg(file.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The header's text, without the extensions that clang assumes of every SPIR target.
fn declarations(standard: &str) -> String {
    let macros = preprocess(standard, "-dM", "");
    let assumed = (macros.lines().filter_map(|line| line.split(' ').nth(1)))
        .filter(|name| name.starts_with("cl_") || name.starts_with("__opencl_c_"))
        .filter(|name| !EXTENSIONS.contains(name) && !FEATURES.contains(name));
    let undefined: String = assumed.map(|name| format!("#undef {name}\n")).collect();
    let text = preprocess(standard, "-P", &format!("{undefined}#include <opencl-c.h>\n"));
    text.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join(" ")
}

/// A function that passes its parameters on to the declared one.
fn caller(index: usize, declaration: &str) -> Option<String> {
    let declaration = declaration.trim().strip_suffix(')').filter(|text| text.contains("overloadable"))?;
    let (head, parameters) = declaration.rsplit_once('(')?;
    let name = head.trim_end().rsplit([' ', ')']).next()?;
    let types = parameters.split(',').map(parameter_type).filter(|ty| !matches!(&**ty, "" | "void"));
    let (parameters, args): (Vec<_>, Vec<_>) =
        types.enumerate().map(|(index, ty)| (format!("{ty} a{index}"), format!("a{index}"))).unzip();
    Some(format!("void call{index}({}) {{ {name}({}); }}", parameters.join(", "), args.join(", ")))
}

fn parameter_type(parameter: &str) -> String {
    let spaced = parameter.replace('*', " * ");
    let mut words: Vec<_> = spaced.split_whitespace().collect();
    let is_identifier = |word: &str| word != "*" && !QUALIFIERS.split(' ').any(|it| it == word.trim_start_matches('_'));
    if words.iter().filter(|word| is_identifier(word)).count() > 1 {
        words.pop();
    }
    words.join(" ")
}
