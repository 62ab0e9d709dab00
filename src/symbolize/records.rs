//! An index of the structs that a module defines, with enough about each to choose which layouts to read.

use std::collections::{BTreeMap, HashSet};

use addr2line::gimli;
use clsan_diagnostic::Location;

use super::dwarf::{Dwarf, EntryId};
use super::types::{RECORD_TAGS, members, unaliased};

pub struct Record {
    pub(crate) id: EntryId,
    /// Its tag, if any, and then its typedef names; without namespaces.
    pub names: Vec<String>,
    /// Inherited ones too.
    pub fields: Vec<String>,
    pub declared: Location,
}

pub fn index(dwarf: &Dwarf) -> Vec<Record> {
    let mut records = BTreeMap::new();
    let mut aliases = Vec::new();
    dwarf.each_entry(&[&RECORD_TAGS[..], &[gimli::DW_TAG_typedef]].concat(), |entry| {
        if entry.tag() == gimli::DW_TAG_typedef {
            let target = unaliased(&entry).filter(|target| RECORD_TAGS.contains(&target.tag()));
            aliases.extend(target.and_then(|target| Some((target.id(), entry.name()?))));
        } else if let (Some(size), Some(declared)) = (entry.number(gimli::DW_AT_byte_size), entry.declared()) {
            let fields = members(&entry).iter().filter_map(|(_, member)| member.name()).collect();
            let record = Record { id: entry.id(), names: entry.name().into_iter().collect(), fields, declared };
            records.insert(entry.id(), (record, size));
        }
    });
    for (target, alias) in aliases {
        if let Some((record, _)) = records.get_mut(&target).filter(|(record, _)| !record.names.contains(&alias)) {
            record.names.push(alias);
        }
    }
    // A header defines its types again in every file that includes it, possibly under another packing.
    let mut seen = HashSet::new();
    let distinct = |(record, size): &(Record, u64)| seen.insert((record.names.clone(), record.declared.clone(), *size));
    let with_fields = records.into_values().filter(|(record, _)| !record.fields.is_empty());
    with_fields.filter(distinct).map(|(record, _)| record).collect()
}
