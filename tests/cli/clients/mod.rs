//! Where the real client gets in, hatpin must. Each table of settings is given to hatpin in every run,
//! and to the real client, against the same guarded server, among the ignored tests.
#![expect(clippy::print_stdout, reason = "names the case, and is shown only if it fails")]

mod curl;
mod docker;
mod npm;
mod uv;

use base64::prelude::*;

use crate::support::*;

const NOBODY: u32 = 65_534;

fn basic(login: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(login))
}

/// A project whose server speaks TLS, with its CA's certificate in `ca.pem`.
fn with_private_ca() -> Project {
    let mut project = Project::new();
    let (server, authority) = Server::start_tls();
    project.server = server;
    project.write("ca.pem", authority);
    project
}

/// Writes a file that belongs to another user.
fn plant(project: &Project, relative: &str, content: &str) {
    std::os::unix::fs::chown(project.write(relative, content), Some(NOBODY), None).unwrap();
}
