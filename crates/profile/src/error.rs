//! Why a profile cannot be used.

use clsan_os::files::input::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    #[error("it is neither a file nor one of {choices}{hint}")]
    Unknown { choices: String, hint: String },
    #[error("cannot read the file: {0}")]
    Read(#[from] ReadError),
    #[error("the file is empty")]
    Empty,
    #[error("the file is not JSON; write it with `clinfo --json`")]
    NotJson,
    #[error("the file ends too early, at line {0}")]
    CutShort(usize),
    #[error("the file is not valid JSON: {0}")]
    Syntax(serde_json::Error),
    #[error("the file has no list of `{0}`; write it with `clinfo --json`")]
    NoList(&'static str),
    #[error("the file lists no device")]
    NoDevice,
    #[error("no device in the file has `{wanted}` in its name; there are {}", .known.join(", "))]
    NoSuchDevice { wanted: String, known: Vec<String> },
    #[error("the device in the file has no `{0}`")]
    Missing(&'static str),
    #[error("`{query}` in the file is {found}, and should be {expected}")]
    WrongType { query: String, found: String, expected: &'static str },
    #[error("`clsan` in the file: {0}")]
    Traits(String),
    #[error("the device's answers take more than {0} bytes")]
    TooLong(usize),
}
