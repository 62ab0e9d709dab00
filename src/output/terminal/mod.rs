//! The report as text, in the style of rustc's diagnostics, and the progress line.

pub mod finding;
mod log;
mod span;
mod summary;

use std::cell::Cell;
use std::fmt::Display;
use std::io::{IsTerminal, Write};

use annotate_snippets::Renderer;
use anstream::AutoStream;
use anstream::ColorChoice::{self, Always, Auto, Never};
use anstyle::{AnsiColor, Style};
use clsan_diagnostic::{Finding, Location, Report};
use crossterm::cursor::{RestorePosition, SavePosition};
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType, DisableLineWrap, EnableLineWrap};
pub use log::Log;
pub use span::split_at_highlight;
pub use summary::{checked_text, found_text};

const ERASE: Clear = Clear(ClearType::UntilNewLine);

/// The values of `--color`.
pub const COLOURS: [(&str, ColorChoice); 3] = [("auto", Auto), ("always", Always), ("never", Never)];

/// Writes to standard error, or to a log.
pub struct Printer {
    log: Option<Log>,
    coloured: bool,
    on_terminal: bool,
    progress_is_shown: Cell<bool>,
}

impl Printer {
    pub fn new(colour: ColorChoice, log: Option<Log>) -> Self {
        let stderr = std::io::stderr();
        let on_terminal = stderr.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let coloured = colour == Always || colour == Auto && log.is_none() && AutoStream::choice(&stderr) != Never;
        Self { log, coloured, on_terminal, progress_is_shown: false.into() }
    }

    /// Empties the log of an earlier run, now that this one has begun.
    pub fn start_log(&self) {
        // A failure shows at the first write.
        let _ = self.log.as_ref().map(Log::start);
    }

    pub fn shows_progress(&self) -> bool {
        self.on_terminal
    }

    /// Draws after the cursor and puts the cursor back, so a line that the program has begun is left whole.
    pub fn show_progress(&self, text: &str) {
        if self.on_terminal && clsan_os::process::is_foreground() {
            let text = printable(text).replace('\n', " ");
            self.progress_is_shown.set(true);
            let mut line = Vec::new();
            let shown = Print(format!("[clsan: {text}]"));
            // Writing to memory cannot fail.
            let _ =
                crossterm::queue!(line, SavePosition, DisableLineWrap, shown, ERASE, EnableLineWrap, RestorePosition);
            to_terminal(&String::from_utf8_lossy(&line));
        }
    }

    pub fn clear_progress(&self) {
        if self.progress_is_shown.take() {
            to_terminal(&ERASE.to_string());
        }
    }

    pub fn remark(&self, text: &str) {
        self.print(&format!("clsan: {text}\n"));
    }

    pub fn finding(&self, finding: &Finding) {
        let renderer = if self.coloured { Renderer::styled() } else { Renderer::plain() };
        self.print(&format!("{}\n\n", finding::render(finding, &renderer)));
    }

    /// Lists the repeats of a finding that differ from the one that was printed.
    pub fn repeats(&self, finding: &Finding, variations: &[String]) {
        self.print(&summary::repeats(finding, variations));
    }

    /// `counts_grew` says that some finding has happened again since it was printed.
    pub fn summary(&self, report: &Report, counts_grew: bool) {
        self.print(&summary::render(report, counts_grew, |colour| self.style(colour)));
    }

    pub fn failure(&self, error: &impl Display) {
        let style = self.style(AnsiColor::BrightRed);
        self.print(&format!("{style}clsan:{style:#} {}\n", printable(&error.to_string())));
    }

    fn style(&self, colour: AnsiColor) -> Style {
        if self.coloured { colour.on_default().bold() } else { Style::new() }
    }

    fn print(&self, text: &str) {
        self.clear_progress();
        // Text that cannot be written to the log goes to the terminal.
        if self.log.as_ref().is_none_or(|log| log.write(text).is_err()) {
            to_terminal(text);
        }
    }
}

fn to_terminal(text: &str) {
    // A single write is not interleaved with the program's output. If it fails, the exit status still shows an error.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// `main.c:14`, or the module and offset that stand in for it.
pub fn place(location: &Location) -> String {
    match (location.line, &location.function) {
        (0, Some(function)) => format!("{} (in `{function}`)", location.file),
        (0, None) => location.file.clone(),
        (line, _) => format!("{}:{line}", location.file),
    }
}

/// `1 error`, `2 errors`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// Replaces control and bidirectional override characters, since names and source come from the checked program.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if c.is_control() && c != '\n' && c != '\t' || reorders(c) { '\u{fffd}' } else { c }).collect()
}
