//! Debug information gives one column. This finds the expression around it, to underline.

use std::ops::Range;

use clsan_diagnostic::Location;

/// A location's source line in three parts, of which the middle is to be highlighted.
pub fn split_at_highlight(location: &Location) -> Option<[&str; 3]> {
    let line = location.source.as_deref()?.lines().next().filter(|line| !line.trim().is_empty())?;
    let highlighted = around(line, location.column);
    Some([&line[..highlighted.start], &line[highlighted.clone()], &line[highlighted.end..]])
}

/// The bytes of `line` to highlight for a column that counts bytes from 1, or is 0 for the whole statement.
fn around(line: &str, column: u32) -> Range<usize> {
    let bytes = line.as_bytes();
    let at = (column as usize).wrapping_sub(1);
    let Some(&first) = bytes.get(at).filter(|byte| !byte.is_ascii_whitespace() && line.is_char_boundary(at)) else {
        return statement(line);
    };
    let operator_end = at + bytes[at..].iter().take_while(|byte| b"+-*/%&|^<>=!".contains(byte)).count();
    let operator = &line[at..operator_end];
    let before = line[..at].trim_end().len();
    let follows_operand = bytes[..before].last().is_some_and(|&last| is_word(last) || b")]".contains(&last));
    let assigns = operator.ends_with('=') && !["==", "!=", "<=", ">="].contains(&operator);

    let range = if follows_operand && (assigns || operator == "++" || operator == "--") {
        // A store's column is at its operator, and what it writes is to the left.
        let start = operand_start(bytes, before);
        let star = bytes[..start].strip_suffix(b"*").is_some_and(|rest| !rest.last().is_some_and(|&b| is_word(b)));
        start - usize::from(star && assigns)..before
    } else if follows_operand && !operator.is_empty() && operator != "->" {
        let right = line.len() - line[operator_end..].trim_start().len();
        operand_start(bytes, before)..operand_end(bytes, right)
    } else if is_word(first) || follows_operand {
        // A member's column is at its name, and gcc puts a C++ call's at its parenthesis.
        operand_start(bytes, at)..operand_end(bytes, at)
    } else {
        at..operand_end(bytes, operator_end)
    };
    if range.is_empty() { at..at + 1 } else { range }
}

fn statement(line: &str) -> Range<usize> {
    let start = line.len() - line.trim_start().len();
    let code = line[start..].split(" //").next().unwrap_or_default();
    start..start + code.trim_end().len()
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// How many bytes of a name, a member access or a bracketed part come first in `rest`.
fn step(mut rest: impl Iterator<Item = u8>, opening: &[u8], closing: &[u8], arrow: &[u8; 2]) -> Option<usize> {
    let first = rest.next()?;
    if opening.contains(&first) {
        let mut depth = 1;
        let closed = rest.position(|byte| {
            depth += i32::from(opening.contains(&byte)) - i32::from(closing.contains(&byte));
            depth == 0
        });
        closed.map(|inside| inside + 2)
    } else if is_word(first) || first == b'.' {
        Some(1)
    } else {
        [arrow, b"::"].contains(&&[first, rest.next()?]).then_some(2)
    }
}

fn operand_end(bytes: &[u8], mut end: usize) -> usize {
    while let Some(length) = step(bytes[end..].iter().copied(), b"([", b")]", b"->") {
        end += length;
    }
    end
}

fn operand_start(bytes: &[u8], mut start: usize) -> usize {
    while let Some(length) = step(bytes[..start].iter().rev().copied(), b")]", b"([", b">-") {
        start -= length;
    }
    start
}

#[cfg(test)]
mod tests {
    #[test]
    fn highlights_the_expression_at_the_caret() {
        for (line, highlighted) in [
            ("    values[i] ^= i * i;", "values[i]"),
            ("    a->b[f(i)].x ^+= 1;", "a->b[f(i)].x"),
            ("    *(p + 1) ^= 0;", "*(p + 1)"),
            ("    counts[k]^++;", "counts[k]"),
            ("    x = 2 * ^in[j[i]] + 1;", "in[j[i]]"),
            ("    x = rays[i].^pixel;", "rays[i].pixel"),
            ("    x = ^*p + 1;", "*p"),
            ("    x = sum[i] ^/ count[i];", "sum[i] / count[i]"),
            ("    if (a ^== b) {", "a == b"),
            ("    queue.finish^(a, b);", "queue.finish(a, b)"),
            ("    ^call(first,", "call"),
            ("    ^}", "}"),
            ("  ^  return größe; // why", "return größe;"),
        ] {
            let column = line.find('^').unwrap() as u32 + 1;
            let line = line.replacen('^', "", 1);
            assert_eq!(&line[super::around(&line, column)], highlighted);
        }
    }
}
