//! The way out for findings.

use std::sync::{Arc, LazyLock};

use clsan_report::channel::{self, Message, Tally};
use clsan_report::{Draft, Kind, Site, Stack};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::settings;

#[derive(PartialEq, Eq, Hash)]
struct Cause {
    kind: Kind,
    site: Site,
    launch: Option<Stack>,
    kernel: Option<String>,
}

pub fn is_enabled(kind: Kind) -> bool {
    settings().checks.reports(kind)
}

/// Sends a finding, or only counts it when its like was sent before.
pub fn report(draft: Draft) {
    static SENT: LazyLock<Mutex<FxHashMap<Cause, Arc<Tally>>>> = LazyLock::new(Mutex::default);
    if !is_enabled(draft.kind) {
        return;
    }
    let cause = Cause {
        kind: draft.kind,
        site: draft.site.clone(),
        launch: draft.launch.clone(),
        kernel: draft.kernel.clone(),
    };
    let earlier = SENT.lock().get(&cause).cloned();
    match earlier {
        Some(tally) => tally.add(draft.count),
        None => {
            let tally = Arc::new(channel::report(draft));
            SENT.lock().insert(cause, tally);
        }
    }
}

/// Tells the user of a check that cannot run.
pub fn notice(text: &str) {
    channel::send(&Message::Notice(text.into()));
}

/// `1 byte`, `2 bytes`.
pub fn bytes(count: usize) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}
