//! Uninitialised values and undefined arithmetic.

use std::fmt::{self, Display, Formatter};

use super::{Text, floats};
use crate::Detail;
use crate::problem::kernel::{
    ArgumentFault, ArithmeticFault, Decision, MemoryKind, MemoryObject, Number, Operator, Scope, UninitOrigin,
    UninitRead, ValueUse,
};
use crate::wording::{bytes, integer_name};

impl Display for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        // `Debug` gives large and small floats an exponent.
        let float = match *self {
            Self::Signed(number) => return write!(f, "{number}"),
            Self::Unsigned(number) => return write!(f, "{number}"),
            Self::Float(bits) => format!("{:?}", f32::from_bits(bits)),
            Self::Double(bits) => format!("{:?}", f64::from_bits(bits)),
        };
        f.write_str(float.strip_suffix(".0").unwrap_or(&float))
    }
}

impl Operator {
    pub(super) fn symbol_and_name(self) -> (char, &'static str) {
        match self {
            Self::Add => ('+', "addition"),
            Self::Subtract => ('-', "subtraction"),
            Self::Multiply => ('*', "multiplication"),
            Self::Divide => ('/', "division"),
        }
    }
}

pub(super) fn predicate(used: &ValueUse) -> String {
    match used {
        ValueUse::Decides(Decision::Branch) => "decides a branch".into(),
        ValueUse::Decides(Decision::Address) => "decides an address".into(),
        ValueUse::Decides(Decision::Divisor) => "is used as a divisor".into(),
        ValueUse::Decides(Decision::Coordinate) => "is used as an image coordinate".into(),
        ValueUse::Decides(Decision::Extent) => "decides what a group function or a copy works on".into(),
        ValueUse::Decides(Decision::Output) => "is printed".into(),
        ValueUse::Decides(Decision::Colour) => "is written to an image".into(),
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

fn uninit_memory(text: Text, object: &MemoryObject, UninitRead { part, run, place, .. }: &UninitRead) -> Text {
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
        ArithmeticFault::Overflow { operator, bits, operands: Detail(operands), ref result } => {
            overflow(operator, bits, operands, result)
        }
        ArithmeticFault::Shift { bits, count: Detail(count), ref result } => with_use(
            &format!("a {bits}-bit integer is shifted by a count outside 0 to {}", bits - 1),
            result,
        )
        .note(format!("the count is {count}"))
        .note("only OpenCL C reduces the count to the width; elsewhere some devices do, and others shift all bits out")
        .help("treat this count apart, or convert the value to a wider type before the shift"),
        ArithmeticFault::Arguments { fault, numbers: Detail(numbers), ref result } => arguments(fault, numbers, result),
        ArithmeticFault::BroadcastOutOfRange { scope, source, size } => {
            let group = if scope == Scope::SubGroup { "sub-group" } else { "group" };
            Text::new(format!("broadcast from work-item {source} of a {group} that has {size}"))
                .label("the result is undefined")
                .help(format!("take the id from the {group}'s own size; the last one may be smaller than the others"))
        }
        ArithmeticFault::ShuffleOutOfRange { source: Detail(source), size: Detail(size), ref result } => with_use(
            "a shuffle names a work-item outside its sub-group",
            result,
        )
        .note(format!("the source is work-item {source} of a sub-group that has {size}"))
        .note("devices give the caller's own value, another work-item's, or leftovers")
        .help(
            "ask for the sub-group's size, which differs between devices, and discard what comes from beyond its ends",
        ),
        ArithmeticFault::InactiveSource { is_broadcast, source: Detail(source), ref result } => {
            let function = if is_broadcast { "broadcast" } else { "shuffle" };
            with_use(&format!("a {function} names a work-item that does not call it"), result)
                .note(format!("work-item {source} of the sub-group is in another branch or has returned"))
                .help(format!(
                    "move the {function} to where the whole sub-group runs it, before the branch or the `return`"
                ))
        }
        ArithmeticFault::NotFinite { ref operation, ref operands, is_nan, ref stored, is_fast_math } => {
            floats::not_finite(operation, operands, is_nan, stored.as_ref(), is_fast_math)
        }
        ArithmeticFault::NanTest => floats::nan_test(),
    }
}

fn with_use(mistake: &str, result: &ValueUse) -> Text {
    Text::new(format!("{mistake}, and the result {}", predicate(result)))
}

fn overflow(operator: Operator, bits: u32, [a, b]: [i64; 2], result: &ValueUse) -> Text {
    let (symbol, name) = operator.symbol_and_name();
    let ty = integer_name(bits.into());
    let exact = match operator {
        Operator::Add => i128::from(a) + i128::from(b),
        Operator::Subtract => i128::from(a) - i128::from(b),
        _ => i128::from(a) * i128::from(b),
    };
    let widen = if bits < 64 { "convert an operand to a 64-bit type first" } else { "keep the operands smaller" };
    // A choice such as `a * b > c ? x : y` is reported where its result is stored.
    let result = if matches!(result, ValueUse::Decides(Decision::Colour) | ValueUse::StoredIn(_)) {
        format!("decides what {}", predicate(result))
    } else {
        predicate(result)
    };
    Text::new(format!("a signed {name} overflows `{ty}`, and the result {result}"))
        .note(format!("{a} {symbol} {b} is {exact}, which does not fit in {bits} bits"))
        .note("the compiler may assume that this never happens, so the result need not even wrap")
        .help(format!("{widen}; if the result is meant to wrap, use an unsigned type"))
}

fn arguments(fault: ArgumentFault, [a, b]: [Number; 2], result: &ValueUse) -> Text {
    let (mistake, facts, help) = match fault {
        ArgumentFault::Clamp => (
            "`clamp` is given a lower bound above its upper bound",
            format!("the bounds are {a} and {b}"),
            "the value comes first, then the lower and the upper bound; treat an empty range apart",
        ),
        ArgumentFault::Smoothstep => (
            "`smoothstep` is given a first edge that is not below the second",
            format!("the edges are {a} and {b}"),
            "the edges come first, then the value; for a falling step write `1 - smoothstep(low, high, x)`",
        ),
        ArgumentFault::BitField => (
            "a bit field reaches past the end of its integer",
            format!("its offset and count add up to {a} of {b} bits"),
            "shorten the field, or use a wider type",
        ),
        ArgumentFault::HalfAngle => (
            "`half_sin`, `half_cos` or `half_tan` is given too large an angle",
            format!("{a} is outside -{b} to {b}"),
            "reduce the angle first, or call the function without `half_`",
        ),
        ArgumentFault::BroadcastCoordinate => (
            "a broadcast names a work-item outside its group",
            format!("the local id {a} in a dimension of {b}"),
            "pass the local ids in the order of their dimensions",
        ),
        ArgumentFault::ClusterSize => (
            "the size of a cluster does not divide that of a sub-group",
            format!("clusters of {a} in sub-groups of {b}"),
            "use a power of two that is at most the sub-group's size, which differs between devices",
        ),
    };
    with_use(mistake, result).note(facts).note("the result is undefined, so devices may differ in it").help(help)
}
