//! Finds the values of plain stores, for [`clsan_ir::abi::Hook::TrackStore`]. Racing stores of one value are harmless.

use clsan_ir::{Binary, Builder, Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::bounds::AccessCheck;
use crate::{Mode, Sites};

/// The stored lanes, by the result of the store's check.
pub type StoredValues = FxHashMap<Value, Vec<Value>>;

/// Lists the stores whose lanes are all computed before their check.
pub fn find(function: &Function, sites: &Sites) -> StoredValues {
    let mut found = StoredValues::default();
    for block in &function.blocks {
        let results =
            block.insts.iter().enumerate().flat_map(|(at, inst)| inst.results.iter().map(move |&it| (it, at)));
        let positions: FxHashMap<Value, usize> = results.collect();
        for store in block.insts.iter().filter(|inst| matches!(inst.op, Op::Store(_))) {
            let [pointer, ref lanes @ ..] = store.args[..] else { continue };
            let Some(&position) = positions.get(&pointer) else { continue };
            let Some(check) = AccessCheck::of(&block.insts[position]) else { continue };
            let site = sites.access(check.site);
            let bytes: u64 = lanes.iter().map(|&lane| function.ty(lane).bytes()).sum();
            let is_data = block.insts[position].results[0] == pointer;
            let is_ready = lanes.iter().all(|lane| positions.get(lane).is_none_or(|&at| at < position));
            if is_data && is_ready && site.mode == Mode::Write && site.bytes == Some(bytes) {
                found.insert(pointer, lanes.to_vec());
            }
        }
    }
    found
}

/// Packs lanes into words of up to 8 bytes, and returns the offset, the size and the value of each.
pub fn pack(b: &mut Builder, lanes: &[Value]) -> Vec<(u64, u64, Value)> {
    let lane_bytes = b.ty(lanes[0]).bytes();
    let pack_word = |(offset, lanes): (u64, &[Value])| {
        let mut word = b.i64(0);
        for (position, &lane) in (0..).zip(lanes) {
            let bits = b.to_word(lane);
            let shifted = b.binary_imm(Binary::Shl, bits, position * lane_bytes * 8);
            word = b.or(word, shifted);
        }
        (offset, lanes.len() as u64 * lane_bytes, word)
    };
    (0..).step_by(8).zip(lanes.chunks(8 / lane_bytes as usize)).map(pack_word).collect()
}
