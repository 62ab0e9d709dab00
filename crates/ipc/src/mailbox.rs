//! Mailboxes in shared memory, through which a sender and the launcher pass bytes in turns.
//!
//! A sender claims a free mailbox, posts its message in parts, reads the answer in parts, and frees the mailbox. Each
//! step changes the mailbox's state word by compare-and-swap. The word holds a generation, so a sender whose mailbox
//! was reclaimed notices. No process ids are involved, since they mean nothing across PID namespaces.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};

use clsan_os::{atomic_struct, futex};

pub(super) const MAILBOXES: usize = 64;
pub(super) const PART_BYTES: usize = 4096;

atomic_struct! {
    pub(super) struct Mailboxes {
        /// Incremented whenever the launcher has something to do.
        pub doorbell: AtomicU32,
        /// Incremented regularly while the launcher lives.
        pub heartbeat: AtomicU32,
        /// Set once the launcher reads no more messages.
        pub closed: AtomicU32,
        /// How many errors their processes had to print for themselves.
        pub undelivered: AtomicU32,
        pub all: [Mailbox; MAILBOXES],
    }
}

impl Mailboxes {
    pub fn ring(&self) {
        self.doorbell.fetch_add(1, SeqCst);
        futex::wake(&self.doorbell);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Free,
    /// The sender is filling in a part of its message.
    Writing,
    MessagePart,
    MessageEnd,
    AnswerPart,
    /// The sender has read a part of the answer, and waits for the next.
    AnswerRead,
    AnswerEnd,
}

/// A generation, and a phase in the low bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct MailboxState(pub u32);

impl MailboxState {
    const PHASE_BITS: u32 = 3;

    pub fn phase(self) -> Phase {
        use Phase::*;
        [Free, Writing, MessagePart, MessageEnd, AnswerPart, AnswerRead, AnswerEnd, AnswerEnd]
            [self.0 as usize % (1 << Self::PHASE_BITS)]
    }

    pub fn generation(self) -> u32 {
        self.0 >> Self::PHASE_BITS
    }

    /// Freeing a mailbox starts its next generation.
    pub fn with(self, phase: Phase) -> Self {
        Self((self.generation() + u32::from(phase == Phase::Free)) << Self::PHASE_BITS | phase as u32)
    }
}

atomic_struct! {
    pub(super) struct Mailbox {
        pub word: AtomicU32,
        length: AtomicU32,
        bytes: [AtomicU8; PART_BYTES],
    }
}

impl Mailbox {
    pub fn state(&self) -> MailboxState {
        MailboxState(self.word.load(SeqCst))
    }

    /// Fails when the state is no longer `from`.
    pub fn advance(&self, from: MailboxState, to: Phase) -> Option<MailboxState> {
        self.word.compare_exchange(from.0, from.with(to).0, SeqCst, SeqCst).ok().map(|_| from.with(to))
    }

    /// Appends as many bytes as fit after the first `offset` of the part, and returns how many did.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> usize {
        let taken = bytes.len().min(PART_BYTES - offset);
        self.bytes[offset..].iter().zip(bytes).for_each(|(to, byte)| to.store(*byte, Relaxed));
        self.length.store((offset + taken) as u32, Relaxed);
        taken
    }

    pub fn read_into(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.bytes.iter().take(self.length.load(Relaxed) as usize).map(|byte| byte.load(Relaxed)));
    }
}
