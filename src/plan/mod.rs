//! Turns a pin, its lock, a target and an override into a `Plan`: exactly what may be installed.

mod archives;
mod modules;
mod overrides;
mod package_url;
mod packages;
mod runtime_options;
mod target_filter;
mod wheels;

pub use archives::{Alternative, Part};
pub use modules::ModuleSet;
pub use overrides::{Override, override_for, override_names, stray_variables};
pub use packages::{PackagePlan, PackageSet, plan_locked};
pub use runtime_options::BytecodeRequest;
pub use target_filter::{PlannedTool, TargetChoice, TargetFilter};
pub use wheels::{WheelSet, build_tools};

use crate::{
    manifest::Pin,
    model::{
        Code, CommandName, Digest, Download, Error, PackageUrl, Result, SourceKind, Target, ToolName, TreeDigest,
        Variables, Version,
    },
    probe::Probe,
};

/// One version of one tool for one target: what to download, how to lay it out, and how to probe it.
/// A plan owns its data, so the layers that build and install it need no manifest.
pub struct Plan {
    pub tool: ToolName,
    pub version: Version,
    /// Whether `version` comes from an override instead of the pin.
    pub overridden: bool,
    pub target: Target,
    pub content: PlanContent,
    pub parts: Vec<Part>,
    pub env: Variables,
    pub probes: Vec<Probe>,
    /// The name under which advisories know this version, if it belongs to an ecosystem.
    pub purl: Option<PackageUrl>,
    pub bytecode: Option<BytecodeRequest>,
    /// Whether the tree is built only for its digests and headers, and will be neither run nor kept.
    pub is_only_measured: bool,
}

/// What the tool itself is made from.
pub enum PlanContent {
    /// Alternatives that hold the same program, in the order to try them. There is at least one.
    Archive(Vec<Alternative>),
    /// The packages of a Python or Node tool.
    Packages(Box<PackagePlan>),
}

/// A wheel, source archive or npm tarball that an install needs.
#[derive(Debug, Clone)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    pub license: Option<String>,
    pub download: Download,
    /// Whether it is the tool itself, as opposed to a dependency.
    pub is_main: bool,
    /// For a source archive, the wheels that build it.
    pub build_tools: Vec<LockedPackage>,
}

impl Plan {
    /// Plans `pin` for one of its targets. `source_kind` allows only that kind of source.
    pub fn new(
        pin: Pin,
        target: Target,
        source_kind: Option<SourceKind>,
        version_override: Option<&Override>,
    ) -> Result<Self> {
        if let Some(lock) = pin.lock() {
            return plan_locked(pin, lock?, target, source_kind, version_override);
        }

        let version = match version_override {
            Some(version_override) => &version_override.version,
            None => &pin.tool.version,
        };
        let alternatives = archives::alternatives_for(pin, target, source_kind, version, version_override)?;

        let mut plan = Self::with(pin, version, target, PlanContent::Archive(alternatives));
        plan.overridden = version_override.is_some();
        plan.parts = archives::parts_for(pin, target, version, version_override)?;
        Ok(plan)
    }

    /// A plan with the given content, and with the variables and probes of `pin`. It has no parts.
    pub fn with(pin: Pin, version: &Version, target: Target, content: PlanContent) -> Self {
        let mut plan = Self::bare(pin.name, version, target, content);
        if let Some(env) = &pin.tool.env {
            plan.env = env.get_ref().clone();
        }
        plan.probes = pin.tool.probes.iter().map(|probe| probe.get_ref().clone()).collect();
        plan.purl = package_url::package_url(pin, version, target, &plan.content);
        plan
    }

    /// A plan for a tool that has no pin yet, and so no parts, variables or probes.
    pub fn bare(tool: &ToolName, version: &Version, target: Target, content: PlanContent) -> Self {
        Self {
            tool: tool.clone(),
            version: version.clone(),
            overridden: false,
            target,
            content,
            parts: Vec::new(),
            env: Variables::default(),
            probes: Vec::new(),
            purl: None,
            bytecode: None,
            is_only_measured: false,
        }
    }

    /// The packages, if this is a Python or Node tool.
    pub fn locked(&self) -> Option<&PackagePlan> {
        match &self.content {
            PlanContent::Archive(_) => None,
            PlanContent::Packages(packages) => Some(packages),
        }
    }

    /// The downloads that hold the tool itself, each with its layout. Any one of them will do.
    pub fn alternatives(&self) -> &[Alternative] {
        match &self.content {
            PlanContent::Archive(alternatives) => alternatives,
            PlanContent::Packages(packages) => &packages.main_builds,
        }
    }

    /// The digest that the whole tree must have if it is built from `alternative`.
    /// A tool with parts has none, because they add files that an artifact's `tree` does not cover.
    pub fn tree_of(&self, alternative: &Alternative) -> Option<TreeDigest> {
        if self.parts.is_empty() { alternative.tree } else { None }
    }

    /// Every file that the plan needs. Each inner list holds the alternatives for one file.
    pub fn downloads(&self) -> Vec<Vec<&Download>> {
        let mut files = Vec::new();
        match &self.content {
            PlanContent::Archive(alternatives) => {
                files.push(alternatives.iter().map(|alternative| &alternative.download).collect());
            }
            PlanContent::Packages(packages) => {
                for package in packages.packages() {
                    files.push(vec![&package.download]);
                }
                if let Some(runtime) = packages.runtime_to_fetch() {
                    files.extend(runtime.downloads());
                }
            }
        }
        for part in &self.parts {
            files.push(vec![&part.choice.download]);
        }
        files
    }

    /// A digest of everything that the lock and the parts add to the tool's own download.
    /// Receipts and cache keys store it, so the way it is computed must not change.
    pub fn dependencies(&self) -> Option<Digest> {
        let lock_digest = self.locked().map(PackagePlan::digest);
        if self.parts.is_empty() {
            return lock_digest;
        }

        let mut parts = Vec::new();
        for Part { choice, into } in &self.parts {
            parts.push(serde_json::json!([choice.download.expected.digests(), choice.layout, choice.tree, into]));
        }
        Some(Digest::of(serde_json::json!([lock_digest, parts]).to_string()))
    }

    /// The number of bytes that an install downloads, if every size is pinned. A runtime does not count.
    pub fn size(&self) -> Option<u64> {
        let mut total = match &self.content {
            PlanContent::Archive(alternatives) => {
                alternatives.iter().find_map(|alternative| alternative.download.expected.size())?
            }
            // The lock's size is that of the pinned version.
            PlanContent::Packages(_) if self.overridden => return None,
            PlanContent::Packages(packages) => packages.size?,
        };
        for part in &self.parts {
            total = total.checked_add(part.choice.download.expected.size()?)?;
        }
        Some(total)
    }

    /// Every digest that any of the plan's downloads may have.
    pub fn digests(&self) -> Vec<Digest> {
        let mut digests = Vec::new();
        for download in self.downloads().into_iter().flatten() {
            digests.extend(download.expected.digests());
        }
        digests
    }

    /// The commands that the tool and its parts provide.
    pub fn commands(&self) -> Vec<CommandName> {
        let mut commands = match &self.alternatives()[0].layout.bin {
            Some(bin) => bin.keys().cloned().collect(),
            None => vec![CommandName::from(&self.tool)],
        };
        for part in &self.parts {
            if let Some(bin) = &part.choice.layout.bin {
                commands.extend(bin.keys().cloned());
            }
        }
        commands
    }

    /// Adds a hint to a digest mismatch that has none. The right advice depends on where the digest came from.
    pub fn advise(&self, error: Error) -> Error {
        if !is_mismatch_without_hint(&error) {
            return error;
        }
        if self.overridden {
            let Self { tool, version, .. } = self;
            return error.hint(format!("`hatpin digest {tool}@{version}` prints the digests of that version"));
        }
        match self.content {
            PlanContent::Packages(_) => error.hint("the file has changed since it was locked, so do not trust it"),
            PlanContent::Archive(_) => advise_refresh(&self.tool, error),
        }
    }
}

/// Adds a hint to a digest mismatch that has none, where the digest is one that the manifest pins for `tool`.
pub fn advise_refresh(tool: &ToolName, error: Error) -> Error {
    if !is_mismatch_without_hint(&error) {
        return error;
    }
    error.hint(format!(
        "if only `version` was edited, run `hatpin update --refresh {tool}`; \
         if not, the file has changed since it was pinned, so do not trust it"
    ))
}

fn is_mismatch_without_hint(error: &Error) -> bool {
    error.code == Code::DigestMismatch && error.hint.is_none()
}
