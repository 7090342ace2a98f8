//! Adds context and advice to errors on their way up.

use crate::model::{Error, Target};

/// Appends `advice` to the error's hint.
pub fn with_advice(error: Error, advice: &str) -> Error {
    let hint = match &error.hint {
        Some(hint) => format!("{hint}; {advice}"),
        None => advice.to_owned(),
    };
    error.hint(hint)
}

/// Says which target's build the error is about.
pub fn for_target(target: Target, mut error: Error) -> Error {
    error.message = format!("{target}: {}", error.message);
    error
}

/// Keeps the error's code and hint, and replaces its message.
pub fn with_message(mut error: Error, message: String) -> Error {
    error.message = message;
    error
}
