//! Compiles LLVM IR to an object file and links that into the process.

mod api;
mod linker;

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use api::{Api, Ref, SymbolDefinition};
use clsan_cache::{Cache, Key};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where LLVM finds what it calls by itself, such as `memmove` and `floorf`. It depends on the C library.
const MATH_LIBRARY: &CStr = c"libm.so.6";

/// Programs often build one source again and again, so this much code stays loaded though nothing uses it.
const MOST_IDLE_MODULES: usize = 64;

const PIPELINE: &CStr = c"default<O2>";

// Values of LLVM's enums.
const NO_OPTIMISATION: i32 = 0;
const DEFAULT_OPTIMISATION: i32 = 2;
const ABSOLUTE_ADDRESSES: i32 = 1;
const POSITION_INDEPENDENT: i32 = 2;
const SMALL_CODE_MODEL: i32 = 3;
const LARGE_CODE_MODEL: i32 = 6;
const OBJECT_FILE: i32 = 1;
const EXPORTED_AND_CALLABLE: u8 = 1 | 4;

struct Jit {
    api: Api,
    orc: Ref,
    library: Ref,
    triple: *const std::ffi::c_char,
    /// Without and with optimisation.
    machines: [Ref; 2],
    data_layout: Ref,
    pass_options: Ref,
    defined: FxHashSet<String>,
    /// Stands for this LLVM and this processor.
    identity: Key,
    modules: FxHashMap<Key, Module>,
}

struct Module {
    tracker: Ref,
    exports: Vec<usize>,
    /// How many [`Loaded`] there are of it.
    users: usize,
}

// SAFETY: LLVM's objects are not tied to a thread, and the mutex in `jit` lets one thread use them at a time.
unsafe impl Send for Jit {}

fn jit() -> Result<MutexGuard<'static, Jit>, String> {
    static JIT: OnceLock<Result<Mutex<Jit>, String>> = OnceLock::new();
    let jit = JIT.get_or_init(|| Jit::start().map(Mutex::new)).as_ref()?;
    Ok(jit.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn ensure_loaded() -> Result<(), String> {
    jit().map(drop)
}

/// Keeps code in memory.
pub struct Loaded(Key);

impl Drop for Loaded {
    /// Only takes note, since programs release kernels while they exit, when LLVM's own state may be gone.
    fn drop(&mut self) {
        if let Ok(mut jit) = jit() {
            jit.modules.entry(self.0).and_modify(|module| module.users -= 1);
        }
    }
}

/// Gives the addresses of `exports`. `key` stands for the text and for `optimise`, and is part of their names.
pub fn load(
    key: Key,
    text: &str,
    optimise: bool,
    imports: &[(&str, usize)],
    exports: &[String],
) -> Result<(Loaded, Vec<usize>), String> {
    let mut jit = jit()?;
    if let Some(module) = jit.modules.get_mut(&key) {
        module.users += 1;
        return Ok((Loaded(key), module.exports.clone()));
    }
    jit.unload_idle()?;
    imports.iter().try_for_each(|&(name, address)| jit.define(name, address))?;
    let (cache, entry) = (Cache::of_user(), Key::of((jit.identity, key)));
    let object = match cache.and_then(|cache| cache.get(entry)) {
        Some(object) => object,
        None => jit
            .compile(text, optimise)
            .inspect(|object| cache.into_iter().for_each(|cache| cache.put(entry, object)))?,
    };
    linker::expect(&object);
    // SAFETY: the JIT takes over the buffer, and the tracker is released only by `unload_idle`.
    let tracker = unsafe {
        let buffer =
            (jit.api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(object.as_ptr(), object.len(), c"kernel".as_ptr());
        let tracker = (jit.api.LLVMOrcJITDylibCreateResourceTracker)(jit.library);
        jit.api.check((jit.api.LLVMOrcLLJITAddObjectFileWithRT)(jit.orc, tracker, buffer))?;
        tracker
    };
    let exports: Vec<usize> = exports.iter().map(|name| jit.lookup(name)).collect::<Result<_, _>>()?;
    jit.modules.insert(key, Module { tracker, exports: exports.clone(), users: 1 });
    Ok((Loaded(key), exports))
}

fn c_string(name: &str) -> Result<CString, String> {
    CString::new(name).map_err(|error| error.to_string())
}

impl Jit {
    fn start() -> Result<Self, String> {
        let llvm = clsan_toolchain::find_llvm().map_err(|missing| missing.to_string())?;
        let api = Api::load(&llvm.path).map_err(|error| format!("cannot load {}: {error}", llvm.path.display()))?;
        let (mut orc, mut generator, mut target, mut message) = (null_mut(), null_mut(), null_mut(), null_mut());
        // SAFETY: each call gets objects that the calls before it made, and none of them is ever freed.
        unsafe {
            let builder = (api.LLVMOrcCreateLLJITBuilder)();
            (api.LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator)(
                builder,
                linker::create,
                (&raw const api).cast_mut().cast(),
            );
            api.check((api.LLVMOrcCreateLLJIT)(&mut orc, builder))?;
            let (library, triple) = ((api.LLVMOrcLLJITGetMainJITDylib)(orc), (api.LLVMOrcLLJITGetTripleString)(orc));
            let search = api.LLVMOrcCreateDynamicLibrarySearchGeneratorForPath;
            api.check(search(&mut generator, MATH_LIBRARY.as_ptr(), 0, null_mut(), null_mut()))?;
            (api.LLVMOrcJITDylibAddGenerator)(library, generator);
            api.check_flag((api.LLVMGetTargetFromTriple)(triple, &mut target, &mut message), message)?;
            let (processor, features) =
                (api.take((api.LLVMGetHostCPUName)()), api.take((api.LLVMGetHostCPUFeatures)()));
            // Where sections cannot be kept together, code must reach any address.
            let (addressing, model) = match api.linker_with_callbacks {
                Some(_) => (POSITION_INDEPENDENT, SMALL_CODE_MODEL),
                None => (ABSOLUTE_ADDRESSES, LARGE_CODE_MODEL),
            };
            let machines = [NO_OPTIMISATION, DEFAULT_OPTIMISATION].map(|level| {
                (api.LLVMCreateTargetMachine)(
                    target,
                    triple,
                    processor.as_ptr(),
                    features.as_ptr(),
                    level,
                    addressing,
                    model,
                )
            });
            let (data_layout, pass_options) =
                ((api.LLVMCreateTargetDataLayout)(machines[0]), (api.LLVMCreatePassBuilderOptions)());
            (api.LLVMPassBuilderOptionsSetSLPVectorization)(pass_options, 1);
            Ok(Self {
                api,
                orc,
                library,
                triple,
                machines,
                data_layout,
                pass_options,
                defined: FxHashSet::default(),
                identity: Key::of((Key::of_tool(&llvm.path), processor, features, PIPELINE, model)),
                modules: FxHashMap::default(),
            })
        }
    }

    fn unload_idle(&mut self) -> Result<(), String> {
        if self.modules.values().filter(|module| module.users == 0).count() < MOST_IDLE_MODULES {
            return Ok(());
        }
        for (_, Module { tracker, .. }) in self.modules.extract_if(|_, module| module.users == 0) {
            // SAFETY: its last `Loaded` is gone, so nothing runs this code or holds the tracker.
            unsafe {
                self.api.check((self.api.LLVMOrcResourceTrackerRemove)(tracker))?;
                (self.api.LLVMOrcReleaseResourceTracker)(tracker);
            }
        }
        Ok(())
    }

    fn define(&mut self, name: &str, address: usize) -> Result<(), String> {
        if !self.defined.insert(name.to_owned()) {
            return Ok(());
        }
        // SAFETY: the definition takes over the interned name, and the library takes over the definition.
        unsafe {
            let name = (self.api.LLVMOrcLLJITMangleAndIntern)(self.orc, c_string(name)?.as_ptr());
            let mut symbol = SymbolDefinition {
                name,
                address: address as u64,
                generic_flags: EXPORTED_AND_CALLABLE,
                target_flags: 0,
            };
            self.api.check((self.api.LLVMOrcJITDylibDefine)(
                self.library,
                (self.api.LLVMOrcAbsoluteSymbols)(&mut symbol, 1),
            ))
        }
    }

    /// Gives an object file.
    fn compile(&self, text: &str, optimise: bool) -> Result<Vec<u8>, String> {
        let (api, machine) = (&self.api, self.machines[usize::from(optimise)]);
        let (mut module, mut object, mut message) = (null_mut(), null_mut(), null_mut());
        // SAFETY: parsing takes over the source buffer, and the context owns the module and outlives its uses.
        unsafe {
            let context = (api.LLVMContextCreate)();
            let source = (api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(text.as_ptr(), text.len(), c"kernel".as_ptr());
            let compiled = api
                .check_flag((api.LLVMParseIRInContext)(context, source, &mut module, &mut message), message)
                .and_then(|()| {
                    (api.LLVMSetTarget)(module, self.triple);
                    (api.LLVMSetModuleDataLayout)(module, self.data_layout);
                    if optimise {
                        api.check((api.LLVMRunPasses)(module, PIPELINE.as_ptr(), machine, self.pass_options))?;
                    }
                    api.check_flag(
                        (api.LLVMTargetMachineEmitToMemoryBuffer)(
                            machine,
                            module,
                            OBJECT_FILE,
                            &mut message,
                            &mut object,
                        ),
                        message,
                    )
                });
            (api.LLVMContextDispose)(context);
            compiled?;
            let bytes =
                std::slice::from_raw_parts((api.LLVMGetBufferStart)(object), (api.LLVMGetBufferSize)(object)).to_vec();
            (api.LLVMDisposeMemoryBuffer)(object);
            Ok(bytes)
        }
    }

    fn lookup(&self, name: &str) -> Result<usize, String> {
        let mut address = 0;
        // SAFETY: the name is a C string that outlives the call.
        unsafe { self.api.check((self.api.LLVMOrcLLJITLookup)(self.orc, &mut address, c_string(name)?.as_ptr()))? };
        Ok(address as usize)
    }
}
