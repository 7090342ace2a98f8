//! Renders errors, and the warnings that belong to a tool's result, as text for stderr.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::terminal::{ERROR, HELP, WARNING, printable};
use crate::{
    model::{Code, Error, Excerpt, comma_list},
    ops::{Status, ToolReport},
};

/// A tool's warning and error, if it has any.
pub fn of_tool<Detail>(tool: &ToolReport<Detail>) -> String {
    let mut text = String::new();
    if tool.shadowed {
        let copies = printable(&comma_list(&tool.shadowed_by));
        text += &format!(
            "{WARNING}warning{WARNING:#}: {} is shadowed: a shell finds {copies} first; remove that copy, or reorder PATH\n",
            tool.name
        );
    }
    // An interruption is reported once for the whole command.
    if let Some(error) = &tool.error
        && error.code != Code::Interrupted
    {
        text += &render(error, &message_about(tool, error));
    }
    text
}

pub fn of_error(error: &Error) -> String {
    render(error, &error.message)
}

/// The error's message, with the tool's name before it and any drifted files after it.
fn message_about<Detail>(tool: &ToolReport<Detail>, error: &Error) -> String {
    let names_the_tool = error.message.starts_with(&format!("{} ", tool.name));
    let mut message = if names_the_tool { error.message.clone() } else { format!("{}: {}", tool.name, error.message) };
    if tool.status != Status::Failed {
        for drift in &tool.drift {
            message += &format!("\n  {}", drift.to_string().replace('\n', "\\n"));
        }
    }
    message
}

fn render(error: &Error, message: &str) -> String {
    let message = printable(message);
    let mut text = match &error.excerpt {
        Some(excerpt) => render_with_excerpt(&message, excerpt),
        // Finding an update is what `outdated` is for, although it exits 1 for the sake of scripts.
        None if error.code == Code::Outdated => format!("{message}\n"),
        None => format!("{ERROR}error{ERROR:#}: {message}\n"),
    };
    if let Some(hint) = &error.hint {
        text += &format!("{HELP}help{HELP:#}: {}\n", printable(hint));
    }
    text
}

fn render_with_excerpt(message: &str, excerpt: &Excerpt) -> String {
    // Escaping makes the line longer, which moves the span.
    let escaped_offset = |offset: usize| printable(&excerpt.text[..offset]).len();
    let span = escaped_offset(excerpt.span.start)..escaped_offset(excerpt.span.end);
    let snippet = Snippet::source(printable(&excerpt.text))
        .path(printable(&excerpt.file))
        .line_start(excerpt.line)
        .annotation(AnnotationKind::Primary.span(span));
    Renderer::styled().render(&[Level::ERROR.primary_title(message).element(snippet)]) + "\n"
}
