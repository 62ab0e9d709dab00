//! Finds the event that nothing is left to signal.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{SignalClue, SyncError};
use clsan_runtime::Call;
use clsan_runtime::findings::{self, detail};
use clsan_runtime::order::scheduler;

use super::stream::STALLED;
use super::{Command, Signal, Stream, signal_from_host};

#[derive(Clone, Copy)]
pub(super) enum Awaited<'a> {
    Signal(&'a Arc<Signal>),
    Stream(&'a Arc<Stream>),
}

/// The signal at the end of a chain of waits.
struct Cause {
    signal: Arc<Signal>,
    /// The stream that waits for it, and its command that does.
    waiter: Option<(Arc<Stream>, Arc<Command>)>,
    clue: Option<SignalClue>,
}

impl Cause {
    /// What stalls a stream first.
    fn of_stream(stream: &Arc<Stream>) -> Option<Self> {
        let state = stream.state.lock();
        let entry = state.pending.front()?;
        let signal = entry.unset_wait()?.clone();
        Some(Self { clue: signal.clue(), signal, waiter: Some((stream.clone(), entry.command.clone())) })
    }

    /// Follows the waits from stream to stream, until no command would set the signal or the waits form a cycle.
    fn find(stalled: &[Arc<Stream>], awaited: Awaited) -> Option<Self> {
        let mut cause = match awaited {
            Awaited::Signal(signal) if signal.is_set() => return None,
            Awaited::Signal(signal) => Self { signal: signal.clone(), waiter: None, clue: signal.clue() },
            Awaited::Stream(stream) => Self::of_stream(stream)?,
        };
        let mut visited: Vec<_> = cause.waiter.iter().map(|(stream, _)| stream.clone()).collect();
        while let Some((stream, setter)) = stalled.iter().find_map(|stream| Some((stream, setter_in(stream, &cause)?)))
        {
            if visited.iter().any(|other| Arc::ptr_eq(other, stream)) {
                return Some(Self { clue: Some(SignalClue::Cycle(detail(setter.stack))), ..cause });
            }
            visited.push(stream.clone());
            cause = Self::of_stream(stream)?;
        }
        Some(cause)
    }

    fn error(&self, blocks_host: bool) -> SyncError {
        SyncError::NeverSignalled {
            kind: self.signal.kind,
            created: detail(self.signal.created),
            waiter: self.waiter.as_ref().map(|(_, command)| command.info()),
            clue: self.clue.clone(),
            blocks_host,
        }
    }
}

/// The call that appended a command of the stream which would set the signal.
fn setter_in(stream: &Stream, cause: &Cause) -> Option<Call> {
    let sets_it = |signal: &Arc<Signal>| Arc::ptr_eq(signal, &cause.signal);
    let state = stream.state.lock();
    state.pending.iter().find(|entry| entry.signal.as_ref().is_some_and(sets_it)).map(|entry| entry.command.call)
}

/// Reports why a wait would never end, and ends it.
pub(super) fn resolve(call: Call, awaited: Awaited) {
    let Some(cause) = Cause::find(&STALLED.lock(), awaited) else { return };
    findings::report(call.stack, cause.error(true));
    // The signal was most likely meant to come from an earlier command. Without that order, more findings would follow.
    if let Some((stream, _)) = &cause.waiter {
        scheduler::wait_all(&stream.uses.all());
    }
    signal_from_host(call, &cause.signal);
}

/// Reports the commands that a stream will never run, and discards them.
pub fn check_drained(stream: &Arc<Stream>) {
    let mut stalled = STALLED.lock();
    if let Some(cause) = Cause::find(&stalled, Awaited::Stream(stream))
        && let Some((_, command)) = &cause.waiter
    {
        findings::report(command.call.stack, cause.error(false));
    }
    stream.state.lock().pending.clear();
    stalled.retain(|other| !Arc::ptr_eq(other, stream));
}

pub(super) fn check_at_exit() {
    // Another thread may have been stopped inside a call.
    let stalled = STALLED.try_lock().map(|stalled| stalled.clone()).unwrap_or_default();
    stalled.iter().for_each(check_drained);
}
