//! Reads uv's settings files. uv itself is not asked, because it would obey another user's files too, and would not
//! tell the names of the indexes.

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
pub struct UvSettings {
    pub index: Vec<UvIndex>,
    pub index_url: Option<String>,
    pub extra_index_url: Vec<String>,
    pub system_certs: Option<bool>,
    /// The earlier name of `system-certs`.
    pub native_tls: Option<bool>,
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<Vec<String>>,
    pip: Option<Box<UvSettings>>,
    workspace: Workspace,
    /// All the other keys.
    #[serde(flatten)]
    pub other: toml::Table,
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

/// All the layers, the strongest first. Each `pip` table is a layer of its own, above all the files, since hatpin
/// resolves with `uv pip`.
pub fn layers(env: &Env, reporter: Reporter) -> Result<Vec<UvSettings>> {
    let mut files = read_files(env, reporter)?;
    let mut layers: Vec<_> = files.iter_mut().filter_map(|file| Some(*file.pip.take()?)).collect();
    layers.extend(files);
    Ok(layers)
}

fn read_files(env: &Env, reporter: Reporter) -> Result<Vec<UvSettings>> {
    if let Some(path) = env.var_os("UV_CONFIG_FILE") {
        let Some(layer) = read_uv_toml(Path::new(path), reporter)? else {
            return Err(Code::BadSettings.because("UV_CONFIG_FILE names no file").hint("correct it, or unset it"));
        };
        return Ok(vec![layer]);
    }
    let no_config = env.var("UV_NO_CONFIG").unwrap_or_default().to_lowercase();
    if matches!(no_config.as_str(), "1" | "true" | "yes" | "on") {
        return Ok(Vec::new());
    }

    let dir = |variable| env.var_os(variable).map(PathBuf::from);
    let user_dir = dir("APPDATA").or(dir("XDG_CONFIG_HOME")).or_else(|| Some(env.home()?.join(".config")));
    let shared_dirs = std::env::split_paths(env.var_os("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".as_ref()));
    let system_dirs = shared_dirs.chain([dir("PROGRAMDATA").unwrap_or("/etc".into())]);

    let files = [of_project(env, reporter)?, first_in(user_dir, reporter)?, first_in(system_dirs, reporter)?];
    Ok(files.into_iter().flatten().collect())
}

/// The `uv/uv.toml` of the first directory that has one.
fn first_in(dirs: impl IntoIterator<Item = PathBuf>, reporter: Reporter) -> Result<Option<UvSettings>> {
    for dir in dirs {
        if let Some(layer) = read_uv_toml(&dir.join("uv/uv.toml"), reporter)? {
            return Ok(Some(layer));
        }
    }
    Ok(None)
}

/// The nearest settings. In a member of a workspace, those of the workspace's root replace them.
fn of_project(env: &Env, reporter: Reporter) -> Result<Option<UvSettings>> {
    let mut chosen = None;
    let mut nearest_package = None;
    for dir in env.cwd.ancestors() {
        let is_package = project::has_settings(dir, "pyproject.toml", env, reporter)?;
        let in_pyproject = if is_package { read_pyproject(&dir.join("pyproject.toml"), reporter)? } else { None };
        let is_workspace_root = match (nearest_package, &in_pyproject) {
            (Some(package), Some(layer)) => layer.workspace.has_member(package, dir),
            _ => false,
        };
        if is_workspace_root || chosen.is_none() {
            let has_uv_toml = project::has_settings(dir, "uv.toml", env, reporter)?;
            chosen = if has_uv_toml { read_uv_toml(&dir.join("uv.toml"), reporter)? } else { in_pyproject };
        }

        if is_package && nearest_package.is_none() {
            nearest_package = Some(dir);
        } else if is_package && chosen.is_some() {
            // Only the next package above the nearest one can be its workspace.
            break;
        }
    }
    Ok(chosen)
}

impl Workspace {
    fn has_member(&self, package: &Path, root: &Path) -> bool {
        let is_named_in = |patterns: &[String]| project::is_member(package, root, patterns.iter().map(String::as_str));
        is_named_in(&self.members) && !is_named_in(&self.exclude)
    }
}

fn read_uv_toml(path: &Path, reporter: Reporter) -> Result<Option<UvSettings>> {
    match settings_file::read(path, reporter)? {
        Some(text) => Ok(Some(parse(&text, path)?)),
        None => Ok(None),
    }
}

fn read_pyproject(path: &Path, reporter: Reporter) -> Result<Option<UvSettings>> {
    #[derive(Deserialize)]
    struct PyprojectWithTools {
        tool: Option<ToolTables>,
    }
    #[derive(Deserialize)]
    struct ToolTables {
        uv: Option<UvSettings>,
    }

    let text = settings_file::read(path, reporter)?.unwrap_or_default();
    match parse::<PyprojectWithTools>(&text, path) {
        Ok(project) => Ok(project.tool.and_then(|tools| tools.uv)),
        // A broken file that says nothing to uv hides no index.
        Err(_) if !text.contains("tool.uv") => Ok(None),
        Err(error) => Err(error),
    }
}

/// An error leaves out the parser's message and the line's text, because they may hold a password.
fn parse<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
        Code::BadSettings
            .because(format!("{}:{}: this cannot be read as uv's settings", path.display(), line + 1))
            .hint("correct it; `uv pip list` says what is wrong")
    })
}
