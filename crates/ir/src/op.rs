//! What instructions do. Each variant's comment gives its arguments, then `->` and its results.

use std::sync::Arc;

use cranelift_entity::entity_impl;

use crate::abi::Hook;
use crate::{FunctionId, SubObjectId, named_enum};

/// The numbers that OpenCL C gives to fence flags, orders and scopes. Instructions take them as `i32` arguments.
pub mod memory_model {
    pub const FENCE_LOCAL: u64 = 1;
    pub const FENCE_GLOBAL: u64 = 2;
    pub const FENCE_IMAGE: u64 = 4;

    pub const RELAXED: u64 = 0;
    pub const ACQUIRE: u64 = 2;
    pub const RELEASE: u64 = 3;
    pub const ACQ_REL: u64 = 4;
    pub const SEQ_CST: u64 = 5;
    /// The order of a compare-exchange holds its order on failure from this bit up, and that on success below.
    pub const FAILURE_ORDER_SHIFT: u64 = 8;

    pub const SCOPE_WORK_ITEM: u64 = 0;
    pub const SCOPE_WORK_GROUP: u64 = 1;
    pub const SCOPE_DEVICE: u64 = 2;
    pub const SCOPE_ALL_DEVICES: u64 = 3;
    pub const SCOPE_SUB_GROUP: u64 = 4;
}

named_enum! {
    /// Shift counts are taken modulo the width.
    Binary {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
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
    pub fn is_division(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }
}

named_enum! {
    /// Counts of zeros give the width for 0.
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
        /// Toward zero. Saturates, but a NaN or a value out of range is the kernel's mistake.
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
        /// The kernel's [`crate::abi::SubGroups::shift`]. The passes make it a constant.
        SubGroupShift = "sub_group_shift",
        /// The size that the kernel requires of its sub-groups, or 0. The passes make it a constant too.
        RequiredSubGroupSize = "required_sub_group_size",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemFlags {
    /// The alignment that the source promises, or 0 for an access that needs no checks (any more).
    pub align: u32,
    /// How far the address lies past the aligned one: the lanes skipped by an access to part of a vector.
    pub align_offset: u32,
    pub volatile: bool,
}

impl MemFlags {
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
        /// The only ones on floats; the others take integers.
        FAdd = "fadd",
        FMin = "fmin",
        FMax = "fmax",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub op: AtomicOp,
    /// An OpenCL 1.x function, which has no order of its own: it is relaxed, at device scope.
    pub is_opencl1: bool,
}

named_enum! {
    ExecutionScope {
        WorkGroup = "work_group",
        SubGroup = "sub_group",
        /// The work-items of a sub-group that get there together. The collectives among these that combine
        /// values take their `index` as the size of the clusters to do that in, or 0.
        Active = "active",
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
    /// Each work-item gets the value of the one whose linear id in the group or sub-group is its `index`.
    Shuffle,
    /// A shuffle whose `index` must be the same for all, and that of one of them.
    Broadcast,
}

/// A point where the work-items of a group or sub-group meet.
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
    /// `repeats: i1, state: i64`: a loop that waits for another work-item goes round, and other sub-groups get a turn.
    /// With `repeats`, it went round just before too, and is stuck if its state is as it was then. Only passes make it.
    Yield,
}

named_enum! {
    /// The family of an image function. Halves travel as floats.
    TexelType {
        Float = "float",
        Half = "half",
        Signed = "signed",
        Unsigned = "unsigned",
        /// Signed or unsigned, whichever the image is. SPIR-V need not say.
        Integer = "integer",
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
    }
}

/// What the types of its lanes leave unsaid about an argument of `printf`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PrintfArgument {
    pub lanes: u8,
    pub is_half: bool,
}

/// Work that the executor does for a kernel. Images and samplers are `i64` handles.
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
    /// `pointer -> i32`: the number of the [`crate::Space`] that it points into.
    SpaceOf,
    /// `-> anything`: stops the launch, naming what clsan cannot run.
    Unsupported(Arc<str>),
    /// `-> anything`: stops the launch, naming what clsan has failed to translate through a bug of its own.
    Internal(Arc<str>),
    /// Stops the launch: the kernel reached a trap, or a point that it promised never to reach.
    Trap(Arc<str>),
}

impl RuntimeCall {
    pub const NO_SAMPLER: u64 = u64::MAX;
}

/// A checked place in a kernel. The passes keep the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(pub u32);
entity_impl!(SiteId);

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
    /// `pointer, bytes: i64 -> pointer`
    PtrAdd,
    /// `arguments... -> value`: a pure function that the executor supplies under this name.
    LibCall(Arc<str>),
    /// `-> i64`, along a dimension below 3.
    Query(Query, u8),
    /// `pointer -> pointer`: from here on, the pointer belongs to this [`crate::SubObject`] of its object.
    /// With a second argument `outside: i1`: if that holds, the pointer lies just past the member's end.
    SubObject(SubObjectId),
    /// `pointer, bytes: i64 -> pointer`: the code takes it for a struct of that size. If the struct covers the one
    /// that holds the pointer's member, the pointer has gone back from the member, and is no longer bound to it.
    /// Without `bytes`, the pointer has stepped back by bytes, and is freed if it is now at that struct's start.
    ContainerOf,
    /// `variable`: its lifetime starts, and it holds no value.
    LifetimeStart,
    /// `pointer -> lanes...`, all of one type and side by side.
    Load(MemFlags),
    /// `pointer, lanes...`
    Store(MemFlags),
    /// `target, source, bytes: i64`. The ranges may overlap.
    MemMove(MemFlags),
    /// `target, byte: i8, bytes: i64`
    MemSet(MemFlags),
    /// `pointer, order, scope, operands... -> old value`
    Atomic(Atomic),
    /// `flags, order, scope`. The fences of OpenCL 1.x have device scope.
    Fence,
    Sync(SyncOp),
    RuntimeCall(RuntimeCall),
    /// `arguments... -> results...`
    Call(FunctionId),

    // Only the passes make the rest.
    /// `-> value`: reads a register that is about to be put in SSA form.
    UseVar(u32),
    /// `value`: writes such a register.
    DefVar(u32),
    /// `pointer, object, base, sub_object_start, sub_object_tag, bytes, poisoned -> pointer, shadow`: judges the access
    /// that follows, and gives the addresses that it and its written-state should really use.
    CheckAccess(SiteId),
    /// `arguments: i64... -> up to two i64`: calls the executor.
    CallHook(Hook),
    /// `condition, defaults..., arguments... -> results...`: likewise, or gives the defaults, one for each result.
    CallHookIf(Hook),
    /// `condition`: gives up the launch unless it holds.
    DeoptUnless,
    /// `-> pointer` to the [`crate::abi::Context`].
    Context,
    /// `-> pointer` to the work-item's private memory.
    Frame,
    /// `offset -> pointer` to an element of this size in a private array that is laid out by lanes.
    InterleavedElement(u8),
    /// `value`: keeps it across a sync point, at this offset in the work-item's column memory.
    Spill(u32),
    /// `-> value`
    Reload(u32),
    /// `pointer -> value`: loads what cannot change while the group runs.
    UncheckedLoad,
}

impl Op {
    /// Whether the results depend on the arguments and the work-item alone, and nothing else happens.
    pub fn is_pure(&self) -> bool {
        match self {
            // Their mistakes count even when the result is not used.
            Self::Binary(op) => !op.is_division() && !matches!(op, Binary::SMul24 | Binary::UMul24),
            Self::Unary(_) | Self::Compare(_) | Self::Cast(_) | Self::MulAdd { .. } | Self::Select | Self::PtrAdd => {
                true
            }
            Self::LibCall(_)
            | Self::Query(..)
            | Self::SubObject(_)
            | Self::Context
            | Self::Frame
            | Self::UncheckedLoad => true,
            Self::InterleavedElement(_) | Self::ContainerOf => true,
            _ => false,
        }
    }

    /// Whether the instruction may go when its results are unused.
    pub fn is_removable(&self) -> bool {
        match self {
            Self::Load(access) => access.is_unchecked(),
            Self::CallHookIf(Hook::LoadTaint) => true,
            Self::CallHook(Hook::Locate) | Self::Reload(_) | Self::RuntimeCall(RuntimeCall::ImageInfo(_)) => true,
            _ => self.is_pure(),
        }
    }
}
