//! Reads the login that `docker login` stored, either in its own file or with a credential helper.

use std::{
    collections::BTreeMap,
    io::{self, BufReader, Write},
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use reqwest::header::HeaderValue;
use serde::Deserialize;

use crate::{
    http::{Http, basic, basic_encoded, settings_file},
    model::{Code, Env, Reporter, Result},
    sys::{interrupt, program},
};

/// Docker Hub, as it is written in an image's name.
pub const HUB_NAME: &str = "docker.io";
/// The host that serves Docker Hub's API.
pub const HUB_HOST: &str = "registry-1.docker.io";
/// The name under which Docker stores the login for Docker Hub.
const HUB_KEY: &str = "https://index.docker.io/v1/";
/// Azure, the main issuer of identity tokens, accepts one as the password of this user.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

/// Docker's `config.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerConfig {
    auths: Option<BTreeMap<String, StoredLogin>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

/// An entry of `auths`, or the answer of a credential helper.
#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredLogin {
    auth: String,
    identitytoken: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
}

impl StoredLogin {
    fn authorization(&self) -> Option<HeaderValue> {
        if !self.identitytoken.is_empty() {
            basic(TOKEN_USER, &self.identitytoken)
        } else if !self.auth.is_empty() {
            basic_encoded(&self.auth)
        } else if self.password.is_empty() {
            None
        } else if self.username == "<token>" {
            basic(TOKEN_USER, &self.password)
        } else {
            basic(&self.username, &self.password)
        }
    }
}

/// The host that serves the registry `name`. Docker's file names registries both by host and by URL.
pub fn canonical_host(name: &str) -> &str {
    let without_scheme = name.split_once("://").map_or(name, |(_, rest)| rest);
    match without_scheme.split('/').next().unwrap_or(name) {
        HUB_NAME | "index.docker.io" => HUB_HOST,
        host => host,
    }
}

/// The `Authorization` header for `host`, if Docker has a login for it.
pub fn find(host: &str, http: &Http, reporter: Reporter) -> Result<Option<HeaderValue>> {
    let Some(config) = read_config(http.env, reporter)? else {
        return Ok(None);
    };

    let helper = entry_for(&config.cred_helpers, host).or(config.creds_store.as_ref());
    let from_helper = match helper {
        Some(name) if !name.is_empty() => ask_helper(name, host, http),
        _ => Ok(None),
    };
    interrupt::check()?;

    // A helper that fails or has no login does not hide a login in the file.
    let from_file = entry_for(&config.auths, host).and_then(StoredLogin::authorization);
    match from_helper {
        Ok(None) | Err(_) if from_file.is_some() => Ok(from_file),
        from_helper => from_helper,
    }
}

fn read_config(env: &Env, reporter: Reporter) -> Result<Option<DockerConfig>> {
    let dir = match (env.var_os("DOCKER_CONFIG"), env.home()) {
        (Some(dir), _) => PathBuf::from(dir),
        (None, Some(home)) => home.join(".docker"),
        (None, None) => return Ok(None),
    };
    let path = dir.join("config.json");
    let text = settings_file::read_or_warn(&path, reporter).unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(None);
    }
    // The parser's message is left out because it may quote a password.
    serde_json::from_str(&text).map(Some).map_err(|error| {
        Code::BadSettings
            .because(format!("{}:{}: this is not Docker's configuration", path.display(), error.line()))
            .hint("correct it, or remove it and run `docker login` again")
    })
}

fn entry_for<'c, T>(table: &'c Option<BTreeMap<String, T>>, host: &str) -> Option<&'c T> {
    let table = table.as_ref()?;
    if let Some(exact) = table.get(host) {
        return Some(exact);
    }
    let (_, entry) = table.iter().find(|(name, _)| canonical_host(name) == host)?;
    Some(entry)
}

fn ask_helper(name: &str, host: &str, http: &Http) -> Result<Option<HeaderValue>> {
    let name = format!("docker-credential-{name}");
    let failed = |why: &str| {
        Code::BadSettings
            .because(format!("{name}, which Docker's config.json names, {why}"))
            .hint("check that `docker login` works here")
    };
    let helper = program::on_path(&name, http.env).next().ok_or_else(|| failed("is not on PATH"))?;

    let (stdin, mut question) = io::pipe()?;
    let server = if host == HUB_HOST { HUB_KEY } else { host };
    question.write_all(server.as_bytes())?;
    drop(question);

    let (answer, stdout) = io::pipe()?;
    let mut child = Command::new(helper).arg("get").stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        let is_interrupted = interrupt::sleep(Duration::from_millis(5)).is_err();
        if is_interrupted || started.elapsed() > http.stall_timeout {
            child.kill()?;
            child.wait()?;
            return Err(failed("gave no answer in time").hint("unlock its store, or raise --stall-timeout"));
        }
    }
    // A helper also fails when it has no login for this host.
    if !child.wait()?.success() {
        return Ok(None);
    }

    // The pipe is not read to its end, since an agent that the helper has started may hold it open.
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(answer));
    let login =
        StoredLogin::deserialize(&mut json).map_err(|_| failed("answered with something other than a login"))?;
    Ok(login.authorization())
}
