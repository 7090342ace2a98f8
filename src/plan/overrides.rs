//! Version overrides from the environment. None gets through without a digest.

use std::collections::BTreeSet;

use crate::{
    manifest::{Manifest, Pin},
    model::{Code, Digest, Env, Result, Version},
};

#[derive(Debug, Clone)]
pub struct Override {
    pub version: Version,
    pub digests: Vec<Digest>,
}

/// The names of a tool's two override variables.
pub struct OverrideNames {
    pub version: String,
    pub sha256: String,
}

fn env_prefix(manifest: &Manifest) -> &str {
    manifest.document.env_prefix.as_ref().map_or("HR_", |prefix| prefix.get_ref())
}

pub fn override_names(pin: Pin) -> OverrideNames {
    let stem = format!("{}{}", env_prefix(pin.manifest), pin.name.as_str().to_uppercase().replace('-', "_"));
    OverrideNames { version: format!("{stem}_VERSION"), sha256: format!("{stem}_SHA256") }
}

/// Variables that look like overrides but name no tool.
pub fn stray_variables<'e>(manifest: &Manifest, env: &'e Env) -> Vec<&'e str> {
    let known: BTreeSet<_> = manifest.pins().map(override_names).flat_map(|it| [it.version, it.sha256]).collect();
    env.names()
        .filter(|name| name.starts_with(env_prefix(manifest)) && env.var(name).is_some())
        .filter(|name| (name.ends_with("_VERSION") || name.ends_with("_SHA256")) && !known.contains(*name))
        .collect()
}

/// The override for `pin`, or `None` when the environment leaves the pin as it is.
pub fn override_for(pin: Pin, env: &Env) -> Result<Option<Override>> {
    let OverrideNames { version: version_name, sha256: sha256_name } = override_names(pin);
    let refuse = |why: String| Code::OverrideRefused.because(why);
    // Bytes that are not text must be refused as malformed, not overlooked.
    let read =
        |name: &str| env.var_os(name).map(|value| value.to_string_lossy()).filter(|value| !value.trim().is_empty());

    let version = read(&version_name).map(|text| text.parse::<Version>()).transpose().map_err(|why| {
        refuse(format!("{version_name} is refused: {why}")).hint("set it to an exact version, or unset it")
    })?;
    let digests = read(&sha256_name).map(|text| parse_digests(&text));

    let Some(version) = version.filter(|version| *version != pin.tool.version) else {
        let is_pinned = |digest| {
            pin.artifacts(None).chain(pin.parts()).any(|artifact| artifact.sha256 == digest)
                || pin
                    .lock()
                    .is_some_and(|lock| lock.is_ok_and(|lock| lock.files().into_values().any(|it| it == digest)))
        };
        if digests.is_none_or(|digests| digests.is_ok_and(|digests| digests.into_iter().all(is_pinned))) {
            return Ok(None);
        }
        return Err(refuse(format!(
            "{sha256_name} contradicts the pin: it is not a digest pinned for {} {}",
            pin.name, pin.tool.version
        ))
        .hint(format!("unset {sha256_name}, or set {version_name} to the version that it belongs to")));
    };

    let problem = match digests {
        Some(Ok(digests)) => return Ok(Some(Override { version, digests })),
        Some(Err(why)) => format!("{sha256_name} is malformed: {why}"),
        None => format!("{sha256_name} is not set"),
    };
    Err(refuse(format!("{version_name}={version} overrides the pinned {}, but {problem}", pin.tool.version))
        .hint(format!("nothing is installed unverified; `hatpin digest {}@{version}` prints the value", pin.name)))
}

fn parse_digests(text: &str) -> Result<Vec<Digest>, String> {
    let mut digests = text.split(',').map(str::parse).collect::<Result<Vec<Digest>, _>>()?;
    digests.sort();
    digests.dedup();
    Ok(digests)
}
