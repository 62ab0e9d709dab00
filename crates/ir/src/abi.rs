//! What checked code and its executor agree on.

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
    /// The private memory of the first work-item.
    pub frames: u64,
    /// More private memory, in which the work-items of one vector take turns element by element.
    pub interleaved: u64,
    /// An array of `u32`: for each work-item, where it stopped.
    pub sync_point_ids: u64,
    /// A byte that another thread sets to make loops call [`Hook::Poll`].
    pub interrupt_flag: u64,
    /// The linear local id of the running work-item.
    pub item: u64,
    /// Not zero once the launch was given up.
    pub aborted: u64,
    /// How many bytes of private and local memory hold a value from an invalid read.
    pub tainted_bytes: u64,
}

/// A work-item's stop when it has returned from the kernel. Other stops are numbers of sync points, from 1.
pub const FINISHED: u32 = 0;

/// Memory that accesses are judged against.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Object {
    /// Unused for a private variable, which lies in each work-item's frame.
    pub base: u64,
    /// The size if it may be read, else 0.
    pub readable: u64,
    pub writable: u64,
    /// Which reads the executor must see, as bits of [`tracking`].
    pub tracked_reads: u64,
    pub tracked_writes: u64,
    /// The distance from a byte to its written-state, a byte with a one for each unwritten bit.
    pub shadow_offset: u64,
    /// Add it to the address of one of its bytes to get that byte's position in an [`origin::Origin`].
    pub origin_offset: u64,
    /// The executor's own number for the object.
    pub index: u64,
    /// Of an image: its pixels along each coordinate, then the bytes from one row, and one slice, to the next.
    pub geometry: [u64; 5],
}

/// Why the executor wants to see good accesses to an object. Fast code does not tell the reasons apart.
pub mod tracking {
    pub const ALL: u64 = 1;
    /// Those that were not proved free of races.
    pub const MAY_CONFLICT: u64 = 2;
}

/// Packs the length of an array inside a struct with its number.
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

/// Where an unwritten value came from, packed in a `u64`.
pub mod origin {
    /// The value was computed from the source, not just copied.
    pub const COMPUTED: u64 = 1 << 63;
    const KIND_SHIFT: u32 = 61;
    const SITE_SHIFT: u32 = 47;
    const SITES: u64 = 1 << (KIND_SHIFT - SITE_SHIFT);

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Origin {
        /// Loaded from an address, at a site if its number was small enough to keep.
        Memory {
            address: u64,
            site: Option<u32>,
        },
        Variable {
            variable: u32,
            offset: u32,
        },
        /// The undefined result of the conversion or division at this site.
        Arithmetic {
            site: u32,
        },
        SpareLane,
    }

    impl Origin {
        pub fn pack(self) -> u64 {
            match self {
                Self::Memory { address, site } => {
                    let site = site.map(|site| u64::from(site) + 1).filter(|&site| site < SITES).unwrap_or(0);
                    site << SITE_SHIFT | address
                }
                Self::Variable { variable, offset } => 1 << KIND_SHIFT | u64::from(variable) << 32 | u64::from(offset),
                Self::Arithmetic { site } => 2 << KIND_SHIFT | u64::from(site),
                Self::SpareLane => 3 << KIND_SHIFT,
            }
        }

        pub fn unpack(packed: u64) -> Self {
            let body = packed & ((1 << KIND_SHIFT) - 1);
            match packed >> KIND_SHIFT & 3 {
                0 => Self::Memory {
                    address: body & ((1 << SITE_SHIFT) - 1),
                    site: ((body >> SITE_SHIFT) as u32).checked_sub(1),
                },
                1 => Self::Variable { variable: (body >> 32) as u32, offset: body as u32 },
                2 => Self::Arithmetic { site: body as u32 },
                _ => Self::SpareLane,
            }
        }
    }
}

named_enum! {
    /// A call from checked code to its executor. Each takes the [`Context`] first, then these `i64`s.
    Hook {
        /// `site, address, object, base, bytes, poisoned -> address, shadow`: judges an access in full. Gives the
        /// address 0 to give up.
        Access = "access",
        /// `site, address, object, base, bytes, sub_object_start, sub_object_tag -> bytes`: an access left its array inside
        /// a struct.
        SubObjectOverrun = "left_member",
        /// `site, address, object, bytes, poisoned -> go on`: an access known to be in bounds.
        Track = "track",
        /// `site, addresses, object, bytes, poisoned, mask -> go on`: the same for the lanes in a mask, from the
        /// running work-item on.
        TrackLanes = "watch_lanes",
        /// `address -> object, base`, for a pointer that came from memory or from an integer.
        Locate = "locate",
        /// `address, object, base`: a pointer that is outside its object goes to memory.
        PointerEscaped = "stray",
        /// `address, bytes`: a private variable starts its life.
        Begin = "begin",
        /// `site, origin`: an unwritten value decided something.
        Uninit = "unwritten",
        /// `site, address, object, shadow, origin, whole -> go on`: unwritten bits were stored, in all lanes if `whole`.
        StoredUninit = "stored_unwritten",
        /// `site, target, source, bytes`: memory was copied, with whatever was unwritten in it.
        Copied = "copied",
        /// `site, a, b`: a division or multiplication had bad operands.
        Arithmetic = "arithmetic",
        /// `site, taint, value`: a value from an invalid read decided something.
        Tainted = "tainted",
        /// `address, bytes, otherwise -> taint`
        LoadTaint = "load_taint",
        /// `address, bytes, taint, source`: `source` is 0 unless memory was copied.
        StoreTaint = "store_taint",
        /// `-> taint` of the image read that has just been served.
        PixelTaint = "pixel_taint",
        /// `site -> taint`: an atomic operation has happened at another address than its own.
        DivertedAtomic = "diverted_atomic",
        /// `site, address, object, order, scope, wrote`: an atomic operation has happened.
        Synchronize = "synchronize",
        /// `flags, order, scope`
        Fence = "fence",
        /// `site, state -> go on`: a loop goes round while the executor asks for attention.
        Poll = "poll",
        /// `site -> go on`: does the site's service. Its arguments are in the frame's exchange area, and its results
        /// go there.
        RuntimeCall = "service",
    }
}
