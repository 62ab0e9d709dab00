//! Places in a kernel's source and in the host program.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::source::TextId;

/// A place in source text. Lines and columns count from 1; 0 means unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    #[serde(default)]
    pub column: u32,
    pub function: Option<String>,
    /// The whole line, where its text can be had.
    pub source: Option<String>,
    /// For a place in OpenCL C, the text that was compiled. The launcher finds the file that it came from, and removes this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextId>,
}

/// A host code address, in a form that outlives the process.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The path of the executable or library.
    pub module: Arc<str>,
    /// An address inside the call instruction, less the module's load bias.
    pub offset: u64,
}

impl Frame {
    /// A frame of an interpreted program. No path holds a NUL, so it cannot be taken for a module.
    pub fn script(file: &str, function: &str, line: u32) -> Self {
        Self { module: format!("{file}\0{function}").into(), offset: line.into() }
    }

    pub fn is_script(&self) -> bool {
        self.module.contains('\0')
    }

    /// The place of a frame made by [`Self::script`].
    pub fn as_script(&self) -> Option<Location> {
        let (file, function) = self.module.split_once('\0')?;
        let line = self.offset.try_into().ok()?;
        Some(Location {
            file: file.into(),
            line,
            function: (!function.is_empty()).then(|| function.into()),
            ..Location::default()
        })
    }
}

/// A host call stack, innermost frame first. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack(pub Arc<[Frame]>);

/// Where something happened.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Site {
    Source(Location),
    /// The launcher turns this into the first line that the user wrote.
    Host(Stack),
}

impl Site {
    pub fn host_stack(&self) -> Option<&Stack> {
        if let Self::Host(stack) = self { Some(stack) } else { None }
    }
}

impl From<Location> for Site {
    fn from(location: Location) -> Self {
        Self::Source(location)
    }
}

impl From<Stack> for Site {
    fn from(stack: Stack) -> Self {
        Self::Host(stack)
    }
}
