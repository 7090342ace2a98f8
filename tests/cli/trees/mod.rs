//! Trees under running tools, crowds, other users, failing disks and tight limits.

mod edits;
mod failures;
mod formats;
mod in_use;
mod limits;
mod sharing;
