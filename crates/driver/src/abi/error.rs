//! Failed calls: the error code that the program gets, and the finding that its author gets.

use clsan_diagnostic::problem::host::{ApiError, ArgumentInfo, HostProblem, ObjectKind, Subject};
use clsan_diagnostic::{Detail, Diagnostic, Kind};
use clsan_runtime::checks::crash;
use clsan_runtime::{Call, findings};

pub type Result<T = ()> = std::result::Result<T, Error>;

/// An error code of one API, with its name for findings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Code {
    pub number: i32,
    pub name: &'static str,
}

/// Why a call fails. The code that all APIs share cannot name their error codes, so each API translates its causes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Code(Code),
    NullPointer,
    InvalidPointer,
    NullHandle(ObjectKind),
    InvalidHandle(ObjectKind),
    /// clsan itself failed, and has reported that.
    Internal,
}

/// Makes an [`Error`] from the name of its code and, in the syntax of `format!`, the rule that was broken. Each API
/// defines the `code!` that looks the name up.
macro_rules! error {
    ($code:ident, $($reason:tt)*) => {
        $crate::abi::error::Error::new(code!($code), format!($($reason)*))
    };
}

/// Returns an error unless a rule holds. The reason is formatted only on failure.
macro_rules! ensure {
    ($rule:expr, $($error:tt)*) => {
        let holds: bool = $rule;
        if !holds {
            return Err(error!($($error)*));
        }
    };
}

pub struct Error(Box<Details>);

struct Details {
    cause: Cause,
    reason: String,
    /// `None` when there is to be no finding.
    kind: Option<Kind>,
    help: Option<String>,
    argument: Option<ArgumentInfo>,
    subject: Option<Subject>,
}

impl Error {
    #[cold]
    pub fn new(cause: Cause, reason: String) -> Self {
        Self(Box::new(Details { cause, reason, kind: Some(Kind::ApiError), help: None, argument: None, subject: None }))
    }

    /// Makes no finding, because correct programs provoke this failure or because it is reported elsewhere.
    pub fn quiet(mut self) -> Self {
        self.0.kind = None;
        self
    }

    pub fn cause(&self) -> Cause {
        self.0.cause
    }

    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    pub fn kind(mut self, kind: Kind) -> Self {
        self.0.kind = Some(kind);
        self
    }

    /// Replaces the code, for a call that has its own for this error.
    pub fn recode(mut self, cause: Cause) -> Self {
        self.0.cause = cause;
        self
    }

    pub fn about(mut self, subject: Subject) -> Self {
        self.0.subject = Some(subject);
        self
    }

    /// Makes this an `argument-mismatch` of a kernel's argument.
    pub fn mismatch(mut self, argument: ArgumentInfo) -> Self {
        self.0.argument = Some(argument);
        self.kind(Kind::ArgumentMismatch)
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Reports an error that real drivers accept, so the call continues.
    pub fn tolerate(self, call: Call) {
        self.send(call, None);
    }

    /// Reports that the call fails with a code.
    pub(super) fn report(self, call: Call, code: Code) {
        crash::note_failure(call, code.name);
        self.send(call, Some(code.name));
    }

    fn send(self, call: Call, code: Option<&str>) {
        let Details { kind: Some(kind), reason, help, argument, subject, .. } = *self.0 else { return };
        let (kernel, index) = argument.as_ref().map(|argument| (argument.kernel.clone(), argument.index)).unzip();
        let error = ApiError {
            kind,
            call: call.name.into(),
            code: code.map(Into::into),
            reason,
            help: Detail(help),
            argument: Detail(argument),
            subject: Detail(subject),
        };
        let diagnostic = findings::diagnostic(call.stack, HostProblem::Api(Box::new(error)));
        findings::send(Diagnostic { kernel, argument: index, ..diagnostic });
    }
}
