//! Which indexes the user has chosen. uv and pip are asked, since only they know all their files.

use std::{path::Path, process::Command};

use url::Url;

use crate::{
    model::{Code, Env, Result},
    sys::program,
};

#[derive(PartialEq)]
pub struct Settings {
    pub main: Url,
    pub extra: Vec<Url>,
}

/// The addresses as they were written.
#[derive(PartialEq)]
struct Written {
    main: String,
    extra: String,
}

impl Settings {
    /// The variables, else uv's files, else pip's, else the default of either.
    pub fn load(env: &Env) -> Result<Self> {
        let written = from_variables(env).or_else(|| {
            let uv = program::on_path("uv", env).next();
            let ask_uv = |as_configured| from_uv(uv.as_ref()?, as_configured, env);
            match ask_uv(true) {
                Some(chosen) if Some(&chosen) != ask_uv(false).as_ref() => Some(chosen),
                default => from_pip(env).or(default),
            }
        });
        let Written { main, extra } = written.ok_or_else(|| {
            Code::BadSettings
                .because("no Python package index is set, and there is no uv or pip to ask for one")
                .hint("install uv or pip, or set PIP_INDEX_URL")
        })?;
        Ok(Self { main: address(&main)?, extra: extra.split_whitespace().map(address).collect::<Result<_>>()? })
    }
}

fn from_variables(env: &Env) -> Option<Written> {
    let main = ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"].iter().find_map(|name| env.var(name))?;
    let extra = ["UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"].map(|name| env.var(name).unwrap_or_default());
    Some(Written { main: main.to_owned(), extra: extra.join(" ") })
}

fn from_uv(uv: &Path, as_configured: bool, env: &Env) -> Option<Written> {
    let mut command = Command::new(uv);
    command.args(["pip", "compile", "-", "--emit-index-url", "--offline", "--no-cache", "--no-header"]);
    if !as_configured {
        command.arg("--no-config");
        for name in env.names().filter(|name| name.starts_with("UV_")) {
            command.env_remove(name);
        }
    }
    let answer = program::answer(&mut command)?;
    let values = |option| answer.lines().filter_map(move |line| line.strip_prefix(option));
    let extra: Vec<_> = values("--extra-index-url ").collect();
    Some(Written { main: values("--index-url ").next()?.to_owned(), extra: extra.join(" ") })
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

fn address(text: &str) -> Result<Url> {
    // uv allows `NAME=URL`.
    let unnamed = text.split_once('=').filter(|(name, _)| !name.contains('/')).map_or(text, |(_, url)| url);
    let url = Url::parse(&format!("{}/", unnamed.trim_end_matches('/'))).ok();
    // The value is left out because it may hold a password.
    url.filter(|url| matches!(url.scheme(), "https" | "http")).ok_or_else(|| {
        Code::BadSettings
            .because("an index in pip's or uv's settings is not an http or https URL")
            .hint("correct PIP_INDEX_URL or UV_DEFAULT_INDEX, or the index in pip.conf or uv.toml")
    })
}
