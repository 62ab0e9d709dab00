//! The text of each [`InternalProblem`].

use super::{Dialect, Text};
use crate::problem::internal::{Activity, InternalProblem};

pub(super) fn text(problem: &InternalProblem, dialect: &Dialect) -> Text {
    match problem {
        InternalProblem::Failed { activity, error } => failed(&describe(activity, dialect), error),
        InternalProblem::MessageLost { error } => Text::new(format!("a message from the program was lost: {error}")),
        InternalProblem::Undelivered => Text::new("a process could not reach clsan, and printed its errors itself"),
    }
}

pub(super) fn failed(activity: &str, error: &str) -> Text {
    Text::new(format!("clsan failed while {activity}: {error}"))
        .note("this is not a mistake in the program, but that work was not done or checked")
        .help("please report it, with the output of `clsan doctor`")
}

fn describe(activity: &Activity, dialect: &Dialect) -> String {
    match activity {
        Activity::Call(call) => format!("carrying out `{}`", dialect.call(call)),
        Activity::Build(None) => "building a program".into(),
        Activity::Build(Some(call)) => format!("building a program for `{}`", dialect.call(call)),
        Activity::Command(call) => format!("running `{}`", dialect.call(call)),
        Activity::Kernel(name) => format!("running kernel `{name}`"),
        Activity::StartingCallbackThread => "starting the thread for callbacks".into(),
        Activity::StartingCommandThread => "starting the thread that runs commands".into(),
        Activity::StartingDriver => "starting its driver".into(),
    }
}
