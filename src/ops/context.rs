use std::{collections::BTreeSet, path::PathBuf, str::FromStr, time::Duration};

use super::Report;
use crate::{
    acquire::Acquirer,
    cache::Cache,
    manifest::{Manifest, Pin, Plan},
    model::{Code, Env, Error, Event, Platform, Reporter, Result, SourceKind, Target},
    probe, sys,
};

/// The common options that the operations look at themselves.
pub struct Settings {
    pub manifest: Option<PathBuf>,
    pub bin_dir: Option<PathBuf>,
    pub source: Option<SourceKind>,
    pub targets: Vec<TargetChoice>,
    pub probe_timeout: Option<Duration>,
    pub jobs: usize,
}

#[derive(Debug, Clone, Copy)]
pub enum TargetChoice {
    All,
    One(Platform),
}

pub struct Context<'a> {
    pub env: &'a Env,
    pub settings: Settings,
    pub acquirer: Acquirer<'a>,
    pub reporter: Reporter<'a>,
}

/// A tool with its plan for one target, or the reason why it has none.
pub struct Planned<'m> {
    pub pin: Pin<'m>,
    pub plan: Result<Plan<'m>>,
}

impl<'a> Context<'a> {
    /// Reads the manifest, and says which it is.
    pub fn manifest(&self, report: &mut Report) -> Result<Manifest> {
        let manifest = Manifest::locate(self.settings.manifest.as_deref(), &self.env.cwd)?;
        self.reporter.step(format!("using {}", manifest.origin));
        report.manifest = Some(manifest.origin.to_string());
        Ok(manifest)
    }

    pub fn cache(&self) -> Result<&'a Cache> {
        self.acquirer.cache.map_err(|why| {
            Code::Usage
                .because(format!("this needs a cache, but {why}"))
                .hint("pass --cache-dir DIR, and not --no-cache")
        })
    }

    /// The one machine that a command is about: `--target`, or else this one.
    pub fn machine(&self) -> Result<Platform> {
        match self.settings.targets[..] {
            [] => probe::host(),
            [TargetChoice::One(platform)] => Ok(platform),
            _ => Err(Code::Usage.because("this command takes one --target").hint("run it once for each target")),
        }
    }

    /// The pinned targets that `--target` chooses for a tool, each once.
    pub fn targets_of(&self, pin: Pin) -> Vec<Result<Target>> {
        let kind = self.settings.source;
        let for_host = || vec![probe::host().and_then(|host| pin.target_for(host, kind))];
        let chosen = self.settings.targets.iter().flat_map(|choice| match choice {
            TargetChoice::All => pin.targets(kind).into_iter().map(Ok).collect(),
            TargetChoice::One(platform) => vec![pin.target_for(*platform, kind)],
        });
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> =
            chosen.filter(|target| target.as_ref().map_or(true, |target| seen.insert(*target))).collect();
        if distinct.is_empty() { for_host() } else { distinct }
    }

    /// Plans each tool for each chosen target. One refused override refuses the whole run.
    pub fn plan<'m>(&self, manifest: &'m Manifest, pins: &[Pin<'m>]) -> Result<Vec<Planned<'m>>> {
        self.warn_of_stray_overrides(manifest);
        let mut planned = Vec::new();
        for &pin in pins {
            let over = manifest.override_for(pin, self.env)?;
            for target in self.targets_of(pin) {
                match target.and_then(|target| pin.plan(target, self.settings.source, over.as_ref())) {
                    Err(error) if error.code == Code::OverrideRefused => return Err(error),
                    plan => planned.push(Planned { pin, plan }),
                }
            }
        }
        Ok(planned)
    }

    pub fn warn_of_stray_overrides(&self, manifest: &Manifest) {
        for variable in manifest.stray_variables(self.env) {
            self.reporter.warn(format!("{variable} is ignored: it names no tool in {}", manifest.origin));
        }
    }

    /// Works on up to `--jobs` items side by side, each with a reporter for its subject.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        subject: impl Fn(&T) -> String + Sync,
        work: impl Fn(&T, Reporter) -> R + Sync,
    ) -> Vec<R> {
        sys::parallel_map(items, self.settings.jobs, |item| {
            let subject = subject(item);
            let reporter = self.reporter.about(&subject);
            let result = work(item, reporter);
            reporter.send(Event::Done);
            result
        })
    }
}

impl Planned<'_> {
    pub fn name(&self) -> String {
        self.pin.name.to_string()
    }

    pub fn name_and_target(&self) -> String {
        self.plan.as_ref().map_or_else(|_| self.name(), |plan| format!("{} {}", self.pin.name, plan.target))
    }
}

/// Adds the next step to a mismatch, which only the plan can tell.
pub fn advise(plan: &Plan, error: Error) -> Error {
    let name = plan.pin.name;
    match (error.code, &error.hint, plan.overridden) {
        (Code::DigestMismatch, None, true) => {
            error.hint(format!("`hatpin digest {name}@{}` prints the digests of that version", plan.version))
        }
        (Code::DigestMismatch, None, false) if plan.environment.is_some() => {
            error.hint("the file has changed since it was locked, so do not trust it")
        }
        (Code::DigestMismatch, None, false) => error.hint(format!(
            "if only `version` was edited, run `hatpin update --refresh {name}`; \
             if not, the file has changed since it was pinned, so do not trust it"
        )),
        _ => error,
    }
}

impl FromStr for TargetChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "all" => Ok(Self::All),
            platform => platform.parse().map(Self::One),
        }
    }
}
