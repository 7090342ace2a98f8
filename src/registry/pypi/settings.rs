//! Which indexes the user has chosen. pip is asked, since only it knows all its files.

use std::{collections::BTreeSet, process::Command, sync::Arc};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::uv_files::{self, Layer};
use crate::{
    http::ConnectionSettings,
    model::{Code, Env, Reporter, Result},
    sys::program,
};

pub struct IndexSettings {
    /// Each address holds its login.
    pub main: Url,
    pub extra: Vec<Url>,
    pub route: Arc<ConnectionSettings>,
    /// uv is to trust the system's CA store, as hatpin always does.
    pub system_certs: bool,
}

/// The addresses as they were written. uv allows `NAME=URL`.
struct Written {
    main: String,
    extra: String,
}

impl IndexSettings {
    /// The variables, else uv's files, else pip's, else the default of either.
    pub fn load(env: &Env, reporter: Reporter) -> Result<Self> {
        let written = from_variables(env);
        let layers = match uv_files::layers(env, reporter) {
            // It hides no index, since the variables choose those.
            Err(error) if written.is_some() => {
                reporter.warn(format!("going on without uv's settings: {error}"));
                Vec::new()
            }
            layers => layers?,
        };
        let written = written.or_else(|| from_files(&layers, env));
        let Written { main, extra } = written.ok_or_else(|| {
            Code::BadSettings
                .because("no Python package index is set, and there is no uv or pip to ask for one")
                .hint("install uv or pip, or set PIP_INDEX_URL")
        })?;
        // uv's variables go before its files.
        let unless_set = |name: &str, of: fn(&Layer) -> Option<String>| {
            layers.iter().find_map(of).filter(|_| env.var(name).or(env.var(&name.to_uppercase())).is_none())
        };
        let route = ConnectionSettings {
            http_proxy: unless_set("http_proxy", |layer| layer.http_proxy.clone()),
            https_proxy: unless_set("https_proxy", |layer| layer.https_proxy.clone()),
            no_proxy: unless_set("no_proxy", |layer| Some(layer.no_proxy.as_ref()?.join(","))),
            ..ConnectionSettings::default()
        };
        let address = |text: &str| address(text, &layers, env);
        Ok(Self {
            main: address(&main)?,
            extra: extra.split_whitespace().map(address).collect::<Result<_>>()?,
            route: Arc::new(route),
            system_certs: layers.iter().find_map(|layer| layer.system_certs.or(layer.native_tls)).unwrap_or(false),
        })
    }

    /// In the order in which they are asked.
    pub fn indexes(&self) -> impl Iterator<Item = &Url> {
        self.extra.iter().chain([&self.main])
    }
}

fn from_variables(env: &Env) -> Option<Written> {
    let main = ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"].iter().find_map(|name| env.var(name))?;
    let extra = ["UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"].map(|name| env.var(name).unwrap_or_default());
    Some(Written { main: main.to_owned(), extra: extra.join(" ") })
}

fn from_files(layers: &[Layer], env: &Env) -> Option<Written> {
    // Of two indexes with one name, the stronger hides the other.
    let named = env.var("UV_INDEX").unwrap_or_default().split_whitespace().filter_map(|text| split_name(text).0);
    let mut names: BTreeSet<_> = named.collect();
    let entries = layers.iter().flat_map(|layer| &layer.index);
    let entries = entries.filter(|entry| entry.name.as_deref().is_none_or(|name| names.insert(name)));
    let (defaults, others): (Vec<_>, Vec<_>) =
        entries.filter(|it| it.default || !it.explicit).partition(|it| it.default);

    let main = defaults.first().map(|entry| &entry.url).or(layers.iter().find_map(|layer| layer.index_url.as_ref()));
    let extra: Vec<_> = (env.var("UV_INDEX").into_iter())
        .chain(others.iter().map(|entry| entry.url.as_str()))
        .chain(env.var("UV_EXTRA_INDEX_URL"))
        .chain(layers.iter().flat_map(|layer| &layer.extra_index_url).map(String::as_str))
        .collect();
    let as_uv = || Some(Written { main: main.cloned().or_else(|| default_of_uv(env))?, extra: extra.join(" ") });
    if main.is_some() || !extra.is_empty() { as_uv().or_else(|| from_pip(env)) } else { from_pip(env).or_else(as_uv) }
}

fn default_of_uv(env: &Env) -> Option<String> {
    let mut uv = Command::new(program::on_path("uv", env).next()?);
    uv.args(["pip", "compile", "-", "--emit-index-url", "--offline", "--no-cache", "--no-header", "--no-config"]);
    for name in env.names().filter(|name| name.starts_with("UV_")) {
        uv.env_remove(name);
    }
    super::keep_from_strangers(&mut uv, env).ok()?;
    program::answer(&mut uv)?.lines().find_map(|line| Some(line.strip_prefix("--index-url ")?.to_owned()))
}

fn from_pip(env: &Env) -> Option<Written> {
    ["python3", "python"].iter().flat_map(|name| program::on_path(name, env)).find_map(|python| {
        // `-m` would look for `pip` in the working directory first.
        let pip = |args: [&str; 2]| {
            program::answer(Command::new(&python).args(["-m", "pip"]).args(args).current_dir("/").env("COLUMNS", "999"))
        };
        let listing = pip(["config", "list"])?;
        let setting = |key: &str| {
            let value_in = |section| listing.lines().find_map(|line| line.strip_prefix(&format!("{section}.{key}=")));
            let value = [":env:", "install", "global"].into_iter().find_map(value_in)?;
            Some(value.trim_matches(['\'', '"']).replace("\\n", " ").trim().to_owned())
        };
        let default = || {
            let help = pip(["install", "--help"])?;
            Some(help.split_once("--index-url")?.1.split_once("(default ")?.1.split_once(')')?.0.trim().to_owned())
        };
        Some(Written {
            main: setting("index-url").or_else(default)?,
            extra: setting("extra-index-url").unwrap_or_default(),
        })
    })
}

fn split_name(text: &str) -> (Option<&str>, &str) {
    text.split_once('=').filter(|(name, _)| !name.contains('/')).map_or((None, text), |(name, url)| (Some(name), url))
}

/// With the login that uv's variables hold for an index of that name.
fn address(text: &str, layers: &[Layer], env: &Env) -> Result<Url> {
    let (name, text) = split_name(text);
    let text = text.trim_end_matches('/');
    // The value is left out because it may hold a password.
    let url = Url::parse(&format!("{text}/")).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
    let mut url = url.ok_or_else(|| {
        Code::BadSettings
            .because("an index in pip's or uv's settings is not an http or https URL")
            .hint("correct PIP_INDEX_URL or UV_DEFAULT_INDEX, or the index in pip.conf or uv.toml")
    })?;
    let same = layers.iter().flat_map(|layer| &layer.index).filter(|entry| entry.url.trim_end_matches('/') == text);
    let mut logins = name.into_iter().chain(same.filter_map(|entry| entry.name.as_deref())).map(|name| {
        let name = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        ["USERNAME", "PASSWORD"].map(|part| env.var(&format!("UV_INDEX_{name}_{part}")))
    });
    if let Some(login) = logins.find(|login| *login != [None, None]) {
        let [user, password] =
            login.map(|it| utf8_percent_encode(it.unwrap_or_default(), NON_ALPHANUMERIC).to_string());
        // These fail only for URLs that cannot hold a login.
        let _ = (url.set_username(&user), url.set_password(Some(&password)));
    }
    Ok(url)
}
