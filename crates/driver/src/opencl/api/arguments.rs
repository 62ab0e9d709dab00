//! Setting kernel arguments.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{BlockFamily, ObjectKind, PointerClass, Subject, UsmKind};
use clsan_diagnostic::wording::host::bytes;
use clsan_diagnostic::{Kind, Shape};
use clsan_engine::image::{ImageKind, order};
use clsan_engine::{ImageAccess, Parameter, ParameterKind, Space};
use clsan_runtime::checks::arguments::{argument_info, send_mismatched_layout};
use clsan_runtime::checks::types;
use clsan_runtime::findings::detail;
use clsan_runtime::handles::{self, Object};
use clsan_runtime::memory::classify_pointer;
use clsan_runtime::objects::{Argument, Kernel, Memory, Sampler};
use opencl_sys::*;

use super::{context, flags, image_shape, kernel};
use crate::opencl::abi::{Api, Id, In, describe_non_handle, unknown_query};
use crate::opencl::error::{Error, Result};

const HANDLE_SIZE: usize = size_of::<usize>();
const CHECK_ORDER: &str = "are the arguments in the kernel's order?";

/// One parameter of a kernel, while it is being set.
struct ArgumentSlot<'a> {
    kernel: &'a Kernel,
    index: cl_uint,
    parameter: &'a Parameter,
}

impl<'a> ArgumentSlot<'a> {
    fn new(kernel: &'a Kernel, index: cl_uint) -> Result<Self> {
        Ok(Self { kernel, index, parameter: kernel::parameter(kernel, index)? })
    }

    fn name(&self) -> String {
        self.parameter.declaration()
    }

    fn mismatch(&self, error: Error) -> Error {
        error.mismatch(argument_info(self.kernel, self.index as usize))
    }

    fn set(&self, api: &Api, argument: Argument) {
        self.kernel.set_argument(self.index as usize, argument, || api.call());
    }

    fn value(&self, api: &Api, expected: usize, size: usize, value: In<u8>) -> Result<Argument> {
        let name = || self.name();
        let handle = (size == HANDLE_SIZE).then(|| value.cast().peek()).flatten().and_then(handles::record_at);
        if size != expected {
            send_mismatched_layout(api.call(), self.kernel, self.index as usize, size);
            let error = error!(CL_INVALID_ARG_SIZE, "{} takes {}, but is given {size}", name(), bytes(expected));
            let help = match handle {
                Some(record) => format!("the value is {}; {CHECK_ORDER}", record.kind.a_noun()),
                None => self.size_advice(expected, size),
            };
            return Err(self.mismatch(error).help(help));
        }
        if value.is_null() {
            let error = error!(CL_INVALID_ARG_VALUE, "{} is given no value, as if it were `local`", name());
            return Err(self.mismatch(error));
        }
        if handle.is_some_and(|record| record.kind == ObjectKind::Memory && record.references > 0) {
            let error = error!(CL_INVALID_ARG_VALUE, "{} is a value, but is given a memory object", name());
            self.mismatch(error).help(CHECK_ORDER).tolerate(api.call());
        }
        let bytes = value.list("arg_value", size).map_err(bad_pointer)?;
        types::check_value(|| api.call(), self.kernel, self.index as usize, value.address(), &bytes);
        Ok(Argument::Value(bytes))
    }

    fn size_advice(&self, expected: usize, size: usize) -> String {
        let Some(layout) = &self.parameter.layout else { return format!("pass a value of {}", bytes(expected)) };
        let integer = |signed: bool, size| {
            let name = ["char", "short", "int", "long"][(size as usize).ilog2().min(3) as usize];
            format!("cl_{}{name}", if signed { "" } else { "u" })
        };
        match layout.shape {
            Shape::Float if (expected, size) == (4, 8) => {
                "pass a `cl_float`; a `double`, like a Python float, takes 8 bytes".into()
            }
            Shape::Float => format!("pass a `cl_{}`", ["half", "float", "double"][(expected / 4).min(2)]),
            Shape::Integer { signed } => {
                format!("pass a `{}`, which has the kernel's size on every host", integer(signed, layout.size))
            }
            Shape::Vector { lanes: 3, .. } => {
                "a vector of three takes the room of four: pass a type such as `cl_float3`".into()
            }
            Shape::Record { .. } if size == HANDLE_SIZE => {
                "pass the size of the struct, not that of a pointer to it".into()
            }
            Shape::Record { .. } => {
                "declare the host's struct with the `cl_` types, which are aligned as the kernel's are".into()
            }
            _ => format!("pass a value of {}", bytes(expected)),
        }
    }

    fn local(&self, size: usize, value: In<u8>) -> Result<Argument> {
        if !value.is_null() {
            let error = error!(CL_INVALID_ARG_VALUE, "{} takes only a size, but is given a value", self.name());
            return Err(self.mismatch(error).help("pass the number of bytes and NULL"));
        }
        ensure!(size > 0, CL_INVALID_ARG_SIZE, "{} is given a size of 0", self.name());
        Ok(Argument::Local(size))
    }

    /// The object whose handle is passed, or `None` for null. `handle_type` is its type in C.
    fn object<T: Object>(&self, handle_type: &str, size: usize, value: In<u8>) -> Result<Option<Arc<T>>> {
        if size != HANDLE_SIZE {
            let error = error!(
                CL_INVALID_ARG_SIZE,
                "{} takes a `{handle_type}` of {HANDLE_SIZE} bytes, but is given {size}",
                self.name()
            );
            return Err(self.mismatch(error).help(match value.is_null() {
                true => "a size and NULL are for `local` parameters".into(),
                false => format!("pass `sizeof({handle_type})` and the address of the handle"),
            }));
        }
        let Some(id) = value.cast::<Id<T>>().optional("arg_value").map_err(bad_pointer)?.filter(|id| !id.is_null())
        else {
            return Ok(None);
        };
        id.get().map(Some).map_err(|error| {
            let (given, help) = match handles::record_at(id.address()) {
                Some(record) if record.kind == T::KIND => return error,
                Some(record) => (record.kind.a_noun(), CHECK_ORDER),
                None if handles::record_at(value.address()).is_some() => {
                    let reason = format!("{} is given a handle instead of the address of one", self.name());
                    return self.mismatch(Error::new(error.cause(), reason)).help("write `&` before the handle");
                }
                None => {
                    let pointer = classify_pointer(id.address());
                    (describe_non_handle(pointer).into(), pointer.map_or(CHECK_ORDER, pointer_advice))
                }
            };
            let reason = format!("{} takes a `{handle_type}`, but is given {given}", self.name());
            self.mismatch(Error::new(error.cause(), reason)).help(help)
        })
    }

    fn memory(&self, size: usize, value: In<u8>) -> Result<Option<Arc<Memory>>> {
        let memory = self.object::<Memory>("cl_mem", size, value)?;
        if let Some(memory) = &memory {
            context::check_same(&self.kernel.program.context, &memory.context, "memory object")
                .map_err(|error| error.recode(code!(CL_INVALID_MEM_OBJECT)))?;
        }
        Ok(memory)
    }

    fn buffer(&self, size: usize, value: In<u8>) -> Result<Argument> {
        // AdaptiveCpp sets its USM pointers in this way.
        if self.kernel.info().is_sycl
            && size == HANDLE_SIZE
            && let Ok(address) = value.cast::<usize>().get("arg_value")
            && handles::record_at(address).is_none()
        {
            return Ok(Argument::Address(address));
        }
        let Some(memory) = self.memory(size, value)? else { return Ok(Argument::Address(0)) };
        if memory.view.image.is_some() {
            let error = error!(CL_INVALID_MEM_OBJECT, "{} takes a buffer, but is given an image", self.name());
            return Err(self.mismatch(error));
        }
        Ok(Argument::memory(&memory))
    }

    fn image(&self, kind: ImageKind, depth: bool, access: ImageAccess, size: usize, value: In<u8>) -> Result<Argument> {
        let wrong = |given: &str| self.mismatch(error!(CL_INVALID_MEM_OBJECT, "{} is given {given}", self.name()));
        let memory = self.memory(size, value)?.ok_or_else(|| wrong("null"))?;
        let shape = memory.view.image.ok_or_else(|| wrong("a buffer"))?;
        if shape.kind != kind {
            return Err(wrong(&format!("an `{}`", image_shape::type_name(shape.kind))));
        }
        if depth != (shape.format.order == order::DEPTH) {
            return Err(wrong(&format!("an image of format {}", shape.format)));
        }
        let permissions = flags::permissions(memory.flags);
        let (verb, flag) = match access {
            ImageAccess::ReadOnly | ImageAccess::ReadWrite if !permissions.read => ("read", "CL_MEM_WRITE_ONLY"),
            ImageAccess::WriteOnly | ImageAccess::ReadWrite if !permissions.write => ("written", "CL_MEM_READ_ONLY"),
            _ => return Ok(Argument::memory(&memory)),
        };
        let error =
            error!(CL_INVALID_ARG_VALUE, "{} is to be {verb}, but is given an image created with {flag}", self.name());
        Err(self.mismatch(error).about(Subject::Object { created: detail(memory.view.created.stack), released: None }))
    }

    fn sampler(&self, size: usize, value: In<u8>) -> Result<Argument> {
        ensure!(!value.is_null() || size != HANDLE_SIZE, CL_INVALID_SAMPLER, "{} is given no value", self.name());
        let sampler = self.object::<Sampler>("cl_sampler", size, value)?;
        let sampler = sampler.ok_or_else(|| error!(CL_INVALID_SAMPLER, "{} is given null", self.name()))?;
        context::check_same(&self.kernel.program.context, &sampler.context, "sampler")
            .map_err(|error| error.recode(code!(CL_INVALID_SAMPLER)))?;
        Ok(Argument::sampler(&sampler))
    }
}

fn pointer_advice(pointer: PointerClass) -> &'static str {
    match pointer {
        PointerClass::Svm => "set it with clSetKernelArgSVMPointer",
        PointerClass::Usm => "set it with clSetKernelArgMemPointerINTEL",
        _ => "a kernel cannot use host memory; put the data in a buffer",
    }
}

fn bad_pointer(error: Error) -> Error {
    error.recode(code!(CL_INVALID_ARG_VALUE)).kind(Kind::ArgumentMismatch).help("pass the address of the value")
}

/// Accepts any address. One that is not in a live block is reported when the kernel uses it.
pub(super) fn set_pointer(api: &Api, kernel: Id<Kernel>, index: cl_uint, address: usize, what: &str) -> Result {
    let kernel = kernel.get()?;
    let slot = ArgumentSlot::new(&kernel, index)?;
    if !matches!(slot.parameter.kind, ParameterKind::Pointer(space) if space != Space::Local) {
        return Err(slot.mismatch(error!(CL_INVALID_ARG_VALUE, "{} is given {what}", slot.name())));
    }
    if let Some(record) = handles::record_at(address) {
        let error = error!(CL_INVALID_ARG_VALUE, "{} is given {} as {what}", slot.name(), record.kind.a_noun());
        return Err(slot.mismatch(error).help("set it with clSetKernelArg"));
    }
    slot.set(api, Argument::Address(address));
    Ok(())
}

entry_points! {
    fn clSetKernelArg(api, kernel: Id<Kernel>, index: cl_uint, size: usize, value: In<u8>) {
        let kernel = kernel.get()?;
        let slot = ArgumentSlot::new(&kernel, index)?;
        slot.set(api, match slot.parameter.kind {
            ParameterKind::Value { size: expected } => slot.value(api, expected as usize, size, value)?,
            ParameterKind::Pointer(Space::Local) => slot.local(size, value)?,
            ParameterKind::Pointer(_) => slot.buffer(size, value)?,
            ParameterKind::Image { kind, depth, access } => slot.image(kind, depth, access, size, value)?,
            ParameterKind::Sampler => slot.sampler(size, value)?,
        });
        Ok(())
    }

    fn clSetKernelArgSVMPointer(api, kernel: Id<Kernel>, index: cl_uint, address: usize) {
        set_pointer(api, kernel, index, address, "an SVM pointer")
    }

    fn clSetKernelExecInfo(_, kernel: Id<Kernel>, name: cl_uint, size: usize, value: In<u8>) {
        let kernel = kernel.get()?;
        match name {
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                ensure!(size == size_of::<cl_bool>(), CL_INVALID_VALUE, "{size} bytes are not a `cl_bool`");
                let kinds = [UsmKind::Host, UsmKind::Device, UsmKind::Shared];
                let kind = kinds[(name - CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL) as usize];
                let wanted: cl_bool = value.cast().get("param_value")?;
                kernel.indirect.lock().allow(kind, wanted != CL_FALSE);
                Ok(())
            }
            CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                ensure!(
                    size.is_multiple_of(HANDLE_SIZE),
                    CL_INVALID_VALUE,
                    "{size} bytes are not a whole number of pointers"
                );
                let family = if name == CL_KERNEL_EXEC_INFO_SVM_PTRS { BlockFamily::Svm } else { BlockFamily::Usm };
                let addresses = value.cast().list("param_value", size / HANDLE_SIZE)?;
                kernel.indirect.lock().list(family, addresses);
                Ok(())
            }
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                ensure!(size == size_of::<cl_bool>(), CL_INVALID_VALUE, "{size} bytes are not a `cl_bool`");
                let wanted: cl_bool = value.cast().get("param_value")?;
                ensure!(wanted == CL_FALSE, CL_INVALID_OPERATION, "the device lacks CL_DEVICE_SVM_FINE_GRAIN_SYSTEM");
                Ok(())
            }
            _ => Err(unknown_query(name)),
        }
    }
}
