//! Pins the tools of a `mise.lock`, each as `add` would, with the lock's digests to check the downloads by.

use std::{collections::BTreeSet, path::Path};

use super::{
    AddOptions, Adding, Addition, Found, Place, RegistryHints, Spec,
    draft::{Candidate, Draft},
    exact,
    pypi::PypiSpec,
    urls::address,
};
use crate::{
    maintain::{
        EditOutcome, MaintainContext,
        edit::{Change, Edit, Editor, require_absent},
        finish_checked,
        upstream::mise::{self, MiseFile, MiseSource, MiseTool},
    },
    manifest::read_text,
    model::{Code, Event, Result, Target, ToolName, comma_list},
    ops::{Status, ToolReport},
    sys::interrupt,
};

pub fn import(context: &MaintainContext, mut editor: Editor, file: &Path, no_probe: bool) -> Result<EditOutcome> {
    let text = read_text(file, Code::Usage, "pass the path of a mise.lock")?;
    let (mut reports, mut seen) = (Vec::new(), BTreeSet::new());
    for entry in mise::parse(&file.display().to_string(), &text)? {
        let name = name_for(&entry.key)?;
        let (manifest, reporter) = (&editor.manifest, context.reporter.about(name.as_str()));
        let options = &AddOptions { name: Some(name.clone()), no_probe, ..AddOptions::default() };
        let adding =
            Adding { context, options, manifest, policy: Default::default(), reporter, told: RegistryHints::default() };
        let version = entry.version.parse().ok();
        let is_pinned = manifest.find(&name).is_some_and(|pin| Some(&pin.tool.version) == version.as_ref());
        let outcome = match seen.insert(name.clone()) {
            // So a second run takes up only what the first left.
            _ if is_pinned => Ok(ToolReport::new(&name, version.as_ref(), Status::Current)),
            false => Err(Code::Usage
                .because(format!("{} {} is a second version of it, and a manifest holds one", entry.key, entry.version))
                .hint("add it under another name, with `hatpin add --name`")),
            true => carry(adding, &name, entry).and_then(|Addition { tables, lock, report }| {
                editor.push(Edit { tool: name.clone(), change: Change::Add(tables), lock }).map(|()| report)
            }),
        };
        reports.push(
            outcome.unwrap_or_else(|error| ToolReport::new(&name, version.as_ref(), Status::Failed).with_error(error)),
        );
        reporter.send(Event::Done);
        if interrupt::check().is_err() {
            break;
        }
    }
    Ok(finish_checked(editor, None, reports, context.reporter))
}

/// `github:jdx/tak` is `tak`.
fn name_for(key: &str) -> Result<ToolName> {
    let last = key.split('[').next().and_then(|key| key.rsplit([':', '/']).next()).unwrap_or_default().to_lowercase();
    let words = Vec::from_iter(last.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
    words.join("-").parse().map_err(|why| Code::Usage.because(why).hint("take that tool out of a copy of the lock"))
}

fn carry(adding: Adding, name: &ToolName, MiseTool { version, content, .. }: MiseTool) -> Result<Addition> {
    let refuse = |why: String| {
        Code::NoArtifact
            .because(format!("not carried over: {why}"))
            .hint("`hatpin add` can take it from a release, npm, PyPI or a URL")
    };
    require_absent(adding.manifest, name)?;
    let place = match content.map_err(refuse)? {
        MiseSource::Files(files) => return of_files(adding, name, &version, files),
        MiseSource::Npm(package) => Place::Npm(package.parse().map_err(refuse)?),
        MiseSource::Pypi(project) => Place::Pypi(project.parse::<PypiSpec>().map_err(refuse)?),
    };
    adding.prepare(&Spec { place, version: Some(version) }, name)
}

fn of_files(mut adding: Adding, name: &ToolName, version: &str, files: Vec<MiseFile>) -> Result<Addition> {
    let (version, mut candidates) = (exact(version)?, Vec::new());
    let unstated =
        Vec::from_iter(files.iter().filter(|file| file.published_digests.is_empty()).map(|file| file.platform));
    if !unstated.is_empty() {
        adding
            .reporter
            .warn(format!("the lock has no checksum for {}, so nobody has reviewed those", comma_list(unstated)));
    }
    for MiseFile { platform, url, mut published_digests } in files {
        let (_, address) = address(url.into(), &version)?;
        published_digests.dedup_by(|a, b| (a.algorithm, &a.digests) == (b.algorithm, &b.digests));
        if adding.told.published_digests.iter().all(|(source, _)| *source != address.source) {
            adding.told.published_digests.extend(
                published_digests.into_iter().map(|published_digest| (address.source.clone(), published_digest)),
            );
        }
        // mise lists a file for machines that only emulate it, or cannot run it at all.
        candidates.push(Candidate { target: Target::Only(platform), address, is_guess: true });
    }
    let hint = format!("choose its commands: hatpin add {name}@{version} --url URL --sha256 DIGEST --bin FILE");
    let draft =
        Draft { name: name.clone(), version, keys: Vec::new(), checksums: None, candidates, commands: Vec::new() };
    adding.complete(Found::Builds(draft)).map_err(|error| match error.code {
        Code::Ambiguous | Code::NotInArchive => error.hint(hint),
        _ => error,
    })
}
