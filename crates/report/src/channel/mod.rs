//! How findings leave a checked process.
//!
//! The launcher makes a private folder with a socket and a file of counters. Each message travels as JSON on a
//! connection of its own, so there is no descriptor for the program to close and no lock for a fork to copy.
//! Once [`send`] has returned the message is with the kernel, and the death of the sender cannot lose it.

mod counters;
mod message;
mod plain;
mod socket;

use std::io::{Read, Write};
use std::os::unix::net::SocketAddr;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub use counters::{Activity, Counters};
pub use message::{Answer, Base, Crash, KernelLayouts, Message, ParameterLayout, Passed, Variable};

use crate::{Draft, Frame};

/// The variable that names the launcher's folder.
pub const FOLDER_VARIABLE: &str = "CLSAN_CHANNEL";
pub const SOCKET_FILE: &str = "socket";
pub const COUNTERS_FILE: &str = "counters";

struct Launcher {
    address: SocketAddr,
    counters: Counters,
}

fn launcher() -> Option<&'static Launcher> {
    static LAUNCHER: OnceLock<Option<Launcher>> = OnceLock::new();
    let find = || {
        let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
        let address = SocketAddr::from_pathname(folder.join(SOCKET_FILE)).ok()?;
        let counters = Counters::open(&folder.join(COUNTERS_FILE)).ok()?;
        Some(Launcher { address, counters })
    };
    LAUNCHER.get_or_init(find).as_ref()
}

/// Looks for the launcher, and says whether there is one. After this, [`send`] neither allocates nor locks.
pub fn connect() -> bool {
    launcher().is_some()
}

/// Hands a message to the launcher, or prints it when there is none.
///
/// It returns once the launcher has dealt with the message, so a finding is printed before whatever the program prints
/// next, and `--halt-on-error` stops the process where it is.
pub fn send(message: &Message) {
    match launcher().and_then(|launcher| socket::deliver(&launcher.address, message).ok()) {
        Some(mut stream) if message.is_awaited() => {
            // Nothing is sent back: the read ends when the launcher closes the connection.
            let _ = stream.read_exact(&mut [0]);
        }
        Some(_) => {}
        None => {
            // A closed standard error leaves nobody to tell.
            let _ = write!(std::io::stderr(), "{}", plain::Plain(message));
        }
    }
}

/// Counts one checked kernel launch.
pub fn count_launch() {
    if let Some(launcher) = launcher() {
        launcher.counters.count_launch();
    }
}

/// Counts a launch that `--kernels` left out.
pub fn count_skipped_launch() {
    if let Some(launcher) = launcher() {
        launcher.counters.count_skipped_launch();
    }
}

/// Does some work that may take long, during which the launcher shows a progress line.
pub fn busy<T>(activity: Activity, name: &str, work: impl FnOnce() -> T) -> T {
    let Some(launcher) = launcher() else { return work() };
    let ticket = launcher.counters.begin(activity, name);
    let result = work();
    if launcher.counters.end(ticket) {
        ask(&Message::Idle);
    }
    result
}

/// Sends a finding. Keep the result to count its repeats cheaply.
pub fn report(draft: Draft) -> Tally {
    let draft = Box::new(draft);
    let Some(launcher) = launcher() else {
        send(&Message::Finding(draft));
        return Tally(Repeats::Unheard);
    };
    let Some((slot, counter)) = launcher.counters.claim() else {
        send(&Message::Finding(draft.clone()));
        return Tally(Repeats::Resent(draft));
    };
    send(&Message::Counted { draft, slot });
    Tally(Repeats::Shared(counter))
}

static HAS_UNFINISHED: AtomicBool = AtomicBool::new(false);

/// Leaves the running launch's findings with the launcher, in case the process is killed. An empty list takes them
/// back.
pub fn deposit(drafts: Vec<Draft>) {
    if HAS_UNFINISHED.swap(!drafts.is_empty(), Relaxed) || !drafts.is_empty() {
        send(&Message::Unfinished { process: std::process::id(), drafts });
    }
}

/// The count of a finding that was already sent.
#[derive(Clone, Debug)]
pub struct Tally(Repeats);

#[derive(Clone, Debug)]
enum Repeats {
    Shared(&'static AtomicU64),
    /// The shared counters ran out.
    Resent(Box<Draft>),
    Unheard,
}

impl Tally {
    pub fn add(&self, count: u64) {
        match &self.0 {
            Repeats::Shared(counter) => {
                counter.fetch_add(count, Relaxed);
            }
            Repeats::Resent(draft) => send(&Message::Finding(Box::new(Draft { count, ..(**draft).clone() }))),
            Repeats::Unheard => {}
        }
    }
}

/// The static variable that holds an address. The answer never changes, so callers should keep it.
pub fn static_variable(address: &Frame) -> Option<Variable> {
    variables(&Message::StaticVariable(address.clone())).pop()
}

/// The variables in a stack frame that is stopped at `call`. The answer never changes, so callers should keep it.
/// Variables may share bytes; the one that reaches furthest past an address is its safe bound.
pub fn frame_variables(call: &Frame) -> Vec<Variable> {
    variables(&Message::FrameVariables(call.clone()))
}

fn variables(question: &Message) -> Vec<Variable> {
    match ask(question) {
        Some(Answer::Variables(variables)) => variables,
        _ => Vec::new(),
    }
}

/// Whether the user's suppressions and filters leave no error among these. With no launcher there are none to apply.
pub fn are_excused(drafts: &[Draft]) -> bool {
    ask(&Message::AnyError(drafts.to_vec())) == Some(Answer::AnyError(false))
}

fn ask(question: &Message) -> Option<Answer> {
    let mut answer = Vec::new();
    socket::deliver(&launcher()?.address, question).ok()?.read_to_end(&mut answer).ok()?;
    serde_json::from_slice(&answer).ok()
}
