//! Chooses the API in whose names a finding is worded.

use clsan_diagnostic::wording::{self, Text};
use clsan_diagnostic::{Diagnostic, Problem, Site};
use clsan_os::library::is_users_source;

use crate::symbolize::frame_filter::is_through_sycl;

/// What the checks say, and what a SYCL programmer would. An entry comes before any that is a part of it.
const WORDS: &[(&str, &str)] = &[
    (
        "with clFinish, clWaitForEvents or a blocking call; clFlush does not wait",
        "with `wait()` on its event or its queue",
    ),
    (
        "clMemFreeINTEL does not wait for commands: use clMemBlockingFreeINTEL",
        "`sycl::free` need not wait for commands: call `wait()` on the event or the queue first",
    ),
    ("make the transfer blocking, or wait", "wait"),
    ("`clEnqueueNDRangeKernel`", "`parallel_for`"),
    ("`clEnqueueMemcpyINTEL`", "`memcpy`"),
    ("`clEnqueueMemFillINTEL`", "`fill`"),
    ("`clEnqueueReadGlobalVariableINTEL`", "`copy`"),
    ("`clEnqueueWriteGlobalVariableINTEL`", "`copy`"),
    ("`clEnqueueReadBufferRect`", "`sycl::buffer`"),
    ("`clEnqueueWriteBufferRect`", "`sycl::buffer`"),
    ("`clEnqueueReadBuffer`", "`sycl::buffer`"),
    ("`clEnqueueWriteBuffer`", "`sycl::buffer`"),
    ("`clCreateBuffer`", "`sycl::buffer`"),
    ("`clEnqueueReadImage`", "`sycl::image`"),
    ("`clEnqueueWriteImage`", "`sycl::image`"),
    ("`clMemBlockingFreeINTEL`", "`sycl::free`"),
    ("`clHostMemAllocINTEL`", "`sycl::malloc_host`"),
    ("`clDeviceMemAllocINTEL`", "`sycl::malloc_device`"),
    ("`clSharedMemAllocINTEL`", "`sycl::malloc_shared`"),
    ("clEnqueueMemcpyINTEL", "`queue::memcpy`"),
    ("clMemBlockingFreeINTEL", "`sycl::free`"),
    ("clSharedMemAllocINTEL", "`sycl::malloc_shared`"),
    ("`barrier(CLK_LOCAL_MEM_FENCE)` or `sub_group_barrier`", "`sycl::group_barrier`"),
    ("`barrier(CLK_LOCAL_MEM_FENCE)`", "`sycl::group_barrier`"),
    ("`barrier(CLK_GLOBAL_MEM_FENCE)`", "`sycl::group_barrier`"),
    ("`mem_fence(CLK_GLOBAL_MEM_FENCE)`", "`sycl::atomic_fence`"),
    ("`sub_group_barrier`", "a sub-group's barrier"),
    ("add CLK_LOCAL_MEM_FENCE to its flags", "use `sycl::group_barrier`, which names all memory"),
    ("add CLK_GLOBAL_MEM_FENCE to its flags", "use `sycl::group_barrier`, which names all memory"),
    ("an atomic, such as `atomic_add` or `atomic_max`", "`sycl::atomic_ref` or a `sycl::reduction`"),
    ("`memory_scope_device`", "`memory_scope::device`"),
    ("`wait_group_events`", "`wait_for`"),
    ("`vloadn`, `vstoren`", "`vec::load`, `vec::store`"),
    ("`vloadn` and `vstoren`", "`vec::load` and `vec::store`"),
    (
        "a buffer or a shared allocation, and pass that as an argument",
        "a `sycl::buffer`, or in memory from `sycl::malloc_shared`",
    ),
    ("CLK_ADDRESS_CLAMP_TO_EDGE", "`addressing_mode::clamp_to_edge`"),
    ("CLK_ADDRESS_NONE", "`addressing_mode::none`"),
    ("CLK_FILTER_NEAREST", "`filtering_mode::nearest`"),
    ("CLK_FILTER_LINEAR", "`filtering_mode::linear`"),
    (", and read them with `vload3`", ""),
    (
        "take an event from the first command and put it in the wait list of the second",
        "pass the first command's event to `depends_on` of the second, or use an in-order queue",
    ),
];

/// A finding is SYCL's if any of its host stacks passes through a SYCL runtime. That may also move its site.
pub fn word(diagnostic: &mut Diagnostic) -> Text {
    // Only wording knows which of a problem's stacks are shown, and all dialects show the same.
    let text = wording::text(diagnostic, &wording::OPENCL);
    let stacks = text.sites().chain([&diagnostic.site]).filter_map(Site::host_stack);
    if !stacks.chain(&diagnostic.launch).any(is_through_sycl) {
        return text;
    }
    // A library's kernel, or one without lines, is known to the user by its `submit`.
    let mut is_at_submit = false;
    if let (Site::Source(at), Some(launch)) = (&diagnostic.site, &diagnostic.launch)
        && (at.line == 0 || !is_users_source(&at.file))
    {
        is_at_submit = true;
        diagnostic.library_place = Some(at.clone()).filter(|at| at.line != 0);
        diagnostic.site = Site::Host(launch.clone());
    }
    let mut text = wording::text(diagnostic, &wording::SYCL);
    text.related.retain(|related| !(is_at_submit && matches!(&related.site, Site::Source(at) if at.line == 0)));
    if matches!(diagnostic.problem, Problem::Worded(_)) {
        let notes = text.notes.iter_mut().flat_map(|note| [&mut note.text, &mut note.tail]);
        for text in notes.chain(&mut text.label).chain(&mut text.help).chain([&mut text.message]) {
            *text = in_sycls_words(std::mem::take(text));
        }
    }
    text
}

fn in_sycls_words(mut text: String) -> String {
    for (axis, query) in ["get_image_width(", "get_image_height(", "get_image_depth("].into_iter().enumerate() {
        if let Some((before, rest)) = text.split_once(query)
            && let Some((image, after)) = rest.split_once(')')
        {
            text = format!("{before}{image}.get_range()[{axis}]{after}");
        }
    }
    WORDS.iter().fold(text, |text, (opencl, sycl)| text.replace(opencl, sycl))
}
