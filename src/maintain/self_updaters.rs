//! Agents that can run another version than the pinned one, where no setting in the manifest prevents it.

use super::upstream::is_newer;
use crate::{manifest::Pin, model::Version};

const CODEX_PACKAGE: &str = "@openai/codex";
const LAST_CODEX_WITHOUT_DAEMON: &str = "0.156.999";

/// A warning with the remedy, if the pinned version is one of those.
pub fn warning_for(pin: Pin) -> Option<String> {
    let version = &pin.tool.version;
    let purl = pin.tool.purl.as_ref().and_then(|purl| purl.get_ref().fill(version).ok());
    let is_codex = pin.name.as_str() == "codex" || purl.is_some_and(|purl| purl.package_name() == CODEX_PACKAGE);
    let last_safe: Version = LAST_CODEX_WITHOUT_DAEMON.parse().ok()?;
    if !is_codex || !is_newer(version, &last_safe) {
        return None;
    }
    // hatpin cannot add `--no-daemon` itself, because Codex refuses it beside `--remote`, or if it is given twice.
    Some(format!(
        "Codex {version} hands interactive sessions to a daemon that updates itself, which the pin does not cover. \
         Start it as `codex --no-daemon`. Or set `daemon_auto_start = false` under `[features]` in \
         ~/.codex/config.toml, and run `codex app-server daemon stop`"
    ))
}
