//! The last steps before a back end: afterwards only arithmetic, raw accesses, calls and hooks are left.
//!
//! A work-item's frame holds its private variables, their written-state, the exchange area through which it talks
//! to the executor, and the values that it keeps across barriers.

mod local_atomics;
mod regions;
mod services;
mod symbols;

use clsan_ir::{Access, Builder, Function, Op, PlaceId, Sync, Type, Value};

use crate::kernel::{Code, MAX_ALIGN};
use crate::shape::simplify;
use crate::{Kernel, Sites};

/// Where work-items wait for one another.
#[derive(Clone, Debug)]
pub struct SyncPoint {
    pub sync: Sync,
    pub place: PlaceId,
    /// The type of each argument, and its value if that is constant. The others are in the exchange area.
    pub args: Vec<(Type, Option<u64>)>,
    pub results: usize,
}

pub struct Executable {
    /// Each runs one work-item, from the start or from the sync point of its number, and returns its next stop.
    pub regions: Vec<Function>,
    pub helpers: Vec<Function>,
    pub sites: Sites,
    /// Stop 1 is the first of these.
    pub sync_points: Vec<SyncPoint>,
    /// The offset of the exchange area, an array of `u64`.
    pub exchange: u64,
    pub frame_bytes: u64,
}

impl Executable {
    /// Without sync points, work-items run to their end in turn and can share one frame.
    pub fn frame_stride(&self) -> u64 {
        if self.sync_points.is_empty() { 0 } else { self.frame_bytes }
    }
}

pub fn finish(mut code: Code, kernel: &Kernel) -> Executable {
    let exchange = 2 * kernel.private_bytes;
    let exchanged = code
        .functions()
        .flat_map(|function| function.insts())
        .filter(|inst| matches!(inst.op, Op::Service(_) | Op::Sync(_)));
    let words = exchanged.map(|inst| inst.args.len().max(inst.results.len())).max().unwrap_or(0);
    services::lower(&mut code, exchange);
    symbols::load_arguments(&mut code.body);
    code.rewrite(|function, _, _| {
        local_atomics::lower(function);
        simplify(function);
    });
    let split = regions::split(code.body, exchange, exchange + 8 * words as u64);
    let (mut regions, mut helpers) = (split.regions, code.helpers);
    regions.iter_mut().chain(&mut helpers).for_each(|function| symbols::bind(function, kernel));
    let align = if kernel.private_bytes == 0 { 8 } else { kernel.private_bytes.next_power_of_two().min(MAX_ALIGN) };
    Executable {
        regions,
        helpers,
        sites: code.sites,
        sync_points: split.points,
        exchange,
        frame_bytes: split.frame_bytes.next_multiple_of(align),
    }
}

fn frame_address(b: &mut Builder, offset: u64) -> Value {
    let frame = b.value(Op::Frame, &[], Type::RAW);
    b.offset_by(frame, offset)
}

fn store_word(b: &mut Builder, offset: u64, value: Value) {
    let (address, word) = (frame_address(b, offset), b.to_word(value));
    b.store(Access::RAW, address, &[word]);
}

fn load_word(b: &mut Builder, offset: u64, ty: Type) -> Value {
    let address = frame_address(b, offset);
    let word = b.load(Access::RAW, address, Type::I64, 1)[0];
    b.word_as(word, ty)
}
