//! Advice for an overrun: tries the usual causes in turn, and takes the first that its numbers fit.

use super::Context;
use crate::problem::kernel::{Execution, LaunchRange, MemoryKind, MemoryObject, Offsets, WorkItemId};
use crate::wording::{Dialect, bytes};
use crate::{Layout, Shape};

/// An index this close below 2^32 is taken for a negative number that was converted to unsigned.
const WRAP_DISTANCE: i64 = 1 << 24;
/// An index below this is taken for a signed overflow, not for a neighbour before the first element.
const OVERFLOWED: i64 = -(1 << 28);

impl Context<'_> {
    pub fn overrun_advice(self, object: &MemoryObject, offsets: &Offsets, access_size: u64) -> String {
        let Execution { range, first, last, is_endless, .. } = self.execution;
        let overrun = Overrun::new(object, offsets, access_size, range);
        if *is_endless {
            let Overrun { object: MemoryObject { name, .. }, length, .. } = overrun;
            return format!("the loop does not stop at the end of {name}; make it test its index against {length}");
        }
        if offsets.first < 0 {
            return overrun.negative_index();
        }
        overrun
            .wrapped_index()
            .or_else(|| overrun.items_for_groups().filter(|_| self.dialect.counts_groups))
            .or_else(|| overrun.packed_triples())
            .or_else(|| overrun.size_in_elements())
            .or_else(|| overrun.smaller_struct())
            .or_else(|| overrun.smaller_type())
            .or_else(|| overrun.swapped_axes())
            .or_else(|| overrun.oversized_range([first, last]).filter(|_| !range.is_target_region))
            .or_else(|| overrun.multidimensional_array())
            .or_else(|| overrun.vector_access(self.dialect))
            .unwrap_or_else(|| overrun.high_index())
    }
}

/// The numbers of an overrun. Each method gives the advice for one cause, if they fit it.
struct Overrun<'a> {
    object: &'a MemoryObject,
    offsets: &'a Offsets,
    range: &'a LaunchRange,
    group_items: u64,
    /// The type of the elements, if it was the host that chose the size.
    host_sized: Option<&'a Layout>,
    /// In bytes: one access, the object, one element, and what all the accesses would need.
    access_size: u64,
    size: u64,
    stride: u64,
    needed: u64,
    /// In elements: the object, and what all the accesses would need.
    length: u64,
    wanted: u64,
}

impl<'a> Overrun<'a> {
    fn new(object: &'a MemoryObject, offsets: &'a Offsets, access_size: u64, range: &'a LaunchRange) -> Self {
        let stride = object.element().map_or(access_size, |element| element.size);
        let needed = u64::try_from(offsets.span.end).unwrap_or(0).next_multiple_of(stride);
        Self {
            object,
            offsets,
            range,
            group_items: range.local.iter().product(),
            host_sized: object.element().filter(|_| !object.is_variable() && object.kind != MemoryKind::Value),
            access_size,
            size: object.size,
            stride,
            needed,
            length: object.size / stride,
            wanted: needed / stride,
        }
    }

    fn multidimensional_array(&self) -> Option<String> {
        let shape: String = self.object.array_lengths()?.iter().map(|length| format!("[{length}]")).collect();
        Some(format!("keep each index below its length in {shape}, or make {} larger", self.object.name))
    }

    /// There are as many groups as the object has room for work-items.
    fn items_for_groups(&self) -> Option<String> {
        let &Self { object, range, group_items, .. } = self;
        let fits_groups =
            self.size.is_multiple_of(range.groups * self.stride) && self.wanted >= self.length * group_items;
        (object.is_global() && group_items > 1 && range.groups >= group_items && fits_groups).then(|| {
            format!(
                "the launch has {} groups of {group_items} work-items; `ze_group_count_t` counts groups, so divide the \
                 number of work-items by the group size",
                range.groups
            )
        })
    }

    /// Each work-item takes the element of its own id, and there are too many. `items` made the first and last access.
    fn oversized_range(&self, items: [&WorkItemId; 2]) -> Option<String> {
        let &Self { object, range, group_items, length, .. } = self;
        let name = &object.name;
        let indices = [self.offsets.first, self.offsets.last].map(|offset| offset as u64 / self.stride);
        let uses_global_id = indices == items.map(|item| item.global[0]);
        if object.kind == MemoryKind::Local {
            if items[0].group != [0; 3] && uses_global_id {
                return Some(format!(
                    "each group has its own {name}; index it with `get_local_id`, not `get_global_id`"
                ));
            }
            let uses_local_id = indices.map(Some) == items.map(|item| item.local.map(u64::from));
            return (uses_local_id && group_items > length).then(|| {
                format!("a group has {group_items} work-items, and {name} has room for {length}; make the two agree")
            });
        }
        if range.global[1] * range.global[2] > 1 {
            return self.oversized_grid(items).filter(|_| object.is_global());
        }
        let end = range.offset[0] + range.global[0];
        (uses_global_id && end > length && object.is_global()).then(|| {
            let is_rounded = end == length.next_multiple_of(range.local[0]) && range.groups > 1;
            let rounded = if is_rounded { ", rounded up to whole groups" } else { "" };
            let axis = if range.is_sycl { range.dimensions - 1 } else { 0 };
            format!(
                "the range is {} larger than {name}{rounded}; return early when `get_global_id({axis}) >= {length}`",
                end - length
            )
        })
    }

    /// There is one work-item for each element, but the index of a row runs up to the length of a row.
    fn swapped_axes(&self) -> Option<String> {
        let (&[first, second] | &[first, second, 1]) = &self.range.in_source_order(&self.range.global)[..] else {
            return None;
        };
        let short = first.min(second);
        let long = first.max(second);
        let last_row = (long - 1).checked_mul(long)?;
        (1 < short
            && short < long
            && self.length == self.range.items
            && self.wanted.checked_sub(last_row) == Some(short))
        .then(|| {
            format!(
                "the accesses fit {short} rows of {long} elements whose row and column are swapped; \
                 launch with {second} x {first}, or swap the two ids"
            )
        })
    }

    /// A range of several dimensions has more work-items than there are elements, and only its edge groups go wrong.
    fn oversized_grid(&self, items: [&WorkItemId; 2]) -> Option<String> {
        let &Self { object: MemoryObject { name, .. }, range, length, .. } = self;
        let LaunchRange { global, local, .. } = range;
        let is_at_edge = |item: &WorkItemId| {
            (0..3).any(|axis| global[axis] > 1 && item.group[axis] + 1 == global[axis].div_ceil(local[axis]))
        };
        let inner: u64 = (0..3).map(|axis| global[axis].saturating_sub(local[axis]) + 1).product();
        (range.groups > 1 && (inner..range.items).contains(&length) && items.into_iter().all(is_at_edge)).then(|| {
            format!(
                "the range has {} work-items for the {length} elements of {name}; if it was rounded up to whole groups, \
                 return early when any of the global ids is past the edge",
                range.items
            )
        })
    }

    /// Whether the accesses need this many elements, or less than a group more, as they do in a rounded-up range.
    fn needs_about(&self, elements: u64) -> bool {
        (elements..elements + self.group_items).contains(&self.wanted)
    }

    fn negative_index(&self) -> String {
        let lowest = self.offsets.span.start.div_euclid(self.stride as i64);
        let advice = match lowest {
            ..OVERFLOWED => "see whether its arithmetic overflows an `int`, and compute it as a `size_t`",
            -128..-1 if self.length == 256 && self.range.dimensions == 1 && self.offsets.span.end < 0 => {
                "if it is a byte of the data, note that `char` is signed, and read it as `uchar`"
            }
            _ => "treat the first work-items apart, or clamp it to 0",
        };
        format!("the index goes down to {lowest}; {advice}")
    }

    fn wrapped_index(&self) -> Option<String> {
        let meant = self.offsets.first / self.stride as i64 - (1 << 32);
        (-WRAP_DISTANCE..0).contains(&meant).then(|| {
            format!("the index is {meant} computed as an unsigned number; test for the edge before subtracting")
        })
    }

    fn packed_triples(&self) -> Option<String> {
        let Layout { name, shape: Shape::Vector { lanes: 3, element: lane }, .. } = self.host_sized? else {
            return None;
        };
        let stride = self.stride;
        let packed = 3 * lane.size;
        (self.size.is_multiple_of(packed) && self.needs_about(self.size / packed)).then(|| {
            format!(
                "a `{name}` takes {stride} bytes, not {packed}; pad each to four lanes on the host, or keep the data packed \
                 and use `vload3` and `vstore3`"
            )
        })
    }

    fn size_in_elements(&self) -> Option<String> {
        let &Self { size, stride, .. } = self;
        let type_name = &self.host_sized?.name;
        let fits = self.wanted == size || size > self.group_items && self.needs_about(size);
        (stride > 1 && fits).then(|| {
            let meant = bytes(size * stride);
            format!("the size was given in elements, and bytes are meant: {size} of `{type_name}` take {meant}")
        })
    }

    fn smaller_struct(&self) -> Option<String> {
        let Layout { name, shape: Shape::Record { .. }, .. } = self.host_sized? else { return None };
        let &Self { size, stride, wanted, .. } = self;
        let host_stride = size.checked_div(wanted)?;
        (wanted > 1 && host_stride * wanted == size && host_stride > stride / 2).then(|| {
            format!(
                "the memory has {host_stride} bytes for each of {wanted} elements, but `{name}` takes {stride} in the kernel; \
                 compare the host's struct with the kernel's, field by field"
            )
        })
    }

    /// The memory has one element for each work-item, of a half, a quarter or an eighth of the size.
    fn smaller_type(&self) -> Option<String> {
        let element = self.host_sized?;
        let items = self.range.items;
        let &Self { size, stride, needed, length, .. } = self;
        let name = &self.object.name;
        let type_name = &element.name;
        let ratio = needed.checked_div(size)?;
        let fits = items > 1 && self.wanted == items && [2, 4, 8].contains(&ratio) && ratio * size == needed;
        (fits && stride >= ratio).then(|| match &element.shape {
            Shape::Vector { element: lane, .. } if lane.size * items == size => format!(
                "each work-item takes a whole `{type_name}`, so launch {length} of them, not {items}, or give {name} {}",
                bytes(needed)
            ),
            _ => format!(
                "{name} has {} for each work-item, but a `{type_name}` takes {stride}; see that the host uses the same type, \
                 and gives one element to each",
                bytes(size / items)
            ),
        })
    }

    fn vector_access(&self, dialect: &Dialect) -> Option<String> {
        let &Self { offsets, access_size, size, stride, length, .. } = self;
        let name = &self.object.name;
        let lanes = Some(access_size / stride).filter(|_| access_size > stride)?;
        if (offsets.first as u64) < size && offsets.span.end - offsets.first == access_size as i64 {
            return Some(format!(
                "{length} elements are not a whole number of pieces of {lanes}; handle the last few one by one, or pad {name} to {}",
                bytes(self.needed)
            ));
        }
        // The last access starts at the last whole vector's index, counted in elements.
        ((offsets.span.end as u64 - access_size) / access_size + lanes == length).then(|| {
            let Dialect { vector_load, vector_store, .. } = dialect;
            format!(
                "the index of {vector_load}, {vector_store} or a pointer to vectors counts whole vectors, not elements"
            )
        })
    }

    fn high_index(&self) -> String {
        let &Self { size, stride, needed, length, .. } = self;
        let name = &self.object.name;
        if needed == size + stride && self.access_size <= stride {
            return format!("the index is one too high: the last element of {name} is {}", length.saturating_sub(1));
        }
        let highest = self.wanted - 1;
        let room = bytes(needed);
        format!("the index goes up to {highest}; keep it below {length}, or give {name} {room}")
    }
}
