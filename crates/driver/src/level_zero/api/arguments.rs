//! Setting kernel arguments. One function takes values, pointers, images, samplers and sizes of local memory.

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{AllocationKind, ObjectKind, UsmKind};
use clsan_diagnostic::wording::host::bytes;
use clsan_engine::image::ImageKind;
use clsan_engine::{ImageAccess, Parameter, ParameterKind, Space};
use clsan_runtime::checks::arguments::{argument_info, send_mismatched_layout};
use clsan_runtime::handles::{self, Object};
use clsan_runtime::objects::{Argument, Memory, Sampler, block};

use super::{image, kernel};
use crate::level_zero::abi::{Api, Id, In};
use crate::level_zero::error::{Error, Result};
use crate::level_zero::objects::Kernel;

const POINTER_SIZE: usize = size_of::<usize>();

/// One parameter of a kernel, while it is being set.
struct ArgumentSlot<'a> {
    api: &'a Api,
    kernel: &'a Kernel,
    index: usize,
    parameter: &'a Parameter,
}

impl ArgumentSlot<'_> {
    fn mismatch(&self, error: Error) -> Error {
        error.mismatch(argument_info(&self.kernel.inner, self.index))
    }

    fn name(&self) -> String {
        self.parameter.declaration()
    }

    /// A null value stands for zeros.
    fn value(&self, expected: usize, size: usize, value: In<u8>) -> Result<Argument> {
        if size != expected {
            send_mismatched_layout(self.api.call(), &self.kernel.inner, self.index, size);
            let error =
                error!(INVALID_KERNEL_ARGUMENT_SIZE, "{} takes {}, but is given {size}", self.name(), bytes(expected));
            return Err(self.mismatch(error).help(format!("pass a value of {}", bytes(expected))));
        }
        if value.is_null() { Ok(vec![0; size]) } else { value.list("pArgValue", size) }.map(Argument::Value)
    }

    fn local(&self, size: usize, value: In<u8>) -> Result<Argument> {
        if !value.is_null() || size == 0 {
            let error = error!(INVALID_ARGUMENT, "{} takes a number of bytes, and no value", self.name());
            return Err(self.mismatch(error).help("pass the number of bytes and NULL"));
        }
        Ok(Argument::Local(size))
    }

    /// Accepts any address. One that is not in a live block is reported when the kernel uses it.
    fn pointer(&self, size: usize, value: In<u8>) -> Result<Argument> {
        if value.is_null() {
            return Ok(Argument::Address(0));
        }
        if is_block_itself(value) {
            let error = error!(INVALID_ARGUMENT, "{} is given a pointer instead of the address of one", self.name());
            return Err(self.mismatch(error).help("write `&` before the pointer"));
        }
        if size != POINTER_SIZE {
            let error =
                error!(INVALID_KERNEL_ARGUMENT_SIZE, "{} is a pointer, but is given {}", self.name(), bytes(size));
            // Drivers ignore a size that is too large, which is then that of the memory.
            let help = "pass the size of the pointer, with the arguments in the kernel's order";
            if size < POINTER_SIZE {
                return Err(self.mismatch(error).help(help));
            }
            error.help(help).tolerate(self.api.call());
        }
        let address = value.cast().get("pArgValue")?;
        if let Some(record) = handles::record_at(address) {
            let error = error!(INVALID_ARGUMENT, "{} is a pointer, but is given {}", self.name(), record.kind.a_noun());
            return Err(self.mismatch(error));
        }
        Ok(Argument::Address(address))
    }

    fn handle<T: Object>(&self, value: In<u8>) -> Result<Id<T>> {
        if handles::record_at(value.address()).is_some() {
            let error = error!(INVALID_ARGUMENT, "{} is given a handle instead of the address of one", self.name());
            return Err(self.mismatch(error).help("write `&` before the handle"));
        }
        value.cast().get("pArgValue").map_err(|error| self.mismatch(error))
    }

    fn image(&self, kind: ImageKind, access: ImageAccess, value: In<u8>) -> Result<Argument> {
        let (memory, layout) = image::get(self.handle::<Memory>(value)?)?;
        self.kernel.module.context.check_same(&memory.context, ObjectKind::Memory)?;
        if layout.kind != kind {
            let error = error!(INVALID_ARGUMENT, "{} is given an `image{}_t`", self.name(), layout.kind.name());
            return Err(self.mismatch(error));
        }
        if access != ImageAccess::ReadOnly && memory.flags & image::KERNEL_WRITE == 0 {
            error!(
                INVALID_ARGUMENT,
                "{} is to be written, but its image lacks ZE_IMAGE_FLAG_KERNEL_WRITE",
                self.name()
            )
            .tolerate(self.api.call());
        }
        Ok(Argument::memory(&memory))
    }

    fn sampler(&self, value: In<u8>) -> Result<Argument> {
        let sampler = self.handle::<Sampler>(value)?.get()?;
        self.kernel.module.context.check_same(&sampler.context, ObjectKind::Sampler)?;
        Ok(Argument::sampler(&sampler))
    }
}

/// Whether `value` is a block that the program meant to pass, and not a table in which it keeps pointers.
fn is_block_itself(value: In<u8>) -> bool {
    block::find(value.address()).is_some_and(|block| {
        block.kind() == AllocationKind::Usm(UsmKind::Device)
            || block.addresses().start == value.address() && value.cast().peek().and_then(block::find).is_none()
    })
}

pub fn set(api: &Api, kernel: &Kernel, index: usize, size: usize, value: In<u8>) -> Result {
    let parameters = &kernel.inner.info().parameters;
    let parameter = parameters.get(index).ok_or_else(|| {
        let name = &kernel.inner.name;
        let count = parameters.len();
        error!(
            INVALID_KERNEL_ARGUMENT_INDEX,
            "there is no argument {index}: kernel `{name}` takes {count}, counted from 0"
        )
    })?;
    let slot = ArgumentSlot { api, kernel, index, parameter };
    let argument = match parameter.kind {
        ParameterKind::Value { size: expected } => slot.value(expected as usize, size, value)?,
        ParameterKind::Pointer(Space::Local) => slot.local(size, value)?,
        ParameterKind::Pointer(_) => slot.pointer(size, value)?,
        ParameterKind::Image { kind, access, .. } => slot.image(kind, access, value)?,
        ParameterKind::Sampler => slot.sampler(value)?,
    };
    kernel.inner.set_argument(index, argument, || api.call());
    Ok(())
}

/// Sets all arguments from an array of pointers to them. That of local memory points to its size.
pub fn set_all(api: &Api, kernel: &Kernel, values: In<In<u8>>) -> Result {
    let parameters = &kernel.inner.info().parameters;
    let values = values.list("pArguments", parameters.len())?;
    parameters.iter().zip(values).enumerate().try_for_each(|(index, (parameter, value))| match parameter.kind {
        ParameterKind::Value { size } => set(api, kernel, index, size as usize, value),
        ParameterKind::Pointer(Space::Local) => set(api, kernel, index, value.cast().get("pArguments[i]")?, In::NULL),
        _ => set(api, kernel, index, POINTER_SIZE, value),
    })
}

/// The arguments as they are now. Drivers do not check that all were set, so this is an error and not a warning.
pub fn snapshot(kernel: &Kernel) -> Result<Vec<Argument>> {
    kernel
        .inner
        .complete_arguments()
        .map_err(|reason| error!(INVALID_ARGUMENT, "{reason}").kind(Kind::ArgumentMismatch))
}

entry_points! {
    fn zeKernelSetArgumentValue(api, kernel: Id<Kernel>, index: u32, size: usize, value: In<u8>) {
        set(api, &*kernel::get(kernel)?, index as usize, size, value)
    }
}
