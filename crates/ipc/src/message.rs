//! What a checked process tells the launcher, and what it asks.

use std::sync::Arc;

use clsan_diagnostic::coverage::Probe;
use clsan_diagnostic::problem::host::CrashClue;
use clsan_diagnostic::{
    Diagnostic, Frame, KernelStatistics, Layout, Location, NumberType, ProgramSource, SourceText, Stack,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    Finding(Box<Diagnostic>),
    /// A finding whose repeats are added up in the shared counter `slot`.
    Counted {
        diagnostic: Box<Diagnostic>,
        slot: usize,
    },
    /// What a launch that is still running has found. It replaces the process's last such message, and counts only
    /// if none follows it.
    Unfinished {
        process: u32,
        diagnostics: Vec<Diagnostic>,
    },
    /// A kernel whose launches are added up in the shared counters from `slot` on.
    CountedKernel {
        name: String,
        slot: usize,
    },
    /// What is to be added to a kernel's statistics, beside its shared counters.
    Kernel(KernelStatistics),
    /// Asks for the user's edit of a program that is about to be built, and lets the launcher save its text.
    Source(ProgramSource),
    /// Sent for each build, before any finding that has a place in it.
    Built(BuiltTexts),
    /// For `--coverage`: a program that was linked, and the indices of the probes that it has reached so far.
    Probes {
        program: u64,
        probes: Vec<Probe>,
    },
    Reached {
        program: u64,
        probes: Vec<u32>,
    },
    /// Sent before a kernel's first launch.
    Layouts(KernelLayouts),
    /// The process is about to die of a signal.
    Crash(Crash),
    /// A sentence for the summary, about a check that could not run.
    Notice(String),
    /// Why a file cannot be replayed. It ends the run as a failure of clsan's.
    Refusal(String),
    /// Asks for the progress line to be cleared, before the program prints again.
    Idle,
    /// Asks for the static variable at an address, given as a module and an offset. The answer has at most one.
    StaticVariable(Frame),
    /// Asks for the variables that lie in a stack frame while it is stopped at this call.
    FrameVariables(Frame),
    /// Asks where the host code in these modules defines the AdaptiveCpp kernel that has this symbol.
    KernelSource {
        symbol: String,
        modules: Vec<Arc<str>>,
    },
    /// Asks for the place in a file that a debugger should show for a place in a program's text.
    Locate(Location),
    /// Asks whether any of these would be an error in the report, after suppressions and filters.
    AnyError(Vec<Diagnostic>),
    /// A sentence to print at once.
    Remark(String),
    /// A finding from a process that has a debugger. The answer is [`Answer::Shown`].
    FromDebuggee(Box<Message>),
    /// Asks whether this finding of a running kernel is an error at which no debugger has stopped yet.
    ShouldStop(Box<Diagnostic>),
}

/// What the launcher sends back, when a message is a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Variables(Vec<Variable>),
    Place(Option<Location>),
    Edit(Option<ProgramSource>),
    AnyError(bool),
    /// The finding's text for a debugger, which is empty unless it is new, and whether to stop there.
    Shown {
        text: String,
        stops: bool,
    },
}

impl Message {
    #[cfg(driver)]
    pub(super) fn finding(&self) -> Option<&Diagnostic> {
        match self {
            Self::Finding(diagnostic) | Self::Counted { diagnostic, .. } => Some(diagnostic),
            Self::FromDebuggee(message) => message.finding(),
            _ => None,
        }
    }

    /// Whether `--halt-on-error` kills its sender. A process that has crashed must die of its own signal.
    pub fn may_halt(&self) -> bool {
        !matches!(self, Self::Crash(_))
    }
}

/// The texts of a build, and the clues to the files that they came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltTexts {
    pub texts: Vec<SourceText>,
    pub process: u32,
    /// The process's working directory.
    pub directory: String,
    /// The calls that created and built the program.
    pub calls: Vec<Stack>,
    /// The files that the process has opened since its previous build.
    pub opened: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelLayouts {
    pub kernel: String,
    pub location: Location,
    /// Only those whose type is, or points to, a struct or union need be listed.
    pub parameters: Vec<ParameterLayout>,
    pub launch: Stack,
    /// The product of the global sizes, or 0 when there is no launch yet.
    pub work_items: u64,
    /// The paths of the executable and its libraries.
    pub modules: Vec<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParameterLayout {
    pub index: u32,
    pub name: String,
    pub location: Location,
    /// The type of a value, or the type that a pointer points to.
    pub layout: Arc<Layout>,
    pub passed: Passed,
}

/// What the host gave for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passed {
    /// This many bytes by value.
    Value(u64),
    /// A buffer or SVM block of this many bytes.
    Memory(u64),
    /// This many bytes of local memory.
    Local(u64),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crash {
    pub signal: i32,
    /// The address that faulted, for the signals that have one.
    pub address: Option<u64>,
    /// Starts at the faulting instruction.
    pub stack: Stack,
    pub clues: Vec<CrashClue>,
    /// The program's own handler runs next, so this counts only if the program then dies.
    pub handled: bool,
    /// The thread was running clsan's code, a compiler's or a kernel's, and none of the program's.
    pub internal: bool,
}

/// A variable of the host program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// It starts at `base + offset`.
    pub base: Base,
    pub offset: i64,
    pub size: u64,
    pub declared: Option<Location>,
    pub parts: Vec<TypedPart>,
}

/// Bytes of a [`Variable`] that hold numbers of one type, or a pointer to such.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypedPart {
    /// What follows the variable's name, such as `.weights`.
    pub path: String,
    pub offset: u64,
    pub size: u64,
    pub number: NumberType,
    pub is_pointer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Base {
    /// The module's load bias.
    Module,
    /// The frame's canonical frame address: its caller's stack pointer at the call.
    CallFrame,
    /// The frame's own stack pointer at the call that it is stopped in.
    StackPointer,
    /// The frame-pointer register in this frame.
    FramePointer,
}
