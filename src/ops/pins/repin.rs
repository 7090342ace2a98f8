//! Measures every artifact of a tool at one version. An artifact is measured or dropped, never carried over.

use serde_json::json;

use super::{
    download::{self, Downloader, Measured},
    published::Published,
};
use crate::{
    http::{Patience, Trust},
    manifest::{
        Artifact, Pin,
        edit::{Fate, Repin},
    },
    model::{Code, Digest, Error, Reporter, Result, Source, Target, Version, listed},
    ops::{Context, Status, ToolReport},
    registry::Registries,
};

/// What the user has allowed beyond the usual.
#[derive(Clone, Copy, Default)]
pub struct Leave {
    /// To pin other bytes under the version that is written.
    pub refresh: bool,
    /// To drop the artifacts that the upstream lacks, or that `--source` rules out.
    pub drop_missing: bool,
}

struct Item<'m> {
    index: usize,
    artifact: &'m Artifact,
    source: Source,
}

struct Inspected {
    measured: Measured,
    /// The hash of each command's file.
    programs: Vec<(String, blake3::Hash)>,
    probed: bool,
}

pub fn repin(
    context: &Context,
    clients: &Registries,
    pin: Pin,
    version: &Version,
    leave: Leave,
    reporter: Reporter,
) -> Result<(Repin, ToolReport)> {
    let is_move = *version != pin.tool.version;
    let (items, dropped) = sort_out(context, pin, version, leave, reporter)?;
    let checksums = pin.tool.checksums.as_ref().and_then(|template| template.fill(version).ok());
    let published = Published::gather(clients, items.iter().map(|item| &item.source), checksums.as_ref(), reporter)?;
    let downloader = Downloader::new(context, pin.name, version, published, items.iter().map(Item::target));

    let inspected = downloader.each(&items, Item::target, |item, reporter| {
        let layout = item.artifact.layout(pin.tool, version)?;
        let build = downloader.get(item.target(), &item.source, &layout, reporter)?;
        if !is_move {
            item.allow_change(pin, build.measured.sha256, leave, reporter)?;
        } else if build.measured.sha256 == item.artifact.sha256 {
            reporter.warn(format!("{} has the very bytes of {}", item.source, pin.tool.version));
        }
        let mut programs = Vec::new();
        for (command, path) in &build.commands {
            download::require_fit(&build.path(path), command, item.target(), !pin.tool.probes.is_empty())?;
            let file = fs_err::File::open(build.path(path))?;
            programs.push((command.to_string(), blake3::Hasher::new().update_reader(file)?.finalize()));
        }
        let mut probed = false;
        for probe in &pin.tool.probes {
            probed |= downloader.probe(item.target(), &build, probe.get_ref(), reporter)?;
        }
        Ok(Inspected { measured: build.measured, programs, probed })
    })?;
    let results: Vec<_> = items.iter().zip(&inspected).collect();
    require_equal_alternatives(&results)?;

    let mut fates = vec![Fate::Keep; pin.tool.artifacts.len()];
    dropped.iter().for_each(|item| fates[item.index] = Fate::Drop);
    let mut rows = Vec::new();
    for (item, Inspected { measured, .. }) in &results {
        if measured.sha256 != item.artifact.sha256 || item.artifact.size.is_some_and(|size| size != measured.size) {
            fates[item.index] = Fate::Pin { sha256: measured.sha256, size: measured.size };
        }
        let mut row = measured.row(item.target(), &item.source);
        row["previous_sha256"] = json!(item.artifact.sha256);
        rows.push(row);
    }
    let is_changed = is_move || fates.iter().any(|fate| !matches!(fate, Fate::Keep));
    let dropped = dropped.iter().map(|item| json!({ "target": item.target(), "source": item.source.to_string() }));
    let row = ToolReport {
        probed: inspected.iter().any(|inspected| inspected.probed),
        ..ToolReport::new(pin.name, Some(version), if is_changed { Status::Updated } else { Status::Current })
    };
    let row = row.with("previous_version", &pin.tool.version).with("artifacts", rows);
    Ok((
        Repin { version: version.clone(), artifacts: fates, lock: None },
        row.with("dropped", dropped.collect::<Vec<_>>()),
    ))
}

/// The artifacts to measure, and those to drop. Every source is asked before any is downloaded.
fn sort_out<'m>(
    context: &Context,
    pin: Pin<'m>,
    version: &Version,
    leave: Leave,
    reporter: Reporter,
) -> Result<(Vec<Item<'m>>, Vec<Item<'m>>)> {
    let (mut present, mut missing, mut reasons) = (Vec::new(), Vec::new(), String::new());
    for (index, artifact) in pin.tool.artifacts.iter().enumerate() {
        let item = Item { index, artifact: artifact.get_ref(), source: artifact.get_ref().source(version)? };
        if *version != pin.tool.version && !item.artifact.follows_version() {
            return Err(Code::BadManifest
                .because(format!("{} has no `{{version}}` in it, so it cannot serve {version}", item.source))
                .hint(format!("edit the source and `version`, then run `hatpin update --refresh {}`", pin.name)));
        }
        let absence = if context.settings.source.is_some_and(|kind| kind != item.artifact.kind()) {
            Some("is ruled out by --source")
        } else {
            match context.acquirer.open(&item.source, 0, Patience::Full, Trust::FirstUse, reporter) {
                Ok(_) => None,
                Err(failure) if matches!(failure.status(), Some(404 | 410)) => Some("does not exist"),
                Err(failure) => return Err(item.unreachable(pin, failure.error)),
            }
        };
        match absence {
            None => present.push(item),
            Some(why) => {
                reasons += &format!("\n  {}: {} {why}", item.target(), item.source);
                missing.push(item);
            }
        }
    }
    if present.is_empty() {
        return Err(Code::NoRelease
            .because(format!("no artifact of {version} is to be had{reasons}"))
            .hint("check the version; a private GitHub release needs GITHUB_TOKEN"));
    }
    if !missing.is_empty() && !leave.drop_missing {
        return Err(Code::NoArtifact
            .because(format!("some artifacts of {version} are missing, so nothing was changed{reasons}"))
            .hint("correct their sources or wait for the upload; --drop-missing takes them out of the manifest"));
    }
    Ok((present, missing))
}

fn require_equal_alternatives(results: &[(&Item, &Inspected)]) -> Result<()> {
    for (item, inspected) in results {
        let differs = |(other, theirs): &&(&Item, &Inspected)| {
            other.target() == item.target() && theirs.programs != inspected.programs
        };
        if let Some((other, _)) = results.iter().find(differs) {
            let commands = listed(inspected.programs.iter().map(|(command, _)| command));
            return Err(Code::DigestMismatch
                .because(format!(
                    "the alternatives for {} do not hold the same executables ({commands}):\n  {}\n  {}",
                    item.target(),
                    item.source,
                    other.source
                ))
                .hint("ask the publisher why, or keep only the source that you trust"));
        }
    }
    Ok(())
}

impl Item<'_> {
    fn target(&self) -> Target {
        self.artifact.target
    }

    fn allow_change(&self, pin: Pin, actual: Digest, leave: Leave, reporter: Reporter) -> Result<()> {
        let change = format!("{} is pinned as {}, but now has {actual}", self.source, self.artifact.sha256);
        match (actual == self.artifact.sha256, leave.refresh) {
            (true, _) => {}
            (false, true) => reporter.warn(change),
            (false, false) => {
                return Err(Code::DigestMismatch.because(change).hint(format!(
                    "if only `version` was edited, run `hatpin update --refresh {}`; \
                     if not, the file has changed since it was pinned, so do not trust it",
                    pin.name
                )));
            }
        }
        Ok(())
    }

    /// An outage says nothing about the release, so it is never a reason to drop an artifact.
    fn unreachable(&self, pin: Pin, error: Error) -> Error {
        let other = pin.tool.artifacts.iter().map(|other| other.get_ref()).find(|it| it.kind() != self.artifact.kind());
        match other.and_then(|other| other.source(&pin.tool.version).ok()).filter(|_| error.code == Code::Unreachable) {
            Some(other) => error.hint(format!(
                "every source must be read, so nothing was changed; use --mirror, or keep only the {0} artifacts \
                 with --source {0} --drop-missing",
                other.kind()
            )),
            None => error,
        }
    }
}
