//! Finds wheels by name, on the simple indexes that the user's settings choose.

mod page;
mod settings;
mod uv_files;
mod version_settings;

use std::{
    path::Path,
    process::Command,
    sync::{Arc, OnceLock},
    time::SystemTime,
};

pub use page::{IndexFile, ProjectPage, file_name};
use url::Url;

use self::{settings::IndexSettings, version_settings::PythonVersionSettings};
use super::{Memo, ReleaseCutoff};
use crate::{
    http::{Failure, FailureKind, Http, Request},
    model::{Code, Reporter, Result, WheelName},
};

pub struct PythonIndex<'a> {
    pub http: &'a Http<'a>,
    /// For warnings about the settings, which concern no one tool.
    reporter: Reporter<'a>,
    settings: Arc<OnceLock<Result<IndexSettings>>>,
    version_settings: Arc<OnceLock<PythonVersionSettings>>,
    /// The pages that have been read, by their address. An install reads each page once, and keeps none.
    pages: Option<Memo<Url, ProjectPage>>,
}

impl<'a> PythonIndex<'a> {
    pub fn new(http: &'a Http<'a>, reporter: Reporter<'a>) -> Self {
        Self { http, reporter, settings: Arc::default(), version_settings: Arc::default(), pages: None }
    }

    /// A client with the same settings, which reads each page only once.
    pub fn remembering_pages(&self) -> Self {
        Self {
            http: self.http,
            reporter: self.reporter,
            settings: self.settings.clone(),
            version_settings: self.version_settings.clone(),
            pages: Some(Memo::default()),
        }
    }

    /// The request for a project's file. Any index may serve it, because its digest decides whether it is right.
    pub fn locate(&self, project: &str, name: &str, reporter: Reporter) -> Result<Request, Failure> {
        let mut first_outage = None;
        let mut under_another_name = None;
        for index in self.settings()?.indexes() {
            let page = match self.page_on(index, project, reporter) {
                Ok(Some(page)) => page,
                Ok(None) => continue,
                Err(failure) if failure.error.code == Code::Unreachable => {
                    first_outage = first_outage.or(Some(failure));
                    continue;
                }
                Err(failure) => return Err(failure),
            };
            if let Some(file) = page.file_named(name)
                && let Some(request) = self.follow(&page, &file.url)?
            {
                return Ok(request);
            }
            // An override takes the wheel's name from the pinned version, whose tags may be in another order.
            if under_another_name.is_none()
                && let Some(file) = page.same_build_as(name)
            {
                under_another_name = self.follow(&page, &file.url)?;
            }
        }

        match (first_outage, under_another_name) {
            (Some(failure), _) => Err(failure),
            (None, Some(request)) => Ok(request),
            (None, None) => Err(Code::Unreachable
                .because(format!("the index has no {name}"))
                .hint("check that this version exists, and pip's or uv's index setting")
                .into()),
        }
    }

    /// The project's page on the first index that has it, which is where uv resolves it. An index that does not
    /// answer may have it too, so a later one, where anyone may publish, is not asked instead.
    pub fn project_page(&self, project: &str, reporter: Reporter) -> Result<Arc<ProjectPage>> {
        for index in self.settings()?.indexes() {
            if let Some(page) = self.page_on(index, project, reporter)? {
                return Ok(page);
            }
        }
        Err(Code::NoRelease
            .because(format!("the index has no package named {project}"))
            .hint("check the name, and pip's or uv's index setting"))
    }

    /// The request for a wheel's attestations. If the page gives no address, they are looked for beside `simple`.
    pub fn provenance(&self, wheel: &WheelName, reporter: Reporter) -> Result<Request> {
        let project = wheel.project();
        let page = self.project_page(&project, reporter)?;
        if let Some(link) = page.file_named(wheel.as_str()).and_then(|file| file.provenance.as_str())
            && let Some(request) = self.follow(&page, link)?
        {
            return Ok(request);
        }

        let mut request = page.request.clone();
        if let Ok(mut path) = request.url.path_segments_mut() {
            path.pop_if_empty().pop().pop();
            path.extend(["integrity", &project, wheel.version(), wheel.as_str(), "provenance"]);
        }
        Ok(request)
    }

    /// uv's own limit on how new a release of `project` may be.
    pub fn cutoff_for(&self, project: &pep508_rs::PackageName) -> Result<Option<ReleaseCutoff>> {
        Ok(self.version_settings()?.cutoff_for(project))
    }

    /// Sets up a run of `uv pip compile --no-config` with the user's settings. `cutoff` is hatpin's own.
    pub fn configure_uv(&self, uv: &mut Command, cutoff: Option<SystemTime>) -> Result<()> {
        self.version_settings()?.configure_uv(uv, cutoff);
        self.settings()?.configure_uv(uv, self.http.env)
    }

    /// Whether the settings are still to be loaded, and may have to ask uv for its default index.
    pub fn may_need_uv(&self) -> bool {
        self.settings.get().is_none() && !settings::is_index_in_variables(self.http.env)
    }

    /// Loads the settings with a uv that is not on PATH.
    pub fn load_settings_with(&self, uv: &Path) -> Result<()> {
        self.settings.get_or_init(|| IndexSettings::load(self.http.env, Some(uv), self.reporter));
        self.settings().map(drop)
    }

    fn settings(&self) -> Result<&IndexSettings> {
        let settings = self.settings.get_or_init(|| IndexSettings::load(self.http.env, None, self.reporter));
        settings.as_ref().map_err(Clone::clone)
    }

    /// Only the commands that choose versions need these, so only they warn about them.
    fn version_settings(&self) -> Result<&PythonVersionSettings> {
        let layers = &self.settings()?.layers;
        Ok(self.version_settings.get_or_init(|| {
            let settings = PythonVersionSettings::new(layers, self.http.env, SystemTime::now());
            for warning in &settings.warnings {
                self.reporter.warn(warning);
            }
            settings
        }))
    }

    /// Returns `None` if the index does not have the project.
    fn page_on(&self, index: &Url, project: &str, reporter: Reporter) -> Result<Option<Arc<ProjectPage>>, Failure> {
        let url =
            index.join(&format!("{project}/")).map_err(|error| Failure::new(FailureKind::Unusable, index, error))?;
        let page = match &self.pages {
            Some(pages) => pages.get_or_try(url.clone(), || self.read_page(&url, reporter)),
            None => self.read_page(&url, reporter).map(Arc::new),
        };
        match page {
            Ok(page) => Ok(Some(page)),
            Err(failure) if failure.status() == Some(404) => Ok(None),
            Err(failure) if matches!(failure.status(), Some(401 | 403)) => Err(failure
                .hint("give this index's login in its URL, in ~/.netrc, or in UV_INDEX_NAME_USERNAME and _PASSWORD")),
            Err(failure) => Err(failure),
        }
    }

    fn read_page(&self, url: &Url, reporter: Reporter) -> Result<ProjectPage, Failure> {
        let mut request = self.http.request(url)?;
        request.route = self.settings()?.route.clone();
        request.accept = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";
        let page = self.http.page(&request, reporter)?;
        ProjectPage::parse(request, page)
    }

    /// The request for a link on a page, or `None` if it does not lead to the web. The index's login goes along only
    /// to the index's own server.
    fn follow(&self, page: &ProjectPage, link: &str) -> Result<Option<Request>> {
        let Some(url) = page.url.join(link).ok().filter(|url| matches!(url.scheme(), "https" | "http")) else {
            return Ok(None);
        };
        let mut request = self.http.follow(&page.url, &url)?;
        request.route = page.request.route.clone();
        if request.credential.is_none() && request.url.origin() == page.request.url.origin() {
            request.credential = page.request.credential.clone();
        }
        Ok(Some(request))
    }
}
