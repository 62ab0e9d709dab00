//! Sites: the instrumented places of a kernel. Generated code passes a site's id to a hook, and the engine looks it up
//! here.

pub use clsan_diagnostic::problem::kernel::Decision;
use clsan_ir::memory_model::{MemoryScope, scope_of};
use clsan_ir::{Binary, EntityRef, Op, Precondition, RuntimeCall, SiteId, SourceLocId, Space, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// An atomic read and write.
    Update,
}

impl Mode {
    #[inline]
    pub fn reads(self) -> bool {
        self != Self::Write
    }

    #[inline]
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AccessSite {
    pub mode: Mode,
    /// The memory scope, if the access is atomic.
    pub atomic_scope: Option<u8>,
    pub volatile: bool,
    /// An OpenCL 1.x atomic function.
    pub is_opencl1: bool,
    /// A compare-exchange, which writes only if it succeeds. The race detector sees it after it has run.
    pub is_compare_exchange: bool,
    /// A store that adds to what it has read from its address. Only code in lockstep marks these.
    pub accumulates: bool,
    /// The space in the pointer's type.
    pub space: Space,
    pub align: u32,
    pub align_offset: u32,
    /// `None` when it is known only at run time.
    pub bytes: Option<u64>,
    /// The access is statically known to be valid, because it has a constant offset into a private variable.
    pub is_statically_valid: bool,
    pub discarded: Discarded,
}

/// What the code never uses of the value that it reads. Only code that reports races has this filled in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Discarded {
    /// A bit for each of the first lanes.
    pub lanes: u64,
    /// 0 if the whole read is one lane.
    pub lane_bytes: u8,
    /// The other lanes may be discarded too, which the check is told each time.
    pub is_conditional: bool,
}

impl Discarded {
    pub const ALL: Self = Self { lanes: 1, lane_bytes: 0, is_conditional: false };
}

impl AccessSite {
    /// Whether the access is atomic with respect to every other work-item.
    #[inline]
    pub fn is_device_atomic(&self) -> bool {
        self.scope() == Some(MemoryScope::Device)
    }

    /// Whether it is atomic, and may be in global memory.
    pub fn is_global_atomic(&self) -> bool {
        self.atomic_scope.is_some() && !matches!(self.space, Space::Local | Space::Private)
    }

    /// Whether it is atomic with respect to every work-item of its group.
    pub fn is_group_atomic(&self) -> bool {
        self.scope() >= Some(MemoryScope::WorkGroup)
    }

    /// `None` unless it is atomic.
    #[inline]
    pub fn scope(&self) -> Option<MemoryScope> {
        self.atomic_scope.map(|scope| scope_of(scope.into()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum SiteKind {
    Access(AccessSite),
    Decision(Decision),
    Fence,
    /// A division or a 24-bit multiplication.
    Arithmetic(Binary, Type),
    /// A division whose result is undefined: by zero, or else of the least integer by -1.
    Quotient {
        op: Binary,
        ty: Type,
        by_zero: bool,
    },
    Conversion {
        to: Type,
        signed: bool,
    },
    /// A signed addition, subtraction, multiplication or shift whose result may decide a branch or an address.
    Overflow(Binary, Type),
    /// An operation with a precondition, and the type of the two numbers that this is about.
    Precondition(Precondition, Type),
    /// An operation that can make a NaN or an infinity.
    Float {
        op: Op,
        args: Vec<Type>,
        result: Type,
    },
    /// A test for NaN under fast-math options.
    NanTest,
    /// A loop's poll. With `has_state`, the loop cannot end while its state hash and memory stay the same.
    Loop {
        has_state: bool,
        reads_shared_memory: bool,
    },
    RuntimeCall {
        runtime_call: RuntimeCall,
        args: Vec<Type>,
        results: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub loc: SourceLocId,
    pub kind: SiteKind,
}

/// The sites of one function's signed operations that are checked for overflow, by their results.
pub type OverflowSites = FxHashMap<Value, SiteId>;

#[derive(Clone, Debug, Default)]
pub struct Sites(Vec<Site>);

impl Sites {
    pub fn add(&mut self, loc: SourceLocId, kind: SiteKind) -> SiteId {
        self.0.push(Site { loc, kind });
        SiteId::new(self.0.len() - 1)
    }

    #[inline]
    pub fn get(&self, id: SiteId) -> &Site {
        &self.0[id.index()]
    }

    pub(crate) fn access_mut(&mut self, id: SiteId) -> &mut AccessSite {
        match &mut self.0[id.index()].kind {
            SiteKind::Access(access) => access,
            other => unreachable!("an access check has the site {other:?}"),
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Site> {
        self.0.iter()
    }

    pub(crate) fn mark_accumulating(&mut self, id: SiteId) {
        if let SiteKind::Access(access) = &mut self.0[id.index()].kind {
            access.accumulates = true;
        }
    }

    /// The site of a [`clsan_ir::Op::CheckAccess`].
    #[inline]
    pub fn access(&self, id: SiteId) -> &AccessSite {
        match &self.get(id).kind {
            SiteKind::Access(access) => access,
            other => unreachable!("an access check has the site {other:?}"),
        }
    }
}
