//! The facts of a memory object, and the source's names for it and its parts.

use clsan_diagnostic::problem::kernel::{self, Binding, MemoryKind, MemoryObject, Part};
use clsan_diagnostic::problem::openmp::MapClause;
use clsan_diagnostic::{Detail, Layout, Shape};
use clsan_ir::{EntityRef, Space, Variable, VariableId, VariableRole};

use super::DiagnosticContext;
use crate::api::Argument;
use crate::exec::{Backing, ObjectName};

impl<'a> DiagnosticContext<'a> {
    pub(super) fn object(&self, index: usize) -> Detail<MemoryObject> {
        let object = &self.objects[index];
        let kind = self.kind(index);
        let (binding, layout) = match object.name {
            ObjectName::Variable(id) => {
                return Detail(MemoryObject { kind, size: object.size, ..self.variable_object(id) });
            }
            ObjectName::Parameter(index) => (Binding::Parameter(index), self.run.info.parameters[index].layout.clone()),
            ObjectName::Unnamed => (Binding::Indirect, None),
        };
        Detail(MemoryObject {
            name: self.name(index),
            binding,
            kind,
            size: object.size,
            start: object.region().map_or(0, |region| region.offset),
            created: object.region().map(|region| region.created.clone()).filter(|stack| !stack.0.is_empty()),
            clause: object.region().and_then(|region| region.clause.clone()),
            layout: Detail(layout),
        })
    }

    pub(super) fn variable(&self, id: VariableId) -> &'a Variable {
        &self.run.module.variables[id.index()]
    }

    pub(super) fn variable_object(&self, id: VariableId) -> MemoryObject {
        let variable = self.variable(id);
        let size = variable.size;
        MemoryObject {
            name: variable_name(variable, ""),
            binding: Binding::Variable {
                space: variable.space.name().into(),
                size,
                declared: self.known_place(variable.loc),
            },
            kind: MemoryKind::Other,
            size,
            start: 0,
            created: None,
            clause: None,
            layout: Detail(variable.layout.clone()),
        }
    }

    fn kind(&self, object: usize) -> MemoryKind {
        match &self.objects[object].backing {
            Backing::Device(region) => MemoryKind::Region(region.kind),
            Backing::Local(_) => MemoryKind::Local,
            Backing::Value(_) => MemoryKind::Value,
            _ => MemoryKind::Other,
        }
    }

    fn clause(&self, object: usize) -> Option<&'a MapClause> {
        self.objects[object].region()?.clause.as_deref()
    }

    pub(super) fn source_name(&self, object: usize) -> Option<&'a str> {
        let name: &str = match self.objects[object].name {
            ObjectName::Parameter(index) => &self.run.info.parameters[index].name,
            ObjectName::Variable(id) => &self.variable(id).name,
            ObjectName::Unnamed => "",
        };
        Some(name).filter(|name| !name.is_empty()).or_else(|| self.clause(object)?.variable())
    }

    pub(super) fn name(&self, object: usize) -> kernel::ObjectName {
        match (self.objects[object].name, self.source_name(object)) {
            (ObjectName::Variable(id), _) => variable_name(self.variable(id), ""),
            (_, Some(name)) => kernel::ObjectName::Source(name.into()),
            _ if self.clause(object).is_some() => kernel::ObjectName::Mapped,
            (ObjectName::Parameter(index), _) => kernel::ObjectName::Argument(index),
            (ObjectName::Unnamed, _) => {
                self.pointing_field(object).unwrap_or(kernel::ObjectName::Unnamed(self.kind(object)))
            }
        }
    }

    /// The field of a struct argument, or of mapped data, that points to the object, such as `view.data`.
    fn pointing_field(&self, object: usize) -> Option<kernel::ObjectName> {
        const MAX_SEARCHED_WORDS: usize = 1 << 16;
        let addresses = match &self.objects[object].backing {
            Backing::Device(region) => region.start()..region.start() + region.size as u64,
            &Backing::Host(address, _) => address..address + 1,
            _ => return None,
        };
        let points_there = |word: [u8; 8]| addresses.contains(&u64::from_le_bytes(word));
        self.run.launch.arguments.iter().enumerate().find_map(|(index, argument)| {
            let bytes = match argument {
                Argument::Value(bytes) => bytes,
                Argument::Pointer { region, .. } if region.clause.is_some() => {
                    let word = region.bytes().blocks().take(MAX_SEARCHED_WORDS).position(points_there)?;
                    let Part::Path(path) = self.named_part(index, 8 * word as u64)? else { return None };
                    return Some(kernel::ObjectName::Source(path));
                }
                _ => return None,
            };
            let word = bytes.as_chunks().0.iter().copied().position(points_there)?;
            let name = self.source_name(index)?;
            // DPC++ leaves the fields of a struct with pointers out of its debug information.
            Some(match &*path_within(self.run.layout(self.objects[index].name)?, 8 * word as u64) {
                "" => kernel::ObjectName::BehindPointerIn(name.into()),
                path => kernel::ObjectName::Source(format!("{name}{path}")),
            })
        })
    }

    pub(super) fn part(&self, object: usize, offset: u64) -> Part {
        self.named_part(object, offset).unwrap_or_else(|| Part::Byte(offset, self.name(object)))
    }

    /// `None` if the object has no name or no known type.
    pub(super) fn named_part(&self, index: usize, offset: u64) -> Option<Part> {
        let object = &self.objects[index];
        let name = self.source_name(index)?;
        let argument =
            if let ObjectName::Parameter(index) = object.name { Some(&self.run.launch.arguments[index]) } else { None };
        let skipped = match argument {
            Some(Argument::Image(image)) => {
                return Some(Part::Pixel(image.pixel_at(offset as usize), self.name(index)));
            }
            None | Some(Argument::Value(_)) => {
                return Some(Part::Path(format!("{name}{}", path_within(self.run.layout(object.name)?, offset))));
            }
            Some(Argument::Pointer { offset, .. }) => *offset as i64,
            Some(_) => 0,
        };
        let layout = self.run.layout(object.name)?;
        let offset = offset.checked_add_signed(skipped.checked_neg()?)?;
        let element = offset.checked_div(layout.size)?;
        // OpenMP passes a pointer to each mapped variable, which the source does not subscript.
        if self.clause(index).is_some_and(|clause| element == 0 && clause.is_whole_variable(layout)) {
            return Some(Part::Path(format!("{name}{}", path_within(layout, offset)).replace("this.", "this->")));
        }
        Some(Part::Path(format!("{name}[{element}]{}", path_within(layout, offset % layout.size))))
    }
}

/// `path` leads to a part of the variable.
pub(super) fn variable_name(variable: &Variable, path: &str) -> kernel::ObjectName {
    match variable.space {
        _ if variable.role == VariableRole::Vector => kernel::ObjectName::Vector,
        _ if variable.role == VariableRole::SharedLocalMemory => kernel::ObjectName::SharedLocalMemory,
        _ if !variable.name.is_empty() => kernel::ObjectName::Source(format!("{}{path}", variable.name)),
        Space::Private => kernel::ObjectName::Temporary,
        Space::Local => kernel::ObjectName::Unnamed(MemoryKind::Local),
        Space::Global => kernel::ObjectName::Unnamed(MemoryKind::Other),
        _ => kernel::ObjectName::Constant,
    }
}

/// The subscripts and selectors that lead to the byte at `offset`, such as `[3].origin.y`.
pub(super) fn path_within(layout: &Layout, offset: u64) -> String {
    match &layout.shape {
        Shape::Array { element, .. } if element.size > 0 => {
            format!("[{}]{}", offset / element.size, path_within(element, offset % element.size))
        }
        Shape::Record { fields, is_union: false, .. } => {
            let field = fields.iter().find(|field| offset.wrapping_sub(field.offset) < field.layout.size);
            field.map_or(String::new(), |field| {
                // A base class has no name.
                let dot = if field.name.is_empty() { "" } else { "." };
                format!("{dot}{}{}", field.name, path_within(&field.layout, offset - field.offset))
            })
        }
        Shape::Vector { element, lanes } if offset > 0 && element.size > 0 => match (offset / element.size) as usize {
            lane @ 0..4 if *lanes <= 4 => format!(".{}", &"xyzw"[lane..=lane]),
            lane => format!(".s{lane:x}"),
        },
        _ => String::new(),
    }
}
