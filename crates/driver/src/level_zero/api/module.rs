//! Modules, their linking and their build logs.

use std::collections::BTreeSet;
use std::ffi::{CString, c_char};
use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::ObjectKind;
use clsan_engine::spirv::{Linkage, Spirv};
use clsan_engine::{BinaryKind, Unit, encode_binary};
use clsan_runtime::objects::{DeviceType, Program, Request};
use clsan_runtime::openmp;
use clsan_runtime::{handles, sycl};

use super::{context, list, native_binary};
use crate::level_zero::abi::{
    Api, Descriptor, DeviceId, Id, In, Out, Properties, check_enum, create, enumerate, send_bytes,
};
use crate::level_zero::error::Result;
use crate::level_zero::objects::{BuildLog, Context, Module};
use crate::level_zero::sys::{ModuleConstants, ModuleDesc, ModuleProperties, ProgramDesc};

const NATIVE: u32 = 1;

/// One input of a module.
pub enum Code {
    Spirv(Spirv),
    /// From a binary that clsan made.
    Units(Vec<Unit>),
}

fn specialize(module: &mut Spirv, constants: In<ModuleConstants>) -> Result {
    let Some(ModuleConstants { count, ids, values }) = constants.optional("pConstants")? else { return Ok(()) };
    let ids = ids.list("pConstantIds", count as usize)?;
    for (id, value) in ids.into_iter().zip(values.list("pConstantValues", count as usize)?) {
        // A program may give the same constants to all its modules.
        if let Some(size) = module.constant_size(id) {
            _ = module.specialize(id, &value.list("pConstantValues[i]", size)?);
        }
    }
    Ok(())
}

fn read_code(api: &Api, format: u32, input: In<u8>, size: usize, constants: In<ModuleConstants>) -> Result<Vec<Unit>> {
    ensure!(size > 0, INVALID_SIZE, "`inputSize` is 0");
    let bytes = input.list("pInputModule", size)?;
    let code = api.untracked(|| match format {
        NATIVE => native_binary::read(&bytes),
        _ => Spirv::new(&bytes).map(Code::Spirv).map_err(|why| {
            error!(MODULE_BUILD_FAILURE, "the SPIR-V module cannot be read: {why}").kind(Kind::BuildError)
        }),
    })?;
    match code {
        Code::Spirv(mut module) => specialize(&mut module, constants).map(|()| vec![module.into()]),
        Code::Units(units) => Ok(units),
    }
}

/// The units, and the build options.
fn read_descriptor(api: &Api, descriptor: Descriptor<ModuleDesc>) -> Result<(Vec<Unit>, String)> {
    let (ModuleDesc { format, size, input, options, constants }, chain) = descriptor.read(api, "desc")?;
    check_enum("format", format, NATIVE)?;
    let options = if options.is_null() { String::new() } else { options.text("pBuildFlags")? };
    let Some(program) = chain.get::<ProgramDesc>()? else {
        return Ok((read_code(api, format, input, size, constants)?, options));
    };
    ensure!(program.count > 0, INVALID_SIZE, "the program has no modules");
    let mut units = Vec::new();
    for index in 0..program.count as usize {
        let input = program.inputs.add(index).get("pInputModules")?;
        let size = program.sizes.add(index).get("inputSizes")?;
        let constants =
            if program.constants.is_null() { In::NULL } else { program.constants.add(index).get("pConstants")? };
        units.extend(read_code(api, format, input, size, constants)?);
    }
    Ok((units, options))
}

/// The runtime reports a failure, and leaves its text in `log`.
fn link(api: &Api, context: &Context, units: Vec<Unit>, options: String, log: &mut String) -> Option<Arc<Program>> {
    let call = api.call();
    let program = handles::disown(Program::new(call, context.inner.clone(), vec![DeviceType::Gpu], None, None));
    let result = api.untracked(|| program.run(call, Request::Link { units, library: false }, options));
    log.push_str(&program.build.lock().log);
    result.ok().map(|()| program)
}

fn unresolved<'a>(linkages: impl Iterator<Item = &'a Linkage> + Clone) -> Vec<String> {
    let exports: BTreeSet<_> = linkages.clone().flat_map(|linkage| &linkage.exports).collect();
    linkages.flat_map(|linkage| &linkage.imports).filter(|name| !exports.contains(name)).cloned().collect()
}

fn new_module(
    api: &Api,
    context: Arc<Context>,
    descriptor: Descriptor<ModuleDesc>,
    log: &mut String,
) -> Result<Arc<Module>> {
    let (units, options) = read_descriptor(api, descriptor)?;
    let program = link(api, &context, units.clone(), options, log);
    let program = program.ok_or_else(|| error!(MODULE_BUILD_FAILURE, "the module does not build").quiet())?;
    let executable = program.build.lock().executable.clone();
    let kernels = executable.iter().flat_map(|executable| executable.kernels());
    let kernel_names = kernels.filter_map(|kernel| CString::new(kernel.info().symbol.as_str()).ok());
    let kernel_names = kernel_names.map(clsan_os::heap::LentText::new).collect();
    // A SYCL or OpenMP runtime links what it needs. Whatever else a kernel lacks is reported if the kernel reaches it.
    let is_for_openmp = openmp::is_caller(api.call());
    let linkages: Vec<_> = match sycl::is_caller(api.call()) || is_for_openmp {
        true => Vec::new(),
        false => api.untracked(|| units.iter().filter_map(Unit::spirv).map(Spirv::linkage).collect()),
    };
    let mut unresolved = unresolved(linkages.iter());
    // Intel's driver has the C library built in. OpenMP's runtime adds its own copy to a module that has imports.
    unresolved.extend((is_for_openmp && units.len() == 1).then(|| "the C library".to_owned()));
    let unresolved = unresolved.into();
    let program = program.into();
    let uses = Default::default();
    let make = |handle| Module { handle, context, units, kernel_names, linkages, program, unresolved, uses };
    Ok(handles::create(api.call(), make))
}

fn link_dynamically(api: &Api, modules: &[Arc<Module>], log: &mut String) -> Result {
    let context = &modules[0].context;
    modules.iter().try_for_each(|module| context.check_same(&module.context.inner, ObjectKind::Module))?;
    let missing = unresolved(modules.iter().flat_map(|module| &module.linkages));
    if let Some(first) = missing.first() {
        log.extend(missing.iter().map(|name| format!("unresolved import: {name}\n")));
        let error = error!(MODULE_LINK_FAILURE, "no module exports `{}`", first.escape_debug());
        return Err(error.kind(Kind::BuildError));
    }
    if modules.iter().all(|module| module.unresolved.lock().is_empty()) {
        return Ok(());
    }
    let units = modules.iter().flat_map(|module| module.units.clone()).collect();
    let program = link(api, context, units, String::new(), log);
    let program = program.ok_or_else(|| error!(MODULE_LINK_FAILURE, "the modules do not link").quiet())?;
    for module in modules {
        *module.program.lock() = program.clone();
        module.unresolved.lock().clear();
    }
    Ok(())
}

/// Runs `build`, and gives the program a log if it wants one, whether or not that succeeds.
fn with_log(api: &Api, answer: Out<Id<BuildLog>>, build: impl FnOnce(&mut String) -> Result) -> Result {
    answer.check("phBuildLog")?;
    let mut text = String::new();
    let result = build(&mut text);
    if let Err(error) = &result
        && text.is_empty()
    {
        text = format!("{}\n", error.reason());
    }
    if !answer.is_null() {
        answer.set("phBuildLog", Id::of(&*handles::create(api.call(), |handle| BuildLog { handle, text })))?;
    }
    result
}

entry_points! {
    fn zeModuleCreate(
        api, context: Id<Context>, device: DeviceId, descriptor: Descriptor<ModuleDesc>, module: Out<Id<Module>>,
        log: Out<Id<BuildLog>>,
    ) {
        with_log(api, log, |log| {
            create(api, module, |api| new_module(api, context::with_device(context, device)?, descriptor, log))
        })
    }

    fn zeModuleDynamicLink(api, count: u32, modules: In<Id<Module>>, log: Out<Id<BuildLog>>) {
        with_log(api, log, |log| {
            ensure!(count > 0, INVALID_SIZE, "`numModules` is 0");
            let modules = modules.list("phModules", count as usize)?.into_iter().map(Id::get);
            link_dynamically(api, &modules.collect::<Result<Vec<_>>>()?, log)
        })
    }

    fn zeModuleDestroy(api, module: Id<Module>) {
        module.release()?.inspect(|module| list::check_unused(api, ObjectKind::Module, &module.uses, false));
        Ok(())
    }

    fn zeModuleGetProperties(api, module: Id<Module>, answer: Properties<ModuleProperties>) {
        let has_imports = !module.get()?.unresolved.lock().is_empty();
        answer.set(api, ModuleProperties { flags: has_imports.into() }).map(drop)
    }

    fn zeModuleGetKernelNames(_, module: Id<Module>, count: Out<u32>, names: Out<*const c_char>) {
        enumerate(count, names, &module.get()?.kernel_names.iter().map(|name| name.as_ptr()).collect::<Vec<_>>())
    }

    fn zeModuleGetNativeBinary(_, module: Id<Module>, size: Out<usize>, binary: Out<u8>) {
        send_bytes(size, binary, &encode_binary(BinaryKind::Executable, &module.get()?.units))
    }

    fn zeModuleGetGlobalPointer(api, module: Id<Module>, name: In<c_char>, size: Out<usize>, address: Out<usize>) {
        let program = module.get()?.program.lock().clone();
        let name = name.text("pGlobalName")?;
        let addresses = program.variable_addresses(api.call(), &name);
        let addresses = addresses.ok_or_else(|| error!(INVALID_GLOBAL_NAME, "the module has no variable `{name}`"))?;
        size.set("pSize", addresses.len())?;
        address.set("pptr", addresses.start)
    }

    fn zeModuleBuildLogGetString(_, log: Id<BuildLog>, size: Out<usize>, text: Out<u8>) {
        send_bytes(size, text, &[log.get()?.text.as_bytes(), &[0]].concat())
    }

    fn zeModuleBuildLogDestroy(_, log: Id<BuildLog>) {
        log.release().map(drop)
    }
}
