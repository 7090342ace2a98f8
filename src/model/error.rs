//! The crate's one error type, with the public code and the exit status of each kind of failure.

use std::{fmt, io, ops::Range};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of a failure. Its name is public as `error.code`; `docs/reference/errors.md` explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Drift,
    Outdated,
    Usage,
    BadManifest,
    BadLock,
    BadSettings,
    Ambiguous,
    NoRelease,
    UnknownTool,
    NoArtifact,
    NotInArchive,
    UnpinnedBase,
    OverrideRefused,
    Denied,
    Untrusted,
    DigestMismatch,
    WrongSigner,
    UnsafeArchive,
    BadArchive,
    TooLarge,
    Unreachable,
    NotCached,
    RateLimited,
    ProbeFailed,
    WrongMachine,
    NoRuntime,
    PackageManagerFailed,
    NoBinDir,
    InTheWay,
    NotInstalled,
    NoPrevious,
    NewerFormat,
    DiskFull,
    Io,
    CannotRun,
    NoCommand,
    Interrupted,
}

impl Code {
    pub fn exit_status(self) -> u8 {
        use Code::*;
        match self {
            Drift | Outdated => 1,
            Usage | BadManifest | BadLock | BadSettings | Ambiguous | NoRelease | UnknownTool | NoArtifact
            | NotInArchive => 2,
            UnpinnedBase | OverrideRefused | Denied | Untrusted => 3,
            DigestMismatch | WrongSigner | UnsafeArchive | BadArchive | TooLarge => 4,
            Unreachable | NotCached | RateLimited => 5,
            ProbeFailed | WrongMachine => 6,
            NoRuntime | PackageManagerFailed | NoBinDir | InTheWay | NotInstalled | NoPrevious | NewerFormat
            | DiskFull | Io => 7,
            CannotRun => 126,
            NoCommand => 127,
            Interrupted => 130,
        }
    }

    /// Creates an error of this kind. `message` names the cause.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), hint: None, excerpt: None }
    }
}

/// A failure, as it is shown to the user.
#[derive(Debug, Clone)]
pub struct Error {
    pub code: Code,
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
    /// The line that is at fault, if the cause is in a file.
    pub excerpt: Option<Box<Excerpt>>,
}

/// The line of a file that is at fault.
#[derive(Debug, Clone)]
pub struct Excerpt {
    pub file: String,
    /// The line number, counted from 1.
    pub line: usize,
    pub text: String,
    /// Byte offsets into `text`.
    pub span: Range<usize>,
}

impl Error {
    /// Adds advice on what to do next.
    pub fn hint(mut self, next_step: impl Into<String>) -> Self {
        self.hint = Some(next_step.into());
        self
    }

    /// Points the error at `span` within `content`, the text of `file`.
    pub fn at(self, file: impl ToString, content: &str, span: Range<usize>) -> Self {
        let line = content[..content.floor_char_boundary(span.start)].matches('\n').count() + 1;
        Self { excerpt: Some(Excerpt::new(file, content, span, line)), ..self }
    }
}

impl Excerpt {
    /// Takes the line of `content` in which `span` starts, and labels it with the number `line`.
    pub fn new(file: impl ToString, content: &str, span: Range<usize>, line: usize) -> Box<Self> {
        let start = content.floor_char_boundary(span.start);
        let line_start = content[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let text = content[line_start..].lines().next().unwrap_or_default();

        let offset_in_line = |offset: usize| text.floor_char_boundary(offset.saturating_sub(line_start));
        let span = offset_in_line(start)..offset_in_line(span.end.max(start));
        Box::new(Self { file: file.to_string(), line, text: text.to_owned(), span })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(excerpt) = &self.excerpt {
            write!(f, "{}:{}: ", excerpt.file, excerpt.line)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl serde::Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Released versions put the hint in `message`, so it stays there. `cause` and `hint` have the two apart.
        let message = match &self.hint {
            Some(hint) => format!("{self}\nhelp: {hint}"),
            None => self.to_string(),
        };
        serde_json::json!({ "code": self.code, "message": message, "cause": self.to_string(), "hint": self.hint })
            .serialize(serializer)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;

        let error = match error.downcast::<Error>() {
            Ok(wrapped) => return wrapped,
            Err(error) => error,
        };
        match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                Code::DiskFull.because(error.to_string()).hint("free some space and run the command again")
            }
            PermissionDenied | ReadOnlyFilesystem => Code::Io
                .because(error.to_string())
                .hint("run as a user who has access there, or choose another directory"),
            NotADirectory => {
                Code::Io.because(error.to_string()).hint("move that file away, or choose another directory")
            }
            _ => Code::Io.because(error.to_string()),
        }
    }
}

/// Wraps an error so that it can pass through `Read` or `Write`. Converting it back restores its code and hint.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}
