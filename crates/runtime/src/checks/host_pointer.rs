//! Checks a host pointer against the bytes that a call needs from it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clsan_os::heap::Block;
use clsan_report::{Draft, Kind};

use crate::findings::{self, bytes};
use crate::memory::host::{self, Extent, Owner};
use crate::memory::registry::{Record, position};
use crate::memory::{Purpose, Span};
use crate::objects::ImageShape;
use crate::{Call, StackId, handles};

/// Reports a pointer into the program's own memory that is stale or has too little behind it.
pub(crate) fn check_extent(call: Call, extent: &Extent, span: &Span, image: Option<&ImageShape>) {
    let room = extent.bounds.end.saturating_sub(span.start);
    if let Owner::Heap(Block { freed: Some(freed), .. }) = extent.owner {
        let draft = Draft::new(
            Kind::HostUseAfterFree,
            call.site(),
            format!("`{}` is given host memory that was freed", call.name),
        );
        let draft = if freed.is_known() { draft.related("freed here", freed.site()) } else { draft };
        return findings::report(extent.note(draft, "the memory was"));
    }
    if room >= span.hull().len() {
        return;
    }
    let mut draft = overflow(call, span, image, room, extent.is_exact());
    if let Some((verb, site)) = extent.origin() {
        draft = draft.related(format!("{verb} here"), site);
    }
    draft = match extent.owner {
        Owner::Unknown if room == 0 => draft.note(format!("there is no memory at {:#x}", span.start)),
        _ if extent.is_exact() => {
            extent.note(draft, &format!("the pointer is {}", position(span.start, extent.bounds.clone())))
        }
        _ => draft.note(format!("the pointer is into {}, which ends there", extent.describe())),
    };
    if matches!(extent.owner, Owner::Stack { variable: Some(_), .. }) && extent.bounds.len() == size_of::<usize>() {
        draft = draft.help("if the variable is a pointer, pass its value and not its address");
    }
    findings::report(draft);
}

/// Checks a parameter that points to an array or a value of `size` bytes, and gives how many of them exist.
pub fn check_parameter(name: &str, address: usize, size: usize) -> usize {
    if has_fitted_before(address, size) {
        return size;
    }
    let is_live = |extent: &Extent| !matches!(extent.owner, Owner::Heap(Block { freed: Some(_), .. }));
    let extent = findings::is_enabled(Kind::HostOverflow).then(|| host::known_extent(address)).flatten();
    let is_short = |extent: &Extent| extent.is_exact() && is_live(extent) && extent.bounds.end - address < size;
    let Some(extent) = extent.filter(is_short) else {
        note_fit(address, size);
        return size;
    };
    let room = extent.bounds.end - address;
    let message = format!("the call needs {} at `{name}`, but that pointer has only {room}", bytes(size));
    let mut draft = Draft::new(Kind::HostOverflow, StackId::capture().site(), message)
        .label(format!("{} too many", bytes(size - room)));
    if let Some((verb, site)) = extent.origin() {
        draft = draft.related(format!("{verb} here"), site);
    }
    let subject = format!("the pointer is {}", position(address, extent.bounds.clone()));
    findings::report(extent.note(draft, &subject).note("the bytes past the end were left alone").help(match name {
        "origin" | "region" => "give all three coordinates, even for fewer dimensions",
        "arg_value" | "param_value" | "pattern" => "pass a variable of the type whose size is given",
        _ => "make the array as long as the count that is given for it",
    }));
    room
}

/// Parameters that fitted lately, by address and size. A look-up costs several times as much as a small call, so a
/// program that has had many is trusted to pass the same variable at the same address.
static FITTED: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; 256];

fn fit_slot(address: usize, size: usize) -> (&'static AtomicUsize, usize) {
    (&FITTED[address / 4 % FITTED.len()], address ^ size.rotate_right(16))
}

fn has_fitted_before(address: usize, size: usize) -> bool {
    let (slot, key) = fit_slot(address, size);
    slot.load(Relaxed) == key
}

fn note_fit(address: usize, size: usize) {
    const ALWAYS_LOOKED_UP: usize = 10_000;
    static LOOKED_UP: AtomicUsize = AtomicUsize::new(0);
    if LOOKED_UP.fetch_add(1, Relaxed) >= ALWAYS_LOOKED_UP {
        let (slot, key) = fit_slot(address, size);
        slot.store(key, Relaxed);
    }
}

/// Checks a pointer into SVM or a mapped region. Says whether any of it may be used.
pub(crate) fn check_allocation(call: Call, record: &Record, span: &Span, image: Option<&ImageShape>) -> bool {
    let identity = record.identity();
    if let Some(ended) = record.released.get() {
        let (kind, what, how) = match record.purpose {
            Purpose::Staging => (Kind::Mapping, "a mapped region", "unmapped"),
            Purpose::Shared { .. } | Purpose::Unified(..) => (Kind::UseAfterFree, record.purpose.words().0, "freed"),
            Purpose::Buffer | Purpose::Image => (Kind::UseAfterFree, "device memory", "released"),
        };
        let draft = Draft::new(kind, call.site(), format!("`{}` is given {what} that was {how}", call.name));
        findings::report(identity.note_address(draft.related(format!("{how} here"), ended.site()), span.start));
        return false;
    }
    let starts_inside = record.addresses().contains(&span.start);
    let room = if starts_inside { record.addresses().end - span.start } else { 0 };
    if room < span.hull().len() {
        let mut draft = overflow(call, span, image, room, true);
        if record.purpose.is_block() {
            draft.message = draft.message.replace("host memory", record.purpose.words().0);
        }
        findings::report(identity.note_address(draft, span.start));
    }
    starts_inside
}

/// Reports a handle where a pointer to data belongs, and says whether it is one.
pub(crate) fn check_is_handle(call: Call, address: usize) -> bool {
    let Some(life) = handles::life_at(address) else { return false };
    let message = format!(
        "`{}` is given the handle of {} where it needs a pointer to host memory",
        call.name,
        life.kind.a_noun()
    );
    findings::report(Draft::new(Kind::HostOverflow, call.site(), message).related("created here", life.created.site()));
    true
}

fn overflow(call: Call, span: &Span, image: Option<&ImageShape>, room: usize, exact: bool) -> Draft {
    let needed = span.hull().len();
    let has = if exact || room == 0 { "only" } else { "at most" };
    let message = format!("`{}` needs {} of host memory, but its pointer has {has} {room}", call.name, bytes(needed));
    let mut draft =
        Draft::new(Kind::HostOverflow, call.site(), message).label(format!("{} too many", bytes(needed - room)));
    let [row, rows, slices] = span.size;
    if let Some(image) = image {
        let sizes = [row / image.pixel_size, rows, slices].map(|size| size.to_string());
        let sizes = sizes[..if slices > 1 { 3 } else { 2 }].join(" x ");
        draft = draft.note(format!(
            "that is {sizes} pixels of {} each, in format {}",
            bytes(image.pixel_size),
            image.format
        ));
    }
    if !span.is_contiguous() {
        let slices =
            if slices > 1 { format!(", in {slices} slices that are {} apart", span.pitch[1]) } else { String::new() };
        draft =
            draft.note(format!("the pitches count: {rows} rows of {} are {} apart{slices}", bytes(row), span.pitch[0]));
    }
    draft = draft.note("the bytes past the end were left alone");
    match advice(span, image, room).filter(|_| exact) {
        Some(help) => draft.help(help),
        None => draft,
    }
}

/// The usual cause that the numbers fit.
fn advice(span: &Span, image: Option<&ImageShape>, room: usize) -> Option<String> {
    let needed = span.hull().len();
    let ratio = needed.checked_div(room).filter(|ratio| ratio * room == needed);
    Some(match (image, ratio) {
        _ if room >= span.bytes() => {
            "the array would do without the gaps; check the pitches, which are in bytes".into()
        }
        (Some(_), _) if room * 4 == needed * 3 => {
            "the array fits three channels a pixel, but the format has four".into()
        }
        (Some(image), _) if room.is_multiple_of(span.bytes() / image.pixel_size) && room > 0 => {
            let each = room / (span.bytes() / image.pixel_size);
            format!("the array has {} for each pixel, but the format takes {}", bytes(each), image.pixel_size)
        }
        (Some(_), _) => "allocate the array with the image's own width, height and pixel size".into(),
        (None, Some(ratio @ (2 | 4 | 8 | 16))) => format!(
            "the call needs exactly {ratio} times as much: was the array sized in elements where bytes were meant, \
             or for a smaller type?"
        ),
        (None, _) if room * 4 == needed * 3 => {
            "a `cl_float3` or `cl_int3` takes the room of four elements, not three".into()
        }
        _ => return None,
    })
}
