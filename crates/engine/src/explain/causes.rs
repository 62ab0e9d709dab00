//! Finds the usual cause that the numbers of an overrun fit.

use clsan_diagnostic::{Layout, Shape};

use super::BadAccess;
use super::{DiagnosticContext, counted};
use crate::NdRange;
use crate::api::WorkItem;
use crate::exec::{Backing, ObjectName};

/// An index this close below 2^32 was a small negative number once.
const WRAP_DISTANCE: i64 = 1 << 24;
/// An index below this is no neighbour that was missed, but a large number that wrapped round.
const OVERFLOWED: i64 = -(1 << 28);

impl DiagnosticContext<'_> {
    /// `items` are the first and the last work-item that made the access.
    pub(super) fn usual_cause(&self, access: &BadAccess, items: [WorkItem; 2], is_endless: bool) -> String {
        let overrun = Overrun::new(self, access);
        let Overrun { name, length, step, .. } = &overrun;
        if is_endless {
            return format!("the loop does not stop at the end of {name}; make it test its index against {length}");
        }
        if access.offset < 0 {
            return overrun.negative_index();
        }
        overrun
            .wrapped_index()
            .or_else(|| overrun.packed_triples())
            .or_else(|| overrun.size_in_elements())
            .or_else(|| overrun.smaller_struct())
            .or_else(|| overrun.smaller_type())
            .or_else(|| self.oversized_range(access, items, *step, name))
            .or_else(|| self.table_shape(access.object, name))
            .or_else(|| overrun.vector_access())
            .unwrap_or_else(|| overrun.high_index())
    }

    fn table_shape(&self, object: usize, name: &str) -> Option<String> {
        let shape: String = self.table_lengths(object)?.iter().map(|length| format!("[{length}]")).collect();
        Some(format!("keep each index below its length in {shape}, or make {name} larger"))
    }

    /// Whether each work-item takes the element of its own id, and there are too many of them.
    fn oversized_range(&self, access: &BadAccess, items: [WorkItem; 2], step: u64, name: &str) -> Option<String> {
        let range = self.run.launch.range;
        let target = &self.targets[access.object];
        let length = target.size / step;
        let indices = [access.offset, access.last_offset].map(|offset| offset as u64 / step);
        if target.is_local() {
            if range.groups() > 1 && items[0].group > 0 && indices == items.map(|item| self.global_id(item)[0]) {
                return Some(format!(
                    "each group has its own {name}; index it with `get_local_id`, not `get_global_id`"
                ));
            }
            let fits = indices == items.map(|item| u64::from(item.local)) && range.group_items() as u64 > length;
            return fits.then(|| {
                format!(
                    "a group has {} work-items, and {name} has room for {length}; make the two agree",
                    range.group_items()
                )
            });
        }
        if range.global[1] * range.global[2] > 1 {
            return self.oversized_grid(items, length, name).filter(|_| target.region().is_some());
        }
        let end = range.offset[0] + range.global[0];
        let fits = indices == items.map(|item| self.global_id(item)[0]) && end > length && target.region().is_some();
        fits.then(|| {
            let rounded = if end == length.next_multiple_of(range.local[0]) && range.groups() > 1 {
                ", rounded up to whole groups"
            } else {
                ""
            };
            let axis = if self.run.info.is_sycl { range.dimensions - 1 } else { 0 };
            format!(
                "the range is {} larger than {name}{rounded}; return early when `get_global_id({axis}) >= {length}`",
                end - length
            )
        })
    }

    /// Whether the range has more work-items than there are elements, and only its last groups go wrong.
    fn oversized_grid(&self, items: [WorkItem; 2], length: u64, name: &str) -> Option<String> {
        let range = self.run.launch.range;
        let is_at_edge = |item: WorkItem| {
            let id = range.group(item.group).0;
            let counts = range.group_counts();
            (0..3).any(|axis| range.global[axis] > 1 && id[axis] + 1 == counts[axis])
        };
        let inner: u64 = (0..3).map(|axis| range.global[axis].saturating_sub(range.local[axis]) + 1).product();
        (range.groups() > 1 && (inner..range.items()).contains(&length) && items.into_iter().all(is_at_edge)).then(|| {
            format!(
                "the range has {} work-items for the {length} elements of {name}; if it was rounded up to whole groups, \
                 return early when any of the global ids is past the edge",
                range.items()
            )
        })
    }
}

/// The numbers of an overrun. Each method gives the advice for one cause, if they fit it.
struct Overrun<'a> {
    access: &'a BadAccess,
    range: NdRange,
    name: String,
    /// The type of the elements, if it was the host that chose the size.
    host_sized: Option<&'a Layout>,
    /// In bytes: the object, one element, and what all the accesses would need.
    size: u64,
    step: u64,
    needed: u64,
    /// In elements: the object, and what all the accesses would need.
    length: u64,
    wanted: u64,
}

impl<'a> Overrun<'a> {
    fn new(scene: &'a DiagnosticContext, access: &'a BadAccess) -> Self {
        let target = &scene.targets[access.object];
        let element = scene.element(access.object);
        let size = target.size;
        let step = element.map_or(access.bytes, |element| element.size);
        let needed = u64::try_from(access.reach.end).unwrap_or(0).next_multiple_of(step);
        let is_sized_by_host =
            !matches!(target.name, ObjectName::Variable(_)) && !matches!(target.backing, Backing::Value(_));
        Self {
            access,
            range: scene.run.launch.range,
            name: scene.name(access.object),
            host_sized: element.filter(|_| is_sized_by_host),
            size,
            step,
            needed,
            length: size / step,
            wanted: needed / step,
        }
    }

    /// A range that was rounded up may reach less than a group further.
    fn is_meant(&self, elements: u64) -> bool {
        (elements..elements + self.range.group_items() as u64).contains(&self.wanted)
    }

    fn negative_index(&self) -> String {
        let lowest = self.access.reach.start.div_euclid(self.step as i64);
        let advice = match lowest {
            ..OVERFLOWED => "see whether its arithmetic overflows an `int`, and compute it as a `size_t`",
            -128..-1 if self.length == 256 && self.range.dimensions == 1 && self.access.reach.end < 0 => {
                "if it is a byte of the data, note that `char` is signed, and read it as `uchar`"
            }
            _ => "treat the first work-items apart, or clamp it to 0",
        };
        format!("the index goes down to {lowest}; {advice}")
    }

    fn wrapped_index(&self) -> Option<String> {
        let meant = self.access.offset / self.step as i64 - (1 << 32);
        (-WRAP_DISTANCE..0).contains(&meant).then(|| {
            format!("the index is {meant} computed as an unsigned number; test for the edge before subtracting")
        })
    }

    fn packed_triples(&self) -> Option<String> {
        let Layout { name, shape: Shape::Vector { lanes: 3, element: lane }, .. } = self.host_sized? else {
            return None;
        };
        let step = self.step;
        let packed = 3 * lane.size;
        (self.size.is_multiple_of(packed) && self.is_meant(self.size / packed)).then(|| {
            format!(
                "a `{name}` takes {step} bytes, not {packed}; pad each to four lanes on the host, or keep the data packed \
                 and use `vload3` and `vstore3`"
            )
        })
    }

    fn size_in_elements(&self) -> Option<String> {
        let &Self { size, step, .. } = self;
        let type_name = &self.host_sized?.name;
        let fits = self.wanted == size || size > self.range.group_items() as u64 && self.is_meant(size);
        (step > 1 && fits).then(|| {
            let bytes = counted(size * step, "byte");
            format!("the size was given in elements, and bytes are meant: {size} of `{type_name}` take {bytes}")
        })
    }

    fn smaller_struct(&self) -> Option<String> {
        let Layout { name, shape: Shape::Record { .. }, .. } = self.host_sized? else { return None };
        let &Self { size, step, wanted, .. } = self;
        let stride = size.checked_div(wanted)?;
        (wanted > 1 && stride * wanted == size && stride > step / 2).then(|| {
            format!(
                "the memory has {stride} bytes for each of {wanted} elements, but `{name}` takes {step} in the kernel; \
                 compare the host's struct with the kernel's, field by field"
            )
        })
    }

    /// The memory has one element for each work-item, of a half, a quarter or an eighth of the size.
    fn smaller_type(&self) -> Option<String> {
        let element = self.host_sized?;
        let items = self.range.items();
        let &Self { size, step, needed, length, .. } = self;
        let name = &self.name;
        let type_name = &element.name;
        let ratio = needed.checked_div(size)?;
        let fits = items > 1 && self.wanted == items && [2, 4, 8].contains(&ratio) && ratio * size == needed;
        (fits && step >= ratio).then(|| match &element.shape {
            Shape::Vector { element: lane, .. } if lane.size * items == size => format!(
                "each work-item takes a whole `{type_name}`, so launch {length} of them, not {items}, or give {name} {}",
                counted(needed, "byte")
            ),
            _ => format!(
                "{name} has {} for each work-item, but a `{type_name}` takes {step}; see that the host uses the same type, \
                 and gives one element to each",
                counted(size / items, "byte")
            ),
        })
    }

    fn vector_access(&self) -> Option<String> {
        let &Self { access, size, step, length, .. } = self;
        let name = &self.name;
        let lanes = Some(access.bytes / step).filter(|_| access.bytes > step)?;
        if (access.offset as u64) < size && access.reach.end - access.offset == access.bytes as i64 {
            return Some(format!(
                "{length} elements are not a whole number of pieces of {lanes}; handle the last few one by one, or pad {name} to {}",
                counted(self.needed, "byte")
            ));
        }
        // The last access starts at the last whole vector's index, counted in elements.
        ((access.reach.end as u64 - access.bytes) / access.bytes + lanes == length).then(|| {
            "the index of `vloadn`, `vstoren` or a pointer to vectors counts whole vectors, not elements".into()
        })
    }

    fn high_index(&self) -> String {
        let &Self { size, step, needed, length, .. } = self;
        let name = &self.name;
        if needed == size + step && self.access.bytes <= step {
            return format!("the index is one too high: the last element of {name} is {}", length.saturating_sub(1));
        }
        let highest = self.wanted - 1;
        let room = counted(needed, "byte");
        format!("the index goes up to {highest}; keep it below {length}, or give {name} {room}")
    }
}
