//! Messages as plain lines, for a process that has no launcher to tell.

use std::fmt::{self, Display, Formatter};

use clsan_diagnostic::wording::{self, Note};
use clsan_diagnostic::{Diagnostic, Site, Stack};
use clsan_os::library::is_opencl;

use crate::Message;

pub(super) struct Plain<'a, T>(pub &'a T);

impl Display for Plain<'_, Message> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            Message::Finding(diagnostic) | Message::Counted { diagnostic, .. } if diagnostic.repeat_of.is_some() => {
                Ok(())
            }
            Message::Finding(diagnostic) | Message::Counted { diagnostic, .. } => Plain(&**diagnostic).fmt(f),
            Message::Crash(crash) if crash.handled => Ok(()),
            Message::Crash(crash) => {
                // Windows' exception codes have their top bit set, and are known in hexadecimal.
                match crash.signal {
                    code @ ..0 => write!(f, "clsan: error[host-crash]: exception {code:#X}")?,
                    signal => write!(f, "clsan: error[host-crash]: signal {signal}")?,
                }
                writeln!(f, " in {}", Plain(&crash.stack))?;
                wording::host::crash_notes(&crash.clues, &wording::OPENCL)
                    .iter()
                    .try_for_each(|note| Plain(note).fmt(f))
            }
            Message::FromDebuggee(message) => Plain(&**message).fmt(f),
            Message::Notice(text) | Message::Refusal(text) | Message::Remark(text) => writeln!(f, "clsan: {text}"),
            Message::Unfinished { .. }
            | Message::Source(_)
            | Message::Built(_)
            | Message::Probes { .. }
            | Message::Reached { .. }
            | Message::CountedKernel { .. }
            | Message::Kernel(_)
            | Message::Layouts(_)
            | Message::Idle
            | Message::StaticVariable(_)
            | Message::FrameVariables(_)
            | Message::KernelSource { .. }
            | Message::Locate(_)
            | Message::AnyError(_)
            | Message::ShouldStop(_) => Ok(()),
        }
    }
}

impl Display for Plain<'_, Diagnostic> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let diagnostic = self.0;
        let text = wording::text(diagnostic, &wording::OPENCL);
        writeln!(f, "clsan: {}[{}]: {}", diagnostic.severity(), diagnostic.kind, text.message)?;
        writeln!(f, "  --> {}", Plain(&diagnostic.site))?;
        text.label.iter().try_for_each(|label| writeln!(f, "   = {label}"))?;
        text.related.iter().try_for_each(|other| writeln!(f, "   = {}: {}", other.label, Plain(&other.site)))?;
        text.notes.iter().try_for_each(|note| Plain(note).fmt(f))?;
        text.whole_help(|site| Plain(site).to_string()).iter().try_for_each(|help| writeln!(f, "help: {help}"))
    }
}

impl Display for Plain<'_, Note> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Note { text, site, tail } = self.0;
        match site {
            Some(site) => writeln!(f, "   = {text} at {}{tail}", Plain(site)),
            None => writeln!(f, "   = {text}{tail}"),
        }
    }
}

impl Display for Plain<'_, Site> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            Site::Source(location) => write!(f, "{}:{}", location.file, location.line),
            Site::Host(stack) => Plain(stack).fmt(f),
        }
    }
}

impl Display for Plain<'_, Stack> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0.0.iter().find(|frame| !is_opencl(&frame.module)) {
            Some(frame) => write!(f, "{}+{:#x}", frame.module, frame.offset),
            None => f.write_str("an unknown place"),
        }
    }
}
