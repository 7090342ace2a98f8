//! Packages by name, from the registry that the user's npm settings choose. Needs no Node.

mod npmrc;
mod settings;
mod values;
mod version_settings;

use std::{collections::HashMap, io::Write, path::Path, process::Command, sync::OnceLock, time::SystemTime};

use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use self::{settings::NpmSettings, version_settings::NpmVersionSettings};
use super::cutoff::{ReleaseCutoff, earliest_as_text};
use crate::{
    http::{Failure, FailureKind, Http, Request},
    model::{Code, PackageName, Reporter, Result, Version},
};

pub struct Npm<'a> {
    pub http: &'a Http<'a>,
    /// For warnings about the settings, which concern no one tool.
    reporter: Reporter<'a>,
    settings: OnceLock<Result<NpmSettings>>,
    version_settings: OnceLock<NpmVersionSettings>,
}

/// Which form of a package's metadata to ask for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MetadataForm {
    Short,
    /// Adds publish times and `libc`, and can be tens of megabytes.
    Full,
}

impl<'a> Npm<'a> {
    pub fn new(http: &'a Http<'a>, reporter: Reporter<'a>) -> Self {
        Self { http, reporter, settings: OnceLock::new(), version_settings: OnceLock::new() }
    }

    /// The tarball at the path where nearly every registry keeps it.
    pub fn usual_tarball(&self, package: &PackageName, version: &Version) -> Result<Request> {
        self.at_registry(package, &format!("{package}/-/{}-{version}.tgz", package.unscoped()))
    }

    /// The tarball at the address that the registry's metadata gives.
    pub fn listed_tarball(
        &self,
        package: &PackageName,
        version: &Version,
        reporter: Reporter,
    ) -> Result<Request, Failure> {
        #[derive(Deserialize)]
        struct TarballListing {
            #[serde(default)]
            versions: HashMap<String, TarballVersion>,
        }
        #[derive(Deserialize)]
        struct TarballVersion {
            dist: Dist,
        }
        #[derive(Deserialize)]
        struct Dist {
            tarball: String,
        }

        let listing: TarballListing = self.metadata(package, MetadataForm::Short, reporter)?;
        let address = listing.versions.get(version.as_str()).and_then(|release| Url::parse(&release.dist.tarball).ok());
        let url = address.filter(|url| matches!(url.scheme(), "https" | "http")).ok_or_else(|| {
            let error = Code::Unreachable
                .because(format!("the registry has no {package}@{version}"))
                .hint("check that this version exists, and npm's `registry` setting");
            Failure::like(StatusCode::NOT_FOUND, error)
        })?;
        Ok(self.request(package, &self.settings()?.tarball_url(url, package))?)
    }

    pub fn metadata<T: DeserializeOwned>(
        &self,
        package: &PackageName,
        form: MetadataForm,
        reporter: Reporter,
    ) -> Result<T, Failure> {
        let mut request = self.at_registry(package, &package.as_str().replace('/', "%2f"))?;
        request.accept = match form {
            MetadataForm::Short => "application/vnd.npm.install-v1+json, application/json;q=0.8",
            MetadataForm::Full => "application/json",
        };
        match (self.http.page(&request, reporter), form) {
            (Ok(page), _) => serde_json::from_slice(&page.body)
                .map_err(|error| Failure::new(FailureKind::Unusable, &page.url, format!("not npm metadata: {error}"))),
            // Some registries have only the full form.
            (Err(failure), MetadataForm::Short) if failure.status() == Some(404) => {
                self.metadata(package, MetadataForm::Full, reporter)
            }
            (Err(failure), _) if failure.status() == Some(404) => {
                Err(failure.hint(format!("check the name {package}, and npm's `registry` setting")))
            }
            (Err(failure), _) => Err(failure),
        }
    }

    pub fn attestations(&self, package: &PackageName, version: &Version) -> Result<Request> {
        self.at_registry(package, &format!("-/npm/v1/attestations/{}@{version}", package.as_str().replace('/', "%2f")))
    }

    /// npm's own limit on how new a release of `package` may be.
    pub fn cutoff_for(&self, package: &PackageName) -> Result<Option<ReleaseCutoff>> {
        Ok(self.version_settings()?.cutoff_for(package))
    }

    /// Sets up a run of npm in the throwaway directory `project` with the user's settings. `cutoff` is hatpin's own.
    pub fn configure_npm(&self, npm: &mut Command, project: &Path, cutoff: Option<SystemTime>) -> Result<()> {
        let NpmSettings { project_npmrc, cafile, .. } = self.settings()?;
        // It may hold a token, and a temporary file can be read only by its owner.
        let mut copy = tempfile::NamedTempFile::new_in(project)?;
        copy.write_all(project_npmrc.as_bytes())?;
        copy.persist(project.join(".npmrc")).map_err(|failure| failure.error)?;

        // npm would otherwise look for a workspace above, in a directory that all users share.
        npm.current_dir(project).arg("--workspaces=false");
        // The setting may be relative to hatpin's working directory.
        if let Some(cafile) = cafile {
            npm.arg("--cafile").arg(cafile);
        }
        // The flag overrides npm's own settings, so it must not be later than they are.
        if let Some(time) = earliest_as_text(cutoff, self.version_settings()?.cutoff.as_ref()) {
            npm.arg(format!("--before={time}"));
        }
        Ok(())
    }

    /// Only the commands that choose versions need these, so only they warn about them.
    fn version_settings(&self) -> Result<&NpmVersionSettings> {
        let values = &self.settings()?.values;
        Ok(self.version_settings.get_or_init(|| {
            let settings = NpmVersionSettings::new(values, SystemTime::now());
            for warning in &settings.warnings {
                self.reporter.warn(warning);
            }
            settings
        }))
    }

    fn at_registry(&self, package: &PackageName, path: &str) -> Result<Request> {
        let url = self.settings()?.registry(package).join(path).map_err(|error| settings::bad_registry(&error))?;
        self.request(package, &url)
    }

    fn request(&self, package: &PackageName, url: &Url) -> Result<Request> {
        let settings = self.settings()?;
        let registry = self.http.request(settings.registry(package))?;
        let mut request = self.http.follow(&registry.url, url)?;
        // Looked up after the mirror has applied, so that a mirror never gets the registry's token.
        request.credential = request.credential.or(settings.credential(&request.url, package));
        if request.url.origin() == url.origin() {
            request.route = settings.route.clone();
        }
        Ok(request)
    }

    fn settings(&self) -> Result<&NpmSettings> {
        self.settings.get_or_init(|| NpmSettings::load(self.http.env, self.reporter)).as_ref().map_err(Clone::clone)
    }
}
