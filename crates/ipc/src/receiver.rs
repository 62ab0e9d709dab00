//! The launcher's end of the channel. It never waits for a sender, so a stopped process holds up no other.

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use clsan_diagnostic::problem::internal::InternalProblem;
use clsan_diagnostic::{Diagnostic, Problem, Site, Stack};
use clsan_os::futex;
use clsan_os::shared_memory::Owner;
use serde::Deserialize;

use crate::mailbox::{MAILBOXES, Mailbox, MailboxState, Phase};
use crate::shared::Shared;
use crate::{Answer, Counters, Message};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
/// When no mailbox is free, those whose senders have done nothing for this long are reclaimed.
const SENDER_TIMEOUT: Duration = Duration::from_secs(5);
const CUT_SHORT: &str = "a process ended while it was reporting, so a finding may be missing";

pub struct Receiver {
    shared: &'static Shared,
    /// Processes that cannot open the file by its name use this descriptor.
    _owner: Owner,
    exchanges: Vec<Exchange>,
    /// The doorbell's count when the mailboxes were last looked at.
    rings: u32,
}

/// What is under way in one mailbox.
struct Exchange {
    message: Vec<u8>,
    answer: Vec<u8>,
    /// How much of the answer was sent.
    answered: usize,
    seen: MailboxState,
    seen_since: Instant,
}

impl Receiver {
    /// Makes the shared file in a directory that only the user can enter.
    pub fn create(directory: &Path) -> io::Result<Self> {
        let (shared, _owner) = Shared::create(directory)?;
        // The heartbeat has its own thread, since reading debug information or writing to a pager can take any time.
        std::thread::Builder::new().stack_size(128 << 10).spawn(|| {
            while shared.mailboxes.closed.load(Relaxed) == 0 {
                shared.mailboxes.heartbeat.fetch_add(1, Relaxed);
                std::thread::sleep(HEARTBEAT_INTERVAL);
            }
        })?;
        let exchanges = (0..MAILBOXES).map(|_| Exchange::new(MailboxState::default())).collect();
        Ok(Self { shared, _owner, exchanges, rings: 0 })
    }

    pub fn counters(&self) -> Counters {
        self.shared.counters()
    }

    /// A function that ends [`Self::wait`]. A signal handler may call it.
    pub fn doorbell(&self) -> impl Fn() + Send + Sync + use<> {
        let shared = self.shared;
        || shared.mailboxes.ring()
    }

    pub fn has_capture(&self) -> bool {
        self.shared.captured.load(Relaxed)
    }

    /// Sleeps unless the doorbell has rung since the last call.
    pub fn wait(&mut self, limit: Duration) {
        futex::wait(&self.shared.mailboxes.doorbell, self.rings, limit);
        self.rings = self.shared.mailboxes.doorbell.load(SeqCst);
    }

    /// Passes the messages that have arrived to the handler, and sends back the answers.
    pub fn serve(&mut self, handler: &mut impl Handler) {
        let mailboxes = &self.shared.mailboxes.all;
        let are_all_taken = mailboxes.iter().all(|mailbox| mailbox.state().phase() != Phase::Free);
        for (mailbox, exchange) in mailboxes.iter().zip(&mut self.exchanges) {
            let state = mailbox.state();
            let next = match state.phase() {
                Phase::MessagePart => {
                    mailbox.read_into(&mut exchange.message);
                    Phase::Writing
                }
                Phase::MessageEnd => {
                    mailbox.read_into(&mut exchange.message);
                    let answer = handler.receive(parse(&exchange.message));
                    self.shared.halted.store(handler.has_halted(), SeqCst);
                    *exchange = Exchange::new(state);
                    exchange.answer = answer.and_then(|answer| serde_json::to_vec(&answer).ok()).unwrap_or_default();
                    // Freeing it here keeps a sender that was killed meanwhile from holding the mailbox.
                    if exchange.answer.is_empty() { Phase::Free } else { exchange.continue_answer(mailbox) }
                }
                Phase::AnswerRead => exchange.continue_answer(mailbox),
                Phase::Writing | Phase::AnswerPart | Phase::AnswerEnd
                    if are_all_taken && exchange.is_stalled(state) =>
                {
                    if mailbox.advance(state, Phase::Free).is_some() {
                        exchange.abandon(handler);
                    }
                    continue;
                }
                _ => continue,
            };
            mailbox.advance(state, next);
            futex::wake(&mailbox.word);
        }
    }

    /// Reads the last messages. From now on, processes print their findings themselves.
    pub fn close(&mut self, handler: &mut impl Handler) {
        self.shared.mailboxes.closed.store(1, SeqCst);
        self.serve(handler);
        self.exchanges.iter_mut().for_each(|exchange| exchange.abandon(handler));
        if self.shared.mailboxes.undelivered.load(SeqCst) > 0 {
            handler.receive(failure(InternalProblem::Undelivered));
        }
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.shared.mailboxes.closed.store(1, SeqCst);
    }
}

pub trait Handler {
    /// Returns the answer, if the message is a question.
    fn receive(&mut self, message: Message) -> Option<Answer>;

    /// Whether each process that sends a message should be killed.
    fn has_halted(&self) -> bool;
}

impl Exchange {
    fn new(seen: MailboxState) -> Self {
        Self { message: Vec::new(), answer: Vec::new(), answered: 0, seen, seen_since: Instant::now() }
    }

    fn continue_answer(&mut self, mailbox: &Mailbox) -> Phase {
        self.seen_since = Instant::now();
        self.answered += mailbox.write(0, &self.answer[self.answered..]);
        if self.answered < self.answer.len() { Phase::AnswerPart } else { Phase::AnswerEnd }
    }

    fn is_stalled(&mut self, state: MailboxState) -> bool {
        if std::mem::replace(&mut self.seen, state) != state {
            self.seen_since = Instant::now();
        }
        self.seen_since.elapsed() >= SENDER_TIMEOUT
    }

    fn abandon(&mut self, handler: &mut impl Handler) {
        if !std::mem::take(&mut self.message).is_empty() {
            handler.receive(Message::Notice(CUT_SHORT.into()));
        }
    }
}

/// A message that cannot be read may have been an error, so it fails the run.
fn parse(bytes: &[u8]) -> Message {
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    // The layout of a struct nests as deeply as the struct does.
    parser.disable_recursion_limit();
    Message::deserialize(&mut parser)
        .unwrap_or_else(|error| failure(InternalProblem::MessageLost { error: error.to_string() }))
}

fn failure(problem: InternalProblem) -> Message {
    Message::Finding(Box::new(Diagnostic::at(Site::Host(Stack::default()), Problem::Internal(problem))))
}

#[cfg(test)]
mod tests {
    use clsan_diagnostic::Kind;

    use super::*;
    use crate::mailbox::PART_BYTES;
    use crate::sender::deliver;
    use crate::{Base, Variable};

    /// Keeps each message, and answers a notice with a variable of that name.
    #[derive(Default)]
    struct Echo(Vec<Message>);

    fn echo(name: &str) -> Answer {
        Answer::Variables(vec![Variable {
            name: name.into(),
            base: Base::Module,
            offset: 0,
            size: 0,
            declared: None,
            parts: Vec::new(),
        }])
    }

    impl Handler for Echo {
        fn receive(&mut self, message: Message) -> Option<Answer> {
            self.0.push(message.clone());
            if let Message::Notice(text) = message { Some(echo(&text)) } else { None }
        }

        fn has_halted(&self) -> bool {
            false
        }
    }

    fn receiver() -> Receiver {
        Receiver::create(tempfile::tempdir().unwrap().path()).unwrap()
    }

    fn serve_until(receiver: &mut Receiver, is_done: impl Fn() -> bool) -> Vec<Message> {
        let mut handler = Echo::default();
        while !is_done() {
            receiver.wait(Duration::from_millis(10));
            receiver.serve(&mut handler);
        }
        handler.0
    }

    #[test]
    fn more_senders_than_mailboxes_each_get_their_own_answer_at_any_length() {
        let mut receiver = receiver();
        let mailboxes = &receiver.shared.mailboxes;
        let send = |length: usize| {
            std::thread::spawn(move || {
                let text = "x".repeat(length);
                assert!(deliver(mailboxes, &Message::Idle).unwrap().is_empty());
                let answer = deliver(mailboxes, &Message::Notice(text.clone())).unwrap();
                assert_eq!(serde_json::from_slice::<Answer>(&answer).unwrap(), echo(&text));
            })
        };
        let senders: Vec<_> = (PART_BYTES - 100..=PART_BYTES).chain([0, 100 * PART_BYTES]).map(send).collect();
        let received = serve_until(&mut receiver, || senders.iter().all(|sender| sender.is_finished()));
        assert_eq!(received.len(), 2 * senders.len());
        senders.into_iter().for_each(|sender| sender.join().unwrap());
    }

    #[test]
    fn the_mailboxes_of_dead_senders_are_reclaimed() {
        let mut receiver = receiver();
        let mailboxes = &receiver.shared.mailboxes;
        for (mailbox, exchange) in mailboxes.all.iter().zip(&mut receiver.exchanges) {
            exchange.seen = mailbox.advance(mailbox.state(), Phase::Writing).unwrap();
            exchange.seen_since -= SENDER_TIMEOUT;
        }
        receiver.exchanges[3].message = b"{\"Find".into();
        let sender = std::thread::spawn(|| deliver(mailboxes, &Message::Idle).unwrap());
        let received = serve_until(&mut receiver, || sender.is_finished());
        assert!(received.len() == 2 && received.contains(&Message::Notice(CUT_SHORT.into())), "{received:?}");
    }

    #[test]
    fn a_damaged_message_is_an_internal_error_and_a_closed_channel_takes_no_more() {
        let mut receiver = receiver();
        let mailbox = &receiver.shared.mailboxes.all[0];
        mailbox.write(0, b"{\"Finding\":7}");
        mailbox.advance(mailbox.state(), Phase::MessageEnd);
        let mut handler = Echo::default();
        receiver.close(&mut handler);
        assert!(matches!(&handler.0[..], [Message::Finding(diagnostic)] if diagnostic.kind == Kind::InternalError));
        assert!(deliver(&receiver.shared.mailboxes, &Message::Idle).is_err());
    }
}
