//! The values of the source's variables, for findings.
//!
//! Promotion leaves [`Mention`]s, which say that a variable held an SSA value where the source read it. They are no
//! instructions, so no analysis sees them. When a check fails, [`slice`] walks back from the failed operand and collects
//! the mentions on its way. A value that follows from the ids and the arguments is computed again by the engine, for any
//! work-item. Any other is *kept*: code of the reporting tiers stores it in the work-item's frame as it is defined.
//!
//! A value is taken only if its mention dominates the failed operation. Its latest definition is then the one that the
//! variable held at the latest read, and the one from which the operand was computed.

mod formula;
mod slice;

use std::sync::Arc;

use clsan_diagnostic::{Layout, Shape};
use clsan_ir::{
    BlockId, Cast, EntityRef, Function, Inst, Mention, MentionKind, Module, Op, SourceLocs, Value, Variable,
};
use fixedbitset::FixedBitSet;
pub use formula::Formula;
use rustc_hash::FxHashMap;
pub use slice::{Explaining, Failed, Position, explain};

use crate::Code;
use crate::emit::append_to;

/// The bytes of a kept value's slot: the value, then a byte at [`SLOT_POISONED`] that tells whether it is undefined.
pub const SLOT_BYTES: u64 = 16;
pub const SLOT_POISONED: u64 = 8;
/// Bounds the size of a frame. Further values are left out of findings.
const MAX_SLOTS: u32 = 1024;

/// What is known of one kernel's variables.
#[derive(Clone, Default)]
pub struct Variables {
    /// In the order of [`Code::functions`].
    functions: Arc<[FunctionVariables]>,
    pub slots: u32,
}

struct FunctionVariables {
    /// By block, in the order in which they run for each variable.
    mentions: Vec<Vec<Mention>>,
    kept: FxHashMap<Value, u32>,
}

impl Variables {
    /// Takes the mentions out of the finished code.
    pub fn take(module: &Module, locs: &SourceLocs, code: &mut Code) -> Self {
        let mut slots = 0;
        let body = code.helpers.len();
        let functions = code.helpers.iter_mut().chain([&mut code.body]).enumerate().map(|(index, function)| {
            let mentions: Vec<_> = function.blocks.iter_mut().map(|it| std::mem::take(&mut it.mentions)).collect();
            let definitions = Definitions::new(function, index == body);
            let deciding = definitions.deciding();
            let mut kept = FxHashMap::default();
            for mention in mentions.iter().flatten() {
                if let MentionKind::Read { value, .. } = mention.kind
                    && deciding[value.index()]
                    && slots < MAX_SLOTS
                    && !kept.contains_key(&value)
                    && Formula::of(&definitions, value).is_none()
                    && name(module, locs, mention, function.ty(value).bytes()).is_some()
                {
                    kept.insert(value, slots);
                    slots += 1;
                }
            }
            FunctionVariables { mentions, kept }
        });
        let functions = functions.collect();
        Self { functions, slots }
    }
}

/// Follows the definition of each kept value with an [`Op::Keep`].
pub fn add_keeps(code: &mut Code, variables: &Variables) {
    let mut functions = variables.functions.iter();
    code.rewrite(|function, _, _| {
        let Some(FunctionVariables { kept, .. }) = functions.next().filter(|it| !it.kept.is_empty()) else { return };
        for block in function.block_ids() {
            append_to(function, block, |b| {
                let keep = |b: &mut clsan_ir::Builder, values: &[Value]| {
                    for (&value, &slot) in values.iter().filter_map(|value| kept.get_key_value(value)) {
                        b.effect(Op::Keep(slot), &[value]);
                    }
                };
                let insts = b.take(block);
                b.loc = insts.first().map_or(b.loc, |first| first.loc);
                keep(b, &b.function.block(block).params.clone());
                for inst in insts {
                    let results = inst.results.clone();
                    b.loc = inst.loc;
                    b.push(inst);
                    keep(b, &results);
                }
            });
        }
    });
}

/// How the user would spell the number that was read, and its type. `None` for what is a library's own.
fn name<'a>(module: &'a Module, locs: &SourceLocs, mention: &Mention, size: u64) -> Option<(String, &'a Layout)> {
    let variable = &module.variables[mention.variable.index()];
    let layout = variable.layout.as_deref()?;
    if is_declared_by_user(locs, variable) {
        let scalar = layout.scalar_at(mention.offset, size).filter(|scalar| !scalar.is_in_template)?;
        return Some((variable.name.clone() + &scalar.path, scalar.layout));
    }
    // The user's code reads any other variable only as its own closure or function object, and names the members.
    let Shape::Record { fields, .. } = &layout.shape else { return None };
    if variable.name.starts_with("_arg_") {
        return None;
    }
    fields.iter().filter(|field| !field.name.is_empty()).find_map(|field| {
        let scalar = field.layout.scalar_at(mention.offset.checked_sub(field.offset)?, size)?;
        (!scalar.is_in_template).then(|| (field.name.clone() + &scalar.path, scalar.layout))
    })
}

/// DPC++ gives the user's line to the function that it wraps a kernel in, but only a mangled name.
fn is_declared_by_user(locs: &SourceLocs, variable: &Variable) -> bool {
    let is_in_wrapper = locs.get(variable.loc).function.as_ref().is_some_and(|name| name.starts_with("_Z"));
    // OpenMP's own variables have names such as `.omp.lb`.
    let has_own_name = !variable.name.is_empty() && !variable.name.starts_with('.');
    locs.is_users(variable.loc) && has_own_name && !is_in_wrapper
}

/// Where the values of one function are defined.
struct Definitions<'a> {
    function: &'a Function,
    /// Its parameters are the kernel's.
    is_body: bool,
    /// By value: its block, and its instruction's index or else its position among the parameters.
    places: Vec<Option<(BlockId, Result<usize, usize>)>>,
    /// By block: the blocks that lead to it.
    predecessors: Vec<Vec<BlockId>>,
}

impl<'a> Definitions<'a> {
    fn new(function: &'a Function, is_body: bool) -> Self {
        let mut places = vec![None; function.value_count()];
        let mut predecessors = vec![Vec::new(); function.blocks.len()];
        for id in function.block_ids() {
            let block = function.block(id);
            block.params.iter().enumerate().for_each(|(at, param)| places[param.index()] = Some((id, Err(at))));
            for (at, inst) in block.insts.iter().enumerate() {
                inst.results.iter().for_each(|result| places[result.index()] = Some((id, Ok(at))));
            }
            block.end.edges().iter().for_each(|edge| predecessors[edge.target.index()].push(id));
        }
        Self { function, is_body, places, predecessors }
    }

    fn inst(&self, value: Value) -> Option<&'a Inst> {
        let (block, at) = self.places[value.index()]?;
        Some(&self.function.block(block).insts[at.ok()?])
    }

    /// What a block's parameter may get, and from which block.
    fn incoming(&self, block: BlockId, position: usize) -> impl Iterator<Item = (Value, BlockId)> {
        self.predecessors[block.index()].iter().flat_map(move |&from| {
            let edges = self.function.block(from).end.edges().iter().filter(move |edge| edge.target == block);
            edges.map(move |edge| (edge.args[position], from))
        })
    }

    /// The values that are defined here and may go into an operand that a check can fail on.
    fn deciding(&self) -> FixedBitSet {
        let can_fail = |inst: &&Inst| match inst.op {
            Op::CheckAccess(_) | Op::Sync(_) | Op::RuntimeCall(_) | Op::UndefinedIf(_) => true,
            Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned) => true,
            Op::Binary(_) => !inst.op.is_pure(),
            _ => false,
        };
        let mut pending: Vec<Value> = self.function.insts().filter(can_fail).flat_map(inputs).copied().collect();
        pending.extend(self.function.blocks.iter().flat_map(|block| block.end.operands()));
        let mut found = FixedBitSet::with_capacity(self.function.value_count());
        while let Some(value) = pending.pop() {
            match self.places[value.index()] {
                None => {}
                Some(_) if found.put(value.index()) => {}
                Some((block, Ok(at))) => pending.extend(inputs(&self.function.block(block).insts[at])),
                Some((block, Err(at))) => pending.extend(self.incoming(block, at).map(|(value, _)| value)),
            }
        }
        found
    }
}

/// The arguments that explain an instruction: of an access only the address.
fn inputs(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::CheckAccess(_) | Op::Store(_) | Op::Atomic(_) => &inst.args[..1],
        _ => &inst.args,
    }
}
