//! The text of each [`OpenMpError`], and how findings name a `map` clause.

use std::fmt::{self, Display, Formatter};

use super::{Text, bytes};
use crate::Stack;
use crate::problem::openmp::{BadCopy, MapClause, MapOrigin, MapType, OpenMpError, UncheckedRegion};

impl Display for MapType {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(["alloc", "to", "from", "tofrom"][*self as usize])
    }
}

impl MapClause {
    /// The item, as advice quotes it.
    pub(super) fn item_or_dots(&self) -> &str {
        self.item.as_deref().unwrap_or("…")
    }

    /// Reads `` `map(to: values[0:count])` ``.
    pub(super) fn with_type(&self, map_type: MapType) -> String {
        format!("`map({map_type}: {})`", self.item_or_dots())
    }

    fn noun(&self) -> String {
        self.variable().map_or("mapped data".into(), |name| format!("`{name}`"))
    }
}

impl Text {
    /// Adds a note on the clause of the construct at `mapped`.
    pub(super) fn note_clause(self, clause: &MapClause, mapped: &Stack) -> Self {
        let size = bytes(clause.size);
        let written = clause.with_type(clause.map_type);
        let from = if clause.skipped > 0 { format!(", starting at byte {},", clause.skipped) } else { String::new() };
        let subject = match clause.origin {
            MapOrigin::DeclareTarget => return self.note(format!("it is a `declare target` variable of {size}")),
            MapOrigin::Implicit => format!("an implicit {written}"),
            MapOrigin::Region | MapOrigin::DataConstruct => written,
        };
        self.note_at(format!("{subject} maps {size}{from}"), mapped, "")
    }
}

pub(super) fn text(error: &OpenMpError) -> Text {
    match error {
        OpenMpError::BadRead { cause, clause, offset, mapped, region } => bad_read(*cause, clause)
            .label(format!("byte {} of {}", clause.skipped + offset.0, clause.noun()))
            .with(region.as_ref(), |text, region| text.related("the last region that writes it", region))
            .note_clause(clause, mapped),
        OpenMpError::Unchecked(UncheckedRegion::OnHost) => Text::new(
            "this target region ran on the host, where clsan cannot check it",
        )
        .note("the OpenMP runtime found no device for it; `LIBOMPTARGET_DEBUG=1` shows why")
        .help("build with `-fiopenmp -fopenmp-targets=spir64`, and without `requires` clauses that no device meets"),
        OpenMpError::Unchecked(UncheckedRegion::OnOtherDevice) => {
            Text::new("this target region ran on another device, where clsan cannot check it")
                .help("build with `-fiopenmp -fopenmp-targets=spir64`, and for no other target")
        }
        OpenMpError::Unchecked(UncheckedRegion::OfGcc) => {
            Text::new("this target region was compiled by GCC, so clsan cannot check it")
                .help("build with `icx -fiopenmp -fopenmp-targets=spir64`")
        }
    }
}

fn bad_read(cause: BadCopy, clause: &MapClause) -> Text {
    let name = clause.noun();
    let item = clause.item_or_dots();
    match cause {
        BadCopy::Stale => Text::new(format!("the host reads its old copy of {name}, which the device has changed"))
            .note("while data stays on the device, a region's own `map(from:)` or `map(tofrom:)` copies nothing")
            .help(format!("put `#pragma omp target update from({item})` before the read")),
        BadCopy::Discarded => {
            let wanted = if clause.map_type == MapType::Alloc { MapType::From } else { MapType::ToFrom };
            Text::new(format!("the host reads {name}, whose changes on the device were never copied back")).help(
                match clause.origin {
                    MapOrigin::DataConstruct => format!(
                        "give all of it the map type `from` or `tofrom` on the construct that ends the mapping, as in {}",
                        clause.with_type(MapType::From)
                    ),
                    _ => format!("use {}", clause.with_type(wanted)),
                },
            )
        }
        BadCopy::Undefined => {
            Text::new(format!("the host reads an uninitialized value that was copied back into {name}"))
                .note("the copy also covers the bytes that the device never wrote, or filled from such bytes")
                .help(format!(
                    "to keep the host's values there, use {}; if the region copies them, map their source with `to`",
                    clause.with_type(MapType::ToFrom)
                ))
        }
    }
}
