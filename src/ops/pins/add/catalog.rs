//! Copies a tool from the built-in catalog, comments included.

use super::{Addition, Job, exact};
use crate::{
    manifest::{
        Artifact, Manifest, Origin,
        edit::{Fate, Repin},
    },
    model::{Code, Result, ToolName},
    ops::{
        Status, ToolReport,
        pins::{
            relock::relock,
            repin::{Leave, repin},
        },
    },
};

impl Job<'_> {
    /// Needs no network, unless `version` is not the catalog's.
    pub(super) fn copy_from_catalog(&self, name: &ToolName, version: Option<&str>) -> Result<Addition> {
        let catalog = Manifest::catalog()?;
        let pin = catalog.pin(name).map_err(|error| {
            let known = error.hint.clone().unwrap_or_default();
            error.hint(format!(
                "{known}\n      other tools are added as github:OWNER/REPO, npm:PACKAGE, pypi:NAME or with --url"
            ))
        })?;
        let kind = self.context.settings.source;
        let targets = self.chosen_targets(pin.targets(kind).into_iter().collect())?;
        if targets.is_empty() && !pin.tool.artifacts.is_empty() {
            return Err(Code::NoArtifact.because("--source rules out all of its artifacts").hint("leave --source out"));
        }
        let is_wanted =
            |artifact: &Artifact| targets.contains(&artifact.target) && kind.is_none_or(|kind| kind == artifact.kind());
        let fates = pin.tool.artifacts.iter().map(|it| if is_wanted(it.get_ref()) { Fate::Keep } else { Fate::Drop });
        let narrowing = Repin { version: pin.tool.version.clone(), artifacts: fates.collect(), lock: None };

        let parse = |text| Manifest::parse(Origin::Catalog, text);
        let narrowed = parse(catalog.repinned(name, &narrowing)?)?;
        // Whoever adds a tool wants it installed. Node is there to serve others, and must not shadow the user's own.
        let mut copy = if name.as_str() == "node" { narrowed } else { parse(narrowed.without_key(name, "optional")?)? };
        let mut row = ToolReport::of_pin(pin, Status::Added);
        let mut lock = pin.lock().map(|lock| lock?.to_text()).transpose()?;
        if let Some(version) = version.map(exact).transpose()?.filter(|version| *version != pin.tool.version) {
            let (pin, leave) = (copy.pin(name)?, Leave::default());
            let outcome = match lock {
                Some(_) => relock(self.context, &copy, pin, &version, leave, self.reporter),
                None => repin(self.context, self.clients, pin, &version, leave, self.reporter),
            };
            let (moved, measured) = outcome.map_err(|error| match error.code {
                Code::NoArtifact | Code::Unreachable => {
                    error.hint(format!("add `{name}` as it is, and then run `hatpin update {name}@{version}`"))
                }
                _ => error,
            })?;
            copy = parse(copy.repinned(name, &moved)?)?;
            lock = moved.lock;
            row = ToolReport { status: Status::Added, ..measured };
            row.extra.remove("previous_version");
        }
        Ok(Addition { tables: copy.text_of(name)?, lock, row })
    }
}
