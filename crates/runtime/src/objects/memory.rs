//! Buffers and images.

use std::ops::Range;
use std::sync::Arc;

use clsan_engine::image::{Format, ImageKind};
use clsan_engine::{Region, RegionKind};
use parking_lot::Mutex;

use super::{Context, Destructors};
use crate::Call;
use crate::handles::{
    Handle, {self},
};
use crate::memory::{HostBacking, Mappings, Purpose, Rights, Span, Storage, TransferEnd};
use crate::order::{Uses, scheduler};

#[derive(Clone, Copy, Debug)]
pub struct ImageShape {
    pub kind: ImageKind,
    pub format: Format,
    pub pixel_size: usize,
    /// Pixels along each coordinate, 1 where there is none. An array's layers are its last coordinate.
    pub size: [usize; 3],
    /// Bytes from one value of the second coordinate to the next, and likewise for the third.
    pub pitch: [usize; 2],
    /// The row pitch of a 1D array, whose second coordinate is the layer. Otherwise the first of `pitch`.
    pub row_pitch: usize,
}

impl ImageShape {
    /// The bytes of a box of pixels, counted from the image's start.
    pub fn span(&self, origin: [usize; 3], region: [usize; 3]) -> Span {
        let start = origin[0] * self.pixel_size + origin[1] * self.pitch[0] + origin[2] * self.pitch[1];
        Span { start, size: [region[0] * self.pixel_size, region[1], region[2]], pitch: self.pitch }
    }

    pub fn whole(&self) -> Span {
        self.span([0; 3], self.size)
    }
}

/// The part of some storage that a memory object covers.
pub struct View {
    pub(crate) storage: Arc<Storage>,
    pub(crate) offset: usize,
    pub size: usize,
    pub image: Option<ImageShape>,
    kind: RegionKind,
    rights: Rights,
    pub created: Call,
}

impl View {
    pub(crate) fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.size
    }

    pub(crate) fn region(&self) -> Region {
        Region {
            allocation: self.storage.record.allocation.clone(),
            offset: self.offset,
            size: self.size,
            kind: self.kind,
            readable: self.rights.read,
            writable: self.rights.write,
            created: self.created.stack.resolve(),
            released: self.storage.record.released.get().filter(|_| self.is_shared()).map(|stack| stack.resolve()),
        }
    }

    /// What a kernel may reach through this view. Pointers into shared virtual memory are the block's own addresses,
    /// so a sub-buffer of that leads on into those beside it that are arguments too.
    pub(crate) fn reach(&self, arguments: &[Arc<View>]) -> Range<usize> {
        let mut reach = self.range();
        let is_sibling =
            |other: &&Arc<View>| self.is_shared() && self.image.is_none() && Arc::ptr_eq(&self.storage, &other.storage);
        let widens = |reach: &Range<usize>, other: &Range<usize>| {
            other.start <= reach.end && reach.start <= other.end && (other.start < reach.start || reach.end < other.end)
        };
        while let Some(other) =
            arguments.iter().filter(is_sibling).map(|other| other.range()).find(|other| widens(&reach, other))
        {
            reach = reach.start.min(other.start)..reach.end.max(other.end);
        }
        reach
    }

    /// Whether the object was made over shared virtual memory.
    pub fn is_shared(&self) -> bool {
        self.storage.record.purpose.is_block()
    }
}

/// What the program said about a memory object.
pub struct Declared {
    pub size: usize,
    pub image: Option<ImageShape>,
    /// What kernels may do.
    pub rights: Rights,
    /// In the API's own terms, for the driver to check and the program to query.
    pub flags: u64,
    pub properties: Vec<u64>,
}

/// Where a memory object's bytes come from.
pub enum Backing {
    Uninit,
    /// A copy of the host memory at these addresses.
    Copy(Span),
    /// The host memory at this address, for the object's whole life.
    Host(usize),
    /// Another object's bytes, from this offset.
    Part(Arc<Memory>, usize),
}

pub struct Memory {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub view: Arc<View>,
    pub flags: u64,
    pub properties: Vec<u64>,
    /// The object that this is a part of, and the offset in it.
    pub parent: Option<(Arc<Memory>, usize)>,
    /// The host memory behind it.
    pub host_address: Option<usize>,
    pub destructors: Destructors,
    /// Those that the program has not yet asked to unmap.
    pub(crate) mappings: Mutex<Mappings>,
    pub(crate) uses: Uses,
    owns_storage: bool,
}

impl Memory {
    /// `None` when the system has no memory for it.
    pub fn new(call: Call, context: Arc<Context>, declared: Declared, backing: Backing) -> Option<Arc<Self>> {
        let Declared { size, image, rights, flags, properties } = declared;
        let mut kind = if image.is_some() { RegionKind::Image } else { RegionKind::Buffer };
        let purpose = if image.is_some() { Purpose::Image } else { Purpose::Buffer };
        let whole = image.map_or(Span::linear(0..size), |image| image.whole());
        let fresh = |mirror| Storage::new(call, purpose, size, rights, mirror);
        let mut parent = None;
        let mut host_address = None;
        let mut owns_storage = true;

        let (storage, offset) = match backing {
            Backing::Uninit => (fresh(None)?, 0),
            Backing::Copy(source) => {
                let storage = fresh(None)?;
                TransferEnd::host(call, source, image.as_ref()).copy_now(&TransferEnd::device(storage.clone(), whole));
                (storage, 0)
            }
            Backing::Host(address) => {
                host_address = Some(address);
                let span = Span { start: address, ..whole };
                match TransferEnd::host(call, span, image.as_ref()).into_backing(size) {
                    HostBacking::Shared(storage, offset) => {
                        owns_storage = false;
                        (storage, offset)
                    }
                    HostBacking::Mirrored(loan) => (fresh(Some(loan))?, 0),
                    HostBacking::Missing => (fresh(None)?, 0),
                }
            }
            Backing::Part(whole, origin) => {
                kind = if image.is_some() { kind } else { RegionKind::SubBuffer };
                (host_address, owns_storage) = (whole.host_address.map(|address| address + origin), false);
                // OpenCL keeps a buffer for as long as one of its parts is left.
                handles::expose(&whole);
                let view = &parent.insert((whole, origin)).0.view;
                (view.storage.clone(), view.offset + origin)
            }
        };
        let view = Arc::new(View { storage, offset, size, image, kind, rights, created: call });
        let (destructors, mappings, uses) = Default::default();
        Some(handles::create(call, |handle| Self {
            handle,
            context,
            view,
            flags,
            properties,
            parent,
            host_address,
            destructors,
            mappings,
            uses,
            owns_storage,
        }))
    }

    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    /// Whether two objects share bytes at these spans, each counted from its object's start.
    pub fn overlaps(&self, span: Span, other: &Memory, other_span: Span) -> bool {
        Arc::ptr_eq(&self.view.storage, &other.view.storage)
            && span.moved(self.view.offset).overlaps(&other_span.moved(other.view.offset))
    }

    pub(crate) fn note_use(&self, task: &Arc<crate::order::Task>) {
        self.uses.add(task);
        if let Some((parent, _)) = &self.parent {
            parent.note_use(task);
        }
    }

    /// For the program's last release.
    pub fn close(self: Arc<Self>) {
        let size = self.view.size;
        let users = self.uses.all();
        if users.is_empty() {
            return;
        }
        let is_awaited = std::iter::successors(Some(&self), |memory| memory.parent.as_ref().map(|(parent, _)| parent))
            .any(|memory| !memory.destructors.is_empty());
        drop(self);
        if is_awaited {
            users.iter().for_each(scheduler::start);
        }
        scheduler::note_released(size);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let released = self.handle.ticket().life().and_then(|life| life.released).unwrap_or_default();
        for mapping in std::mem::take(self.mappings.get_mut()).iter() {
            mapping.abandon(&self.view.storage, released);
        }
        if self.owns_storage {
            self.view.storage.release(released);
        }
        self.destructors.post(self.uses.take());
    }
}
