//! Records a launch: its arguments before it starts, and other memory when the kernel first reaches it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_engine::{self as engine, AddressMap, Allocation, Argument, Launch, LinkedKernel, Located, Region};
use clsan_os::files::output;
use parking_lot::Mutex;

use super::{Block, Capture, HOST_MEMORIES, IMAGE_KINDS, REGION_KINDS, SavedArgument, SavedRegion, file, options};
use crate::replay::MAX_CAPTURE_BYTES;

/// One host address is enough to reproduce a finding, and a kernel that walks a host list could access millions.
const MAX_HOST_ADDRESSES: usize = 1 << 16;

/// Wraps the launch's address map, to copy each region just before the kernel first accesses it.
pub struct Recorder<'a> {
    addresses: &'a dyn AddressMap,
    recording: Mutex<Recording>,
}

#[derive(Default)]
struct Recording {
    capture: Capture,
    data: Vec<u8>,
    /// For each block, its allocation and the ranges that were copied. The `Arc` keeps its address from being reused.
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
        let mut recording = Recording { capture, ..Recording::default() };
        recording.capture.arguments = launch.arguments.iter().map(|argument| recording.argument(argument)).collect();
        recording.capture.variables = kernel.program_variables().map(|region| recording.region(region)).collect();
        Self { addresses: launch.addresses, recording: recording.into() }
    }

    /// Whether no process of this run has saved a capture yet.
    pub fn is_wanted() -> bool {
        !clsan_ipc::capture_flag().load(Relaxed)
    }

    /// Writes the capture. The first launch to fail, in any process, is the one kept; the rest get `AlreadyExists`.
    pub fn save(self, kernel: &LinkedKernel, path: &Path) -> io::Result<()> {
        let mut recording = self.recording.into_inner();
        recording.capture.program = recording.add(&kernel.program_binary());
        recording.capture.host_addresses = recording.host_addresses.into_iter().collect();
        if recording.is_too_large {
            return Err(io::Error::other(format!("it takes more than the limit of {} MiB", MAX_CAPTURE_BYTES >> 20)));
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
        output::replace(path, &file::encode(&recording.capture, &recording.data)?)
    }
}

impl AddressMap for Recorder<'_> {
    fn open_whole(&self, region: &Region) {
        self.addresses.open_whole(region);
    }

    fn is_stale(&self, addresses: std::ops::Range<u64>) -> bool {
        self.addresses.is_stale(addresses)
    }

    fn locate(&self, address: u64) -> Located {
        let mut recording = self.recording.lock();
        let located = self.addresses.locate(address);
        match &located {
            Located::Device(region) => {
                let region = recording.region(region);
                if recording.capture.reached.iter().all(|known| known.block != region.block) {
                    recording.capture.reached.push(region);
                }
            }
            Located::Host(memory) if recording.host_addresses.len() < MAX_HOST_ADDRESSES => {
                recording.host_addresses.insert(address, position(&HOST_MEMORIES, memory));
            }
            _ => {}
        }
        located
    }
}

impl Recording {
    fn argument(&mut self, argument: &Argument) -> SavedArgument {
        match argument {
            Argument::Value(bytes) => SavedArgument::Value(bytes.clone()),
            Argument::Pointer { region, offset } => SavedArgument::Pointer(self.region(region), *offset),
            Argument::Address(address) => SavedArgument::Address(*address),
            Argument::Local(size) => SavedArgument::Local(*size),
            Argument::Sampler(sampler) => SavedArgument::Sampler(sampler.to_bits()),
            Argument::Image(image) => SavedArgument::Image {
                region: self.region(&image.region),
                kind: position(&IMAGE_KINDS, &image.kind),
                format: [image.format.order, image.format.channel_type],
                size: image.size,
                pitch: image.pitch,
            },
        }
    }

    fn region(&mut self, region: &Region) -> SavedRegion {
        let Region { ref allocation, offset, size, readable, writable, .. } = *region;
        let known = self.copied.iter().position(|(known, _)| Arc::ptr_eq(known, allocation));
        let block = known.unwrap_or_else(|| {
            self.copied.push((allocation.clone(), Vec::new()));
            let address = allocation.as_ptr() as u64;
            self.capture.blocks.push(Block { address, size: allocation.size(), written: Vec::new() });
            self.copied.len() - 1
        });
        let freed = region.released.is_some();
        if !freed {
            self.copy(block, offset..offset + size);
        }
        SavedRegion { block, offset, size, kind: position(&REGION_KINDS, &region.kind), readable, writable, freed }
    }

    /// Skips the bytes that were copied before, since the kernel may have changed them.
    fn copy(&mut self, block: usize, range: Range<usize>) {
        let (allocation, earlier) = self.copied[block].clone();
        let without = |parts: Vec<Range<usize>>, gap: &Range<usize>| {
            let split = |part: Range<usize>| [part.start..part.end.min(gap.start), part.start.max(gap.end)..part.end];
            parts.into_iter().flat_map(split).filter(|side| !side.is_empty()).collect()
        };
        for part in earlier.iter().fold(vec![range], without) {
            for run in allocation.written_runs(part.clone()) {
                self.is_too_large |= !self.fits(run.len());
                if !self.is_too_large {
                    let bytes = self.add(&allocation.bytes().slice(run.clone()).to_vec());
                    self.capture.blocks[block].written.push((run.start, bytes));
                }
            }
            self.copied[block].1.push(part);
        }
    }

    fn fits(&self, size: usize) -> bool {
        /// An upper bound on the JSON for one run.
        const HEADER_BYTES_PER_RUN: usize = 64;
        let runs: usize = self.capture.blocks.iter().map(|block| block.written.len()).sum();
        // A tenth is left for the program and the rest of the header.
        (self.data.len() + size + runs * HEADER_BYTES_PER_RUN) as u64 <= MAX_CAPTURE_BYTES / 10 * 9
    }

    fn add(&mut self, bytes: &[u8]) -> Range<usize> {
        self.data.extend(bytes);
        self.data.len() - bytes.len()..self.data.len()
    }
}
