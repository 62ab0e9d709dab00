//! The sending end of a mailbox. It allocates only for an answer and takes no lock, so a signal handler may use it.

use std::io::{self, Write};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use clsan_os::futex;

use crate::Message;
use crate::mailbox::{Mailbox, MailboxState, Mailboxes, PART_BYTES, Phase};

/// After this long without a heartbeat, the launcher is presumed dead.
const LAUNCHER_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The heartbeat at which this process last gave up, so that it does not wait again for each message.
static LAST_HEARTBEAT: AtomicU64 = AtomicU64::new(u64::MAX);

/// The launcher has ended, or does not answer.
#[derive(Debug)]
pub(super) struct Unreachable;

/// Returns the launcher's answer, which is empty for most messages, once the launcher has dealt with the message.
pub(super) fn deliver(mailboxes: &Mailboxes, message: &Message) -> Result<Vec<u8>, Unreachable> {
    loop {
        let mut sender = Sender::claim(mailboxes)?;
        let posted = serde_json::to_writer(&mut sender, message).ok().and_then(|()| sender.pass(Phase::MessageEnd));
        if posted.is_some() {
            // The launcher reclaims a mailbox only after reading it, so the message must not be sent again.
            return Ok(sender.answer().unwrap_or_default());
        }
        if sender.mailbox.state().generation() == sender.state.generation() {
            return Err(Unreachable);
        }
    }
}

struct Sender<'a> {
    mailboxes: &'a Mailboxes,
    mailbox: &'a Mailbox,
    state: MailboxState,
    used: usize,
}

impl<'a> Sender<'a> {
    fn claim(mailboxes: &'a Mailboxes) -> Result<Self, Unreachable> {
        let claim = |mailbox: &'a Mailbox| {
            let free = Some(mailbox.state()).filter(|state| state.phase() == Phase::Free)?;
            Some(Self { mailboxes, mailbox, state: mailbox.advance(free, Phase::Writing)?, used: 0 })
        };
        let mut watchdog = Watchdog::new(mailboxes);
        loop {
            watchdog.check()?;
            if let Some(sender) = mailboxes.all.iter().find_map(claim) {
                return Ok(sender);
            }
            watchdog.wait(&mailboxes.closed, 0);
        }
    }

    /// Gives the launcher its turn, and waits until that is over.
    fn pass(&mut self, phase: Phase) -> Option<()> {
        self.state = self.mailbox.advance(self.state, phase)?;
        self.mailboxes.ring();
        let mut watchdog = Watchdog::new(self.mailboxes);
        while self.mailbox.state() == self.state {
            if watchdog.check().is_err() && self.mailbox.state() == self.state {
                return None;
            }
            watchdog.wait(&self.mailbox.word, self.state.0);
        }
        // After a change of generation the old state stays, and makes the next step fail.
        let now = self.mailbox.state();
        if now.generation() == self.state.generation() {
            self.state = now;
        }
        Some(())
    }

    fn answer(mut self) -> Option<Vec<u8>> {
        let mut answer = Vec::new();
        while self.state.phase() == Phase::AnswerPart {
            self.mailbox.read_into(&mut answer);
            self.pass(Phase::AnswerRead)?;
        }
        if self.state.phase() != Phase::AnswerEnd {
            return None;
        }
        self.mailbox.read_into(&mut answer);
        self.mailbox.advance(self.state, Phase::Free).map(|_| answer)
    }
}

impl Write for Sender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.used == PART_BYTES {
            self.pass(Phase::MessagePart).ok_or(io::ErrorKind::BrokenPipe)?;
            self.used = 0;
        }
        if self.mailbox.state() != self.state {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let taken = self.mailbox.write(self.used, bytes);
        self.used += taken;
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Detects a dead launcher. It adds up its own waits, so time spent stopped by Ctrl-Z does not count.
struct Watchdog<'a> {
    mailboxes: &'a Mailboxes,
    heartbeat: u32,
    silence: Duration,
}

impl<'a> Watchdog<'a> {
    fn new(mailboxes: &'a Mailboxes) -> Self {
        Self { mailboxes, heartbeat: mailboxes.heartbeat.load(Relaxed), silence: Duration::ZERO }
    }

    fn wait(&mut self, word: &AtomicU32, value: u32) {
        if futex::wait(word, value, POLL_INTERVAL) {
            self.silence += POLL_INTERVAL;
        }
    }

    fn check(&mut self) -> Result<(), Unreachable> {
        if self.mailboxes.heartbeat.load(Relaxed) != self.heartbeat {
            *self = Self::new(self.mailboxes);
        }
        if self.silence >= LAUNCHER_TIMEOUT {
            LAST_HEARTBEAT.store(self.heartbeat.into(), Relaxed);
        }
        let is_gone =
            self.mailboxes.closed.load(SeqCst) != 0 || LAST_HEARTBEAT.load(Relaxed) == u64::from(self.heartbeat);
        if is_gone { Err(Unreachable) } else { Ok(()) }
    }
}
