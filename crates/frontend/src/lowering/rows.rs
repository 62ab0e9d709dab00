//! Gives `table[y][x]` the bounds of row `y`, and `table[z][y][x]` those of plane `z` too.
//!
//! Kernels often walk a whole table from `&table[y][x]`, or as `table[0][i]`. So the bounds apply only to a direct
//! access to the element, and a row whose index is a literal 0 has none.

use std::hash::Hash;

use clsan_ir::{Builder, SubObjectId, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The results of one function's subscripts, by their names in the input.
#[derive(Default)]
pub struct Subscripts<Name> {
    /// Those that give an array.
    pub arrays: FxHashSet<Name>,
    /// Those among them whose index is not a literal 0.
    pub rows: FxHashSet<Name>,
    /// Those that have bounds: the address with these, and the size if it is that of an element and not of an array.
    bounded: FxHashMap<Name, (Value, Option<u64>)>,
}

/// `&base[index]`.
pub struct Subscript<Name> {
    pub name: Name,
    /// `None` for a constant.
    pub base: Option<Name>,
    /// The bounds of the base, if the index must be checked against them.
    pub bounds: Option<SubObjectId>,
    pub size: u64,
    pub gives_array: bool,
}

impl<Name: Hash + Eq> Subscripts<Name> {
    /// Whether the subscript has bounds, of its own or from an earlier index.
    pub fn is_bounded(&self, subscript: &Subscript<Name>) -> bool {
        subscript.bounds.is_some() || subscript.base.as_ref().is_some_and(|base| self.bounded.contains_key(base))
    }

    /// Records a subscript that [`Self::is_bounded`].
    pub fn add(&mut self, b: &mut Builder, subscript: Subscript<Name>, [start, index]: [Value; 2]) {
        let Subscript { name, base, bounds, size, gives_array } = subscript;
        let outer = base.and_then(|base| self.bounded.get(&base)).filter(|(_, element)| element.is_none());
        let start = outer.map_or(start, |&(start, _)| start);
        let start = bounds.map_or(start, |bounds| b.sub_object(bounds, start));
        self.bounded.insert(name, (b.element_ptr(start, index, size), (!gives_array).then_some(size)));
    }

    /// The address with its bounds, if an access of `size` bytes through `pointer` is one to an element.
    pub fn element(&self, pointer: Name, size: u64) -> Option<Value> {
        self.bounded.get(&pointer).filter(|element| element.1 == Some(size)).map(|element| element.0)
    }
}
