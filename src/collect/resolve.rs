//! Turns a diagnostic into a finding: words it, and resolves each site to a place in the user's source.

use std::collections::BTreeSet;

use clsan_diagnostic::problem::kernel::Execution;
use clsan_diagnostic::wording::{self, Dialect, Note, Text};
use clsan_diagnostic::{
    Diagnostic, Finding, Interface, Kind, Location, Problem, RelatedLabel, RelatedPlace, Site, Stack, VariableValue,
};
use clsan_os::library;

use crate::output::place;
use crate::programs::Programs;
use crate::symbolize::sources::{Sources, is_saved_source};
use crate::symbolize::{Modules, frame_filter, stacks};

/// Words a diagnostic in SYCL's or OpenMP's names if any of its host stacks passes through such a runtime, which may also
/// move its site, and otherwise in those of the API that the program called.
pub fn word(diagnostic: &mut Diagnostic) -> Text {
    // Only wording knows which of a problem's stacks are shown, and all dialects show the same.
    let dialect = if diagnostic.interface == Interface::LevelZero { &wording::LEVEL_ZERO } else { &wording::OPENCL };
    let text = wording::text(diagnostic, dialect);
    let stacks = text.sites().chain([&diagnostic.site]).filter_map(Site::host_stack);
    // A kernel may use memory that the other runtime allocated, so its launch comes first.
    let Some(dialect) = diagnostic.launch.iter().chain(stacks).find_map(runtime_dialect) else { return text };
    // A library's kernel, or one without lines, is known to the user by its `submit` or its `target` directive.
    let mut is_at_submit = false;
    if let (Site::Source(at), Some(launch)) = (&diagnostic.site, &diagnostic.launch)
        && (at.line == 0 || !library::is_users_source(&at.file))
    {
        is_at_submit = true;
        diagnostic.library_place = Some(at.clone()).filter(|at| at.line != 0);
        diagnostic.site = Site::Host(launch.clone());
    }
    let mut text = wording::text(diagnostic, dialect);
    text.related.retain(|related| !(is_at_submit && matches!(&related.site, Site::Source(at) if at.line == 0)));
    text
}

fn runtime_dialect(stack: &Stack) -> Option<&'static Dialect> {
    let sycl = frame_filter::is_through_sycl(stack).then_some(&wording::SYCL);
    sycl.or(frame_filter::is_through_openmp(stack).then_some(&wording::OPENMP))
}

pub struct Resolver {
    pub modules: Modules,
    pub sources: Sources,
    pub programs: Programs,
    /// The modules without source lines on the stacks of the finding being resolved.
    lacking_lines: BTreeSet<String>,
}

impl Resolver {
    pub fn new() -> Self {
        Self {
            modules: Modules::default(),
            sources: Sources::new(),
            programs: Programs::default(),
            lacking_lines: BTreeSet::new(),
        }
    }

    /// A site's place, followed on the host by its callers.
    fn places(&mut self, site: &Site) -> Vec<Location> {
        let places = match site {
            Site::Source(location) if location.file.is_empty() => Vec::new(),
            Site::Source(at) => vec![self.programs.locate(at, &mut self.modules).unwrap_or_else(|| at.clone())],
            Site::Host(stack) => {
                let users = stacks::users_frames(stack, &mut self.modules);
                self.lacking_lines.extend(users.lacks_lines);
                users.frames
            }
        };
        places.into_iter().map(|location| self.sources.complete(location)).collect()
    }

    /// A site as it is known without regard to where a program's text came from, or to installed packages.
    fn aliases(&mut self, site: &Site) -> Vec<Location> {
        let places = match site {
            // Trying an edit must not bring back what is suppressed in the file that it stands for.
            Site::Source(at) if is_saved_source(&at.file) => self.programs.origin(at, &mut self.modules),
            Site::Source(at) => at.text.map(|_| at.clone()),
            Site::Host(stack) => stacks::users_frames(stack, &mut self.modules).outside_package,
        };
        places.into_iter().map(|location| self.sources.complete(location)).collect()
    }

    pub fn finding(&mut self, diagnostic: Diagnostic, text: Text) -> Finding {
        self.lacking_lines.clear();
        let launch = diagnostic.launch.clone().map(Site::Host).filter(|launch| *launch != diagnostic.site);
        let launch_places = launch.as_ref().map(|launch| self.places(launch)).unwrap_or_default();
        let users_launch = launch.as_ref().and_then(|launch| self.aliases(launch).pop());
        self.sources.launched_at(users_launch.as_ref().or(launch_places.first()));
        let places = self.places(&diagnostic.site);
        let mut aliases = self.aliases(&diagnostic.site);
        aliases.retain(|alias| places.first().is_some_and(|at| (&at.file, &at.source) != (&alias.file, &alias.source)));

        let mut related = self.related(diagnostic.kind, &text, &places);
        related.extend(with_caller(RelatedLabel::Other("launched here".into()), launch_places.clone(), true));
        let notes = self.notes(diagnostic.kind, &text, &places, launch.filter(|_| !launch_places.is_empty()));
        let help = text.whole_help(|site| self.places(site).first().map_or("an unknown place".into(), place));
        let is_on_host = matches!(diagnostic.site, Site::Host(_)) && !places.is_empty();
        let severity = diagnostic.severity();
        let execution = if let Problem::Kernel(_, _, execution) = &diagnostic.problem { Some(execution) } else { None };
        let work_items = execution.and_then(|execution| execution.work_items.clone());
        Finding {
            libraries: libraries(&diagnostic),
            folded: Vec::new(),
            kind: diagnostic.kind,
            severity,
            count: diagnostic.count,
            message: text.message,
            location: places.first().cloned(),
            aliases,
            label: text.label,
            related,
            notes,
            help,
            kernel: diagnostic.kernel,
            work_item: execution.map(|execution| execution.range.in_source_order(&execution.first.global)),
            work_items_failed: work_items.is_some().then_some(diagnostic.count),
            work_items,
            accesses: execution.and_then(|execution| execution.accesses.clone()),
            values: execution.map(|execution| values(execution)).unwrap_or_default(),
            stack: if is_on_host { places } else { launch_places },
        }
    }

    /// `places` holds the faulting line and its callers.
    fn related(&mut self, kind: Kind, text: &Text, places: &[Location]) -> Vec<RelatedPlace> {
        let mut related = Vec::new();
        // The faulting call often sits in a wrapper, and then the mistake is in its caller.
        for (depth, caller) in places.iter().enumerate().skip(1).take(3) {
            let minor = depth > 1 || kind == Kind::HostCrash;
            related.push(RelatedPlace { label: RelatedLabel::Caller, location: caller.clone(), minor });
        }
        for other in &text.related {
            let places = self.places(&other.site);
            let label = match &other.label {
                RelatedLabel::Other(label) => RelatedLabel::Other(format!("{label}{}", called_from(&places))),
                RelatedLabel::Caller => RelatedLabel::Caller,
            };
            related.extend(with_caller(label, places, false));
        }
        related
    }

    fn notes(&mut self, kind: Kind, text: &Text, places: &[Location], launch: Option<Site>) -> Vec<String> {
        let mut notes: Vec<_> = text.notes.iter().map(|note| self.note(note)).collect();
        let further: Vec<_> = places.iter().skip(2).take(4).map(place).collect();
        // A crash lists its whole stack.
        if !further.is_empty() && kind != Kind::HostCrash {
            notes.push(format!("reached from {}", further.join(", from ")));
        }
        if let Some(launch) = launch.filter(|launch| !text.sites().any(|site| site == launch)) {
            notes.push(self.note(&Note { text: "launched".into(), site: Some(launch), tail: String::new() }));
        }
        let hint = |module: &String| {
            let options = library::debug_options(module);
            format!("`{module}` has no debug information; build it with {options} to see source lines")
        };
        notes.extend(self.lacking_lines.iter().map(hint));
        notes
    }

    /// A note on where memory was created. Without source lines that place is often a wrapper that creates all
    /// buffers, so its callers are added to tell them apart.
    pub fn memory(&mut self, note: &Note) -> String {
        const CALLERS: usize = 2;
        let text = self.note(note);
        let Some(Site::Host(stack)) = &note.site else { return text };
        let frames = stacks::resolve(stack, &mut self.modules);
        if frames.iter().any(|frame| !frame.is_runtime() && frame.location.line > 0) {
            return text;
        }
        let callers = frames.iter().filter(|frame| !frame.is_runtime()).skip(1).take(CALLERS);
        callers.fold(text, |text, caller| format!("{text}, from {}", place(&caller.location)))
    }

    fn note(&mut self, Note { text, site, tail }: &Note) -> String {
        let Some(places) = site.as_ref().map(|site| self.places(site)) else { return format!("{text}{tail}") };
        let at = places.first().map_or("an unknown place".into(), place);
        format!("{text} at {at}{}{tail}", called_from(&places))
    }
}

fn values(execution: &Execution) -> Vec<VariableValue> {
    let of_other = execution.other_values.iter().flat_map(|(item, values)| {
        let id = execution.range.in_source_order(&item.global);
        values.iter().map(move |value| VariableValue { work_item: Some(id.clone()), ..value.clone() })
    });
    execution.values.iter().cloned().chain(of_other).collect()
}

fn libraries(diagnostic: &Diagnostic) -> Vec<String> {
    let frames = diagnostic.site.host_stack().into_iter().chain(&diagnostic.launch).flat_map(|stack| stack.0.iter());
    let modules = frames.filter(|frame| frame.as_script().is_none() && !frame_filter::is_opencl(&frame.module));
    let names: BTreeSet<_> = modules.map(|frame| library::file_name(&frame.module)).collect();
    names.into_iter().map(String::from).collect()
}

fn called_from(places: &[Location]) -> String {
    places.get(1).map(|caller| format!(" (called from {})", place(caller))).unwrap_or_default()
}

fn with_caller(label: RelatedLabel, places: Vec<Location>, minor: bool) -> impl Iterator<Item = RelatedPlace> {
    let roles = [(label, minor), (RelatedLabel::Other("which was called from here".into()), true)];
    roles.into_iter().zip(places).map(|((label, minor), location)| RelatedPlace { label, location, minor })
}
