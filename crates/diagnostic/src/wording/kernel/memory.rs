//! How findings name memory and its parts.

use std::fmt::{self, Display, Formatter};

use super::{Context, Text, tuple};
use crate::Shape;
use crate::problem::kernel::{Binding, MemoryKind, MemoryObject, ObjectName, Part, RegionKind};
use crate::wording::bytes;

impl Display for ObjectName {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Source(name) => write!(f, "`{name}`"),
            Self::Argument(index) => write!(f, "argument {index}"),
            Self::Temporary => f.write_str("a temporary"),
            Self::Constant => f.write_str("a constant"),
            Self::Vector => f.write_str("a `simd` vector"),
            Self::SharedLocalMemory => f.write_str("shared local memory"),
            Self::BehindPointerIn(name) => write!(f, "the memory behind a pointer in `{name}`"),
            Self::Mapped => f.write_str("mapped data"),
            Self::Unnamed(kind) => f.write_str(a_noun(*kind)),
        }
    }
}

impl Display for Part {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => write!(f, "`{path}`"),
            Self::Pixel(at, image) => write!(f, "pixel {} of {image}", tuple(at)),
            Self::Byte(offset, name) => write!(f, "byte {offset} of {name}"),
        }
    }
}

fn a_noun(kind: MemoryKind) -> &'static str {
    match kind {
        MemoryKind::Region(RegionKind::Buffer) => "a buffer",
        MemoryKind::Region(RegionKind::SubBuffer) => "a sub-buffer",
        MemoryKind::Region(RegionKind::Image) => "an image",
        MemoryKind::Region(RegionKind::Usm) => "a USM block",
        MemoryKind::Region(RegionKind::Svm) => "a shared allocation",
        MemoryKind::Local => "local memory",
        MemoryKind::Value => "a value",
        MemoryKind::Other => "memory",
    }
}

impl Context<'_> {
    /// Adds a note on what the object is, how large, and where it was made.
    pub fn describe(self, text: Text, object: &MemoryObject) -> Text {
        let name = &object.name;
        let range = &self.execution.range;
        let has_name = matches!(name, ObjectName::Source(_));
        if let (Some(clause), Some(created)) = (&object.clause, &object.created) {
            return text.note_clause(clause, created).about_memory();
        }
        let subject = match &object.binding {
            Binding::Variable { size, .. } if !has_name => {
                return text.note(format!("it is {name} of {}", bytes(*size)));
            }
            Binding::Variable { space, size, declared } => {
                let is_array = object.layout().is_some_and(|layout| matches!(layout.shape, Shape::Array { .. }));
                let noun = if is_array { "array" } else { "variable" };
                let note = format!("{name} is a {space} {noun} of {}", bytes(*size));
                return text.note_origin(note, "declared", declared);
            }
            // The compilers of SYCL and OpenMP choose the arguments, so their numbers mean nothing to the user.
            Binding::Parameter(index) if has_name && !range.is_sycl && !range.is_target_region => {
                format!("{name} is argument {index},")
            }
            Binding::Parameter(_) => format!("{name} is"),
            Binding::Indirect => "the pointer belongs to".into(),
        };
        let note = format!("{subject} {} of {}", a_noun(object.kind), bytes(object.size));
        match (&object.created, object.kind) {
            (Some(created), MemoryKind::Region(RegionKind::SubBuffer)) => {
                let start = format!(", starting at byte {} of its buffer", object.start);
                text.note_at(note + " created", created, &start).about_memory()
            }
            (Some(created), _) => text.note_at(note + " created", created, "").about_memory(),
            (None, MemoryKind::Other) => text,
            (None, _) => text.note(note),
        }
    }
}
