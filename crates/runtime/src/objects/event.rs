//! Events: the program's view of a task.

use std::sync::Arc;

use super::{Context, Queue};
use crate::Call;
use crate::handles::{self, Handle};
use crate::order::Task;

pub struct Event {
    pub handle: Handle,
    pub context: Arc<Context>,
    /// `None` for a user event.
    pub queue: Option<Arc<Queue>>,
    /// The API's number for the kind of command.
    pub command_type: u32,
    pub task: Arc<Task>,
}

impl Event {
    pub fn of_command(queue: Arc<Queue>, command_type: u32, task: Arc<Task>) -> Arc<Self> {
        let context = queue.context.clone();
        handles::create(task.call, |handle| Self { handle, context, queue: Some(queue), command_type, task })
    }

    pub fn of_user(call: Call, context: Arc<Context>, command_type: u32) -> Arc<Self> {
        let task = Task::user_event(call);
        handles::create(call, |handle| Self { handle, context, queue: None, command_type, task })
    }
}
