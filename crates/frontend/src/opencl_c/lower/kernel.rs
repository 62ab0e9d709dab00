//! A kernel's description, and the function that unpacks its arguments.

use clsan_diagnostic::Location;
use clsan_ir::abi::SubGroups;
use clsan_ir::{
    BlockId, Builder, EntryPoint, Function, FunctionId, ImageAccess, ImageKind, KernelInfo, Op, Parameter,
    ParameterKind, Space, Type,
};

use super::{KERNEL_BODY_PREFIX, ModuleContext, Result, Symbol};
use crate::builtins::Scalar;
use crate::lowering::function::trapping_kernel;
use crate::opencl_c::llvm::{Cursor, Definition, Signature, Ty};

pub fn entry<'a>(cx: &mut ModuleContext<'a, '_>, kernel: &'a Definition<'a>) -> Result<EntryPoint> {
    let input = cx.input;
    let signature = input.signature(kernel)?;
    let types = |signature: &Signature| signature.params.iter().map(|param| param.1.clone()).collect::<Vec<_>>();
    let body = input.function(&format!("{KERNEL_BODY_PREFIX}{}", kernel.name));
    let body = body.filter(|body| input.signature(body).is_ok_and(|own| types(&own) == types(&signature)));
    let body = body.unwrap_or(kernel);
    let Some(&Symbol::Function(callee)) = cx.symbols.get(body.name) else {
        return Err(invalid!("the kernel `{}`, whose name is also a variable's", kernel.name));
    };
    let info = KernelInfo {
        name: kernel.name.to_owned(),
        symbol: kernel.name.to_owned(),
        is_sycl: false,
        is_target_region: false,
        is_optimised: false,
        shared_local_memory: None,
        assumes_finite: input.has_attribute(kernel, "\"no-nans-fp-math\"=\"true\"")
            || body.body.iter().any(|line| line.contains(" nnan ") || line.contains(" fast ")),
        location: location(cx, body.attachment("dbg")),
        parameters: parameters(cx, kernel, body, &signature),
        attributes: attributes(cx, kernel),
        required_group_size: sizes(cx, kernel, "reqd_work_group_size"),
        default_sub_groups: SubGroups::default(),
        required_sub_groups: sub_group_size(cx, kernel).and_then(|size| SubGroups::of_size(size as usize)),
        uniform_groups: input.has_attribute(kernel, "\"uniform-work-group-size\"")
            && !input.has_attribute(kernel, "\"uniform-work-group-size\"=\"false\""),
    };
    let function = match sub_group_size(cx, kernel).filter(|_| info.required_sub_groups.is_none()) {
        Some(size) => Err(unsupported!("sub-groups of {size} work-items")),
        None => wrapper(&info, &signature, callee),
    };
    let trap = |error| trapping_kernel(kernel.name, info.parameters.len(), &error, Default::default());
    Ok(EntryPoint { function: cx.module.add_function(function.unwrap_or_else(trap)), info })
}

fn location(cx: &mut ModuleContext, debug: Option<u32>) -> Location {
    let loc = debug.map(|id| cx.debug.loc(&mut cx.module.locs, id));
    loc.map(|loc| cx.module.locs.location(loc)).unwrap_or_default()
}

fn wrapper(info: &KernelInfo, signature: &Signature, callee: FunctionId) -> Result<Function> {
    let mut function = Function::new(&info.name, &[], Vec::new());
    let mut builder = Builder::new(&mut function, BlockId::ENTRY);
    let mut args = Vec::new();
    for (parameter, (_, ty, by_value)) in info.parameters.iter().zip(&signature.params) {
        let mut param = |ty| builder.function.add_param(BlockId::ENTRY, ty);
        match parameter.kind {
            ParameterKind::Value { .. } if by_value.is_none() => {
                let bytes = param(Type::Ptr(Space::Private));
                for (offset, lane) in ty.scalars()? {
                    let address = builder.ptr_add_imm(bytes, offset);
                    args.push(builder.value(Op::UncheckedLoad, &[address], lane));
                }
            }
            ParameterKind::Value { .. } | ParameterKind::Pointer(_) => args.push(param(ty.scalar()?)),
            ParameterKind::Image { .. } | ParameterKind::Sampler => {
                let handle = param(Type::I64);
                args.push(builder.word_as(handle, ty.scalar()?));
            }
        }
    }
    builder.effect(Op::Call(callee), &args);
    Ok(function)
}

fn parameters<'a>(
    cx: &mut ModuleContext<'a, '_>,
    kernel: &Definition,
    body: &Definition<'a>,
    signature: &Signature,
) -> Vec<Parameter> {
    let input = cx.input;
    let strings = |what| kernel.attachment(&format!("kernel_arg_{what}")).map(|id| input.node(id).strings());
    let [names, types, base_types, accesses, qualifiers] =
        ["name", "type", "base_type", "access_qual", "type_qual"].map(|what| strings(what).unwrap_or_default());
    let declared = body.body.iter().filter_map(|line| Some(super::call::declaration(input, line)?.1));
    let declared: Vec<_> = declared.filter_map(|id| Some((input.node(id).number("arg")?, id))).collect();
    let mut parameters = Vec::new();
    for (index, (_, ty, by_value)) in signature.params.iter().enumerate() {
        let text = |list: &[String]| list.get(index).cloned().unwrap_or_default();
        let kind = kind(ty, by_value.as_ref(), &text(&base_types), &text(&accesses));
        let variable = declared.iter().find(|(number, _)| *number == index as u64 + 1).map(|(_, id)| *id);
        let declared_type = variable.and_then(|id| input.node(id).reference("type"));
        let locs = &mut cx.module.locs;
        let layout = match kind {
            ParameterKind::Value { .. } => Some(cx.debug.layout(locs, declared_type)),
            ParameterKind::Pointer(_) => Some(cx.debug.pointee(locs, declared_type)),
            _ => None,
        };
        parameters.push(Parameter {
            name: text(&names),
            type_name: text(&types),
            kind,
            is_const: text(&qualifiers).contains("const"),
            is_restrict: text(&qualifiers).contains("restrict"),
            is_volatile: text(&qualifiers).contains("volatile"),
            layout,
            location: location(cx, variable.or(body.attachment("dbg"))),
        });
    }
    parameters
}

fn kind(ty: &Ty, by_value: Option<&Ty>, base_type: &str, access: &str) -> ParameterKind {
    let plain = base_type.replace("_depth", "");
    let image = plain.strip_prefix("image").and_then(|name| ImageKind::from_name(name.strip_suffix("_t")?));
    let access = ImageAccess::from_name(access).unwrap_or(ImageAccess::ReadOnly);
    match (image, ty, by_value) {
        (Some(kind), ..) => ParameterKind::Image { kind, depth: base_type.contains("_depth"), access },
        _ if base_type == "sampler_t" => ParameterKind::Sampler,
        (_, Ty::Pointer(space), None) => ParameterKind::Pointer(*space),
        _ => ParameterKind::Value { size: by_value.unwrap_or(ty).size() },
    }
}

fn sizes(cx: &ModuleContext, kernel: &Definition, attribute: &str) -> Option<[u64; 3]> {
    cx.input.node(kernel.attachment(attribute)?).numbers().try_into().ok()
}

fn sub_group_size(cx: &ModuleContext, kernel: &Definition) -> Option<u64> {
    cx.input.node(kernel.attachment("intel_reqd_sub_group_size")?).numbers().first().copied()
}

fn attributes<'a>(cx: &ModuleContext<'a, '_>, kernel: &Definition) -> String {
    let sized = ["reqd_work_group_size", "work_group_size_hint"]
        .map(|name| sizes(cx, kernel, name).map(|[x, y, z]| format!("{name}({x},{y},{z})")));
    let hint = kernel.attachment("vec_type_hint").and_then(|id| {
        let node = cx.input.node(id);
        let ty = cx.input.ty(&mut Cursor::new(node.items.first()?)).ok()?;
        let scalar = match *ty.element() {
            Ty::Int(bits) if node.numbers().last() == Some(&0) => Scalar::Unsigned(Type::int(bits)?),
            Ty::Int(bits) => Scalar::Signed(Type::int(bits)?),
            ref float => Scalar::Float(float.scalar().ok()?),
        };
        let width = ty.part_count().map(|lanes| lanes.to_string()).unwrap_or_default();
        Some(format!("vec_type_hint({}{width})", scalar.name()))
    });
    let sub_groups = sub_group_size(cx, kernel).map(|size| format!("intel_reqd_sub_group_size({size})"));
    sized.into_iter().chain([hint, sub_groups]).flatten().collect::<Vec<_>>().join(" ")
}
