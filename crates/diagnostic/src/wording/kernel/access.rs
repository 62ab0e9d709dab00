//! Accesses that their object does not allow.

use std::fmt::{self, Display, Formatter};

use super::{Context, Text, join, tuple};
use crate::problem::kernel::{
    Accessor, Distance, HostMemory, InnerArray, MemoryKind, MemoryObject, ObjectName, Operation, Violation,
};
use crate::wording::bytes;
use crate::{Layout, Shape};

impl Display for Operation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic write",
            Self::AtomicUpdate => "atomic update",
        })
    }
}

impl Context<'_> {
    pub fn access(self, operation: Operation, size: u64, violation: &Violation, object: &MemoryObject) -> Text {
        let access = format!("{operation} of {}", bytes(size));
        let outside = |distance: &Distance| match *distance {
            Distance::Before(gap) if gap == size => format!("{access} just before the start of"),
            Distance::Before(gap) => format!("{access}, {} before the start of", bytes(gap)),
            Distance::After(0) => format!("{access} just past the end of"),
            Distance::After(gap) => format!("{access}, {} past the end of", bytes(gap)),
            Distance::Straddles(excess) => format!("{access} that runs {} past the end of", bytes(excess)),
        };
        match violation {
            Violation::Overrun(distance, name, offsets) => Text::new(format!("{} {name}", outside(distance)))
                .label(position(object, offsets.first, size))
                .help(self.overrun_advice(object, offsets, size)),
            Violation::RowOverrun(distance, name, row) => {
                let text = Text::new(format!("{} a row of {name}", outside(distance)));
                inner_array(text, row, |last| format!("keep the last index from 0 to {last}, or make the rows longer"))
            }
            Violation::PlaneOverrun(distance, name, plane) => {
                let text = Text::new(format!("{} a plane of {name}", outside(distance)));
                let text = inner_array(text, plane, |last| {
                    format!("keep the middle index from 0 to {last}, or give each plane more rows")
                });
                let row = plane.element_size.max(1);
                text.label(format!("row {} of {}", plane.offset.div_euclid(row as i64), plane.size / row))
            }
            Violation::FieldOverrun { distance, field, record, array } => {
                let text = Text::new(format!("{} `{field}`, an array inside `{record}`", outside(distance)));
                let note = format!("`{field}` has {}", bytes(array.size));
                let text = text.note_origin(note, "and is declared", &array.declared);
                let help = |last| format!("keep the index into `{field}` from 0 to {last}, or make the array longer");
                inner_array(text, array, help)
            }
            Violation::AccessorRange(name, accessor) => {
                accessor_range(Text::new(format!("{access} outside the range of accessor {name}")), accessor, object)
            }
            Violation::Freed(name, freed) => Text::new(format!("{access} in {name}, which was already freed"))
                .related("freed here", &freed.0)
                .help("free memory only after the last kernel that uses it has finished, and drop the pointers to it"),
            Violation::UseAfterReturn(name) => Text::new(format!("{access} in {name}, whose function has returned"))
                .label("the pointer has outlived its variable")
                .help("let the caller declare the variable and pass its address, or return a struct by value"),
            Violation::UseAfterScope(name) => Text::new(format!("{access} in {name}, whose block has ended"))
                .label("the pointer has outlived its variable")
                .help("declare the variable in a block that holds every use of the pointer"),
            Violation::WrongSpace(name, [pointer, actual]) => {
                Text::new(format!("{access} through a pointer to {pointer} memory, but {name} is in {actual} memory"))
                    .label(format!("a GPU looks for this address in {pointer} memory"))
                    .help(format!(
                        "a cast moves no data; give the pointer the {actual} address space, or the generic one"
                    ))
            }
            Violation::Constant(name) => Text::new(format!("{access} in {name}, which is constant"))
                .help("copy it into private or global memory to change it"),
            Violation::Forbidden { name, is_write_only } => {
                let (flag, verb) =
                    if *is_write_only { ("CL_MEM_WRITE_ONLY", "read") } else { ("CL_MEM_READ_ONLY", "write") };
                Text::new(format!("{access} in {name}, which was created with {flag}"))
                    .label(format!("kernels may not {verb} it"))
                    .help(format!("create it with CL_MEM_READ_WRITE; {flag} tells what kernels do, not the host"))
            }
            Violation::Undeclared(name) => Text::new(format!("{access} in {name}, which the launch does not declare"))
                .note("a driver need give a kernel only the blocks that are its arguments, and those that are declared")
                .help(self.dialect.declare_indirect),
            Violation::Misaligned { name, offset, align } => {
                let is_vector = *align >= 8 && *align == size.next_power_of_two() && !operation.is_atomic();
                let [load, store] = [self.dialect.vector_load, self.dialect.vector_store];
                let repair = match is_vector {
                    true => format!("{load} and {store} need only the alignment of one element"),
                    false => "pad the data, or put the value together from single bytes".into(),
                };
                Text::new(format!("{access} at byte {offset} of {name}, which is not a multiple of {align}"))
                    .label(format!("needs an address aligned to {}", bytes(*align)))
                    .help(format!("a cast pointer must be aligned for its new type; {repair}"))
            }
            Violation::HostPointer(memory) => self.host_pointer(&access, *memory, &object.name),
            Violation::NullArgument(name, index) => Text::new(format!("{access} through {name}, which is null"))
                .note(format!("argument {} was set to a null pointer", index.0))
                .help("see whether creating its memory failed; if it may be null, test for that in the kernel"),
            Violation::Null { address } => Text::new(format!("{access} through a null pointer"))
                .label(format!("address {}", address.0))
                .help("set the pointer on every path that leads here, or test it for null"),
            Violation::DanglingArgument(name) => {
                Text::new(format!("{access} through {name}, which points to no memory"))
                    .help("pass a pointer into a live allocation")
            }
            Violation::WildPointer => Text::new(format!("{access} through a pointer that belongs to no memory"))
                .note("the pointer was read from memory or made from an integer, and nothing lies at its address")
                .help("see where the pointer is stored: it may be stale, overwritten, or read at the wrong offset"),
        }
    }

    fn host_pointer(self, access: &str, memory: HostMemory, name: &ObjectName) -> Text {
        let memory = match memory {
            HostMemory::Stack => "the host's stack",
            HostMemory::Heap => "the host's heap",
            HostMemory::Static => "the host's static data",
            HostMemory::Mapped => "memory that the host has mapped",
        };
        let origin = match name {
            ObjectName::BehindPointerIn(argument) => format!("a pointer in `{argument}` is a host address"),
            ObjectName::Unnamed(_) => {
                "the pointer came from memory or from an argument's bytes, where the host had put an address of its own"
                    .into()
            }
            _ => format!("{name} is a host address"),
        };
        let device_memory = self.dialect.device_memory;
        Text::new(format!("{access} through a pointer into {memory}"))
            .label("a device cannot reach host memory")
            .note(origin)
            .help(format!("put the data in {device_memory}; within data, keep indices instead of pointers"))
    }
}

/// Where an access of `size` bytes lies, in the units that the source uses.
fn position(object: &MemoryObject, offset: i64, size: u64) -> String {
    let total = object.size;
    if let Some(position) = multidimensional_position(object, offset) {
        return position;
    }
    if let Some(Layout { shape: Shape::Vector { lanes, element }, .. }) = object.layout()
        && element.size == size
        && object.element().is_none()
    {
        return format!("lane {} of {lanes}", offset.div_euclid(size as i64));
    }
    match object.element().map(|element| element.size).filter(|&element| size <= element) {
        Some(element) if total.is_multiple_of(element) => {
            format!("element {} of {}", offset.div_euclid(element as i64), total / element)
        }
        _ if size == 1 => format!("byte {offset} of {total}"),
        _ => format!("bytes {offset} to {} of {total}", offset.saturating_add_unsigned(size - 1)),
    }
}

fn multidimensional_position(object: &MemoryObject, offset: i64) -> Option<String> {
    let lengths = object.array_lengths()?;
    let mut stride = object.size as i64;
    let mut rest = offset;
    let mut indices = String::new();
    for &length in &lengths {
        stride /= length as i64;
        indices += &format!("[{}]", rest.checked_div_euclid(stride)?);
        rest = rest.rem_euclid(stride);
    }
    Some(format!("element {indices} of {}", join(&lengths, " x ")))
}

/// `help` is given the last valid index.
fn inner_array(text: Text, array: &InnerArray, help: impl FnOnce(u64) -> String) -> Text {
    let element = array.element_size.max(1);
    let length = array.size / element;
    text.label(format!("element {} of {length}", array.offset.div_euclid(element as i64)))
        .with(array.lands_in.as_ref(), |text, part| text.note(format!("on a device this lands in {part}")))
        .help(help(length.saturating_sub(1)))
}

fn accessor_range(text: Text, accessor: &Accessor, object: &MemoryObject) -> Text {
    let Accessor { range, buffer_range, origin, dimension, offset } = accessor;
    let Some(extent) = range.get(*dimension) else { return text };
    let along = if range.len() > 1 { format!(" along dimension {dimension}") } else { String::new() };
    let order = if range.len() > 1 { "; the last index is the one that runs along a row" } else { "" };
    let from = match origin.iter().any(|&start| start > 0) && object.kind != MemoryKind::Local {
        true => format!(", and its indices count from the offset {}", tuple(origin)),
        false => String::new(),
    };
    let landing = object.element().filter(|_| !buffer_range.contains(&0)).map(|element| {
        let stride = |next: usize| buffer_range[next..].iter().fold(element.size, |a, &b| a.saturating_mul(b));
        tuple(&(1..).zip(buffer_range).map(|(next, extent)| offset / stride(next) % extent).collect::<Vec<_>>())
    });
    text.label(format!("the index{along} is not below {extent}"))
        .note(format!("{} has the range {}{from}", object.name, join(range, " x ")))
        .with(landing, |text, landing| text.note(format!("on a device this lands in element {landing} of the memory")))
        .help(format!("keep the index{along} below {extent}{order}"))
}
