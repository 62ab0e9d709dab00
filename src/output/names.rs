//! `%p` and its like in the names of reports, so that many runs of one command line keep theirs apart.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::Error;

/// Any other `%` stands for itself.
pub fn expand(pattern: &Path) -> Result<PathBuf, Error> {
    let mut name = OsString::new();
    let mut rest = pattern.as_os_str().as_bytes();
    while !rest.is_empty() {
        let closing = rest.iter().position(|byte| *byte == b'}');
        let (text, length): (OsString, _) = match (rest, closing) {
            ([b'%', b'%', ..], _) => ("%".into(), 2),
            ([b'%', b'p', ..], _) => (std::process::id().to_string().into(), 2),
            ([b'%', b'h', ..], _) => (nix::unistd::gethostname().unwrap_or_default(), 2),
            ([b'%', b'q', b'{', ..], Some(closing)) => {
                let variable = OsStr::from_bytes(&rest[3..closing]);
                let Some(value) = std::env::var_os(variable) else {
                    let pattern = pattern.display();
                    let variable = variable.display();
                    return Err(Error::Usage(format!("{pattern} needs the variable {variable}, which is not set")));
                };
                (value, closing + 1)
            }
            _ => (OsStr::from_bytes(&rest[..1]).into(), 1),
        };
        name.push(text);
        rest = &rest[length..];
    }
    Ok(name.into())
}

/// The pattern that stands for just this path.
pub fn literal(path: &Path) -> PathBuf {
    let parts: Vec<_> = path.as_os_str().as_bytes().split(|byte| *byte == b'%').collect();
    OsStr::from_bytes(&parts.join(&b"%%"[..])).into()
}

#[test]
fn only_known_marks_are_replaced() {
    let expanded = |pattern: &str| expand(pattern.as_ref()).map(|path| path.display().to_string()).ok();
    assert_eq!(expanded("é-%p.json"), Some(format!("é-{}.json", std::process::id())));
    assert_eq!(expanded("100%/%%p%q{CARGO_PKG_NAME}%q{"), Some("100%/%pclsan%q{".into()));
    assert_eq!(expanded("%q{NO_SUCH_VARIABLE}"), None);
}
