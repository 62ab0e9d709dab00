//! Gives `table[y][x]` the bounds of row `y`.
//!
//! Kernels often walk a whole table from `&table[y][x]`, or as `table[0][i]`. So the row's bounds apply only to a
//! direct access to the element, and not to a row whose index is a literal 0.

use std::hash::Hash;

use clsan_ir::{Builder, SubObjectId, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The results of one function's subscripts, by their names in the input.
#[derive(Default)]
pub struct Subscripts<Name> {
    /// Those that give a row.
    pub rows: FxHashSet<Name>,
    /// Those that give an element of a row: its address, with the row's bounds, and its size.
    elements: FxHashMap<Name, (Value, u64)>,
}

impl<Name: Hash + Eq> Subscripts<Name> {
    /// Records that `name` is `&start[index]`, where `start` is the row `row`, whose elements have this size.
    pub fn add_element(
        &mut self,
        b: &mut Builder,
        name: Name,
        row: SubObjectId,
        [start, index]: [Value; 2],
        size: u64,
    ) {
        let start = b.sub_object(row, start);
        self.elements.insert(name, (b.element_ptr(start, index, size), size));
    }

    /// The address with its row's bounds, if an access of `size` bytes through `pointer` is one to an element.
    pub fn element(&self, pointer: Name, size: u64) -> Option<Value> {
        self.elements.get(&pointer).filter(|element| element.1 == size).map(|element| element.0)
    }
}
