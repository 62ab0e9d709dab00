//! Opcodes. The comment on each gives its signature, as `arguments -> results`.

use std::sync::Arc;

use clsan_diagnostic::problem::kernel::BlockRule;

use crate::abi::Hook;
use crate::{FunctionId, SiteId, SubObjectId, VariableId, named_enum};

/// OpenCL C's values for fence flags, memory orders and memory scopes. Instructions take them as `i32` arguments.
pub mod memory_model {
    pub const FENCE_LOCAL: u64 = 1;
    pub const FENCE_GLOBAL: u64 = 2;
    pub const FENCE_IMAGE: u64 = 4;

    pub const RELAXED: u64 = 0;
    pub const ACQUIRE: u64 = 2;
    pub const RELEASE: u64 = 3;
    pub const ACQ_REL: u64 = 4;
    pub const SEQ_CST: u64 = 5;
    /// A compare-exchange has its failure order from this bit up, and its success order in the bits below.
    pub const FAILURE_ORDER_SHIFT: u64 = 8;

    pub const SCOPE_WORK_ITEM: u64 = 0;
    pub const SCOPE_WORK_GROUP: u64 = 1;
    pub const SCOPE_DEVICE: u64 = 2;
    pub const SCOPE_ALL_DEVICES: u64 = 3;
    pub const SCOPE_SUB_GROUP: u64 = 4;

    pub use clsan_diagnostic::problem::kernel::MemoryScope;

    /// Within one launch, all devices are as good as one.
    pub fn scope_of(number: u64) -> MemoryScope {
        match number {
            SCOPE_WORK_ITEM => MemoryScope::WorkItem,
            SCOPE_SUB_GROUP => MemoryScope::SubGroup,
            SCOPE_WORK_GROUP => MemoryScope::WorkGroup,
            _ => MemoryScope::Device,
        }
    }

    pub fn acquires(order: u64) -> bool {
        matches!(order, ACQUIRE | ACQ_REL | SEQ_CST)
    }

    pub fn releases(order: u64) -> bool {
        matches!(order, RELEASE | ACQ_REL | SEQ_CST)
    }

    /// The flags of the memories that a barrier orders for two work-items which pass it, and which the scope `within`
    /// holds. OpenCL C ignores the barrier's scope for local memory, and SYCL does not.
    pub fn ordered_by_barrier(flags: u64, scope: MemoryScope, within: MemoryScope, is_sycl: bool) -> u64 {
        match scope >= within {
            true => flags,
            false if is_sycl => 0,
            false => flags & FENCE_LOCAL,
        }
    }
}

/// The operands of [`SyncOp::Signal`]. A work-item in any other role is both a producer and a consumer.
pub mod named_barrier {
    pub const PRODUCER: u64 = 1;
    pub const CONSUMER: u64 = 2;
    /// The number of the split barrier, which the whole group signals, whatever the counts are.
    pub const SPLIT: u64 = 256;
}

named_enum! {
    /// Shift counts are taken modulo the width.
    Binary {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// These four wrap like the plain ones, but a signed overflow is undefined, as with LLVM's `nsw`. Only the
        /// front ends emit them.
        AddNsw = "add_nsw",
        SubNsw = "sub_nsw",
        MulNsw = "mul_nsw",
        ShlNsw = "shl_nsw",
        SMulHi = "smulhi",
        UMulHi = "umulhi",
        /// `mul`, whose operands should fit in 24 bits.
        SMul24 = "smul24",
        UMul24 = "umul24",
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        SAddSat = "saddsat",
        UAddSat = "uaddsat",
        SSubSat = "ssubsat",
        USubSat = "usubsat",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        /// Gives the other operand when one is a NaN.
        FMin = "fmin",
        FMax = "fmax",
        CopySign = "copysign",
    }
}

impl Binary {
    const NSW: [(Self, Self); 4] =
        [(Self::Add, Self::AddNsw), (Self::Sub, Self::SubNsw), (Self::Mul, Self::MulNsw), (Self::Shl, Self::ShlNsw)];

    /// The form whose signed overflow is undefined, or the operation itself if it has none.
    pub fn with_nsw(self) -> Self {
        Self::NSW.iter().find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }

    pub fn without_nsw(self) -> Self {
        Self::NSW.iter().find(|pair| pair.1 == self).map_or(self, |pair| pair.0)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }
}

named_enum! {
    /// `Clz` and `Ctz` of 0 give the bit width.
    Unary {
        Clz = "clz",
        Ctz = "ctz",
        Popcount = "popcount",
        FNeg = "fneg",
        FAbs = "fabs",
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        FTrunc = "ftrunc",
        Rint = "rint",
    }
}

named_enum! {
    /// Of the float comparisons, only `FNe` and `FUnordered` hold when an operand is a NaN.
    Compare {
        Eq = "eq",
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        ULt = "ult",
        ULe = "ule",
        FEq = "feq",
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
        FUnordered = "funordered",
    }
}

named_enum! {
    Cast {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        /// Between `f32` and `f64`, to nearest even.
        Float = "float",
        /// Toward zero and saturating, but the checks treat the result as undefined for a NaN or an overflow.
        FloatToSigned = "ftos",
        FloatToUnsigned = "ftou",
        /// Toward zero and saturating, with 0 for a NaN.
        FloatToSignedSat = "ftossat",
        FloatToUnsignedSat = "ftousat",
        SignedToFloat = "stof",
        UnsignedToFloat = "utof",
        /// The same bits in another type of the same width, pointers included.
        Bitcast = "bitcast",
    }
}

named_enum! {
    /// What an operation requires for its result to be defined. Each is about two numbers, `a` and `b`.
    Precondition {
        /// A shift's count `a` is less than the width `b`.
        ShiftCount = "shift_count",
        /// The lower bound `a` is at most the upper bound `b`. They are floats or signed integers.
        Clamp = "clamp",
        UnsignedClamp = "unsigned_clamp",
        /// The first edge `a` is less than the second.
        Smoothstep = "smoothstep",
        /// A bit field ends at bit `a`, which is within the width `b`.
        BitField = "bit_field",
        /// The argument `a` of `half_sin`, `half_cos` or `half_tan` is at most `b` in magnitude.
        HalfAngle = "half_angle",
        /// The size `a` of a cluster is a power of two, and at most the sub-group size `b`.
        ClusterSize = "cluster_size",
        /// One coordinate `a` of a broadcast's source is less than the group's size `b` in that dimension.
        BroadcastCoordinate = "broadcast_coordinate",
        /// The source `a` of a shuffle is among the `b` work-items of the sub-group.
        ShuffleSource = "shuffle_source",
    }
}

named_enum! {
    /// Facts about the running work-item, all `i64`.
    Query {
        LocalId = "local_id",
        LocalLinearId = "local_linear_id",
        GlobalId = "global_id",
        GroupId = "group_id",
        LocalSize = "local_size",
        EnqueuedLocalSize = "enqueued_local_size",
        GlobalSize = "global_size",
        GlobalOffset = "global_offset",
        GroupCount = "group_count",
        Dimensions = "dimensions",
        /// The base-2 logarithm of the sub-group size. The passes make it a constant.
        SubGroupShift = "sub_group_shift",
        /// The size that the kernel requires of its sub-groups, or 0. The passes make it a constant too.
        RequiredSubGroupSize = "required_sub_group_size",
    }
}

/// The attributes of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemFlags {
    /// The alignment that the source promises, or 0 for [`Self::UNCHECKED`].
    pub align: u32,
    /// `address - align_offset` is what must be aligned. Not 0 for an access to part of a vector or a struct.
    pub align_offset: u32,
    pub volatile: bool,
}

impl MemFlags {
    /// For an access that needs no check, or has been given one already.
    pub const UNCHECKED: Self = Self::aligned(0);

    pub const fn aligned(align: u32) -> Self {
        Self { align, align_offset: 0, volatile: false }
    }

    pub fn is_unchecked(self) -> bool {
        self.align == 0
    }
}

named_enum! {
    AtomicOp {
        /// No operand.
        Load = "load",
        /// No result.
        Store = "store",
        Exchange = "exchange",
        /// Two operands: the expected value and the new one. [`crate::Builder::pack_orders`] makes its order.
        CompareExchange = "compare_exchange",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        Nand = "nand",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        FMin = "fmin",
        FMax = "fmax",
    }
}

impl AtomicOp {
    /// The others take integers.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FMin | Self::FMax)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub op: AtomicOp,
    /// From an OpenCL 1.x function such as `atomic_add`, which takes no memory order: it is relaxed, at device scope.
    pub is_opencl1: bool,
}

named_enum! {
    /// Which work-items take part in a barrier or a collective, as in SPIR-V.
    ExecutionScope {
        WorkGroup = "work_group",
        SubGroup = "sub_group",
        /// The active work-items of a sub-group, as in SPIR-V's non-uniform instructions. A reduction or a scan
        /// in this scope takes its `index` as the cluster size, or 0 for no clusters.
        Active = "active",
    }
}

impl ExecutionScope {
    /// The [`memory_model`] scope that covers the same work-items.
    pub fn memory_scope(self) -> u64 {
        if self == Self::WorkGroup { memory_model::SCOPE_WORK_GROUP } else { memory_model::SCOPE_SUB_GROUP }
    }
}

named_enum! {
    /// A float operation on an `i16` works on halves.
    ReduceOp {
        Add = "add",
        Mul = "mul",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FMul = "fmul",
        FMin = "fmin",
        FMax = "fmax",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    Reduce(ReduceOp),
    InclusiveScan(ReduceOp),
    ExclusiveScan(ReduceOp),
    /// Each work-item gets the value of the one whose linear id in the group or sub-group is its `index`. If
    /// that one does not take part, it keeps its own value, which the checks treat as undefined.
    Shuffle,
    /// A shuffle whose `index` must be the same for all.
    Broadcast,
}

/// An operation at which a work-item waits for others of its group or sub-group: a sync point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SyncOp {
    /// `flags, scope`
    Barrier(ExecutionScope),
    /// `value, index: i64 -> value`
    Collective(ExecutionScope, Collective),
    /// `target, source, count, target_stride, source_stride, event -> event`, all `i64` but the pointers, and
    /// counted in elements.
    AsyncCopy { element_size: u32 },
    /// `count: i32, events`
    WaitEvents,
    /// `barrier, role, producers, consumers`: signals one of ESIMD's [`named_barrier`]s, and goes on.
    Signal,
    /// `barrier`: waits until the named barrier has all its signals, if the work-item has signalled as a consumer.
    AwaitSignals,
    /// `repeats: i1, state: i64`: on the back edge of a spin loop, lets other sub-groups run. `repeats` says that the
    /// previous iteration yielded too, so that an unchanged `state` means no progress. Only the passes emit it.
    Yield,
    /// Keeps the active work-items of a sub-group in lockstep. Only the passes emit it.
    Step,
}

named_enum! {
    /// The suffix of `read_image*` or `write_image*`. Halves are passed as `f32`.
    TexelType {
        Float = "float",
        Half = "half",
        Signed = "signed",
        Unsigned = "unsigned",
        /// Signed or unsigned, whichever the image is. SPIR-V need not say.
        Integer = "integer",
        /// For Intel's block reads and writes: bytes as they are, in the first channel, at a byte's position in a row.
        Byte = "byte",
        TwoBytes = "two_bytes",
        FourBytes = "four_bytes",
    }
}

impl TexelType {
    /// How many bytes an access moves, if it does not convert a pixel.
    pub fn raw_bytes(self) -> Option<usize> {
        [Self::Byte, Self::TwoBytes, Self::FourBytes].iter().position(|&raw| raw == self).map(|power| 1 << power)
    }
}

named_enum! {
    ImageQuery {
        Width = "width",
        Height = "height",
        Depth = "depth",
        ArraySize = "array_size",
        ChannelOrder = "channel_order",
        ChannelType = "channel_type",
        /// These two are in bytes.
        PixelSize = "pixel_size",
        RowPitch = "row_pitch",
    }
}

/// An argument of `printf`: its vector width, and whether its `i16` lanes are halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PrintfArgument {
    pub lanes: u8,
    pub is_half: bool,
}

/// Work that the engine does for a kernel. Images and samplers are `i64` handles.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RuntimeCall {
    /// `image, sampler, x, y, z -> r, g, b, a`. The sampler is its `CLK_` bits or [`RuntimeCall::NO_SAMPLER`].
    /// Coordinates are all `i32` or all `f32`, and 0 where the image has none.
    ReadImage(TexelType),
    /// `image, x, y, z, r, g, b, a`
    WriteImage(TexelType),
    /// `image -> i64`
    ImageInfo(ImageQuery),
    /// `format, lanes... -> i32`, with a description of each printed argument.
    Printf(Arc<[PrintfArgument]>),
    /// `pointer -> i32`: the number of the address space that it points into.
    SpaceOf,
    /// `-> i64`: a number that grows with time.
    Clock,
    /// `bytes: i64`: reports a block that breaks the rule, and goes on.
    BrokenRule(BlockRule),
    /// `-> anything`: stops the launch, naming what clsan cannot run.
    Unsupported(Arc<str>),
    /// `-> anything`: stops the launch, naming what clsan has failed to translate through a bug of its own.
    Internal(Arc<str>),
    /// Stops the launch: the kernel reached a trap, a failed `assert` or an `unreachable`.
    Trap(Arc<str>),
}

impl RuntimeCall {
    pub const NO_SAMPLER: u64 = u64::MAX;
}

named_enum! {
    /// A failed check that code for a vendor's device can record.
    DeviceCheck {
        Access = "access",
        /// Recorded beside `Access` when the access has left its allocation.
        Dropped = "dropped",
        /// Recorded beside `Access` for an atomic that only the CPU can carry out.
        MisalignedAtomic = "misaligned_atomic",
        Image = "image",
        Race = "race",
        Division = "division",
        Divergence = "divergence",
        Trap = "trap",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `a, b -> value`
    Binary(Binary),
    /// `a -> value`
    Unary(Unary),
    /// `a, b -> i1`
    Compare(Compare),
    /// `a -> value`
    Cast(Cast),
    /// `a, b, c -> a * b + c`. Rounds once if `fused`, else as is fastest.
    MulAdd {
        fused: bool,
    },
    /// `condition, if_true, if_false -> value`
    Select,
    /// `value, violated: i1, a, b -> value`: gives the value, which the checks treat as undefined if `violated`.
    UndefinedIf(Precondition),
    /// `pointer, bytes: i64 -> pointer`
    PtrAdd,
    /// `arguments... -> value`: calls the pure function of this name in the engine's math library.
    LibCall(Arc<str>),
    /// `-> i64`, along a dimension below 3.
    Query(Query, u8),
    /// `pointer -> pointer`: narrows the pointer's bounds to the sub-object that starts there. An optional
    /// `outside: i1` says that an index has left the sub-object, and then the pointer counts as just past its end.
    SubObject(SubObjectId),
    /// `pointer, bytes: i64 -> pointer`: the code uses the pointer as one to a struct of that size. If such a struct
    /// would cover the sub-object's container, this is C's `container_of` idiom, and the bounds widen to the object.
    /// Without `bytes`, it follows a negative byte offset, and widens them if it now points to the container's start.
    ContainerOf,
    /// `variable`: starts the variable's lifetime and makes it uninitialised, like `llvm.lifetime.start`.
    LifetimeStart,
    /// `pointer -> lanes...`, contiguous and of one type.
    Load(MemFlags),
    /// `pointer, lanes...`
    Store(MemFlags),
    /// `target, source, bytes: i64`
    MemMove(MemFlags),
    /// `target, byte: i8, bytes: i64`
    MemSet(MemFlags),
    /// `pointer, order, scope, operands... -> old value`
    Atomic(Atomic),
    /// `flags, order, scope`. The fences of OpenCL 1.x have work-group scope.
    Fence,
    Sync(SyncOp),
    RuntimeCall(RuntimeCall),
    /// `arguments... -> results...`
    Call(FunctionId),

    /// `pointer -> value`: loads what cannot change while the group runs, such as a kernel argument.
    UncheckedLoad,

    // Only ESIMD kernels have these three.
    /// `surface: i32 -> pointer` to the buffer whose address the surface was converted from.
    BufferSurface,
    /// `surface: i32 -> image, pointer` to its pixels.
    ImageSurface,
    /// `a -> a`, or 0 if `a` has uninitialised bits. The result never has any.
    ZeroIfUninit,

    // Only the passes emit the rest.
    /// `-> value`: reads a numbered variable before SSA construction, like `use_var` in Cranelift.
    UseVar(u32),
    /// `value`: writes such a variable.
    DefVar(u32),
    /// `pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned -> pointer, shadow`: checks the
    /// access that follows, and gives the addresses that it must use for its data and for its shadow.
    CheckAccess(SiteId),
    /// `arguments: i64... -> up to two i64`: calls the engine.
    CallHook(Hook),
    /// `condition, defaults..., arguments... -> results...`: likewise if `condition` holds, else gives the defaults.
    CallHookIf(Hook),
    /// `condition`: deoptimises unless it holds. The engine then undoes the launch and reruns it in a reporting tier.
    DeoptUnless,
    /// `poisoned: i1`: deoptimises if it holds, and tells the engine that code which follows uninitialised bits might not.
    DeoptIfUninit,
    /// `buffer, entry: i64, value: i64 -> is_full: i1`: appends to a [`crate::abi::store_buffer`]. The value is optional.
    AppendStore,
    /// `reached: i1`: if it holds, sets this flag of [`crate::Module::coverage`].
    Cover(u32),
    /// `failed: i1`: on a vendor's device, records a failed check and goes on.
    Record(DeviceCheck),
    /// `origin: i64, offset: i64 -> pointer` to the sum of both in the device kernel's memory with this index.
    DeviceAddress(u32),
    /// `-> pointer` to the [`crate::abi::Context`].
    Context,
    /// `-> pointer` to the work-item's private memory.
    Frame,
    /// `offset -> pointer` to an element of this size in a private array that is interleaved across work-items.
    InterleavedElement(u8),
    /// `value`: keeps it across a sync point, at this offset in the work-item's interleaved memory.
    Spill(u32),
    /// `-> value`: reads what was spilled at this offset.
    Reload(u32),
    /// `value, poisoned: i1`: stores a variable's value in this slot of the frame, where a finding reads it. Without
    /// `poisoned` it is never undefined.
    Keep(u32),
    /// `value, condition: i1`: stores the value at this offset in a promoted variable's memory, for a debugger. Without
    /// `condition` it always does.
    Mirror(VariableId, u32),
}

impl Op {
    /// Whether the results depend only on the arguments and the work-item, and there is no side effect.
    pub fn is_pure(&self) -> bool {
        match self {
            // Bad operands of these are reported even when the result is unused.
            Self::Binary(op) => !op.is_division() && !matches!(op, Binary::SMul24 | Binary::UMul24),
            Self::Unary(_) | Self::Compare(_) | Self::Cast(_) | Self::MulAdd { .. } | Self::Select => true,
            Self::PtrAdd | Self::SubObject(_) | Self::ContainerOf | Self::InterleavedElement(_) => true,
            Self::LibCall(_) | Self::Query(..) | Self::UncheckedLoad | Self::ZeroIfUninit => true,
            Self::UndefinedIf(_) => true,
            Self::Context | Self::Frame | Self::DeviceAddress(_) => true,
            _ => false,
        }
    }

    /// Whether dead code elimination may remove the instruction when its results are unused.
    pub fn is_removable(&self) -> bool {
        match self {
            Self::Load(access) => access.is_unchecked(),
            Self::CallHookIf(Hook::LoadTaint) | Self::CallHook(Hook::Locate) => true,
            Self::Reload(_) | Self::RuntimeCall(RuntimeCall::ImageInfo(_)) => true,
            _ => self.is_pure(),
        }
    }
}
