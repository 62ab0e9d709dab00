//! Finds the usual cause that the numbers of an overrun fit.

use clsan_report::{Draft, Shape};

use super::{Scene, counted};
use crate::careful::findings::BadAccess;
use crate::exec::{Backing, Name};
use crate::launch::WorkItem;

/// An index this close below 2^32 was a small negative number once.
const WRAP_DISTANCE: u64 = 1 << 24;
/// An index below this is no neighbour that was missed, but a large number that wrapped round.
const OVERFLOWED: i64 = -(1 << 28);

impl Scene<'_> {
    pub(super) fn usual_cause(
        &self,
        draft: Draft,
        access: &BadAccess,
        items: [WorkItem; 2],
        is_endless: bool,
    ) -> Draft {
        let (target, name, range) = (&self.targets[access.object], self.name(access.object), self.attempt.launch.range);
        let element = self.element(access.object);
        let (size, step) = (target.size, element.map_or(access.bytes, |element| element.size));
        let (length, index) = (size / step, access.offset.div_euclid(step as i64));
        if is_endless {
            return draft
                .help(format!("the loop does not stop at the end of {name}; make it test its index against {length}"));
        }
        if access.offset < 0 {
            let lowest = access.reach.start.div_euclid(step as i64);
            let advice = match lowest {
                ..OVERFLOWED => "see whether its arithmetic overflows an `int`, and compute it as a `size_t`",
                -128..-1 if length == 256 && range.dimensions == 1 && access.reach.end < 0 => {
                    "if it is a byte of the data, note that `char` is signed, and read it as `uchar`"
                }
                _ => "treat the first work-items apart, or clamp it to 0",
            };
            return draft.help(format!("the index goes down to {lowest}; {advice}"));
        }
        if ((1 << 32) - WRAP_DISTANCE..1 << 32).contains(&(index as u64)) {
            let meant = index - (1 << 32);
            return draft.help(format!(
                "the index is {meant} computed as an unsigned number; test for the edge before subtracting"
            ));
        }
        let needed = (access.reach.end as u64).next_multiple_of(step);
        let is_sized_by_host =
            !matches!(target.name, Name::Variable(_)) && !matches!(target.backing, Backing::Value(_));
        // A range that was rounded up may reach less than a group further.
        let is_meant = |elements: u64| (elements..elements + range.group_items() as u64).contains(&(needed / step));
        if let Some(element) = element.filter(|_| is_sized_by_host) {
            let type_name = &element.name;
            if let Shape::Vector { lanes: 3, element: lane } = &element.shape
                && size.is_multiple_of(3 * lane.size)
                && is_meant(size / (3 * lane.size))
                && size / (3 * lane.size) <= needed / step
            {
                return draft.help(format!(
                    "a `{type_name}` takes {step} bytes, not {}; pad each to four lanes on the host, or keep the data packed \
                     and use `vload3` and `vstore3`",
                    3 * lane.size
                ));
            }
            if step > 1 && needed / step == size || step > 1 && size > range.group_items() as u64 && is_meant(size) {
                return draft.help(format!(
                    "the size was given in elements, and bytes are meant: {size} of `{type_name}` take {}",
                    counted(size * step, "byte")
                ));
            }
            let stride = size / (needed / step).max(1);
            if matches!(element.shape, Shape::Record { .. })
                && stride * (needed / step) == size
                && stride > step / 2
                && needed / step > 1
            {
                return draft.help(format!(
                    "the memory has {stride} bytes for each of {} elements, but `{type_name}` takes {step} in the kernel; \
                     compare the host's struct with the kernel's, field by field",
                    needed / step
                ));
            }
        }
        let is_whole_range = needed / step == range.items() && range.items() > 1;
        if let Some(element) = element.filter(|_| {
            is_sized_by_host
                && is_whole_range
                && [2, 4, 8].contains(&(needed / size.max(1)))
                && needed % size == 0
                && step >= needed / size
        }) {
            if matches!(&element.shape, Shape::Vector { element: lane, .. } if lane.size * range.items() == size) {
                let (type_name, items) = (&element.name, range.items());
                return draft.help(format!(
                    "each work-item takes a whole `{type_name}`, so launch {length} of them, not {items}, or give {name} {}",
                    counted(needed, "byte")
                ));
            }
            return draft.help(format!(
                "{name} has {} for each work-item, but a `{}` takes {step}; see that the host uses the same type, and gives one element to each",
                counted(size / range.items(), "byte"),
                element.name
            ));
        }
        if let Some(help) = self.oversized_range(access, items, step, &name) {
            return draft.help(help);
        }
        if let Some(lengths) = self.table_lengths(access.object) {
            let shape: String = lengths.iter().map(|length| format!("[{length}]")).collect();
            return draft.help(format!("keep each index below its length in {shape}, or make {name} larger"));
        }
        if access.bytes > step
            && (access.offset as u64) < size
            && access.reach.end - access.offset == access.bytes as i64
        {
            return draft.help(format!(
                "{length} elements are not a whole number of pieces of {}; handle the last few one by one, or pad {name} to {}",
                access.bytes / step,
                counted(needed, "byte")
            ));
        }
        // The last access starts at the last whole vector's index, counted in elements.
        if access.bytes > step
            && (access.reach.end as u64 - access.bytes) / access.bytes + access.bytes / step == length
        {
            return draft
                .help("the index of `vloadn`, `vstoren` or a pointer to vectors counts whole vectors, not elements");
        }
        if needed == size + step && access.bytes <= step {
            return draft.help(format!(
                "the index is one too high: the last element of {name} is {}",
                length.saturating_sub(1)
            ));
        }
        let (highest, room) = (needed / step - 1, counted(needed, "byte"));
        draft.help(format!("the index goes up to {highest}; keep it below {length}, or give {name} {room}"))
    }

    /// Whether each work-item takes the element of its own id, and there are too many of them.
    fn oversized_range(&self, access: &BadAccess, items: [WorkItem; 2], step: u64, name: &str) -> Option<String> {
        let (range, target) = (self.attempt.launch.range, &self.targets[access.object]);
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
            let axis = if self.attempt.kernel.info().is_sycl { range.dimensions - 1 } else { 0 };
            format!(
                "the range is {} larger than {name}{rounded}; return early when `get_global_id({axis}) >= {length}`",
                end - length
            )
        })
    }

    /// Whether the range has more work-items than there are elements, and only its last groups go wrong.
    fn oversized_grid(&self, items: [WorkItem; 2], length: u64, name: &str) -> Option<String> {
        let range = self.attempt.launch.range;
        let is_at_edge = |item: WorkItem| {
            let (id, counts) = (range.group(item.group).0, range.group_counts());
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
