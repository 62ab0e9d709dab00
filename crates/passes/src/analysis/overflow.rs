//! Finds the signed operations whose overflow would matter: those in the backward slice of the branches, selects and
//! addresses. The others are never checked, so a sum or a hash that is only stored costs nothing.

use clsan_ir::{Function, Inst, Op, RuntimeCall, Space, SyncOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bounds::{AccessCheck, known_object};
use crate::site::OverflowSites;
use crate::{Code, SiteKind, Sites};

/// Makes each `nsw` operation a plain one, so that no later pass need know both. Returns their results, by function.
pub fn take_nsw(code: &mut Code) -> Vec<FxHashSet<Value>> {
    let mut all = Vec::new();
    code.rewrite(|function, _, _| {
        let mut results = FxHashSet::default();
        for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            if let Op::Binary(op) = inst.op
                && op != op.without_nsw()
            {
                inst.op = Op::Binary(op.without_nsw());
                results.insert(inst.results[0]);
            }
        }
        all.push(results);
    });
    all
}

/// `signed` comes from [`take_nsw`]. The accesses must have their checks.
pub fn add_sites(code: &mut Code, signed: &[FxHashSet<Value>]) -> Vec<OverflowSites> {
    let has_helpers = !code.helpers.is_empty();
    let mut all = Vec::new();
    code.rewrite(|function, sites, _| {
        let signed = &signed[all.len()];
        let slice = slice(function, sites, has_helpers);
        let checked = function.insts().filter_map(|inst| {
            let (&Op::Binary(op), &[result]) = (&inst.op, &inst.results[..]) else { return None };
            let matters = signed.contains(&result) && slice.contains(&result);
            matters.then(|| (result, sites.add(inst.loc, SiteKind::Overflow(op, function.ty(result)))))
        });
        all.push(checked.collect());
    });
    all
}

/// The arguments that decide something. A helper may do anything with its own.
fn deciding_args(inst: &Inst) -> Vec<Value> {
    let args = &inst.args;
    match inst.op {
        Op::CheckAccess(_) => vec![args[0], args[5]],
        Op::Select => vec![args[0]],
        Op::RuntimeCall(RuntimeCall::WriteImage(_)) => args[1..4].into(),
        Op::RuntimeCall(RuntimeCall::ReadImage(_)) | Op::Sync(SyncOp::Collective(..)) => args[1..].into(),
        Op::Sync(_) | Op::Call(_) => args.to_vec(),
        _ => Vec::new(),
    }
}

/// The values from which a deciding one may be computed, in registers or through private and local memory.
fn slice(function: &Function, sites: &Sites, has_helpers: bool) -> FxHashSet<Value> {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    enum Node {
        Value(Value),
        /// The contents of an object, or of one that is not known.
        Memory(Option<u32>),
    }
    let checks = AccessCheck::by_result(function);
    let memory_at = |pointer: Value| {
        let check = checks.get(&pointer)?;
        let is_followed = matches!(sites.access(check.site).space, Space::Private | Space::Local | Space::Generic);
        is_followed.then(|| Node::Memory(known_object(function, check.object)))
    };
    let mut inputs: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
    let mut pending: Vec<Node> = has_helpers.then_some(Node::Memory(None)).into_iter().collect();
    let values = |values: &[Value]| values.iter().copied().map(Node::Value).collect::<Vec<_>>();
    for block in &function.blocks {
        pending.extend(values(block.end.operands()));
        for edge in block.end.edges() {
            for (&param, &arg) in function.block(edge.target).params.iter().zip(&edge.args) {
                inputs.entry(Node::Value(param)).or_default().push(Node::Value(arg));
            }
        }
        for inst in &block.insts {
            pending.extend(values(&deciding_args(inst)));
            let memory = inst.args.first().and_then(|&pointer| memory_at(pointer));
            let (read, stored) = match inst.op {
                Op::Load(_) => (Vec::from_iter(memory), Vec::new()),
                Op::Store(_) | Op::MemSet(_) | Op::Atomic(_) => (Vec::from_iter(memory), values(&inst.args[1..])),
                Op::MemMove(_) => (Vec::new(), Vec::from_iter(memory_at(inst.args[1]))),
                _ => (values(&inst.args), Vec::new()),
            };
            inputs.extend(inst.results.iter().map(|&result| (Node::Value(result), read.clone())));
            if let Some(memory) = memory {
                inputs.entry(memory).or_default().extend(stored);
            }
        }
    }
    // An unknown object may be any other.
    let objects: Vec<Node> = checks.keys().filter_map(|&pointer| memory_at(pointer)).collect();
    let mut stored_anywhere = inputs.remove(&Node::Memory(None));
    let mut reached = FxHashSet::default();
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(inputs.get(&node).into_iter().flatten());
            pending.extend(stored_anywhere.take_if(|_| matches!(node, Node::Memory(_))).into_iter().flatten());
            if node == Node::Memory(None) {
                pending.extend(&objects);
            }
        }
    }
    reached.into_iter().filter_map(|node| if let Node::Value(value) = node { Some(value) } else { None }).collect()
}
