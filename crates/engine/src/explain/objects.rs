//! How findings name memory and its parts.

use clsan_diagnostic::{Diagnostic, Layout, Shape, Site};
use clsan_ir::{EntityRef, Space, Variable, VariableId};

use super::{DiagnosticContext, counted};
use crate::exec::{Backing, ObjectName};
use crate::{Argument, RegionKind};

impl<'a> DiagnosticContext<'a> {
    pub(super) fn variable(&self, variable: VariableId) -> &'a Variable {
        &self.run.module.variables[variable.index()]
    }

    pub(super) fn bare_name(&self, object: usize) -> Option<&'a str> {
        let name = match self.targets[object].name {
            ObjectName::Parameter(index) => &self.run.info.parameters[index].name,
            ObjectName::Variable(variable) => &self.variable(variable).name,
            ObjectName::Unnamed => return None,
        };
        Some(name.as_str()).filter(|name| !name.is_empty())
    }

    /// The name in backticks, or else a description.
    pub(super) fn name(&self, object: usize) -> String {
        match (self.bare_name(object), self.targets[object].name) {
            (Some(name), _) => format!("`{name}`"),
            (None, ObjectName::Parameter(index)) => format!("argument {index}"),
            (None, ObjectName::Variable(variable)) => unnamed(self.variable(variable)).into(),
            (None, ObjectName::Unnamed) => match self.captured(object) {
                Some(path) if path.starts_with('`') => path,
                Some(pointer) => format!("the memory behind {pointer}"),
                None => self.sort(object).into(),
            },
        }
    }

    /// The field of a struct argument that points to the object, such as `view.data`.
    pub(super) fn captured(&self, object: usize) -> Option<String> {
        let addresses = match &self.targets[object].backing {
            Backing::Device(region) => region.start()..region.start() + region.size as u64,
            &Backing::Host(address, _) => address..address + 1,
            _ => return None,
        };
        self.run.launch.arguments.iter().enumerate().find_map(|(index, argument)| {
            let Argument::Value(bytes) = argument else { return None };
            let word = bytes.as_chunks().0.iter().position(|&word| addresses.contains(&u64::from_le_bytes(word)))?;
            // DPC++ leaves the fields of a struct with pointers out of its debug information.
            let path = self.path(index, 8 * word as u64)?;
            Some(if path == self.name(index) { format!("a pointer in {path}") } else { path })
        })
    }

    fn sort(&self, object: usize) -> &'static str {
        match &self.targets[object].backing {
            Backing::Device(region) => match region.kind {
                RegionKind::Buffer => "a buffer",
                RegionKind::SubBuffer => "a sub-buffer",
                RegionKind::Image => "an image",
                RegionKind::Usm => "a USM block",
                RegionKind::Svm => "a shared allocation",
            },
            Backing::Local(_) => "local memory",
            Backing::Value(_) => "a value",
            _ => "memory",
        }
    }

    /// The type of the whole object, or of the elements that a parameter points to.
    pub(super) fn layout(&self, object: usize) -> Option<&'a Layout> {
        self.run.layout(self.targets[object].name)
    }

    /// The type that the object is an array of.
    pub(super) fn element(&self, object: usize) -> Option<&'a Layout> {
        let target = &self.targets[object];
        let mut layout = self.layout(object)?;
        let is_pointee =
            matches!(target.name, ObjectName::Parameter(_)) && !matches!(target.backing, Backing::Value(_));
        let is_array = is_pointee || matches!(layout.shape, Shape::Array { .. });
        while let Shape::Array { element, .. } = &layout.shape {
            layout = element;
        }
        Some(layout).filter(|layout| is_array && layout.size > 0)
    }

    /// The lengths of a variable that is an array of arrays, from the outermost.
    pub(super) fn table_lengths(&self, object: usize) -> Option<Vec<u64>> {
        let mut layout = self.layout(object)?;
        let mut lengths = Vec::new();
        while let Shape::Array { element, .. } = &layout.shape {
            lengths.push(layout.size.checked_div(element.size).filter(|&length| length > 0)?);
            layout = element;
        }
        Some(lengths)
            .filter(|lengths| lengths.len() > 1 && matches!(self.targets[object].name, ObjectName::Variable(_)))
    }

    /// The part at an offset as the source would write it, such as `rays[3].origin`.
    pub(super) fn path(&self, object: usize, offset: u64) -> Option<String> {
        let target = &self.targets[object];
        let name = self.bare_name(object)?;
        if let ObjectName::Parameter(index) = target.name
            && let Argument::Image(image) = &self.run.launch.arguments[index]
        {
            return Some(format!("pixel {} of `{name}`", super::tuple(&image.pixel_at(offset as usize))));
        }
        let layout = self.layout(object)?;
        if matches!(target.name, ObjectName::Variable(_)) || matches!(target.backing, Backing::Value(_)) {
            return Some(format!("`{name}{}`", path_within(layout, offset)));
        }
        let skipped = match (target.name, self.run.launch.arguments) {
            (ObjectName::Parameter(index), arguments) if let Argument::Pointer { offset, .. } = arguments[index] => {
                offset
            }
            _ => 0,
        };
        let offset = offset.checked_sub(skipped as u64)?;
        Some(format!("`{name}[{}]{}`", offset.checked_div(layout.size)?, path_within(layout, offset % layout.size)))
    }

    /// Adds what the object is, how large, and where it was made.
    pub(super) fn describe(&self, mut diagnostic: Diagnostic, object: usize) -> Diagnostic {
        let target = &self.targets[object];
        let name = self.name(object);
        let size = counted(target.size, "byte");
        let subject = match target.name {
            ObjectName::Variable(variable) => return self.describe_variable(diagnostic, variable),
            ObjectName::Parameter(index) => {
                diagnostic.argument = Some(index as u32);
                // SYCL's compiler chooses the arguments, so their numbers mean nothing to the user.
                if self.bare_name(object).is_some() && !self.run.info.is_sycl {
                    format!("{name} is argument {index},")
                } else {
                    format!("{name} is")
                }
            }
            ObjectName::Unnamed => "the pointer belongs to".into(),
        };
        let text = format!("{subject} {} of {size}", self.sort(object));
        match &target.backing {
            Backing::Device(region) => {
                let start = match region.kind {
                    RegionKind::SubBuffer => format!(", starting at byte {} of its buffer", region.offset),
                    _ => String::new(),
                };
                diagnostic = diagnostic.note_at(text + " created", Site::Host(region.created.clone()), start);
                Diagnostic { memory: diagnostic.notes.last().cloned(), ..diagnostic }
            }
            Backing::Local(_) | Backing::Value(_) => diagnostic.note(text),
            _ => diagnostic,
        }
    }

    pub(super) fn describe_variable(&self, diagnostic: Diagnostic, variable: VariableId) -> Diagnostic {
        let variable = self.variable(variable);
        let size = counted(variable.size, "byte");
        if variable.name.is_empty() {
            return diagnostic.note(format!("it is {} of {size}", unnamed(variable)));
        }
        let is_array = variable.layout.as_ref().is_some_and(|layout| matches!(layout.shape, Shape::Array { .. }));
        let text = format!(
            "`{}` is a {} {} of {size}",
            variable.name,
            variable.space.name(),
            if is_array { "array" } else { "variable" }
        );
        match self.run.line(variable.loc) {
            (_, 0) => diagnostic.note(text),
            _ => diagnostic.note_at(text + " declared", self.site(variable.loc), ""),
        }
    }
}

pub(super) fn unnamed(variable: &Variable) -> &'static str {
    if variable.space == Space::Private { "a temporary" } else { "a constant" }
}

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
