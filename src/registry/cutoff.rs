//! A package manager's own limit on how new a release may be.

use std::time::SystemTime;

#[derive(Debug, Clone, PartialEq)]
pub struct ReleaseCutoff {
    /// No release after this time is taken.
    pub time: SystemTime,
    /// The setting that says so, such as "npm's `before`".
    pub setting: String,
    /// How to turn it off for one command.
    pub how_to_lift: &'static str,
    /// npm takes a release that has no date, and uv does not.
    pub allows_undated: bool,
}

impl ReleaseCutoff {
    /// Why a release is not taken, as the rest of a sentence that starts with its version.
    pub fn objection(&self, published: Option<SystemTime>) -> Option<String> {
        match published {
            Some(published) if published > self.time => Some(format!("is newer than {} allows", self.setting)),
            None if !self.allows_undated => Some(format!("has no date, which {} needs", self.setting)),
            _ => None,
        }
    }
}

/// The earlier of hatpin's own cutoff and the package manager's, as both npm and uv accept it.
pub(super) fn earliest_as_text(own: Option<SystemTime>, of_settings: Option<&ReleaseCutoff>) -> Option<String> {
    let earliest = own.into_iter().chain(of_settings.map(|cutoff| cutoff.time)).min()?;
    Some(as_text(earliest))
}

pub(super) fn as_text(time: SystemTime) -> String {
    let timestamp = jiff::Timestamp::try_from(time.max(SystemTime::UNIX_EPOCH)).unwrap_or(jiff::Timestamp::MAX);
    format!("{timestamp:.0}")
}
