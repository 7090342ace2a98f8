//! Downloads a build whose digest is not known yet, and unpacks it in a directory that goes with it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest as _, Sha512};
use tempfile::TempDir;

use super::published::Published;
use crate::{
    acquire::Acquirer,
    archive,
    http::Patience,
    manifest::Probe,
    model::{
        Code, CommandName, Commands, Digest, Error, InnerPath, Layout, Os, Platform, Reporter, Result, Source, Target,
        ToolName, Tree, Version,
    },
    ops::{Context, fitness},
    probe::{self, Header, Prober},
    sys::{
        self, files,
        pipe::{Outlet, pipe},
    },
};

/// A build can be 300 MB unpacked, and the temporary directory is often memory.
const BUILDS_AT_ONCE: usize = 2;

pub struct Downloader<'a> {
    context: &'a Context<'a>,
    tool: &'a ToolName,
    version: &'a Version,
    published: Published,
    /// This machine, and the target that `install` would take on it.
    host: Option<(Platform, Target)>,
}

pub struct Measured {
    pub sha256: Digest,
    pub size: u64,
    checked_against: Vec<&'static str>,
}

pub struct Build {
    pub measured: Measured,
    pub tree: Tree,
    pub commands: Commands,
    scratch: TempDir,
}

impl<'a> Downloader<'a> {
    pub fn new(
        context: &'a Context<'a>,
        tool: &'a ToolName,
        version: &'a Version,
        published: Published,
        targets: impl Iterator<Item = Target>,
    ) -> Self {
        let host = probe::host().ok().and_then(|host| {
            let (_, best) = targets.filter_map(|target| Some((target.rank(host)?, target))).min()?;
            Some((host, best))
        });
        Self { context, tool, version, published, host }
    }

    /// Works through the items a few at a time, and stops at the first failure.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        target: impl Fn(&T) -> Target + Sync,
        work: impl Fn(&T, Reporter) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let subject = |item: &T| format!("{} {}", self.tool, target(item));
        let labelled = |item: &T, reporter: Reporter| {
            work(item, reporter)
                .map_err(|error| Error { message: format!("{}: {}", target(item), error.message), ..error })
        };
        items.chunks(BUILDS_AT_ONCE).flat_map(|few| self.context.each(few, subject, labelled)).collect()
    }

    pub fn get(&self, target: Target, source: &Source, layout: &Layout, reporter: Reporter) -> Result<Build> {
        // Only what `install` is about to need is worth its room in the cache.
        let cache = self.context.acquirer.cache.and_then(|cache| {
            self.host.filter(|(_, best)| *best == target).map(|_| cache).ok_or("it is for another machine")
        });
        let temporary = self.context.env.var_os("TMPDIR").map_or(Path::new("/tmp"), Path::new);
        let scratch = tempfile::Builder::new().prefix("hatpin-").tempdir_in(temporary)?;
        let dir = scratch.path().join("tree");
        let unpack = |bytes| {
            files::remove(&dir)?;
            archive::unpack(bytes, &dir, layout, self.tool)
        };
        // The published digest speaks before the decoder, so the consumer's failure waits.
        let acquirer = Acquirer { cache, ..self.context.acquirer };
        let acquired = acquirer.measure(source, Patience::Full, reporter, &mut |_, bytes| {
            if self.published.needs_sha512(source) {
                with_sha512(bytes, unpack)
            } else {
                Ok((Vec::new(), unpack(bytes)))
            }
        })?;
        let (sha512, pending) = acquired.value;
        let checked_against = self.published.confirm(source, acquired.sha256, &sha512)?;
        let archive::Unpacked { tree, commands } = pending?.finish(layout, self.tool)?;
        let measured = Measured { sha256: acquired.sha256, size: acquired.size, checked_against };
        Ok(Build { measured, tree, commands, scratch })
    }

    /// Whether this is the build that this machine would install, and it can run here.
    pub fn runs_here(&self, target: Target, build: &Build) -> bool {
        self.host.is_some_and(|(host, best)| {
            let suits = |path| Header::read(&build.path(path)).is_ok_and(|header| header.suits(host));
            best == target && build.commands.values().all(suits)
        })
    }

    /// Returns whether anything was run.
    pub fn probe(&self, target: Target, build: &Build, probe: &Probe, reporter: Reporter) -> Result<bool> {
        if !self.runs_here(target, build) {
            return Ok(false);
        }
        let Context { env, settings, .. } = self.context;
        let prober =
            Prober { env, timeout: settings.probe_timeout, scratch: build.scratch.path(), version: self.version };
        let commands = fitness::commands_of(probe, &self.tool.into(), &build.commands);
        for command in &commands {
            reporter.step(format!("probing `{}`", probe::describe(probe, command)));
            prober.run(probe, command, &build.path(&build.commands[*command]))?;
        }
        Ok(!commands.is_empty())
    }
}

impl Build {
    pub fn path(&self, inner: &InnerPath) -> PathBuf {
        self.scratch.path().join("tree").join(inner)
    }
}

impl Measured {
    /// The artifact as `--json` shows it.
    pub fn row(&self, target: Target, source: &Source) -> Value {
        let Self { sha256, size, checked_against } = self;
        let source = source.to_string();
        json!({ "target": target, "source": source, "sha256": sha256, "size": size, "checked_against": checked_against })
    }
}

/// Returns the header, once it is known to be `target`'s. `is_run` is false for a tool with no probes.
pub fn require_fit(program: &Path, command: &CommandName, target: Target, is_run: bool) -> Result<Header> {
    let header = Header::read(program)?;
    let mut needs_header = is_run;
    if let Target::Only(platform) = target {
        header.require(command, platform)?;
        // A batch file has none.
        needs_header &= platform.os != Os::Windows;
    }
    if needs_header && matches!(header, Header::Other) {
        return Err(Code::WrongMachine
            .because(format!("`{command}` is neither an executable nor a script"))
            .hint("check that this is the right file, and `bin` and `format` if they are set"));
    }
    Ok(header)
}

/// Hashes all of `bytes` on their way to `consume`.
fn with_sha512<T>(mut bytes: Outlet, consume: impl FnOnce(Outlet) -> T) -> Result<(Vec<u8>, T)> {
    let (mut inlet, outlet) = pipe();
    let hash = move || -> Result<_> {
        let mut hasher = Sha512::new();
        loop {
            match inlet.fill_from(&mut bytes)? {
                [] => return Ok(hasher.finalize().to_vec()),
                piece => hasher.update(piece),
            }
        }
    };
    let (sha512, consumed) = sys::both(hash, || consume(outlet));
    Ok((sha512?, consumed))
}
