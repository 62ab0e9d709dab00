//! Buffers and images.

use std::ops::Range;
use std::sync::Arc;

use clsan_engine::image::{Format, ImageKind};
use clsan_engine::{Region, RegionKind};
use parking_lot::Mutex;

use super::{Context, Destructors};
use crate::Call;
use crate::handles::{self, Handle};
use crate::memory::{Mappings, Permissions, Span, Storage};
use crate::order::{LastUses, Task, scheduler};

#[derive(Clone, Copy, Debug)]
pub struct ImageLayout {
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

impl ImageLayout {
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
    pub image: Option<ImageLayout>,
    kind: RegionKind,
    permissions: Permissions,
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
            readable: self.permissions.read,
            writable: self.permissions.write,
            created: self.created.stack.resolve(),
            clause: None,
            released: self.storage.record.released.get().filter(|_| self.is_shared()).map(|stack| stack.resolve()),
        }
    }

    /// The bytes that a kernel may access through this view. A pointer into SVM is a real address, so a view of SVM
    /// extends into the adjacent views that are arguments too.
    pub(crate) fn accessible_range(&self, arguments: &[Arc<View>]) -> Range<usize> {
        let mut range = self.range();
        let is_sibling =
            |other: &&Arc<View>| self.is_shared() && self.image.is_none() && Arc::ptr_eq(&self.storage, &other.storage);
        let widens = |range: &Range<usize>, other: &Range<usize>| {
            other.start <= range.end && range.start <= other.end && (other.start < range.start || range.end < other.end)
        };
        while let Some(other) =
            arguments.iter().filter(is_sibling).map(|other| other.range()).find(|other| widens(&range, other))
        {
            range = range.start.min(other.start)..range.end.max(other.end);
        }
        range
    }

    /// Whether the object aliases an SVM or USM block.
    pub fn is_shared(&self) -> bool {
        self.storage.record.kind.is_block()
    }
}

/// The parameters with which the program creates a memory object.
pub struct MemoryDescriptor {
    pub size: usize,
    pub image: Option<ImageLayout>,
    /// What kernels may do.
    pub permissions: Permissions,
    /// Opaque to the runtime: the driver validates them and answers queries with them.
    pub flags: u64,
    pub properties: Vec<u64>,
}

/// Where a memory object is stored.
pub(crate) enum Placement {
    Owned(Arc<Storage>),
    /// In a block or a mapped region, at this offset.
    Alias(Arc<Storage>, usize),
    /// In another object, at this offset.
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
    /// The pointer given with `CL_MEM_USE_HOST_PTR`.
    pub host_address: Option<usize>,
    pub destructors: Destructors,
    /// The mappings for which no unmap has been enqueued yet.
    pub(crate) mappings: Mutex<Mappings>,
    pub uses: LastUses,
    owns_storage: bool,
}

impl Memory {
    pub(crate) fn new(
        call: Call,
        context: Arc<Context>,
        descriptor: MemoryDescriptor,
        placement: Placement,
        mut host_address: Option<usize>,
    ) -> Arc<Self> {
        let MemoryDescriptor { size, image, permissions, flags, properties } = descriptor;
        let owns_storage = matches!(placement, Placement::Owned(_));
        let (storage, offset, parent) = match placement {
            Placement::Owned(storage) => (storage, 0, None),
            Placement::Alias(storage, offset) => (storage, offset, None),
            Placement::Part(parent, origin) => {
                host_address = parent.host_address.map(|address| address + origin);
                // OpenCL keeps a buffer alive while any of its sub-buffers is.
                handles::expose(&parent);
                (parent.view.storage.clone(), parent.view.offset + origin, Some((parent, origin)))
            }
        };
        let kind = match (image, &parent) {
            (Some(_), _) => RegionKind::Image,
            (None, Some(_)) => RegionKind::SubBuffer,
            (None, None) => RegionKind::Buffer,
        };
        let view = Arc::new(View { storage, offset, size, image, kind, permissions, created: call });
        let (destructors, mappings, uses) = Default::default();
        handles::create(call, |handle| Self {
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
        })
    }

    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    /// Whether two objects share bytes at these spans, each counted from its object's start.
    pub fn overlaps(&self, span: Span, other: &Memory, other_span: Span) -> bool {
        Arc::ptr_eq(&self.view.storage, &other.view.storage)
            && span.moved(self.view.offset).overlaps(&other_span.moved(other.view.offset))
    }

    pub(crate) fn note_use(&self, task: &Arc<Task>) {
        self.uses.add(task);
        if let Some((parent, _)) = &self.parent {
            parent.note_use(task);
        }
    }

    /// Runs when the program releases its last reference. Starts the commands that a destructor callback waits for.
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
        let released = self.handle.id().record().and_then(|record| record.released).unwrap_or_default();
        for mapping in std::mem::take(self.mappings.get_mut()).iter() {
            mapping.abandon(&self.view.storage, released);
        }
        if self.owns_storage {
            self.view.storage.release(released);
        }
        self.destructors.post(self.uses.take());
    }
}
