//! Unpacking archives.

mod formats;
mod real_archivers;
mod unusual;
