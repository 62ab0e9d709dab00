//! Tells the runtime that a fixed-size table is full, so that it can tell the user what went unchecked.

use std::sync::OnceLock;

static HANDLER: OnceLock<fn(&str)> = OnceLock::new();

pub fn set_handler(handler: fn(&str)) {
    HANDLER.get_or_init(|| handler);
}

pub(crate) fn send(text: &str) {
    if let Some(handler) = HANDLER.get() {
        handler(text);
    }
}
