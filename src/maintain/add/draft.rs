//! From addresses to a whole pin: each build is downloaded, looked into and, for this machine, run.

use std::collections::BTreeSet;

use toml_edit::Value;
use url::Url;

use super::{Adding, Addition, WantedCommand, executables};
use crate::{
    maintain::{
        PinDetails, advised,
        edit::{Address, NewArtifact, NewTool},
        signer_check::HashedFile,
        signers::{changed_signers, vouch},
        trial::{ArtifactReport, ScratchBuild, best_for_here, each_build, first_use, labelled},
        upstream::{published::published, templated},
    },
    model::{
        Code, CommandName, Commands, DigestOrigin, Layout, Platform, PublishedDigest, Reporter, Result, Signers,
        Target, ToolName, Version,
    },
    ops::{Status, ToolReport},
    plan::Plan,
    probe::Probe,
    sys::Header,
};

pub struct Draft {
    pub name: ToolName,
    pub version: Version,
    /// Further keys of the tool's table.
    pub keys: Vec<(&'static str, String)>,
    pub checksums: Option<Url>,
    pub candidates: Vec<Candidate>,
    /// Those to look for unless `--bin` names others. With none, the build is searched.
    pub commands: Vec<WantedCommand>,
}

pub struct Candidate {
    pub target: Target,
    pub address: Address,
    /// Its name gave no CPU, so a build for another is no error.
    pub is_guess: bool,
}

struct Inspected<'a> {
    artifact: NewArtifact,
    checked: ArtifactReport,
    file: HashedFile,
    /// Kept if it is to be run.
    trial: Option<ScratchBuild<'a>>,
}

pub fn complete(adding: &Adding, mut draft: Draft) -> Result<Addition> {
    let chosen = adding.chosen_targets(draft.candidates.iter().map(|candidate| candidate.target).collect())?;
    draft.candidates.retain(|candidate| chosen.contains(&candidate.target));
    let sources = draft.candidates.iter().map(|candidate| &candidate.address.source);
    let mut published_digests = published(
        &adding.context.upstreams,
        sources,
        draft.checksums.as_ref(),
        adding.manifest.format(),
        adding.reporter,
    )?;
    for (source, published_digests) in &mut published_digests {
        published_digests.extend(
            adding
                .told
                .published_digests
                .iter()
                .filter(|(of, _)| of == source)
                .map(|(_, published_digest)| published_digest.clone()),
        );
        published_digests
            .extend(adding.options.sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::Given, &[sha256])));
    }
    let here = best_for_here(chosen);
    let has_several = draft.candidates.len() > 1;
    let attempt = |candidate: &Candidate, reporter: Reporter| match inspect(
        adding,
        &draft,
        candidate,
        &published_digests[&candidate.address.source],
        here,
        reporter,
    ) {
        Err(error) if error.code == Code::WrongMachine && candidate.is_guess => {
            reporter.warn(format!("left out: {error}"));
            Ok(None)
        }
        Err(error) if matches!(error.code, Code::WrongMachine | Code::Unreachable) && has_several => {
            Err(advised(error, "or name the targets that you need with --target"))
        }
        inspected => inspected.map(Some),
    };
    let inspected = each_build(adding.context, &draft.name, &draft.candidates, |candidate| candidate.target, attempt)?;

    let (mut artifacts, mut reports, mut files, mut here) = (Vec::new(), Vec::new(), Vec::new(), None);
    let mut seen = BTreeSet::new();
    // A build that turns out to need one libc may meet the build that is named for it.
    for found in inspected.into_iter().flatten().filter(|found| seen.insert(found.artifact.target)) {
        reports.push(found.checked);
        artifacts.push(found.artifact);
        files.push(found.file);
        here = here.or(found.trial);
    }
    if artifacts.is_empty() {
        return Err(Code::NoArtifact.because("no build is for a known target").hint("name the files with --url"));
    }
    let signers = vouch(adding.context, adding.terms(), &draft.name, None, &files, adding.reporter)?;
    let probes = here.map(|trial| passing_probes(&trial).map_err(|error| labelled(trial.plan.target, error)));
    let probes = probes.transpose()?.flatten();
    let confined = probes.as_ref().map(|probes| adding.terms().confinement(probes));
    let report =
        ToolReport { probed: probes.is_some(), ..ToolReport::new(&draft.name, Some(&draft.version), Status::Added) };
    let probes = if adding.options.no_probe { Some(Vec::new()) } else { probes };
    let found = draft.keys.into_iter().filter(|(key, _)| *key != "upstream" || adding.options.upstream.is_none());
    let keys = with_given_keys(adding, found.map(|(key, text)| (key, text.into())).collect());
    let recorded = changed_signers(Signers::new(), &signers).unwrap_or_default();
    let tool = NewTool { name: draft.name, version: draft.version, keys, signers: recorded, probes, artifacts };
    Ok(Addition {
        tables: tool.to_string(),
        lock: None,
        report: report.with(PinDetails { artifacts: Some(reports), signers, confined, ..PinDetails::default() }),
    })
}

/// The policy that chose the version is written down, so that `update` keeps to it.
pub fn with_given_keys(adding: &Adding, mut keys: Vec<(&'static str, Value)>) -> Vec<(&'static str, Value)> {
    for (key, value) in &adding.told.keys {
        if keys.iter().all(|(own, _)| own != key) {
            keys.push((key, value.clone()));
        }
    }
    let (upstream, policy) = (adding.options.upstream.as_ref(), &adding.options.policy);
    let given = [
        ("upstream", upstream.cloned()),
        ("range", policy.range.as_ref().map(ToString::to_string)),
        ("min_age", policy.min_age.map(|age| humantime::format_duration(age.0).to_string())),
    ];
    let texts = given.into_iter().filter_map(|(key, text)| Some((key, text?)));
    let prerelease = policy.prerelease.then(|| ("prerelease", true.into()));
    keys.into_iter().chain(texts.map(|(key, text)| (key, text.into()))).chain(prerelease).collect()
}

/// `here` is the target that this machine would install.
fn inspect<'a>(
    adding: &'a Adding,
    draft: &Draft,
    Candidate { target, address, .. }: &Candidate,
    published_digests: &[PublishedDigest],
    here: Option<Target>,
    reporter: Reporter,
) -> Result<Inspected<'a>> {
    let no_commands_yet = Layout { bin: Some(Commands::new()), ..Layout::default() };
    let plan = Plan::bare(
        &draft.name,
        &draft.version,
        *target,
        first_use(&address.source, published_digests, no_commands_yet),
    );
    let mut trial = ScratchBuild::build(adding.context, adding.terms(), plan, here == Some(*target), reporter)?;
    let (command, acp) = adding.told.builds.get(target).cloned().unzip();
    let wanted = match (&adding.options.commands[..], command) {
        ([], Some(file)) => vec![WantedCommand { command: (&draft.name).into(), file }],
        ([], None) => draft.commands.clone(),
        (given, _) => given.to_vec(),
    };
    trial.built.set_commands(executables::find(&trial.built, &draft.name, &wanted)?)?;
    trial.check_headers((!adding.options.no_probe).then(Probe::default).as_slice())?;

    let (built, mut checked) = (&trial.built, trial.checked());
    for path in built.commands.values() {
        if let Target::Only(Platform { libc: libc @ None, .. }) = &mut checked.target {
            *libc = Header::read(&built.file(path))?.libc();
        }
    }
    let paths = built.commands.iter().map(|(name, path)| (name.clone(), templated(path.as_str(), &draft.version)));
    let bin = (!executables::is_default(built, &draft.name)).then(|| paths.collect());
    let ArtifactReport { target, sha256, size, tree, .. } = checked;
    let artifact = NewArtifact { target, address: address.clone(), sha256, size, tree, acp: acp.flatten(), bin };
    let is_to_run = trial.is_for_here && !adding.options.no_probe;
    Ok(Inspected { artifact, checked, file: trial.hashed(), trial: is_to_run.then_some(trial) })
}

/// `--help`, and the first usual way that makes the tool print its version. `None` if it cannot run here.
pub fn passing_probes(trial: &ScratchBuild) -> Result<Option<Vec<Probe>>> {
    // Where the default command fails, or one of all, a single command that passes will do.
    let commands = trial.built.commands.keys().filter(|_| trial.built.commands.len() > 1);
    let bins: Vec<Option<CommandName>> = std::iter::once(None).chain(commands.cloned().map(Some)).collect();
    let first_passing = |arguments: &[&str], expect: Option<&str>| {
        let mut failure = None;
        for (argument, bin) in arguments.iter().flat_map(|argument| bins.iter().map(move |bin| (argument, bin))) {
            let (args, expect) = (vec![(*argument).to_owned()], expect.map(str::to_owned));
            let probe = Probe { args, expect, bin: bin.clone(), ..Probe::default() };
            match trial.check(std::slice::from_ref(&probe)) {
                Err(error) if error.code == Code::ProbeFailed => failure = failure.or(Some(error)),
                ran => return Ok(ran?.then_some(probe)),
            }
        }
        failure.map_or(Ok(None), Err)
    };
    let Some(help) = first_passing(&["--help"], None).transpose() else {
        return Ok(None);
    };
    match (help, first_passing(&["--version", "version"], Some(Version::PLACEHOLDER))) {
        (Err(error), _) | (_, Err(error)) if error.code != Code::ProbeFailed => Err(error),
        (Err(error), Err(_)) => Err(advised(error, "--no-probe adds it without running it")),
        (help, version) => Ok(Some(help.into_iter().chain(version.ok().flatten()).collect())),
    }
}
