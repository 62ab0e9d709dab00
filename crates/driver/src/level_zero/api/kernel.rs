//! Kernel objects, their group sizes and their properties.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use clsan_diagnostic::problem::host::{ObjectKind, Subject, UsmKind};
use clsan_diagnostic::wording::host::list_kernels;
use clsan_runtime::{handles, objects as runtime, settings};

use crate::level_zero::abi::{Descriptor, Id, Out, Properties, check_flags, send_bytes};
use crate::level_zero::error::Result;
use crate::level_zero::objects::{Kernel, Module, check_parent};
use crate::level_zero::sys::{KernelDesc, KernelProperties, MaxGroupSize, PreferredGroupSize};
use crate::limits;

const FORCE_RESIDENCY: u32 = 1;
const INDIRECT_FLAGS: [(u32, UsmKind); 3] = [(1, UsmKind::Host), (2, UsmKind::Device), (4, UsmKind::Shared)];

pub fn get(kernel: Id<Kernel>) -> Result<Arc<Kernel>> {
    let kernel = kernel.get()?;
    check_parent(ObjectKind::Kernel, &*kernel.module).map(|()| kernel)
}

pub fn set_group_size(kernel: &Kernel, size: [u32; 3]) -> Result {
    let size = size.map(u64::from);
    let text = |[x, y, z]: [u64; 3]| format!("{x} x {y} x {z}");
    let max = settings().limits.max_work_group_size;
    let max_sizes = limits::fixed().work_item_sizes;
    ensure!(!size.contains(&0), INVALID_GROUP_SIZE_DIMENSION, "group size {} is empty", text(size));
    if let Some(required) = kernel.inner.info().required_group_size {
        ensure!(
            size == required,
            INVALID_GROUP_SIZE_DIMENSION,
            "group size {} is not the {} that kernel `{}` requires",
            text(size),
            text(required),
            kernel.inner.name
        );
    }
    ensure!(
        (0..3).all(|axis| size[axis] <= max_sizes[axis]) && size.iter().product::<u64>() <= max,
        INVALID_GROUP_SIZE_DIMENSION,
        "group size {} is too large: the device allows {max} work-items, within {}",
        text(size),
        text(max_sizes)
    );
    *kernel.group_size.lock() = Some(size);
    Ok(())
}

fn properties(kernel: &runtime::Kernel) -> KernelProperties {
    let info = kernel.info();
    let sub_group_size = info.sub_groups().size() as u32;
    KernelProperties {
        arguments: info.parameters.len() as u32,
        required_group_size: info.required_group_size.unwrap_or_default().map(|size| size as u32),
        required_sub_groups: 0,
        required_sub_group_size: info.required_sub_groups.map_or(0, |_| sub_group_size),
        max_sub_group_size: sub_group_size,
        max_sub_groups: (settings().limits.max_work_group_size as u32).div_ceil(sub_group_size),
        local_bytes: kernel.local_bytes(kernel.arguments.lock().iter().flatten()) as u32,
        private_bytes: kernel.code.usage().private_bytes as u32,
        spill_bytes: 0,
        uuids: Default::default(),
    }
}

entry_points! {
    fn zeKernelCreate(api, module: Id<Module>, descriptor: Descriptor<KernelDesc>) -> Arc<Kernel> {
        let module = module.get()?;
        let KernelDesc { flags, name } = descriptor.get(api)?;
        check_flags("flags", flags, 0b11)?;
        let name = name.text("pKernelName")?;
        if let Some(import) = module.unresolved.lock().first() {
            let error = error!(INVALID_MODULE_UNLINKED, "the module imports `{}`", import.escape_debug());
            return Err(error.help("link it with the module that exports that, by zeModuleDynamicLink"));
        }
        let program = module.program.lock().clone();
        let build = program.build.lock();
        let found = build.executable.clone().zip(build.kernels.get(&name).cloned());
        drop(build);
        let Some((executable, code)) = found else {
            let names: Vec<_> = module.kernel_names.iter().filter_map(|name| name.to_str().ok()).collect();
            let error = error!(INVALID_KERNEL_NAME, "there is no kernel `{name}`");
            return Err(error.help(list_kernels("module", &names)).about(Subject::MissingKernel(name)));
        };
        let inner = handles::disown(runtime::Kernel::new(api.call(), program, executable, code));
        let group_size = inner.info().required_group_size.into();
        let attributes = CString::new(inner.info().attributes.as_str()).unwrap_or_default();
        inner.indirect.lock().is_unlimited |= flags & FORCE_RESIDENCY != 0;
        let offset = Default::default();
        let make = |handle| Kernel { handle, module, inner, group_size, offset, attributes };
        Ok(handles::create(api.call(), make))
    }

    fn zeKernelDestroy(_, kernel: Id<Kernel>) {
        kernel.release().map(drop)
    }

    fn zeKernelSetGroupSize(_, kernel: Id<Kernel>, x: u32, y: u32, z: u32) {
        set_group_size(&*get(kernel)?, [x, y, z])
    }

    fn zeKernelSuggestGroupSize(
        _, kernel: Id<Kernel>, x: u32, y: u32, z: u32, group_x: Out<u32>, group_y: Out<u32>, group_z: Out<u32>,
    ) {
        let required = get(kernel)?.inner.info().required_group_size;
        ensure!(![x, y, z].contains(&0), INVALID_GLOBAL_WIDTH_DIMENSION, "global size {x} x {y} x {z} is empty");
        let size = required.unwrap_or_else(|| limits::choose_group_size([x, y, z].map(u64::from)));
        [group_x, group_y, group_z].into_iter().zip(size).try_for_each(|(answer, size)| answer.put("groupSize", size as u32))
    }

    fn zeKernelSetGlobalOffsetExp(_, kernel: Id<Kernel>, x: u32, y: u32, z: u32) {
        get(kernel).map(|kernel| *kernel.offset.lock() = [x, y, z].map(u64::from))
    }

    fn zeKernelSetIndirectAccess(_, kernel: Id<Kernel>, flags: u32) {
        check_flags("flags", flags, 0b111)?;
        let kernel = get(kernel)?;
        let mut indirect = kernel.inner.indirect.lock();
        INDIRECT_FLAGS.into_iter().for_each(|(flag, kind)| indirect.allow(kind, flags & flag != 0));
        Ok(())
    }

    fn zeKernelGetIndirectAccess(_, kernel: Id<Kernel>, flags: Out<u32>) {
        let indirect = get(kernel)?.inner.indirect.lock().clone();
        flags.put("pFlags", INDIRECT_FLAGS.iter().filter(|(_, kind)| indirect.allows_all(*kind)).map(|(flag, _)| flag).sum())
    }

    fn zeKernelSetCacheConfig(_, kernel: Id<Kernel>, flags: u32) {
        get(kernel).and_then(|_| check_flags("flags", flags, 0b11))
    }

    fn zeKernelGetProperties(api, kernel: Id<Kernel>, answer: Properties<KernelProperties>) {
        let properties = properties(&get(kernel)?.inner);
        let chain = answer.set(api, properties)?;
        chain.set(PreferredGroupSize { multiple: properties.max_sub_group_size })?;
        chain.set(MaxGroupSize { items: settings().limits.max_work_group_size as u32 })
    }

    fn zeKernelGetName(_, kernel: Id<Kernel>, size: Out<usize>, name: Out<u8>) {
        send_bytes(size, name, &[get(kernel)?.inner.info().symbol.as_bytes(), &[0]].concat())
    }

    /// Early versions return a string that the kernel owns, and later ones fill the program's array if it gives one.
    fn zeKernelGetSourceAttributes(_, kernel: Id<Kernel>, size: Out<u32>, text: Out<*const c_char>) {
        let kernel = get(kernel)?;
        let bytes = kernel.attributes.as_bytes_with_nul();
        let capacity = size.as_input::<u32>().get("pSize")? as usize;
        size.put("pSize", bytes.len() as u32)?;
        match text.as_input::<Out<u8>>().optional("pString")?.filter(|array| !array.is_null() && capacity > 0) {
            Some(array) => array.set_all("*pString", &bytes[..bytes.len().min(capacity)]),
            None => text.set("pString", kernel.attributes.as_ptr()),
        }
    }
}
