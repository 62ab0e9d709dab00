//! Runs launches on a vendor's device.
//!
//! Device code records which checks failed, how often and in which groups ([`clsan_passes::instrument::device`]). A
//! reporting tier then replays those groups on the CPU, with memory as it was before the launch, so the findings are
//! the same as without a device.

mod arguments;
mod failures;

use std::sync::Arc;

use clsan_codegen::{CodegenError, opencl_c};
use clsan_diagnostic::Group;
use clsan_ir::{DeviceCheck, SourceLocId};
use clsan_passes::PreparedKernel;
use clsan_passes::instrument::device::{DeviceKernel, DeviceMemory, DeviceTarget, for_device};
use clsan_passes::prove::Proof;
use clsan_vendor::{Buffer, Device, VendorError};
use failures::Failures;

use crate::code::CodeCache;
use crate::exec::{Bindings, BoundObject};
use crate::{Allocation, Launch};

/// A kernel as the vendor's compiler built it.
struct Built {
    kernel: clsan_vendor::VendorKernel,
    memories: Vec<DeviceMemory>,
    checks: Vec<(DeviceCheck, SourceLocId)>,
    /// Zero between launches.
    records: Buffer,
}

/// One kernel's builds for the device.
#[derive(Default)]
pub struct Builds(CodeCache<DeviceTarget, Result<Built, OffloadError>>);

/// Why a launch did not finish on the device.
#[derive(Clone)]
pub enum OffloadError {
    /// It was never started, and can fall back to the CPU. The reason is a clause for the summary.
    Unsupported(String),
    /// The device failed after the launch had started.
    Failed(Arc<VendorError>),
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

fn failed(error: VendorError) -> OffloadError {
    OffloadError::Failed(error.into())
}

impl Builds {
    /// After a failed check, the host's copy of what the launch reads is as it was before the launch.
    pub fn run(
        &mut self,
        device: &Device,
        prepared: &PreparedKernel,
        bindings: &Bindings,
        launch: &Launch,
        proof: &Proof,
    ) -> Result<Failures, OffloadError> {
        let range = launch.range;
        if (0..3).any(|axis| !range.global[axis].is_multiple_of(range.local[axis])) || range.groups() > u32::MAX.into()
        {
            return Err(OffloadError::Unsupported("its groups are of different sizes, or too many".into()));
        }
        let target = DeviceTarget {
            memories: arguments::memories(bindings, launch, proof),
            proof: Proof::default(),
            local_size: range.local,
            dimensions: range.dimensions,
            checks_divisions: launch.options.checks.has(Group::Arithmetic),
        };
        let compile = |target: &DeviceTarget, proof| build(device, prepared, &DeviceTarget { proof, ..target.clone() });
        let built = self.0.get_or_compile(target, proof, compile).as_mut().map_err(|error| error.clone())?;
        let buffer =
            |bound: &BoundObject| bound.region().map(|region| region.allocation.device_buffer(device)).transpose();
        let buffers = bindings.objects.iter().map(buffer).collect::<Result<Vec<_>, _>>()?;
        let written =
            || bindings.objects.iter().filter(|bound| bound.usage.writes && bound.accessible_bytes() != (0, 0));
        let backed_up = allocations(written().filter(|bound| bound.usage.reads && !built.checks.is_empty()));
        backed_up.iter().try_for_each(|allocation| allocation.back_up_on_device(device))?;
        let arguments = arguments::list(&built.memories, &built.records, bindings, launch, &buffers);
        let sizes = [range.offset, range.global, range.local].map(|sizes| sizes.map(|size| size as usize));
        built.kernel.launch(&arguments, 3, sizes)?;
        for region in written().filter_map(BoundObject::region) {
            region.allocation.mark_written_on_device(region.extent());
        }

        let mut failures = Failures::collect(&built.records, &built.checks).map_err(failed)?;
        if !failures.is_empty() {
            for allocation in allocations(bindings.objects.iter()) {
                if backed_up.iter().any(|known| Arc::ptr_eq(known, allocation)) {
                    failures.backed_up.push(allocation.clone());
                } else {
                    allocation.sync_to_host(0..allocation.size()).map_err(failed)?;
                }
            }
            failures.restore_host_memory().map_err(failed)?;
        }
        Ok(failures)
    }
}

/// The allocations that these objects lie in, each once.
pub fn allocations<'a>(objects: impl Iterator<Item = &'a BoundObject>) -> Vec<&'a Arc<Allocation>> {
    let mut found: Vec<_> = objects.filter_map(|bound| Some(&bound.region()?.allocation)).collect();
    found.sort_by_key(|allocation| Arc::as_ptr(allocation));
    found.dedup_by_key(|allocation| Arc::as_ptr(allocation));
    found
}

fn build(device: &Device, prepared: &PreparedKernel, target: &DeviceTarget) -> Result<Built, OffloadError> {
    opencl_c::check_support(&prepared.code)?;
    let lowered = for_device(prepared, target);
    let text = opencl_c::print(&lowered, target)?;
    let DeviceKernel { memories, checks, .. } = lowered;
    clsan_codegen::dump("cl", &text)?;
    let kernel = device.build(&text, opencl_c::ENTRY)?;
    let size = Failures::record_bytes(checks.len());
    let records = device.buffer(size)?;
    records.write(0, &vec![0; size])?;
    Ok(Built { kernel, memories, checks, records })
}
