//! The text of each [`TypeProblem`].

use super::Text;
use crate::problem::types::{Content, ContentSource, Declaration, Example, KernelUse, TypeProblem, VariableAccess};
use crate::{Detail, NumberType, Stack};

/// A type's name in OpenCL C, and in NumPy.
fn names(number: NumberType) -> (&'static str, &'static str) {
    match number {
        NumberType::Half => ("half", "float16"),
        NumberType::Float => ("float", "float32"),
        NumberType::Double => ("double", "float64"),
        NumberType::Int => ("int", "int32"),
        NumberType::Uint => ("uint", "uint32"),
        NumberType::Long => ("long", "int64"),
        NumberType::Ulong => ("ulong", "uint64"),
    }
}

/// The name that the owner of some content has for a type.
fn name_for(content: &Content, number: NumberType) -> &'static str {
    if content.source == ContentSource::Python { names(number).1 } else { names(number).0 }
}

fn show(number: NumberType, bits: u64) -> String {
    match number {
        NumberType::Half | NumberType::Float => format!("{:?}", number.value(bits) as f32),
        NumberType::Double => format!("{:?}", number.value(bits)),
        NumberType::Ulong => bits.to_string(),
        NumberType::Long => (bits as i64).to_string(),
        NumberType::Int | NumberType::Uint => number.value(bits).to_string(),
    }
}

fn example_note(example: &Example, written: NumberType, read: NumberType) -> String {
    let [meant, seen] = [show(written, example.written), show(read, example.read)];
    let verb = match written.size().cmp(&read.size()) {
        std::cmp::Ordering::Less => "and its neighbour are",
        std::cmp::Ordering::Equal => "is",
        std::cmp::Ordering::Greater => "is split, and one part is",
    };
    format!("the value {meant} {verb} read as {seen}")
}

pub(super) fn text(problem: &TypeProblem, launch: Option<&Stack>) -> Text {
    match problem {
        TypeProblem::Computed { content, read, reader, example } => computed(content, *read, reader)
            .note(example_note(example, content.number, *read))
            .with(launch, |text, launch| text.note_at("launched", launch, "")),
        TypeProblem::ReadBack { content, target, example } => {
            let written = names(content.number).0;
            let held = name_for(target, target.number);
            let wanted = name_for(target, content.number);
            let (noun, help) = match &target.source {
                ContentSource::Variable { name, .. } => (format!("`{name}`, which holds"), "declare it with"),
                _ => ("an array of".into(), "create the array with the `dtype`"),
            };
            let text = Text::new(format!("a kernel's `{written}` results are copied into {noun} `{held}`"));
            origin(origin(text, content), target)
                .note(example_note(example, content.number, target.number))
                .help(format!("a copy converts nothing; {help} `{wanted}`, or make the kernel write that type"))
        }
        TypeProblem::Aliased { variable, declared, cast, other: Detail((other, place)) } => {
            let describe = |access: &VariableAccess| {
                let verb = if access.writes { "written" } else { "read" };
                let integer = super::integer_name(8 * access.size);
                match NumberType::float(access.size).filter(|_| access.is_float) {
                    Some(number) => format!("{verb} as `{}`", names(number).0),
                    None => format!("{verb} as `{integer}` or `u{integer}`"),
                }
            };
            Text::new(format!("`{variable}` is {}, which breaks the aliasing rules", describe(cast)))
                .related(format!("it is {} here", describe(other)), place)
                .note_at(format!("`{variable}` is declared as `{}`", declared.type_name), &declared.place, "")
                .note("a compiler may assume that accesses of different types touch different memory, and reorder them")
                .help("use a union, or convert values with `as_type` or `bit_cast`; only bytes may alias other types")
        }
        TypeProblem::UnderAligned { variable, declared, needed } => {
            let Declaration { type_name, align, place } = &declared.0;
            Text::new(format!("an access needs `{variable}` to be aligned to {needed} bytes, which is not promised"))
                .note_at(
                    format!("`{variable}` is declared as `{type_name}`"),
                    place,
                    &format!(", which is aligned to {align}"),
                )
                .help(format!("declare it with `__attribute__((aligned({needed})))`"))
        }
        TypeProblem::Overlap { write, read, names: [written, other], is_constant } => {
            let (promise, help) = match is_constant {
                true => (format!("`{other}` is `constant`"), format!("declare `{other}` as `global`")),
                false => ("`restrict` promises otherwise".into(), "remove `restrict`".into()),
            };
            Text::new(format!("`{written}` and `{other}` are given the same memory, though {promise}"))
                .related(format!("kernel `{}` writes through `{written}` here", write.kernel), &write.place)
                .related(format!("and reads the same bytes through `{other}` here"), &read.place)
                .note("a device may give the read the value from before the write")
                .help(format!("pass separate memory, or {help}"))
        }
    }
}

fn computed(content: &Content, read: NumberType, reader: &KernelUse) -> Text {
    let KernelUse { kernel, parameter, is_by_value, type_name, place } = reader;
    let written = name_for(content, content.number);
    let wanted = name_for(content, read);
    let [in_kernel, read_name] = [content.number, read].map(|number| names(number).0);
    let reads = format!("kernel `{kernel}` computes with `{parameter}` as `{read_name}`");
    let or_declare = format!("or declare `{parameter}` with `{in_kernel}`");
    let (subject, help) = match &content.source {
        ContentSource::Kernel(_) => {
            let text = Text::new(format!("a kernel's `{written}` results are computed with as `{read_name}`"));
            let help = format!("convert the values where they are written, {or_declare}");
            return origin(text.label(reads), content).help(help);
        }
        ContentSource::Variable { name, .. } => {
            (format!("`{name}` holds `{written}`"), format!("give `{name}` the type `{wanted}`, {or_declare}"))
        }
        ContentSource::Python if *is_by_value => {
            (format!("the argument is `{written}`"), format!("pass `numpy.{wanted}(...)`, {or_declare}"))
        }
        ContentSource::Python => {
            (format!("the array holds `{written}`"), format!("pass `array.astype(numpy.{wanted})`, {or_declare}"))
        }
    };
    let help = match content.number == NumberType::Half && type_name.as_deref() == Some("float16") {
        true => format!("OpenCL's `float16` is a vector of 16 `float`; declare `{parameter}` with `half`"),
        false => format!("the bytes are passed as they are, and nothing converts them; {help}"),
    };
    let text = Text::new(format!("{subject}, but a kernel computes with it as `{read_name}`"));
    origin(text.label(format!("passed as `{written}`")).related(reads, place), content).help(help)
}

fn origin(text: Text, content: &Content) -> Text {
    match &content.source {
        ContentSource::Variable { name, declared } => {
            text.with(declared.as_deref(), |text, place| text.note_at(format!("`{name}` is declared"), place, ""))
        }
        ContentSource::Python => text,
        ContentSource::Kernel(writer) => {
            let KernelUse { kernel, parameter, place, .. } = &*writer.0;
            text.related(format!("kernel `{kernel}` writes `{parameter}` as `{}`", names(content.number).0), place)
                .note_at(format!("`{kernel}` was launched"), &content.call.0, "")
        }
    }
}
