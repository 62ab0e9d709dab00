//! The sentences of one finding, and the builder that wording functions use.

use crate::{RelatedLabel, Site};

/// A finding in words. Its sites are still raw, because only the launcher can turn a host stack into source lines.
#[derive(Clone, Debug, Default)]
pub struct Text {
    /// The first line, which suppressions match.
    pub message: String,
    /// Shown under the faulting line.
    pub label: Option<String>,
    pub related: Vec<Related>,
    pub notes: Vec<Note>,
    /// The first parts of the help, which name places. [`Self::whole_help`] joins them with the rest.
    pub help_parts: Vec<Note>,
    pub help: Option<String>,
    /// The note that says which memory the finding is about. Repeats that are about other memory are listed by it.
    pub memory_note: Option<usize>,
}

/// Another place that takes part in a finding, shown with its source line.
#[derive(Clone, Debug)]
pub struct Related {
    pub label: RelatedLabel,
    pub site: Site,
}

/// One line of facts. With a site it reads `{text} at main.c:14{tail}`.
#[derive(Clone, Debug, Default)]
pub struct Note {
    pub text: String,
    pub site: Option<Site>,
    pub tail: String,
}

impl Text {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(super) fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    pub(super) fn related(mut self, label: impl Into<String>, site: &(impl Into<Site> + Clone)) -> Self {
        self.related.push(Related { label: RelatedLabel::Other(label.into()), site: site.clone().into() });
        self
    }

    pub(super) fn caller(mut self, site: &(impl Into<Site> + Clone)) -> Self {
        self.related.push(Related { label: RelatedLabel::Caller, site: site.clone().into() });
        self
    }

    pub(super) fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(Note { text: text.into(), site: None, tail: String::new() });
        self
    }

    /// Adds a note that reads `{text} at main.c:14{tail}`.
    pub(super) fn note_at(mut self, text: impl Into<String>, site: &(impl Into<Site> + Clone), tail: &str) -> Self {
        self.notes.push(Note { text: text.into(), site: Some(site.clone().into()), tail: tail.into() });
        self
    }

    /// Adds a note that reads `{text} {verb} at main.c:14`, or only `{text}` if there is no site.
    pub(super) fn note_origin(self, text: String, verb: &str, site: &Option<impl Into<Site> + Clone>) -> Self {
        match site {
            Some(site) => self.note_at(format!("{text} {verb}"), site, ""),
            None => self.note(text),
        }
    }

    /// Marks the last note as the one that says which memory the finding is about.
    pub(super) fn about_memory(self) -> Self {
        Self { memory_note: self.notes.len().checked_sub(1), ..self }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), help_parts: Vec::new(), ..self }
    }

    /// `name` gives the text for a site.
    pub fn whole_help(&self, mut name: impl FnMut(&Site) -> String) -> Option<String> {
        let mut whole = String::new();
        for Note { text, site, tail } in &self.help_parts {
            let at = site.as_ref().map(|site| format!(" at {}", name(site))).unwrap_or_default();
            whole.extend([text, &at, tail].map(String::as_str));
        }
        Some(whole + self.help.as_ref()?)
    }

    /// Applies `add` if there is a `fact`.
    pub(super) fn with<T>(self, fact: Option<T>, add: impl FnOnce(Self, T) -> Self) -> Self {
        match fact {
            Some(fact) => add(self, fact),
            None => self,
        }
    }

    /// The sites that the text refers to.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.related.iter().map(|related| &related.site).chain(self.notes.iter().flat_map(|note| &note.site))
    }
}
