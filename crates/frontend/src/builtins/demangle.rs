//! Reads the Itanium names that clang gives to overloaded functions on SPIR targets.

use clsan_ir::{ImageKind, Type};

use super::{Scalar, SourceType};

/// Deeper than any builtin's parameter.
const MAX_DEPTH: usize = 8;

/// The function's name and its parameters. `None` for anything that no builtin looks like.
pub fn demangle(symbol: &str) -> Option<(&str, Vec<SourceType>)> {
    let mut reader = Reader { rest: symbol.strip_prefix("_Z")?, seen: Vec::new() };
    let name = reader.identifier()?;
    let mut parameters = Vec::new();
    if reader.rest != "v" {
        while !reader.rest.is_empty() {
            parameters.push(reader.ty(0)??);
        }
    }
    Some((name, parameters))
}

/// `None` stands for a type that can only be pointed to, such as `void`.
type Parsed = Option<SourceType>;

struct Reader<'a> {
    rest: &'a str,
    /// The types that a substitution can refer back to.
    seen: Vec<Parsed>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(taken)
    }

    fn identifier(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        let (identifier, rest) = rest.split_at_checked(length.parse().ok()?)?;
        self.rest = rest;
        Some(identifier)
    }

    fn ty(&mut self, depth: usize) -> Option<Parsed> {
        if depth > MAX_DEPTH {
            return None;
        }
        if let Some(scalar) = self.scalar() {
            return Some(Some(SourceType::Number(scalar, 1)));
        }
        if self.eat("v") {
            return Some(None);
        }
        if self.eat("S") {
            let index = match self.until_underscore()? {
                "" => 0,
                digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
            };
            return self.seen.get(index).copied();
        }
        let parsed = if self.eat("Dv") {
            let width = self.until_underscore()?.parse().ok()?;
            Some(SourceType::Number(self.scalar()?, width))
        } else if self.eat("P") {
            Some(SourceType::Pointer(match self.ty(depth + 1)? {
                Some(SourceType::Number(scalar, width)) => Some((scalar, width)),
                _ => None,
            }))
        } else if self.eat("U7_Atomic") || self.qualifiers()? {
            self.ty(depth + 1)?
        } else {
            named(self.identifier()?)
        };
        self.seen.push(parsed);
        Some(parsed)
    }

    /// Skips an address space and what follows it, which together count as one type. Says whether there was any.
    fn qualifiers(&mut self) -> Option<bool> {
        let before = self.rest.len();
        if self.eat("U") {
            self.identifier()?;
        }
        self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
        Some(self.rest.len() < before)
    }

    fn scalar(&mut self) -> Option<Scalar> {
        use Scalar::{Float, Signed, Unsigned};
        const CODES: &[(&str, Scalar)] = &[
            ("c", Signed(Type::I8)),
            ("a", Signed(Type::I8)),
            ("h", Unsigned(Type::I8)),
            ("s", Signed(Type::I16)),
            ("t", Unsigned(Type::I16)),
            ("i", Signed(Type::I32)),
            ("j", Unsigned(Type::I32)),
            ("l", Signed(Type::I64)),
            ("m", Unsigned(Type::I64)),
            ("f", Float(Type::F32)),
            ("d", Float(Type::F64)),
            ("Dh", Scalar::HALF),
            ("DF16_", Scalar::HALF),
        ];
        CODES.iter().find(|(code, _)| self.eat(code)).map(|&(_, scalar)| scalar)
    }
}

fn named(name: &str) -> Parsed {
    if let Some(image) = name.strip_prefix("ocl_image") {
        let (shape, _access) = image.rsplit_once('_')?;
        let shape = shape.strip_suffix("_depth").filter(|shape| shape.starts_with("2d")).unwrap_or(shape);
        return ImageKind::from_name(shape).map(SourceType::Image);
    }
    match name {
        "ocl_sampler" => Some(SourceType::Sampler),
        "ocl_event" => Some(SourceType::Event),
        "memory_order" | "memory_scope" => Some(SourceType::Number(Scalar::INT, 1)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use SourceType::{Number, Pointer};

    use super::*;

    #[test]
    fn substitutions_count_qualified_and_atomic_types() {
        let float4 = Number(Scalar::Float(Type::F32), 4);
        let remquo = ("remquo", vec![float4, float4, Pointer(Some((Scalar::INT, 4)))]);
        assert_eq!(demangle("_Z6remquoDv4_fS_PU3AS4Dv4_i"), Some(remquo));
        let int = Number(Scalar::INT, 1);
        let pointer = Pointer(Some((Scalar::INT, 1)));
        let symbol = "_Z39atomic_compare_exchange_strong_explicitPU3AS4VU7_AtomiciPU3AS4ii12memory_orderS4_";
        assert_eq!(demangle(symbol).unwrap().1, [pointer, pointer, int, int, int]);
        assert_eq!(demangle("_Z12get_work_dimv"), Some(("get_work_dim", vec![])));
    }

    #[test]
    fn other_names_are_refused() {
        let deep = format!("_Z1f{}i", "P".repeat(100_000));
        for symbol in ["sin", "_Z", "_Z9sinf", "_Z3sinS_", "_Z3sinDv4", "_ZN1a1bEv", "_Z3sin5Point", "_Z1éf", &deep] {
            assert_eq!(demangle(symbol), None);
        }
    }
}
