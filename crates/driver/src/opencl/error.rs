//! Failed calls: the code for the program, and the finding for its author.

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_runtime::checks::crash;
use clsan_runtime::{Call, findings};
use opencl_sys::cl_int;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// An error code, with its name for findings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Code {
    pub number: cl_int,
    pub name: &'static str,
}

macro_rules! code {
    ($code:ident) => {
        $crate::opencl::error::Code { number: opencl_sys::$code, name: stringify!($code) }
    };
}

/// An error code by its name, and the broken rule in the manner of `format!`.
macro_rules! error {
    ($code:ident, $($reason:tt)*) => {
        $crate::opencl::error::Error::new(code!($code), format!($($reason)*))
    };
}

/// Fails unless a rule holds.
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
    code: Code,
    reason: String,
    /// `None` when there is to be no finding.
    kind: Option<Kind>,
    additions: Vec<Box<dyn FnOnce(Diagnostic) -> Diagnostic>>,
}

impl Error {
    #[cold]
    pub fn new(code: Code, reason: String) -> Self {
        Self(Box::new(Details { code, reason, kind: Some(Kind::ApiError), additions: Vec::new() }))
    }

    /// For a failure that correct programs provoke, or one that is reported elsewhere.
    pub fn quiet(mut self) -> Self {
        self.0.kind = None;
        self
    }

    pub fn code(&self) -> Code {
        self.0.code
    }

    pub fn kind(mut self, kind: Kind) -> Self {
        self.0.kind = Some(kind);
        self
    }

    /// Returns another code, for the calls that have their own for this mistake.
    pub fn recode(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    pub fn with(mut self, addition: impl FnOnce(Diagnostic) -> Diagnostic + 'static) -> Self {
        self.0.additions.push(Box::new(addition));
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        let help = help.into();
        self.with(|diagnostic| diagnostic.help(help))
    }

    /// Reports a mistake that real drivers do not refuse, so the call goes on.
    pub fn tolerate(self, call: Call) {
        let Details { reason, kind, additions, .. } = *self.0;
        let Some(diagnostic) = kind.map(|kind| Diagnostic::new(kind, call.site(), reason)) else { return };
        findings::report(additions.into_iter().fold(diagnostic, |diagnostic, add| add(diagnostic)));
    }

    pub fn report(self, call: Call) -> cl_int {
        let Details { code: Code { number, name }, reason, kind, additions } = *self.0;
        crash::note_failure(call, name);
        let diagnostic = match kind {
            None => return number,
            Some(Kind::ApiError) => {
                Diagnostic::new(Kind::ApiError, call.site(), format!("`{}` fails with {name}: {reason}", call.name))
            }
            Some(kind) => Diagnostic::new(kind, call.site(), reason).note(format!("`{}` fails with {name}", call.name)),
        };
        findings::report(additions.into_iter().fold(diagnostic, |diagnostic, add| add(diagnostic)));
        number
    }
}
