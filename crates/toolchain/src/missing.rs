//! Why a tool cannot be used, and the command that installs it.

use std::fmt::{
    Display, Formatter, {self},
};
use std::path::PathBuf;

use crate::OLDEST;
use crate::search::Tool;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing {
    pub(crate) tool: Tool,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    NotInstalled,
    TooOld(u32, PathBuf),
    NoSuchVersion(u32),
    NoSuchFile(PathBuf),
    Unrecognised(PathBuf),
}

impl Display for Missing {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let tool = if self.tool == Tool::Clang { "clang" } else { "libLLVM" };
        let variable = self.tool.variable();
        match &self.cause {
            Cause::NotInstalled => write!(f, "no {tool} was found"),
            Cause::TooOld(major, path) => write!(f, "{} is version {major}", path.display()),
            Cause::NoSuchVersion(major) => write!(f, "{variable} asks for version {major}, which is not installed"),
            Cause::NoSuchFile(path) => write!(f, "{variable} names {}, which is not a file", path.display()),
            Cause::Unrecognised(path) => write!(f, "{variable} names {}, which is not {tool}", path.display()),
        }?;
        write!(f, "; clsan needs {tool} {OLDEST} or newer: run `{}`, or point {variable} at one", install_command())
    }
}

impl std::error::Error for Missing {}

/// The command that installs clang and LLVM on this system.
pub fn install_command() -> &'static str {
    command_for(&std::fs::read_to_string("/etc/os-release").unwrap_or_default())
}

fn command_for(os_release: &str) -> &'static str {
    let names = os_release.lines().filter(|line| line.starts_with("ID") || line.contains("CODENAME="));
    let words: Vec<&str> = names.flat_map(|line| line.split(['=', '"', ' '])).collect();
    let known = [
        // On these two, plain `clang` is version 14.
        ("bookworm", "sudo apt install clang-19"),
        ("jammy", "sudo apt install clang-15"),
        ("fedora", "sudo dnf install clang llvm-libs"),
        ("arch", "sudo pacman -S clang llvm-libs"),
        ("suse", "sudo zypper install clang"),
    ];
    known.iter().find(|(name, _)| words.contains(name)).map_or("sudo apt install clang", |(_, command)| command)
}

#[test]
fn the_command_fits_the_distribution() {
    assert_eq!(command_for("ID=ubuntu\nVERSION_CODENAME=jammy\n"), "sudo apt install clang-15");
    assert_eq!(command_for("ID=ubuntu\nVERSION_CODENAME=noble\n"), "sudo apt install clang");
    assert_eq!(command_for("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n"), "sudo dnf install clang llvm-libs");
}
