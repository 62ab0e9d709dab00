//! Splits assembly into instructions, and those into operands.

use clsan_ir::Type;
use clsan_profile::Assembly;

/// Without comments, and without the braces that open and close PTX's scopes.
pub fn instructions(code: &str, language: Assembly) -> Vec<String> {
    let mut plain = String::new();
    let mut rest = code;
    while let Some((before, comment)) = rest.split_once("/*") {
        plain += before;
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    plain += rest;
    // LLVM writes the braces and the bar in this way for targets whose assemblers have variants.
    let plain = plain.replace("$(", "{").replace("$)", "}").replace("$|", "|");
    let lines: Vec<_> = plain.lines().map(|line| line.split("//").next().unwrap_or_default()).collect();
    let text = lines.join(if language == Assembly::Ptx { " " } else { ";" });
    let tidy = |part: &str| {
        let part = part.trim_start_matches(|start: char| start.is_whitespace() || "{}".contains(start));
        part.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    text.split(';').map(tidy).filter(|line| !line.is_empty()).collect()
}

/// With the operands numbered as in the source.
pub fn as_written(instruction: &str) -> String {
    instruction.replace('$', "%")
}

/// The first word, and the operands after it.
pub fn split(instruction: &str) -> (&str, Vec<&str>) {
    let end = instruction.find([' ', '$', '{', '[']).unwrap_or(instruction.len());
    (&instruction[..end], list(&instruction[end..]))
}

/// Splits at the commas outside brackets.
pub fn list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from("{[(".contains(character)) - i32::from("}])".contains(character));
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|operand| !operand.is_empty()).collect()
}

/// The elements of `{a, b}`, or else the one operand.
pub fn elements(operand: &str) -> Vec<&str> {
    operand.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).map_or_else(|| vec![operand], list)
}

/// The bits of a number, as an instruction on this type reads it.
pub fn literal(text: &str, ty: Type) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let magnitude = text.trim_start_matches(['-', '+']).trim_end_matches('u');
    let float = |number: f64| match ty.bits() {
        32 => Some((number as f32).to_bits().into()),
        64 => Some(number.to_bits()),
        _ => None,
    };
    let (digits, radix) = match magnitude.split_at_checked(2) {
        Some(("0f", digits)) => return float(f32::from_bits(u32::from_str_radix(digits, 16).ok()?).into()),
        Some(("0d", digits)) => return float(f64::from_bits(u64::from_str_radix(digits, 16).ok()?)),
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if !magnitude.starts_with(|first: char| first.is_ascii_digit()) => return None,
        _ if ty.is_float() || magnitude.contains('.') => return float(text.parse().ok()?),
        _ => (magnitude, if magnitude.starts_with('0') { 8 } else { 10 }),
    };
    let bits = u64::from_str_radix(digits, radix).ok()?;
    Some(if text.starts_with('-') { bits.wrapping_neg() } else { bits })
}
