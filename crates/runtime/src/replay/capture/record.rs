//! Takes down a launch as it starts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{
    Read, {self},
};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_engine::{
    AddressMap, Allocation, Launch, LinkedKernel, Located, {self as engine},
};
use clsan_os::files::output;
use parking_lot::Mutex;

use super::{Argument, Block, Capture, HOST_MEMORIES, IMAGE_KINDS, REGION_KINDS, Region, file, options};
use crate::replay::{MAX_CAPTURE, memory};

/// One example of a pointer to the host is enough for a finding, and a list of them may be endless.
const MAX_HOST_ADDRESSES: usize = 1 << 16;

/// Stands in for the launch's map of addresses, to copy memory just before the kernel first comes to it.
pub struct Recorder<'a> {
    addresses: &'a dyn AddressMap,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    capture: Capture,
    data: Vec<u8>,
    /// For each block, its allocation and the ranges that were copied. Holding it keeps its address from reuse.
    copied: Vec<(Arc<Allocation>, Vec<Range<usize>>)>,
    host_addresses: BTreeMap<u64, usize>,
    is_too_large: bool,
}

fn position<T: PartialEq>(list: &[T], item: &T) -> usize {
    list.iter().position(|known| known == item).unwrap_or_default()
}

impl<'a> Recorder<'a> {
    pub fn new(kernel: &LinkedKernel, launch: &Launch<'a>) -> Self {
        let engine::NdRange { dimensions, offset, global, local } = launch.range;
        let capture = Capture {
            kernel: kernel.info().symbol.clone(),
            dimensions,
            sizes: [offset, global, local],
            options: options::of_this_run(),
            ..Capture::default()
        };
        let mut state = State { capture, ..State::default() };
        state.capture.arguments = launch.arguments.iter().map(|argument| state.argument(argument)).collect();
        state.capture.variables = kernel.program_variables().map(|region| state.region(region)).collect();
        Self { addresses: launch.addresses, state: state.into() }
    }

    /// Whether no process of this run has saved a capture yet.
    pub fn is_wanted() -> bool {
        !clsan_ipc::capture_flag().load(Relaxed)
    }

    /// Writes the capture. The first launch to fail, in any process, is the one kept; the rest get `AlreadyExists`.
    pub fn save(self, kernel: &LinkedKernel, path: &Path) -> io::Result<()> {
        let mut state = self.state.into_inner();
        state.capture.program = state.add(&kernel.program_binary());
        state.capture.host_addresses = state.host_addresses.into_iter().collect();
        if state.is_too_large {
            return Err(io::Error::other(format!("it takes more than the limit of {} MiB", MAX_CAPTURE >> 20)));
        }
        if clsan_ipc::capture_flag().swap(true, Relaxed) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        // The launcher has checked the name, but the program may have written there since.
        let mut start = Vec::new();
        if File::open(path).and_then(|old| old.take(4096).read_to_end(&mut start)).is_ok()
            && !start.trim_ascii().is_empty()
            && !file::is_capture(&start)
        {
            return Err(io::Error::other("another file has that name"));
        }
        let mut bytes = Vec::new();
        file::write(&mut bytes, &state.capture, &state.data)?;
        output::replace(path, &bytes)
    }
}

impl AddressMap for Recorder<'_> {
    fn open_whole(&self, region: &engine::Region) {
        self.addresses.open_whole(region);
    }

    fn locate(&self, address: u64) -> Located {
        let mut state = self.state.lock();
        let located = self.addresses.locate(address);
        match &located {
            Located::Device(region) => {
                let region = state.region(region);
                if state.capture.reached.iter().all(|known| known.block != region.block) {
                    state.capture.reached.push(region);
                }
            }
            Located::Host(memory) if state.host_addresses.len() < MAX_HOST_ADDRESSES => {
                state.host_addresses.insert(address, position(&HOST_MEMORIES, memory));
            }
            _ => {}
        }
        located
    }
}

impl State {
    fn argument(&mut self, argument: &engine::Argument) -> Argument {
        match argument {
            engine::Argument::Value(bytes) => Argument::Value(bytes.clone()),
            engine::Argument::Pointer { region, offset } => Argument::Pointer(self.region(region), *offset),
            engine::Argument::Address(address) => Argument::Address(*address),
            engine::Argument::Local(size) => Argument::Local(*size),
            engine::Argument::Sampler(sampler) => Argument::Sampler(sampler.to_bits()),
            engine::Argument::Image(image) => Argument::Image {
                region: self.region(&image.region),
                kind: position(&IMAGE_KINDS, &image.kind),
                format: [image.format.order, image.format.channel_type],
                size: image.size,
                pitch: image.pitch,
            },
        }
    }

    fn region(&mut self, region: &engine::Region) -> Region {
        let engine::Region { ref allocation, offset, size, readable, writable, .. } = *region;
        let known = self.copied.iter().position(|(known, _)| Arc::ptr_eq(known, allocation));
        let block = known.unwrap_or_else(|| {
            self.copied.push((allocation.clone(), Vec::new()));
            self.capture.blocks.push(Block {
                address: allocation.as_ptr() as u64,
                size: allocation.size(),
                written: Vec::new(),
            });
            self.copied.len() - 1
        });
        let freed = region.released.is_some();
        if !freed {
            self.copy(block, offset..offset + size);
        }
        Region { block, offset, size, kind: position(&REGION_KINDS, &region.kind), readable, writable, freed }
    }

    /// Leaves out what was copied before, which the kernel may have changed since.
    fn copy(&mut self, block: usize, range: Range<usize>) {
        let (allocation, earlier) = self.copied[block].clone();
        let without = |parts: Vec<Range<usize>>, gap: &Range<usize>| {
            let sides = parts
                .into_iter()
                .flat_map(|part| [part.start..part.end.min(gap.start), part.start.max(gap.end)..part.end]);
            sides.filter(|side| !side.is_empty()).collect()
        };
        for part in earlier.iter().fold(vec![range], without) {
            for run in allocation.written_runs(part.clone()) {
                self.is_too_large |= !self.has_room(run.len());
                if !self.is_too_large {
                    let bytes = self.add(&memory::read(&allocation, run.clone()));
                    self.capture.blocks[block].written.push((run.start, bytes));
                }
            }
            self.copied[block].1.push(part);
        }
    }

    fn has_room(&self, size: usize) -> bool {
        /// What a run takes in the head, at most.
        const LISTED: usize = 64;
        let runs: usize = self.capture.blocks.iter().map(|block| block.written.len()).sum();
        // A tenth is left for the program and the rest of the head.
        (self.data.len() + size + runs * LISTED) as u64 <= MAX_CAPTURE / 10 * 9
    }

    fn add(&mut self, bytes: &[u8]) -> Range<usize> {
        self.data.extend(bytes);
        self.data.len() - bytes.len()..self.data.len()
    }
}
