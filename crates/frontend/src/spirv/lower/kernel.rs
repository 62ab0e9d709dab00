//! A kernel's description, and the function that unpacks its arguments.

use std::rc::Rc;

use clsan_ir::abi::SubGroups;
use clsan_ir::{
    BlockId, EntityRef, EntryPoint, Function, FunctionId, KernelInfo, MemFlags, Op as IrOp, Parameter, ParameterKind,
    SourceLocId, Space, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, Op};

use super::call::ESIMD;
use super::convert::type_name;
use super::extended::Sign;
use super::function::Lowering;
use super::{Scope, Symbol};
use crate::LowerError;
use crate::lower::replace_with_stop;
use crate::spirv::read::{DebugOp, Definition, Document, Id, Kind, Position, Record, Ty};
use crate::spirv::{Result, kernel_name};

pub fn add_entries(scope: &mut Scope) {
    let document = scope.document;
    let mut symbols: FxHashSet<String> = scope.module.kernels.iter().map(|kernel| kernel.info.symbol.clone()).collect();
    for (symbol, index) in document.kernels.iter().filter(|(symbol, _)| symbols.insert(symbol.clone())) {
        let definition = &document.functions[*index];
        let (info, loc) = describe(scope, symbol, definition);
        let mut function = Function::new(symbol, &[], Vec::new());
        let wrapped = Lowering::new(scope, &mut function).wrap(definition, &info);
        if let Err(what) =
            wrapped.and_then(|()| clsan_ir::verify(&function).map_err(|why| LowerError::Invalid(why.to_string())))
        {
            function = Function::new(symbol, &vec![Type::I64; info.parameters.len()], Vec::new());
            replace_with_stop(&mut function, &what, loc);
        }
        scope.module.kernels.push(EntryPoint { function: FunctionId::new(scope.module.functions.len()), info });
        scope.module.functions.push(function);
    }
}

/// The operands of one of a kernel's execution modes.
fn mode(document: &Document, kernel: Id, wanted: ExecutionMode) -> Option<Vec<u64>> {
    let inst = document.modes.get(&kernel)?.iter().find(|inst| inst.word(1) == Ok(wanted as u32))?;
    let read = |&word: &u32| if inst.op == Op::ExecutionModeId { document.number(word) } else { Some(word.into()) };
    inst.rest(2).iter().map(read).collect()
}

fn sub_group_size(document: &Document, kernel: &Definition) -> Option<usize> {
    Some(*mode(document, kernel.id, ExecutionMode::SubgroupSize)?.first()? as usize)
}

/// Translators make an entry point that only calls the function with the debug information.
fn body<'a>(document: &'a Document<'a>, entry: &'a Definition<'a>) -> &'a Definition<'a> {
    let parameters = entry.parameters.iter().map(|&(_, id)| id);
    match &entry.blocks[..] {
        [(_, block)]
            if block.len() == 2
                && block[0].op == Op::FunctionCall
                && parameters.eq(block[0].rest(3).iter().copied()) =>
        {
            let callee = block[0].word(2).ok().and_then(|id| document.function_indices.get(&id));
            callee
                .map(|&at| &document.functions[at])
                .filter(|body| body.parameters.len() == entry.parameters.len())
                .unwrap_or(entry)
        }
        _ => entry,
    }
}

fn describe<'a>(scope: &mut Scope<'a, '_>, symbol: &str, entry: &'a Definition<'a>) -> (KernelInfo, SourceLocId) {
    let document = scope.document;
    let body = body(scope.document, entry);
    let records = || body.instructions().filter_map(|inst| Record::of(document, inst));
    let outermost = records().find(|record| record.op == Some(DebugOp::DebugScope) && record.id(1).is_none());
    let position = Position { scope: outermost.and_then(|record| record.id(0)), ..Position::default() };
    let loc = scope.debug.loc(&mut scope.module.locs, position);
    let location = scope.module.locs.location(loc);

    let mut variables = parameter_variables(document, body, position.scope);
    match_structs(scope, body, &mut variables);
    let parameters = body.parameters.iter().enumerate().map(|(index, &(ty, id))| {
        let ty = document.ty(ty).ok();
        let variable = variables.get(&index).copied();
        let kind =
            ty.as_ref().map_or(ParameterKind::Value { size: 0 }, |ty| kind(document, entry.parameters[index].1, ty));
        let layout = variable.and_then(|variable| match kind {
            ParameterKind::Value { .. } => Some(scope.debug.layout(variable)),
            ParameterKind::Pointer(_) => scope.debug.pointee(variable),
            _ => None,
        });
        let name = variable.map(|variable| variable.text(0)).or_else(|| document.name(id));
        let spelled = layout.as_ref().map(|layout| layout.name.clone()).or_else(|| spelling(document, ty.as_ref()?));
        let star = if matches!(kind, ParameterKind::Pointer(_)) { "*" } else { "" };
        Parameter {
            name: name.map_or_else(|| format!("arg{index}"), |name| source_name(name, kind)),
            type_name: format!("{}{star}", spelled.as_deref().unwrap_or("void")),
            kind,
            is_const: false,
            is_restrict: false,
            is_volatile: document.decoration(id, Decoration::Volatile).is_some(),
            layout,
            location: location.clone(),
        }
    });
    let parameters = parameters.collect();
    let size = mode(document, entry.id, ExecutionMode::LocalSize)
        .or_else(|| mode(document, entry.id, ExecutionMode::LocalSizeId));
    let is_possible = |size: &[u64; 3]| size.iter().all(|extent| (1..=1 << 20).contains(extent));
    let required_group_size = size.and_then(|size| size.try_into().ok()).filter(is_possible);
    let info = KernelInfo {
        name: kernel_name::readable(symbol),
        symbol: symbol.to_owned(),
        is_sycl: kernel_name::is_sycl(symbol),
        is_optimised: !body.is_unoptimised(),
        location,
        parameters,
        attributes: String::new(),
        required_group_size,
        required_sub_groups: sub_group_size(document, entry).and_then(SubGroups::of_size),
        uniform_groups: false,
    };
    (info, loc)
}

/// An optimiser takes structs apart, and leaves nothing that ties one to its variable. So each gets the only
/// variable of its size that lies between those of its neighbours.
fn match_structs<'a>(scope: &mut Scope<'a, '_>, body: &Definition<'a>, variables: &mut FxHashMap<usize, Record<'a>>) {
    let document = scope.document;
    let own = body.instructions().filter_map(|inst| Record::of(document, inst));
    let own = own.filter(|record| record.op == Some(DebugOp::DebugFunctionDefinition)).find_map(|record| record.id(0));
    let declared = own.map(|function| scope.debug.parameters(function)).unwrap_or_default();
    let position = |variable: &Record| declared.iter().position(|other| other.is(*variable));
    let mut start = 0;
    for (index, &(ty, id)) in body.parameters.iter().enumerate() {
        if let (None, Ok(ty)) = (variables.get(&index), document.ty(ty))
            && let ParameterKind::Value { size } = kind(document, id, &ty)
        {
            let end = (index..body.parameters.len()).find_map(|later| position(variables.get(&later)?));
            let between = declared.get(start..end.unwrap_or(declared.len())).unwrap_or_default();
            let alike: Vec<_> = between.iter().filter(|&&variable| scope.debug.layout(variable).size == size).collect();
            if let [&only] = alike[..] {
                variables.insert(index, only);
            }
        }
        start = variables.get(&index).and_then(position).map_or(start, |at| at + 1);
    }
}

fn kind(document: &Document, parameter: Id, ty: &Ty) -> ParameterKind {
    match ty.kind {
        Kind::Pointer(_, Some(pointee)) if document.is_by_value(parameter) => {
            ParameterKind::Value { size: document.ty(pointee).map_or(0, |pointee| pointee.size) }
        }
        Kind::Pointer(Space::Generic | Space::Private, _) => ParameterKind::Pointer(Space::Global),
        Kind::Pointer(space, _) => ParameterKind::Pointer(space),
        Kind::Image(image) => ParameterKind::Image { kind: image.kind, depth: image.depth, access: image.access },
        Kind::Sampler => ParameterKind::Sampler,
        _ => ParameterKind::Value { size: ty.size },
    }
}

/// DPC++ names a parameter after what the kernel captured.
fn source_name(name: String, kind: ParameterKind) -> String {
    match name.strip_prefix("_arg_") {
        Some("") if kind == ParameterKind::Pointer(Space::Global) => "this".to_owned(),
        Some(captured) => captured.to_owned(),
        None => name,
    }
}

/// The name of a number's type, or of what a pointer points to.
fn spelling(document: &Document, ty: &Rc<Ty>) -> Option<String> {
    let ty = if let Kind::Pointer(_, pointee) = ty.kind { document.ty(pointee?).ok()? } else { ty.clone() };
    Some(match ty.kind {
        Kind::Struct(id, _) => document.name(id)?.split('.').nth(1)?.to_owned(),
        Kind::Image(_) => "image".to_owned(),
        Kind::Sampler => "sampler_t".to_owned(),
        Kind::Vector(_, lanes) => format!("{}{lanes}", type_name(Sign::Signed.read(&ty)?)),
        _ => type_name(Sign::Signed.read(&ty)?).to_owned(),
    })
}

/// The debug variable of each parameter. Their argument numbers are no help, since DPC++ drops unused arguments.
fn parameter_variables<'a>(
    document: &'a Document<'a>,
    body: &Definition<'a>,
    function: Option<Id>,
) -> FxHashMap<usize, Record<'a>> {
    // The parameter that a value is, or that a variable holds.
    let mut holders: FxHashMap<Id, usize> = body.parameters.iter().enumerate().map(|(at, &(_, id))| (id, at)).collect();
    let mut casts = FxHashMap::<Id, Id>::default();
    let mut variables = FxHashMap::default();
    for inst in body.instructions() {
        let uncast = |id: Id| casts.get(&id).copied().unwrap_or(id);
        match (inst.op, inst.operands, Record::of(document, inst)) {
            (Op::Bitcast | Op::PtrCastToGeneric, &[_, result, value], _) => drop(casts.insert(result, uncast(value))),
            (Op::Store, &[pointer, value, ..], _) => {
                holders.extend(holders.get(&uncast(value)).map(|&at| (uncast(pointer), at)))
            }
            (_, _, Some(record)) if matches!(record.op, Some(DebugOp::DebugDeclare | DebugOp::DebugValue)) => {
                let variable = record.id(0).and_then(|id| Record::find(document, id));
                let is_own = |variable: &Record| {
                    variable.text(0).starts_with("_arg_") || variable.is_parameter() && variable.id(5) == function
                };
                if let (Some(variable), Some(&at)) =
                    (variable.filter(is_own), record.id(1).and_then(|id| holders.get(&uncast(id))))
                {
                    variables.entry(at).or_insert(variable);
                }
            }
            _ => {}
        }
    }
    variables
}

impl Lowering<'_, '_, '_> {
    fn wrap(mut self, kernel: &Definition, info: &KernelInfo) -> Result<()> {
        let body = body(self.document, kernel);
        if [kernel.id, body.id]
            .iter()
            .any(|&id| self.document.decoration(id, Decoration::VectorComputeFunctionINTEL).is_some())
        {
            return Err(LowerError::Unsupported(ESIMD.into()));
        }
        if let Some(size) = sub_group_size(self.document, kernel).filter(|_| info.required_sub_groups.is_none()) {
            return Err(LowerError::Unsupported(format!("sub-groups of {size} work-items")));
        }
        let mut args = Vec::new();
        for (&(ty, id), parameter) in kernel.parameters.iter().zip(&info.parameters) {
            let ty = self.document.ty(ty)?;
            let passed = match parameter.kind {
                ParameterKind::Value { .. } => Type::Ptr(Space::Private),
                ParameterKind::Pointer(space) => Type::Ptr(space),
                ParameterKind::Image { .. } | ParameterKind::Sampler => Type::I64,
            };
            let value = self.b.function.add_param(BlockId::ENTRY, passed);
            match parameter.kind {
                ParameterKind::Value { .. } if self.document.is_by_value(id) => {
                    args.push(self.unpack(value, &*self.pointee(&ty)?))
                }
                ParameterKind::Value { .. } => {
                    args.extend(ty.scalars()?.into_iter().map(|(offset, ty)| self.peek(value, offset, ty)))
                }
                _ => args.push(value),
            }
        }
        let Some(&Symbol::Function(callee)) = self.scope.symbols.get(&kernel.id) else {
            return Err(LowerError::Invalid("a kernel whose name is also a variable's".into()));
        };
        let function = &self.scope.module.functions[callee.index()];
        let types: Vec<Type> = function.params().iter().map(|&param| function.ty(param)).collect();
        let results = function.results.clone();
        let args = self.coerce(&args, &types)?;
        self.b.emit(IrOp::Call(callee), &args, &results);
        self.b.end(Terminator::default());
        Ok(())
    }

    fn peek(&mut self, bytes: Value, offset: u64, ty: Type) -> Value {
        let address = self.b.ptr_add_imm(bytes, offset);
        let value = self.b.value(IrOp::UncheckedLoad, &[address], if ty == Type::I1 { Type::I8 } else { ty });
        if ty == Type::I1 { self.b.resize(value, ty, false) } else { value }
    }

    /// Copies a struct field by field, so that the passes can follow its numbers and pointers.
    fn unpack(&mut self, bytes: Value, ty: &Ty) -> Value {
        let Some(cells) = ty.cells() else { return bytes };
        let variable = self.add_variable(ty.size, ty.align);
        let copy = self.address_of(variable);
        for (offset, ty) in cells {
            let value = self.peek(bytes, offset, ty);
            let target = self.b.ptr_add_imm(copy, offset);
            self.b.store(MemFlags::aligned(1), target, &[value]);
        }
        copy
    }
}
