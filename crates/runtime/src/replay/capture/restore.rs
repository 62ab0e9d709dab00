//! Restores a captured launch and runs it. Every index and range in the file is validated.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use clsan_diagnostic::{Frame, Stack};
use clsan_engine::image::{Format, Image, Sampler};
use clsan_engine::{self as engine, AddressMap, Allocation, Argument, LinkedKernel, Located, Region};

use super::{Capture, HOST_MEMORIES, IMAGE_KINDS, REGION_KINDS, SavedArgument, SavedRegion, file, options};
use crate::replay::ReplayError::{self, Inconsistent};
use crate::replay::launch;
use crate::sources::{self, Purpose};

pub fn replay(path: &Path, bytes: &[u8]) -> Result<(), ReplayError> {
    let (capture, data) = file::decode(bytes)?;
    let settings = options::apply(&capture.options)?;
    let (_, units) = engine::decode_binary(data.get(capture.program.clone()).ok_or(Inconsistent)?)?;
    let target = engine::Target::of(settings.profile.as_ref());
    let units = sources::update(&units, Purpose::Replay(&target)).map_err(|error| {
        launch::report_build_error(&error);
        ReplayError::Build("the edited source".into(), error)
    })?;
    sources::announce(&units, Vec::new());
    let program = crate::coverage::link(&units, &target).map_err(ReplayError::Link)?;
    let kernel = launch::find_kernel(&program, &capture.kernel)?;

    let origin = Stack([Frame::script(&path.to_string_lossy(), "", 0)].into());
    let mut memory = RestoredMemory::allocate(&capture, kernel, origin.clone())?;
    memory.fill(data).ok_or(Inconsistent)?;
    let arguments: Option<Vec<_>> = capture.arguments.iter().map(|argument| memory.argument(argument)).collect();
    let [offset, global, local] = capture.sizes;
    let range = engine::NdRange { dimensions: capture.dimensions, offset, global, local };
    launch::run(kernel, range, &arguments.ok_or(Inconsistent)?, &memory, origin, &settings)
}

struct RestoredMemory<'a> {
    capture: &'a Capture,
    /// Indexed by block.
    allocations: Vec<Arc<Allocation>>,
    /// Maps a captured address to its block.
    blocks: BTreeMap<u64, usize>,
    reached: Vec<Region>,
    origin: Stack,
}

/// Whether an address lies in an allocation that starts at `start`, or in its redzones.
fn is_in_allocation(address: u64, start: u64, size: usize) -> bool {
    let redzone = Allocation::REDZONE as u64;
    address.wrapping_sub(start).wrapping_add(redzone) < size as u64 + 2 * redzone
}

impl<'a> RestoredMemory<'a> {
    fn allocate(capture: &'a Capture, kernel: &LinkedKernel, origin: Stack) -> Result<Self, ReplayError> {
        let variables: BTreeMap<_, _> =
            capture.variables.iter().map(|old| old.block).zip(kernel.program_variables()).collect();
        let mut allocations = Vec::new();
        let mut used = 0;
        for (index, block) in capture.blocks.iter().enumerate() {
            allocations.push(match variables.get(&index) {
                Some(variable) if variable.allocation.size() == block.size => variable.allocation.clone(),
                Some(_) => return Err(Inconsistent),
                None => launch::allocate(block.size, &mut used)?,
            });
        }
        let blocks = capture.blocks.iter().map(|block| block.address).zip(0..).collect();
        Ok(Self { capture, allocations, blocks, reached: Vec::new(), origin })
    }

    fn fill(&mut self, data: &[u8]) -> Option<()> {
        // Runs with overlapping data could make a small file take unbounded time and memory.
        let mut budget = data.len();
        for (block, allocation) in self.capture.blocks.iter().zip(&self.allocations) {
            for (offset, bytes) in &block.written {
                let bytes = data.get(bytes.clone())?;
                budget = budget.checked_sub(bytes.len())?;
                if offset.checked_add(bytes.len())? > block.size {
                    return None;
                }
                launch::write(allocation, *offset, &self.relocate_words(bytes, *offset));
            }
        }
        self.reached = self.capture.reached.iter().map(|region| self.region(region)).collect::<Option<_>>()?;
        Some(())
    }

    /// `bytes` lie at `offset` from an aligned address.
    fn relocate_words(&self, bytes: &[u8], offset: usize) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        let aligned = bytes.get_mut(offset.wrapping_neg() % 8..).unwrap_or_default();
        for word in aligned.as_chunks_mut().0 {
            *word = self.relocate(u64::from_le_bytes(*word)).to_le_bytes();
        }
        bytes
    }

    fn relocate(&self, address: u64) -> u64 {
        let nearest = self.blocks.range(..=address.saturating_add(Allocation::REDZONE as u64)).next_back();
        match nearest.map(|(start, block)| (*start, &self.allocations[*block])) {
            Some((start, new)) if is_in_allocation(address, start, new.size()) => {
                address.wrapping_sub(start).wrapping_add(new.as_ptr() as u64)
            }
            _ => address,
        }
    }

    fn region(&self, saved: &SavedRegion) -> Option<Region> {
        let SavedRegion { block, offset, size, kind, readable, writable, freed } = *saved;
        let allocation = self.allocations.get(block)?.clone();
        if offset.checked_add(size)? > allocation.size() {
            return None;
        }
        let kind = *REGION_KINDS.get(kind)?;
        let created = self.origin.clone();
        let released = freed.then(|| created.clone());
        Some(Region { allocation, offset, size, kind, readable, writable, released, created, clause: None })
    }

    fn argument(&self, argument: &SavedArgument) -> Option<Argument> {
        Some(match *argument {
            SavedArgument::Value(ref bytes) => Argument::Value(self.relocate_words(bytes, 0)),
            SavedArgument::Pointer(ref region, offset) => Argument::Pointer { region: self.region(region)?, offset },
            SavedArgument::Address(address) => Argument::Address(self.relocate(address)),
            SavedArgument::Local(size) => Argument::Local(size),
            SavedArgument::Sampler(bits) => Argument::Sampler(Sampler::from_bits(bits)),
            SavedArgument::Image { ref region, kind, format: [order, channel_type], size, pitch } => {
                let region = self.region(region)?;
                let format = Format { order, channel_type };
                let pixel = format.pixel_size().filter(|_| Format::supported().contains(&format))?;
                let mut steps = size.into_iter().zip([pixel, pitch[0], pitch[1]]);
                let end = steps
                    .try_fold(pixel, |end, (count, step)| count.checked_sub(1)?.checked_mul(step)?.checked_add(end))?;
                if end > region.size {
                    return None;
                }
                Argument::Image(Image { region, kind: *IMAGE_KINDS.get(kind)?, format, size, pitch })
            }
        })
    }
}

impl AddressMap for RestoredMemory<'_> {
    fn locate(&self, address: u64) -> Located {
        let hosts = &self.capture.host_addresses;
        if let Ok(index) = hosts.binary_search_by_key(&address, |(known, _)| *known)
            && let Some(&memory) = HOST_MEMORIES.get(hosts[index].1)
        {
            return Located::Host(memory);
        }
        let holds =
            |region: &&Region| is_in_allocation(address, region.allocation.as_ptr() as u64, region.allocation.size());
        self.reached.iter().find(holds).cloned().map_or(Located::Nothing, Located::Device)
    }
}
