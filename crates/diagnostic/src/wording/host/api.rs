//! The text of an [`ApiError`].

use crate::Kind;
use crate::problem::host::{ApiError, ArgumentInfo, ImageFormatFault, ImageFormatFix, Subject};
use crate::wording::{Dialect, Text};

pub(super) fn text(error: &ApiError, dialect: &Dialect) -> Text {
    let failure = error.code.as_ref().map(|code| format!("`{}` fails with {code}", dialect.call(&error.call)));
    // A specific error leads with its reason, and a plain `api-error` with the call and its code.
    // An image format's `reason` occurs with no other subject, so equal errors still have the same first line.
    let is_specific = error.kind != Kind::ApiError || matches!(*error.subject, Some(Subject::ImageFormat(..)));
    let mut text = match failure {
        Some(failure) if !is_specific => Text::new(format!("{failure}: {}", error.reason)),
        failure => Text::new(&error.reason).with(failure, Text::note),
    };
    if let Some(ArgumentInfo { kernel, index, name, declared }) = &*error.argument {
        text = text
            .note(format!("`{name}` is argument {index} of kernel `{kernel}`"))
            .with((declared.line != 0).then_some(declared), |text, declared| text.related("declared here", declared));
    }
    text = text.with(error.help.as_ref(), Text::help);
    match &*error.subject {
        Some(Subject::Object { created, released }) => text
            .with(released.as_ref(), |text, released| text.related("released here", released))
            .related("created here", created),
        Some(Subject::Buffer { created }) => text.note_at("the buffer was created", created, ""),
        Some(Subject::NotMapped { created }) => text.note_at("the object was created", created, ""),
        Some(Subject::FreedBlock { freed }) => text.related("freed here", freed),
        Some(Subject::ImageFormat(fault, fix)) => {
            text.note(format_fault(fault)).with(fix.as_ref(), |text, fix| text.help(format_fix(fix, dialect)))
        }
        Some(Subject::MissingKernel(_)) | None => text,
    }
}

fn format_fault(fault: &ImageFormatFault) -> String {
    match fault {
        ImageFormatFault::UnknownOrder(order) => format!("{order:#x} is not a channel order"),
        ImageFormatFault::UnknownType(channel_type) => format!("{channel_type:#x} is not a channel type"),
        ImageFormatFault::NotOffered => "OpenCL allows this format, but GPUs do not offer it".into(),
        ImageFormatFault::ThreeChannels => {
            "OpenCL has three-channel pixels only when they are packed into one 16-bit or \
             32-bit number, because GPUs need a pixel's size to be a power of two"
                .into()
        }
        ImageFormatFault::Combination { order, channel_type, allowed } => match allowed.len() {
            1..=6 => format!("{order} goes only with {}", allowed.join(", ")),
            _ => format!("{channel_type} does not go with {order}"),
        },
    }
}

fn format_fix(fix: &ImageFormatFix, dialect: &Dialect) -> String {
    match fix {
        ImageFormatFix::SetFields => "set both fields of the cl_image_format, as in {CL_RGBA, CL_UNORM_INT8}".into(),
        ImageFormatFix::Swap(format) => format!("the two fields are the wrong way round; write {format}"),
        ImageFormatFix::Widen(format) => format!(
            "use {format} and widen each pixel to four channels: copy red, green and blue, and add an opaque alpha; \
             or keep the pixels as they are in a buffer{}",
            dialect.read_packed_pixels
        ),
        ImageFormatFix::Swizzle(format) => {
            format!("use {format}, and reorder the channels in the kernel with a swizzle such as `.zyxw`")
        }
        ImageFormatFix::Nearest(format) => format!("the nearest format that exists is {format}"),
    }
}
