//! Prints a [`DeviceKernel`] as OpenCL C 1.2, for a vendor's compiler.
//!
//! Each value becomes a variable and each edge a `goto`. The kernel's own pointers are `ulong`s. Only the results of
//! [`Op::DeviceAddress`] are C pointers.

/// Appends one line to the kernel's body.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $printer.text.extend(["  ", &line, "\n"]);
    }};
}

mod arithmetic;
mod memory;
mod support;

use std::collections::BTreeSet;
use std::ffi::CStr;

use clsan_ir::memory_model::FENCE_LOCAL;
use clsan_ir::{BlockId, Edge, Function, Inst, Op, Terminator, Type, Value};
use clsan_passes::instrument::device::{Descriptor, DeviceKernel, DeviceTarget, MemoryKind};
use rustc_hash::FxHashMap;
pub use support::check_support;

use crate::CodegenError;

pub const ENTRY: &CStr = c"clsan_kernel";
const ALL_FENCES: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

/// The kernel has one parameter for each of its memories, in order, but for the `Private` and `Rendezvous` ones.
pub fn print(kernel: &DeviceKernel, target: &DeviceTarget) -> Result<String, CodegenError> {
    let function = &kernel.function;
    // Lowering can show that an atomic through a generic pointer may go to private memory.
    support::check_function(function)?;
    let addresses = function.insts().filter(|inst| matches!(inst.op, Op::DeviceAddress(_)));
    let offsets = addresses.map(|inst| (inst.results[0], inst.args[1])).collect();
    let mut printer = Printer { target, function, offsets, text: String::new() };
    let head = printer.declare_memories(kernel);
    printer.declare_values();
    function.block_ids().for_each(|block| printer.block(block));
    Ok(format!("{}\n{head} {{\n{}}}\n", include_str!("prelude.cl"), printer.text))
}

/// The number of `ulong`s in which an argument of this size is passed by value.
pub fn value_words(size: u64) -> u64 {
    size.div_ceil(8).max(1)
}

struct Printer<'a> {
    target: &'a DeviceTarget,
    function: &'a Function,
    /// For each result of [`Op::DeviceAddress`]: its offset from the start of its object.
    offsets: FxHashMap<Value, Value>,
    text: String,
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::I1 => "bool",
        Type::I8 => "uchar",
        Type::I16 => "ushort",
        Type::I32 => "uint",
        Type::I64 | Type::Ptr(_) => "ulong",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

impl Printer<'_> {
    fn v(&self, value: Value) -> String {
        match (self.function.ty(value), self.function.bits(value).unwrap_or(0)) {
            _ if self.function.constant(value).is_none() => format!("v{}", value.0),
            (Type::F32, bits) => format!("as_float({bits}U)"),
            (Type::F64, bits) => format!("as_double({bits}UL)"),
            (ty, bits) => format!("(({}){bits}UL)", type_name(ty)),
        }
    }

    fn ty(&self, value: Value) -> &'static str {
        type_name(self.function.ty(value))
    }

    /// Points `m0`, `m1` and so on at the memories. Returns the kernel's signature, after the types that it needs.
    fn declare_memories(&mut self, kernel: &DeviceKernel) -> String {
        let mut parameters = Vec::new();
        let mut struct_sizes = BTreeSet::new();
        for (index, memory) in kernel.memories.iter().enumerate() {
            let mut by_value = |size| {
                struct_sizes.insert(value_words(size));
                parameters.push(format!("struct words{} memory{index}", value_words(size)));
            };
            match memory.kind {
                MemoryKind::Value(size) => by_value(size),
                MemoryKind::Descriptor => by_value(size_of::<Descriptor>() as u64),
                MemoryKind::Global | MemoryKind::Records => parameters.push(format!("global uchar *memory{index}")),
                MemoryKind::Local => parameters.push(format!("local uint4 *memory{index}")),
                MemoryKind::RaceCells(_) => parameters.push(format!("local uint *memory{index}")),
                MemoryKind::Private(size) => {
                    put!(self, "uchar memory{index}[{}] __attribute__((aligned(16)));", size.max(1))
                }
                MemoryKind::Rendezvous => put!(self, "local uint memory{index}[2];"),
            }
            let space = memory.kind.space().name();
            let of = if matches!(memory.kind, MemoryKind::Value(_) | MemoryKind::Descriptor) { "&" } else { "" };
            put!(self, "{space} uchar *m{index} = ({space} uchar *){of}memory{index};");
        }
        let structs: String =
            struct_sizes.iter().map(|n| format!("struct words{n} {{ ulong words[{n}]; }};\n")).collect();
        let [x, y, z] = self.target.local_size;
        let signature = format!("void {}({})", ENTRY.to_string_lossy(), parameters.join(", "));
        format!("{structs}kernel __attribute__((reqd_work_group_size({x}, {y}, {z})))\n{signature}")
    }

    fn declare_values(&mut self) {
        for value in self.function.blocks.iter().flat_map(|block| block.definitions()) {
            match self.offsets.contains_key(&value) {
                true => put!(self, "{} uchar *v{};", self.space(value), value.0),
                false => put!(self, "{} v{};", self.ty(value), value.0),
            }
        }
        let [x, y, _] = self.target.local_size;
        put!(self, "uint local_id = get_local_id(0) + {x} * (get_local_id(1) + {y} * get_local_id(2));");
    }

    fn block(&mut self, id: BlockId) {
        put!(self, "b{}:;", id.0);
        let block = self.function.block(id);
        block.insts.iter().for_each(|inst| self.inst(inst));
        let jumps: Vec<String> = block.end.edges().iter().map(|edge| self.jump(edge)).collect();
        match &block.end {
            Terminator::Return(_) => put!(self, "return;"),
            Terminator::Jump(_) => put!(self, "{}", jumps[0]),
            Terminator::Branch(condition, _) => {
                put!(self, "if ({}) {} else {}", self.v(*condition), jumps[0], jumps[1])
            }
            Terminator::Switch(value, cases, _) => {
                let arms: String =
                    cases.iter().zip(&jumps).map(|(case, jump)| format!("case {case}UL: {jump} ")).collect();
                put!(self, "switch ((ulong){}) {{ {arms}default: {} }}", self.v(*value), jumps[cases.len()]);
            }
        }
    }

    /// Block arguments are a parallel copy, so they go through temporaries.
    fn jump(&self, edge: &Edge) -> String {
        let args = edge.args.iter().enumerate().map(|(at, &arg)| format!("{} t{at} = {}; ", self.ty(arg), self.v(arg)));
        let params = self.function.block(edge.target).params.iter().enumerate();
        let copies: String = args.chain(params.map(|(at, param)| format!("v{} = t{at}; ", param.0))).collect();
        format!("{{ {copies}goto b{}; }}", edge.target.0)
    }

    fn inst(&mut self, inst: &Inst) {
        match inst.op {
            Op::DeviceAddress(memory) => {
                put!(self, "v{} = m{memory} + {} + {};", inst.results[0].0, self.v(inst.args[0]), self.v(inst.args[1]))
            }
            Op::Load(_) | Op::UncheckedLoad | Op::Store(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Atomic(_) => {
                self.access(inst)
            }
            Op::Fence => put!(self, "mem_fence({ALL_FENCES});"),
            Op::Sync(_) if self.function.bits(inst.args[0]) == Some(FENCE_LOCAL) => {
                put!(self, "barrier(CLK_LOCAL_MEM_FENCE);")
            }
            Op::Sync(_) => put!(self, "barrier({ALL_FENCES});"),
            _ => self.compute(inst),
        }
    }
}
