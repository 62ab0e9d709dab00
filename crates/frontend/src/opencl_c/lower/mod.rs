//! Links LLVM modules and lowers them into one IR module.
//!
//! Some checks rely on the names that clang gives to values, such as `arrayidx`, to tell what the source said.

mod address;
mod arithmetic;
mod call;
mod composite;
mod function;
mod globals;
mod int128;
mod kernel;
mod memory;
mod operand;

use clsan_ir::{EntityRef, FunctionId, Module, Op, SourceLocId, SubObjectId, VariableId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use self::function::{Lanes, Lowering};
use super::LlvmUnit;
use super::llvm::{DebugInfo, Definition, Global, LlvmModule};
use crate::error::{BuildResult, Result};
use crate::lowering::symbols::{Exports, Symbol};
use crate::{BuildError, BuildStage, LowerError};

/// From clang 21 on, a kernel is a stub that calls a function whose name has this prefix.
const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// A use of a symbol that no unit defines: the function that has it, the name and the location.
type UndefinedUse = (FunctionId, String, SourceLocId);

/// What the functions of one unit share while they are lowered.
struct ModuleContext<'a, 'm> {
    module: &'m mut Module,
    unit: &'a LlvmUnit,
    input: &'a LlvmModule<'a>,
    debug: DebugInfo<'a>,
    /// The unit's own symbols, and those that other units export.
    symbols: FxHashMap<&'a str, Symbol>,
    /// By struct name and field index.
    sub_objects: FxHashMap<(String, usize), SubObjectId>,
    undefined: &'m mut Vec<UndefinedUse>,
}

pub fn link(units: &[&LlvmUnit]) -> BuildResult<Module> {
    let unreadable = |error: LowerError| error.context(|what| format!("clsan cannot read {what}"));
    let inputs = units.iter().map(|unit| LlvmModule::new(&unit.llvm).map_err(unreadable));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let mut module = Module::default();
    let mut exports = Exports::default();
    let mut undefined = Vec::new();
    let tables = inputs.iter().map(|input| declare(&mut module, input, &mut exports)).collect::<Result<Vec<_>>>()?;
    for ((&unit, input), own) in units.iter().zip(&inputs).zip(tables) {
        let exported = exports.0.iter().map(|(&name, &(symbol, _))| (name, symbol));
        let mut cx = ModuleContext {
            module: &mut module,
            unit,
            input,
            debug: DebugInfo::new(input, &unit.files),
            symbols: exported.chain(own.internal).collect(),
            sub_objects: FxHashMap::default(),
            undefined: &mut undefined,
        };
        for (id, name, global) in own.variables {
            globals::define(&mut cx, id, name, &global).map_err(unreadable)?;
        }
        globals::add_constructors(&mut cx).map_err(unreadable)?;
        for (definition, &id) in input.functions.iter().zip(&own.functions) {
            cx.module.functions[id.index()] = function::lower(&mut cx, id, definition);
        }
        for definition in input.functions.iter().filter(|definition| definition.is_kernel()) {
            let entry = kernel::entry(&mut cx, definition).map_err(unreadable)?;
            cx.module.kernels.push(entry);
        }
    }
    check_undefined_symbols(&module, &undefined)?;
    Ok(module)
}

/// What one unit defines.
#[derive(Default)]
struct Definitions<'a> {
    internal: Vec<(&'a str, Symbol)>,
    functions: Vec<FunctionId>,
    variables: Vec<(VariableId, &'a str, Global<'a>)>,
}

fn declare<'a>(module: &mut Module, input: &'a LlvmModule, exports: &mut Exports<&'a str>) -> Result<Definitions<'a>> {
    let mut table = Definitions::default();
    let mut defined = FxHashMap::default();
    let mut export = |name: &'a str, symbol, text: &str, may_repeat: bool| {
        let linkage = text.split_whitespace().next().unwrap_or_default();
        let weak =
            may_repeat || ["linkonce", "weak", "common", "available"].iter().any(|start| linkage.starts_with(start));
        if matches!(linkage, "internal" | "private") {
            table.internal.push((name, symbol));
            return Ok(());
        }
        exports.add(name, name, symbol, weak)
    };
    for &(name, text) in input.globals.iter().filter(|(name, _)| !name.starts_with("llvm.")) {
        // What cannot be read stays undefined, and so fails only the kernels that use it.
        if let Some(global) = input.global(text).ok().filter(|global| global.initial.is_some()) {
            let id = globals::declare(module, &global);
            export(name, Symbol::Variable(id), text, false)?;
            defined.insert(name, Symbol::Variable(id));
            table.variables.push((id, name, global));
        }
    }
    for definition in &input.functions {
        let id = module.add_function(function::declare(input, definition));
        // An `inline` function from a shared header has a body in every unit.
        let may_repeat = !definition.is_kernel() && is_inline(input, definition);
        export(definition.name, Symbol::Function(id), definition.header, may_repeat)?;
        defined.insert(definition.name, Symbol::Function(id));
        table.functions.push(id);
    }
    let aliases: FxHashMap<&str, (&str, &str)> = input.aliases().collect();
    for (&name, &(_, text)) in &aliases {
        let chain = std::iter::successors(Some(name), |name| Some(aliases.get(name)?.0));
        if let Some(&symbol) = chain.take(aliases.len() + 1).find_map(|name| defined.get(name)) {
            export(name, symbol, text, false)?;
        }
    }
    Ok(table)
}

/// Without optimisation clang does not mark inline functions, so any function that a header defines counts.
fn is_inline(input: &LlvmModule, definition: &Definition) -> bool {
    let file = definition.attachment("dbg").and_then(|id| input.node(id).reference("file"));
    file.and_then(|file| input.node(file).text("filename")).is_some_and(|name| !name.starts_with('<'))
}

/// Fails if a kernel can reach a symbol that nothing defines.
fn check_undefined_symbols(module: &Module, undefined: &[UndefinedUse]) -> BuildResult<()> {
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
