//! The three ways in which an archive is refused.

use std::fmt::Display;

use crate::model::{Code, Error, limits};

pub fn unreadable(why: impl Display) -> Error {
    Code::BadArchive
        .because(format!("the archive cannot be read: {why}"))
        .hint("check `format` in the manifest, or pin another of the release's files")
}

pub fn unsafe_archive(why: impl Display) -> Error {
    Code::UnsafeArchive
        .because(format!("the archive is unsafe: {why}"))
        .hint("tell its publisher, and pin another of the release's files")
}

pub fn too_large(limit: impl Display) -> Error {
    Code::TooLarge
        .because(format!("the archive is past hatpin's limit of {limit}"))
        .hint("check that the pin names the right file")
}

pub fn too_many_entries() -> Error {
    too_large(format!("{} entries", limits::ENTRIES))
}

pub fn too_many_bytes() -> Error {
    too_large(format!("{} GiB unpacked", limits::UNPACKED_BYTES / limits::GIB))
}
