//! Progress reports, which the lower layers send and the command line prints.

/// Something that happens while a command runs. The command line decides how to show it.
#[derive(Debug)]
pub enum Event {
    /// A new stage of the work, such as a download or a probe. It shows in a progress bar, and with `--verbose`.
    Step(String),
    /// The progress of the current download.
    Bytes {
        done: u64,
        total: Option<u64>,
    },
    /// A message that stays on the screen, unlike a step, which the next step may overwrite.
    Note(String),
    Warning(String),
    /// Shown only with `--verbose`.
    Detail(String),
    /// The work on this subject is over.
    Done,
}

/// Receives each event with its subject: usually a tool's name, or empty for the whole run.
pub type Listener<'a> = &'a (dyn Fn(&str, Event) + Sync);

/// Sends the events of one subject.
#[derive(Clone, Copy)]
pub struct Reporter<'a> {
    listener: Listener<'a>,
    subject: &'a str,
}

impl<'a> Reporter<'a> {
    pub fn new(listener: Listener<'a>) -> Self {
        Self { listener, subject: "" }
    }

    /// A reporter for another subject, with the same listener.
    pub fn about(self, subject: &'a str) -> Self {
        Self { subject, ..self }
    }

    pub fn send(self, event: Event) {
        (self.listener)(self.subject, event);
    }

    pub fn step(self, text: impl Into<String>) {
        self.send(Event::Step(text.into()));
    }

    pub fn note(self, text: impl Into<String>) {
        self.send(Event::Note(text.into()));
    }

    pub fn warn(self, text: impl Into<String>) {
        self.send(Event::Warning(text.into()));
    }

    pub fn detail(self, text: impl Into<String>) {
        self.send(Event::Detail(text.into()));
    }
}
