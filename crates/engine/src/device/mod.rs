//! The executor for a vendor's device.
//!
//! Device code drops bad accesses and records which checks failed, how often and in which groups. The careful tier
//! then runs those groups again on the memory as it was, so the findings are the ones that it always makes.

mod arguments;
mod failures;

use std::sync::Arc;

use clsan_codegen::opencl::{self, Check, Target};
use clsan_ir::PlaceId;
use clsan_passes::prove::Proof;
use clsan_report::Group;
use clsan_vendor::{Buffer, Device};
use failures::Failures;

use crate::exec::Bindings;
use crate::{Allocation, Launch};

/// The most variants that a kernel keeps on the device, and how many of them are made to measure.
const MOST_VARIANTS: usize = 16;
const TAILORED_VARIANTS: usize = 2;

/// A kernel as the vendor's compiler built it.
struct Built {
    kernel: clsan_vendor::Kernel,
    checks: Vec<(Check, PlaceId)>,
    /// Zero between launches.
    records: Buffer,
}

#[derive(Default)]
pub struct Variants(Vec<(Target, Result<Built, String>)>);

/// Why a launch did not finish on the device.
pub enum Trouble {
    /// It was never started, and can run elsewhere.
    Refused(String),
    Broke(String),
}

impl From<String> for Trouble {
    fn from(why: String) -> Self {
        Self::Refused(why)
    }
}

impl Variants {
    /// After a failed check, the host's bytes are those that the launch started with, as far as it read them.
    pub fn run(
        &mut self,
        device: &Device,
        prepared: &clsan_passes::Kernel,
        bindings: &Bindings,
        launch: &Launch,
        proof: &Proof,
    ) -> Result<Failures, Trouble> {
        let range = launch.range;
        if (0..3).any(|axis| !range.global[axis].is_multiple_of(range.local[axis])) || range.groups() > u32::MAX.into()
        {
            return Err(Trouble::Refused("its groups are of different sizes, or too many".into()));
        }
        let target = Target {
            homes: arguments::homes(bindings, launch, proof),
            proof: proof.clone(),
            local_size: range.local,
            dimensions: range.dimensions,
            checks_divisions: launch.options.checks.has(Group::Arithmetic),
        };
        let (homes, built) = (target.homes.clone(), self.built(device, prepared, target)?);
        let buffers = bindings
            .targets
            .iter()
            .map(|target| target.region().map(|region| region.allocation.on_device(device)).transpose());
        let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
        let written = || bindings.targets.iter().filter(|target| target.usage.writes && target.rights().1 > 0);
        let mut kept: Vec<&Arc<Allocation>> = Vec::new();
        for region in written()
            .filter(|target| target.usage.reads && !built.checks.is_empty())
            .filter_map(|target| target.region())
        {
            if !kept.iter().any(|known| Arc::ptr_eq(known, &region.allocation)) {
                region.allocation.back_up(device)?;
                kept.push(&region.allocation);
            }
        }
        let arguments = arguments::list(&built.records, &homes, bindings, launch, &buffers);
        built.kernel.launch(
            &arguments,
            [range.offset, range.global, range.local].map(|sizes| sizes.map(|size| size as usize)),
        )?;
        written()
            .filter_map(|target| target.region())
            .for_each(|region| region.allocation.written_on_device(region.offset..region.offset + region.size));

        let failures = Failures::collect(&built.records, &built.checks).map_err(Trouble::Broke)?;
        for region in bindings.targets.iter().filter(|_| !failures.is_empty()).filter_map(|target| target.region()) {
            let allocation = &region.allocation;
            let is_kept = kept.iter().any(|known| Arc::ptr_eq(known, allocation));
            if is_kept { allocation.fetch_backup() } else { allocation.fetch(0..allocation.size()) }
                .map_err(Trouble::Broke)?;
        }
        Ok(failures)
    }

    fn built(
        &mut self,
        device: &Device,
        prepared: &clsan_passes::Kernel,
        mut wanted: Target,
    ) -> Result<&mut Built, String> {
        let serves = |known: &Target| {
            let relied_on = known.proof.common(&wanted.proof);
            relied_on == known.proof && *known == Target { proof: relied_on, ..wanted.clone() }
        };
        let position = self.0.iter().position(|(known, _)| serves(known)).unwrap_or_else(|| {
            if self.0.len() >= TAILORED_VARIANTS {
                wanted.proof = self.0.iter().fold(wanted.proof.clone(), |proof, (known, _)| proof.common(&known.proof));
            }
            let built = build(device, prepared, &wanted);
            self.0.truncate(MOST_VARIANTS - 1);
            self.0.insert(0, (wanted, built));
            0
        });
        self.0[position].1.as_mut().map_err(|why| why.clone())
    }
}

fn build(device: &Device, prepared: &clsan_passes::Kernel, target: &Target) -> Result<Built, String> {
    let opencl::Source { text, checks } = opencl::print(prepared, target)?;
    clsan_codegen::dump("cl", &text)?;
    let (kernel, size) = (device.build(&text, opencl::ENTRY)?, Failures::record_bytes(checks.len()));
    let records = device.buffer(size)?;
    records.write(0, &vec![0; size])?;
    Ok(Built { kernel, checks, records })
}
