//! Tools from other lists and in several pieces, and the programs that drive hatpin.

mod acp;
mod driving;
mod mise;
mod packages;
mod parts;

use serde_json::{Value, json};

use crate::{runtimes::packages::*, support::*};

fn host() -> String {
    format!("{}-{HOST_ARCH}", std::env::consts::OS)
}

fn listed(project: &Project, tool: &str) -> Value {
    project.hatpin("list --json").arg(tool).ok().json()["tools"][0].take()
}
