//! `device-difference`.

use super::{Text, bytes, counted};
use crate::problem::difference::{Difference, Element, Mismatch};
use crate::problem::kernel::Number;

pub fn text(Difference { kernel, parameter, facts }: &Difference) -> Text {
    let memory = parameter.as_ref().map_or("memory behind a pointer".into(), |name| format!("`{name}`"));
    let Mismatch { element, member, in_clsan, on_device, tolerance } = &facts.worst;
    let place = match (element, parameter) {
        (Element::Index(index), Some(name)) => format!("`{name}[{index}]{member}`"),
        (Element::Index(index), None) => format!("element {index}"),
        (Element::AtByte(offset), _) => format!("the value at byte {offset}"),
        (Element::Pixel(position), _) => {
            let position: Vec<_> = position.iter().map(u64::to_string).collect();
            format!("{member} of pixel ({})", position.join(", "))
        }
    };
    let verb = if facts.differing == 1 { "differs" } else { "differ" };
    let share = format!("{} of {} {verb}", facts.differing, counted(facts.compared, "element"));
    let worst = if facts.differing == 1 { "" } else { "the worst, " };
    let comma = if facts.differing == 1 { "" } else { "," };
    let help = match facts.was_fully_checked {
        true => {
            "look for what compilers may treat differently, such as memory that is used as two types; if there is \
             nothing, `--capture` saves this launch for the vendor"
        }
        false => "run with all checks first: a race, an uninitialized value or undefined arithmetic can cause this",
    };
    Text::new(format!("kernel `{kernel}` gives another result in {memory} on the device than under clsan"))
        .label(share.clone())
        .with(facts.store.as_ref(), |text, store| text.related("written here", store))
        .note(format!("in launch {} of this kernel, {share} on {}", facts.launch, facts.device))
        .note(format!(
            "{worst}{place}{comma} is {} under clsan and {} on the device",
            number(*in_clsan),
            number(*on_device)
        ))
        .with(*tolerance, |text, tolerance| text.note(format!("the tolerance there is {}", rounded(tolerance))))
        .note_at(format!("{memory} has {}, created", bytes(facts.bytes)), &facts.created, "")
        .help(help)
}

/// Unlike its `Display`, this keeps the `.0` of a whole float, so that the element's type shows.
fn number(number: Number) -> String {
    match number {
        Number::Signed(value) => value.to_string(),
        Number::Unsigned(value) => value.to_string(),
        Number::Float(bits) => format!("{:?}", f32::from_bits(bits)),
        Number::Double(bits) => format!("{:?}", f64::from_bits(bits)),
    }
}

fn rounded(tolerance: Number) -> String {
    if let Number::Double(bits) = tolerance { format!("{:.1e}", f64::from_bits(bits)) } else { number(tolerance) }
}
