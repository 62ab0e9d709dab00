//! What a checked process calls to talk to the launcher.

use std::io::Write;
use std::sync::Arc;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use clsan_diagnostic::{Diagnostic, Frame, Location, ProgramSource, Severity};
use clsan_os::debugger;
use clsan_os::process::OwnWork;

use crate::counters::{self, Activity};
use crate::message::{Answer, Message, Variable};
use crate::plain::Plain;
use crate::sender::{self, Unreachable};
use crate::shared::Shared;

static HAS_UNDELIVERED_ERROR: AtomicBool = AtomicBool::new(false);

pub(super) fn launcher() -> Option<&'static Shared> {
    static LAUNCHER: OnceLock<Option<&Shared>> = OnceLock::new();
    *LAUNCHER.get_or_init(|| Shared::find().inspect(|launcher| launcher.counters().add(counters::PROCESSES, 1)))
}

/// Looks for the launcher, and returns whether there is one. After this, [`send`] neither allocates nor locks.
pub fn connect() -> bool {
    launcher().is_some()
}

/// Hands a message to the launcher, or prints it when there is none.
///
/// It returns once the launcher has dealt with the message, so a finding is printed before whatever the program prints
/// next, and `--halt-on-error` stops the process where it is.
pub fn send(message: &Message) {
    send_and_ask(message);
}

fn send_and_ask(message: &Message) -> Option<Answer> {
    if let Ok(answer) = deliver(message) {
        // Even a failure to parse would allocate.
        return if answer.is_empty() { None } else { serde_json::from_slice(&answer).ok() };
    }
    // A closed standard error leaves nobody to tell.
    let _ = write!(std::io::stderr(), "{}", Plain(message));
    if message.finding().is_some_and(|diagnostic| diagnostic.severity() == Severity::Error) {
        HAS_UNDELIVERED_ERROR.store(true, Relaxed);
        launcher().inspect(|launcher| _ = launcher.mailboxes.undelivered.fetch_add(1, SeqCst));
    }
    None
}

fn deliver(message: &Message) -> Result<Vec<u8>, Unreachable> {
    let launcher = launcher().ok_or(Unreachable)?;
    let answer = sender::deliver(&launcher.mailboxes, message)?;
    if message.may_halt() && launcher.halted.load(SeqCst) {
        clsan_os::process::kill_self();
    }
    Ok(answer)
}

/// Whether this process had an error that no launcher received. Its exit status is then the only way to fail the run.
pub fn has_undelivered_error() -> bool {
    HAS_UNDELIVERED_ERROR.load(Relaxed)
}

fn count(slot: usize, count: u64) {
    launcher().filter(|_| count > 0).inspect(|launcher| launcher.counters().add(slot, count));
}

/// Counts one checked kernel launch.
pub fn count_launch() {
    count(counters::LAUNCHES, 1);
}

/// Counts accesses outside their allocation, which were dropped or gave zero.
pub fn count_dropped_accesses(accesses: u64) {
    count(counters::DROPPED, accesses);
}

/// Counts a child into which the driver was injected.
pub fn count_injection() {
    count(counters::INJECTIONS, 1);
}

/// Notes that the program has asked for a device's properties.
pub fn note_inquiry() {
    static WAS_COUNTED: AtomicBool = AtomicBool::new(false);
    if !WAS_COUNTED.load(Relaxed) {
        WAS_COUNTED.store(true, Relaxed);
        count(counters::INQUIRIES, 1);
    }
}

/// Counts a launch that `--kernels` left out.
pub fn count_skipped_launch() {
    count(counters::SKIPPED, 1);
}

/// The flag, shared by all processes of the run, that says that one of them has taken the capture.
pub fn capture_flag() -> &'static AtomicBool {
    static WITHOUT_LAUNCHER: AtomicBool = AtomicBool::new(false);
    launcher().map_or(&WITHOUT_LAUNCHER, |launcher| &launcher.captured)
}

/// Does some work that may take long, during which the launcher shows a progress line.
pub fn busy<T>(activity: Activity, name: &str, work: impl FnOnce() -> T) -> T {
    let Some(launcher) = launcher() else { return work() };
    let id = launcher.counters().begin(activity, name);
    let result = work();
    if launcher.counters().end(id) {
        ask(&Message::Idle);
    }
    result
}

/// Sends a finding. Keep the result to count its repeats cheaply.
pub fn report(diagnostic: Diagnostic) -> RepeatCounter {
    let diagnostic = Box::new(diagnostic);
    let Some(launcher) = launcher() else {
        send(&Message::Finding(diagnostic));
        return RepeatCounter(Repeats::NoLauncher);
    };
    let Some((slot, [counter])) = launcher.counters().claim(1) else {
        send_finding(Message::Finding(diagnostic.clone()));
        return RepeatCounter(Repeats::Resent(diagnostic));
    };
    send_finding(Message::Counted { diagnostic, slot });
    RepeatCounter(Repeats::Shared(counter))
}

/// Sends a finding. If a debugger is attached, it gets the text that the launcher showed, and stops for a new error.
fn send_finding(message: Message) {
    if !debugger::is_attached() {
        return send(&message);
    }
    let Some(Answer::Shown { text, stops }) = send_and_ask(&Message::FromDebuggee(message.into())) else {
        return;
    };
    debugger::log(&text);
    // Stopped in clsan's own work, the debugger would show none of the program's frames.
    if stops && OwnWork::is_under_way() {
        IS_STOP_POSTPONED.store(true, Relaxed);
    } else if stops {
        stop();
    }
}

static IS_STOP_POSTPONED: AtomicBool = AtomicBool::new(false);

/// Stops in the debugger for the errors that clsan's own threads have found. The program's threads call it.
#[inline]
pub fn stop_if_postponed() {
    if IS_STOP_POSTPONED.load(Relaxed) && IS_STOP_POSTPONED.swap(false, Relaxed) {
        stop();
    }
}

#[cold]
fn stop() {
    const WHY: &str = "clsan: stopped for the error above; the program can be continued\n";
    // The debugger may have detached, and a trap would then end the process.
    if debugger::is_attached() {
        debugger::log(WHY);
        // The stop itself says enough if nobody reads this.
        let _ = std::io::stderr().write_all(WHY.as_bytes());
        debugger::stop_here();
    }
}

static HAS_UNFINISHED: AtomicBool = AtomicBool::new(false);

/// Gives the launcher the running launch's findings so far, in case the process is killed. An empty list withdraws
/// them.
pub fn checkpoint(diagnostics: Vec<Diagnostic>) {
    if HAS_UNFINISHED.swap(!diagnostics.is_empty(), Relaxed) || !diagnostics.is_empty() {
        send(&Message::Unfinished { process: std::process::id(), diagnostics });
    }
}

/// The count of a finding that was already sent.
#[derive(Clone, Debug)]
pub struct RepeatCounter(Repeats);

#[derive(Clone, Debug)]
enum Repeats {
    Shared(&'static AtomicU64),
    /// The shared counters ran out.
    Resent(Box<Diagnostic>),
    NoLauncher,
}

impl RepeatCounter {
    pub fn add(&self, count: u64) {
        match &self.0 {
            Repeats::Shared(counter) => {
                counter.fetch_add(count, Relaxed);
            }
            Repeats::Resent(diagnostic) => {
                send(&Message::Finding(Box::new(Diagnostic { count, ..(**diagnostic).clone() })))
            }
            Repeats::NoLauncher => {}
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

/// Where the program defines the AdaptiveCpp kernel that has this symbol. The answer never changes.
pub fn kernel_source(symbol: &str, modules: Vec<Arc<str>>) -> Option<Location> {
    match ask(&Message::KernelSource { symbol: symbol.into(), modules })? {
        Answer::Place(place) => place,
        _ => None,
    }
}

/// The place in one of the user's files for a place in a program's text.
pub fn locate(at: Location) -> Option<Location> {
    match ask(&Message::Locate(at))? {
        Answer::Place(place) => place,
        _ => None,
    }
}

/// The text that `--use-sources` has for a program, if the user has changed any.
pub fn edit_of(source: ProgramSource) -> Option<ProgramSource> {
    match ask(&Message::Source(source))? {
        Answer::Edit(edit) => edit,
        _ => None,
    }
}

fn variables(question: &Message) -> Vec<Variable> {
    match ask(question) {
        Some(Answer::Variables(variables)) => variables,
        _ => Vec::new(),
    }
}

/// Whether the user's suppressions and filters leave no error among these. With no launcher there are none to apply.
pub fn all_suppressed(diagnostics: &[Diagnostic]) -> bool {
    ask(&Message::AnyError(diagnostics.to_vec())) == Some(Answer::AnyError(false))
}

pub(super) fn ask(question: &Message) -> Option<Answer> {
    serde_json::from_slice(&deliver(question).ok()?).ok()
}
