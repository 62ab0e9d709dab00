//! The text of each [`SyncError`].

use crate::problem::host::{ObjectKind, SignalClue, StaleWait, SyncError};
use crate::wording::{Dialect, Text};

pub(super) fn text(error: &SyncError, dialect: &Dialect) -> Text {
    match error {
        SyncError::NeverSignalled { kind, created, waiter, clue, blocks_host } => {
            let who = waiter.as_ref().map_or("the host".into(), |command| command.noun(dialect));
            let text = Text::new(format!("{who} waits for {} that is never signalled", kind.a_noun()));
            let text = match blocks_host {
                true => text
                    .label("this call would never return")
                    .with(waiter.as_ref(), |text, waiter| text.related("this command waits for it", &waiter.call.stack))
                    .note("clsan signalled it, so that the run goes on"),
                false => text.label("neither this command nor those after it ever ran"),
            };
            with_clue(text.note_at(format!("the {} was created", kind.noun()), created, ""), *kind, clue.as_ref())
        }
        SyncError::EndedInUse { kind, is_reset, command } => {
            let verb = if *is_reset { "reset" } else { "destroyed" };
            Text::new(format!("{} is {verb} while {} may still need it", kind.a_noun(), command.noun(dialect)))
                .related("appended here, and not waited for since", &command.call.stack)
                .help(format!("wait for the command first, {}", dialect.how_to_wait))
                .with(command.stale_wait.as_deref(), blame_stale_wait)
        }
        SyncError::RecordedDestroyed { kind, command, destroyed } => Text::new(format!(
            "{} is executed after {} that it needs was destroyed",
            command.noun(dialect),
            kind.a_noun()
        ))
        .related("appended here", &command.call.stack)
        .with(destroyed.as_ref(), |text, destroyed| text.related("destroyed here", destroyed))
        .help("a command list keeps nothing alive: destroy the object after the list's last execution"),
    }
}

fn with_clue(text: Text, kind: ObjectKind, clue: Option<&SignalClue>) -> Text {
    match clue {
        Some(SignalClue::NotExecuted(appended)) => text.related("this command would signal it", appended).help(
            "appending only records a command: close its list and pass that to zeCommandQueueExecuteCommandLists",
        ),
        Some(SignalClue::Cycle(appended)) => text
            .related("this command would signal it, but is itself held back", appended)
            .help("commands start in order: append the one that signals before any wait that depends on it"),
        Some(SignalClue::Reset(reset)) => {
            text.related("its last signal was cleared here", reset).help("reset it only after the last wait for it")
        }
        None if kind == ObjectKind::Fence => text.help("pass the fence to zeCommandQueueExecuteCommandLists"),
        None => text.help("pass it as `hSignalEvent` of the command that must come first, or call zeEventHostSignal"),
    }
}

/// Adds the cause of a missing wait, and replaces the advice to add one.
pub(super) fn blame_stale_wait(text: Text, StaleWait { kind, wait, signalled, pending_reset }: &StaleWait) -> Text {
    let noun = kind.noun();
    let text = text.related(format!("this wait ends at once, since its {noun} is still signalled"), wait).note_at(
        format!("the {noun} was signalled by an earlier call"),
        signalled,
        "",
    );
    match (pending_reset, kind) {
        (Some(reset), _) => text
            .note_at("the host has not waited for the command that resets it, appended", reset, "")
            .help("reset the event with zeEventHostReset before submitting the commands"),
        (None, ObjectKind::Fence) => text.help("call zeFenceReset before using the fence again"),
        (None, _) => text.help("call zeEventHostReset or zeCommandListAppendEventReset before using the event again"),
    }
}
