//! One metadata node. Debug information is optional, so what cannot be read is simply absent.

use super::Cursor;

#[derive(Default)]
pub struct Node<'a> {
    /// Such as `DILocation`, or empty for a plain list.
    pub kind: &'a str,
    pub items: Vec<&'a str>,
}

impl<'a> Node<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut cursor = Cursor::new(text);
        cursor.eat("distinct");
        let kind = cursor.name("!").unwrap_or_default();
        let close = if cursor.eat("{") { "}" } else { ")" };
        cursor.eat("(");
        Self { kind, items: cursor.list(close, |cursor| Ok(cursor.item())).unwrap_or_default() }
    }

    /// The text of the field `key: text`.
    pub fn field(&self, key: &str) -> Option<&'a str> {
        self.items.iter().find_map(|item| item.strip_prefix(key)?.strip_prefix(": "))
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.field(key)?.parse().ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        Cursor::new(self.field(key)?).text().ok()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.field("flags").is_some_and(|flags| flags.contains(flag))
    }

    /// The id of the node that a field refers to.
    pub fn reference(&self, key: &str) -> Option<u32> {
        self.field(key)?.strip_prefix('!')?.parse().ok()
    }

    /// The ids of the nodes in a list.
    pub fn references(&self) -> impl Iterator<Item = u32> {
        self.items.iter().filter_map(|item| item.strip_prefix('!')?.parse().ok())
    }

    /// The strings in a list.
    pub fn strings(&self) -> Vec<String> {
        self.items.iter().filter_map(|item| Cursor::new(item.strip_prefix('!')?).text().ok()).collect()
    }

    /// The integers in a list.
    pub fn numbers(&self) -> Vec<u64> {
        self.items.iter().filter_map(|item| item.rsplit(' ').next()?.parse().ok()).collect()
    }
}
