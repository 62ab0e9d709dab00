//! The text form reads back what it prints, and refuses bad input without panicking.

use clsan_ir::abi::Hook;
use clsan_ir::text::{parse, print};
use clsan_ir::{
    Binary, BlockId, Cast, Compare, Function, Inst, Module, Op, Query, RuntimeCall, Space, Type, Unary, verify,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

const EVERYTHING: &str = include_str!("everything.ir");

#[test]
fn every_form_prints_as_it_was_written() {
    let module = parse(EVERYTHING).unwrap();
    module.functions.iter().for_each(|function| verify(function).unwrap());
    assert_eq!(print(&module), EVERYTHING);
    assert_eq!(module.variables.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["tile", "tile", "", "a table"]);
}

#[test]
fn values_are_renumbered_and_comments_dropped() {
    let module = parse("function f(x:i8) -> i8 { ; doubles\n\n  twice:i8 = mul x, 0xfe:i8\n  return twice\n}").unwrap();
    assert_eq!(print(&module), "function f(v0:i8) -> i8 {\n  v1:i8 = mul v0, -2:i8\n  return v1\n}\n");
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let error = |body: &str| parse(&format!("function f() {{\n{body}\n}}")).unwrap_err().to_string();
    assert_eq!(error("return v9"), "line 2: `v9` is not defined");
    assert_eq!(error("return 256:i8"), "line 2: `256` is not a constant of this type");
    assert_eq!(error("load[wide]"), "line 2: `load[wide]` is not an operation");
    assert_eq!(error("jump b1"), "line 2: expected a block, found `b1`");
    assert_eq!(error("fence"), "line 3: the block above has no terminator");
}

fn any_op() -> impl Strategy<Value = Op> {
    prop_oneof![
        select(Binary::ALL).prop_map(Op::Binary),
        select(Unary::ALL).prop_map(Op::Unary),
        select(Compare::ALL).prop_map(Op::Compare),
        select(Cast::ALL).prop_map(Op::Cast),
        select(Hook::ALL).prop_map(Op::CallHookIf),
        (select(Query::ALL), 0..3u8).prop_map(|(query, dimension)| Op::Query(query, dimension)),
        any::<String>().prop_map(|what| Op::RuntimeCall(RuntimeCall::Trap(format!("{what}\n").into()))),
    ]
}

fn any_constant() -> impl Strategy<Value = (Type, u64)> {
    let types = &[Type::I1, Type::I8, Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr(Space::Local)];
    (select(types), prop_oneof![any::<u64>(), any::<i8>().prop_map(|small| small as u64)])
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn names_operations_and_constants_survive(name: String, steps in vec((any_op(), any_constant()), 0..12)) {
        let mut function = Function::new(&name, &[], Vec::new());
        for (op, (ty, bits)) in steps {
            let args = vec![function.add_bits(ty, bits)].into();
            let results = vec![function.add_value(ty)].into();
            function.block_mut(BlockId::ENTRY).insts.push(Inst { op, args, results, loc: Default::default() });
        }
        let facts = |function: &Function| -> Vec<_> {
            let fact = |inst: &Inst| (inst.op.clone(), function.ty(inst.args[0]), function.bits(inst.args[0]));
            function.insts().map(fact).collect()
        };
        let parsed = parse(&print(&Module { functions: vec![function.clone()], ..Module::default() })).unwrap();
        prop_assert_eq!((&parsed.functions[0].name, facts(&parsed.functions[0])), (&name, facts(&function)));
    }

    #[test]
    fn damage_is_refused_or_harmless(at: Index, cut in 0..20usize, patch in r#"[\n "(){}:=,@\[\]$b0-9é-]{0,3}"#) {
        let start = at.index(EVERYTHING.len());
        let text = [&EVERYTHING[..start], &patch, EVERYTHING.get(start + cut..).unwrap_or("")].concat();
        match parse(&text) {
            Ok(module) => prop_assert_eq!(print(&parse(&print(&module)).unwrap()), print(&module)),
            Err(error) => prop_assert!(error.to_string().starts_with("line ")),
        }
    }
}
