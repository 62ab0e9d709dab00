//! Turns the messages of all processes into one report, with one finding for each cause.

mod coverage;
mod crash;
mod finding_set;
mod resolve;

use std::collections::{BTreeMap, HashSet};
use std::process::ExitStatus;
use std::rc::Rc;

use clsan_diagnostic::{Diagnostic, Finding, KernelStatistics, Kind, Report, Severity, Stack};
#[cfg(driver)]
use clsan_ipc::Counters;
use clsan_ipc::{Answer, Crash, KernelLayouts, Message, Settings};
#[cfg(driver)]
use clsan_os::child;
use clsan_os::{library, signal};
pub use finding_set::FindingSet;
use resolve::Resolver;

use crate::cli::Options;
use crate::layout::{HostType, LayoutCheck};
use crate::output::{Printer, for_debugger};
use crate::policy::{self, Candidate, GroupKey, LikelyCause};
use crate::programs::SourceDirectories;
use crate::symbolize::{Module, frame_filter};

#[cfg(driver)]
const NOTHING_LAUNCHED: &str = "the program looked at the device and launched nothing; if it takes only some vendors' \
    devices, choose one with `--imitate nvidia`, `amd`, `intel`, `apple`, `adreno` or `mali`";

pub struct Collector<'a> {
    pub findings: FindingSet<'a>,
    /// Why the file to replay was refused.
    pub refusal: Option<String>,
    settings: &'a Settings,
    resolver: Resolver,
    layouts: LayoutCheck,
    probes: coverage::Probes,
    /// Shared counters, each with the finding that it counts.
    slots: Vec<(usize, usize)>,
    /// Shared counters, each with the name of the kernel whose launches they count.
    kernel_slots: Vec<(usize, String)>,
    /// By process: the findings of a launch that has not ended.
    unfinished: BTreeMap<u32, Vec<Diagnostic>>,
    /// The last crash that the program's own handler may yet survive.
    handled_crash: Option<Crash>,
    fatal_signals: Vec<i32>,
    /// The errors at which a debugger has stopped.
    stopped_for: HashSet<GroupKey>,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a Options, printer: &'a Printer) -> Self {
        let mut findings = FindingSet::new(options, printer);
        let settings = &options.settings;
        if !settings.checks.has_all() {
            findings.notice(format!("not every check ran, because of `--checks {}`", settings.checks));
        }
        Self {
            findings,
            refusal: None,
            settings,
            resolver: Resolver::new(),
            layouts: LayoutCheck::default(),
            probes: coverage::Probes::default(),
            slots: Vec::new(),
            kernel_slots: Vec::new(),
            unfinished: BTreeMap::new(),
            handled_crash: None,
            fatal_signals: Vec::new(),
            stopped_for: HashSet::new(),
        }
    }

    pub fn set_source_directories(&mut self, directories: SourceDirectories) {
        self.resolver.programs.directories = directories;
    }

    /// Whether `--halt-on-error` has seen an error.
    pub fn has_halted(&self) -> bool {
        self.settings.halt_on_error && self.findings.summary.errors > 0
    }

    /// Returns the answer, if the message is a question.
    pub fn receive(&mut self, message: Message) -> Option<Answer> {
        match message {
            _ if self.has_halted() => {}
            Message::Finding(diagnostic) => {
                self.add(*diagnostic);
            }
            Message::Counted { diagnostic, slot } => {
                let index = self.add(*diagnostic);
                self.slots.extend(index.map(|index| (slot, index)));
            }
            Message::CountedKernel { name, slot } => self.kernel_slots.push((slot, name)),
            Message::Kernel(addition) => self.findings.summary.kernels.push(addition),
            Message::Unfinished { process, diagnostics } => drop(self.unfinished.insert(process, diagnostics)),
            Message::Source(source) => return Some(Answer::Edit(self.resolver.programs.directories.exchange(source))),
            Message::Built(texts) => self.resolver.programs.add(texts),
            Message::Probes { program, probes } => self.probes.add(program, probes),
            Message::Reached { program, probes } => self.probes.mark_reached(program, &probes),
            Message::Layouts(kernel) if self.settings.checks.reports(Kind::LayoutMismatch) => {
                let modules: Vec<_> = kernel.modules.iter().filter_map(|path| self.users_module(path)).collect();
                let types: Vec<_> = modules.iter().flat_map(|module| HostType::all_in(module)).collect();
                let options = library::debug_options(kernel.modules.first().map_or("", |program| program));
                let unknown =
                    types.is_empty().then(|| format!("the host's debug information ({options}) holds no structs"));
                self.compare_layouts(&kernel, &types, unknown.as_deref());
            }
            Message::Layouts(_) | Message::Idle => {}
            Message::Crash(crash) if crash.handled => self.handled_crash = Some(crash),
            Message::Crash(crash) => self.crashed(crash),
            Message::Notice(text) => self.findings.notice(text),
            Message::Remark(text) => self.findings.printer.remark(&text),
            Message::FromDebuggee(finding) => {
                let known = self.findings.shown().count();
                self.receive(*finding);
                let new: Vec<_> = self.findings.shown().skip(known).cloned().collect();
                let stops =
                    new.iter().any(|new| new.severity == Severity::Error && self.stopped_for.insert(GroupKey::of(new)));
                return Some(Answer::Shown { text: new.iter().map(for_debugger).collect(), stops });
            }
            Message::ShouldStop(diagnostic) => {
                let finding = self.candidate(*diagnostic).map(|candidate| candidate.finding);
                let key =
                    finding.filter(|finding| self.findings.would_be_error(finding)).map(|error| GroupKey::of(&error));
                return Some(Answer::AnyError(key.is_some_and(|key| self.stopped_for.insert(key))));
            }
            Message::Refusal(reason) => self.refusal = Some(reason),
            Message::StaticVariable(at) => {
                let module = self.users_module(&at.module);
                let variable = module.and_then(|module| module.static_variable(at.offset));
                return Some(Answer::Variables(variable.into_iter().collect()));
            }
            Message::FrameVariables(at) => {
                let module = self.users_module(&at.module);
                let variables = module.map(|module| module.frame_variables(at.offset));
                return Some(Answer::Variables(variables.unwrap_or_default()));
            }
            Message::KernelSource { symbol, modules } => {
                let place = modules.iter().find_map(|path| self.users_module(path)?.kernel_source(&symbol));
                return Some(Answer::Place(place));
            }
            Message::Locate(at) => {
                return Some(Answer::Place(self.resolver.programs.locate(&at, &mut self.resolver.modules)));
            }
            Message::AnyError(diagnostics) => {
                let candidates: Vec<_> =
                    diagnostics.into_iter().filter_map(|diagnostic| self.candidate(diagnostic)).collect();
                let is_error = |candidate: &Candidate| self.findings.would_be_error(&candidate.finding);
                return Some(Answer::AnyError(candidates.iter().any(is_error)));
            }
        }
        None
    }

    fn users_module(&mut self, path: &str) -> Option<Rc<Module>> {
        if frame_filter::is_runtime(path) { None } else { self.resolver.modules.open(path) }
    }

    /// `unknown` says why there are no host types at all.
    pub fn compare_layouts(&mut self, kernel: &KernelLayouts, types: &[HostType], unknown: Option<&str>) {
        let (diagnostics, unmatched) = self.layouts.check(kernel, types);
        for diagnostic in diagnostics {
            self.add(diagnostic);
        }
        for name in unmatched {
            self.findings.notice(match unknown {
                Some(reason) => format!("struct layouts were not compared: {reason}"),
                None => format!("the layout of `{name}` was not compared: no host type was found to match it"),
            });
        }
    }

    #[cfg(driver)]
    fn program_ended(&mut self, status: ExitStatus) {
        // The signal need not be the handled one, since a handler often ends in `abort`. A shell turns it into a status.
        let signal = child::signal_in_shell_status(status).filter(|&signal| crash::is_crash(signal));
        if let Some(crash) = self.handled_crash.take().filter(|_| signal.is_some() && self.fatal_signals.is_empty()) {
            self.crashed(crash);
            return;
        }
        match child::fatal_signal(status) {
            _ if self.has_halted() => {}
            Some(signal) if self.fatal_signals.iter().any(|&reported| signal::ends_in(reported, signal)) => {}
            Some(signal) if crash::is_crash(signal) => {
                self.add(crash::of_program(signal, Stack::default(), None));
            }
            Some(signal) => self.findings.notice(format!("the program was ended by {}", signal::name(signal))),
            None => {}
        }
    }

    fn crashed(&mut self, crash: Crash) {
        // When the handler of a fault gives up and dies, the fault is the cause.
        let earlier = self.handled_crash.take().filter(|earlier| crash::led_to(earlier, &crash));
        self.fatal_signals.push(crash.signal);
        let diagnostic = crash::diagnostic(earlier.unwrap_or(crash), &mut self.resolver);
        self.add(diagnostic);
    }

    /// Returns the index of the finding that counts the diagnostic.
    pub fn add(&mut self, diagnostic: Diagnostic) -> Option<usize> {
        let candidate = self.candidate(diagnostic)?;
        self.findings.add(candidate)
    }

    /// `None` when the user's options leave it out, or a library does it on purpose.
    fn candidate(&mut self, mut diagnostic: Diagnostic) -> Option<Candidate> {
        if !policy::is_selected(self.settings, &diagnostic)
            || policy::libraries::is_intended(&diagnostic, &mut self.resolver.modules)
        {
            return None;
        }
        let causes = std::mem::take(&mut diagnostic.follows_from).into_iter().map(|cause| {
            let is_selected = policy::is_selected(self.settings, &cause);
            LikelyCause { finding: self.finding(cause).0, is_selected }
        });
        let causes = causes.collect();
        let repeat_of = diagnostic.take_originals().into_iter().map(|first| self.finding(first).0).collect();
        let stops_launch = diagnostic.stops_launch;
        let (finding, memory) = self.finding(diagnostic);
        (!policy::libraries::is_bit_cast(&finding)).then_some(Candidate {
            finding,
            causes,
            repeat_of,
            memory,
            stops_launch,
        })
    }

    /// Also returns the note that describes the memory concerned.
    fn finding(&mut self, mut diagnostic: Diagnostic) -> (Finding, Option<String>) {
        diagnostic.layout_cause = self.layouts.cause_of(&diagnostic);
        let text = resolve::word(&mut diagnostic);
        let memory = text.memory_note.map(|index| self.resolver.memory(&text.notes[index]));
        (self.resolver.finding(diagnostic, text), memory)
    }

    #[cfg(driver)]
    pub fn finish_run(mut self, status: ExitStatus, counters: Counters) -> Report {
        if self.has_halted() {
            self.findings.notice("the program was stopped at its first error, by `--halt-on-error`".into());
        }
        for diagnostic in std::mem::take(&mut self.unfinished).into_values().flatten() {
            self.add(Diagnostic { is_unfinished: true, ..diagnostic });
        }
        self.program_ended(status);
        let coverage = std::mem::take(&mut self.probes).into_coverage(&mut self.resolver);
        for notice in self.resolver.modules.notices().into_iter().chain(self.resolver.programs.notices()) {
            self.findings.notice(notice);
        }
        for (slot, index) in self.slots {
            self.findings.count(index, counters.get(slot));
        }
        let counted = self.kernel_slots.into_iter().map(|(slot, name)| counters.kernel(name, slot));
        let summary = &mut self.findings.summary;
        summary.kernels = KernelStatistics::merge(counted.chain(std::mem::take(&mut summary.kernels)));
        if summary.kernels.is_empty() && summary.errors == 0 && counters.was_device_examined() {
            self.findings.notice(NOTHING_LAUNCHED.into());
        }
        self.findings.summary.launches = counters.launches();
        self.findings.summary.dropped = Some(counters.dropped_accesses()).filter(|count| *count > 0);
        self.findings.summary.unchecked = Some(counters.skipped_launches()).filter(|count| *count > 0);
        Report { coverage, ..self.findings.finish() }
    }
}
