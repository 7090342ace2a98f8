//! Sets up what a command runs with: its clients, its progress display and its signal handling.

use std::{
    sync::{Arc, Once},
    thread,
    time::Duration,
};

use super::{
    options::{CommonOptions, data_dir, global_manifest},
    output::Output,
    progress::{Progress, ProgressFormat},
};
use crate::{
    acquire::{Acquirer, CacheMode},
    build::runtime,
    http::Http,
    model::{Code, Env, Event, Reporter, Result},
    ops::Context,
    registry::{npm::Npm, pypi::PythonIndex},
    sys::interrupt,
};

pub(super) struct Session<'a> {
    pub options: &'a CommonOptions,
    pub env: &'a Env,
    /// Whether hatpin is about to be replaced by another program. It then catches signals only if it has work to do
    /// first, so that none that is meant for the program gets lost.
    pub becomes_a_program: bool,
}

impl Session<'_> {
    pub fn with_context(&self, command: impl FnOnce(Context) -> Result<()>) -> Result<()> {
        let progress = Arc::new(Progress::new(self.options.verbosity(), self.options.progress, self.env));
        let watcher = Once::new();
        let start_watcher = || watcher.call_once(|| watch(progress.clone(), self.options.progress));
        if !self.becomes_a_program {
            start_watcher();
        }
        let listener = |subject: &str, event: Event| {
            if matches!(event, Event::Step(_) | Event::Bytes { .. }) {
                start_watcher();
            }
            progress.show(subject, event);
        };

        let outcome = self.run(Reporter::new(&listener), command);
        progress.clear();
        outcome
    }

    fn run(&self, reporter: Reporter, command: impl FnOnce(Context) -> Result<()>) -> Result<()> {
        let Self { options, env, .. } = *self;
        // Whoever ignores a project's manifest does not want its registry settings either.
        let outside_project = Env { cwd: "/".into(), ..env.clone() };
        let http_env = if options.catalog { &outside_project } else { env };
        let http = &Http::new(http_env, options.mirrors(env)?, options.stall_timeout.0, options.offline);
        let npm = &Npm::new(http, reporter);
        let index = &PythonIndex::new(http, reporter);

        let cache = options.cache(env);
        let cache_mode = match &cache {
            Ok(cache) => {
                runtime::remember_answers_in(cache.dir());
                CacheMode::WherePossible(cache)
            }
            Err(reason) => CacheMode::Off(reason),
        };
        let shared = &options.shared_caches(env)?;

        command(Context {
            env,
            manifest: options.named_manifest(env)?,
            use_catalog: options.catalog,
            global_manifest: global_manifest(env),
            data_dir: data_dir(env),
            shim_options: options.for_shims(env)?,
            bin_dir: options.bin_dir.clone(),
            target_filter: options.target_filter(env)?,
            probe_timeout: options.probe_timeout.map(|seconds| seconds.0),
            acquirer: Acquirer { http, npm, index, cache_mode, shared, jobs: options.jobs.get() },
            reporter,
        })
    }
}

/// Keeps the bars moving, and ends a run that has not unwound two seconds after a signal.
#[expect(clippy::exit, reason = "a read that is blocked on the network cannot see the flag")]
fn watch(progress: Arc<Progress>, format: ProgressFormat) {
    let watch = move || {
        while interrupt::check().is_ok() {
            thread::sleep(Duration::from_millis(100));
            progress.tick();
        }
        thread::sleep(Duration::from_secs(2));
        progress.clear();
        Output::new(false, false, format).finish(Ok(()));
        std::process::exit(Code::Interrupted.exit_status().into());
    };
    // Without the thread, a signal ends the process at once. That is safe too, because the next run cleans up.
    if thread::Builder::new().spawn(watch).is_ok() {
        interrupt::listen();
    }
}
