//! Moves pins. Each tool is saved whole as soon as it is done, or not at all.

use super::{
    Absent, PolicyFlags, editing, named_or_all, newest,
    relock::relock,
    repin::{self, Leave},
    upstreams,
};
use crate::{
    manifest::{Manifest, Pin, edit::Editor},
    model::{Code, Event, Reporter, Result, ToolName, Version},
    ops::{Context, Report, Status, ToolReport},
    registry::{Registries, is_newer},
};

pub struct Options {
    /// With none, every tool.
    pub wanted: Vec<(ToolName, Option<Version>)>,
    pub policy: PolicyFlags,
    pub leave: Leave,
    pub dry_run: bool,
}

pub fn update(context: &Context, options: &Options, report: &mut Report) -> Result<()> {
    let names: Vec<_> = options.wanted.iter().map(|(name, _)| name.clone()).collect();
    if let Some(name) = names.iter().find(|name| names.iter().filter(|other| other == name).count() > 1) {
        return Err(Code::Usage.because(format!("`{name}` is named twice")).hint("name each tool once"));
    }
    editing(context, Absent::Refuse, options.dry_run, report, |editor, report| {
        let manifest = Manifest::parse(editor.manifest.origin.clone(), editor.manifest.text.clone())?;
        let clients = upstreams(context);
        let job = Job { context, options, manifest: &manifest, clients: &clients };
        for pin in named_or_all(&manifest, &names)? {
            let reporter = context.reporter.about(pin.name.as_str());
            let outcome = job.update(pin, editor, reporter);
            reporter.send(Event::Done);
            report.tools.push(match outcome {
                Ok(row) => row,
                Err(error) if error.code == Code::Interrupted => return Err(error),
                Err(error) => ToolReport::of_pin(pin, Status::Failed).with_error(error),
            });
        }
        Ok(())
    })
}

struct Job<'a> {
    context: &'a Context<'a>,
    options: &'a Options,
    /// As it was when the command began.
    manifest: &'a Manifest,
    clients: &'a Registries<'a>,
}

impl Job<'_> {
    fn update(&self, pin: Pin, editor: &mut Editor, reporter: Reporter) -> Result<ToolReport> {
        // A lock that is missing or stale is made again, even with no new release.
        let mending = || pin.lock()?.is_err().then(|| pin.tool.version.clone());
        let Some(version) = self.version_for(pin, reporter)?.or_else(mending) else {
            return Ok(ToolReport::of_pin(pin, Status::Current));
        };
        let (Self { context, manifest, clients, .. }, leave) = (self, self.options.leave);
        let (repin, row) = match pin.tool.recipe() {
            Some(_) => relock(context, manifest, pin, &version, leave, reporter)?,
            None => repin::repin(context, clients, pin, &version, leave, reporter)?,
        };
        // The downloads ran without the lock, and the digests are only good for the sources that they saw.
        let as_measured = self.manifest.text_of(pin.name)?;
        editor.change_with_lock(reporter, repin.lock.as_deref().map(|lock| (pin.name, lock)), |now| {
            if now.text_of(pin.name)?.trim() != as_measured.trim() {
                return Err(Code::Io.because("its pin was edited during the downloads").hint("run the command again"));
            }
            now.repinned(pin.name, &repin)
        })?;
        Ok(row)
    }

    /// `None` when there is nothing to do.
    fn version_for(&self, pin: Pin, reporter: Reporter) -> Result<Option<Version>> {
        let pinned = &pin.tool.version;
        match self.options.wanted.iter().find(|(name, _)| name == pin.name) {
            Some((_, Some(version))) => return Ok(Some(version.clone())),
            Some(_) if self.options.leave.refresh => return Ok(Some(pinned.clone())),
            _ => {}
        }
        let upstreams = newest::upstreams_of(self.context, self.manifest, pin)?;
        if upstreams.is_empty() && self.options.wanted.is_empty() {
            reporter.warn(format!("skipped: {}", newest::no_upstream(pin)));
            return Ok(None);
        }
        let policy = self.options.policy.policy(self.manifest, Some(pin));
        let (upstream, releases) = newest::ask(self.clients, &upstreams, pin, &policy, reporter)?;
        let best = policy.best_for(pinned, &releases, upstream)?;
        if let Some((held, why)) = policy.held_back(&releases).filter(|(held, _)| is_newer(&held.version, pinned)) {
            reporter.warn(format!("{} {why}", held.version));
        }
        Ok(best.map(|best| best.version.clone()).filter(|best| is_newer(best, pinned)))
    }
}
