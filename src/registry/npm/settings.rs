//! Finds and layers npm's settings. `deno_npmrc` changes often, so only this file knows it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::prelude::*;
use deno_npmrc::{NPM_DEFAULT_REGISTRY, NpmRc, NpmRegistryUrl, ReplaceRegistryHost, ResolvedNpmRc};
use reqwest::header::HeaderValue;
use serde_json::Value;
use url::{Position, Url};

use super::npmrc;
use crate::{
    http::{ConnectionSettings, basic, basic_encoded, bearer, settings_file},
    model::{Code, Env, Error, PackageName, Reporter, Result},
    registry::project::{self, SettingsFile},
    sys::program,
};

pub struct NpmSettings {
    values: Values,
    registries: ResolvedNpmRc,
    pub route: Arc<ConnectionSettings>,
    /// The text of the project's `.npmrc`.
    pub of_project: String,
    pub cafile: Option<PathBuf>,
}

struct Values(BTreeMap<String, String>);

impl NpmSettings {
    pub fn load(env: &Env, reporter: Reporter) -> Result<Self> {
        let read = |path: Option<PathBuf>| -> Result<String> {
            Ok(path.map(|path| settings_file::read(&path, reporter)).transpose()?.flatten().unwrap_or_default())
        };
        // The strongest first, since each layer may say where the next one is.
        let mut values = Values::of_variables(env);
        let of_project = read(project_file(env, reporter)?)?;
        values.add_weaker(&of_project, env);
        values.add_weaker(&read(values.path("userconfig", env).or_else(|| Some(env.home()?.join(".npmrc"))))?, env);
        let under_prefix = || Some(values.path("prefix", env).or_else(|| default_prefix(env))?.join("etc/npmrc"));
        values.add_weaker(&read(values.path("globalconfig", env).or_else(under_prefix))?, env);

        let cafile = values.path("cafile", env);
        let of_node = read(env.var_os("NODE_EXTRA_CA_CERTS").map(PathBuf::from))?;
        let proxy = values.get("https-proxy").or(values.get("proxy")).map(str::to_owned);
        let route = ConnectionSettings {
            http_proxy: proxy.clone(),
            https_proxy: proxy,
            no_proxy: values.get("noproxy").map(|hosts| hosts.replace("\n\n", ",")),
            roots: [&read(cafile.clone())?, values.get("ca").unwrap_or_default(), &of_node]
                .join("\n")
                .trim()
                .to_owned(),
        };
        Ok(Self { registries: values.registries()?, values, route: Arc::new(route), of_project, cafile })
    }

    pub fn registry(&self, package: &PackageName) -> &Url {
        self.registries.get_registry_url(package.as_str())
    }

    /// A proxy registry may list the public one's addresses; npm sends those to the proxy too.
    pub fn tarball_url(&self, listed: Url, package: &PackageName) -> Url {
        self.registries.replace_tarball_url(listed, package.as_str())
    }

    /// The login for the longest start of `url`. Failing that the registry's, if `url` is on its
    /// server: GitLab keeps tarballs under another path.
    pub fn credential(&self, url: &Url, package: &PackageName) -> Option<HeaderValue> {
        let registry = Some(self.registry(package)).filter(|registry| registry.origin() == url.origin());
        [url].into_iter().chain(registry).find_map(|url| {
            let place = &url[Position::BeforeHost..Position::AfterPath];
            let ends = place.rmatch_indices('/').flat_map(|(slash, _)| [slash + 1, slash]);
            [place.len()].into_iter().chain(ends).find_map(|end| self.values.login(&place[..end]))
        })
    }
}

impl Values {
    /// `NPM_CONFIG_REGISTRY` is `registry`. Keys of credentials keep their spelling.
    fn of_variables(env: &Env) -> Self {
        let setting = |variable: &str| {
            let (prefix, key) = variable.split_at_checked("npm_config_".len())?;
            let key = if key.starts_with("//") { key.to_owned() } else { key.to_lowercase().replace('_', "-") };
            let value = env.var(variable).filter(|_| prefix.eq_ignore_ascii_case("npm_config_"))?;
            Some((key, npmrc::expand(value, env)))
        };
        Self(env.names().filter_map(setting).collect())
    }

    fn add_weaker(&mut self, text: &str, env: &Env) {
        for (key, value) in npmrc::parse(text, env) {
            self.0.entry(key).or_insert(value);
        }
    }

    /// A stronger layer unsets a key by leaving it empty, `null` or `false`.
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !matches!(*value, "" | "null" | "false"))
    }

    fn path(&self, key: &str, env: &Env) -> Option<PathBuf> {
        let text = self.get(key)?;
        Some(text.strip_prefix("~/").zip(env.home()).map_or_else(|| env.cwd.join(text), |(rest, home)| home.join(rest)))
    }

    fn login(&self, place: &str) -> Option<HeaderValue> {
        let get = |key| self.get(&format!("//{place}:{key}"));
        let password = || BASE64_STANDARD_NO_PAD.decode(get("_password")?.trim_end_matches('=')).ok();
        (get("_authToken").and_then(bearer))
            .or_else(|| basic_encoded(get("_auth")?))
            .or_else(|| basic(get("username")?, password()?))
    }

    fn registries(&self) -> Result<ResolvedNpmRc> {
        let of_scope = |key: &String| {
            Some((key.strip_prefix('@')?.strip_suffix(":registry")?.to_owned(), self.get(key)?.to_owned()))
        };
        let replace_registry_host = self.get("replace-registry-host").map(|which| match (which, Url::parse(which)) {
            ("npmjs", _) => ReplaceRegistryHost::NpmJs,
            ("never", _) => ReplaceRegistryHost::Never,
            ("always", _) => ReplaceRegistryHost::Always,
            (_, Ok(url)) if url.has_host() => ReplaceRegistryHost::Url(url),
            (host, _) => ReplaceRegistryHost::Hostname(host.to_owned()),
        });
        let chosen = NpmRc {
            // An empty one, as from an unset variable, must not lead to the public registry.
            registry: self.0.get("registry").cloned(),
            scope_registries: self.0.keys().filter_map(of_scope).collect(),
            replace_registry_host,
            ..NpmRc::default()
        };
        let url = Url::parse(NPM_DEFAULT_REGISTRY).map_err(|error| bad_registry(&error))?;
        chosen.as_resolved(&NpmRegistryUrl { url, from_env: false }).map_err(|error| bad_registry(&error))
    }
}

pub fn bad_registry(why: &dyn std::error::Error) -> Error {
    Code::BadSettings
        .because(format!("npm's registry setting is not a URL: {why}"))
        .hint("correct npm_config_registry, or `registry` in .npmrc")
}

/// The workspace's `.npmrc`, else the nearest package's, else the working directory's.
fn project_file(env: &Env, reporter: Reporter) -> Result<Option<PathBuf>> {
    let mut places = vec![&*env.cwd];
    let mut package = None;
    for dir in env.cwd.ancestors() {
        let description = project::look(dir, "package.json", env)?;
        match package {
            None if description != SettingsFile::Nothing
                || project::look(dir, "node_modules", env)? != SettingsFile::Nothing =>
            {
                package = Some(dir);
                places.push(dir);
            }
            Some(package) if description == SettingsFile::Trusted && is_workspace_of(package, dir)? => {
                places.push(dir);
                break;
            }
            _ => {}
        }
    }
    for dir in places.into_iter().rev() {
        if project::has_settings(dir, ".npmrc", env, reporter)? {
            return Ok(Some(dir.join(".npmrc")));
        }
    }
    Ok(None)
}

fn is_workspace_of(package: &Path, root: &Path) -> Result<bool> {
    // npm too passes over one that is not JSON.
    let description: Value = serde_json::from_slice(&fs_err::read(root.join("package.json"))?).unwrap_or_default();
    let patterns = description["workspaces"].as_array().or(description["workspaces"]["packages"].as_array());
    Ok(project::is_member(package, root, patterns.into_iter().flatten().filter_map(Value::as_str)))
}

fn default_prefix(env: &Env) -> Option<PathBuf> {
    // A Node that cannot be reached cannot run, so it has no settings.
    let of_node = || Some(program::on_path("node", env).next()?.canonicalize().ok()?.parent()?.parent()?.to_owned());
    env.var_os("PREFIX").map(PathBuf::from).or_else(of_node)
}
