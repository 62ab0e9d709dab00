//! A copy of the memory that a launch can reach, as it was before the launch.
//!
//! Other runs get that memory at other addresses. As in a capture, every aligned word whose value lies in one of the
//! blocks is taken for a pointer, if the kernel follows pointers in memory at all.

use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::problem::kernel::EarlierWrite;
use clsan_passes::MAX_ALIGN;
use parking_lot::Mutex;

use super::NotCompared;
use crate::api::{AddressMap, Argument, Launch, Located};
use crate::image::Image;
use crate::memory::{Allocation, Region, RegionKind};

const WORD: usize = size_of::<u64>();

/// The bytes of each block.
pub type Memory = Vec<Vec<u8>>;

/// The part of one allocation that the launch can reach.
pub struct Block {
    pub allocation: Arc<Allocation>,
    pub range: Range<usize>,
    pub is_svm: bool,
}

pub struct Input {
    pub blocks: Vec<Block>,
    pub memory: Memory,
    pub arguments: Vec<Argument>,
    /// The regions that the kernel reached through pointers in memory, and that are not its arguments.
    pub reached: Vec<Region>,
    follows_pointers: bool,
    has_stray_pointer: bool,
}

/// Wraps the launch's address map, to copy each region just before the kernel first accesses it.
pub struct InputRecorder<'a> {
    addresses: &'a dyn AddressMap,
    input: Mutex<Input>,
}

fn is_svm(region: &Region) -> bool {
    matches!(region.kind, RegionKind::Svm | RegionKind::Usm)
}

impl Block {
    fn address(&self) -> u64 {
        self.allocation.as_ptr() as u64 + self.range.start as u64
    }

    /// Where a region's bytes are in the block.
    pub fn part(&self, region: &Region) -> Range<usize> {
        region.offset - self.range.start..region.offset + region.size - self.range.start
    }
}

impl<'a> InputRecorder<'a> {
    pub fn new(launch: &Launch<'a>, follows_pointers: bool) -> Self {
        let arguments = launch.arguments.to_vec();
        let (blocks, memory, reached) = Default::default();
        let mut input = Input { blocks, memory, arguments, reached, follows_pointers, has_stray_pointer: false };
        let regions: Vec<_> = launch.arguments.iter().filter_map(Argument::region).collect();
        for region in &regions {
            if input.find(region).is_none() {
                let aliases = regions.iter().filter(|other| Arc::ptr_eq(&other.allocation, &region.allocation));
                input.add(&aliases.copied().collect::<Vec<_>>());
            }
        }
        Self { addresses: launch.addresses, input: input.into() }
    }

    pub fn finish(self) -> Result<Input, NotCompared> {
        let input = self.input.into_inner();
        let targets = input.pointer_targets();
        let is_unexplained = |region| !targets.contains(&input.block_of(region));
        let is_stray = |argument: &Argument| match argument {
            Argument::Pointer { region, offset } => *offset > region.size,
            _ => matches!(argument, Argument::Address(1..)),
        };
        let has_stray = input.has_stray_pointer || input.arguments.iter().any(is_stray);
        if has_stray || input.reached.iter().any(is_unexplained) { Err(NotCompared::Pointer) } else { Ok(input) }
    }
}

impl AddressMap for InputRecorder<'_> {
    fn locate(&self, address: u64) -> Located {
        let mut input = self.input.lock();
        let located = self.addresses.locate(address);
        if let Located::Device(region) = &located {
            match input.find(region).map(|block| input.blocks[block].range.clone()) {
                Some(held) => input.has_stray_pointer |= region.offset < held.start || region.extent().end > held.end,
                None => {
                    input.add(&[region]);
                    input.reached.push(region.clone());
                }
            }
        }
        located
    }

    fn open_whole(&self, region: &Region) {
        self.addresses.open_whole(region);
    }

    fn is_stale(&self, addresses: Range<u64>) -> bool {
        self.addresses.is_stale(addresses)
    }

    fn writers_around(&self, region: &Region, gap: Range<u64>) -> Vec<EarlierWrite> {
        self.addresses.writers_around(region, gap)
    }
}

impl Input {
    fn find(&self, region: &Region) -> Option<usize> {
        self.blocks.iter().position(|block| Arc::ptr_eq(&block.allocation, &region.allocation))
    }

    /// For an argument's region, or one that was reached.
    pub fn block_of(&self, region: &Region) -> usize {
        self.find(region).expect("each region has a block")
    }

    /// The regions are of one allocation. The bytes between them may be guarded, and are not read.
    fn add(&mut self, regions: &[&Region]) {
        let start = regions.iter().map(|region| region.offset).min().unwrap_or_default();
        let end = regions.iter().map(|region| region.extent().end).max().unwrap_or_default();
        let range = start - start % MAX_ALIGN as usize..end;
        let is_svm = regions.iter().copied().any(is_svm);
        let block = Block { allocation: regions[0].allocation.clone(), range, is_svm };
        let mut bytes = vec![0; block.range.len()];
        for region in regions.iter().filter(|region| region.released.is_none()) {
            region.bytes().read(&mut bytes[block.part(region)]);
        }
        self.blocks.push(block);
        self.memory.push(bytes);
    }

    /// Takes a word for a pointer into a block, or just past it, and gives the block and the offset.
    pub fn pointees(&self) -> impl Fn([u8; WORD]) -> Option<(usize, u64)> + use<> {
        let mut starts: Vec<_> =
            self.blocks.iter().zip(0..).map(|(block, index)| (block.address(), block.range.len(), index)).collect();
        starts.sort_unstable();
        move |word| {
            let address = u64::from_le_bytes(word);
            let &(start, size, block) = starts[..starts.partition_point(|entry| entry.0 <= address)].last()?;
            (address - start <= size as u64).then_some((block, address - start))
        }
    }

    /// The blocks that the pointers in memory and in by-value arguments lead to.
    pub fn pointer_targets(&self) -> rustc_hash::FxHashSet<usize> {
        let values = self.arguments.iter().filter_map(|it| if let Argument::Value(it) = it { Some(it) } else { None });
        let holders = self.memory.iter().chain(values).filter(|_| self.follows_pointers);
        let pointee = self.pointees();
        holders.flat_map(|bytes| bytes.as_chunks().0).filter_map(|&word| Some(pointee(word)?.0)).collect()
    }

    /// The bytes, with their pointers moved to blocks at these addresses.
    pub fn relocated(&self, bytes: &[u8], addresses: &[u64]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        if self.follows_pointers {
            let pointee = self.pointees();
            for word in bytes.as_chunks_mut().0 {
                if let Some((block, offset)) = pointee(*word) {
                    *word = (addresses[block] + offset).to_le_bytes();
                }
            }
        }
        bytes
    }

    /// A copy that clsan can run the launch on again.
    pub fn copy(&self) -> Result<InputCopy, NotCompared> {
        let allocate = |block: &Block| Allocation::new(block.range.len()).map(Arc::new).ok_or(NotCompared::OutOfMemory);
        let allocations = self.blocks.iter().map(allocate).collect::<Result<Vec<_>, _>>()?;
        let addresses: Vec<_> = allocations.iter().map(|allocation| allocation.as_ptr() as u64).collect();
        for (allocation, bytes) in allocations.iter().zip(&self.memory) {
            allocation.bytes().write(&self.relocated(bytes, &addresses));
            allocation.mark_written(0..bytes.len());
        }
        let moved = |region: &Region| {
            let block = self.block_of(region);
            let offset = self.blocks[block].part(region).start;
            Region { allocation: allocations[block].clone(), offset, ..region.clone() }
        };
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Value(bytes) => Argument::Value(self.relocated(bytes, &addresses)),
            Argument::Pointer { region, offset } => Argument::Pointer { region: moved(region), offset: *offset },
            Argument::Image(image) => Argument::Image(Image { region: moved(&image.region), ..*image }),
            other => other.clone(),
        });
        let regions = self.arguments.iter().filter_map(Argument::region).chain(&self.reached).map(moved).collect();
        Ok(InputCopy { arguments: arguments.collect(), regions, allocations })
    }
}

pub struct InputCopy {
    pub arguments: Vec<Argument>,
    regions: Vec<Region>,
    allocations: Vec<Arc<Allocation>>,
}

impl InputCopy {
    pub fn memory(&self) -> Memory {
        self.allocations.iter().map(|allocation| allocation.bytes().to_vec()).collect()
    }
}

impl AddressMap for InputCopy {
    fn locate(&self, address: u64) -> Located {
        let holds = |region: &&Region| address.wrapping_sub(region.start()) <= region.size as u64;
        self.regions.iter().find(holds).cloned().map_or(Located::Nothing, Located::Device)
    }
}
