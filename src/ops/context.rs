use std::{cmp::Reverse, path::PathBuf, time::Duration};

use crate::{
    acquire::Acquirer,
    manifest::{self, Manifest, Pin},
    model::{Env, Event, Reporter, Result},
    plan::{PlannedTool, TargetFilter, stray_variables},
    sys,
};

/// The options that every command takes, and the clients made from them.
#[derive(Clone)]
pub struct Context<'a> {
    pub env: &'a Env,
    pub manifest: Option<PathBuf>,
    /// Then no manifest is looked for.
    pub use_catalog: bool,
    pub bin_dir: Option<PathBuf>,
    pub target_filter: TargetFilter,
    pub probe_timeout: Option<Duration>,
    pub acquirer: Acquirer<'a>,
    pub reporter: Reporter<'a>,
}

impl Context<'_> {
    pub fn read_manifest(&self) -> Result<Manifest> {
        if self.use_catalog { manifest::catalog() } else { manifest::locate(self.manifest.as_deref(), &self.env.cwd) }
    }

    pub fn plan<'m>(&self, manifest: &Manifest, pins: &[Pin<'m>]) -> Result<Vec<PlannedTool<'m>>> {
        self.warn_of_stray_overrides(manifest);
        self.target_filter.plan(pins, self.env)
    }

    pub fn warn_of_stray_overrides(&self, manifest: &Manifest) {
        for variable in stray_variables(manifest, self.env) {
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
        sys::parallel_map(items, self.acquirer.jobs, |item| {
            let subject = subject(item);
            let reporter = self.reporter.about(&subject);
            let result = work(item, reporter);
            reporter.send(Event::Done);
            result
        })
    }

    /// The same, with the results still in order. A slow tool that starts last would finish alone.
    pub fn each_slowest_first<R: Send>(
        &self,
        planned: &[PlannedTool],
        work: impl Fn(&PlannedTool, Reporter) -> R + Sync,
    ) -> Vec<R> {
        let mut queue = Vec::from_iter(planned.iter().enumerate());
        // Python and Node tools are many small files, and are slow to start.
        queue.sort_by_key(|(_, it)| Reverse(it.plan.as_ref().ok().map(|plan| (plan.locked().is_some(), plan.size()))));
        let mut results = self.each(&queue, |(_, it)| it.name(), |(place, it), reporter| (*place, work(it, reporter)));
        results.sort_by_key(|(place, _)| *place);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
