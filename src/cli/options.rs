//! The options that every command takes.

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr};

use clap::{Args, builder::BoolishValueParser};

use super::progress::{ProgressFormat, Verbosity};
use crate::{
    acquire::SharedCache,
    cache::Cache,
    http::Mirror,
    model::{Code, Env, Result, SourceKind},
    plan::TargetFilter,
    probe::Seconds,
};

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct CommonOptions {
    /// The manifest. By default the nearest pins.toml, else the built-in catalog
    #[arg(long, global = true, env = "HATPIN_MANIFEST", value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Take the built-in catalog, whatever manifest is near
    #[arg(long, global = true, env = "HATPIN_CATALOG", value_parser = BoolishValueParser::new())]
    pub catalog: bool,
    /// Where commands go. By default a writable directory on PATH
    #[arg(long, global = true, env = "HATPIN_BIN_DIR", value_name = "DIR")]
    pub bin_dir: Option<PathBuf>,
    /// Where downloads are kept
    #[arg(long, global = true, env = "HATPIN_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Neither read nor write the cache
    #[arg(long, global = true, env = "HATPIN_NO_CACHE", value_parser = BoolishValueParser::new())]
    no_cache: bool,
    /// Make no request
    #[arg(long, global = true, env = "HATPIN_OFFLINE", value_parser = BoolishValueParser::new())]
    pub offline: bool,
    /// Rewrite URLs that start with FROM. Repeats [env: HATPIN_MIRROR]
    #[arg(long, global = true, value_name = "FROM=TO")]
    mirror: Vec<String>,
    /// Ask here before the sources: oci://HOST/REPOSITORY, or a URL with {sha256} in it. Repeats
    /// [env: HATPIN_SHARED_CACHE]
    #[arg(long, global = true, value_name = "URL")]
    shared_cache: Vec<String>,
    /// Allow one kind of source only
    #[arg(long, global = true, env = "HATPIN_SOURCE", value_name = "KIND")]
    source: Option<SourceKind>,
    /// Another machine, such as linux-aarch64-musl or linux/arm64
    ///
    /// A Rust triple will do too. Commands that install nothing also take several, or `all` [env: HATPIN_TARGET]
    #[arg(long, global = true, value_delimiter = ',')]
    target: Vec<String>,
    /// The bound on each probe. By default the manifest's, else 20
    #[arg(long, global = true, env = "HATPIN_PROBE_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    pub probe_timeout: Option<Seconds>,
    /// How long a server may be silent
    #[arg(long, global = true, env = "HATPIN_STALL_TIMEOUT", value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    pub stall_timeout: Seconds,
    /// How many tools to work on at once
    #[arg(long, short, global = true, env = "HATPIN_JOBS", value_name = "N", default_value = "8")]
    pub jobs: NonZeroUsize,
    /// Print the result as one JSON document
    #[arg(long, global = true, env = "HATPIN_JSON", value_parser = BoolishValueParser::new())]
    pub json: bool,
    /// With `json`, stderr is one JSON event a line
    #[arg(long, global = true, env = "HATPIN_PROGRESS", value_name = "FORM", default_value = "text")]
    pub progress: ProgressFormat,
    /// Print only warnings, errors and what was asked for
    #[arg(long, short, global = true, env = "HATPIN_QUIET", value_parser = BoolishValueParser::new())]
    pub quiet: bool,
    /// Also print each request
    #[arg(long, short, global = true, env = "HATPIN_VERBOSE", value_parser = BoolishValueParser::new())]
    verbose: bool,
}

impl CommonOptions {
    pub fn verbosity(&self) -> Verbosity {
        match (self.verbose, self.quiet) {
            (true, _) => Verbosity::Verbose,
            (false, true) => Verbosity::Quiet,
            (false, false) => Verbosity::Normal,
        }
    }

    pub fn target_filter(&self, env: &Env) -> Result<TargetFilter> {
        Ok(TargetFilter { targets: repeated("--target", &self.target, "HATPIN_TARGET", env)?, source: self.source })
    }

    pub fn mirrors(&self, env: &Env) -> Result<Vec<Mirror>> {
        repeated("--mirror", &self.mirror, "HATPIN_MIRROR", env)
    }

    pub fn shared_caches(&self, env: &Env) -> Result<Vec<SharedCache>> {
        repeated("--shared-cache", &self.shared_cache, "HATPIN_SHARED_CACHE", env)
    }

    /// The error says why there is none.
    pub fn cache(&self, env: &Env) -> Result<Cache, &'static str> {
        if self.no_cache {
            return Err("--no-cache is set");
        }
        // Root could create a home such as /nonexistent, and must not.
        let has_place = env.home().is_some() || env.var_os("XDG_CACHE_HOME").is_some();
        let usual = || Some(directories::BaseDirs::new().filter(|_| has_place)?.cache_dir().join("hatpin"));
        let dir = self
            .cache_dir
            .as_ref()
            .map(|dir| env.cwd.join(dir))
            .or_else(|| Some(env.windows_place()?.join("cache")))
            .or_else(usual);
        dir.map(Cache::new).ok_or("there is no home directory, and --cache-dir is not set")
    }
}

/// The flag's values, or else the words of its variable. Parsed here because clap would echo a
/// bad value, passwords included.
fn repeated<T: FromStr<Err = String>>(flag: &str, given: &[String], variable: &str, env: &Env) -> Result<Vec<T>> {
    let (name, words): (_, Vec<_>) = match given {
        [] => (variable, env.var(variable).unwrap_or_default().split_whitespace().collect()),
        given => (flag, given.iter().map(String::as_str).collect()),
    };
    words.into_iter().map(|word| word.parse().map_err(|why| Code::Usage.because(format!("{name}: {why}")))).collect()
}

fn seconds(text: &str) -> Result<Seconds, &'static str> {
    text.trim().trim_end_matches('s').parse().unwrap_or(f64::NAN).try_into()
}
