//! SYCL's words for the findings that came through a SYCL runtime.

use clsan_diagnostic::{Diagnostic, Problem, Site, Stack, is_sycl_runtime, is_users_source, wording};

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

fn is_through_sycl(stack: &Stack) -> bool {
    stack.0.iter().any(|frame| is_sycl_runtime(&frame.module))
}

fn worded(diagnostic: Diagnostic, dialect: &wording::Dialect) -> Diagnostic {
    let wording::Text { message, label, related, notes, help, memory_note } = wording::text(&diagnostic, dialect);
    Diagnostic {
        memory: memory_note.map(|index| notes[index].clone()),
        message,
        label,
        related,
        notes,
        help,
        ..diagnostic
    }
}

pub fn translate(facts: Diagnostic) -> Diagnostic {
    let mut diagnostic = worded(facts.clone(), &wording::OPENCL);
    let sites = diagnostic
        .related
        .iter()
        .map(|related| &related.site)
        .chain(diagnostic.notes.iter().flat_map(|note| &note.site));
    let stacks = sites
        .chain([&diagnostic.site])
        .filter_map(|site| if let Site::Host(stack) = site { Some(stack) } else { None });
    if !stacks.chain(&diagnostic.launch).any(is_through_sycl) {
        return diagnostic;
    }
    diagnostic = worded(facts, &wording::SYCL);
    // A library's kernel, or one without lines, is known to the user by its `submit`.
    if let (Site::Source(at), Some(launch)) = (&diagnostic.site, &diagnostic.launch)
        && (at.line == 0 || !is_users_source(&at.file))
    {
        let has_line = at.line != 0;
        let inside = std::mem::replace(&mut diagnostic.site, Site::Host(launch.clone()));
        diagnostic.related.retain(|related| !matches!(&related.site, Site::Source(at) if at.line == 0));
        if has_line {
            diagnostic = diagnostic.note_at("it happened in a library's code", inside, "");
        }
    }
    if !matches!(diagnostic.problem, Problem::Worded(_)) {
        return diagnostic;
    }
    let notes = diagnostic.notes.iter_mut().flat_map(|note| [&mut note.text, &mut note.tail]);
    let labels = diagnostic.related.iter_mut().map(|related| &mut related.label).chain(&mut diagnostic.label);
    for text in notes.chain(labels).chain(&mut diagnostic.help).chain([&mut diagnostic.message]) {
        *text = in_sycls_words(std::mem::take(text));
    }
    diagnostic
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
