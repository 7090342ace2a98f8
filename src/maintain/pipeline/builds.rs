//! Downloads and unpacks native builds and parts, and checks their headers.

use std::collections::BTreeSet;

use toml::Table;
use url::Url;

use super::{
    executables::{self, WantedCommand},
    proposal::{Candidate, CandidateLayout, PinnedFile, Proposal},
};
use crate::{
    acquire::{accept_change, require_same_programs},
    build::BuiltTree,
    maintain::{
        context::ToolContext,
        edit::ArtifactDraft,
        hints::{for_target, with_advice},
        own_files::HashedFile,
        report::ArtifactReport,
        scratch::{Machine, ScratchBuild, one_archive, target_for_this_machine},
        upstream::{published::DigestLookup, templated},
    },
    model::{Code, CommandName, Commands, Download, Layout, PublishedDigest, Reporter, Result, Target, TreeDigest},
    plan::{Plan, advise_refresh},
    probe::Probe,
    sys::{self, Header},
};

/// A build can be 300 MB when it is unpacked, and the temporary directory is often in memory.
const BUILDS_AT_ONCE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Artifact,
    Part,
}

pub struct DownloadedBuild {
    /// Its finished table in the manifest.
    pub draft: ArtifactDraft,
    pub report: ArtifactReport,
    pub file: HashedFile,
    /// The unpacked tree, which is kept only if the probes are to run it.
    pub runnable: Option<ScratchBuild>,
    /// The hash of each command's file.
    programs: Vec<(CommandName, String)>,
    is_new: bool,
}

/// One candidate, with all that is known before its download.
struct Job<'a> {
    candidate: &'a Candidate,
    published_digests: Vec<PublishedDigest>,
    role: Role,
    machine: Machine,
}

/// Downloads the candidates a few at a time, and stops at the first failure.
pub fn download(
    context: &ToolContext,
    proposal: &Proposal,
    candidates: &[&Candidate],
    checksums: Option<&Url>,
    role: Role,
) -> Result<Vec<DownloadedBuild>> {
    let mut lookup = DigestLookup::new(&context.upstreams, checksums, !context.is_format_1(), context.reporter)?;
    let target_here = target_for_this_machine(candidates.iter().map(|candidate| candidate.target));

    let mut jobs = Vec::new();
    for &candidate in candidates {
        let mut published_digests = lookup.digests_of(&candidate.source)?;
        published_digests.extend(candidate.stated_digests.iter().cloned());
        // A machine takes its one best artifact, but every part that fits.
        let is_needed_here = match role {
            Role::Artifact => target_here == Some(candidate.target),
            Role::Part => candidate.target.rank(sys::host()?).is_some(),
        };
        let machine = if is_needed_here { Machine::This } else { Machine::Other };
        jobs.push(Job { candidate, published_digests, role, machine });
    }

    let subject = |job: &Job| format!("{} {}", proposal.draft.name, job.candidate.target);
    let has_choice = proposal.previous.is_none() && candidates.len() > 1;
    let work = |job: &Job, reporter: Reporter| match job.run(context, proposal, reporter) {
        Ok(build) => Ok(Some(build)),
        Err(error) if error.code == Code::WrongMachine && job.candidate.is_guess => {
            reporter.warn(format!("left out: {error}"));
            Ok(None)
        }
        Err(error) if has_choice && matches!(error.code, Code::WrongMachine | Code::Unreachable) => {
            Err(with_advice(error, "or name the targets that you need with --target"))
        }
        Err(error) => Err(error),
    };

    let mut builds = Vec::new();
    for batch in jobs.chunks(BUILDS_AT_ONCE) {
        for (job, outcome) in batch.iter().zip(context.run.each(batch, subject, work)) {
            builds.extend(outcome.map_err(|error| for_target(job.candidate.target, error))?);
        }
    }
    Ok(builds)
}

/// Checks a tool's artifacts against each other.
pub fn reconcile(builds: &mut Vec<DownloadedBuild>) -> Result<()> {
    // A new build that turns out to need one libc may meet the build that is named for that libc.
    let mut targets = BTreeSet::new();
    builds.retain(|build| targets.insert(build.report.target) || !build.is_new);
    if builds.is_empty() {
        return Err(Code::NoArtifact.because("no build is for a known target").hint("name the files with --url"));
    }

    let programs: Vec<_> =
        builds.iter().map(|build| (build.report.target, &build.file.source, &build.programs)).collect();
    require_same_programs(&programs)
}

impl Job<'_> {
    fn run(&self, context: &ToolContext, proposal: &Proposal, reporter: Reporter) -> Result<DownloadedBuild> {
        let candidate = self.candidate;
        let mut build = ScratchBuild::build(context, self.plan(proposal), self.machine, reporter)?;
        if let Some(pinned) = candidate.pinned {
            self.compare_with_pin(context, proposal, pinned, &build.built, reporter)?;
        }

        let mut draft = candidate.draft.clone();
        let mut target = candidate.target;
        if let CandidateLayout::Search(wanted) = &candidate.layout {
            find_commands(proposal, wanted, &mut build.built, &mut draft)?;
            target = with_needed_libc(target, &build.built)?;
            draft.set("target", target.to_string());
        }
        build.check_headers(context, &self.expected_probes(context, proposal))?;

        let report = ArtifactReport {
            target,
            source: candidate.source.clone(),
            sha256: build.built.sha256,
            size: build.size,
            tree: TreeDigest::of(&build.built.files),
            checked_against: self.published_digests.iter().map(|digest| digest.origin.name()).collect(),
            previous_sha256: candidate.pinned.map(|pinned| pinned.sha256),
            previous_size: candidate.pinned.and_then(|pinned| pinned.size),
        };
        self.write_digests(&report, &mut draft);

        let file = HashedFile {
            source: candidate.source.clone(),
            sha256: report.sha256,
            published_digests: self.published_digests.clone(),
        };
        let programs = hash_commands(&build.built)?;
        let will_run = self.role == Role::Artifact && self.machine == Machine::This && !context.allow.no_probe;
        let runnable = if will_run { Some(build) } else { None };
        Ok(DownloadedBuild { draft, report, file, runnable, programs, is_new: candidate.pinned.is_none() })
    }

    fn plan(&self, proposal: &Proposal) -> Plan {
        let download = Download::first_use(self.candidate.source.clone(), self.published_digests.clone());
        let plan = |layout| {
            Plan::bare(&proposal.draft.name, &proposal.version, self.candidate.target, one_archive(download, layout))
        };
        match &self.candidate.layout {
            CandidateLayout::Pinned(layout) => Plan { env: proposal.draft.variables(), ..plan(layout.clone()) },
            // The commands and their variables are set once the tree has been searched.
            CandidateLayout::Search(_) => plan(Layout { bin: Some(Commands::new()), ..Layout::default() }),
        }
    }

    fn compare_with_pin(
        &self,
        context: &ToolContext,
        proposal: &Proposal,
        pinned: PinnedFile,
        built: &BuiltTree,
        reporter: Reporter,
    ) -> Result<()> {
        let source = &self.candidate.source;
        if proposal.keeps_version() {
            return accept_change(source, pinned.sha256, built.sha256, context.allow.refresh, reporter)
                .map_err(|error| advise_refresh(&proposal.draft.name, error));
        }
        if let Some(previous) = proposal.previous
            && self.role == Role::Artifact
            && built.sha256 == pinned.sha256
        {
            reporter.warn(format!("{source} has the very bytes of {}", previous.tool.version));
        }
        Ok(())
    }

    /// The probes that `install` would run. If there are any, each command must be a program on every target.
    fn expected_probes(&self, context: &ToolContext, proposal: &Proposal) -> Vec<Probe> {
        if self.role == Role::Part {
            return Vec::new();
        }
        match proposal.previous {
            Some(pin) => pin.tool.probes.iter().map(|probe| probe.get_ref().clone()).collect(),
            None if context.allow.no_probe => Vec::new(),
            None => vec![Probe::default()],
        }
    }

    /// A value that is still right is left alone, however it is spelled. An artifact without a `size` gets none.
    fn write_digests(&self, report: &ArtifactReport, draft: &mut ArtifactDraft) {
        let pinned = self.candidate.pinned;
        if pinned.is_none_or(|pinned| pinned.sha256 != report.sha256) {
            draft.set("sha256", report.sha256.to_string());
        }
        if self.role == Role::Part || pinned.is_none_or(|pinned| pinned.size.is_some()) {
            draft.set("size", report.size.cast_signed());
        }
        if pinned.is_none_or(|pinned| pinned.tree != Some(report.tree)) {
            draft.set("tree", report.tree.to_string());
        }
    }
}

/// Searches the tree of a new tool for its commands, and writes `bin` unless the default finds the same ones.
fn find_commands(
    proposal: &Proposal,
    wanted: &[WantedCommand],
    built: &mut BuiltTree,
    draft: &mut ArtifactDraft,
) -> Result<()> {
    let tool = &proposal.draft.name;
    let commands = executables::find(built, tool, wanted)?;
    built.set_commands(commands, &proposal.draft.variables())?;

    if !executables::is_default(built, tool) {
        let mut bin = Table::new();
        for (command, path) in &built.commands {
            bin.insert(command.to_string(), templated(path.as_str(), &proposal.version).into());
        }
        draft.set("bin", bin);
    }
    Ok(())
}

/// A file's name often leaves out the libc that its programs are linked against.
fn with_needed_libc(target: Target, built: &BuiltTree) -> Result<Target> {
    let Target::Only(mut platform) = target else {
        return Ok(target);
    };
    for path in built.commands.values() {
        if platform.libc.is_none() {
            platform.libc = Header::read(&built.file(path))?.libc();
        }
    }
    Ok(Target::Only(platform))
}

fn hash_commands(built: &BuiltTree) -> Result<Vec<(CommandName, String)>> {
    let mut hashes = Vec::new();
    for (command, path) in &built.commands {
        hashes.push((command.clone(), const_hex::encode(sys::hash_file(&built.file(path))?)));
    }
    Ok(hashes)
}
