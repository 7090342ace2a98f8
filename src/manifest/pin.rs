//! One tool of a manifest, with its lock.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{Artifact, LOCAL_FILE_NAME, Manifest, Origin, RuntimeChoice, Tool, text_file::read_text};
use crate::{
    lock::Lock,
    model::{
        Code, CommandName, Error, PackageUrl, Platform, Result, Source, SourceKind, Target, ToolName, Version,
        comma_list,
    },
    sys::files,
};

pub(super) const LOCKS_DIR: &str = "locks";

macro_rules! built_in {
    ($($tool:literal),+) => { &[$(($tool, include_str!(concat!("../../locks/", $tool, ".toml")))),+] };
}

const BUILT_IN: &[(&str, &str)] =
    built_in!("aider", "cheetahclaws", "claude-acp", "codex-acp", "dsh", "gemini", "hermes", "openhands", "pi", "qwen");

/// One tool of a manifest.
#[derive(Clone, Copy)]
pub struct Pin<'m> {
    /// The file that defines the tool. Its lock and its defaults come from there.
    pub manifest: &'m Manifest,
    pub name: &'m ToolName,
    pub tool: &'m Tool,
    /// All the manifests that apply, the strongest first. They may pin the tool's runtime, or deny its version.
    pub layers: &'m [Manifest],
}

/// The path of a tool's lock. It lies beside the real file, if the manifest is a link. A local pin's lock has a name of its
/// own, so that it never replaces the shared one.
pub fn lock_path(manifest: &Path, tool: &ToolName) -> PathBuf {
    let manifest = behind_link(manifest);
    let suffix = if manifest.ends_with(LOCAL_FILE_NAME) { ".local" } else { "" };
    manifest.with_file_name(LOCKS_DIR).join(format!("{tool}{suffix}.toml"))
}

/// The file behind `manifest` if that is a link, and otherwise the same path.
pub(super) fn behind_link(manifest: &Path) -> PathBuf {
    if manifest.symlink_metadata().is_ok_and(|metadata| metadata.is_symlink())
        && let Ok(target) = files::real_path(manifest)
    {
        return target;
    }
    manifest.to_owned()
}

impl<'m> Pin<'m> {
    /// Every command that the tool has on any target.
    pub fn commands(self) -> BTreeSet<CommandName> {
        let mut bin_tables: Vec<_> = self.artifacts(None).map(|artifact| artifact.bin.as_ref()).collect();
        if bin_tables.is_empty() {
            // A Python or Node tool has no artifacts, and only the tool's own table.
            bin_tables.push(None);
        }

        let mut commands = BTreeSet::new();
        for bin in bin_tables {
            match bin.or(self.tool.bin.as_ref()) {
                Some(bin) => commands.extend(bin.keys().cloned()),
                None => commands.extend([CommandName::from(self.name)]),
            }
        }
        for bin in self.parts().filter_map(|part| part.bin.as_ref()) {
            commands.extend(bin.keys().cloned());
        }
        commands
    }

    /// The pins of this name, the strongest first, that could be this tool's runtime.
    pub fn runtime_pins(self, name: &ToolName) -> Vec<Self> {
        let mut pins = Vec::new();
        for layer in self.layers.iter().chain([self.manifest]) {
            for manifest in [layer].into_iter().chain(layer.shared_manifest.as_deref()) {
                pins.extend(manifest.find_with_included(name));
            }
        }
        pins
    }

    /// The refusal of a version of any tool, if one of the manifests that apply denies it.
    pub fn denial(self, tool: &ToolName, version: &Version) -> Option<Error> {
        self.layers.iter().chain([self.manifest]).find_map(|manifest| manifest.denial(tool, version))
    }

    pub fn artifacts(self, kind: Option<SourceKind>) -> impl Iterator<Item = &'m Artifact> {
        let artifacts = self.tool.artifacts.iter().map(|artifact| artifact.get_ref());
        artifacts.filter(move |artifact| kind.is_none_or(|kind| kind == artifact.kind()))
    }

    pub fn parts(self) -> impl Iterator<Item = &'m Artifact> {
        self.tool.parts.iter().map(|part| part.get_ref())
    }

    /// The target of the artifacts that serve `target`. That can be a wider one, if `target` comes from a part.
    fn artifact_target_for(self, target: Target, kind: Option<SourceKind>) -> Option<Target> {
        let ranked = self.artifacts(kind).filter_map(|artifact| {
            let rank = artifact.target.rank_for(target)?;
            Some((rank, artifact.target))
        });
        ranked.min().map(|(_, best)| best)
    }

    /// The arguments that start its ACP server on `target`.
    pub fn acp(self, target: Target) -> Option<&'m [String]> {
        let artifact_target = self.artifact_target_for(target, None);
        let of_artifact = self
            .artifacts(None)
            .filter(|artifact| Some(artifact.target) == artifact_target)
            .find_map(|artifact| artifact.acp.as_ref());
        of_artifact.or(self.tool.acp.as_ref()).map(|args| args.get_ref().as_slice())
    }

    /// The targets that the tool can be installed for.
    pub fn targets(self, kind: Option<SourceKind>) -> BTreeSet<Target> {
        match self.lock() {
            Some(Ok(lock)) => return lock.targets.iter().copied().map(Target::Only).collect(),
            // Accepting any target lets `plan` go on, and report what is wrong with the lock.
            Some(Err(_)) => return BTreeSet::from([Target::Any]),
            None => {}
        }
        let mut targets: BTreeSet<_> = self.artifacts(kind).map(|artifact| artifact.target).collect();
        // Machines that share an artifact still differ if their parts do.
        for part in self.parts() {
            if self.artifact_target_for(part.target, kind).is_some() {
                targets.insert(part.target);
            }
        }
        targets
    }

    /// The pinned target that suits `machine` best.
    pub fn target_for(self, machine: Platform, kind: Option<SourceKind>) -> Result<Target> {
        let targets = self.targets(kind);
        let ranked = targets.iter().filter_map(|target| Some((target.rank(machine)?, *target)));
        ranked.min().map(|(_, target)| target).ok_or_else(|| {
            let filtered = if kind.is_some() { " that --source allows" } else { "" };
            let mut hint = format!("the pinned targets{filtered} are: {}", comma_list(&targets));
            if kind.is_none()
                && let Some(advice) = self.how_to_pin_for(machine)
            {
                hint += &format!("\n{advice}");
            }
            Code::NoArtifact
                .because(format!("{} {} has no artifact for {machine}{filtered}", self.name, self.tool.version))
                .hint(hint)
        })
    }

    /// How to pin the tool afresh from its GitHub release, which may have builds that this pin lacks.
    fn how_to_pin_for(self, machine: Platform) -> Option<String> {
        let Self { name, tool, .. } = self;
        let release = self.artifacts(None).find_map(|artifact| match artifact.source(&tool.version) {
            Ok(Source::Url(url)) => PackageUrl::of_github_asset(&url),
            _ => None,
        })?;
        let add = format!("hatpin add github:{}@{} --name {name}", release.package_name(), tool.version);
        Some(match self.manifest.origin {
            Origin::Catalog => {
                format!("if its makers publish a build for {machine}, pin that with `{add} --target {machine}`")
            }
            Origin::File(_) => {
                format!("if its makers publish a build for {machine}, run `hatpin remove {name}` and then `{add}`")
            }
        })
    }

    /// The alternatives for `target` that can serve `version`.
    pub fn alternatives(
        self,
        target: Target,
        kind: Option<SourceKind>,
        version: &Version,
    ) -> Result<Vec<&'m Artifact>> {
        let artifact_target = self.artifact_target_for(target, kind);
        let usable: Vec<_> = self
            .artifacts(kind)
            .filter(|artifact| Some(artifact.target) == artifact_target)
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
        if !self.tool.artifacts.is_empty() {
            return None;
        }
        let lock = self.tool.lock.get_or_init(|| self.read_lock());
        Some(lock.as_ref().map_err(Clone::clone))
    }

    fn read_lock(self) -> Result<Lock> {
        let Origin::File(manifest) = &self.manifest.origin else {
            let text = BUILT_IN.iter().find(|(tool, _)| *tool == self.name.as_str()).map_or("", |(_, text)| text);
            return self.parse_lock("the built-in lock", text);
        };
        let read = |path: &Path| {
            let hint = format!("copy `locks` along with the manifest, or {}", self.how_to_lock());
            self.parse_lock(&path.display().to_string(), &read_text(path, Code::BadLock, &hint)?)
        };
        // Earlier releases always wrote the lock under this name, even for a link or a local manifest.
        let earlier_path = manifest.with_file_name(LOCKS_DIR).join(format!("{}.toml", self.name));
        read(&lock_path(manifest, self.name)).or_else(|error| read(&earlier_path).map_err(|_| error))
    }

    fn parse_lock(self, file: &str, text: &str) -> Result<Lock> {
        let lock = Lock::parse(file, text)
            .map_err(|error| Error { hint: error.hint.or(Some(self.how_to_lock())), ..error })?;
        if lock.made_from.version != self.tool.version {
            return Err(self.bad_lock(format!("it is for {}, not {}", lock.made_from.version, self.tool.version)));
        }
        if Some(&lock.made_from) != self.tool.lock_inputs().as_ref() {
            return Err(self.bad_lock("it was made for other packages, targets or runtimes".to_owned()));
        }
        Ok(lock)
    }

    pub fn bad_lock(self, why: String) -> Error {
        let path = lock_path(self.manifest.origin.path().unwrap_or(Path::new("")), self.name);
        let message =
            format!("locks/{} does not match the manifest: {why}", path.file_name().unwrap_or_default().display());
        Code::BadLock.because(message).hint(self.how_to_lock())
    }

    fn how_to_lock(self) -> String {
        let is_local = self.manifest.origin.path().is_some_and(|path| path.ends_with(LOCAL_FILE_NAME));
        format!("run `hatpin update {}--refresh {}`", if is_local { "--local " } else { "" }, self.name)
    }
}
