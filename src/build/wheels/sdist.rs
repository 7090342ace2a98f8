//! Builds a wheel from a source archive that the manifest names, with locked tools and nothing else.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use fs_err as fs;
use serde::Deserialize;

use super::{layout, save};
use crate::{
    acquire::Acquirer,
    archive,
    model::{Code, Commands, Digest, Download, Layout, PythonSeries, Reporter, Result, Source, WheelName},
    plan::LockedPackage,
    sys::{files, program},
};

/// An unpacked source archive.
pub struct SourceProject {
    source: Source,
    pub sha256: Digest,
    pub system: BuildSystem,
    dir: PathBuf,
    root: PathBuf,
}

/// PEP 517's table, whose defaults are those of a bare `setup.py`.
#[derive(Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct BuildSystem {
    pub requires: Vec<String>,
    build_backend: String,
    backend_path: Vec<String>,
}

impl Default for BuildSystem {
    fn default() -> Self {
        let (requires, build_backend) = (vec!["setuptools>=70.1".into()], "setuptools.build_meta:__legacy__".into());
        Self { requires, build_backend, backend_path: Vec::new() }
    }
}

impl SourceProject {
    /// `dir` is created, and takes all that the build makes.
    pub fn unpack(download: &Download, dir: &Path, acquirer: &Acquirer, reporter: Reporter) -> Result<Self> {
        #[derive(Deserialize)]
        struct Pyproject {
            #[serde(default, rename = "build-system")]
            system: BuildSystem,
        }

        let source = download.source.clone();
        let unusable = |why: String| Code::BadArchive.because(format!("{source}: {why}")).hint("name another release");
        let (whole, name) =
            (Layout { bin: Some(Commands::new()), ..Layout::default() }, "source".parse().map_err(unusable)?);
        let unpacked = dir.join("source");
        files::create_dir(dir)?;
        let acquired = acquirer.acquire(&[download], reporter, &mut |_, bytes| {
            files::remove(&unpacked)?;
            archive::unpack(bytes, &unpacked, &whole, &name)
        })?;
        let tree = acquired.value.finish(&whole, &name)?.tree;
        let marker = tree.keys().find(|path| path.file_name() == "PKG-INFO" && path.as_str().matches('/').count() == 1);
        let root = unpacked.join(marker.ok_or_else(|| unusable("it has no PKG-INFO".to_owned()))?.parent());
        let text = files::if_present(fs::read_to_string(root.join("pyproject.toml")))?.unwrap_or_default();
        let Pyproject { system } =
            toml::from_str(&text).map_err(|error| unusable(format!("pyproject.toml: {}", error.message())))?;
        Ok(Self { source, sha256: acquired.sha256, system, dir: dir.to_owned(), root })
    }

    /// Returns the wheel.
    pub fn build(
        &self,
        (python, series): (&Path, PythonSeries),
        tools: &[LockedPackage],
        acquirer: &Acquirer,
        reporter: Reporter,
    ) -> Result<PathBuf> {
        let Self { source, system, dir, root, .. } = self;
        let (wheels, _) = save(&Vec::from_iter(tools), dir, acquirer, reporter)?;
        let (site, _) = layout::install(series, &wheels, &dir.join("tools"))?;
        let out = dir.join("wheel");
        files::create_dir(&out)?;

        reporter.step(format!("building {source}"));
        let mut command = Command::new(python);
        command.args(["-I", "-S", "-B", "-c", include_str!("build.py")]).args([&site, &out]);
        command.arg(&system.build_backend).args(&system.backend_path);
        command.current_dir(root).env_clear().env("HOME", dir).env("TMPDIR", dir).env("SOURCE_DATE_EPOCH", "315532800");
        command.envs(
            ["LD_LIBRARY_PATH", "SYSTEMROOT"].iter().filter_map(|name| Some((name, acquirer.http.env.var_os(name)?))),
        );
        let hint = "a build gets no network, no compiler and no other program; ask its publisher for a wheel";
        program::run(&format!("the build of {source}"), &mut command, hint)?;

        // What a compiler makes differs from one machine to the next.
        let is_pure = |name: &String| name.parse::<WheelName>().is_ok() && name.ends_with("-none-any.whl");
        files::names_in(&out)?.into_iter().find(is_pure).map(|name| out.join(name)).ok_or_else(|| {
            Code::PackageManagerFailed.because(format!("{source} does not build to a pure wheel")).hint(hint)
        })
    }
}
