//! Lowers SPIR-V modules into one IR module.

mod accessor;
mod address;
mod arithmetic;
mod atomic;
mod call;
mod composite;
mod constant;
mod convert;
mod expression;
mod extended;
mod function;
mod globals;
mod group;
mod image;
mod kernel;
mod memory;
mod operand;
mod rows;
mod work_item;

use clsan_ir::{EntityRef, Function, FunctionId, Module, SubObjectId, VariableId};
use rustc_hash::FxHashMap;
use spirv::LinkageType;

use super::read::{DebugInfo, Document, Id};
use super::{Result, Spirv, kernel_name};
use crate::{BuildError, LowerError};

/// The most lanes that the values of one program may have in all. It bounds the time and memory of a build.
const MAX_LANES: usize = 1 << 26;

#[derive(Clone, Copy)]
enum Symbol {
    Function(FunctionId),
    Variable(VariableId),
}

/// What the functions of one SPIR-V module share while they are lowered.
struct Scope<'a, 'm> {
    module: &'m mut Module,
    document: &'a Document<'a>,
    debug: DebugInfo<'a>,
    /// The module's own definitions, and those that it imports.
    symbols: FxHashMap<Id, Symbol>,
    /// By struct type and field.
    members: FxHashMap<(Id, u64), Option<SubObjectId>>,
    lanes_left: usize,
    is_sycl: bool,
}

impl<'a, 'm> Scope<'a, 'm> {
    fn new(module: &'m mut Module, document: &'a Document<'a>, own: &[(Id, Symbol)], exports: &Exports) -> Self {
        let ids = document.variables.iter().copied().chain(document.functions.iter().map(|function| function.id));
        let linked = ids.filter_map(|id| Some((id, exports.get(&document.linkage(id)?.0)?.0)));
        let symbols = own.iter().copied().chain(linked).collect();
        let debug = DebugInfo::new(document);
        let members = FxHashMap::default();
        // A module without kernels is a library for others.
        let is_sycl = document.kernels.iter().all(|(symbol, _)| kernel_name::is_sycl(symbol));
        Self { module, document, debug, symbols, members, lanes_left: MAX_LANES, is_sycl }
    }

    fn spend(&mut self, lanes: usize) -> Result<()> {
        self.lanes_left = self.lanes_left.saturating_sub(lanes);
        if self.lanes_left == 0 {
            Err(LowerError::Limit(format!("a program of more than {MAX_LANES} values")))
        } else {
            Ok(())
        }
    }
}

pub fn link(modules: &[&Spirv]) -> std::result::Result<Module, Box<BuildError>> {
    lower(modules).map_err(LowerError::fail_build)
}

fn lower(modules: &[&Spirv]) -> Result<Module> {
    let documents = modules.iter().map(|module| module.document()).collect::<Result<Vec<_>>>()?;
    let mut module = Module::default();
    let mut exports = Exports::default();
    let tables = documents.iter().map(|document| declare(&mut module, document, &mut exports));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    let mut scope = |document, own: &[(Id, Symbol)], work: &dyn Fn(&mut Scope) -> Result<()>| {
        let mut scope = Scope::new(&mut module, document, own, &exports);
        work(&mut scope)
            .and_then(|()| scope.spend(0))
            .map_err(|error| error.reworded(|what| format!("clsan cannot build {what}")))
    };
    // Functions look at the constants that they use, which may be another module's.
    for (document, own) in documents.iter().zip(&tables) {
        scope(document, own, &|scope| globals::define_all(scope, own))?;
    }
    for (document, own) in documents.iter().zip(&tables) {
        scope(document, own, &|scope| {
            function::lower_all(scope, own);
            kernel::add_entries(scope);
            Ok(())
        })?;
    }
    Ok(module)
}

/// Symbols that other modules can see, and whether another definition may stand beside them.
type Exports = FxHashMap<String, (Symbol, bool)>;

/// Makes room for what a module defines: its variables, then its functions.
fn declare(module: &mut Module, document: &Document, exports: &mut Exports) -> Result<Vec<(Id, Symbol)>> {
    let mut own = Vec::new();
    for &id in &document.variables {
        own.extend(globals::declare(module, document, id).map(|variable| (id, Symbol::Variable(variable))));
    }
    for definition in document.functions.iter().filter(|definition| !definition.blocks.is_empty()) {
        // What has no such signature stops the kernels that call it.
        let (parameters, results) = function::signature(document, definition).unwrap_or_default();
        own.push((definition.id, Symbol::Function(FunctionId::new(module.functions.len()))));
        module.functions.push(Function::new(document.name(definition.id).unwrap_or_default(), &parameters, results));
    }
    for &(id, symbol) in &own {
        let Some((name, linkage)) = document.linkage(id) else { continue };
        let weak = linkage != LinkageType::Export;
        match exports.get(&name) {
            Some((_, false)) if !weak => {
                return Err(LowerError::Invalid(format!(
                    "`{}` is defined in more than one program",
                    name.escape_debug()
                )));
            }
            Some(_) if weak => {}
            _ => drop(exports.insert(name, (symbol, weak))),
        }
    }
    Ok(own)
}
