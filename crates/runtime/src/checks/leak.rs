//! Objects and blocks that the program never released. The leaks from one call stack make one finding.

use std::collections::BTreeMap;

use clsan_diagnostic::problem::host::{Leaked, ObjectError};
use clsan_diagnostic::{Detail, Diagnostic, Kind};

use crate::objects::{Memory, block};
use crate::{findings, handles, openmp};

pub fn report() {
    if !findings::is_enabled(Kind::Leak) {
        return;
    }
    // OpenMP's runtime keeps its events, its heap and the data that is still mapped until the process ends.
    let objects = handles::unreleased().into_iter().filter(|(_, record)| !openmp::is_caller(record.created)).map(
        |(address, record)| {
            let size = handles::lookup::<Memory>(address).map_or(0, |memory| memory.view.size);
            let leaked =
                Leaked::Object { kind: record.kind, call: record.created.name.into(), references: record.references };
            ((record.created.stack, Some(record.kind)), leaked, size)
        },
    );
    let blocks = block::live()
        .into_iter()
        .filter(|block| !openmp::is_in_construct(block.created))
        .map(|block| ((block.created, None), Leaked::Block(block.kind), block.size));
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
