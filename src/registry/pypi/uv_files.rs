//! What uv's files say about indexes and the way to them. They are read here because uv, if it were
//! asked, would heed a stranger's too, and would not tell the names of the indexes.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{
    http::settings_file,
    model::{Code, Env, Reporter, Result},
    registry::project,
};

/// A `uv.toml`, or the table `tool.uv` of a `pyproject.toml`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Layer {
    pub index: Vec<UvIndex>,
    pub index_url: Option<String>,
    pub extra_index_url: Vec<String>,
    pub system_certs: Option<bool>,
    /// The earlier name of `system-certs`.
    pub native_tls: Option<bool>,
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<Vec<String>>,
    pip: Option<Box<Layer>>,
    workspace: Workspace,
}

#[derive(Deserialize)]
pub struct UvIndex {
    pub name: Option<String>,
    pub url: String,
    #[serde(default)]
    pub default: bool,
    #[serde(default)]
    pub explicit: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Workspace {
    members: Vec<String>,
    exclude: Vec<String>,
}

/// The strongest first. A table `pip` is a layer of its own, since hatpin resolves with `uv pip`.
pub fn layers(env: &Env, reporter: Reporter) -> Result<Vec<Layer>> {
    let read = |path: PathBuf| read_uv_toml(&path, reporter);
    let is_off = env.var("UV_NO_CONFIG").is_some_and(|it| ["1", "true", "yes", "on"].contains(&&*it.to_lowercase()));
    let files = match env.var_os("UV_CONFIG_FILE") {
        Some(path) => vec![Some(read(path.into())?.ok_or_else(|| {
            Code::BadSettings.because("UV_CONFIG_FILE names no file").hint("correct it, or unset it")
        })?)],
        None if is_off => Vec::new(),
        None => {
            let dir = |name| env.var_os(name).map(PathBuf::from);
            let user = dir("APPDATA").or(dir("XDG_CONFIG_HOME")).or_else(|| Some(env.home()?.join(".config")));
            let shared = std::env::split_paths(env.var_os("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".as_ref()));
            let mut system = shared.chain([dir("PROGRAMDATA").unwrap_or("/etc".into())]);
            let in_dir = |dir: PathBuf| read(dir.join("uv/uv.toml")).transpose();
            vec![of_project(env, reporter)?, user.and_then(in_dir).transpose()?, system.find_map(in_dir).transpose()?]
        }
    };
    let mut files: Vec<_> = files.into_iter().flatten().collect();
    let for_pip: Vec<_> = files.iter_mut().filter_map(|file| Some(*file.pip.take()?)).collect();
    Ok(for_pip.into_iter().chain(files).collect())
}

/// The nearest settings, or in a member of a workspace, the workspace's.
fn of_project(env: &Env, reporter: Reporter) -> Result<Option<Layer>> {
    let (mut chosen, mut package) = (None, None);
    for dir in env.cwd.ancestors() {
        let is_package = project::has_settings(dir, "pyproject.toml", env, reporter)?;
        let table = if is_package { read_pyproject(&dir.join("pyproject.toml"), reporter)? } else { None };
        let is_root = package.zip(table.as_ref()).is_some_and(|(package, Layer { workspace, .. })| {
            let names = |patterns: &[String]| project::is_member(package, dir, patterns.iter().map(String::as_str));
            names(&workspace.members) && !names(&workspace.exclude)
        });
        if is_root || chosen.is_none() {
            let has_own_file = project::has_settings(dir, "uv.toml", env, reporter)?;
            chosen = if has_own_file { read_uv_toml(&dir.join("uv.toml"), reporter)? } else { table };
        }
        if chosen.is_some() && is_package && package.is_some() {
            break;
        }
        package = package.or(is_package.then_some(dir));
    }
    Ok(chosen)
}

fn read_uv_toml(path: &Path, reporter: Reporter) -> Result<Option<Layer>> {
    settings_file::read(path, reporter)?.map(|text| parse(&text, path)).transpose()
}

fn read_pyproject(path: &Path, reporter: Reporter) -> Result<Option<Layer>> {
    #[derive(Deserialize)]
    struct PyprojectWithTools {
        tool: Option<ToolTables>,
    }
    #[derive(Deserialize)]
    struct ToolTables {
        uv: Option<Layer>,
    }

    let text = settings_file::read(path, reporter)?.unwrap_or_default();
    match parse::<PyprojectWithTools>(&text, path) {
        Ok(project) => Ok(project.tool.and_then(|tools| tools.uv)),
        // One that is broken, but says nothing to uv, hides no index.
        Err(_) if !text.contains("tool.uv") => Ok(None),
        Err(error) => Err(error),
    }
}

/// The parser's message and the line are left out because they may hold a password.
fn parse<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
        Code::BadSettings
            .because(format!("{}:{}: this cannot be read as uv's settings", path.display(), line + 1))
            .hint("correct it; `uv pip list` says what is wrong")
    })
}
