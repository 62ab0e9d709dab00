//! The steps that complete a function, whether or not its body could be lowered.

use clsan_ir::{BlockId, Builder, Function, RuntimeCall, SourceLocId, Terminator, Type, Value, Values, VariableId};
use rustc_hash::FxHashMap;

use super::narrow::narrow_vector_accesses;
use crate::LowerError;

/// What a finding says that a kernel has reached, when that is an `unreachable`.
pub const UNREACHABLE: &str =
    "a point that it should never reach, such as the end of a function that must return a value";

/// Work that is collected while a function is lowered, and done once all its blocks exist.
#[derive(Default)]
pub struct Fixups {
    /// The incoming values of phi nodes, by the source and the target of the edge.
    pub phi_args: FxHashMap<(BlockId, BlockId), Values>,
    /// The private variables whose lifetime starts on entry to the function.
    pub live_on_entry: Vec<VariableId>,
    /// The declared private variables, each with the debug record of its scope.
    pub scopes: Vec<(VariableId, u32)>,
    /// The first result of each vector load that may be narrowed to the lanes that are used.
    pub vector_loads: Vec<Value>,
}

impl Fixups {
    /// `resolve` gives the definition of a forward reference, and leaves any other value as it is.
    pub fn apply(self, b: &mut Builder, resolve: impl FnMut(Value) -> Value) {
        for from in b.function.block_ids() {
            for edge in b.function.block_mut(from).end.edges_mut() {
                if let Some(args) = self.phi_args.get(&(from, edge.target)) {
                    edge.args = args.clone();
                }
            }
        }
        b.function.map_uses(resolve);
        let entry = b.take(BlockId::ENTRY);
        self.live_on_entry.into_iter().for_each(|variable| b.lifetime_start(variable));
        entry.into_iter().for_each(|inst| b.push(inst));
        narrow_vector_accesses(b.function, &self.vector_loads);
    }
}

/// Gives a valid terminator to a block whose end is never reached.
pub fn return_zeros(b: &mut Builder) {
    let zeros = b.function.results.clone().into_iter().map(|ty| b.int(ty, 0)).collect();
    b.end(Terminator::Return(zeros));
}

/// Ends the block with a call that stops the launch.
pub fn end_with_trap(b: &mut Builder, trap: RuntimeCall) {
    b.runtime_call(trap, &[], &[]);
    return_zeros(b);
}

/// Replaces the body of `function` with a trap that names what could not be lowered.
pub fn replace_with_trap(function: &mut Function, error: &LowerError, loc: SourceLocId) {
    function.blocks.truncate(1);
    let results = function.results.clone();
    let mut b = Builder { function, block: BlockId::ENTRY, loc };
    b.take(BlockId::ENTRY);
    let results = b.runtime_call(error.to_trap(), &[], &results);
    b.end(Terminator::Return(results));
}

/// The function of a kernel that cannot run.
pub fn trapping_kernel(name: &str, parameters: usize, error: &LowerError, loc: SourceLocId) -> Function {
    let mut function = Function::new(name, &vec![Type::I64; parameters], Vec::new());
    replace_with_trap(&mut function, error, loc);
    function
}
