//! Checks a host pointer against the bytes that a call needs from it.

mod parameter;

use std::collections::BTreeSet;

use clsan_diagnostic::{Diagnostic, Kind};
pub use parameter::{check_parameter, check_string};
use parking_lot::Mutex;

use crate::findings::{
    bytes, {self},
};
use crate::memory::host::{Extent, Owner};
use crate::memory::registry::{Record, position};
use crate::memory::{Purpose, Span};
use crate::objects::ImageShape;
use crate::{Call, StackId, handles, sycl};

/// The memory that a call needs.
pub(crate) struct Need<'a> {
    /// What the program passed. An origin may put the span some way behind it.
    pub pointer: usize,
    pub span: Span,
    /// What the bytes are the pixels of.
    pub image: Option<&'a ImageShape>,
}

impl Need<'_> {
    /// From the pointer on.
    fn size(&self) -> usize {
        self.span.hull().end - self.pointer
    }
}

/// Reports a pointer into the program's own memory that is stale or has too little behind it.
pub(crate) fn check_extent(call: Call, extent: &Extent, need: &Need) {
    let room = extent.bounds.end.saturating_sub(need.pointer);
    if extent.freed().is_some() {
        return report_freed(call.stack, format!("`{}` is given host memory that was freed", call.name), extent);
    }
    if room >= need.size() || is_repeated_by_sycl(extent, &need.span) {
        return;
    }
    let mut diagnostic = with_origin(overflow(call, need, room, extent.is_exact()), extent);
    diagnostic = match extent.owner {
        Owner::Unknown if room == 0 => diagnostic.note(format!("there is no memory at {:#x}", need.pointer)),
        _ if extent.is_exact() => {
            extent.note(diagnostic, &format!("the pointer is {}", position(need.pointer, extent.bounds.clone())))
        }
        _ => diagnostic.note(format!("the pointer is into {}, which ends there", extent.describe())),
    };
    if matches!(extent.owner, Owner::Stack { variable: Some(_), .. }) && extent.bounds.len() == size_of::<usize>() {
        diagnostic = diagnostic.help("if the variable is a pointer, pass its value and not its address");
    }
    findings::report(diagnostic);
}

fn with_origin(diagnostic: Diagnostic, extent: &Extent) -> Diagnostic {
    match extent.origin() {
        Some((verb, site)) => diagnostic.related(format!("{verb} here"), site),
        None => diagnostic,
    }
}

fn report_freed(stack: StackId, message: String, extent: &Extent) {
    let mut diagnostic = Diagnostic::new(Kind::HostUseAfterFree, stack.site(), message);
    if let Some(freed) = extent.freed().filter(|freed| freed.is_known()) {
        diagnostic = diagnostic.related("freed here", freed.site());
    }
    findings::report(extent.note(diagnostic, "the memory was"));
}

/// A SYCL runtime moves the array behind a buffer or an image in several calls, all for one mistake of the user's.
fn is_repeated_by_sycl(extent: &Extent, span: &Span) -> bool {
    /// The start of the array, where it was allocated, and the end of what was needed.
    static SEEN: Mutex<BTreeSet<(usize, StackId, usize)>> = Mutex::new(BTreeSet::new());
    let allocated = if let Owner::Heap(block) = extent.owner { block.allocated } else { StackId::default() };
    sycl::is_in_use() && !SEEN.lock().insert((extent.bounds.start, allocated, span.hull().end))
}

/// Checks a pointer into SVM or a mapped region. Says whether any of it may be used.
pub(crate) fn check_allocation(call: Call, record: &Record, need: &Need) -> bool {
    let identity = record.identity();
    if let Some(ended) = record.released.get() {
        let (kind, what, how) = match record.purpose {
            Purpose::Staging => (Kind::Mapping, "a mapped region", "unmapped"),
            Purpose::Shared { .. } | Purpose::Unified(..) => (Kind::UseAfterFree, record.purpose.family(), "freed"),
            Purpose::Buffer | Purpose::Image => (Kind::UseAfterFree, "device memory", "released"),
        };
        let diagnostic = Diagnostic::new(kind, call.site(), format!("`{}` is given {what} that was {how}", call.name));
        findings::report(identity.note_address(diagnostic.related(format!("{how} here"), ended.site()), need.pointer));
        return false;
    }
    let starts_inside = record.addresses().contains(&need.pointer);
    let room = if starts_inside { record.addresses().end - need.pointer } else { 0 };
    if room < need.size() {
        let mut diagnostic = overflow(call, need, room, true);
        if record.purpose.is_block() {
            diagnostic.message = diagnostic.message.replace("host memory", record.purpose.family());
        }
        findings::report(identity.note_address(diagnostic, need.pointer));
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
    findings::report(
        Diagnostic::new(Kind::HostOverflow, call.site(), message).related("created here", life.created.site()),
    );
    true
}

fn overflow(call: Call, need: &Need, room: usize, exact: bool) -> Diagnostic {
    let span = &need.span;
    let image = need.image;
    let needed = need.size();
    let has = if exact || room == 0 { "only" } else { "at most" };
    let message = format!("`{}` needs {} of host memory, but its pointer has {has} {room}", call.name, bytes(needed));
    let mut diagnostic =
        Diagnostic::new(Kind::HostOverflow, call.site(), message).label(format!("{} too many", bytes(needed - room)));
    let [row, rows, slices] = span.size;
    if let Some(image) = image {
        let sizes = [row / image.pixel_size, rows, slices].map(|size| size.to_string());
        let sizes = sizes[..if slices > 1 { 3 } else { 2 }].join(" x ");
        diagnostic = diagnostic.note(format!(
            "that is {sizes} pixels of {} each, in format {}",
            bytes(image.pixel_size),
            image.format
        ));
    }
    if !span.is_contiguous() {
        let slices =
            if slices > 1 { format!(", in {slices} slices that are {} apart", span.pitch[1]) } else { String::new() };
        diagnostic = diagnostic.note(format!(
            "the pitches count: {rows} rows of {} are {} apart{slices}",
            bytes(row),
            span.pitch[0]
        ));
    }
    let skipped = span.start - need.pointer;
    if skipped > 0 {
        diagnostic = diagnostic.note(format!("the origin counts: it skips the first {}", bytes(skipped)));
    }
    diagnostic = diagnostic.note("the bytes past the end were left alone");
    match advice(span, image, room).filter(|_| exact && skipped == 0) {
        Some(help) => diagnostic.help(help),
        None => diagnostic,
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
