//! What the system tells of a thread.

pub struct ThreadInfo {
    pub number: u32,
    pub name: String,
    /// Set if only another thread of the process can end its wait. It then differs once the thread has run again.
    pub blocked_at: Option<u64>,
}
