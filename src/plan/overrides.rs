//! Version overrides, such as `HR_GOOSE_VERSION`. An override is accepted only together with a digest.

use std::collections::BTreeSet;

use crate::{
    manifest::Pin,
    model::{Code, Digest, Env, Result, Version},
};

/// A version to install instead of the pinned one.
#[derive(Debug, Clone)]
pub struct Override {
    pub version: Version,
    /// A download of that version must have one of these. There may be one for each target, source or part.
    pub digests: Vec<Digest>,
}

/// The names of a tool's two override variables.
pub struct OverrideNames {
    pub version: String,
    pub sha256: String,
}

pub fn override_names(pin: Pin) -> OverrideNames {
    let prefix = pin.manifest.env_prefix();
    let tool = pin.name.as_str().to_uppercase().replace('-', "_");
    OverrideNames { version: format!("{prefix}{tool}_VERSION"), sha256: format!("{prefix}{tool}_SHA256") }
}

/// The variables that look like overrides but name no tool. They are misspelled, or meant for another project.
pub fn stray_variables<'e>(pins: &[Pin], env: &'e Env) -> Vec<&'e str> {
    let mut known = BTreeSet::new();
    let mut prefixes = BTreeSet::new();
    for &pin in pins {
        let names = override_names(pin);
        known.extend([names.version, names.sha256]);
        prefixes.insert(pin.manifest.env_prefix());
    }

    let mut stray = Vec::new();
    for name in env.names() {
        let has_prefix = prefixes.iter().any(|prefix| name.starts_with(prefix));
        let has_suffix = name.ends_with("_VERSION") || name.ends_with("_SHA256");
        if has_prefix && has_suffix && env.var(name).is_some() && !known.contains(name) {
            stray.push(name);
        }
    }
    stray
}

/// The override for `pin`, or `None` if the environment leaves the pin as it is.
pub fn override_for(pin: Pin, env: &Env) -> Result<Option<Override>> {
    let names = override_names(pin);
    let version = read_version(env, &names.version)?;
    let digests = read_variable(env, &names.sha256);

    match version {
        Some(version) if version != pin.tool.version => {
            let digests = require_digests(pin, &names, &version, digests.as_deref())?;
            Ok(Some(Override { version, digests }))
        }
        _ => {
            if let Some(digests) = digests {
                require_agreement_with_pin(pin, &names, &digests)?;
            }
            Ok(None)
        }
    }
}

/// A value that is not UTF-8 is converted lossily, so that it is refused as malformed instead of being ignored.
fn read_variable(env: &Env, name: &str) -> Option<String> {
    let value = env.var_os(name)?.to_string_lossy();
    if value.trim().is_empty() { None } else { Some(value.into_owned()) }
}

fn read_version(env: &Env, name: &str) -> Result<Option<Version>> {
    let Some(text) = read_variable(env, name) else {
        return Ok(None);
    };
    match text.parse() {
        Ok(version) => Ok(Some(version)),
        Err(reason) => Err(Code::OverrideRefused
            .because(format!("{name} is refused: {reason}"))
            .hint("set it to an exact version, or unset it")),
    }
}

/// The digests that come with an override of the version. `text` is the value of the digest variable.
fn require_digests(pin: Pin, names: &OverrideNames, version: &Version, text: Option<&str>) -> Result<Vec<Digest>> {
    let problem = match text.map(parse_digests) {
        Some(Ok(digests)) => return Ok(digests),
        Some(Err(reason)) => format!("{} is malformed: {reason}", names.sha256),
        None => format!("{} is not set", names.sha256),
    };
    Err(Code::OverrideRefused
        .because(format!("{}={version} overrides the pinned {}, but {problem}", names.version, pin.tool.version))
        .hint(format!("nothing is installed unverified; `hatpin digest {}@{version}` prints the value", pin.name)))
}

/// If the version is not overridden, the digest variable may only repeat digests that are pinned.
fn require_agreement_with_pin(pin: Pin, names: &OverrideNames, text: &str) -> Result<()> {
    if let Ok(digests) = parse_digests(text)
        && digests.into_iter().all(|digest| is_pinned(pin, digest))
    {
        return Ok(());
    }
    let OverrideNames { version, sha256 } = names;
    Err(Code::OverrideRefused
        .because(format!(
            "{sha256} contradicts the pin: it is not a digest pinned for {} {}",
            pin.name, pin.tool.version
        ))
        .hint(format!("unset {sha256}, or set {version} to the version that it belongs to")))
}

/// Whether `digest` belongs to an artifact, a part or a locked package of `pin`.
fn is_pinned(pin: Pin, digest: Digest) -> bool {
    if pin.artifacts(None).chain(pin.parts()).any(|artifact| artifact.sha256 == digest) {
        return true;
    }
    match pin.lock() {
        Some(Ok(lock)) => lock.files().into_values().any(|locked| locked == digest),
        Some(Err(_)) | None => false,
    }
}

/// Parses digests that are separated by commas. They are sorted, so that their order does not change a cache key.
fn parse_digests(text: &str) -> Result<Vec<Digest>, String> {
    let mut digests = BTreeSet::new();
    for digest in text.split(',') {
        digests.insert(digest.parse()?);
    }
    Ok(digests.into_iter().collect())
}
