//! Builds a wheel from a source archive that the manifest names, using only the locked build tools.

use std::path::{Path, PathBuf};

use fs_err as fs;
use serde::Deserialize;

use super::{bare_python, download_wheels, layout};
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
    /// Holds everything that the build makes.
    dir: PathBuf,
    /// The directory with the project's `pyproject.toml` or `setup.py`.
    root: PathBuf,
}

/// The `build-system` table of PEP 517. The defaults suit a project that has only a `setup.py`.
#[derive(Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct BuildSystem {
    pub requires: Vec<String>,
    build_backend: String,
    backend_path: Vec<String>,
}

impl Default for BuildSystem {
    fn default() -> Self {
        Self {
            requires: vec!["setuptools>=70.1".into()],
            build_backend: "setuptools.build_meta:__legacy__".into(),
            backend_path: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
struct Pyproject {
    #[serde(default, rename = "build-system")]
    system: BuildSystem,
}

impl SourceProject {
    /// Downloads and unpacks the archive in the new directory `dir`.
    pub fn unpack(download: &Download, dir: &Path, acquirer: &Acquirer, reporter: Reporter) -> Result<Self> {
        let source = download.source.clone();
        let unusable = |why: String| Code::BadArchive.because(format!("{source}: {why}")).hint("name another release");

        let without_commands = Layout { bin: Some(Commands::new()), ..Layout::default() };
        let name = "source".parse().map_err(unusable)?;
        let unpacked = dir.join("source");
        files::create_dir(dir)?;
        let acquired = acquirer.acquire(&[download], reporter, &mut |_, bytes| {
            files::remove(&unpacked)?;
            archive::unpack(bytes, &unpacked, &without_commands, &name)
        })?;
        let tree = acquired.value.finish(&without_commands, &name)?.tree;

        let marker = tree.keys().find(|path| path.file_name() == "PKG-INFO" && path.as_str().matches('/').count() == 1);
        let marker = marker.ok_or_else(|| unusable("it has no PKG-INFO".to_owned()))?;
        let root = unpacked.join(marker.parent());

        let text = files::if_present(fs::read_to_string(root.join("pyproject.toml")))?.unwrap_or_default();
        let Pyproject { system } =
            toml::from_str(&text).map_err(|error| unusable(format!("pyproject.toml: {}", error.message())))?;
        Ok(Self { source, sha256: acquired.sha256, system, dir: dir.to_owned(), root })
    }

    /// Returns the path of the wheel.
    pub fn build(
        &self,
        (python, series): (&Path, PythonSeries),
        tools: &[LockedPackage],
        acquirer: &Acquirer,
        reporter: Reporter,
    ) -> Result<PathBuf> {
        const HINT: &str = "a build gets no network, no compiler and no other program; ask its publisher for a wheel";
        // 1980, the earliest time that a zip can hold.
        const SOURCE_DATE_EPOCH: &str = "315532800";

        let Self { source, system, dir, root, .. } = self;
        let tools: Vec<_> = tools.iter().collect();
        let downloaded = download_wheels(&tools, dir, acquirer, reporter)?;
        let wheels: Vec<_> = downloaded.into_iter().map(|wheel| wheel.value).collect();
        let tools = layout::install(series, &wheels, &dir.join("tools"))?;
        let output = dir.join("wheel");
        files::create_dir(&output)?;

        reporter.step(format!("building {source}"));
        let mut command = bare_python(python, acquirer.http.env);
        command.args(["-I", "-S", "-B", "-c", include_str!("build.py")]).args([&tools.site_packages, &output]);
        command.arg(&system.build_backend).args(&system.backend_path);
        command.current_dir(root).env("HOME", dir).env("TMPDIR", dir).env("SOURCE_DATE_EPOCH", SOURCE_DATE_EPOCH);
        program::run(&format!("the build of {source}"), &mut command, HINT)?;

        // A compiler's output differs from one machine to the next, so only pure Python is accepted.
        let is_pure = |name: &String| name.parse::<WheelName>().is_ok() && name.ends_with("-none-any.whl");
        match files::names_in(&output)?.into_iter().find(is_pure) {
            Some(name) => Ok(output.join(name)),
            None => {
                Err(Code::PackageManagerFailed.because(format!("{source} does not build to a pure wheel")).hint(HINT))
            }
        }
    }
}
