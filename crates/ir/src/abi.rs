//! The ABI between generated code and the engine that runs it.

use crate::named_enum;

/// Work-items in a full sub-group. Sub-groups are runs of consecutive linear local ids.
pub const SUB_GROUP_SIZE: usize = 32;
/// The sizes that a kernel may ask for instead.
pub const SUB_GROUP_SIZES: [usize; 4] = [4, 8, 16, SUB_GROUP_SIZE];

/// How a kernel's groups divide into sub-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubGroups {
    /// The logarithm of their size.
    pub shift: u8,
}

impl Default for SubGroups {
    fn default() -> Self {
        Self { shift: SUB_GROUP_SIZE.ilog2() as u8 }
    }
}

impl SubGroups {
    /// Each work-item of an ESIMD kernel is a hardware thread.
    pub const SINGLE: Self = Self { shift: 0 };

    pub fn of_size(size: usize) -> Option<Self> {
        SUB_GROUP_SIZES.contains(&size).then(|| Self { shift: size.ilog2() as u8 })
    }

    pub fn size(self) -> usize {
        1 << self.shift
    }

    /// The sub-group of the work-item with this linear local id.
    pub fn of(self, item: u32) -> usize {
        item as usize >> self.shift
    }
}

/// One thread's view of the group that it is running. Addresses are plain numbers here.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub struct Context {
    pub group_id: [u64; 3],
    /// The global id of the group's first work-item.
    pub group_start: [u64; 3],
    pub local_size: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    pub global_size: [u64; 3],
    pub global_offset: [u64; 3],
    pub group_count: [u64; 3],
    pub dimensions: u64,
    /// An array of `u64`, one for each parameter.
    pub arguments: u64,
    /// An array of [`Object`]: the parameters, then the variables.
    pub objects: u64,
    /// The private memory of the first work-item. Those of the others follow it.
    pub frames: u64,
    /// Private arrays whose elements are interleaved between the lanes of a vector.
    pub interleaved: u64,
    /// An array of `u32`: for each work-item, the sync point at which it waits, or [`FINISHED`].
    pub sync_point_ids: u64,
    /// A byte that another thread sets to make loops call [`Hook::Poll`].
    pub interrupt_flag: u64,
    /// The linear local id of the running work-item.
    pub item: u64,
    /// Not zero once the run was aborted, with the bits of [`aborted`].
    pub aborted: u64,
    /// How many bytes of private and local memory hold a value from an invalid read.
    pub tainted_bytes: u64,
    /// Where a hook with two results leaves the second. Calling conventions differ in how they return a pair.
    pub second_result: u64,
    /// If it is 1, a region that was compiled for a debugger traps on the line of its sync point, and then returns.
    pub is_visit: u64,
    /// The bytes of [`crate::Module::coverage`].
    pub coverage: u64,
}

/// Why generated code has aborted.
pub mod aborted {
    pub const YES: u64 = 1;
    /// By [`crate::Op::DeoptIfUninit`].
    pub const AT_UNINIT: u64 = 2;
}

/// The sync point id of a work-item that has returned from the kernel. Real sync points are numbered from 1.
pub const FINISHED: u32 = 0;

/// The descriptor of a parameter's or variable's memory, which accesses are checked against.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Object {
    /// Unused for a private variable, which lies in each work-item's frame.
    pub base: u64,
    /// The size if it may be read, else 0.
    pub readable: u64,
    pub writable: u64,
    /// Which valid reads must call [`Hook::Track`], as bits of [`tracking`].
    pub tracked_reads: u64,
    pub tracked_writes: u64,
    /// The distance from a byte to its shadow, which has a one for each uninitialised bit.
    pub shadow_offset: u64,
    /// Add it to the address of one of its bytes to get that byte's position in an [`origin::Origin`].
    pub origin_offset: u64,
    /// The engine's number for the object.
    pub index: u64,
    /// The address of its [`store_buffer`], if code was compiled to use one.
    pub store_buffer: u64,
    /// Of an image: its pixels along each coordinate, then the bytes from one row, and one slice, to the next.
    pub geometry: [u64; 5],
}

/// Which valid accesses to an object the engine must see. Speculative code only tests for zero.
pub mod tracking {
    pub const ALL: u64 = 1;
    /// Those that were not proved free of races.
    pub const MAY_CONFLICT: u64 = 2;
}

/// A list of the stores to one object, which the engine checks many at a time. It is the sequential store buffer of
/// garbage collectors: appending takes a few instructions, where a hook's own stores would queue behind the kernel's
/// cache misses.
///
/// It is an array of `u64`: the number of entries, the entries, and their values.
pub mod store_buffer {
    /// With this many entries it is full.
    pub const LIMIT: usize = 1024;
    /// A vector may go past the limit.
    pub const CAPACITY: usize = LIMIT + 16;
    /// An entry is an offset in the object above this bit, and a size below. An inactive lane leaves 0.
    pub const OFFSET_SHIFT: u64 = 16;
}

/// Packs the size of a sub-object with its number.
pub mod sub_object_tag {
    pub const SHIFT: u64 = 24;
    pub const NONE: u64 = u64::MAX;

    pub fn new(index: usize, size: u64) -> u64 {
        size << SHIFT | index as u64
    }

    /// The number and the size.
    pub fn split(tag: u64) -> Option<(usize, u64)> {
        (tag != NONE).then_some(((tag & ((1 << SHIFT) - 1)) as usize, tag >> SHIFT))
    }
}

/// The flags of a taint, which marks a value that was computed from a suspect one. A clean value has the taint 0, and
/// of two taints the greater counts. The low bits name a site and a work-item as [`origin::Origin::Arithmetic`] does.
pub mod taint {
    /// The zero that an invalid read has given.
    pub const INVALID_READ: u64 = 1 << 63;
    /// Beside one of the next two: a comparison of that float, or a choice made by that integer.
    pub const TESTED: u64 = 1 << 62;
    /// A NaN or an infinity that was made from finite numbers. It ends where the value is finite again.
    pub const NOT_FINITE: u64 = 1 << 61;
    /// The result of a signed overflow.
    pub const OVERFLOW: u64 = 1 << 60;
    pub const ITEM_SHIFT: u32 = 32;
}

/// Where an uninitialised value came from, packed in a `u64`.
pub mod origin {
    /// The value was computed from the source, not just copied.
    pub const COMPUTED: u64 = 1 << 63;
    const KIND_SHIFT: u32 = 61;
    /// Positions below it span 128 TiB.
    const SITE_SHIFT: u32 = 47;
    const SITES: u64 = 1 << (KIND_SHIFT - SITE_SHIFT);

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Origin {
        /// Loaded from memory, at a site if its number was small enough to keep. The position stands for an object and
        /// an offset in it: the engine gives each object of a launch a range of positions, one after another. So it
        /// does not depend on the width of addresses.
        Memory { position: u64, site: Option<u32> },
        /// A variable that lives in registers, from this byte on.
        Variable { variable: u32, offset: u32 },
        /// The undefined result of the operation at this site. `item` is the linear local id of the work-item that
        /// made it, if that has called [`super::Hook::Operands`].
        Arithmetic { site: u32, item: u16 },
        /// The fourth lane of a vector of three, or in ESIMD any lane that was never set.
        SpareLane,
    }

    impl Origin {
        pub fn pack(self) -> u64 {
            match self {
                Self::Memory { position, site } => {
                    let site = site.map(|site| u64::from(site) + 1).filter(|&site| site < SITES).unwrap_or(0);
                    site << SITE_SHIFT | position
                }
                Self::Variable { variable, offset } => 1 << KIND_SHIFT | u64::from(variable) << 32 | u64::from(offset),
                Self::Arithmetic { site, item } => 2 << KIND_SHIFT | u64::from(item) << 32 | u64::from(site),
                Self::SpareLane => 3 << KIND_SHIFT,
            }
        }

        pub fn unpack(packed: u64) -> Self {
            let body = packed & ((1 << KIND_SHIFT) - 1);
            match packed >> KIND_SHIFT & 3 {
                0 => Self::Memory {
                    position: body & ((1 << SITE_SHIFT) - 1),
                    site: ((body >> SITE_SHIFT) as u32).checked_sub(1),
                },
                1 => Self::Variable { variable: (body >> 32) as u32, offset: body as u32 },
                2 => Self::Arithmetic { site: body as u32, item: (body >> 32) as u16 },
                _ => Self::SpareLane,
            }
        }
    }
}

named_enum! {
    /// A call from generated code to the engine. Each takes the [`Context`] first, then these `i64`s. An `ok` of 0
    /// aborts the run.
    Hook {
        /// `site, address, object, base, bytes, poisoned -> address, shadow`: checks an access in full, and returns the
        /// addresses to use. The address 0 aborts the run.
        Access = "access",
        /// `site, address, object, base, bytes, sub_object_start, sub_object_tag -> bytes`: the next access overruns
        /// its sub-object.
        SubObjectOverrun = "sub_object_overrun",
        /// `site, address, object, bytes, poisoned -> ok`: an access known to be in bounds.
        Track = "track",
        /// `site, addresses, object, bytes, poisoned, mask -> ok`: the same for the lanes in a mask, from the
        /// running work-item on.
        TrackLanes = "track_lanes",
        /// `site, address, object, bytes, poisoned, value -> ok`: like `Track`, for a plain store of up to 8 bytes.
        TrackStore = "track_store",
        /// `site, addresses, object, bytes, poisoned, mask, values -> ok`: the same for the lanes in a mask.
        TrackStoreLanes = "track_store_lanes",
        /// `site, object -> ok`: the object's [`store_buffer`] is full.
        FlushStores = "flush_stores",
        /// `address -> object, base`, for a pointer that came from memory or from an integer.
        Locate = "locate",
        /// `address, object, base`: a pointer that is outside its object goes to memory.
        PointerEscaped = "pointer_escaped",
        /// `address, bytes`: the lifetime of a private variable starts.
        LifetimeStart = "lifetime_start",
        /// `site, origin`: an uninitialised value decided something.
        Uninit = "uninit",
        /// `site, address, object, shadow, origin, whole -> ok`: uninitialised bits were stored, in all lanes if
        /// `whole` is not 0. In ESIMD each lane counts as a store of its own, and `whole` is one more than the lane.
        StoredUninit = "stored_uninit",
        /// `site, target, source, bytes`: memory was copied together with its shadow.
        Copied = "copied",
        /// `site, a, b`: a division or multiplication had bad operands.
        Arithmetic = "arithmetic",
        /// `origin, a, b, c, result -> origin`: the operation at the site in this origin or taint has given a suspect
        /// result. Keeps its operands for a report, and adds the work-item to the origin.
        Operands = "operands",
        /// `site, taint, value`: a tainted value decided something. At the site of an access it was stored, and `value`
        /// is the object.
        Tainted = "tainted",
        /// `address, bytes, otherwise -> taint`
        LoadTaint = "load_taint",
        /// `address, bytes, taint, source`: `source` is 0 unless memory was copied.
        StoreTaint = "store_taint",
        /// `-> taint` of the image read that has just ended.
        PixelTaint = "pixel_taint",
        /// `site -> taint`: an atomic or an ESIMD block store has run at the address that [`Hook::Access`] redirected it to.
        Redirected = "redirected",
        /// `site, address, object, order, scope, wrote`: an atomic operation has happened.
        Atomic = "atomic",
        /// `-> ok`: an atomic operation on global memory is next, which must follow those of all earlier groups.
        AwaitTurn = "await_turn",
        /// A write to shared memory is done. Only code for a debugger tells.
        Written = "written",
        /// `site, flags, order, scope`
        Fence = "fence",
        /// `site, state -> ok`: a loop iterates while the interrupt flag is set.
        Poll = "poll",
        /// `site -> ok`: carries out the site's runtime call. Its arguments are in the frame's exchange area, and its
        /// results go there.
        RuntimeCall = "runtime_call",
    }
}
