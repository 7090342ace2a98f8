//! Finds and layers npm's settings. `deno_npmrc` changes often, so only this file knows it.

use std::{
    ffi::{OsStr, OsString},
    path::PathBuf,
};

use base64::prelude::*;
use deno_npmrc::{NPM_DEFAULT_REGISTRY, NpmRc, NpmRegistryUrl, ResolvedNpmRc};
use fs_err as fs;
use reqwest::header::HeaderValue;
use url::Url;

use crate::{
    http::{basic, bearer},
    model::{Code, Env, Error, PackageName, Result},
};

pub struct Settings(ResolvedNpmRc);

impl sys_traits::BaseEnvVar for Env {
    fn base_env_var_os(&self, name: &OsStr) -> Option<OsString> {
        self.vars.get(name).cloned()
    }
}

impl Settings {
    pub fn load(env: &Env) -> Result<Self> {
        let mut merged = NpmRc::default();
        for (origin, text) in layers(env)? {
            // The parser's message is left out because it quotes the line, which may hold a token.
            let layer = NpmRc::parse(env, text.trim_start_matches('\u{feff}')).map_err(|_| {
                Code::BadSettings
                    .because(format!("{origin} cannot be read as npm settings"))
                    .hint("check it with `npm config list`")
            })?;
            merged.registry = layer.registry.or(merged.registry);
            merged.replace_registry_host = layer.replace_registry_host.or(merged.replace_registry_host);
            merged.scope_registries.extend(layer.scope_registries);
            merged.registry_configs.extend(layer.registry_configs);
        }
        let url = Url::parse(NPM_DEFAULT_REGISTRY).map_err(|error| bad_registry(&error))?;
        merged.as_resolved(&NpmRegistryUrl { url, from_env: false }).map(Self).map_err(|error| bad_registry(&error))
    }

    pub fn registry(&self, package: &PackageName) -> &Url {
        self.0.get_registry_url(package.as_str())
    }

    /// A proxy registry may list the public one's addresses; npm sends those to the proxy too.
    pub fn tarball_url(&self, listed: Url, package: &PackageName) -> Url {
        self.0.replace_tarball_url(listed, package.as_str())
    }

    pub fn credential(&self, url: &Url) -> Option<HeaderValue> {
        let config = self.0.tarball_config(url)?;
        let decoded = |text: &String| BASE64_STANDARD.decode(text.trim()).ok();
        if let Some(token) = &config.auth_token {
            return bearer(token);
        }
        if let Some(pair) = config.auth.as_ref().and_then(decoded) {
            let colon = pair.iter().position(|byte| *byte == b':')?;
            return basic(&pair[..colon], &pair[colon + 1..]);
        }
        basic(config.username.as_ref()?, config.password.as_ref().and_then(decoded)?)
    }
}

pub fn bad_registry(why: &dyn std::error::Error) -> Error {
    Code::BadSettings
        .because(format!("npm's registry setting is not a URL: {why}"))
        .hint("correct npm_config_registry, or `registry` in .npmrc")
}

/// Each place that settings come from and its text, weakest first.
fn layers(env: &Env) -> Result<Vec<(String, String)>> {
    let variables: Vec<_> = env.names().filter_map(|name| Some((setting_name(name)?, env.var(name)?))).collect();
    let path_setting = |key: &str| variables.iter().rfind(|(name, _)| name == key).map(|(_, path)| PathBuf::from(path));

    let global = path_setting("globalconfig")
        .or_else(|| Some(path_setting("prefix").or_else(|| node_prefix(env))?.join("etc/npmrc")));
    let user = path_setting("userconfig").or_else(|| Some(env.home()?.join(".npmrc")));
    let is_project = |dir: &&std::path::Path| dir.join("package.json").is_file() || dir.join("node_modules").is_dir();
    let project = env.cwd.ancestors().find(is_project).unwrap_or(&env.cwd).join(".npmrc");

    let mut layers = Vec::new();
    for path in [global, user, Some(project)].into_iter().flatten().filter(|path| path.is_file()) {
        let text = fs::read_to_string(&path).map_err(|error| {
            Code::BadSettings.because(error.to_string()).hint("make it a readable UTF-8 file, or remove it")
        })?;
        layers.push((path.display().to_string(), text));
    }
    let lines = variables.iter().filter(|(name, _)| name.contains("registry") || name.starts_with("//"));
    layers
        .push(("an npm_config_ variable".to_owned(), lines.map(|(name, value)| format!("{name}={value}\n")).collect()));
    Ok(layers)
}

/// `NPM_CONFIG_REGISTRY` is `registry`. Keys of credentials keep their spelling.
fn setting_name(variable: &str) -> Option<String> {
    let (prefix, key) = variable.split_at_checked("npm_config_".len())?;
    prefix.eq_ignore_ascii_case("npm_config_").then(|| match key.starts_with("//") {
        true => key.to_owned(),
        false => key.to_lowercase().replace('_', "-"),
    })
}

fn node_prefix(env: &Env) -> Option<PathBuf> {
    let node =
        env.path_dirs().into_iter().map(|dir| dir.join("node")).find(|node| crate::sys::program::is_runnable(node))?;
    Some(node.canonicalize().ok()?.parent()?.parent()?.to_owned())
}
