//! The commands that keep the manifest.

pub mod add;
pub mod check;
mod context;
pub mod digest;
pub mod edit;
mod facts;
mod follow;
mod lockgen;
mod newest;
pub mod outdated;
mod relock;
mod remote;
mod repin;
mod review;
pub mod signer_check;
mod signers;
mod trial;
pub mod update;
pub mod upstream;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use context::MaintainContext;
pub use newest::PolicyFlags;
pub use review::{Dependency, Review, Stated};
use serde::Serialize;

use self::{
    edit::{Change, Edit, Editor},
    relock::LockSummary,
    repin::Dropped,
    signer_check::SignerReport,
    trial::ArtifactReport,
};
use crate::{
    manifest::{self, FILE_NAME, Manifest, Origin, Pin},
    model::{Code, Error, Reporter, Result, ToolName, Version},
    ops::{Status, ToolReport},
    probe::Probe,
    sys::{
        confine::{self, Confinement},
        files,
    },
};

/// The result of `add`, `update` and `remove`.
#[derive(Serialize)]
pub struct EditOutcome {
    #[serde(skip)]
    pub reports: Vec<ToolReport<PinDetails>>,
    pub diff: String,
}

#[derive(Default, Serialize)]
pub struct PinDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_version: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<Vec<ArtifactReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Vec<Dropped>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<LockSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signers: Vec<SignerReport>,
    /// If any probe ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined: Option<Confinement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

/// What the user has allowed beyond the usual.
#[derive(Clone, Copy, Default)]
pub struct AllowFlags {
    /// To pin other bytes under the version that is written.
    pub refresh: bool,
    /// To resolve a lock anew although its version stays.
    pub dependencies: bool,
    /// To drop the artifacts that the upstream lacks, or that `--source` rules out.
    pub drop_missing: bool,
    /// To take a release from another signer, or from none.
    pub accept_signer: bool,
    /// To run nothing.
    pub no_probe: bool,
}

/// On what terms a tool is pinned.
#[derive(Clone, Copy)]
struct PinSettings<'a> {
    /// That of the manifest which is to hold the pin.
    format: u64,
    /// That manifest's directory.
    project: &'a Path,
    min_age: Duration,
    waivers: AllowFlags,
}

impl<'a> PinSettings<'a> {
    fn new(manifest: &'a Manifest, min_age: Duration, waivers: AllowFlags) -> Self {
        let project = match &manifest.origin {
            Origin::File(path) => path.parent(),
            Origin::Catalog => None,
        };
        Self { format: manifest.format(), project: project.unwrap_or(Path::new(".")), min_age, waivers }
    }

    /// That of the least confined of `probes`. Under format 1, none could opt out.
    fn confinement(self, probes: &[Probe]) -> Confinement {
        let is_free = self.format == 1 || probes.iter().any(|probe| probe.confined == Some(false));
        if is_free { Confinement::None } else { confine::available() }
    }
}

pub fn init(path: &Path, reporter: Reporter) -> Result<()> {
    if files::is_present(path)? {
        return Err(Code::Usage
            .because(format!("{} is already there", path.display()))
            .hint("`hatpin add` puts tools in it"));
    }
    Editor::open(path, false, reporter)?.save(&[])
}

pub fn remove(mut editor: Editor, names: &[ToolName]) -> Result<EditOutcome> {
    let removal = |pin: Pin| {
        let edit = Edit {
            tool: pin.name.clone(),
            change: Change::Remove,
            lock: pin.tool.artifacts.is_empty().then(String::new),
        };
        (ToolReport::of_pin(pin, Status::Removed), edit)
    };
    let (reports, edits): (Vec<_>, Vec<_>) = named_or_all(&editor.manifest, names)?.into_iter().map(removal).unzip();
    editor.save(&edits)?;
    Ok(finish(editor, reports))
}

/// The manifest that an edit is for. `None` if there is none yet.
pub fn manifest_to_edit(context: &MaintainContext) -> Result<Option<PathBuf>> {
    Ok(match manifest::locate(context.manifest.as_deref(), &context.env.cwd)?.origin {
        Origin::File(path) => Some(path),
        Origin::Catalog => None,
    })
}

/// Where a manifest is started.
pub fn new_manifest(context: &MaintainContext) -> PathBuf {
    context.manifest.clone().unwrap_or_else(|| context.env.cwd.join(FILE_NAME))
}

/// `before` is the manifest as it was, if any tool was in it.
fn finish_checked(
    mut editor: Editor,
    before: Option<&Manifest>,
    reports: Vec<ToolReport<PinDetails>>,
    reporter: Reporter,
) -> EditOutcome {
    editor.save_waiting();
    let changed = reports.iter().filter(|report| matches!(report.status, Status::Added | Status::Updated));
    for pin in changed.filter_map(|report| editor.manifest.find(&report.name)) {
        check::warn_of_new_findings(before.and_then(|before| before.find(pin.name)), pin, reporter);
    }
    finish(editor, reports)
}

/// A row whose edit could not be saved has failed after all.
fn finish(editor: Editor, mut reports: Vec<ToolReport<PinDetails>>) -> EditOutcome {
    let (diff, mut refused) = editor.finish();
    for report in reports.iter_mut().rev() {
        if let Some(error) = refused.remove(&report.name) {
            let before = report.detail.as_ref().and_then(|pinned| pinned.previous_version.as_ref());
            *report = ToolReport::new(&report.name, before, Status::Failed).with_error(error);
        }
    }
    EditOutcome { reports, diff }
}

/// An optional tool's pin needs as much care as any other.
fn named_or_all<'m>(manifest: &'m Manifest, names: &[ToolName]) -> Result<Vec<Pin<'m>>> {
    manifest.select_own(names)
}

fn advised(error: Error, more: &str) -> Error {
    let hint = error.hint.as_ref().map_or_else(|| more.to_owned(), |hint| format!("{hint}; {more}"));
    error.hint(hint)
}
