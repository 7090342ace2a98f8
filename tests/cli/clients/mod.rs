//! Where the real client gets in, hatpin must. Each table of settings is given to hatpin in every run,
//! and to the real client, against the same guarded server, among the ignored tests.
#![expect(clippy::print_stdout, reason = "names the case, and is shown only if it fails")]

mod curl;
mod docker;
mod npm;
mod uv;
