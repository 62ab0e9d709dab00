//! The text given for each option, and where it was given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::output::OutputName;

/// A later value for an option overrides an earlier one, except for [`Self::paths`], which returns them all.
#[derive(Default)]
pub struct Values {
    given: BTreeMap<&'static str, Vec<(OsString, String)>>,
    /// For each option whose last value came from a `clsan.toml` that was not named by `--config`, that file.
    found_in: BTreeMap<&'static str, PathBuf>,
}

impl Values {
    pub fn set(&mut self, option: &'static str, value: OsString, origin: String) {
        self.given.entry(option).or_default().push((value, origin));
        self.found_in.remove(option);
    }

    /// Records that every value set so far came from `config`.
    pub fn set_found_in(&mut self, config: &Path) {
        self.found_in = self.given.keys().map(|option| (*option, config.into())).collect();
    }

    fn last(&self, option: &str) -> Option<&(OsString, String)> {
        self.given.get(option)?.last()
    }

    pub fn text(&self, option: &str) -> Option<String> {
        self.last(option).map(|(value, _)| value.to_string_lossy().into_owned())
    }

    pub fn output(&self, option: &str) -> Option<OutputName> {
        Some(OutputName { pattern: self.last(option)?.0.clone().into(), found_in: self.found_in.get(option).cloned() })
    }

    pub fn paths(&self, option: &str) -> Vec<PathBuf> {
        self.given.get(option).into_iter().flatten().map(|(value, _)| value.into()).collect()
    }

    pub fn parse<T>(&self, option: &str, expected: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Error> {
        let parse =
            |text: String| read(text.trim()).ok_or_else(|| self.invalid(option, format!("expected {expected}")));
        self.text(option).map(parse).transpose()
    }

    pub fn invalid(&self, option: &str, reason: String) -> Error {
        let name = self.last(option).map(|(_, origin)| origin.clone()).unwrap_or_default();
        Error::Setting { name, value: self.text(option).unwrap_or_default(), reason }
    }
}
