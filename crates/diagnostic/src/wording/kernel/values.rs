//! Uninitialised values and undefined arithmetic.

use super::Text;
use crate::Detail;
use crate::problem::kernel::{ArithmeticFault, Decision, MemoryKind, MemoryObject, UninitOrigin, UninitRead, ValueUse};
use crate::wording::{bytes, integer_name};

fn predicate(used: &ValueUse) -> String {
    match used {
        ValueUse::Decides(Decision::Branch) => "decides a branch".into(),
        ValueUse::Decides(Decision::Address) => "decides an address".into(),
        ValueUse::Decides(Decision::Divisor) => "is used as a divisor".into(),
        ValueUse::Decides(Decision::Coordinate) => "is used as an image coordinate".into(),
        ValueUse::Decides(Decision::Extent) => "decides what a group function or a copy works on".into(),
        ValueUse::Decides(Decision::Output) => "is printed".into(),
        ValueUse::StoredIn(name) => format!("is stored in {name}"),
        ValueUse::Updated => "is updated".into(),
    }
}

pub fn uninit(origin: &UninitOrigin, used: &ValueUse, is_esimd: bool) -> Text {
    let preposition = if *used == ValueUse::Updated { "in" } else { "from" };
    let begin = |origin: &str| Text::new(format!("an uninitialized value {preposition} {origin} {}", predicate(used)));
    match origin {
        UninitOrigin::Variable(name, _) => begin(&name.to_string())
            .help(format!("give {name} a value where it is declared, or on every path that leads here")),
        UninitOrigin::Memory(name, object, read) => uninit_memory(begin(&name.to_string()), object, read),
        UninitOrigin::MissingReturn(function, place) => begin(&format!("a call of `{function}`"))
            .related("this function can end without a `return`", &place.0)
            .help(format!("return a value on every path through `{function}`")),
        UninitOrigin::MaskedLane(Detail((lane, place))) => begin("a masked lane")
            .related(format!("the mask switches lane {lane} off here, which leaves it undefined"), place)
            .help("give the read a `pass_thru` value for such lanes, or keep them out with `merge` or the same mask"),
        UninitOrigin::SpareLane if is_esimd => begin("a lane that was never set")
            .help("a `simd` without an initializer is undefined; give it a value, or set every lane that is used"),
        UninitOrigin::SpareLane => begin("the unused lane of a vector")
            .help("a vector of three has no fourth value; set that lane before using it"),
    }
}

fn uninit_memory(text: Text, object: &MemoryObject, UninitRead { part, run, place }: &UninitRead) -> Text {
    let MemoryObject { name, size, .. } = object;
    let text = text.label(format!("{part} was never written"));
    let text = text.with(place.as_ref(), |text, place| text.related("read here", place));
    if object.kind == MemoryKind::Local {
        text.help(format!(
            "local memory is not cleared for a group; write every element of {name} that is read, then call a barrier"
        ))
    } else if !object.is_global() {
        text.help(format!("give {name} a value where it is declared, or write every part that is read"))
    } else if *run == (0..*size) {
        text.note(format!("none of the {} of {name} were written", bytes(*size)))
            .help(format!("new memory is not cleared; fill or write {name} before this launch"))
    } else {
        let written = run.start;
        let help = match written > 0 && object.element().is_some_and(|element| element.size * written == *size) {
            true => format!(
                "only the first {written} bytes were written, which is the number of elements; sizes are in bytes"
            ),
            false => format!("write that part of {name} too, or keep the kernel from reading it"),
        };
        text.note(format!("bytes {written} to {} of {name} were never written", run.end - 1)).help(help)
    }
}

pub fn arithmetic(fault: &ArithmeticFault) -> Text {
    let operation = |is_remainder| if is_remainder { "remainder" } else { "division" };
    match *fault {
        ArithmeticFault::DivisionByZero { is_remainder } => {
            Text::new(format!("integer {} by zero", operation(is_remainder)))
                .label("the divisor is 0")
                .note("a GPU gives an arbitrary result, and a CPU may kill the program")
                .help("test the divisor first, and decide what the result should be when it is 0")
        }
        ArithmeticFault::DivisionOverflow { is_remainder, bits, operands: Detail([a, b]) } => {
            let ty = integer_name(bits.into());
            Text::new(format!("the {} of the least `{ty}` by -1 overflows", operation(is_remainder)))
                .label(format!("{a} {} {b}", if is_remainder { '%' } else { '/' }))
                .note("devices give different results, and a CPU may kill the program")
                .help("treat this case apart, or divide in a wider type")
        }
        ArithmeticFault::Mul24Overflow(Detail([a, b])) => {
            Text::new("an operand of `mul24` or `mad24` does not fit in 24 bits")
                .label(format!("{a} times {b}"))
                .note("some devices drop the upper bits, and others use them")
                .help("multiply with `*`")
        }
        ArithmeticFault::Conversion { bits, signed, ref result } => {
            let ty = format!("{}{}", if signed { "" } else { "u" }, integer_name(bits.into()));
            let used = predicate(result);
            Text::new(format!("a float that is NaN or out of range is converted to `{ty}`, and the result {used}"))
                .note("devices give different results for such a conversion")
                .help(format!("clamp the value first, or use `convert_{ty}_sat`"))
        }
    }
}
