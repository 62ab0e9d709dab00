//! Accesses that their object does not allow.

use clsan_diagnostic::{Diagnostic, Kind, Layout, Shape, Site};
use clsan_ir::SourceLocId;
use clsan_passes::Mode;

use super::Finding;
use super::{AccessFault, BadAccess};
use super::{DiagnosticContext, counted, join};
use crate::HostMemory;
use crate::exec::{Backing, ObjectName};
use crate::image::{
    Image, {self},
};

pub(super) fn action(mode: Mode, is_atomic: bool) -> &'static str {
    match (mode, is_atomic) {
        (Mode::Read, false) => "read",
        (Mode::Read, true) => "atomic read",
        (Mode::Write, false) => "write",
        (Mode::Write, true) => "atomic write",
        (Mode::Update, _) => "atomic update",
    }
}

/// Where `bytes` bytes at `offset` lie, given that they are not within `size`.
pub(super) fn distance(offset: i64, bytes: u64, size: u64) -> String {
    match u64::try_from(offset) {
        Err(_) if offset.unsigned_abs() == bytes => "just before the start of".into(),
        Err(_) => format!(", {} before the start of", counted(offset.unsigned_abs(), "byte")),
        Ok(offset) if offset == size => "just past the end of".into(),
        Ok(offset) if offset > size => format!(", {} past the end of", counted(offset - size, "byte")),
        Ok(offset) => format!("that runs {} past the end of", counted(bytes - (size - offset), "byte")),
    }
}

impl DiagnosticContext<'_> {
    pub(super) fn bad_access(&self, finding: &Finding, access: &BadAccess) -> Diagnostic {
        let &Finding { kind, loc, first, last, endless, .. } = finding;
        let &BadAccess { object, offset, bytes, .. } = access;
        let target = &self.targets[object];
        let name = self.name(object);
        let what = format!("{} of {}", action(access.mode, access.is_atomic), counted(bytes, "byte"));
        let begin = |rest: String| {
            self.begin(kind, loc, format!("{what}{}{rest}", if rest.starts_with(',') { "" } else { " " }))
        };
        let diagnostic = match (access.fault, &target.backing) {
            (_, Backing::Host(_, memory)) => self.host_pointer(begin, object, *memory),
            (_, Backing::Nowhere(_)) => self.no_memory(begin, kind, access),
            (AccessFault::Outside, _) => begin(format!("{} {name}", distance(offset, bytes, target.size)))
                .label(self.position(access))
                .help(self.usual_cause(access, [first, last], endless)),
            (AccessFault::SubObject(sub_object, start), _) => self.left_member(begin, access, sub_object, start),
            (AccessFault::Freed, _) => {
                let released = target.region().and_then(|region| region.released.clone()).unwrap_or_default();
                begin(format!("in {name}, which was already freed"))
                    .related("freed here", Site::Host(released))
                    .help("free memory only after the last kernel that uses it has finished, and drop the pointers to it")
            }
            (AccessFault::Forbidden, _) => self.forbidden(begin, access),
            (AccessFault::Misaligned(align), _) => begin(format!("at byte {offset} of {name}, which is not a multiple of {align}"))
                .label(format!("needs an address aligned to {}", counted(align, "byte")))
                .help(if align >= 8 && align == bytes.next_power_of_two() && !access.is_atomic {
                    "a cast pointer must be aligned for its new type; `vloadn` and `vstoren` need only the alignment of one element"
                } else {
                    "a cast pointer must be aligned for its new type; pad the data, or put the value together from single bytes"
                }),
        };
        self.describe(diagnostic, object)
    }

    fn position(&self, &BadAccess { object, offset, bytes, .. }: &BadAccess) -> String {
        let size = self.targets[object].size;
        if let Some(position) = self.position_in_table(object, offset) {
            return position;
        }
        if let Some(Layout { shape: Shape::Vector { lanes, element }, .. }) = self.layout(object)
            && element.size == bytes
            && self.element(object).is_none()
        {
            return format!("lane {} of {lanes}", offset.div_euclid(bytes as i64));
        }
        match self.element(object).map(|element| element.size).filter(|&element| bytes <= element) {
            Some(element) if size.is_multiple_of(element) => {
                format!("element {} of {}", offset.div_euclid(element as i64), size / element)
            }
            _ if bytes == 1 => format!("byte {offset} of {size}"),
            _ => format!("bytes {offset} to {} of {size}", offset.saturating_add_unsigned(bytes - 1)),
        }
    }

    /// For an array of arrays, whose flat index the source never shows.
    fn position_in_table(&self, object: usize, offset: i64) -> Option<String> {
        let lengths = self.table_lengths(object)?;
        let mut step = self.targets[object].size as i64;
        let mut rest = offset;
        let mut indices = String::new();
        for &length in &lengths {
            step /= length as i64;
            indices += &format!("[{}]", rest.checked_div_euclid(step)?);
            rest = rest.rem_euclid(step);
        }
        Some(format!("element {indices} of {}", join(&lengths, " x ")))
    }

    fn host_pointer(&self, begin: impl Fn(String) -> Diagnostic, object: usize, memory: HostMemory) -> Diagnostic {
        let memory = match memory {
            HostMemory::Stack => "the host's stack",
            HostMemory::Heap => "the host's heap",
            HostMemory::Static => "the host's static data",
            HostMemory::Mapped => "memory that the host has mapped",
        };
        let from = match self.targets[object].name {
            ObjectName::Parameter(_) => format!("{} is a host address", self.name(object)),
            _ if let Some(path) = self.captured(object) => format!("{path} is a host address"),
            _ => {
                "the pointer came from memory or from an argument's bytes, where the host had put an address of its own"
                    .into()
            }
        };
        begin(format!("through a pointer into {memory}"))
            .label("a device cannot reach host memory")
            .note(from)
            .help("put the data in a buffer or a shared allocation, and pass that as an argument; within data, keep indices instead of pointers")
    }

    fn no_memory(&self, begin: impl Fn(String) -> Diagnostic, kind: Kind, access: &BadAccess) -> Diagnostic {
        let name = self.name(access.object);
        let parameter = self.targets[access.object].name;
        match (kind, parameter) {
            (Kind::NullDereference, ObjectName::Parameter(index)) => begin(format!("through {name}, which is null"))
                .note(format!("argument {index} was set to a null pointer"))
                .help("see whether creating its memory failed; if it may be null, test for that in the kernel"),
            (Kind::NullDereference, _) => begin("through a null pointer".into())
                .label(format!("address {}", access.address as i64))
                .help("set the pointer on every path that leads here, or test it for null"),
            (_, ObjectName::Parameter(_)) => begin(format!("through {name}, which points to no memory"))
                .help("pass a pointer into a live allocation"),
            _ => begin("through a pointer that belongs to no memory".into())
                .note("the pointer was read from memory or made from an integer, and nothing lies at its address")
                .help("see where the pointer is stored: it may be stale, overwritten, or read at the wrong offset"),
        }
    }

    fn forbidden(&self, begin: impl Fn(String) -> Diagnostic, access: &BadAccess) -> Diagnostic {
        let target = &self.targets[access.object];
        let name = self.name(access.object);
        let Some(region) = target.region().filter(|_| !matches!(target.name, ObjectName::Variable(_))) else {
            return begin(format!("in {name}, which is constant"))
                .help("copy it into private or global memory to change it");
        };
        let (flag, what) = if region.writable { ("CL_MEM_WRITE_ONLY", "read") } else { ("CL_MEM_READ_ONLY", "write") };
        begin(format!("in {name}, which was created with {flag}"))
            .label(format!("kernels may not {what} it"))
            .help(format!("create it with CL_MEM_READ_WRITE; {flag} tells what kernels do, not the host"))
    }

    pub fn image_fault(&self, loc: SourceLocId, object: usize, image: &Image, fault: image::Fault) -> Diagnostic {
        let name = self.bare_name(object).map_or_else(|| format!("argument {object}"), str::to_owned);
        self.describe(fault.describe(image, &name, self.site(loc)), object)
    }
}
