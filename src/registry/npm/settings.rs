//! Finds and layers npm's settings. `deno_npmrc` changes often, so only this file knows it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::prelude::*;
use deno_npmrc::{NPM_DEFAULT_REGISTRY, NpmRc, NpmRegistryUrl, ReplaceRegistryHost, ResolvedNpmRc};
use reqwest::header::HeaderValue;
use serde_json::Value;
use url::{Position, Url};

use super::{npmrc::LIST_SEPARATOR, values::Values};
use crate::{
    http::{ConnectionSettings, basic, basic_encoded, bearer, settings_file},
    model::{Code, Env, Error, PackageName, Reporter, Result},
    registry::project::{self, SettingsFile},
    sys::program,
};

pub struct NpmSettings {
    pub values: Values,
    registries: ResolvedNpmRc,
    pub route: Arc<ConnectionSettings>,
    /// The text of the project's `.npmrc`.
    pub project_npmrc: String,
    pub cafile: Option<PathBuf>,
}

impl NpmSettings {
    pub fn load(env: &Env, reporter: Reporter) -> Result<Self> {
        let read = |path: Option<PathBuf>| match path {
            Some(path) => settings_file::read(&path, reporter).map(Option::unwrap_or_default),
            None => Ok(String::new()),
        };

        // The strongest layer is read first, since each one may say where the next one is.
        let mut values = Values::of_variables(env);
        let project_npmrc = read(project_file(env, reporter)?)?;
        values.add_weaker(&project_npmrc, env);
        values.add_weaker(&read(user_file(&values, env))?, env);
        values.add_weaker(&read(global_file(&values, env))?, env);

        let cafile = values.path("cafile", env);
        let extra_roots = read(env.var_os("NODE_EXTRA_CA_CERTS").map(PathBuf::from))?;
        let roots = [&read(cafile.clone())?, values.get("ca").unwrap_or_default(), &extra_roots].join("\n");
        let proxy = values.get("https-proxy").or(values.get("proxy")).map(str::to_owned);
        let route = ConnectionSettings {
            http_proxy: proxy.clone(),
            https_proxy: proxy,
            no_proxy: values.get("noproxy").map(|hosts| hosts.replace(LIST_SEPARATOR, ",")),
            roots: roots.trim().to_owned(),
        };
        Ok(Self { registries: registries(&values)?, values, route: Arc::new(route), project_npmrc, cafile })
    }

    pub fn registry(&self, package: &PackageName) -> &Url {
        self.registries.get_registry_url(package.as_str())
    }

    /// A proxy registry may list the addresses of the public one. npm sends those requests to the proxy too.
    pub fn tarball_url(&self, listed: Url, package: &PackageName) -> Url {
        self.registries.replace_tarball_url(listed, package.as_str())
    }

    /// The login for `url`. Failing that, the registry's login if `url` is on the same server, since GitLab keeps its
    /// tarballs under another path.
    pub fn credential(&self, url: &Url, package: &PackageName) -> Option<HeaderValue> {
        let registry = self.registry(package);
        match login_for(&self.values, url) {
            None if registry.origin() == url.origin() => login_for(&self.values, registry),
            login => login,
        }
    }
}

/// The login whose address is the longest prefix of `url`, with or without a final slash.
fn login_for(values: &Values, url: &Url) -> Option<HeaderValue> {
    let address = &url[Position::BeforeHost..Position::AfterPath];
    let mut prefixes = vec![address];
    for (slash, _) in address.rmatch_indices('/') {
        prefixes.extend([&address[..=slash], &address[..slash]]);
    }
    prefixes.into_iter().find_map(|prefix| login_at(values, prefix))
}

fn login_at(values: &Values, address: &str) -> Option<HeaderValue> {
    let get = |key| values.get(&format!("//{address}:{key}"));
    let token = get("_authToken").and_then(bearer);
    let encoded_login = || basic_encoded(get("_auth")?);
    let user_and_password = || {
        let password = BASE64_STANDARD_NO_PAD.decode(get("_password")?.trim_end_matches('=')).ok()?;
        basic(get("username")?, password)
    };
    token.or_else(encoded_login).or_else(user_and_password)
}

fn registries(values: &Values) -> Result<ResolvedNpmRc> {
    let scope_registry = |key: &str| {
        let scope = key.strip_prefix('@')?.strip_suffix(":registry")?;
        Some((scope.to_owned(), values.get(key)?.to_owned()))
    };
    let chosen = NpmRc {
        // An empty one, as from an unset variable, must not lead to the public registry.
        registry: values.get_raw("registry").map(str::to_owned),
        scope_registries: values.keys().filter_map(scope_registry).collect(),
        replace_registry_host: values.get("replace-registry-host").map(replace_registry_host),
        ..NpmRc::default()
    };
    let url = Url::parse(NPM_DEFAULT_REGISTRY).map_err(|error| bad_registry(&error))?;
    chosen.as_resolved(&NpmRegistryUrl { url, from_env: false }).map_err(|error| bad_registry(&error))
}

fn replace_registry_host(value: &str) -> ReplaceRegistryHost {
    match (value, Url::parse(value)) {
        ("npmjs", _) => ReplaceRegistryHost::NpmJs,
        ("never", _) => ReplaceRegistryHost::Never,
        ("always", _) => ReplaceRegistryHost::Always,
        (_, Ok(url)) if url.has_host() => ReplaceRegistryHost::Url(url),
        (host, _) => ReplaceRegistryHost::Hostname(host.to_owned()),
    }
}

pub fn bad_registry(why: &dyn std::error::Error) -> Error {
    Code::BadSettings
        .because(format!("npm's registry setting is not a URL: {why}"))
        .hint("correct npm_config_registry, or `registry` in .npmrc")
}

/// The `.npmrc` of the workspace, or else of the nearest package, or else of the working directory.
fn project_file(env: &Env, reporter: Reporter) -> Result<Option<PathBuf>> {
    let package = nearest_package(env)?;
    let workspace = match package {
        Some(package) => workspace_of(package, env)?,
        None => None,
    };
    for dir in [workspace, package, Some(&env.cwd)].into_iter().flatten() {
        if project::has_settings(dir, ".npmrc", env, reporter)? {
            return Ok(Some(dir.join(".npmrc")));
        }
    }
    Ok(None)
}

fn nearest_package(env: &Env) -> Result<Option<&Path>> {
    for dir in env.cwd.ancestors() {
        for name in ["package.json", "node_modules"] {
            if project::look(dir, name, env)? != SettingsFile::Absent {
                return Ok(Some(dir));
            }
        }
    }
    Ok(None)
}

fn workspace_of<'p>(package: &'p Path, env: &Env) -> Result<Option<&'p Path>> {
    for dir in package.ancestors().skip(1) {
        if project::look(dir, "package.json", env)? != SettingsFile::Trusted {
            continue;
        }
        // npm too passes over one that is not JSON.
        let description: Value = serde_json::from_slice(&fs_err::read(dir.join("package.json"))?).unwrap_or_default();
        let patterns = description["workspaces"].as_array().or(description["workspaces"]["packages"].as_array());
        if project::is_member(package, dir, patterns.into_iter().flatten().filter_map(Value::as_str)) {
            return Ok(Some(dir));
        }
    }
    Ok(None)
}

fn user_file(values: &Values, env: &Env) -> Option<PathBuf> {
    values.path("userconfig", env).or_else(|| Some(env.home()?.join(".npmrc")))
}

fn global_file(values: &Values, env: &Env) -> Option<PathBuf> {
    if let Some(path) = values.path("globalconfig", env) {
        return Some(path);
    }
    let prefix = values.path("prefix", env).or_else(|| env.var_os("PREFIX").map(PathBuf::from));
    Some(prefix.or_else(|| prefix_of_node(env))?.join("etc/npmrc"))
}

/// The directory that holds the `bin` of the Node on PATH.
fn prefix_of_node(env: &Env) -> Option<PathBuf> {
    let node = program::on_path("node", env).next()?.canonicalize().ok()?;
    Some(node.parent()?.parent()?.to_owned())
}
