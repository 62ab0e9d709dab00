//! The options that decide what a launch finds. A capture carries them, so that its replay finds the same.

use std::collections::BTreeMap;

use clsan_ipc::settings::variable;
use clsan_ipc::{Message, Settings};

use crate::replay::ReplayError;

const CARRIED: [&str; 5] = ["checks", "strict", "kernel-timeout", "max-work-group-size", "local-memory"];

/// The text of each option that was given, by its long name.
pub type Options = BTreeMap<String, String>;

fn given(option: &str) -> Option<String> {
    std::env::var(variable(option)).ok()
}

pub fn of_this_run() -> Options {
    CARRIED.into_iter().filter_map(|option| Some((option.into(), given(option)?))).collect()
}

/// The settings for a replay, in which the user's options override the saved ones.
pub fn apply(saved: &Options) -> Result<Settings, ReplayError> {
    let carried = |option: &str| saved.get(option).filter(|_| CARRIED.contains(&option) && given(option).is_none());
    let settings = Settings::read(|option| carried(option).cloned().or_else(|| given(option)))
        .map_err(|bad| ReplayError::Invalid(format!("it is damaged: for --{}, {}", bad.option, bad.reason)))?;
    let flags: Vec<_> = CARRIED.iter().filter_map(|option| Some(format!("--{option}={}", carried(option)?))).collect();
    if !flags.is_empty() {
        clsan_ipc::send(&Message::Notice(format!("the launch ran as it was captured, with `{}`", flags.join(" "))));
    }
    Ok(settings)
}
