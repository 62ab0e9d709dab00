//! Lowers SPIR-V modules into one IR module.

mod accessor;
mod address;
mod arithmetic;
mod atomic;
mod call;
mod composite;
mod constant;
mod convert;
mod esimd;
mod expression;
mod extended;
mod function;
mod globals;
mod group;
mod image;
mod kernel;
mod memory;
mod openmp;
mod operand;
mod work_item;

use clsan_ir::{Function, Module, SubObjectId};
use rustc_hash::FxHashMap;
use spirv::LinkageType;

use self::expression::{Expression, Lowered};
use self::extended::Sign;
use self::function::Lowering;
use self::operand::Operand;
use super::read::{DebugInfo, Id, SpirvModule};
use super::{Spirv, kernel_name};
use crate::LowerError;
use crate::error::Result;
use crate::lowering::symbols::{Exports, Symbol};

/// The most lanes that the values of one program may have in all. It bounds the time and memory of a build.
const MAX_LANES: usize = 1 << 26;

/// What one module defines: its variables, then its functions.
type Definitions = Vec<(Id, Symbol)>;

/// What the functions of one SPIR-V module share while they are lowered.
struct ModuleContext<'a, 'm> {
    module: &'m mut Module,
    input: &'a SpirvModule<'a>,
    debug: DebugInfo<'a>,
    /// The module's own definitions, and those that it imports.
    symbols: FxHashMap<Id, Symbol>,
    /// By struct type and field.
    sub_objects: FxHashMap<(Id, u64), Option<SubObjectId>>,
    /// By ESIMD function: the bytes of shared local memory that its code asks for.
    reserved_bytes: FxHashMap<Id, u64>,
    lanes_left: usize,
    is_sycl: bool,
    /// Found when the first kernel needs it.
    assumes_finite: Option<bool>,
}

impl<'a, 'm> ModuleContext<'a, 'm> {
    fn new(module: &'m mut Module, input: &'a SpirvModule, defined: &Definitions, exports: &Exports<String>) -> Self {
        let ids = input.variables.iter().copied().chain(input.functions.iter().map(|function| function.id));
        let linked = ids.filter_map(|id| Some((id, exports.0.get(&input.linkage(id)?.0)?.0)));
        let symbols = defined.iter().copied().chain(linked).collect();
        let debug = DebugInfo::new(input);
        let sub_objects = FxHashMap::default();
        // A module without kernels is a library for others.
        let is_sycl = input.kernels.iter().all(|(symbol, _)| kernel_name::is_sycl(symbol));
        Self {
            module,
            input,
            debug,
            symbols,
            sub_objects,
            reserved_bytes: FxHashMap::default(),
            lanes_left: MAX_LANES,
            is_sycl,
            assumes_finite: None,
        }
    }

    /// Counts lanes against [`MAX_LANES`].
    fn count_lanes(&mut self, lanes: usize) -> Result<()> {
        self.lanes_left = self.lanes_left.saturating_sub(lanes);
        if self.lanes_left == 0 { Err(limit!("a program of more than {MAX_LANES} values")) } else { Ok(()) }
    }
}

pub fn link(modules: &[&Spirv]) -> Result<Module> {
    let inputs = modules.iter().map(|module| module.parse()).collect::<Result<Vec<_>>>()?;
    let mut module = Module::default();
    let mut exports = Exports::default();
    let tables = inputs.iter().map(|input| declare(&mut module, input, &mut exports));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    let in_build = |error: LowerError| error.context(|what| format!("clsan cannot build {what}"));
    // All variables come first, since a function may look at the initialiser of another module's constant.
    for step in [globals::define_all, function::lower_all] {
        for (input, defined) in inputs.iter().zip(&tables) {
            let mut cx = ModuleContext::new(&mut module, input, defined, &exports);
            step(&mut cx, defined).and_then(|()| cx.count_lanes(0)).map_err(in_build)?;
        }
    }
    Ok(module)
}

fn declare(module: &mut Module, input: &SpirvModule, exports: &mut Exports<String>) -> Result<Definitions> {
    let mut defined = Vec::new();
    for &id in &input.variables {
        defined.extend(globals::declare(module, input, id).map(|variable| (id, Symbol::Variable(variable))));
    }
    for definition in input.functions.iter().filter(|definition| !definition.blocks.is_empty()) {
        // A function whose signature cannot be lowered gets an empty one, and later a trap for a body.
        let (parameters, results) = function::signature(input, definition).unwrap_or_default();
        let function = Function::new(input.name(definition.id).unwrap_or_default(), &parameters, results);
        defined.push((definition.id, Symbol::Function(module.add_function(function))));
    }
    for &(id, symbol) in &defined {
        let Some((name, linkage)) = input.linkage(id) else { continue };
        exports.add(name.clone(), name.escape_debug(), symbol, linkage != LinkageType::Export)?;
    }
    Ok(defined)
}
