//! Objects that the program never released.

use std::collections::BTreeMap;

use clsan_diagnostic::{Diagnostic, Kind};

use crate::StackId;
use crate::findings::{
    bytes, {self},
};
use crate::handles::{
    ObjectKind, {self},
};
use crate::memory::svm;
use crate::objects::Memory;

/// The leaks from one place.
struct Group {
    diagnostic: Diagnostic,
    bytes: usize,
}

pub fn report() {
    if !findings::is_enabled(Kind::Leak) {
        return;
    }
    let mut groups: BTreeMap<(StackId, Option<ObjectKind>), Group> = BTreeMap::new();
    let mut add = |key, size, diagnostic: &dyn Fn() -> Diagnostic| {
        let group = groups
            .entry(key)
            .or_insert_with(|| Group { diagnostic: Diagnostic { count: 0, ..diagnostic() }, bytes: 0 });
        group.diagnostic.count += 1;
        group.bytes += size;
    };
    for (address, life) in handles::unreleased() {
        let size = handles::lookup::<Memory>(address).map_or(0, |memory| memory.view.size);
        add((life.created.stack, Some(life.kind)), size, &|| {
            let message = format!("{} made by `{}` is never released", life.kind.a_noun(), life.created.name);
            let help = match life.kind {
                ObjectKind::Event => {
                    "waiting for an event does not release it: call clReleaseEvent, or ask for no event".into()
                }
                kind => format!("call {} once for its creation and once for each retain", kind.release_call()),
            };
            let diagnostic = Diagnostic::new(Kind::Leak, life.created.site(), message).help(help);
            if life.references > 1 {
                diagnostic.note(format!("{} references are left", life.references))
            } else {
                diagnostic
            }
        });
    }
    for block in svm::unfreed() {
        let diagnostic = || {
            let message = format!("{} is never freed", block.purpose.a_noun());
            Diagnostic::new(Kind::Leak, block.created.site(), message)
                .help(format!("call {}", block.purpose.free_call()))
        };
        add((block.created.stack, None), block.size, &diagnostic);
    }
    for Group { diagnostic, bytes: size } in groups.into_values() {
        findings::report(if size > 0 { diagnostic.note(format!("{} in all", bytes(size))) } else { diagnostic });
    }
}
