//! `printf` conversions that are malformed or do not fit their argument.

use super::Text;
use crate::problem::kernel::{FormatDefect, FormatFault, PrintedType};
use crate::wording::counted;

pub fn text(conversion: &str, fault: &FormatFault) -> Text {
    match fault {
        FormatFault::Malformed { defect, fitting } => {
            Text::new(format!("`{conversion}` is not a conversion of `printf`")).label(rule(defect.0)).help(
                match &fitting.0 {
                    Some(fitting) => format!("print this argument with `{fitting}`"),
                    None => "write a conversion such as `%5d` or `%.2v4hlf`, or `%%` for a percent sign".into(),
                },
            )
        }
        FormatFault::NoArgument(count) => Text::new(format!("`printf` has no argument for `{conversion}`"))
            .label(format!("the format is followed by {}", counted(count.0 as u64, "argument")))
            .help("pass one argument for each conversion, and write `%%` for a percent sign"),
        FormatFault::WrongType { given, position, fitting } => {
            Text::new(format!("`printf` is given {} for `{conversion}`", a_type(given)))
                .label(format!("argument {} after the format", position.0))
                .note("a device may print other numbers, here and in the rest of the line")
                .help(format!("print it with `{}`, or convert it", fitting.0))
        }
        FormatFault::NotLiteral => {
            Text::new(format!("`printf` is given a string for `{conversion}` that is not a literal"))
                .label("many devices can print only the strings that the compiler has seen")
                .help("print the characters one by one with `%c`")
        }
    }
}

fn rule(defect: FormatDefect) -> &'static str {
    match defect {
        FormatDefect::PercentN => "OpenCL C has no `%n`",
        FormatDefect::NoLetter => "it does not end in a conversion letter",
        FormatDefect::Star => "OpenCL C takes no width or precision from an argument",
        FormatDefect::UnknownLength => "the length modifiers are `hh`, `h`, `hl` and `l`",
        FormatDefect::VectorOfNonNumbers => "only numbers are printed as vectors",
        FormatDefect::LengthOnNonNumber => "only numbers take a length modifier",
        FormatDefect::LaneCount => "a vector has 2, 3, 4, 8 or 16 lanes",
        FormatDefect::VectorWithoutLength => "a vector needs a length modifier",
        FormatDefect::HlOnScalar => "the length modifier `hl` is only for vectors",
        FormatDefect::HhOnFloat => "the length modifier `hh` is only for integers",
    }
}

fn a_type(given: &PrintedType) -> String {
    match given {
        PrintedType::Pointer => "a pointer".into(),
        PrintedType::Float => "a `float` or `double`".into(),
        PrintedType::Long => "a `long` or `size_t`".into(),
        PrintedType::Int => "an `int`".into(),
        PrintedType::Vector(element, lanes) => {
            format!("{} `{element}{lanes}`", if element == "int" { "an" } else { "a" })
        }
    }
}
