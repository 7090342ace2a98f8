//! Runs the commands of the manual as they are written. `support::manual` explains how examples are named and updated.

mod bad_release;
mod ci;
#[cfg(target_os = "linux")]
mod dockerfile;
mod editors;
mod fleets;
mod guides;
mod links;
mod manifest;
mod readme;
mod reference;

use crate::support::*;

/// A terminal on a machine that can get the real Goose 1.50.0 and 1.52.0.
fn terminal_with_goose(project: &Project, page: &'static str) -> Terminal {
    let tarballs = ["1.50.0", "1.52.0"].map(|version| Tarball::of(real::tarball(real::GOOSE, version)));
    serve_tarballs(&project.server, &tarballs);

    let mut terminal = Terminal::open(project, page);
    // The tests do not have Goose's files from GitHub, and the transcripts should not warn that it is unreachable.
    terminal.script("export HATPIN_SOURCE=npm");
    terminal
}
