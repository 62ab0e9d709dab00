//! Programs: compiling, linking, and the result of the latest build.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clsan_diagnostic::internal::InternalError;
use clsan_diagnostic::problem::host::ObjectError;
use clsan_diagnostic::problem::internal::Activity;
use clsan_diagnostic::{Diagnostic, Kind, Site, Stack};
use clsan_engine::spirv::Spirv;
use clsan_engine::{self as engine, BinaryKind, BuildError, BuildStage, Unit};
use clsan_os::process;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, DeviceType};
use crate::handles::{self, Handle};
use crate::memory::Storage;
use crate::sources::{self, Purpose};
use crate::{Call, findings, internal, settings, vendor};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

/// The state after the latest build, which serves all of the program's devices.
#[derive(Clone, Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    pub binary: Option<(BinaryKind, Vec<Unit>)>,
    pub executable: Option<Arc<engine::Program>>,
    /// The executable's kernels, by symbol name.
    pub kernels: Arc<FxHashMap<String, Arc<engine::LinkedKernel>>>,
}

pub enum Request {
    /// Make an executable from the program's own source or binary.
    Build,
    /// Make an object. `headers` holds include names with their text.
    Compile { headers: Vec<(String, Vec<u8>)> },
    /// Make an executable or a library from compiled units.
    Link { units: Vec<Unit>, library: bool },
}

pub struct Program {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<DeviceType>,
    pub source: Option<Vec<u8>>,
    /// Set when the program was created from SPIR-V instead of source.
    pub spirv: Mutex<Option<Spirv>>,
    pub build: Mutex<Build>,
    /// Whether the latest options left out `-cl-kernel-arg-info`.
    pub hides_argument_info: AtomicBool,
    /// Each kernel object holds a clone.
    pub(super) kernel_counter: Arc<()>,
    /// The kernels whose struct layouts have been sent to the launcher.
    pub(crate) sent_layouts: Mutex<FxHashSet<Arc<str>>>,
    /// The memory of the executable's variables, once the host has asked for an address in it.
    variables: Mutex<Vec<Arc<Storage>>>,
}

impl Program {
    pub fn new(
        call: Call,
        context: Arc<Context>,
        devices: Vec<DeviceType>,
        source: Option<Vec<u8>>,
        binary: Option<(BinaryKind, Vec<Unit>)>,
    ) -> Arc<Self> {
        let build = Mutex::new(Build { binary, ..Build::default() });
        let (spirv, hides_argument_info, kernel_counter, sent_layouts, variables) = Default::default();
        let make = |handle| Self {
            handle,
            context,
            devices,
            source,
            spirv,
            build,
            hides_argument_info,
            kernel_counter,
            sent_layouts,
            variables,
        };
        let program = handles::create(call, make);
        // OpenCL keeps a program alive while any of its kernels is.
        handles::expose(&program);
        program
    }

    /// Whether it was made from OpenCL C or from SPIR-V.
    pub fn can_be_compiled(&self) -> bool {
        self.source.is_some() || self.spirv.lock().is_some()
    }

    pub fn kernel_objects(&self) -> usize {
        Arc::strong_count(&self.kernel_counter) - 1
    }

    /// The addresses of the executable's variable of this name. Copies, fills and kernel arguments take them like those
    /// of device USM, for as long as the executable is the program's.
    pub fn variable_addresses(&self, call: Call, name: &str) -> Option<Range<usize>> {
        let executable = self.build.lock().executable.clone()?;
        let variable = executable.host_variable(name)?;
        let mut storages = self.variables.lock();
        if storages.is_empty() {
            // A variable may hold the address of any other.
            let mut by_allocation = FxHashMap::<_, Vec<_>>::default();
            for region in executable.variables() {
                by_allocation.entry(Arc::as_ptr(&region.allocation)).or_default().push(region.clone());
            }
            storages.extend(by_allocation.into_values().map(|variables| Storage::of_variables(call, variables)));
        }
        let start = variable.bytes().as_ptr() as usize;
        Some(start..start + variable.size)
    }

    /// Marks a build as in progress, for [`Self::run`]. Returns false if another one already is.
    pub fn begin_build(&self) -> bool {
        std::mem::replace(&mut self.build.lock().status, BuildStatus::InProgress) != BuildStatus::InProgress
    }

    pub fn run(&self, call: Call, request: Request, options: String) -> Result<(), BuildStage> {
        let binary = self.build.lock().binary.clone().filter(|_| !self.can_be_compiled());
        let mut build = Build { status: BuildStatus::Failed, options, binary, ..Build::default() };
        let produce = || clsan_ipc::busy(clsan_ipc::Activity::Building, "", || self.produce(call, request, &mut build));
        // A panic in the compiler must not leave the status at `InProgress`.
        let result = internal::catch(produce, || (call.stack, Activity::Build(Some(call.name.into()))));
        match &result {
            Some(Ok(())) => build.status = BuildStatus::Succeeded,
            Some(Err(error)) => {
                build.log += &error.log;
                sources::announce_failure(error, self.calls(call));
                report_failure(call, error, &build.options);
            }
            None => build.log += "clsan's compiler failed\n",
        }
        self.sent_layouts.lock().clear();
        self.variables.lock().clear();
        *self.build.lock() = build;
        result.map_or(Err(BuildStage::Internal), |result| result.map_err(|error| error.stage))
    }

    /// The stacks of the calls that created the program and that build it.
    fn calls(&self, build: Call) -> Vec<Stack> {
        let created = self.handle.id().record().map(|record| record.created);
        created.into_iter().chain([build]).map(|call| call.stack.resolve()).collect()
    }

    fn produce(&self, call: Call, request: Request, build: &mut Build) -> Result<(), Box<BuildError>> {
        let mut compile = |source, headers| {
            let options = format!("{} {}", build.options, settings().build_options);
            let compiled = sources::compile(source, &options, headers, Purpose::Run)?;
            build.log = compiled.log;
            Ok::<_, Box<BuildError>>(vec![compiled.unit])
        };
        let spirv = self.spirv.lock().clone().map(|module| vec![Unit::from(module)]);
        let updated = |units: &[Unit]| sources::update(units, Purpose::Run);
        let (kind, units) = match (&request, &self.source) {
            (Request::Link { units, library: true }, _) => (BinaryKind::Library, units.clone()),
            (Request::Link { units, library: false }, _) => (BinaryKind::Executable, updated(units)?),
            (Request::Compile { headers }, Some(source)) => (BinaryKind::Object, compile(source, headers)?),
            (Request::Build, Some(source)) => (BinaryKind::Executable, compile(source, &[])?),
            (Request::Compile { .. }, None) => (BinaryKind::Object, spirv.unwrap_or_default()),
            (Request::Build, None) => {
                let units = spirv.or_else(|| build.binary.clone().map(|(_, units)| units));
                (BinaryKind::Executable, updated(&units.unwrap_or_default())?)
            }
        };
        if kind == BinaryKind::Executable {
            sources::announce(&units, self.calls(call));
            let executable = crate::coverage::link(&units, vendor::target())?;
            let named = executable.kernels().iter().map(|kernel| (kernel.info().symbol.clone(), kernel.clone()));
            build.kernels = Arc::new(named.rev().collect());
            build.executable = Some(Arc::new(executable));
        }
        build.binary = Some((kind, units));
        Ok(())
    }
}

fn report_failure(call: Call, error: &BuildError, options: &str) {
    let kind = match error.stage {
        BuildStage::Options | BuildStage::Compile | BuildStage::Link => Kind::BuildError,
        BuildStage::Toolchain | BuildStage::Resource if process::memory_limits().is_none() => Kind::Unsupported,
        BuildStage::Unsupported => Kind::Unsupported,
        // Under a limit on memory, that is the likely reason why clang or LLVM did not load.
        BuildStage::Toolchain | BuildStage::Resource | BuildStage::Internal => {
            return internal::report(&InternalError(error.message.clone()), (call.stack, Activity::Build(None)));
        }
    };
    let problem = ObjectError::BuildFailed {
        kind,
        message: error.message.clone(),
        call: error.location.as_ref().map(|_| call.info()),
        options: options.trim().into(),
        errors: error.log.lines().filter(|line| line.contains("error: ")).count(),
    };
    let site = error.location.clone().map_or_else(|| call.stack.site(), Site::Source);
    findings::send(Diagnostic { site, ..findings::diagnostic(call.stack, problem) });
}
