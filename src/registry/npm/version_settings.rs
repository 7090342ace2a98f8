//! npm's settings that affect which version of a package is chosen.
//!
//! npm itself resolves a Node tool's dependencies, and obeys all its settings there. These are the ones that also
//! concern the tool's own version, which hatpin chooses.

use std::time::{Duration, SystemTime};

use super::values::{Values, is_off};
use crate::{model::PackageName, registry::cutoff::ReleaseCutoff};

const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(Default)]
pub struct NpmVersionSettings {
    /// From `before` or `min-release-age`.
    pub cutoff: Option<ReleaseCutoff>,
    /// The packages that `min-release-age-exclude` exempts from the cutoff.
    exempt: Vec<glob::Pattern>,
    /// One for each setting that is not obeyed.
    pub warnings: Vec<String>,
}

impl NpmVersionSettings {
    pub fn new(values: &Values, now: SystemTime) -> Self {
        let exempt = values.list("min-release-age-exclude").into_iter().flat_map(glob::Pattern::new).collect();
        let mut settings = Self { exempt, ..Self::default() };

        // Within one layer, `before` wins. Between layers, the stronger one does.
        if let Some((key, value)) = values.first_of(&["before", "min-release-age"]) {
            match cutoff_time(key, value, now) {
                Ok(time) => settings.cutoff = time.map(|time| cutoff(key, time)),
                Err(expected) => {
                    settings.warnings.push(format!("npm's `{key}` is not obeyed, because {value:?} is not {expected}"));
                }
            }
        }
        if let Some(tag) = values.get("tag").filter(|tag| *tag != "latest") {
            settings.warnings.push(format!(
                "npm's `tag` is not obeyed when a tool's version is chosen; `hatpin add npm:PACKAGE@{tag}` follows a tag"
            ));
        }
        settings
    }

    pub fn cutoff_for(&self, package: &PackageName) -> Option<ReleaseCutoff> {
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        if self.exempt.iter().any(|pattern| pattern.matches_with(package.as_str(), options)) {
            return None;
        }
        self.cutoff.clone()
    }
}

fn cutoff(key: &str, time: SystemTime) -> ReleaseCutoff {
    let how_to_lift = "set npm_config_min_release_age=0 for this command";
    ReleaseCutoff { time, setting: format!("npm's `{key}`"), how_to_lift, allows_undated: true }
}

/// Returns `None` if the value turns the cutoff off. The error says what kind of value was expected.
fn cutoff_time(key: &str, value: &str, now: SystemTime) -> Result<Option<SystemTime>, &'static str> {
    if is_off(value) {
        return Ok(None);
    }
    if key == "before" {
        return parse_date(value).map(Some).ok_or("a date such as 2026-01-31");
    }
    let days = value.parse::<f64>().ok();
    let age =
        days.and_then(|days| Duration::try_from_secs_f64(days * SECONDS_PER_DAY).ok()).ok_or("a number of days")?;
    if age.is_zero() {
        return Ok(None);
    }
    Ok(Some(now.checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH)))
}

/// As in JavaScript, a date alone is in UTC, and a time without an offset is local.
fn parse_date(text: &str) -> Option<SystemTime> {
    if let Ok(timestamp) = text.parse::<jiff::Timestamp>() {
        return timestamp.try_into().ok();
    }
    let zone = if text.contains(':') { jiff::tz::TimeZone::system() } else { jiff::tz::TimeZone::UTC };
    let time = text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(zone).ok()?;
    time.timestamp().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::Env, registry::cutoff::as_text};

    #[test]
    fn the_strongest_layer_decides_the_cutoff() {
        let now = humantime::parse_rfc3339("2026-03-10T12:00:00Z").unwrap();
        let cases = [
            ("", "", None, 0),
            ("min-release-age=7", "", Some("2026-03-03T12:00:00Z"), 0),
            ("min-release-age=0.5", "", Some("2026-03-10T00:00:00Z"), 0),
            ("", "before=2026-01-31", Some("2026-01-31T00:00:00Z"), 0),
            ("before=2026-01-31T10:00:00+02:00", "", Some("2026-01-31T08:00:00Z"), 0),
            ("min-release-age=7\nbefore=2026-01-31", "", Some("2026-01-31T00:00:00Z"), 0),
            ("min-release-age=1", "before=2026-01-31", Some("2026-03-09T12:00:00Z"), 0),
            ("min-release-age=0", "before=2026-01-31", None, 0),
            ("before=null", "min-release-age=7", None, 0),
            ("min-release-age=1e9", "", Some("1970-01-01T00:00:00Z"), 0),
            ("min-release-age=7\nmin-release-age-exclude[]=@acme/*", "", None, 0),
            ("min-release-age=7", "min-release-age-exclude=other, @acme/demo", None, 0),
            ("min-release-age=7\nmin-release-age-exclude=*", "", Some("2026-03-03T12:00:00Z"), 0),
            ("min-release-age=7d", "", None, 1),
            ("min-release-age=1e400", "", None, 1),
            ("before=last week\ntag=next", "", None, 2),
        ];
        for (project, user, expected, warning_count) in cases {
            let env = Env::default();
            let mut values = Values::of_variables(&env);
            values.add_weaker(project, &env);
            values.add_weaker(user, &env);

            let settings = NpmVersionSettings::new(&values, now);
            let time = settings.cutoff_for(&"@acme/demo".parse().unwrap()).map(|cutoff| as_text(cutoff.time));
            assert_eq!((time.as_deref(), settings.warnings.len()), (expected, warning_count), "{project:?}, {user:?}");
        }
    }
}
