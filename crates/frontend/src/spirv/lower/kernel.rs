//! A kernel's description, and the function that unpacks its arguments.

use std::rc::Rc;

use clsan_ir::abi::SubGroups;
use clsan_ir::{
    BlockId, EntryPoint, Function, KernelInfo, Op as IrOp, Parameter, ParameterKind, SourceLocId, Space, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, Op};

use super::esimd::is_esimd;
use super::{Lowering, ModuleContext, Result, Sign, Symbol};
use crate::lowering::UNALIGNED;
use crate::lowering::function::trapping_kernel;
use crate::spirv::kernel_name;
use crate::spirv::read::{DebugInst, DebugOp, Definition, Id, Kind, Position, SpirvModule, Ty};

/// The debug variables of a kernel's parameters, by position.
type Variables<'a> = FxHashMap<usize, DebugInst<'a>>;

pub fn add_entries(cx: &mut ModuleContext) {
    let input = cx.input;
    let mut symbols: FxHashSet<String> = cx.module.kernels.iter().map(|kernel| kernel.info.symbol.clone()).collect();
    for (symbol, index) in input.kernels.iter().filter(|(symbol, _)| symbols.insert(symbol.clone())) {
        let definition = &input.functions[*index];
        let (info, loc) = describe(cx, symbol, definition);
        let mut function = Function::new(symbol, &[], Vec::new());
        let wrapped = Lowering::new(cx, &mut function).kernel_wrapper(definition, &info);
        if let Err(error) = wrapped.and_then(|()| clsan_ir::verify(&function).map_err(|why| invalid!("{why}"))) {
            function = trapping_kernel(symbol, info.parameters.len(), &error, loc);
        }
        let function = cx.module.add_function(function);
        cx.module.kernels.push(EntryPoint { function, info });
    }
}

/// The operands of one of a kernel's execution modes.
fn mode(input: &SpirvModule, kernel: Id, wanted: ExecutionMode) -> Option<Vec<u64>> {
    let inst = input.modes.get(&kernel)?.iter().find(|inst| inst.word(1) == Ok(wanted as u32))?;
    let read = |&word: &u32| if inst.op == Op::ExecutionModeId { input.number(word) } else { Some(word.into()) };
    inst.rest(2).iter().map(read).collect()
}

fn sub_group_size(input: &SpirvModule, kernel: &Definition) -> Option<usize> {
    Some(*mode(input, kernel.id, ExecutionMode::SubgroupSize)?.first()? as usize)
}

/// The function with the kernel's code and debug information. llvm-spirv makes an entry point that only calls it.
fn body<'a>(input: &'a SpirvModule<'a>, entry: &'a Definition<'a>) -> &'a Definition<'a> {
    let parameters = entry.parameters.iter().map(|&(_, id)| id);
    let [(_, block)] = &entry.blocks[..] else { return entry };
    let [call, _] = block[..] else { return entry };
    let forwards = call.op == Op::FunctionCall && parameters.eq(call.rest(3).iter().copied());
    let callee = call.word(2).ok().filter(|_| forwards).and_then(|id| input.function_indices.get(&id));
    let callee = callee.map(|&at| &input.functions[at]);
    callee.filter(|body| body.parameters.len() == entry.parameters.len()).unwrap_or(entry)
}

fn describe<'a>(cx: &mut ModuleContext<'a, '_>, symbol: &str, entry: &'a Definition<'a>) -> (KernelInfo, SourceLocId) {
    let input = cx.input;
    let body = body(cx.input, entry);
    let outermost = body.debug_insts(input, DebugOp::DebugScope).find(|inst| inst.id(1).is_none());
    let position = Position { scope: outermost.and_then(|record| record.id(0)), ..Position::default() };
    let loc = cx.debug.loc(&mut cx.module.locs, position);
    let location = cx.module.locs.location(loc);

    let is_target_region = kernel_name::target_region(symbol).is_some();
    let mut variables = parameter_variables(input, body, position.scope, is_target_region);
    match_struct_parameters(cx, body, &mut variables);
    let parameters = body.parameters.iter().enumerate().map(|(index, &(ty, id))| {
        let ty = input.ty(ty).ok();
        let variable = variables.get(&index).copied();
        let kind =
            ty.as_ref().map_or(ParameterKind::Value { size: 0 }, |ty| kind(input, entry.parameters[index].1, ty));
        let layout = variable.and_then(|variable| match kind {
            ParameterKind::Value { .. } => Some(cx.debug.layout(variable)),
            // A region gets the address of each mapped variable that is not itself a pointer.
            ParameterKind::Pointer(_) if is_target_region => {
                cx.debug.pointee(variable).or_else(|| Some(cx.debug.layout(variable)))
            }
            ParameterKind::Pointer(_) => cx.debug.pointee(variable),
            _ => None,
        });
        let name = variable.map(|variable| variable.text(0)).or_else(|| input.name(id));
        let spelling = layout.as_ref().map(|layout| layout.name.clone()).or_else(|| type_name(input, ty.as_ref()?));
        let star = if matches!(kind, ParameterKind::Pointer(_)) { "*" } else { "" };
        // A region's data takes its name from its `map` clause instead.
        let numbered = || if is_target_region { String::new() } else { format!("arg{index}") };
        let name = name.map_or_else(numbered, |name| source_name(name, kind));
        let type_name = format!("{}{star}", spelling.as_deref().unwrap_or("void"));
        let is_volatile = input.decoration(id, Decoration::Volatile).is_some();
        let is_restrict = input.has_attribute(id, spirv::FunctionParameterAttribute::NoAlias);
        Parameter {
            type_name,
            is_restrict,
            is_volatile,
            layout,
            location: location.clone(),
            ..Parameter::new(name, kind)
        }
    });
    let parameters = parameters.collect();
    let size =
        mode(input, entry.id, ExecutionMode::LocalSize).or_else(|| mode(input, entry.id, ExecutionMode::LocalSizeId));
    let is_possible = |size: &[u64; 3]| size.iter().all(|extent| (1..=1 << 20).contains(extent));
    let required_group_size = size.and_then(|size| size.try_into().ok()).filter(is_possible);
    let is_esimd = is_esimd(input, entry.id) || is_esimd(input, body.id);
    let shared_local_memory = is_esimd.then(|| {
        let stated = mode(input, entry.id, ExecutionMode::SharedLocalMemorySizeINTEL).unwrap_or_default();
        let size = stated.into_iter().take(1).chain(cx.reserved_bytes.get(&body.id).copied()).max();
        cx.add_shared_local_memory(size.unwrap_or(0))
    });
    let sub_groups = sub_group_size(input, entry).and_then(SubGroups::of_size);
    let info = KernelInfo {
        name: kernel_name::readable(symbol),
        symbol: symbol.to_owned(),
        is_sycl: kernel_name::is_sycl(symbol),
        is_target_region,
        is_optimised: is_esimd || !body.is_unoptimised(),
        assumes_finite: *cx.assumes_finite.get_or_insert_with(|| super::arithmetic::assumes_finite(input)),
        location,
        parameters,
        attributes: String::new(),
        required_group_size,
        default_sub_groups: SubGroups::default(),
        required_sub_groups: if is_esimd { Some(SubGroups::SINGLE) } else { sub_groups },
        uniform_groups: false,
        shared_local_memory,
    };
    (info, loc)
}

/// After SROA, nothing ties a struct parameter to its debug variable. So each gets the only variable of its size
/// that is declared between those of its neighbours, if there is just one.
fn match_struct_parameters<'a>(cx: &mut ModuleContext<'a, '_>, body: &Definition<'a>, variables: &mut Variables<'a>) {
    let input = cx.input;
    let function = body.debug_insts(input, DebugOp::DebugFunctionDefinition).find_map(|inst| inst.id(0));
    let declared = function.map(|function| cx.debug.parameters(function)).unwrap_or_default();
    let position = |variable: &DebugInst| declared.iter().position(|other| other.is(*variable));
    let mut start = 0;
    for (index, &(ty, id)) in body.parameters.iter().enumerate() {
        if let (None, Ok(ty)) = (variables.get(&index), input.ty(ty))
            && let ParameterKind::Value { size } = kind(input, id, &ty)
        {
            let end = (index..body.parameters.len()).find_map(|later| position(variables.get(&later)?));
            let between = declared.get(start..end.unwrap_or(declared.len())).unwrap_or_default();
            let alike: Vec<_> = between.iter().filter(|&&variable| cx.debug.layout(variable).size == size).collect();
            if let [&only] = alike[..] {
                variables.insert(index, only);
            }
        }
        start = variables.get(&index).and_then(position).map_or(start, |at| at + 1);
    }
}

fn kind(input: &SpirvModule, parameter: Id, ty: &Ty) -> ParameterKind {
    match ty.kind {
        Kind::Pointer(_, Some(pointee)) if input.is_by_value(parameter) => {
            ParameterKind::Value { size: input.ty(pointee).map_or(0, |pointee| pointee.size) }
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
fn type_name(input: &SpirvModule, ty: &Rc<Ty>) -> Option<String> {
    let ty = if let Kind::Pointer(_, pointee) = ty.kind { input.ty(pointee?).ok()? } else { ty.clone() };
    Some(match ty.kind {
        Kind::Struct(id, _) => input.name(id)?.split('.').nth(1)?.to_owned(),
        Kind::Image(_) => "image".to_owned(),
        Kind::Sampler => "sampler_t".to_owned(),
        Kind::Vector(_, lanes) => format!("{}{lanes}", Sign::Signed.read(&ty)?.name()),
        _ => Sign::Signed.read(&ty)?.name().to_owned(),
    })
}

/// Follows each parameter to its debug variable. The variables' argument numbers are no help,
/// since DPC++ drops unused arguments.
/// Those of a target region are variables of the function around it.
fn parameter_variables<'a>(
    input: &'a SpirvModule<'a>,
    body: &Definition<'a>,
    function: Option<Id>,
    is_target_region: bool,
) -> Variables<'a> {
    // The parameter that a value is, or that a variable holds.
    let mut holders: FxHashMap<Id, usize> = body.parameters.iter().enumerate().map(|(at, &(_, id))| (id, at)).collect();
    let mut casts = FxHashMap::<Id, Id>::default();
    let mut variables = FxHashMap::default();
    for inst in body.instructions() {
        let uncast = |id: Id| casts.get(&id).copied().unwrap_or(id);
        match (inst.op, inst.operands, DebugInst::of(input, inst)) {
            (Op::Bitcast | Op::PtrCastToGeneric, &[_, result, value], _) => drop(casts.insert(result, uncast(value))),
            (Op::Store, &[pointer, value, ..], _) => {
                holders.extend(holders.get(&uncast(value)).map(|&at| (uncast(pointer), at)))
            }
            (_, _, Some(record)) if matches!(record.op, Some(DebugOp::DebugDeclare | DebugOp::DebugValue)) => {
                let variable = record.id(0).and_then(|id| DebugInst::find(input, id));
                let is_own = |variable: &DebugInst| {
                    is_target_region
                        || variable.text(0).starts_with("_arg_")
                        || variable.is_parameter() && variable.id(5) == function
                };
                let holder = record.id(1).and_then(|id| holders.get(&uncast(id)));
                if let (Some(variable), Some(&at)) = (variable.filter(is_own), holder) {
                    variables.entry(at).or_insert(variable);
                }
            }
            _ => {}
        }
    }
    variables
}

impl Lowering<'_, '_, '_> {
    /// Emits the function that unpacks a kernel's arguments and calls it.
    fn kernel_wrapper(mut self, kernel: &Definition, info: &KernelInfo) -> Result<()> {
        if info.is_esimd() {
            self.clear_private_globals();
        }
        if let Some(size) = sub_group_size(self.input, kernel).filter(|_| info.required_sub_groups.is_none()) {
            return Err(unsupported!("sub-groups of {size} work-items"));
        }
        let mut args = Vec::new();
        for (&(ty, id), parameter) in kernel.parameters.iter().zip(&info.parameters) {
            let ty = self.input.ty(ty)?;
            let passed = match parameter.kind {
                ParameterKind::Value { .. } => Type::Ptr(Space::Private),
                ParameterKind::Pointer(space) => Type::Ptr(space),
                ParameterKind::Image { .. } | ParameterKind::Sampler => Type::I64,
            };
            let value = self.b.function.add_param(BlockId::ENTRY, passed);
            match parameter.kind {
                ParameterKind::Value { .. } if self.input.is_by_value(id) => {
                    args.push(self.copy_struct_argument(value, &*self.pointee(&ty)?))
                }
                ParameterKind::Value { .. } => {
                    args.extend(ty.scalars()?.into_iter().map(|(offset, ty)| self.load_argument(value, offset, ty)))
                }
                _ => args.push(value),
            }
        }
        let Some(&Symbol::Function(callee)) = self.cx.symbols.get(&kernel.id) else {
            return Err(invalid!("a kernel whose name is also a variable's"));
        };
        self.emit_call(callee, &args)?;
        Ok(())
    }

    fn load_argument(&mut self, bytes: Value, offset: u64, ty: Type) -> Value {
        let address = self.b.ptr_add_imm(bytes, offset);
        let value = self.b.value(IrOp::UncheckedLoad, &[address], if ty == Type::I1 { Type::I8 } else { ty });
        if ty == Type::I1 { self.b.resize(value, ty, false) } else { value }
    }

    /// Copies a struct field by field, so that the passes can follow its numbers and pointers.
    fn copy_struct_argument(&mut self, bytes: Value, ty: &Ty) -> Value {
        let Some(scalars) = ty.covering_scalars() else { return bytes };
        let variable = self.add_variable(ty.size, ty.align);
        let copy = self.b.address_of(variable);
        for (offset, ty) in scalars {
            let value = self.load_argument(bytes, offset, ty);
            let target = self.b.ptr_add_imm(copy, offset);
            self.b.store(UNALIGNED, target, &[value]);
        }
        copy
    }
}
