//! A kernel's description, and the function that unpacks its arguments.

use clsan_diagnostic::Location;
use clsan_ir::abi::SubGroups;
use clsan_ir::{
    BlockId, Builder, EntityRef, EntryPoint, Function, FunctionId, ImageAccess, ImageKind, KernelInfo, Op, Parameter,
    ParameterKind, Space, Terminator, Type,
};

use super::{Scope, Symbol};
use crate::LowerError;
use crate::llvm::{Cursor, Definition, Result, Signature, Ty};

/// From clang 21 on, a kernel is a stub that calls a function with this prefix.
const BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

pub fn entry<'a>(scope: &mut Scope<'a, '_>, kernel: &'a Definition<'a>) -> Result<EntryPoint> {
    let document = scope.document;
    let signature = document.signature(kernel)?;
    let types = |signature: &Signature| signature.params.iter().map(|param| param.1.clone()).collect::<Vec<_>>();
    let body = document.function(&format!("{BODY_PREFIX}{}", kernel.name));
    let body = body.filter(|body| document.signature(body).is_ok_and(|own| types(&own) == types(&signature)));
    let body = body.unwrap_or(kernel);
    let Some(&Symbol::Function(callee)) = scope.symbols.get(body.name) else {
        return Err(LowerError::Invalid(format!("the kernel `{}`, whose name is also a variable's", kernel.name)));
    };
    let required_group_size = sizes(scope, kernel, "reqd_work_group_size");
    let location = body.attachment("dbg").map(|id| location(scope, id)).unwrap_or_default();
    let info = KernelInfo {
        name: kernel.name.to_owned(),
        symbol: kernel.name.to_owned(),
        is_sycl: false,
        is_optimised: false,
        parameters: parameters(scope, kernel, body, &signature, &location),
        attributes: attributes(scope, kernel),
        required_group_size,
        required_sub_groups: sub_group_size(scope, kernel).and_then(|size| SubGroups::of_size(size as usize)),
        uniform_groups: document.has_attribute(kernel, "\"uniform-work-group-size\"")
            && !document.has_attribute(kernel, "\"uniform-work-group-size\"=\"false\""),
        location,
    };
    let function = match sub_group_size(scope, kernel).filter(|_| info.required_sub_groups.is_none()) {
        Some(size) => Err(LowerError::Unsupported(format!("sub-groups of {size} work-items"))),
        None => wrapper(&info, &signature, callee),
    };
    let mut function = function.unwrap_or_else(|what| {
        let mut function = Function::new(kernel.name, &vec![Type::I64; info.parameters.len()], Vec::new());
        super::replace_with_stop(&mut function, &what, Default::default());
        function
    });
    function.name = kernel.name.to_owned();
    scope.module.functions.push(function);
    Ok(EntryPoint { function: FunctionId::new(scope.module.functions.len() - 1), info })
}

fn location(scope: &mut Scope, id: u32) -> Location {
    let loc = scope.debug.loc(&mut scope.module.locs, id);
    scope.module.locs.location(loc)
}

fn wrapper(info: &KernelInfo, signature: &Signature, callee: FunctionId) -> Result<Function> {
    let mut function = Function::new("", &[], Vec::new());
    let mut builder = Builder::new(&mut function, BlockId::ENTRY);
    let mut args = Vec::new();
    for (parameter, (_, ty, by_value)) in info.parameters.iter().zip(&signature.params) {
        let mut param = |ty| builder.function.add_param(BlockId::ENTRY, ty);
        match parameter.kind {
            ParameterKind::Value { .. } if by_value.is_none() => {
                let bytes = param(Type::Ptr(Space::Private));
                for (offset, lane) in ty.leaves()? {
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
    builder.end(Terminator::default());
    Ok(function)
}

fn parameters<'a>(
    scope: &mut Scope<'a, '_>,
    kernel: &Definition,
    body: &Definition<'a>,
    signature: &Signature,
    kernel_location: &Location,
) -> Vec<Parameter> {
    let document = scope.document;
    let [names, types, base_types, accesses, qualifiers] = ["name", "type", "base_type", "access_qual", "type_qual"]
        .map(|what| {
            kernel.attachment(&format!("kernel_arg_{what}")).map(|id| document.node(id).texts()).unwrap_or_default()
        });
    let declared = body.body.iter().filter_map(|line| Some(super::call::declaration(document, line)?.1));
    let declared: Vec<_> = declared.filter_map(|id| Some((document.node(id).number("arg")?, id))).collect();
    let mut parameters = Vec::new();
    for (index, (_, ty, by_value)) in signature.params.iter().enumerate() {
        let text = |list: &[String]| list.get(index).cloned().unwrap_or_default();
        let kind = kind(ty, by_value.as_ref(), &text(&base_types), &text(&accesses));
        let variable = declared.iter().find(|(number, _)| *number == index as u64 + 1).map(|(_, id)| *id);
        let declared_type = variable.and_then(|id| document.node(id).link("type"));
        let locs = &mut scope.module.locs;
        let layout = match kind {
            ParameterKind::Value { .. } => Some(scope.debug.layout(locs, declared_type)),
            ParameterKind::Pointer(_) => Some(scope.debug.pointee(locs, declared_type)),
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
            location: variable.map_or_else(|| kernel_location.clone(), |id| location(scope, id)),
        });
    }
    parameters
}

fn kind(ty: &Ty, by_value: Option<&Ty>, base_type: &str, access: &str) -> ParameterKind {
    let image = match base_type.replace("_depth", "").as_str() {
        "image1d_t" => Some(ImageKind::Image1d),
        "image1d_buffer_t" => Some(ImageKind::Image1dBuffer),
        "image1d_array_t" => Some(ImageKind::Image1dArray),
        "image2d_t" => Some(ImageKind::Image2d),
        "image2d_array_t" => Some(ImageKind::Image2dArray),
        "image3d_t" => Some(ImageKind::Image3d),
        _ => None,
    };
    let access = match access {
        "write_only" => ImageAccess::WriteOnly,
        "read_write" => ImageAccess::ReadWrite,
        _ => ImageAccess::ReadOnly,
    };
    match (image, ty, by_value) {
        (Some(kind), ..) => ParameterKind::Image { kind, depth: base_type.contains("_depth"), access },
        _ if base_type == "sampler_t" => ParameterKind::Sampler,
        (_, Ty::Pointer(space), None) => ParameterKind::Pointer(*space),
        _ => ParameterKind::Value { size: by_value.unwrap_or(ty).size() },
    }
}

fn sizes(scope: &Scope, kernel: &Definition, attribute: &str) -> Option<[u64; 3]> {
    scope.document.node(kernel.attachment(attribute)?).numbers().try_into().ok()
}

fn sub_group_size(scope: &Scope, kernel: &Definition) -> Option<u64> {
    scope.document.node(kernel.attachment("intel_reqd_sub_group_size")?).numbers().first().copied()
}

fn attributes<'a>(scope: &Scope<'a, '_>, kernel: &Definition) -> String {
    let sized = ["reqd_work_group_size", "work_group_size_hint"]
        .map(|name| sizes(scope, kernel, name).map(|[x, y, z]| format!("{name}({x},{y},{z})")));
    let hint = kernel.attachment("vec_type_hint").and_then(|id| {
        let node = scope.document.node(id);
        let ty = scope.document.ty(&mut Cursor::new(node.items.first()?)).ok()?;
        let (name, is_integer) = match ty.element() {
            Ty::Int(bits) => {
                (["char", "short", "int", "long"].get(bits.checked_ilog2()?.checked_sub(3)? as usize).copied()?, true)
            }
            Ty::Half => ("half", false),
            Ty::Float => ("float", false),
            _ => ("double", false),
        };
        let sign = if is_integer && node.numbers().last() == Some(&0) { "u" } else { "" };
        Some(format!(
            "vec_type_hint({sign}{name}{})",
            ty.part_count().map(|lanes| lanes.to_string()).unwrap_or_default()
        ))
    });
    let sub_groups = sub_group_size(scope, kernel).map(|size| format!("intel_reqd_sub_group_size({size})"));
    sized.into_iter().chain([hint, sub_groups]).flatten().collect::<Vec<_>>().join(" ")
}
