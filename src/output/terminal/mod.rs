//! The report as text, in the style of rustc's diagnostics or of MSBuild's, and the progress line.

pub mod finding;
mod log;
pub mod msbuild;
mod span;
mod summary;

use std::cell::Cell;
use std::fmt::Display;
use std::io::{IsTerminal, Write};

use annotate_snippets::Renderer;
use anstream::AutoStream;
use anstream::ColorChoice::{self, Always, AlwaysAnsi, Auto, Never};
use anstyle::{AnsiColor, Style};
use clsan_diagnostic::{Finding, Location, Report};
use clsan_os::{code_page, debugger};
use crossterm::cursor::{RestorePosition, SavePosition};
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType, DisableLineWrap, EnableLineWrap};
pub use log::Log;
pub use span::split_at_highlight;
pub use summary::{checked_text, found_text};

const ERASE: Clear = Clear(ClearType::UntilNewLine);

/// The values of `--color`.
pub const COLOURS: [(&str, ColorChoice); 3] = [("auto", Auto), ("always", Always), ("never", Never)];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// MSBuild's while MSBuild reads the text, and otherwise [`Self::Text`].
    #[default]
    Auto,
    Text,
    MsBuild,
}

/// The values of `--format`.
pub const FORMATS: [(&str, Format); 3] = [("auto", Format::Auto), ("text", Format::Text), ("msbuild", Format::MsBuild)];

/// Writes to standard error or to a log, and to the launcher's own debugger.
pub struct Printer {
    log: Option<Log>,
    coloured: bool,
    /// Whether standard error leads to MSBuild.
    is_read_by_msbuild: bool,
    in_msbuild_format: bool,
    on_terminal: bool,
    progress_is_shown: Cell<bool>,
}

impl Printer {
    pub fn new(colour: ColorChoice, log: Option<Log>) -> Self {
        let stderr = std::io::stderr();
        // This turns on escape sequences in a Windows console. Where that fails, only colours can be shown.
        let has_escapes = AutoStream::always(std::io::stderr()).current_choice() == AlwaysAnsi;
        let on_terminal =
            stderr.is_terminal() && has_escapes && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let coloured = colour == Always || colour == Auto && log.is_none() && AutoStream::choice(&stderr) != Never;
        let is_read_by_msbuild = !stderr.is_terminal() && msbuild::is_running_us();
        let in_msbuild_format = is_read_by_msbuild && log.is_none();
        Self { log, coloured, is_read_by_msbuild, in_msbuild_format, on_terminal, progress_is_shown: false.into() }
    }

    pub fn in_format(self, format: Format) -> Self {
        let in_msbuild_format = format == Format::MsBuild || format == Format::Auto && self.in_msbuild_format;
        Self { in_msbuild_format, ..self }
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
            self.to_terminal(&String::from_utf8_lossy(&line));
        }
    }

    pub fn clear_progress(&self) {
        if self.progress_is_shown.take() {
            self.to_terminal(&ERASE.to_string());
        }
    }

    pub fn remark(&self, text: &str) {
        self.comment(&format!("clsan: {}\n", printable(text)));
    }

    pub fn finding(&self, finding: &Finding) {
        let renderer = if self.coloured { Renderer::styled() } else { Renderer::plain() };
        self.print(&match self.in_msbuild_format {
            true => msbuild::render(finding),
            false => format!("{}\n\n", finding::render(finding, &renderer)),
        });
        to_debugger(|| msbuild::render(finding));
    }

    /// Lists the repeats of a finding that differ from the one that was printed.
    pub fn repeats(&self, finding: &Finding, variations: &[String]) {
        self.comment(&summary::repeats(finding, variations));
    }

    pub fn kernels(&self, report: &Report) {
        self.comment(&summary::kernels(report));
    }

    /// `counts_grew` says that some finding has happened again since it was printed.
    pub fn summary(&self, report: &Report, counts_grew: bool) {
        self.comment(&summary::render(report, counts_grew, |colour| self.style(colour)));
    }

    pub fn failure(&self, error: &impl Display) {
        let style = self.style(AnsiColor::BrightRed);
        let error = printable(&error.to_string());
        // In this form the reason reaches Visual Studio's Error List.
        let canonical = || format!("clsan: error: {}\n", msbuild::one_line(&error));
        self.print(&if self.in_msbuild_format { canonical() } else { format!("{style}clsan:{style:#} {error}\n") });
        to_debugger(canonical);
    }

    fn style(&self, colour: AnsiColor) -> Style {
        if self.coloured && !self.in_msbuild_format { colour.on_default().bold() } else { Style::new() }
    }

    /// Prints what is not a finding.
    fn comment(&self, text: &str) {
        self.print(&if self.in_msbuild_format { msbuild::inert(text) } else { text.into() });
        to_debugger(|| anstream::adapter::strip_str(text).to_string());
    }

    fn print(&self, text: &str) {
        self.clear_progress();
        // Text that cannot be written to the log goes to the terminal.
        if self.log.as_ref().is_none_or(|log| log.write(text).is_err()) {
            self.to_terminal(text);
        }
    }

    fn to_terminal(&self, text: &str) {
        let bytes = if self.is_read_by_msbuild { code_page::encode_oem(text) } else { text.into() };
        // A single write is not interleaved with the program's output. If it fails, the exit status still shows an error.
        let _ = AutoStream::always(std::io::stderr()).write_all(&bytes);
    }
}

/// Visual Studio's Output window shows this text, and not standard error.
fn to_debugger(text: impl FnOnce() -> String) {
    if debugger::is_attached() {
        debugger::log(&text());
    }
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
