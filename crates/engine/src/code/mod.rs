//! Compiles one variant of a kernel to machine code.

mod cache;

use std::sync::Arc;

pub use cache::CodeCache;
use clsan_codegen::{CodegenError, Import, MachineCode};
use clsan_diagnostic::internal::InternalError;
use clsan_ir::abi::Hook;
use clsan_ir::{SiteId, SourceLocId, SyncOp};
use clsan_passes::barrier_places::Gap;
use clsan_passes::values::{Explaining, Failed};
use clsan_passes::{AccessSite, Executable, PreparedKernel, Site, Tier, Variant};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::api::Sink;
use crate::debugger;
use crate::races::AccessKind;

/// Passes and LLVM recurse over deep expressions, and the caller's stack may be small.
const COMPILER_STACK: usize = 64 << 20;

/// The functions that generated code calls. The JIT binds their symbols once for each tier, so all code of one tier
/// must get the same table.
#[derive(Clone, Copy)]
pub struct HookTable {
    /// The type name of the monitor that they are instantiated for.
    pub monitor: &'static str,
    pub address_of: fn(Hook) -> usize,
}

pub struct Code {
    /// As in [`HookTable`].
    pub monitor: &'static str,
    pub variant: Variant,
    pub executable: Executable,
    pub machine_code: MachineCode,
    /// It has no check that can abort a run.
    pub is_infallible: bool,
    /// Whether it has a spin-wait loop that yields to other sub-groups.
    pub yields: bool,
    /// Whether it runs sub-groups in lockstep.
    pub has_steps: bool,
    /// Kept for the launches that repeat a race: by its sites, and by whether barriers may be crossed.
    pub gaps: Mutex<FxHashMap<([u32; 2], bool), Gaps>>,
    /// Likewise the variables that explain each operation that has failed.
    pub explaining: Mutex<FxHashMap<Failed, Arc<[Explaining]>>>,
}

/// The ways from one access to another, and back.
pub type Gaps = [Option<Gap>; 2];

impl Code {
    pub fn new(
        prepared: &PreparedKernel,
        variant: Variant,
        hooks: HookTable,
        sink: &dyn Sink,
    ) -> Result<Self, CodegenError> {
        on_compiler_thread(|| {
            let executable = clsan_passes::instrument(prepared, &variant);
            let places = debugger::Places::new(&prepared.locs, sink);
            let place_of = &|loc| places.of(loc);
            let is_debugged = variant.tier == Tier::Baseline && prepared.is_debugged;
            let debugging = is_debugged.then(|| debugger::debugging(prepared, sink, place_of));
            let machine_code =
                clsan_codegen::compile(&executable, variant.tier, debugging.as_ref(), |import| match import {
                    Import::Hook(hook) => Some((hooks.address_of)(*hook)),
                    Import::Routine(name) => crate::math::routine(name),
                })?;
            let has = |sync| executable.sync_points.iter().any(|point| point.sync == sync);
            let [yields, has_steps] = [SyncOp::Yield, SyncOp::Step].map(has);
            let is_infallible = executable.is_infallible();
            let gaps = Mutex::default();
            Ok(Self {
                monitor: hooks.monitor,
                is_infallible,
                yields,
                has_steps,
                variant,
                executable,
                machine_code,
                gaps,
                explaining: Mutex::default(),
            })
        })?
    }

    pub fn site(&self, site: u32) -> &Site {
        self.executable.sites.get(SiteId(site))
    }

    /// Sync points get site numbers after the real sites, so that their accesses have source locations too.
    pub fn site_of_sync_point(&self, id: u32) -> u32 {
        self.executable.sites.count() as u32 + id - 1
    }

    #[inline]
    pub fn access_site(&self, site: u32) -> &AccessSite {
        self.executable.sites.access(SiteId(site))
    }

    #[inline]
    pub fn access_kind(&self, site: u32) -> AccessKind {
        let access = self.access_site(site);
        AccessKind::new(access.mode.writes(), access.scope())
    }

    /// The operation of the sync point that has this site number, if one has.
    pub fn sync_at(&self, site: u32) -> Option<SyncOp> {
        Some(self.executable.sync_points.get((site as usize).checked_sub(self.executable.sites.count())?)?.sync)
    }

    pub fn loc(&self, site: u32) -> SourceLocId {
        match (site as usize).checked_sub(self.executable.sites.count()) {
            Some(point) => self.executable.sync_points.get(point).map(|point| point.loc).unwrap_or_default(),
            None => self.site(site).loc,
        }
    }
}

/// Runs a step of the compiler on a large stack, and turns its panic into an error.
pub fn on_compiler_thread<T: Send>(step: impl FnOnce() -> T + Send) -> Result<T, CodegenError> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("clsan-compiler".into()).stack_size(COMPILER_STACK);
        let thread = builder.spawn_scoped(scope, step).map_err(CodegenError::no_thread)?;
        thread.join().map_err(|panic| CodegenError::Internal(InternalError::from_panic(&*panic).0))
    })
}
