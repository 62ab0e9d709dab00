//! A `printf` conversion that does not fit its argument.

use clsan_diagnostic::{Diagnostic, Kind};
use clsan_ir::SourceLocId;

use super::{DiagnosticContext, counted};
use crate::printf::{Mismatch, Problem};

impl DiagnosticContext<'_> {
    pub fn format_mismatch(&self, loc: SourceLocId, Mismatch { conversion, problem, .. }: &Mismatch) -> Diagnostic {
        let begin = |message: String| self.begin(Kind::FormatMismatch, loc, message);
        match problem {
            Problem::Malformed(reason, fitting) => {
                begin(format!("`{conversion}` is not a conversion of `printf`")).label(*reason).help(match fitting {
                    Some(fitting) => format!("print this argument with `{fitting}`"),
                    None => "write a conversion such as `%5d` or `%.2v4hlf`, or `%%` for a percent sign".into(),
                })
            }
            Problem::NoArgument(count) => begin(format!("`printf` has no argument for `{conversion}`"))
                .label(format!("the format is followed by {}", counted(*count as u64, "argument")))
                .help("pass one argument for each conversion, and write `%%` for a percent sign"),
            Problem::WrongType { position, given, fitting } => {
                begin(format!("`printf` is given {given} for `{conversion}`"))
                    .label(format!("argument {position} after the format"))
                    .note("a device may print other numbers, here and in the rest of the line")
                    .help(format!("print it with `{fitting}`, or convert it"))
            }
            Problem::NotLiteral => {
                begin(format!("`printf` is given a string for `{conversion}` that is not a literal"))
                    .label("many devices can print only the strings that the compiler has seen")
                    .help("print the characters one by one with `%c`")
            }
        }
    }
}
