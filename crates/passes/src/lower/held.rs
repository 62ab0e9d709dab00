//! Keeps what a work-item would give to a shuffle that it does not reach.
//!
//! Such a shuffle's result is undefined, but a GPU that runs in lockstep reads the absent work-item's register, and
//! programs rely on that: OpenCV loads a bias in every work-item, and shuffles it under a bounds test. So a value that
//! is shuffled outside its own block is also stored in the exchange area when it is defined, for the engine to read.

use clsan_ir::{Cast, Collective, ExecutionScope, Function, Op, SyncOp, Value};
use rustc_hash::FxHashMap;

use super::store_word;
use crate::emit::append_to;

pub const SHUFFLE: SyncOp = SyncOp::Collective(ExecutionScope::Active, Collective::Shuffle);

/// Gives the word of the exchange area that holds each shuffled value. `words` counts those in use.
pub fn hold_shuffled_values(body: &mut Function, exchange: u64, words: &mut usize) -> FxHashMap<Value, usize> {
    let mut held = FxHashMap::default();
    let mut slots = FxHashMap::default();
    for block in body.block_ids().map(|id| body.block(id)) {
        if !block.insts.iter().any(|inst| inst.op == Op::Sync(SHUFFLE)) {
            continue;
        }
        // For each of the block's own values, the value that has the same bits, if any.
        let mut own: FxHashMap<Value, Option<Value>> = block.definitions().map(|value| (value, None)).collect();
        let casts = block.insts.iter().filter(|inst| inst.op == Op::Cast(Cast::Bitcast));
        own.extend(casts.map(|cast| (cast.results[0], Some(cast.args[0]))));
        for shuffled in block.insts.iter().filter(|inst| inst.op == Op::Sync(SHUFFLE)).map(|inst| inst.args[0]) {
            let mut same_bits = std::iter::successors(Some(shuffled), |value| *own.get(value)?);
            if let Some(source) = same_bits.find(|&value| !own.contains_key(&value) && body.constant(value).is_none()) {
                let next = *words + slots.len();
                held.insert(shuffled, *slots.entry(source).or_insert(next));
            }
        }
    }
    *words += slots.len();
    for block in body.block_ids().filter(|_| !slots.is_empty()) {
        let defined: Vec<_> = body.block(block).definitions().filter_map(|value| slots.get_key_value(&value)).collect();
        append_to(body, block, |b| {
            defined.into_iter().for_each(|(&value, &slot)| store_word(b, exchange + 8 * slot as u64, value));
        });
    }
    held
}
