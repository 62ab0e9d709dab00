//! Lowers LLVM modules into one IR module.
//!
//! An instruction that cannot be lowered becomes [`clsan_ir::RuntimeCall::Unsupported`], so it matters only to a kernel that
//! reaches it.

mod address;
mod arithmetic;
mod call;
mod function;
mod globals;
mod kernel;
mod lanes;
mod memory;
mod narrow;
mod operand;
mod rows;
mod subscript;
mod wide;

use clsan_ir::{
    BlockId, Builder, EntityRef, Function, FunctionId, Module, Op, SourceLocId, SubObjectId, Terminator, VariableId,
};
use fixedbitset::FixedBitSet;
pub use narrow::narrow_vector_accesses;
use rustc_hash::FxHashMap;

use crate::llvm::{DebugInfo, Definition, Document};
use crate::{BuildError, BuildStage, LowerError, Unit};

#[derive(Clone, Copy)]
enum Symbol {
    Function(FunctionId),
    Variable(VariableId),
}

/// What the functions of one unit share while they are lowered.
struct Scope<'a, 'm> {
    module: &'m mut Module,
    unit: &'a Unit,
    document: &'a Document<'a>,
    debug: DebugInfo<'a>,
    /// The unit's own symbols, and those that other units export.
    symbols: FxHashMap<&'a str, Symbol>,
    members: FxHashMap<(String, usize), SubObjectId>,
    /// Uses of symbols that no unit defines: the function, the name and the place.
    undefined: &'m mut Vec<(FunctionId, String, SourceLocId)>,
}

pub fn link(units: &[&Unit]) -> Result<Module, Box<BuildError>> {
    let unreadable = |error: LowerError| error.reworded(|what| format!("clsan cannot read {what}")).fail_build();
    let documents =
        units.iter().map(|unit| Document::new(&unit.llvm)).collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
    let mut module = Module::default();
    let mut exports = Exports::default();
    let mut undefined = Vec::new();
    let mut tables = Vec::new();
    for document in &documents {
        tables.push(declare(&mut module, document, &mut exports).map_err(LowerError::fail_build)?);
    }
    for ((&unit, document), own) in units.iter().zip(&documents).zip(tables) {
        let exported = exports.0.iter().map(|(&name, &(symbol, _))| (name, symbol));
        let mut scope = Scope {
            module: &mut module,
            unit,
            document,
            debug: DebugInfo::new(document, &unit.files),
            symbols: exported.chain(own.internal).collect(),
            members: FxHashMap::default(),
            undefined: &mut undefined,
        };
        for (id, name, global) in own.variables {
            globals::define(&mut scope, id, name, &global).map_err(unreadable)?;
        }
        globals::add_constructors(&mut scope).map_err(unreadable)?;
        for (definition, &id) in document.functions.iter().zip(&own.functions) {
            scope.module.functions[id.index()] = function::lower(&mut scope, id, definition);
        }
        for definition in document.functions.iter().filter(|definition| definition.is_kernel()) {
            let entry = kernel::entry(&mut scope, definition).map_err(unreadable)?;
            scope.module.kernels.push(entry);
        }
    }
    refuse_undefined(&module, &undefined)?;
    Ok(module)
}

/// Symbols that other units can see, and whether another definition may stand beside them.
#[derive(Default)]
struct Exports<'a>(FxHashMap<&'a str, (Symbol, bool)>);

/// What one unit defines.
#[derive(Default)]
struct Table<'a> {
    internal: Vec<(&'a str, Symbol)>,
    functions: Vec<FunctionId>,
    variables: Vec<(VariableId, &'a str, crate::llvm::Global<'a>)>,
}

fn declare<'a>(
    module: &mut Module,
    document: &'a Document<'a>,
    exports: &mut Exports<'a>,
) -> Result<Table<'a>, LowerError> {
    let mut table = Table::default();
    let mut defined = FxHashMap::default();
    let mut publish = |name: &'a str, symbol, text: &str, may_repeat: bool| {
        let linkage = text.split_whitespace().next().unwrap_or_default();
        let weak =
            may_repeat || ["linkonce", "weak", "common", "available"].iter().any(|start| linkage.starts_with(start));
        if matches!(linkage, "internal" | "private") {
            table.internal.push((name, symbol));
            return Ok(());
        }
        match exports.0.get(name) {
            Some((_, false)) if !weak => {
                return Err(LowerError::Invalid(format!("`{name}` is defined in more than one program")));
            }
            Some(_) if weak => {}
            _ => drop(exports.0.insert(name, (symbol, weak))),
        }
        Ok(())
    };
    for &(name, text) in document.globals.iter().filter(|(name, _)| !name.starts_with("llvm.")) {
        // What cannot be read stays undefined, and so fails only the kernels that use it.
        if let Some(global) = document.global(text).ok().filter(|global| global.initial.is_some()) {
            let id = globals::declare(module, &global);
            publish(name, Symbol::Variable(id), text, false)?;
            defined.insert(name, Symbol::Variable(id));
            table.variables.push((id, name, global));
        }
    }
    for definition in &document.functions {
        let id = FunctionId::new(module.functions.len());
        module.functions.push(function::declare(document, definition));
        // A helper from a shared header: `inline` gives it a body in every unit.
        publish(
            definition.name,
            Symbol::Function(id),
            definition.header,
            !definition.is_kernel() && is_inline(document, definition),
        )?;
        defined.insert(definition.name, Symbol::Function(id));
        table.functions.push(id);
    }
    let aliases: FxHashMap<&str, (&str, &str)> = document.aliases().collect();
    for (&name, &(_, text)) in &aliases {
        let chain = std::iter::successors(Some(name), |name| Some(aliases.get(name)?.0));
        if let Some(&symbol) = chain.take(aliases.len() + 1).find_map(|name| defined.get(name)) {
            publish(name, symbol, text, false)?;
        }
    }
    Ok(table)
}

/// Without optimisation clang does not mark inline functions, so this goes by their being defined in a header.
fn is_inline(document: &Document, definition: &Definition) -> bool {
    let file = definition.attachment("dbg").and_then(|id| document.node(id).link("file"));
    file.and_then(|file| document.node(file).text("filename")).is_some_and(|name| !name.starts_with('<'))
}

/// Fails if a kernel can reach a symbol that nothing defines.
fn refuse_undefined(module: &Module, undefined: &[(FunctionId, String, SourceLocId)]) -> Result<(), Box<BuildError>> {
    let mut reached = FixedBitSet::with_capacity(module.functions.len());
    let mut pending: Vec<_> = module.kernels.iter().map(|kernel| kernel.function).collect();
    while let Some(id) = pending.pop().filter(|_| !undefined.is_empty()) {
        if !reached.put(id.index()) {
            let insts = module.functions[id.index()].insts();
            pending.extend(insts.filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None }));
        }
    }
    let Some((_, name, loc)) = undefined.iter().find(|(user, ..)| reached[user.index()]) else { return Ok(()) };
    let mut error = BuildError::new(BuildStage::Link, format!("`{name}` is used but never defined"));
    error.location = Some(module.locs.location(*loc));
    Err(error)
}

/// Replaces the body of `function` with a stop that names what clsan cannot run.
pub fn replace_with_stop(function: &mut Function, error: &LowerError, loc: SourceLocId) {
    function.blocks.truncate(1);
    let results = function.results.clone();
    let mut builder = Builder::new(function, BlockId::ENTRY);
    builder.take(BlockId::ENTRY);
    builder.loc = loc;
    let results = builder.emit(Op::RuntimeCall(error.stop()), &[], &results);
    builder.end(Terminator::Return(results));
}
