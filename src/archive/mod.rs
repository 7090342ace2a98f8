//! Turns a download into a directory tree. The input is not verified yet, so nothing here trusts it.

mod adopt;
mod commands;
mod decode;
mod errors;
mod links;
mod sparse;
mod tar;
mod tar_block;
mod tree_writer;
mod unpack;
mod writeback;
mod zip;

pub use adopt::adopt;
pub use commands::make_executable;
pub use links::require_links_inside;
pub use links::resolve;
pub use unpack::{Unpacked, copy, unpack, unzip};
