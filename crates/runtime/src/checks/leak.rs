//! Objects and blocks that the program never released. The leaks from one call stack make one finding.

use std::collections::BTreeMap;

use clsan_diagnostic::problem::host::{Leaked, ObjectError};
use clsan_diagnostic::{Detail, Diagnostic, Kind};

use crate::objects::{Memory, block};
use crate::{findings, handles};

pub fn report() {
    if !findings::is_enabled(Kind::Leak) {
        return;
    }
    let objects = handles::unreleased().into_iter().map(|(address, record)| {
        let size = handles::lookup::<Memory>(address).map_or(0, |memory| memory.view.size);
        let leaked =
            Leaked::Object { kind: record.kind, call: record.created.name.into(), references: record.references };
        ((record.created.stack, Some(record.kind)), leaked, size)
    });
    let blocks = block::live().into_iter().map(|block| ((block.created, None), Leaked::Block(block.kind), block.size));
    let mut groups = BTreeMap::new();
    for (key, leaked, size) in objects.chain(blocks) {
        let (_, count, bytes) = groups.entry(key).or_insert((leaked, 0, 0));
        *count += 1;
        *bytes += size;
    }
    for ((stack, _), (leaked, count, bytes)) in groups {
        findings::send(Diagnostic {
            count,
            ..findings::diagnostic(stack, ObjectError::Leak { leaked, bytes: Detail(bytes) })
        });
    }
}
