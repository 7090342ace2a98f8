//! What every command gets from the command line.

use std::{cmp::Reverse, ffi::OsString, path::PathBuf, time::Duration};

use crate::{
    acquire::Acquirer,
    manifest::{self, Manifest, Pin, PinSet, ProjectFiles},
    model::{Env, Event, Reporter, Result, comma_list},
    plan::{PlannedTool, TargetFilter, stray_variables},
    sys,
};

/// The options that every command takes, and the clients that are made from them.
#[derive(Clone)]
pub struct Context<'a> {
    pub env: &'a Env,
    /// The manifest that `--manifest`, `--local` or `--global` names.
    pub manifest: Option<PathBuf>,
    /// Whether `--catalog` is set. No manifest is looked for then.
    pub use_catalog: bool,
    /// Where the user's global manifest is or would be.
    pub global_manifest: Option<PathBuf>,
    /// The directory for shims and for the record of trusted projects.
    pub data_dir: Option<PathBuf>,
    /// The options with which a project's shims get tools in the same way as this command.
    pub shim_options: Vec<OsString>,
    pub bin_dir: Option<PathBuf>,
    pub target_filter: TargetFilter,
    pub probe_timeout: Option<Duration>,
    pub acquirer: Acquirer<'a>,
    pub reporter: Reporter<'a>,
}

impl Context<'_> {
    /// Reads the named manifest, else the nearest one, else the catalog.
    pub fn read_manifest(&self) -> Result<Manifest> {
        if self.use_catalog { manifest::catalog() } else { manifest::locate(self.manifest.as_deref(), &self.env.cwd) }
    }

    /// The pins that a build uses. They never depend on personal files.
    pub fn read_pins(&self) -> Result<PinSet> {
        Ok(PinSet::of(self.read_manifest()?))
    }

    /// The pins that `run`, `env`, `which` and shims use, which include the local and the global manifest.
    pub fn read_personal_pins(&self) -> Result<PinSet> {
        if self.has_explicit_manifest() {
            return self.read_pins();
        }
        let project = ProjectFiles::find(&self.env.cwd)?;
        PinSet::with_personal_files(&project, self.global_manifest.as_deref(), &self.env.cwd)
    }

    /// Whether an option has chosen the manifest, so that the working directory does not.
    pub fn has_explicit_manifest(&self) -> bool {
        self.use_catalog || self.manifest.is_some()
    }

    /// Plans the selected pins. A denied version gets a refusal in place of its plan.
    pub fn plan<'m>(&self, pins: &PinSet, selected: &[Pin<'m>]) -> Result<Vec<PlannedTool<'m>>> {
        self.warn_of_stray_overrides(pins);
        self.plan_with_overrides(selected, self.env)
    }

    /// Like `plan`, with the override variables of `env`, and without a warning about stray ones.
    pub fn plan_with_overrides<'m>(&self, selected: &[Pin<'m>], env: &Env) -> Result<Vec<PlannedTool<'m>>> {
        let mut planned = self.target_filter.plan(selected, env)?;
        for tool in &mut planned {
            tool.refuse_if_denied();
        }
        Ok(planned)
    }

    pub fn warn_of_stray_overrides(&self, pins: &PinSet) {
        let stray = stray_variables(&pins.pins(), self.env);
        let (names, origin) = (comma_list(&stray), pins.origin());
        match stray.len() {
            0 => {}
            1 => self.reporter.warn(format!("{names} is ignored: it names no tool in {origin}")),
            _ => self.reporter.warn(format!("{names} are ignored: they name no tool in {origin}")),
        }
    }

    /// Works on up to `--jobs` items at once. Each gets a reporter for its own subject.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        subject: impl Fn(&T) -> String + Sync,
        work: impl Fn(&T, Reporter) -> R + Sync,
    ) -> Vec<R> {
        sys::parallel_map(items, self.acquirer.jobs, |item| {
            let subject = subject(item);
            let reporter = self.reporter.about(&subject);
            let result = work(item, reporter);
            reporter.send(Event::Done);
            result
        })
    }

    /// Like `each`, but starts the slowest tools first, so that none is left to finish alone. The results keep their order.
    pub fn each_slowest_first<R: Send>(
        &self,
        planned: &[PlannedTool],
        work: impl Fn(&PlannedTool, Reporter) -> R + Sync,
    ) -> Vec<R> {
        let mut order: Vec<usize> = (0..planned.len()).collect();
        order.sort_by_key(|index| {
            let plan = planned[*index].plan.as_ref().ok();
            // Python and Node tools have many small files, and their probes are slow.
            Reverse(plan.map(|plan| (plan.locked().is_some(), plan.size())))
        });

        let name = |index: &usize| planned[*index].name();
        let mut results = self.each(&order, name, |index, reporter| (*index, work(&planned[*index], reporter)));
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
