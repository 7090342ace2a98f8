//! The options that every command takes.

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf, str::FromStr};

use clap::{Args, ValueEnum, builder::BoolishValueParser};

use super::progress::{ProgressFormat, Verbosity};
use crate::{
    acquire::SharedCache,
    cache::Cache,
    http::Mirror,
    manifest::RuntimeChoice,
    manifest::{FILE_NAME, LOCAL_FILE_NAME, ProjectFiles},
    model::{Code, Env, Result, SourceKind},
    plan::TargetFilter,
    probe::Seconds,
};

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct CommonOptions {
    /// The manifest. By default the nearest pins.toml, or the catalog
    #[arg(long, global = true, env = "HATPIN_MANIFEST", value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Use the built-in catalog, even inside a project
    #[arg(long, global = true, env = "HATPIN_CATALOG", value_parser = BoolishValueParser::new())]
    pub catalog: bool,
    /// Use this project's pins.local.toml, which is not committed
    #[arg(long, global = true)]
    local: bool,
    /// Use your global manifest, which applies in every directory
    #[arg(long, global = true)]
    global: bool,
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
    /// Which Python and Node the tools run on. It replaces the manifest's `runtime`
    #[arg(long, global = true, env = "HATPIN_RUNTIME", value_name = "WHICH")]
    runtime: Option<RuntimeChoice>,
    /// Another machine, such as linux-aarch64-musl or linux/arm64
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
    /// Whether `json` comes from the flag, and not from its variable.
    #[arg(skip)]
    pub is_json_flag: bool,
    /// With `json`, stderr is one JSON event a line
    #[arg(long, global = true, env = "HATPIN_PROGRESS", value_name = "FORM", default_value = "text")]
    pub progress: ProgressFormat,
    /// Print only warnings, errors and what was asked for
    #[arg(long, short, global = true, env = "HATPIN_QUIET", value_parser = BoolishValueParser::new())]
    pub quiet: bool,
    /// Also print each step and each request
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
        Ok(TargetFilter {
            targets: repeated("--target", &self.target, "HATPIN_TARGET", env)?,
            source: self.source,
            runtime: self.runtime,
        })
    }

    pub fn mirrors(&self, env: &Env) -> Result<Vec<Mirror>> {
        repeated("--mirror", &self.mirror, "HATPIN_MIRROR", env)
    }

    pub fn shared_caches(&self, env: &Env) -> Result<Vec<SharedCache>> {
        repeated("--shared-cache", &self.shared_cache, "HATPIN_SHARED_CACHE", env)
    }

    /// The manifest that `--manifest`, `--local` or `--global` names. It need not exist.
    pub fn named_manifest(&self, env: &Env) -> Result<Option<PathBuf>> {
        if self.global {
            let missing_home = || {
                Code::Usage
                    .because("the global manifest is in the home directory, and there is none")
                    .hint(format!("set {}", Env::HOME_VARIABLE))
            };
            return global_manifest(env).ok_or_else(missing_home).map(Some);
        }
        if self.local {
            let project = ProjectFiles::find(&env.cwd)?;
            let dir = project.nearest().and_then(|manifest| manifest.parent()).unwrap_or(&env.cwd);
            return Ok(Some(dir.join(LOCAL_FILE_NAME)));
        }
        Ok(self.manifest.clone())
    }

    /// The error says why there is no cache.
    pub fn cache(&self, env: &Env) -> Result<Cache, &'static str> {
        if self.no_cache {
            return Err("--no-cache is set");
        }
        let dir = match (&self.cache_dir, env.windows_place()) {
            (Some(named), _) => Some(env.cwd.join(named)),
            (None, Some(own)) => Some(own.join("cache")),
            (None, None) => user_dirs(env, "XDG_CACHE_HOME").map(|dirs| dirs.cache_dir().join("hatpin")),
        };
        dir.map(Cache::new).ok_or("there is no home directory, and --cache-dir is not set")
    }

    /// The options that decide which tool a command gets and how, as arguments that work from any directory.
    pub fn for_shims(&self, env: &Env) -> Result<Vec<OsString>> {
        let mut arguments = Vec::new();
        let mut add = |flag: &str, value: Option<OsString>| {
            arguments.push(flag.into());
            arguments.extend(value);
        };
        if self.catalog {
            add("--catalog", None);
        } else if let Some(manifest) = self.named_manifest(env)? {
            add("--manifest", Some(env.cwd.join(manifest).into()));
        }
        match self.cache(env) {
            Ok(cache) => add("--cache-dir", Some(cache.dir().into())),
            Err(_) => add("--no-cache", None),
        }
        if let Some(bin_dir) = &self.bin_dir {
            add("--bin-dir", Some(env.cwd.join(bin_dir).into()));
        }
        if self.offline {
            add("--offline", None);
        }
        if let Some(source) = self.source.and_then(|source| source.to_possible_value()) {
            add("--source", Some(source.get_name().into()));
        }
        if let Some(runtime) = self.runtime.and_then(|runtime| runtime.to_possible_value()) {
            add("--runtime", Some(runtime.get_name().into()));
        }
        if let Some(timeout) = self.probe_timeout {
            add("--probe-timeout", Some(timeout.0.as_secs_f64().to_string().into()));
        }
        // The variables of these options reach a shim by themselves, and may hold passwords that should stay off the disk.
        for (flag, values) in
            [("--mirror", &self.mirror), ("--shared-cache", &self.shared_cache), ("--target", &self.target)]
        {
            for value in values {
                add(flag, Some(value.into()));
            }
        }
        Ok(arguments)
    }
}

/// The path of the user's global manifest, which need not exist.
pub fn global_manifest(env: &Env) -> Option<PathBuf> {
    let dir = match env.var_os("APPDATA") {
        Some(dir) if cfg!(windows) => PathBuf::from(dir),
        _ => user_dirs(env, "XDG_CONFIG_HOME")?.config_dir().to_owned(),
    };
    Some(dir.join("hatpin").join(FILE_NAME))
}

/// The directory for shims and for the record of trusted projects.
pub fn data_dir(env: &Env) -> Option<PathBuf> {
    match env.windows_place() {
        Some(own) => Some(own.join("data")),
        None => Some(user_dirs(env, "XDG_DATA_HOME")?.data_local_dir().join("hatpin")),
    }
}

/// The user's standard directories, provided that the home directory exists or `variable` replaces it. Root could create
/// a home such as `/nonexistent`, and must not.
fn user_dirs(env: &Env, variable: &str) -> Option<directories::BaseDirs> {
    if env.home().is_none() && env.var_os(variable).is_none() {
        return None;
    }
    directories::BaseDirs::new()
}

/// The flag's values, or else the words of its variable. They are parsed here because clap would print a bad value, which
/// may hold a password.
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
