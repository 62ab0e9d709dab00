//! Unwritten values and undefined arithmetic.

use clsan_diagnostic::{Diagnostic, Kind};

use clsan_ir::{Binary, SourceLocId, Type, VariableId};
use clsan_passes::{Decision, SiteKind};

use super::objects::{path_within, unnamed};
use super::{DiagnosticContext, counted};
use super::{UninitSource, UninitUse};
use crate::exec::Backing;

fn integer_name(ty: Type, signed: bool) -> String {
    let name = match ty.bits() {
        ..=8 => "char",
        16 => "short",
        32 => "int",
        _ => "long",
    };
    format!("`{}{name}`", if signed { "" } else { "u" })
}

impl DiagnosticContext<'_> {
    fn consequence(&self, how: UninitUse) -> String {
        match how {
            UninitUse::Decides(Decision::Branch) => "decides a branch".into(),
            UninitUse::Decides(Decision::Address) => "decides an address".into(),
            UninitUse::Decides(Decision::Divisor) => "is used as a divisor".into(),
            UninitUse::Decides(Decision::Coordinate) => "is used as an image coordinate".into(),
            UninitUse::Decides(Decision::Extent) => "decides what a group function or a copy works on".into(),
            UninitUse::Decides(Decision::Output) => "is printed".into(),
            UninitUse::StoredIn(object) => format!("is stored in {}", self.name(object)),
        }
    }

    pub(super) fn uninit(&self, loc: SourceLocId, source: &UninitSource, how: UninitUse) -> Diagnostic {
        let begin = |from: &str| {
            self.begin(
                Kind::Uninitialized,
                loc,
                format!("an uninitialized value from {from} {}", self.consequence(how)),
            )
        };
        match *source {
            UninitSource::Variable { variable, .. }
                if let Some(function) = self.variable(VariableId(variable)).name.strip_suffix("()") =>
            {
                begin(&format!("a call of `{function}`"))
                    .related(
                        "this function can end without a `return`",
                        self.site(self.variable(VariableId(variable)).loc),
                    )
                    .help(format!("return a value on every path through `{function}`"))
            }
            UninitSource::SpareLane => begin("the unused lane of a vector")
                .help("a vector of three has no fourth value; set that lane before using it"),
            UninitSource::Variable { variable, offset } => {
                let id = VariableId(variable);
                let variable = self.variable(VariableId(variable));
                let part = variable.layout.as_ref().map_or(String::new(), |layout| path_within(layout, offset));
                let name = if variable.name.is_empty() {
                    unnamed(variable).into()
                } else {
                    format!("`{}{part}`", variable.name)
                };
                let help = format!("give {name} a value where it is declared, or on every path that leads here");
                self.describe_variable(begin(&name).help(help), id)
            }
            UninitSource::Memory { object, offset, ref run, read_at } => {
                let target = &self.targets[object];
                let name = self.name(object);
                let part = self.path(object, offset).unwrap_or_else(|| format!("byte {offset} of {name}"));
                let diagnostic = match how {
                    UninitUse::StoredIn(to) if to == object => {
                        self.begin(Kind::Uninitialized, loc, format!("an uninitialized value in {name} is updated"))
                    }
                    _ => begin(&name),
                };
                let mut diagnostic = diagnostic.label(format!("{part} was never written"));
                let read_at = read_at.map(|site| self.run.code.loc(site));
                if let Some(read_at) = read_at.filter(|&read_at| self.run.line(read_at) != self.run.line(loc)) {
                    diagnostic = diagnostic.related("read here", self.site(read_at));
                }
                let diagnostic = match target.backing {
                    Backing::Device(_) if *run == (0..target.size) => diagnostic
                        .note(format!("none of the {} of {name} were written", counted(target.size, "byte")))
                        .help(format!("new memory is not cleared; fill or write {name} before this launch")),
                    Backing::Device(_) => diagnostic
                        .note(format!("bytes {} to {} of {name} were never written", run.start, run.end - 1))
                        .help(if run.start > 0 && target.size.is_multiple_of(run.start) && self.element(object).is_some_and(|element| element.size * run.start == target.size) {
                            format!("only the first {} bytes were written, which is the number of elements; sizes are in bytes", run.start)
                        } else {
                            format!("write that part of {name} too, or keep the kernel from reading it")
                        }),
                    Backing::Local(_) => diagnostic.help(format!(
                        "local memory is not cleared for a group; write every element of {name} that is read, then call a barrier"
                    )),
                    _ => diagnostic.help(format!("give {name} a value where it is declared, or write every part that is read")),
                };
                self.describe(diagnostic, object)
            }
        }
    }

    /// The result of the conversion or division at `site` is undefined, and was used.
    pub fn undefined_result(&self, loc: SourceLocId, site: u32, used_at: SourceLocId, how: UninitUse) -> Diagnostic {
        let diagnostic = match self.run.code.site(site).kind {
            SiteKind::Quotient { op, ty, by_zero } => {
                let operands = if by_zero { [0, 0] } else { [1 << (ty.bits() - 1), ty.mask()] };
                self.bad_operands(loc, op, ty, operands)
            }
            SiteKind::Conversion { to, signed } => self.conversion(loc, &integer_name(to, signed), how),
            ref other => unreachable!("an undefined result comes from the site {other:?}"),
        };
        if self.run.line(used_at) == self.run.line(loc) {
            diagnostic
        } else {
            diagnostic.related("used here", self.site(used_at))
        }
    }

    fn conversion(&self, loc: SourceLocId, target: &str, how: UninitUse) -> Diagnostic {
        let message = format!(
            "a float that is NaN or out of range is converted to {target}, and the result {}",
            self.consequence(how)
        );
        self.begin(Kind::UndefinedArithmetic, loc, message)
            .note("devices give different results for such a conversion")
            .help(format!("clamp the value first, or use `convert_{}_sat`", target.trim_matches('`')))
    }

    pub fn bad_operands(&self, loc: SourceLocId, op: Binary, ty: Type, operands: [u64; 2]) -> Diagnostic {
        let signed = matches!(op, Binary::SDiv | Binary::SRem | Binary::SMul24);
        let [a, b] =
            operands.map(|bits| if signed { ty.signed(bits).to_string() } else { (bits & ty.mask()).to_string() });
        let (what, sign) =
            if matches!(op, Binary::SRem | Binary::URem) { ("remainder", '%') } else { ("division", '/') };
        if !op.is_division() {
            return self
                .begin(Kind::UndefinedArithmetic, loc, "an operand of `mul24` or `mad24` does not fit in 24 bits")
                .label(format!("{a} times {b}"))
                .note("some devices drop the upper bits, and others use them")
                .help("multiply with `*`");
        }
        if b == "0" {
            self.begin(Kind::DivisionByZero, loc, format!("integer {what} by zero"))
                .label("the divisor is 0")
                .note("a GPU gives an arbitrary result, and a CPU may kill the program")
                .help("test the divisor first, and decide what the result should be when it is 0")
        } else {
            self.begin(
                Kind::UndefinedArithmetic,
                loc,
                format!("the {what} of the least {} by -1 overflows", integer_name(ty, true)),
            )
            .label(format!("{a} {sign} {b}"))
            .note("devices give different results, and a CPU may kill the program")
            .help("treat this case apart, or divide in a wider type")
        }
    }
}
