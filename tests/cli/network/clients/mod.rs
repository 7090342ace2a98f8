//! hatpin must be able to log in wherever the real client can.
//!
//! Each file has a table of settings. The default tests give them to hatpin, and the ignored tests give them to the
//! real client, against the same password-protected server.
#![expect(clippy::print_stdout, reason = "names the case, and is shown only if it fails")]

mod curl;
mod docker;
mod npm;
mod uv;
