//! The manual page.

use std::io::{self, Write};

use clap_mangen::Man;
use clsan_diagnostic::Kind;
use roff::{Roff, bold, roman};

use super::command;
use crate::output::explain;

const FINAL_SECTIONS: &str = r#".SH "EXIT STATUS"
1, or the value of \fB\-\-error\-exitcode\fR, after an error finding; otherwise the program's own, or 128 + N for signal N.
125 when clsan could not do its job, 126 when the program cannot be run, and 127 when it was not found.
.SH ENVIRONMENT
Each option has a variable, such as \fBCLSAN_HALT_ON_ERROR\fR.
\fBCLSAN_CLANG\fR and \fBCLSAN_LLVM\fR choose the clang and the libLLVM, by path or major version.
\fBCLSAN_CACHE\fR names the directory for compiled kernels, or is \fBoff\fR.
Oclgrind's flags and variables are accepted too.
.SH FILES
The nearest \fIclsan.toml\fR, in the working directory or above it, holds options by their long names.
"#;

pub fn manual_page() -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    let mut command = command();
    command.build();
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    writeln!(page, ".SH SYNOPSIS\n.B clsan\n[OPTIONS] [\\-\\-] PROGRAM [ARGS]...\n.SH COMMANDS")?;
    for subcommand in command.get_subcommands_mut() {
        let usage = subcommand.render_usage().to_string();
        let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
        entry(&mut page, usage.trim_start_matches("Usage: "), &about)?;
    }
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH FINDINGS")?;
    for kind in Kind::ALL {
        entry(&mut page, &kind.to_string(), &explain::summary(kind))?;
    }
    page.extend(FINAL_SECTIONS.as_bytes());
    Ok(page)
}

fn entry(page: &mut Vec<u8>, term: &str, text: &str) -> io::Result<()> {
    write!(page, "{}", Roff::new().control("TP", []).text([bold(term)]).text([roman(text.replace('`', ""))]).to_roff())
}
