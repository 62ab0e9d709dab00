//! The text of each [`HostProblem`].

mod api;
mod memory;
mod nouns;
mod object;
mod pointer;
mod rules;
mod synchronisation;

pub use nouns::{bytes, list_kernels};

use super::{Dialect, Note, Text};
use crate::problem::host::{CrashClue, HostProblem};
use crate::{Interface, Site};

pub(super) fn text(problem: &HostProblem, dialect: &Dialect) -> Text {
    match problem {
        HostProblem::Memory(error, memory) => {
            memory::text(error, memory, dialect).with(error.stale_wait(), synchronisation::blame_stale_wait)
        }
        HostProblem::Object(error) => object::text(error, dialect),
        HostProblem::Api(error) => api::text(error, dialect),
        HostProblem::Sync(error) => synchronisation::text(error, dialect),
    }
}

pub fn crash_notes(clues: &[CrashClue], dialect: &Dialect) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut add = |text: String, site: Option<Site>, tail: &str| {
        let site = site.filter(|site| !matches!(site, Site::Host(stack) if stack.0.is_empty()));
        notes.push(Note { text, site, tail: tail.into() });
    };
    for clue in clues.iter().cloned() {
        match clue {
            CrashClue::Memory { memory, freed } => {
                add(
                    format!("the address is {} {} {}", memory.position(), memory.noun(), memory.verb()),
                    memory.origin.0,
                    "",
                );
                let text = if memory.class.allocation().is_some() { "it was given up" } else { "it was freed" };
                freed.into_iter().for_each(|freed| add(text.into(), Some(freed.into()), ""));
            }
            CrashClue::Handle { kind, created } => {
                let text = format!("the address is the handle of {} created", kind.a_noun());
                add(text, Some(created.into()), ", not a pointer to its contents");
            }
            CrashClue::FailedCall { call, code } => {
                let api = Interface::of_call(&call.name).name();
                let text = format!("the last {api} call that failed was `{}`, with {code},", dialect.call(&call.name));
                add(text, Some(call.stack.into()), "");
            }
            CrashClue::MemoryLimits(limits) => add(limits, None, ""),
        }
    }
    notes
}
