//! Lowers a kernel's checks for a vendor's device, where code cannot call the engine.
//!
//! A failed check is recorded ([`OnFailure::Record`]) and the work-item goes on. The engine reads the records after the
//! launch, and replays the failing groups on the CPU to make the findings. The device checks bounds, image bounds,
//! divisions by zero, barrier divergence, traps and races in local memory. It misses races in global memory,
//! uninitialised values, other undefined arithmetic and hangs.
//!
//! Pointers keep their numeric values from the host. Each access becomes an offset into one [`DeviceMemory`].

mod accesses;
mod barriers;
mod races;
mod records;

use std::mem::offset_of;

use clsan_ir::abi::Object;
use clsan_ir::{
    Binary, Block, BlockId, Builder, DeviceCheck, Function, Op, SourceLocId, Space, Terminator, Type, Value,
};
pub use records::RECORD_WORDS;

use crate::PreparedKernel;
use crate::canonicalise::{registers_to_ssa, simplify};
use crate::emit::append_to;
use crate::prove::Proof;
use crate::variant::OnFailure;

/// What the lowered code depends on, besides the kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceTarget {
    pub memories: Vec<DeviceMemory>,
    pub proof: Proof,
    pub local_size: [u64; 3],
    pub dimensions: u32,
    pub checks_divisions: bool,
}

/// Memory that the kernel takes as an argument or declares. [`Op::DeviceAddress`] indexes a list of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceMemory {
    pub kind: MemoryKind,
    /// The object that it belongs to. Unused for the last two kinds.
    pub object: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// The device's copy of the allocation that holds the object.
    Global,
    Local,
    /// An argument of this size that is passed by value.
    Value(u64),
    /// A private variable of this size.
    Private(u64),
    /// A [`Descriptor`], passed by value. Every object has one, unless it is a `Value` or `Private`.
    Descriptor,
    /// Local memory with a `u32` for each 2^n bytes of a local object that is checked for races.
    RaceCells(u32),
    /// Two `u32`s of local memory, through which a group detects barrier divergence.
    Rendezvous,
    /// A buffer with [`RECORD_WORDS`] `u32`s for each check, zero before the launch.
    Records,
}

impl MemoryKind {
    fn holds_data(self) -> bool {
        matches!(self, Self::Global | Self::Local | Self::Value(_) | Self::Private(_))
    }

    pub fn space(self) -> Space {
        match self {
            Self::Global | Self::Records => Space::Global,
            Self::Local | Self::RaceCells(_) | Self::Rendezvous => Space::Local,
            Self::Value(_) | Self::Private(_) | Self::Descriptor => Space::Private,
        }
    }
}

/// What device code knows of an object. Its first three fields are at the same offsets as in an [`Object`].
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Descriptor {
    pub base: u64,
    pub readable: u64,
    pub writable: u64,
    /// The value of the object's parameter.
    pub argument: u64,
    /// The object's offset in its [`MemoryKind::Global`] buffer.
    pub origin: u64,
    /// The memory in which an invalid access is still carried out: the object's offset in it, and its size.
    pub allocation_offset: u64,
    pub allocation_size: u64,
    pub geometry: [u64; 5],
}

const _: () = assert!(offset_of!(Descriptor, readable) == offset_of!(Object, readable));
const _: () = assert!(offset_of!(Descriptor, writable) == offset_of!(Object, writable));

impl Descriptor {
    /// For private or local memory, which has no host address. It gets a synthetic one, above any real address.
    pub fn synthetic(object: usize, size: u64) -> Self {
        let base = (1 << 62) + ((object as u64) << 32);
        Self { base, readable: size, writable: size, argument: base, allocation_size: size, ..Self::default() }
    }

    pub fn words(self) -> impl Iterator<Item = u64> {
        let Self { base, readable, writable, argument, origin, allocation_offset, allocation_size, geometry } = self;
        [base, readable, writable, argument, origin, allocation_offset, allocation_size].into_iter().chain(geometry)
    }
}

/// A kernel that has only arithmetic, barriers and accesses to its `memories` left.
pub struct DeviceKernel {
    pub function: Function,
    /// Those of the target, then the ones that the checks need.
    pub memories: Vec<DeviceMemory>,
    /// What each record stands for.
    pub checks: Vec<(DeviceCheck, SourceLocId)>,
}

/// The kernel must have no helpers, and no synchronisation but work-group barriers. Its runtime calls are left alone.
pub fn for_device(kernel: &PreparedKernel, target: &DeviceTarget) -> DeviceKernel {
    let may_diverge = !crate::vectorise::barriers_are_uniform(&kernel.code.body);
    let mut memories = target.memories.clone();
    let own = may_diverge.then_some(MemoryKind::Rendezvous).into_iter().chain([MemoryKind::Records]);
    memories.extend(own.map(|kind| DeviceMemory { kind, object: 0 }));
    let mut code = kernel.code.clone();
    // Mutable state lives in registers, which start at 0 and are put in SSA form at the end.
    let mut registers = REGISTER_TYPES.to_vec();

    code.rewrite_body(|body, _| records::limit_loops(body, &target.proof, may_diverge));
    let is_checked = |op: Binary| target.checks_divisions && op.is_division();
    super::arithmetic::add_checks(&mut code, OnFailure::Record, &[], is_checked);
    let mut lowering = Lowering { kernel, target, memories, descriptors: Vec::new() };
    code.rewrite_body(|body, _| lowering.add_prologue(body));
    code.rewrite_body(|body, _| lowering.lower_accesses(body));
    if may_diverge {
        code.rewrite_body(|body, _| lowering.check_divergence(body, &mut registers));
    }
    code.rewrite_body(|body, _| append_to(body, BlockId::ENTRY, |b| lowering.clear_race_cells(b)));
    // This puts the blocks, and so the records, in source order.
    code.rewrite_body(|body, _| simplify(body));
    let checks = code.rewrite_body(|body, _| lowering.lower_records(body, &mut registers));
    let zeros: Vec<Value> = registers.into_iter().map(|ty| code.body.add_bits(ty, 0)).collect();
    code.rewrite_body(|body, _| registers_to_ssa(body, &zeros));
    code.rewrite_body(|body, _| simplify(body));
    DeviceKernel { function: code.body, memories: lowering.memories, checks }
}

/// The register that counts the barriers which have fenced local memory.
const EPOCH: u32 = 0;
/// The register that tells whether an access of this work-item has been dropped.
const HAS_DROPPED: u32 = 1;
/// The register that counts loop iterations since then.
const ITERATIONS: u32 = 2;
const REGISTER_TYPES: [Type; 3] = [Type::I32, Type::I1, Type::I32];

/// Emits `register = register op operand`, and returns the new value.
fn update(b: &mut Builder, register: u32, op: Binary, operand: Value) -> Value {
    let old = b.value(Op::UseVar(register), &[], b.ty(operand));
    let new = b.binary(op, old, operand);
    b.effect(Op::DefVar(register), &[new]);
    new
}

struct Lowering<'a> {
    kernel: &'a PreparedKernel,
    target: &'a DeviceTarget,
    memories: Vec<DeviceMemory>,
    /// By object: the words of its [`Descriptor`].
    descriptors: Vec<Vec<Value>>,
}

impl Lowering<'_> {
    /// Moves the code out of the entry block, and reads the descriptors there.
    fn add_prologue(&mut self, body: &mut Function) {
        let start = body.add_block();
        let old_entry = std::mem::take(body.block_mut(BlockId::ENTRY));
        body.block_mut(BlockId::ENTRY).params.clone_from(&old_entry.params);
        *body.block_mut(start) = Block { params: Vec::new(), ..old_entry };
        let b = &mut Builder::new(body, BlockId::ENTRY);
        self.descriptors = vec![Vec::new(); self.kernel.objects.len()];
        for &memory in &self.memories {
            self.descriptors[memory.object] = match memory.kind {
                MemoryKind::Value(size) | MemoryKind::Private(size) => {
                    Descriptor::synthetic(memory.object, size).words().map(|word| b.i64(word)).collect()
                }
                MemoryKind::Descriptor => (0..size_of::<Descriptor>() as u64 / 8)
                    .map(|word| {
                        let address = self.constant_address(b, memory, 8 * word);
                        b.value(Op::UncheckedLoad, &[address], Type::I64)
                    })
                    .collect(),
                _ => continue,
            };
        }
        b.end(Terminator::Jump(start.into()));
    }

    /// The [`Descriptor`] field at an offset.
    fn field(&self, object: usize, offset: usize) -> Value {
        self.descriptors[object][offset / 8]
    }

    fn address(&self, b: &mut Builder, memory: DeviceMemory, offset: Value) -> Value {
        let index = self.memories.iter().position(|&known| known == memory).expect("the memory is in the list");
        let is_buffer = memory.kind == MemoryKind::Global;
        let origin = if is_buffer { self.field(memory.object, offset_of!(Descriptor, origin)) } else { b.i64(0) };
        let offset = b.to_word(offset);
        b.value(Op::DeviceAddress(index as u32), &[origin, offset], Type::Ptr(memory.kind.space()))
    }

    fn constant_address(&self, b: &mut Builder, memory: DeviceMemory, offset: u64) -> Value {
        let offset = b.i64(offset);
        self.address(b, memory, offset)
    }
}
