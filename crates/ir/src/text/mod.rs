//! The text form of the IR, for file tests and for people.
