//! Which indexes the user has chosen, and how to reach them. pip is asked, since only it knows all its files.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::uv_files::{self, UvSettings};
use crate::{
    http::ConnectionSettings,
    model::{Code, Env, Reporter, Result},
    registry::project::{self, SettingsFile},
    sys::program,
};

const MAIN_INDEX_VARIABLES: [&str; 3] = ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"];
const EXTRA_INDEX_VARIABLES: [&str; 3] = ["UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"];

pub struct IndexSettings {
    /// Each address holds its login.
    main: Url,
    extra: Vec<Url>,
    pub route: Arc<ConnectionSettings>,
    /// uv's files, the strongest first.
    pub layers: Vec<UvSettings>,
}

/// The addresses as they were written, where uv allows `NAME=URL`.
#[derive(Debug, PartialEq)]
struct ChosenIndexes {
    /// If this is `None`, the package manager's default applies.
    main: Option<String>,
    extra: Vec<String>,
}

impl IndexSettings {
    /// Takes the indexes of the variables, or else of uv's files, or else of pip's files, or else the default of
    /// either program. `uv` is asked for its default in place of the one on PATH.
    pub fn load(env: &Env, uv: Option<&Path>, reporter: Reporter) -> Result<Self> {
        let layers = match uv_files::layers(env, reporter) {
            // A broken file hides no index, since the variables choose those.
            Err(error) if is_index_in_variables(env) => {
                reporter.warn(format!("going on without uv's settings: {error}"));
                Vec::new()
            }
            layers => layers?,
        };
        let Some(ChosenIndexes { main: Some(main), extra }) = choose_indexes(&layers, env, uv) else {
            return Err(Code::BadSettings
                .because("no Python package index is set, and there is no uv or pip to ask for one")
                .hint("install uv or pip, or set PIP_INDEX_URL"));
        };
        Ok(Self {
            main: url_with_login(&main, &layers, env)?,
            extra: extra.iter().map(|text| url_with_login(text, &layers, env)).collect::<Result<_>>()?,
            route: Arc::new(proxies(&layers, env)),
            layers,
        })
    }

    /// The indexes in the order in which they are asked.
    pub fn indexes(&self) -> impl Iterator<Item = &Url> {
        self.extra.iter().chain([&self.main])
    }

    /// Makes a run of uv that reads no settings files use these indexes.
    pub fn configure_uv(&self, uv: &mut Command, env: &Env) -> Result<()> {
        for name in ["UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_CONFIG_FILE"] {
            uv.env_remove(name);
        }
        let extra: Vec<_> = self.extra.iter().map(Url::as_str).collect();
        uv.env("UV_DEFAULT_INDEX", self.main.as_str()).env("UV_INDEX", extra.join(" "));

        let ConnectionSettings { http_proxy, https_proxy, no_proxy, .. } = &*self.route;
        for (name, value) in [("HTTP_PROXY", http_proxy), ("HTTPS_PROXY", https_proxy), ("NO_PROXY", no_proxy)] {
            if let Some(value) = value {
                uv.env(name, value);
            }
        }

        // hatpin always trusts the system's certificates, and uv only if it is told to. An older uv knows only the
        // second variable.
        let variables = ["UV_SYSTEM_CERTS", "UV_NATIVE_TLS"];
        let in_files = self.layers.iter().find_map(|layer| layer.system_certs.or(layer.native_tls));
        if in_files == Some(true) && variables.iter().all(|name| env.var(name).is_none()) {
            uv.envs(variables.map(|name| (name, "true")));
        }
        avoid_foreign_venv(uv, env)
    }
}

pub fn is_index_in_variables(env: &Env) -> bool {
    from_variables(env).is_some()
}

fn choose_indexes(layers: &[UvSettings], env: &Env, uv: Option<&Path>) -> Option<ChosenIndexes> {
    if let Some(chosen) = from_variables(env) {
        return Some(chosen);
    }
    let mut of_uv = from_uv_files(layers, env);
    let is_uv_configured = of_uv.main.is_some() || !of_uv.extra.is_empty();
    if !is_uv_configured && let Some(of_pip) = from_pip(env) {
        return Some(of_pip);
    }

    if of_uv.main.is_none() {
        let uv = uv.map(Path::to_owned).or_else(|| program::on_path("uv", env).next());
        of_uv.main = uv.and_then(|uv| default_of_uv(uv, env));
    }
    if of_uv.main.is_none() && is_uv_configured {
        return from_pip(env);
    }
    Some(of_uv)
}

fn from_variables(env: &Env) -> Option<ChosenIndexes> {
    let main = MAIN_INDEX_VARIABLES.iter().find_map(|name| env.var(name))?;
    let extra = EXTRA_INDEX_VARIABLES.iter().flat_map(|name| words(env.var(name))).collect();
    Some(ChosenIndexes { main: Some(main.to_owned()), extra })
}

fn from_uv_files(layers: &[UvSettings], env: &Env) -> ChosenIndexes {
    let mut main = None;
    let mut extra = words(env.var("UV_INDEX"));
    let mut names: BTreeSet<_> = extra.iter().filter_map(|text| Some(split_name(text).0?.to_owned())).collect();
    for index in layers.iter().flat_map(|layer| &layer.index) {
        // Of two indexes with one name, the stronger hides the other.
        if index.name.as_ref().is_some_and(|name| !names.insert(name.clone())) {
            continue;
        }
        if index.default {
            main.get_or_insert(index.url.clone());
        } else if !index.explicit {
            extra.push(index.url.clone());
        }
    }
    extra.extend(words(env.var("UV_EXTRA_INDEX_URL")));
    extra.extend(layers.iter().flat_map(|layer| layer.extra_index_url.clone()));
    ChosenIndexes { main: main.or_else(|| layers.iter().find_map(|layer| layer.index_url.clone())), extra }
}

fn default_of_uv(uv: PathBuf, env: &Env) -> Option<String> {
    let mut uv = Command::new(uv);
    uv.args(["pip", "compile", "-", "--emit-index-url", "--offline", "--no-cache", "--no-header", "--no-config"]);
    for name in env.names().filter(|name| name.starts_with("UV_")) {
        uv.env_remove(name);
    }
    avoid_foreign_venv(&mut uv, env).ok()?;
    program::answer(&mut uv)?.lines().find_map(|line| Some(line.strip_prefix("--index-url ")?.to_owned()))
}

/// Asks the first Python on PATH that has pip.
fn from_pip(env: &Env) -> Option<ChosenIndexes> {
    let mut pythons = ["python3", "python"].iter().flat_map(|name| program::on_path(name, env));
    pythons.find_map(|python| {
        let config = ask_pip(&python, ["config", "list"])?;
        let main = pip_setting(&config, "index-url").or_else(|| default_of_pip(&python))?;
        Some(ChosenIndexes { main: Some(main), extra: words(pip_setting(&config, "extra-index-url").as_deref()) })
    })
}

fn ask_pip(python: &Path, arguments: [&str; 2]) -> Option<String> {
    // `-m` would look for `pip` in the working directory first.
    program::answer(Command::new(python).args(["-m", "pip"]).args(arguments).current_dir("/").env("COLUMNS", "999"))
}

/// Finds a key in the output of `pip config list`, whose lines look like `global.index-url='URL'`.
fn pip_setting(config: &str, key: &str) -> Option<String> {
    let value_in = |section| config.lines().find_map(|line| line.strip_prefix(&format!("{section}.{key}=")));
    let value = [":env:", "install", "global"].into_iter().find_map(value_in)?;
    Some(value.trim_matches(['\'', '"']).replace("\\n", " ").trim().to_owned())
}

/// pip shows its default index only in its help.
fn default_of_pip(python: &Path) -> Option<String> {
    let help = ask_pip(python, ["install", "--help"])?;
    let (_, description) = help.split_once("--index-url")?;
    let (_, rest) = description.split_once("(default ")?;
    Some(rest.split_once(')')?.0.trim().to_owned())
}

/// The proxies of uv's files. A variable takes precedence over them, and the HTTP client reads that itself.
fn proxies(layers: &[UvSettings], env: &Env) -> ConnectionSettings {
    let from_files = |variable: &str, of_layer: fn(&UvSettings) -> Option<String>| {
        if env.var(variable).is_some() || env.var(&variable.to_uppercase()).is_some() {
            return None;
        }
        layers.iter().find_map(of_layer)
    };
    ConnectionSettings {
        http_proxy: from_files("http_proxy", |layer| layer.http_proxy.clone()),
        https_proxy: from_files("https_proxy", |layer| layer.https_proxy.clone()),
        no_proxy: from_files("no_proxy", |layer| Some(layer.no_proxy.as_ref()?.join(","))),
        ..ConnectionSettings::default()
    }
}

/// uv runs the Python of any `.venv` above its working directory, which another user may have planted.
fn avoid_foreign_venv(uv: &mut Command, env: &Env) -> Result<()> {
    for dir in env.cwd.ancestors() {
        if let SettingsFile::OfAnotherUser { .. } = project::look(dir, ".venv", env)? {
            uv.current_dir("/");
        }
    }
    Ok(())
}

fn words(text: Option<&str>) -> Vec<String> {
    text.unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

/// Splits `[NAME=]URL`.
fn split_name(text: &str) -> (Option<&str>, &str) {
    match text.split_once('=') {
        Some((name, url)) if !name.contains('/') => (Some(name), url),
        _ => (None, text),
    }
}

/// Parses an index's address, and adds the login that uv's variables hold for an index of that name.
fn url_with_login(text: &str, layers: &[UvSettings], env: &Env) -> Result<Url> {
    let (name, address) = split_name(text);
    let address = address.trim_end_matches('/');
    let Some(mut url) = Url::parse(&format!("{address}/")).ok().filter(|url| matches!(url.scheme(), "https" | "http"))
    else {
        // The message leaves the value out, because it may hold a password.
        return Err(Code::BadSettings
            .because("an index in pip's or uv's settings is not an http or https URL")
            .hint("correct PIP_INDEX_URL or UV_DEFAULT_INDEX, or the index in pip.conf or uv.toml"));
    };

    let in_files =
        layers.iter().flat_map(|layer| &layer.index).filter(|index| index.url.trim_end_matches('/') == address);
    for name in name.into_iter().chain(in_files.filter_map(|index| index.name.as_deref())) {
        let name = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let user = env.var(&format!("UV_INDEX_{name}_USERNAME"));
        let password = env.var(&format!("UV_INDEX_{name}_PASSWORD"));
        if user.is_some() || password.is_some() {
            let encode =
                |text: Option<&str>| utf8_percent_encode(text.unwrap_or_default(), NON_ALPHANUMERIC).to_string();
            // These fail only for URLs that cannot hold a login.
            let _ = url.set_username(&encode(user));
            let _ = url.set_password(Some(&encode(password)));
            break;
        }
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `variables` are words of the form `NAME=VALUE`. The result is the indexes in the order in which they are asked.
    fn indexes(variables: &str, project: &str, user: &str) -> String {
        let pairs = variables.split_whitespace().filter_map(|word| word.split_once('='));
        let env = Env { vars: pairs.map(|(name, value)| (name.into(), value.into())).collect(), ..Env::default() };
        let layers = [project, user].map(|text| toml::from_str(text).unwrap());
        let chosen = choose_indexes(&layers, &env, None).unwrap();
        let all = chosen.extra.iter().chain(&chosen.main);
        all.map(|text| url_with_login(text, &layers, &env).unwrap().to_string()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn variables_go_before_the_project_and_the_project_before_the_user() {
        let main = "index-url = 'http://main'";
        let named = |url: &str, more: &str| format!("[[index]]\nname = 'our-own'\nurl = 'http://{url}'\n{more}");
        let cases = [
            ("PIP_INDEX_URL=http://pip", main, "", "http://pip/"),
            ("PIP_INDEX_URL=http://pip UV_DEFAULT_INDEX=http://uv/", "", "", "http://uv/"),
            (
                "PIP_INDEX_URL=http://a PIP_EXTRA_INDEX_URL=http://b UV_INDEX=http://c",
                "",
                "",
                "http://c/ http://b/ http://a/",
            ),
            ("", "index-url = 'http://project'", main, "http://project/"),
            ("", main, &named("default", "default = true"), "http://default/"),
            ("", &named("first", ""), main, "http://first/ http://main/"),
            ("", &named("explicit", "explicit = true"), main, "http://main/"),
            ("", &named("project", "default = true"), &named("hidden", ""), "http://project/"),
            ("UV_INDEX=our-own=http://variable", &named("hidden", ""), main, "http://variable/ http://main/"),
            ("UV_INDEX_OUR_OWN_PASSWORD=a@b", &named("x", "default = true"), "", "http://:a%40b@x/"),
        ];
        for (variables, project, user, expected) in cases {
            assert_eq!(indexes(variables, project, user), expected, "{variables:?}, {project:?}, {user:?}");
        }
    }

    #[test]
    fn pips_most_specific_section_wins() {
        let config = "global.index-url='http://global'\ninstall.index-url='http://install'\n\
                      global.extra-index-url='\\nhttp://a\\nhttp://b'";
        assert_eq!(pip_setting(config, "index-url").unwrap(), "http://install");
        assert_eq!(pip_setting(config, "extra-index-url").unwrap(), "http://a http://b");
    }
}
