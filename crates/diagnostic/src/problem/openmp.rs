//! OpenMP's `map` clauses, and the errors of a host program that only they reveal.

use serde::{Deserialize, Serialize};

use super::host::CallStack;
use crate::{Detail, Kind, Layout, Shape};

/// The clause that gave some host memory a copy on the device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MapClause {
    /// As the source has it, such as `samples[0:count]`. Only a program with debug information gives it.
    pub item: Option<String>,
    pub map_type: MapType,
    pub origin: MapOrigin,
    pub size: u64,
    /// The bytes between the start of the array and that of the section.
    pub skipped: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MapType {
    Alloc,
    To,
    From,
    ToFrom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MapOrigin {
    /// A clause of a `target` construct.
    Region,
    /// A `target` construct that uses the variable without naming it in a clause.
    Implicit,
    /// A clause of `target data` or `target enter data`.
    DataConstruct,
    DeclareTarget,
}

impl MapClause {
    /// The item without its array sections, such as `rows[i]` for `rows[i][0:count]`.
    pub fn variable(&self) -> Option<&str> {
        let item = self.item.as_deref()?;
        let mut depth = 0usize;
        let mut subscript = 0;
        for (at, character) in item.char_indices() {
            match (character, depth) {
                ('[', 0) => subscript = at,
                (':', 1) if !item[at..].starts_with("::") && !item[..at].ends_with(':') => {
                    return Some(&item[..subscript]);
                }
                _ => {}
            }
            depth = (depth + usize::from(character == '[')).saturating_sub(usize::from(character == ']'));
        }
        Some(item)
    }

    /// Whether it maps one variable, or members of it, and not an array of such. `layout` is the type.
    pub fn is_whole_variable(&self, layout: &Layout) -> bool {
        self.item.as_deref() == self.variable() && self.size <= layout.size
            || matches!(self.variable(), Some("this"))
            || matches!(layout.shape, Shape::Array { .. }) && self.skipped + self.size <= layout.size
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OpenMpError {
    /// The host reads its copy of mapped data at `offset`. `region` is the last that may have written the device's.
    BadRead { cause: BadCopy, clause: MapClause, offset: Detail<u64>, mapped: CallStack, region: Option<CallStack> },
    /// A `target` region ran without a launch on clsan's device.
    Unchecked(UncheckedRegion),
}

/// Why the host's copy lacks the value that the program is likely to expect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BadCopy {
    /// The data is still mapped, and the device has a newer value.
    Stale,
    /// The mapping has ended, and the device's newer value with it.
    Discarded,
    /// It was copied from bytes that the device never wrote.
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UncheckedRegion {
    OnHost,
    OnOtherDevice,
    /// GCC compiled it, and makes no SPIR-V.
    OfGcc,
}

impl OpenMpError {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::BadRead { cause: BadCopy::Undefined, .. } => Kind::Uninitialized,
            Self::BadRead { .. } => Kind::Mapping,
            Self::Unchecked(_) => Kind::Unsupported,
        }
    }
}

#[test]
fn a_variable_is_its_item_without_sections() {
    for (item, variable) in [
        ("sum", "sum"),
        ("a[0:count - 1]", "a"),
        ("grid[:rows][:columns]", "grid"),
        ("this->rows[order[i]].cells[first[i]:2]", "this->rows[order[i]].cells"),
        ("ns::table[Kind::A][0:4]", "ns::table[Kind::A]"),
        ("]é[", "]é["),
    ] {
        let item = Some(item.into());
        let clause = MapClause { item, map_type: MapType::To, origin: MapOrigin::Region, size: 4, skipped: 0 };
        assert_eq!(clause.variable(), Some(variable));
    }
}
