//! Names with wildcards, as suppressions and `--kernels` take them, and names with typing mistakes.

use std::str::FromStr;

use wildcard::WildcardBuilder;

/// Whether all of `text` matches a pattern in which `*` stands for any text, and `\*` for a star.
pub fn matches(pattern: &str, text: &str) -> bool {
    if !pattern.contains('*') {
        return pattern == text;
    }
    // Only a backslash before a star is an escape in clsan's patterns, so the others are doubled.
    let escaped = pattern.replace('\\', "\\\\").replace("\\\\*", "\\*");
    let wildcard = WildcardBuilder::new(escaped.as_bytes()).without_one_metasymbol().build();
    wildcard.is_ok_and(|wildcard| wildcard.is_match(text.as_bytes()))
}

/// The pattern that only this text matches.
pub fn literal(text: &str) -> String {
    text.replace('*', "\\*")
}

/// The known name within an edit distance of one or two from `name`.
pub fn misspelt<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = (name.len() / 4).min(2);
    let of_like_length = known.into_iter().filter(|other| other.len().abs_diff(name.len()) <= allowed);
    let (edits, nearest) = of_like_length.map(|other| (strsim::osa_distance(name, other), other)).min()?;
    (1..=allowed).contains(&edits).then_some(nearest)
}

/// Patterns joined by commas. Those that start with `!` leave names out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    wanted: Vec<String>,
    unwanted: Vec<String>,
}

impl Filter {
    pub fn selects(&self, name: &str) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.unwanted)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected kernel names joined by commas, such as `blur*,!blur_old`")]
pub struct EmptyPattern;

impl FromStr for Filter {
    type Err = EmptyPattern;

    fn from_str(list: &str) -> Result<Self, EmptyPattern> {
        let mut filter = Self::default();
        for item in list.split(',').map(str::trim) {
            let (patterns, pattern) = match item.strip_prefix('!') {
                Some(rest) => (&mut filter.unwanted, rest.trim_start()),
                None => (&mut filter.wanted, item),
            };
            if pattern.is_empty() {
                return Err(EmptyPattern);
            }
            patterns.push(pattern.into());
        }
        Ok(filter)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_filter_takes_what_is_wanted_and_not_unwanted() {
        let selected =
            |list: &str| ["blur", "blur_old", "scan"].map(|name| list.parse::<Filter>().unwrap().selects(name));
        assert_eq!(selected("blur"), [true, false, false]);
        assert_eq!(selected("blur* , ! *old"), [true, false, false]);
        assert_eq!(selected("!blur"), [false, true, true]);
        assert!("a,,b".parse::<Filter>().is_err());
    }

    fn by_search(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'\\', b'*', rest @ ..] => text.first() == Some(&b'*') && by_search(rest, &text[1..]),
            [b'*', rest @ ..] => (0..=text.len()).any(|skipped| by_search(rest, &text[skipped..])),
            [first, rest @ ..] => text.first() == Some(first) && by_search(rest, &text[1..]),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn matching_agrees_with_a_full_search(pattern in r"[ab?é*\\]{0,6}|[*\\]{0,5}", text in r"[abé]{0,6}|[a?*\\]{0,3}") {
            prop_assert_eq!(matches(&pattern, &text), by_search(pattern.as_bytes(), text.as_bytes()));
        }

        #[test]
        fn a_literal_fits_its_own_text_alone(own in r"[a*\\]{0,4}", other in r"[a*\\]{0,4}") {
            prop_assert!(matches(&literal(&own), &own));
            prop_assert_eq!(matches(&literal(&own), &other), own == other);
        }
    }
}
