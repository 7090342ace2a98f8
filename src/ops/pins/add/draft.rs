//! From addresses to a whole pin: each build is downloaded, looked into and, for this machine, run.

use std::collections::BTreeSet;

use toml_edit::Value;
use url::Url;

use super::{Addition, Job, executables};
use crate::{
    manifest::{
        Probe,
        edit::{Address, NewArtifact, NewTool},
    },
    model::{Code, Commands, Entry, Error, Layout, Platform, Reporter, Result, Target, ToolName, Version},
    ops::{
        Status, ToolReport,
        pins::{
            download::{Downloader, Measured, require_fit},
            published::Published,
        },
    },
    registry::templated,
    sys::files,
};

pub struct Draft {
    pub name: ToolName,
    pub version: Version,
    /// Further keys of the tool's table.
    pub keys: Vec<(&'static str, String)>,
    pub checksums: Option<Url>,
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    pub target: Target,
    pub address: Address,
    /// Its name gave no CPU, so a build for another is no error.
    pub is_guess: bool,
}

struct Inspected {
    artifact: NewArtifact,
    measured: Measured,
    /// Those that passed, if the build was run.
    probes: Option<Vec<Probe>>,
}

impl Job<'_> {
    pub(super) fn complete(&self, mut draft: Draft) -> Result<Addition> {
        let chosen = self.chosen_targets(draft.candidates.iter().map(|candidate| candidate.target).collect())?;
        draft.candidates.retain(|candidate| chosen.contains(&candidate.target));
        let sources = draft.candidates.iter().map(|candidate| &candidate.address.source);
        let published = Published::gather(self.clients, sources, draft.checksums.as_ref(), self.reporter)?;
        let downloader = Downloader::new(self.context, &draft.name, &draft.version, published, chosen.into_iter());
        let has_several = draft.candidates.len() > 1;
        let inspect =
            |candidate: &Candidate, reporter: Reporter| match self.inspect(&draft, &downloader, candidate, reporter) {
                Err(error) if error.code == Code::WrongMachine && candidate.is_guess => {
                    reporter.warn(format!("left out: {error}"));
                    Ok(None)
                }
                Err(error) if matches!(error.code, Code::WrongMachine | Code::Unreachable) && has_several => {
                    Err(advised(error, "or name the targets that you need with --target"))
                }
                inspected => inspected.map(Some),
            };
        let inspected = downloader.each(&draft.candidates, |candidate| candidate.target, inspect)?;

        let (mut artifacts, mut rows, mut probes, mut seen) = (Vec::new(), Vec::new(), None, BTreeSet::new());
        // A build that turns out to need one libc may meet the build that is named for it.
        for found in inspected.into_iter().flatten().filter(|found| seen.insert(found.artifact.target)) {
            rows.push(found.measured.row(found.artifact.target, &found.artifact.address.source));
            artifacts.push(found.artifact);
            probes = probes.or(found.probes);
        }
        if artifacts.is_empty() {
            return Err(Code::NoArtifact.because("no build is for a known target").hint("name the files with --url"));
        }
        let row = ToolReport {
            probed: probes.is_some(),
            ..ToolReport::new(&draft.name, Some(&draft.version), Status::Added)
        };
        let probes = if self.options.no_probe { Some(Vec::new()) } else { probes };
        let found = draft.keys.into_iter().filter(|(key, _)| *key != "upstream" || self.options.upstream.is_none());
        let keys = found.map(|(key, text)| (key, text.into())).chain(self.given_keys()).collect();
        let tool = NewTool { name: draft.name, version: draft.version, keys, probes, artifacts };
        Ok(Addition { tables: tool.to_string(), lock: None, row: row.with("artifacts", rows) })
    }

    /// The policy that chose the version is written down, so that `update` keeps to it.
    pub(super) fn given_keys(&self) -> Vec<(&'static str, Value)> {
        let (upstream, policy) = (self.options.upstream.as_ref(), &self.options.policy);
        let given = [
            ("upstream", upstream.cloned()),
            ("range", policy.range.as_ref().map(ToString::to_string)),
            ("min_age", policy.min_age.map(|age| humantime::format_duration(age.0).to_string())),
        ];
        let texts = given.into_iter().filter_map(|(key, text)| Some((key, text?)));
        let prerelease = policy.prerelease.then(|| ("prerelease", true.into()));
        texts.map(|(key, text)| (key, text.into())).chain(prerelease).collect()
    }

    fn inspect(
        &self,
        draft: &Draft,
        downloader: &Downloader,
        Candidate { target, address, .. }: &Candidate,
        reporter: Reporter,
    ) -> Result<Inspected> {
        let no_commands_yet = Layout { bin: Some(Commands::new()), ..Layout::default() };
        let mut build = downloader.get(*target, &address.source, &no_commands_yet, reporter)?;
        build.commands = executables::find(&build, &draft.name, &self.options.commands)?;

        let mut libc = None;
        for (command, path) in &build.commands {
            libc = libc.or(require_fit(&build.path(path), command, *target, !self.options.no_probe)?.libc());
            files::set_mode(&build.path(path), Entry::mode(true))?;
        }
        let is_run = !self.options.no_probe && downloader.runs_here(*target, &build);
        let run = |probe: &Probe| downloader.probe(*target, &build, probe, reporter);
        let probes = is_run.then(|| passing_probes(run, reporter)).transpose()?;
        let target = match *target {
            Target::Only(platform) => Target::Only(Platform { libc: platform.libc.or(libc), ..platform }),
            Target::Any => Target::Any,
        };
        let paths = build.commands.iter().map(|(name, path)| (name.clone(), templated(path.as_str(), &draft.version)));
        let bin = (!executables::is_default(&build, &draft.name)).then(|| paths.collect());
        let Measured { sha256, size, .. } = build.measured;
        let artifact = NewArtifact { target, address: address.clone(), sha256, size, bin };
        Ok(Inspected { artifact, measured: build.measured, probes })
    }
}

/// `--help`, and the first usual way that makes the tool print its version.
pub fn passing_probes(run: impl Fn(&Probe) -> Result<bool>, reporter: Reporter) -> Result<Vec<Probe>> {
    let attempt = |argument: &str, expect: Option<&str>| {
        let expect = expect.map(|text| text.to_owned().into());
        let probe = Probe { args: vec![argument.to_owned()], expect, ..Probe::default() };
        run(&probe).map(|_| probe)
    };
    let help = attempt("--help", None);
    let version = |argument| attempt(argument, Some(Version::PLACEHOLDER));
    match (help, version("--version").or_else(|_| version("version"))) {
        (Err(error), _) | (_, Err(error)) if error.code != Code::ProbeFailed => Err(error),
        (Err(error), Err(_)) => Err(advised(error, "--no-probe adds it without running it")),
        (Ok(help), Err(_)) => {
            reporter.warn("neither `--version` nor `version` prints the version; add a probe that does");
            Ok(vec![help])
        }
        (help, Ok(version)) => Ok(help.into_iter().chain([version]).collect()),
    }
}

fn advised(error: Error, more: &str) -> Error {
    let hint = error.hint.as_ref().map_or_else(|| more.to_owned(), |hint| format!("{hint}; {more}"));
    error.hint(hint)
}
