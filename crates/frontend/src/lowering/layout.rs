//! Type layouts, with the names that C gives to derived types.

use std::sync::Arc;

use clsan_diagnostic::{Layout, Shape};

pub fn opaque() -> Arc<Layout> {
    Arc::new(Layout { name: "void".to_owned(), size: 0, shape: Shape::Opaque })
}

pub fn pointer(pointee: Option<String>) -> Arc<Layout> {
    Arc::new(Layout {
        name: format!("{}*", pointee.as_deref().unwrap_or("void")),
        size: 8,
        shape: Shape::Pointer(None),
    })
}

pub fn vector(element: Arc<Layout>, lanes: u64, size: u64) -> Arc<Layout> {
    Arc::new(Layout { name: format!("{}{lanes}", element.name), size, shape: Shape::Vector { element, lanes } })
}

/// `lengths` starts with the outermost dimension.
pub fn array(element: Arc<Layout>, lengths: impl DoubleEndedIterator<Item = u64>) -> Arc<Layout> {
    lengths.rev().fold(element, |element, length| {
        let (base, inner) = element.name.split_at(element.name.find('[').unwrap_or(element.name.len()));
        let name = format!("{base}[{length}]{inner}");
        let size = element.size.saturating_mul(length);
        Arc::new(Layout { name, size, shape: Shape::Array { element, length } })
    })
}
