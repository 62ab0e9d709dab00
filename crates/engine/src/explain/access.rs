//! The facts of an access that its object does not allow.

use clsan_diagnostic::problem::kernel::{Accessor, Distance, InnerArray, KernelProblem, Offsets, Operation, Violation};
use clsan_diagnostic::{Detail, Kind};
use clsan_ir::{Space, SubObject, SubObjectKind};
use clsan_passes::Mode;

use super::{AccessFault, BadAccess, DiagnosticContext};
use crate::api::Argument;
use crate::exec::{Backing, ObjectName};

pub(super) fn operation(mode: Mode, is_atomic: bool) -> Operation {
    match (mode, is_atomic) {
        (Mode::Read, false) => Operation::Read,
        (Mode::Read, true) => Operation::AtomicRead,
        (Mode::Write, false) => Operation::Write,
        (Mode::Write, true) => Operation::AtomicWrite,
        (Mode::Update, _) => Operation::AtomicUpdate,
    }
}

impl DiagnosticContext<'_> {
    pub(super) fn bad_access(&self, kind: Kind, access: &BadAccess) -> KernelProblem {
        let &BadAccess { offsets: Offsets { first: offset, .. }, bytes, .. } = access;
        let object = &self.objects[access.object];
        let name = self.name(access.object);
        let violation = match (access.fault, &object.backing) {
            (_, Backing::Host(_, memory)) => Violation::HostPointer(*memory),
            (_, Backing::Nowhere(_)) => match (kind, object.name) {
                (Kind::NullDereference, ObjectName::Parameter(index)) => Violation::NullArgument(name, Detail(index)),
                (Kind::NullDereference, _) => Violation::Null { address: Detail(access.address as i64) },
                (_, ObjectName::Parameter(_)) => Violation::DanglingArgument(name),
                _ => Violation::WildPointer,
            },
            (AccessFault::Outside, _) => {
                Violation::Overrun(Distance::new(offset, bytes, object.size), name, Detail(access.offsets.clone()))
            }
            (AccessFault::SubObject(id, start), _) => {
                self.sub_object_violation(access, self.run.module.sub_object(id), offset.wrapping_sub(start))
            }
            (AccessFault::Freed, _) => Violation::Freed(
                name,
                Detail(object.region().and_then(|region| region.released.clone()).unwrap_or_default()),
            ),
            (AccessFault::Forbidden, Backing::Device(region)) if !region.readable && !region.writable => {
                Violation::Undeclared(name)
            }
            (AccessFault::Forbidden, Backing::Device(region)) if !matches!(object.name, ObjectName::Variable(_)) => {
                Violation::Forbidden { name, is_write_only: region.writable }
            }
            (AccessFault::Forbidden, _) => Violation::Constant(name),
            (AccessFault::WrongSpace(space), backing) => {
                let actual = match backing {
                    Backing::Device(_) => Space::Global,
                    Backing::Local(_) => Space::Local,
                    _ => Space::Private,
                };
                Violation::WrongSpace(name, [space, actual].map(|space| space.name().into()))
            }
            (AccessFault::Misaligned(align), _) => Violation::Misaligned { name, offset, align },
        };
        let operation = operation(access.mode, access.is_atomic);
        KernelProblem::Access { operation, size: bytes, violation, object: self.object(access.object) }
    }

    /// `offset` counts from the start of the sub-object.
    fn sub_object_violation(&self, access: &BadAccess, sub_object: &SubObject, offset: i64) -> Violation {
        let name = self.name(access.object);
        let distance = || Distance::new(offset, access.bytes, sub_object.size);
        let is_inside = (access.offsets.first as u64) < self.objects[access.object].size;
        let array = Detail(InnerArray {
            size: sub_object.size,
            element_size: sub_object.element_size,
            declared: self.known_place(sub_object.loc),
            offset,
            lands_in: is_inside.then(|| self.named_part(access.object, access.offsets.first as u64)).flatten(),
        });
        match sub_object.kind.clone() {
            SubObjectKind::Field(record) => {
                Violation::FieldOverrun { distance: distance(), field: sub_object.name.clone(), record, array }
            }
            SubObjectKind::Row => Violation::RowOverrun(distance(), name, array),
            SubObjectKind::Range(dimension) => {
                Violation::AccessorRange(name, Detail(self.accessor(access, dimension.into())))
            }
            SubObjectKind::Plane => Violation::PlaneOverrun(distance(), name, array),
            SubObjectKind::OutOfScope => Violation::UseAfterScope(name),
            SubObjectKind::WrongSpace => unreachable!("it is a fault of its own"),
            SubObjectKind::Expired => Violation::UseAfterReturn(name),
        }
    }

    /// DPC++ passes an accessor as four arguments: its memory, its range, the buffer's range and its offset.
    fn accessor(&self, access: &BadAccess, dimension: usize) -> Accessor {
        let arguments = match self.objects[access.object].name {
            ObjectName::Parameter(index) => &self.run.launch.arguments[index..],
            _ => &[],
        };
        let [range, buffer_range, origin] = [1, 2, 3].map(|next| match arguments.get(next) {
            Some(Argument::Value(bytes)) => bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect(),
            _ => Vec::new(),
        });
        Accessor { range, buffer_range, origin, dimension, offset: access.offsets.first as u64 }
    }
}
