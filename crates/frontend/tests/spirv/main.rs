//! Valid SPIR-V modules are lowered whole, and truncated or oversized ones get an error.

use clsan_frontend::spirv::SpecializeError;
use clsan_frontend::{Spirv, link};
use clsan_ir::{Module, Op, ParameterKind, RuntimeCall, Space};
use spirv::Op as Spv;

/// One for each flavour of debug information.
const SAMPLES: [&[u8]; 3] = [
    include_bytes!("ocl-100.spv"),
    include_bytes!("nonsemantic-shader-100.spv"),
    include_bytes!("nonsemantic-shader-200.spv"),
];

fn build(bytes: &[u8]) -> Result<Module, String> {
    let unit = Spirv::new(bytes).map_err(|error| error.to_string())?.into();
    // The engine also links on a thread with a large stack.
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    thread.spawn(move || link(&[&unit]).map_err(|error| error.message)).unwrap().join().unwrap()
}

fn unsupported_features(module: &Module) -> Vec<String> {
    let insts = module.functions.iter().flat_map(|function| function.insts());
    let named =
        |op: &Op| if let Op::RuntimeCall(RuntimeCall::Unsupported(what)) = op { Some(what.to_string()) } else { None };
    insts.filter_map(|inst| named(&inst.op)).collect()
}

/// A module whose kernel `k` takes an `int` pointer, %9. %2 is `int`, and ids from 10 on are free.
fn assemble(globals: &[(Spv, Vec<u32>)], body: &[(Spv, Vec<u32>)]) -> Vec<u8> {
    let start = [
        (Spv::MemoryModel, vec![2, 2]),
        (Spv::EntryPoint, vec![6, 5, b'k'.into()]),
        (Spv::TypeVoid, vec![1]),
        (Spv::TypeInt, vec![2, 32, 0]),
        (Spv::TypePointer, vec![3, 5, 2]),
        (Spv::TypeFunction, vec![4, 1, 3]),
    ];
    let open = [(Spv::Function, vec![1, 5, 0, 4]), (Spv::FunctionParameter, vec![3, 9]), (Spv::Label, vec![6])];
    let close = [(Spv::Return, vec![]), (Spv::FunctionEnd, vec![])];
    let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0600, 0, u32::MAX, 0];
    for (op, operands) in [&start, globals, &open, body, &close].concat() {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn stored_constant(module: &Module) -> Option<u64> {
    let function = &module.functions[0];
    function.bits(function.insts().find(|inst| matches!(inst.op, Op::Store(_)))?.args[1])
}

#[test]
fn every_flavour_gives_lines_and_names() {
    for sample in SAMPLES {
        let module = build(sample).unwrap();
        assert_eq!(unsupported_features(&module), [""; 0]);
        let [paint, gather] = &module.kernels[..] else { panic!("there are two kernels") };
        let names: Vec<_> = paint.info.parameters.iter().map(|parameter| &parameter.name[..]).collect();
        assert_eq!(names, ["in", "out", "table", "n"]);
        assert_eq!(paint.info.parameters[2].kind, ParameterKind::Value { size: 24 });
        assert_eq!(gather.info.parameters[0].kind, ParameterKind::Pointer(Space::Global));
        assert_eq!(gather.info.required_group_size, Some([8, 1, 1]));
        let mut insts = module.functions.iter().flat_map(|function| function.insts());
        let at = module.locs.location(insts.find(|inst| matches!(inst.op, Op::Atomic(_))).unwrap().loc);
        assert!(at.file.ends_with("sample.cl") && at.line == 32, "{at:?}");
    }
}

#[test]
fn either_byte_order_reads_the_same() {
    let swapped: Vec<u8> = SAMPLES[0].chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    assert_eq!(Spirv::new(&swapped).unwrap().to_bytes(), SAMPLES[0]);
}

#[test]
fn every_cut_is_refused() {
    let sample = SAMPLES[1];
    // Cut before its first entry point, it is a valid module with no kernel.
    assert!((0..sample.len()).step_by(2).all(|length| Spirv::new(&sample[..length]).is_err() || length < 200));
    assert!(Spirv::new(&sample[..sample.len() - 4]).unwrap_err().to_string().contains("cut short"));
    assert!(Spirv::new(b"BC\xc0\xde....").unwrap_err().to_string().contains("LLVM bitcode"));
}

#[test]
fn specialization_constants_take_the_chosen_value() {
    let globals = [
        (Spv::Decorate, vec![10, spirv::Decoration::SpecId as u32, 7]),
        (Spv::SpecConstant, vec![2, 10, 3]),
        (Spv::SpecConstantOp, vec![2, 11, Spv::IMul as u32, 10, 10]),
    ];
    let mut module = Spirv::new(&assemble(&globals, &[(Spv::Store, vec![9, 11])])).unwrap();
    let stored = |module: &Spirv| stored_constant(&link(&[&module.clone().into()]).unwrap());
    assert_eq!(stored(&module), Some(9));
    assert_eq!(module.specialize(8, &[0; 4]), Err(SpecializeError::NoSuchConstant));
    assert_eq!(module.specialize(7, &[0; 8]), Err(SpecializeError::WrongSize { expected: 4 }));
    module.specialize(7, &300u32.to_le_bytes()).unwrap();
    assert_eq!(stored(&module), Some(90000));
}

#[test]
fn integers_of_odd_widths_wrap_and_keep_their_sign() {
    let globals = [(Spv::TypeInt, vec![10, 3, 0]), (Spv::Constant, vec![10, 11, 7])];
    let body = [(Spv::IAdd, vec![10, 12, 11, 11]), (Spv::SConvert, vec![2, 13, 12]), (Spv::Store, vec![9, 13])];
    assert_eq!(stored_constant(&build(&assemble(&globals, &body)).unwrap()), Some(u64::from(-2i32 as u32)));
}

#[test]
fn what_cannot_run_is_named() {
    let module = build(&assemble(&[], &[(Spv::GetNumPipePackets, vec![2, 10, 9, 9, 9])])).unwrap();
    assert_eq!(unsupported_features(&module), ["the SPIR-V instruction OpGetNumPipePackets"]);
}

#[test]
fn deep_and_huge_definitions_meet_a_limit() {
    let nested = |first: (Spv, Vec<u32>), next: fn(u32) -> (Spv, Vec<u32>), count, last: Spv, operands| {
        let globals: Vec<_> = [first].into_iter().chain((11..=count).map(next)).collect();
        unsupported_features(&build(&assemble(&globals, &[(last, operands)])).unwrap()).concat()
    };
    let one = || (Spv::Constant, vec![2, 10, 1]);
    let empty = || (Spv::TypeStruct, vec![10]);
    let sum = |id| (Spv::SpecConstantOp, vec![2, id, Spv::IAdd as u32, id - 1, id - 1]);
    assert!(nested(one(), sum, 50_000, Spv::Store, vec![9, 50_000]).contains("nested more than 200"));
    let wrapped = |id| (Spv::TypeStruct, vec![id, id - 1]);
    assert!(nested(empty(), wrapped, 50_000, Spv::Undef, vec![50_000, 7]).contains("nested more than 200"));
    let doubled = |id| (Spv::TypeStruct, vec![id, id - 1, id - 1]);
    assert!(nested(empty(), doubled, 150, Spv::Undef, vec![150, 7]).contains("more than 8192 parts"));
}
