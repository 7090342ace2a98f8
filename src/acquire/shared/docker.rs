//! What `docker login` stored, directly or through a credential helper.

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
    model::{Code, Reporter, Result},
    sys::{interrupt, program},
};

/// Where Docker Hub answers, and the name under which Docker stores its login.
pub const HUB_HOST: &str = "registry-1.docker.io";
const HUB_KEY: &str = "https://index.docker.io/v1/";
/// With this user, Azure, the main issuer of identity tokens, takes one as a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Stored>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    auth: String,
    identitytoken: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
}

impl Stored {
    fn credential(&self) -> Option<HeaderValue> {
        match self {
            Self { identitytoken, .. } if !identitytoken.is_empty() => basic(TOKEN_USER, identitytoken),
            Self { auth, .. } if !auth.is_empty() => basic_encoded(auth),
            Self { password, .. } if password.is_empty() => None,
            Self { username, password, .. } if username == "<token>" => basic(TOKEN_USER, password),
            Self { username, password, .. } => basic(username, password),
        }
    }
}

/// The host that a name stands for. Docker's file holds both hosts and URLs.
pub fn host_of(name: &str) -> &str {
    match name.split_once("://").map_or(name, |(_, rest)| rest).split('/').next().unwrap_or(name) {
        "docker.io" | "index.docker.io" => HUB_HOST,
        host => host,
    }
}

pub fn login(host: &str, http: &Http, reporter: Reporter) -> Result<Option<HeaderValue>> {
    let dir = http.env.var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(http.env.home()?.join(".docker")));
    let Some(path) = dir.map(|dir| dir.join("config.json")) else {
        return Ok(None);
    };
    let Some(text) = settings_file::read_or_warn(&path, reporter).filter(|text| !text.trim().is_empty()) else {
        return Ok(None);
    };
    // The parser's message is left out because it may quote a password.
    let config: Config = serde_json::from_str(&text).map_err(|error| {
        Code::BadSettings
            .because(format!("{}:{}: this is not Docker's configuration", path.display(), error.line()))
            .hint("correct it, or remove it and run `docker login` again")
    })?;
    let helper = entry(&config.cred_helpers, host).or(config.creds_store.as_ref()).filter(|name| !name.is_empty());
    let from_helper = helper.map_or(Ok(None), |name| ask_helper(name, host, http));
    interrupt::check()?;
    match (from_helper, entry(&config.auths, host).and_then(Stored::credential)) {
        (Ok(None) | Err(_), Some(in_file)) => Ok(Some(in_file)),
        (from_helper, _) => from_helper,
    }
}

fn entry<'c, T>(table: &'c Option<BTreeMap<String, T>>, host: &str) -> Option<&'c T> {
    let table = table.as_ref()?;
    table.get(host).or_else(|| Some(table.iter().find(|(name, _)| host_of(name) == host)?.1))
}

fn ask_helper(name: &str, host: &str, http: &Http) -> Result<Option<HeaderValue>> {
    let name = format!("docker-credential-{name}");
    let failed = |why: &str| {
        Code::BadSettings
            .because(format!("{name}, which Docker's config.json names, {why}"))
            .hint("check that `docker login` works here")
    };
    let helper = program::on_path(&name, http.env).next().ok_or_else(|| failed("is not on PATH"))?;
    let ((question, mut asking), (answer, answering)) = (io::pipe()?, io::pipe()?);
    asking.write_all(if host == HUB_HOST { HUB_KEY } else { host }.as_bytes())?;
    drop(asking);
    let mut child = Command::new(helper).arg("get").stdin(question).stdout(answering).stderr(Stdio::null()).spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > http.stall_timeout || interrupt::sleep(Duration::from_millis(5)).is_err() {
            child.kill().and_then(|()| child.wait())?;
            return Err(failed("gave no answer in time").hint("unlock its store, or raise --stall-timeout"));
        }
    }
    // A helper also fails when it has no login for this host.
    if !child.wait()?.success() {
        return Ok(None);
    }
    // Not read to its end, since an agent that the helper has started may hold the pipe open.
    let stored = Stored::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(answer)));
    Ok(stored.map_err(|_| failed("answered with something other than a login"))?.credential())
}
