//! The text given for each option, and where it was given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::error::Error;

/// A later value for an option overrides an earlier one, except that lists add up.
#[derive(Default)]
pub struct Values(BTreeMap<&'static str, Vec<(OsString, String)>>);

impl Values {
    pub fn set(&mut self, option: &'static str, value: OsString, origin: String) {
        self.0.entry(option).or_default().push((value, origin));
    }

    fn last(&self, option: &str) -> Option<&(OsString, String)> {
        self.0.get(option)?.last()
    }

    pub fn text(&self, option: &str) -> Option<String> {
        self.last(option).map(|(value, _)| value.to_string_lossy().into_owned())
    }

    pub fn path(&self, option: &str) -> Option<PathBuf> {
        self.last(option).map(|(value, _)| value.into())
    }

    pub fn paths(&self, option: &str) -> Vec<PathBuf> {
        self.0.get(option).into_iter().flatten().map(|(value, _)| value.into()).collect()
    }

    pub fn parse<T>(&self, option: &str, expected: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Error> {
        let parse = |text: String| read(text.trim()).ok_or_else(|| self.blame(option, format!("expected {expected}")));
        self.text(option).map(parse).transpose()
    }

    pub fn blame(&self, option: &str, reason: String) -> Error {
        let name = self.last(option).map(|(_, origin)| origin.clone()).unwrap_or_default();
        Error::Setting { name, value: self.text(option).unwrap_or_default(), reason }
    }
}
