//! The way out for findings.

use std::sync::{Arc, LazyLock};

use clsan_diagnostic::{Diagnostic, Kind, Note, Site, Stack};
use clsan_ipc::{Message, RepeatCounter};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::settings;

/// Findings that agree in this are only counted: no suppression can tell them apart, and they fold alike.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    kind: Kind,
    site: Site,
    launch: Option<Stack>,
    kernel: Option<String>,
    message: String,
    memory: Option<Note>,
    stops_launch: bool,
    others: Vec<Identity>,
}

impl Identity {
    fn of(diagnostic: &Diagnostic) -> Self {
        // Wrong flags are repaired buffer by buffer, and one helper may create them all, so there the size counts too.
        let memory = diagnostic.memory.clone().map(|note| match diagnostic.kind {
            Kind::AccessMode => note,
            _ => Note { text: String::new(), tail: String::new(), ..note },
        });
        Self {
            kind: diagnostic.kind,
            site: diagnostic.site.clone(),
            launch: diagnostic.launch.clone(),
            kernel: diagnostic.kernel.clone(),
            message: diagnostic.message.clone(),
            memory,
            stops_launch: diagnostic.stops_launch,
            others: diagnostic.follows_from.iter().chain(diagnostic.repeat_of.as_deref()).map(Self::of).collect(),
        }
    }
}

pub fn is_enabled(kind: Kind) -> bool {
    settings().checks.reports(kind)
}

/// Sends a finding, or only counts it when its like was sent before.
pub fn report(diagnostic: Diagnostic) {
    static SENT: LazyLock<Mutex<FxHashMap<Identity, Arc<RepeatCounter>>>> = LazyLock::new(Mutex::default);
    if !is_enabled(diagnostic.kind) {
        return;
    }
    let identity = Identity::of(&diagnostic);
    let earlier = SENT.lock().get(&identity).cloned();
    match earlier {
        Some(tally) => tally.add(diagnostic.count),
        None => {
            let tally = Arc::new(clsan_ipc::report(diagnostic));
            SENT.lock().insert(identity, tally);
        }
    }
}

/// Tells the user of a check that cannot run.
pub fn notice(text: &str) {
    clsan_ipc::send(&Message::Notice(text.into()));
}

/// `1 byte`, `2 bytes`.
pub fn bytes(count: usize) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// Connects a running launch to the launcher.
pub struct LauncherSink;

impl clsan_engine::Sink for LauncherSink {
    fn checkpoint(&self, findings: Vec<Diagnostic>) {
        clsan_ipc::checkpoint(findings);
    }

    fn source_directory(&self) -> std::path::PathBuf {
        std::env::var_os(clsan_ipc::DIRECTORY_VARIABLE).map_or_else(std::env::temp_dir, Into::into)
    }
}

/// Tells the launcher what a launch adds to the summary.
pub fn add_to_summary(outcome: &clsan_engine::Outcome) {
    clsan_ipc::count_dropped_accesses(outcome.dropped);
    outcome.notices.iter().for_each(|text| clsan_ipc::send(&clsan_ipc::Message::Notice(text.clone())));
}
