//! The executor for a vendor's device.
//!
//! Device code drops the accesses that leave their allocation, and records which checks failed, how often and in which
//! groups. The careful tier then runs those groups again on the memory as it was, so the findings are the ones that it
//! always makes.

mod arguments;
mod failures;

use std::sync::Arc;

use clsan_codegen::CodegenError;
use clsan_codegen::opencl_c::{
    Check, Target, {self},
};
use clsan_diagnostic::Group;
use clsan_ir::SourceLocId;
use clsan_passes::prove::Proof;
use clsan_vendor::{Buffer, Device, VendorError};
use failures::Failures;

use crate::code::CodeCache;
use crate::exec::{
    Bindings, {self},
};
use crate::{Allocation, Launch};

/// A kernel as the vendor's compiler built it.
struct Built {
    kernel: clsan_vendor::VendorKernel,
    checks: Vec<(Check, SourceLocId)>,
    /// Zero between launches.
    records: Buffer,
}

#[derive(Default)]
pub struct Builds(CodeCache<Target, Result<Built, OffloadError>>);

/// Why a launch did not finish on the device.
#[derive(Clone)]
pub enum OffloadError {
    /// It was never started, and can run elsewhere.
    Unsupported(String),
    Failed(String),
}

impl From<CodegenError> for OffloadError {
    fn from(error: CodegenError) -> Self {
        Self::Unsupported(error.to_string())
    }
}

impl From<VendorError> for OffloadError {
    fn from(error: VendorError) -> Self {
        Self::Unsupported(error.to_string())
    }
}

fn broke(error: VendorError) -> OffloadError {
    OffloadError::Failed(error.to_string())
}

impl Builds {
    /// After a failed check, the host's bytes are those that the launch started with, as far as it read them.
    pub fn run(
        &mut self,
        device: &Device,
        prepared: &clsan_passes::PreparedKernel,
        bindings: &Bindings,
        launch: &Launch,
        proof: &Proof,
    ) -> Result<Failures, OffloadError> {
        let range = launch.range;
        if (0..3).any(|axis| !range.global[axis].is_multiple_of(range.local[axis])) || range.groups() > u32::MAX.into()
        {
            return Err(OffloadError::Unsupported("its groups are of different sizes, or too many".into()));
        }
        let target = Target {
            homes: arguments::homes(bindings, launch, proof),
            proof: Proof::default(),
            local_size: range.local,
            dimensions: range.dimensions,
            checks_divisions: launch.options.checks.has(Group::Arithmetic),
        };
        let homes = target.homes.clone();
        let compile = |target: &Target, proof| build(device, prepared, &Target { proof, ..target.clone() });
        let built = self.0.get_or_compile(target, proof, compile).as_mut().map_err(|why| why.clone())?;
        let buffers = bindings
            .objects
            .iter()
            .map(|target| target.region().map(|region| region.allocation.device_buffer(device)).transpose());
        let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
        let written =
            || bindings.objects.iter().filter(|target| target.usage.writes && target.accessible_bytes() != (0, 0));
        let kept = allocations(written().filter(|target| target.usage.reads && !built.checks.is_empty()));
        kept.iter().try_for_each(|allocation| allocation.back_up_on_device(device))?;
        let arguments = arguments::list(&built.records, &homes, bindings, launch, &buffers);
        built.kernel.launch(
            &arguments,
            [range.offset, range.global, range.local].map(|sizes| sizes.map(|size| size as usize)),
        )?;
        written()
            .filter_map(|target| target.region())
            .for_each(|region| region.allocation.mark_written_on_device(region.extent()));

        let mut failures = Failures::collect(&built.records, &built.checks).map_err(broke)?;
        if !failures.is_empty() {
            for allocation in allocations(bindings.objects.iter()) {
                if kept.iter().any(|known| Arc::ptr_eq(known, allocation)) {
                    failures.backed_up.push(allocation.clone());
                } else {
                    allocation.sync_to_host(0..allocation.size()).map_err(broke)?;
                }
            }
            failures.restore_host_memory().map_err(broke)?;
        }
        Ok(failures)
    }
}

/// The allocations that these objects lie in, each once.
pub fn allocations<'a>(targets: impl Iterator<Item = &'a exec::BoundObject>) -> Vec<&'a Arc<Allocation>> {
    let mut found: Vec<_> = targets.filter_map(|target| Some(&target.region()?.allocation)).collect();
    found.sort_by_key(|allocation| Arc::as_ptr(allocation));
    found.dedup_by_key(|allocation| Arc::as_ptr(allocation));
    found
}

fn build(device: &Device, prepared: &clsan_passes::PreparedKernel, target: &Target) -> Result<Built, OffloadError> {
    let opencl_c::Source { text, checks } = opencl_c::print(prepared, target)?;
    clsan_codegen::dump("cl", &text)?;
    let kernel = device.build(&text, opencl_c::ENTRY)?;
    let size = Failures::record_bytes(checks.len());
    let records = device.buffer(size)?;
    records.write(0, &vec![0; size])?;
    Ok(Built { kernel, checks, records })
}
