//! One tool of a manifest, with its lock.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{Artifact, Manifest, Origin, RuntimeChoice, Tool, locate::read_text};
use crate::{
    lock::Lock,
    model::{Code, Error, Platform, Result, SourceKind, Target, ToolName, Version, comma_list},
};

macro_rules! built_in {
    ($($tool:literal),+) => { &[$(($tool, include_str!(concat!("../../locks/", $tool, ".toml")))),+] };
}

const BUILT_IN: &[(&str, &str)] =
    built_in!("aider", "cheetahclaws", "claude-acp", "codex-acp", "dsh", "gemini", "hermes", "openhands", "pi", "qwen");

#[derive(Clone, Copy)]
pub struct Pin<'m> {
    pub manifest: &'m Manifest,
    pub name: &'m ToolName,
    pub tool: &'m Tool,
}

/// Where the lock of `tool` is, for the manifest at `manifest`.
pub fn lock_path(manifest: &Path, tool: &ToolName) -> PathBuf {
    manifest.with_file_name("locks").join(format!("{tool}.toml"))
}

impl<'m> Pin<'m> {
    pub fn artifacts(self, kind: Option<SourceKind>) -> impl Iterator<Item = &'m Artifact> {
        let artifacts = self.tool.artifacts.iter().map(|artifact| artifact.get_ref());
        artifacts.filter(move |artifact| kind.is_none_or(|kind| kind == artifact.kind()))
    }

    pub fn parts(self) -> impl Iterator<Item = &'m Artifact> {
        self.tool.parts.iter().map(|part| part.get_ref())
    }

    /// The target of the artifacts that serve `target`, which may be a part's.
    fn build_for(self, target: Target, kind: Option<SourceKind>) -> Option<Target> {
        let ranked = self.artifacts(kind).filter_map(|it| Some((it.target.rank_for(target)?, it.target)));
        ranked.min().map(|(_, best)| best)
    }

    /// The arguments that start its ACP server on `target`.
    pub fn acp(self, target: Target) -> Option<&'m [String]> {
        let build = self.build_for(target, None);
        let own = self.artifacts(None).filter(|it| Some(it.target) == build).find_map(|it| it.acp.as_ref());
        own.or(self.tool.acp.as_ref()).map(|args| &args.get_ref()[..])
    }

    pub fn targets(self, kind: Option<SourceKind>) -> BTreeSet<Target> {
        match self.lock() {
            None => {
                // Machines that share an artifact still differ if their parts do.
                let of_parts = self.parts().map(|part| part.target).filter(|it| self.build_for(*it, kind).is_some());
                self.artifacts(kind).map(|artifact| artifact.target).chain(of_parts).collect()
            }
            Some(Ok(lock)) => lock.targets.iter().copied().map(Target::Only).collect(),
            // `plan` then says what is wrong with the lock.
            Some(Err(_)) => BTreeSet::from([Target::Any]),
        }
    }

    /// The pinned target that suits `machine` best.
    pub fn target_for(self, machine: Platform, kind: Option<SourceKind>) -> Result<Target> {
        let targets = self.targets(kind);
        let ranked = targets.iter().filter_map(|target| Some((target.rank(machine)?, *target)));
        ranked.min().map(|(_, target)| target).ok_or_else(|| {
            let filtered = if kind.is_some() { " that --source allows" } else { "" };
            Code::NoArtifact
                .because(format!("{} {} has no artifact for {machine}{filtered}", self.name, self.tool.version))
                .hint(format!("the pinned targets{filtered} are: {}", comma_list(&targets)))
        })
    }

    /// The alternatives for `target` that can serve `version`.
    pub fn alternatives(
        self,
        target: Target,
        kind: Option<SourceKind>,
        version: &Version,
    ) -> Result<Vec<&'m Artifact>> {
        let build = self.build_for(target, kind);
        let usable: Vec<_> = self
            .artifacts(kind)
            .filter(|artifact| Some(artifact.target) == build)
            .filter(|artifact| *version == self.tool.version || artifact.follows_version())
            .collect();
        if usable.is_empty() {
            return Err(Code::OverrideRefused
                .because(format!(
                    "no source of {} for {target} has `{{version}}` in it, so none can serve {version}",
                    self.name
                ))
                .hint("put `{version}` in the source, or pin the new version in the manifest"));
        }
        Ok(usable)
    }

    pub fn needs_pinned_runtime(self) -> bool {
        let choice = self.tool.runtime.as_ref().or(self.manifest.document.runtime.as_ref());
        choice.is_some_and(|choice| *choice.get_ref() == RuntimeChoice::Pinned)
    }

    /// The lock, if it was made from what the manifest says now. `None` for a tool that needs none.
    pub fn lock(self) -> Option<Result<&'m Lock>> {
        let needs_one = self.tool.artifacts.is_empty();
        needs_one.then(|| self.tool.lock.get_or_init(|| self.read_lock()).as_ref().map_err(Clone::clone))
    }

    fn read_lock(self) -> Result<Lock> {
        let (file, text) = match &self.manifest.origin {
            Origin::Catalog => {
                let text = BUILT_IN.iter().find(|(tool, _)| *tool == self.name.as_str()).map_or("", |(_, text)| text);
                ("the built-in lock".to_owned(), text.to_owned())
            }
            Origin::File(manifest) => {
                let path = lock_path(manifest, self.name);
                let hint = format!("copy `locks` along with the manifest, or {}", self.how_to_lock());
                (path.display().to_string(), read_text(&path, Code::BadLock, &hint)?)
            }
        };
        let lock = Lock::parse(&file, &text)
            .map_err(|error| Error { hint: error.hint.or(Some(self.how_to_lock())), ..error })?;
        match (&lock.made_from.version, &self.tool.version) {
            (locked, pinned) if locked != pinned => Err(self.bad_lock(format!("it is for {locked}, not {pinned}"))),
            _ if Some(&lock.made_from) != self.tool.lock_inputs().as_ref() => {
                Err(self.bad_lock("it was made for other packages, targets or runtimes".to_owned()))
            }
            _ => Ok(lock),
        }
    }

    pub fn bad_lock(self, why: String) -> Error {
        let message = format!("locks/{}.toml does not match the manifest: {why}", self.name);
        Code::BadLock.because(message).hint(self.how_to_lock())
    }

    fn how_to_lock(self) -> String {
        format!("run `hatpin update --refresh {}`", self.name)
    }
}
