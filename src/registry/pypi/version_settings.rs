//! uv's settings that affect which version of a package is chosen. Each one is obeyed, or gets a warning.

use std::{collections::BTreeMap, process::Command, time::SystemTime};

use jiff::{Span, SpanRelativeTo, Timestamp, civil::Date, tz::TimeZone};
use toml::Value;

use super::uv_files::UvSettings;
use crate::{
    model::Env,
    registry::cutoff::{ReleaseCutoff, as_text, earliest_as_text},
};

/// A setting that uv is given for the dependencies, and that hatpin does not apply to the tool's own version.
struct Strategy {
    key: &'static str,
    variable: &'static str,
    /// The values under which uv would choose the same version of the tool as hatpin does.
    harmless: &'static [&'static str],
}

const STRATEGIES: [Strategy; 4] = [
    Strategy { key: "resolution", variable: "UV_RESOLUTION", harmless: &["highest"] },
    Strategy {
        key: "prerelease",
        variable: "UV_PRERELEASE",
        harmless: &["disallow", "if-necessary", "explicit", "if-necessary-or-explicit"],
    },
    Strategy { key: "index-strategy", variable: "UV_INDEX_STRATEGY", harmless: &["first-index"] },
    Strategy { key: "fork-strategy", variable: "UV_FORK_STRATEGY", harmless: &["fewest", "requires-python"] },
];

/// Keys that are not passed on. They are meant for a project's own packages, or name files that a lock cannot.
const IGNORED_KEYS: [&str; 8] = [
    "constraint-dependencies",
    "override-dependencies",
    "exclude-dependencies",
    "build-constraint-dependencies",
    "dependency-metadata",
    "prerelease-package",
    "find-links",
    "no-index",
];

/// The same for variables.
const IGNORED_VARIABLES: [&str; 5] =
    ["UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE", "UV_BUILD_CONSTRAINT", "UV_FIND_LINKS"];

#[derive(Default)]
pub struct PythonVersionSettings {
    /// From `exclude-newer`.
    cutoff: Option<ReleaseCutoff>,
    /// From `exclude-newer-package`. `None` exempts the package from `cutoff`.
    cutoffs_by_package: BTreeMap<pep508_rs::PackageName, Option<ReleaseCutoff>>,
    /// The variables that pass the strategies of uv's files on.
    variables: BTreeMap<&'static str, String>,
    /// One for each setting that is not obeyed.
    pub warnings: Vec<String>,
}

impl PythonVersionSettings {
    /// `layers` are uv's files, the strongest first. The variables are stronger still.
    pub fn new(layers: &[UvSettings], env: &Env, now: SystemTime) -> Self {
        let mut settings = Self::default();
        let in_files = |key: &str| layers.iter().find_map(|layer| layer.other.get(key));
        let setting = |key, variable| env.var(variable).map(str::to_owned).or_else(|| in_files(key).map(text_of));

        if let Some(value) = setting("exclude-newer", "UV_EXCLUDE_NEWER") {
            settings.cutoff = settings.parse_cutoff("exclude-newer", &value, now);
        }
        let tables = layers.iter().rev().filter_map(|layer| layer.other.get("exclude-newer-package")?.as_table());
        for (package, value) in tables.flatten() {
            if let Ok(package) = package.parse() {
                let cutoff = settings.parse_cutoff("exclude-newer-package", &text_of(value), now);
                settings.cutoffs_by_package.insert(package, cutoff);
            }
        }

        for Strategy { key, variable, harmless } in STRATEGIES {
            let Some(value) = setting(key, variable) else {
                continue;
            };
            if !harmless.contains(&value.as_str()) {
                let warning = format!("uv's `{key}` applies to a tool's dependencies, but not to its own version");
                settings.warnings.push(warning);
            }
            settings.variables.insert(variable, value);
        }

        let keys = IGNORED_KEYS.into_iter().filter(|key| in_files(key).is_some_and(is_in_use));
        let variables = IGNORED_VARIABLES.into_iter().filter(|variable| env.var(variable).is_some());
        for name in keys.chain(variables) {
            settings
                .warnings
                .push(format!("uv's `{name}` is not obeyed; a tool's own `requirements` limit its packages"));
        }
        settings
    }

    pub fn cutoff_for(&self, project: &pep508_rs::PackageName) -> Option<ReleaseCutoff> {
        self.cutoffs_by_package.get(project).unwrap_or(&self.cutoff).clone()
    }

    /// `own_cutoff` comes from hatpin's `min_age`. No exemption in uv's settings lifts that one.
    pub fn configure_uv(&self, uv: &mut Command, own_cutoff: Option<SystemTime>) {
        for variable in IGNORED_VARIABLES {
            uv.env_remove(variable);
        }
        uv.envs(&self.variables);

        if let Some(time) = earliest_as_text(own_cutoff, self.cutoff.as_ref()) {
            uv.arg(format!("--exclude-newer={time}"));
        }
        for (package, cutoff) in &self.cutoffs_by_package {
            // Not every version of uv knows `false`, and the present time has the same effect.
            let time = earliest_as_text(own_cutoff, cutoff.as_ref()).unwrap_or_else(|| as_text(SystemTime::now()));
            uv.arg(format!("--exclude-newer-package={package}={time}"));
        }
    }

    fn parse_cutoff(&mut self, key: &str, value: &str, now: SystemTime) -> Option<ReleaseCutoff> {
        if value == "false" {
            return None;
        }
        let Some(time) = cutoff_time(value, now) else {
            self.warnings.push(format!("uv's `{key}` is not obeyed, because {value:?} is not a date or a duration"));
            return None;
        };
        let how_to_lift =
            if key == "exclude-newer" { "set UV_EXCLUDE_NEWER=false for this command" } else { "change that setting" };
        Some(ReleaseCutoff { time, setting: format!("uv's `{key}`"), how_to_lift, allows_undated: false })
    }
}

/// Reads a timestamp, a local date that counts until its end, or a duration such as `7 days` or `P7D`.
fn cutoff_time(text: &str, now: SystemTime) -> Option<SystemTime> {
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return timestamp.try_into().ok();
    }
    if let Ok(date) = text.parse::<Date>() {
        let midnight = date.tomorrow().ok()?.to_zoned_datetime(TimeZone::system()).ok()?;
        return midnight.timestamp().try_into().ok();
    }
    let age = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(now.checked_sub(age.unsigned_abs()).unwrap_or(SystemTime::UNIX_EPOCH))
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Datetime(time) => time.to_string(),
        other => other.to_string(),
    }
}

fn is_in_use(value: &Value) -> bool {
    match value {
        Value::Boolean(is_on) => *is_on,
        Value::Array(items) => !items.is_empty(),
        Value::Table(items) => !items.is_empty(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(project: &str, user: &str, variable: Option<(&str, &str)>) -> PythonVersionSettings {
        let layers = [project, user].map(|text| toml::from_str(text).unwrap());
        let vars = variable.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let now = humantime::parse_rfc3339("2026-03-10T12:00:00Z").unwrap();
        PythonVersionSettings::new(&layers, &Env { vars, ..Env::default() }, now)
    }

    #[test]
    fn the_strongest_setting_decides_the_cutoff() {
        let week = "exclude-newer = '1 week'";
        let cases = [
            ("", "", None, None),
            (week, "", None, Some("2026-03-03T12:00:00Z")),
            ("", "exclude-newer = 'PT24H'", None, Some("2026-03-09T12:00:00Z")),
            ("exclude-newer = '2026-01-31T10:00:00+02:00'", week, None, Some("2026-01-31T08:00:00Z")),
            ("exclude-newer = 2026-01-31T10:00:00Z", "", None, Some("2026-01-31T10:00:00Z")),
            ("exclude-newer = false", week, None, None),
            (week, "", Some("P1D"), Some("2026-03-09T12:00:00Z")),
            (week, "", Some("false"), None),
            (week, "exclude-newer-package = { My_Demo = false }", None, None),
            ("exclude-newer-package = { other = false }", week, None, Some("2026-03-03T12:00:00Z")),
            (
                "exclude-newer-package.my-demo = '2 days'",
                "exclude-newer-package.my-demo = false",
                None,
                Some("2026-03-08T12:00:00Z"),
            ),
        ];
        for (project, user, variable, expected) in cases {
            let settings = settings(project, user, variable.map(|value| ("UV_EXCLUDE_NEWER", value)));
            let time = settings.cutoff_for(&"my-demo".parse().unwrap()).map(|cutoff| as_text(cutoff.time));
            assert_eq!(
                (time.as_deref(), settings.warnings.len()),
                (expected, 0),
                "{project:?}, {user:?}, {variable:?}"
            );
        }
    }

    #[test]
    fn a_setting_that_is_not_obeyed_is_named() {
        let cases = [
            ("resolution = 'lowest'", None, Some("`resolution` applies to a tool's dependencies")),
            ("resolution = 'highest'\nfork-strategy = 'fewest'", None, None),
            ("", Some(("UV_PRERELEASE", "allow")), Some("`prerelease` applies")),
            ("override-dependencies = ['a<2']", None, Some("`override-dependencies` is not obeyed")),
            ("constraint-dependencies = []\nno-index = false", None, None),
            ("", Some(("UV_CONSTRAINT", "file.txt")), Some("`UV_CONSTRAINT` is not obeyed")),
            ("exclude-newer = '2 months'", None, Some("not a date or a duration")),
            ("exclude-newer = '99999999999999999999 days'", None, Some("not a date or a duration")),
        ];
        for (file, variable, expected) in cases {
            let warnings = settings(file, "", variable).warnings.join("\n");
            assert!(expected.map_or(warnings.is_empty(), |text| warnings.contains(text)), "{file:?}: {warnings}");
        }
    }
}
