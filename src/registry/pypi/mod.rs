//! Wheels by name, from the simple indexes that the user's settings choose.

mod settings;
mod uv_files;

use std::{process::Command, sync::OnceLock};

use percent_encoding::percent_decode_str;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use self::settings::IndexSettings;
use crate::{
    http::{Failure, FailureKind, Http, Page, Request},
    model::{Code, Digest, Env, Reporter, Result, WheelName},
    registry::project::{self, SettingsFile},
};

pub struct PythonIndex<'a> {
    pub http: &'a Http<'a>,
    /// For what is said about the settings, which concerns no one tool.
    reporter: Reporter<'a>,
    settings: OnceLock<Result<IndexSettings>>,
}

/// A project's page on one index.
struct ProjectPage {
    asked: Request,
    /// After redirects.
    page: Url,
    files: Vec<IndexFile>,
}

/// A file on a project's page.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct IndexFile {
    pub filename: String,
    url: String,
    #[serde(default)]
    hashes: Value,
    /// True, or the reason.
    #[serde(default)]
    yanked: Value,
    /// Only JSON pages have it.
    pub upload_time: Option<String>,
    #[serde(default)]
    pub size: Value,
}

impl IndexFile {
    pub fn sha256(&self) -> Option<Digest> {
        self.hashes["sha256"].as_str().or(self.url.split_once("#sha256=").map(|(_, hex)| hex))?.parse().ok()
    }

    /// The reason, which is empty if none is given.
    pub fn yanking(&self) -> Option<&str> {
        self.yanked.as_str().or((self.yanked == true).then_some(""))
    }
}

impl<'a> PythonIndex<'a> {
    pub fn new(http: &'a Http<'a>, reporter: Reporter<'a>) -> Self {
        Self { http, reporter, settings: OnceLock::new() }
    }

    /// Any index may serve it, because the lock's digest decides whether it is the right file.
    pub fn locate(&self, project: &str, name: &str, reporter: Reporter) -> Result<Request, Failure> {
        let mut failed = None;
        for index in self.settings()?.indexes() {
            match self.listing(index, project, reporter) {
                Ok(Some(ProjectPage { asked, page, files })) => {
                    let file = files.iter().find(|file| file.filename == name);
                    let url = file.and_then(|file| page.join(&file.url).ok());
                    if let Some(url) = url.filter(|url| matches!(url.scheme(), "https" | "http")) {
                        let mut request = Request { route: asked.route, ..self.http.follow(&page, &url)? };
                        if request.url.origin() == asked.url.origin() {
                            request.credential = request.credential.or(asked.credential);
                        }
                        return Ok(request);
                    }
                }
                Ok(None) => {}
                Err(failure) if failure.error.code == Code::Unreachable => failed = failed.or(Some(failure)),
                Err(failure) => return Err(failure),
            }
        }
        Err(failed.unwrap_or_else(|| {
            Code::Unreachable
                .because(format!("the index has no {name}"))
                .hint("check that this version exists, and pip's or uv's index setting")
                .into()
        }))
    }

    pub fn files(&self, project: &str, reporter: Reporter) -> Result<Vec<IndexFile>> {
        Ok(self.first_listing(project, reporter)?.files)
    }

    /// The wheel's attestations, which an index keeps beside its `simple`.
    pub fn provenance(&self, wheel: &WheelName, reporter: Reporter) -> Result<Request> {
        let mut request = self.first_listing(&wheel.project(), reporter)?.asked;
        if let Ok(mut path) = request.url.path_segments_mut() {
            let file = ["integrity", &wheel.project(), wheel.version(), wheel.as_str(), "provenance"];
            path.pop_if_empty().pop().pop().extend(file);
        }
        Ok(request)
    }

    /// On the first index that has the project, which is where uv resolves it. One that does not
    /// answer may have it, so a later one, where anyone may publish, is not asked instead.
    fn first_listing(&self, project: &str, reporter: Reporter) -> Result<ProjectPage> {
        for index in self.settings()?.indexes() {
            if let Some(listing) = self.listing(index, project, reporter)? {
                return Ok(listing);
            }
        }
        Err(Code::NoRelease
            .because(format!("the index has no package named {project}"))
            .hint("check the name, and pip's or uv's index setting"))
    }

    /// Has a run of uv that reads no file of settings resolve from these indexes.
    pub fn configure_uv(&self, uv: &mut Command) -> Result<()> {
        for name in ["UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_CONFIG_FILE"] {
            uv.env_remove(name);
        }
        let IndexSettings { main, extra, route, system_certs } = self.settings()?;
        let extra: Vec<_> = extra.iter().map(Url::as_str).collect();
        uv.env("UV_DEFAULT_INDEX", main.as_str()).env("UV_INDEX", extra.join(" "));
        let proxies =
            [("HTTP_PROXY", &route.http_proxy), ("HTTPS_PROXY", &route.https_proxy), ("NO_PROXY", &route.no_proxy)];
        uv.envs(proxies.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
        // An older uv knows only the second.
        let switches = ["UV_SYSTEM_CERTS", "UV_NATIVE_TLS"];
        if *system_certs && switches.iter().all(|name| self.http.env.var(name).is_none()) {
            uv.envs(switches.map(|name| (name, "true")));
        }
        keep_from_strangers(uv, self.http.env)
    }

    fn settings(&self) -> Result<&IndexSettings> {
        self.settings.get_or_init(|| IndexSettings::load(self.http.env, self.reporter)).as_ref().map_err(Clone::clone)
    }

    /// `None` if the index does not have the project.
    fn listing(&self, index: &Url, project: &str, reporter: Reporter) -> Result<Option<ProjectPage>, Failure> {
        let url =
            index.join(&format!("{project}/")).map_err(|error| Failure::new(FailureKind::Unusable, index, error))?;
        let mut asked = Request { route: self.settings()?.route.clone(), ..self.http.request(&url)? };
        asked.accept = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";
        match self.http.page(&asked, reporter) {
            Ok(page) => Ok(Some(ProjectPage { asked, files: files_on(&page)?, page: page.url })),
            Err(failure) if failure.status() == Some(404) => Ok(None),
            Err(failure) if matches!(failure.status(), Some(401 | 403)) => Err(failure
                .hint("give this index's login in its URL, in ~/.netrc, or in UV_INDEX_NAME_USERNAME and _PASSWORD")),
            Err(failure) => Err(failure),
        }
    }
}

/// uv runs the Python of any `.venv` above its working directory.
fn keep_from_strangers(uv: &mut Command, env: &Env) -> Result<()> {
    for dir in env.cwd.ancestors() {
        if let SettingsFile::OfAnotherUser(_) = project::look(dir, ".venv", env)? {
            uv.current_dir("/");
        }
    }
    Ok(())
}

fn files_on(page: &Page) -> Result<Vec<IndexFile>, Failure> {
    #[derive(Deserialize)]
    struct JsonPage {
        files: Vec<IndexFile>,
    }

    let unusable = |why: String| Failure::new(FailureKind::Unusable, &page.url, format!("not a package index: {why}"));
    if page.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).is_some_and(|kind| kind.contains("json")) {
        let project: JsonPage = serde_json::from_slice(&page.body).map_err(|error| unusable(error.to_string()))?;
        return Ok(project.files);
    }
    let html = String::from_utf8_lossy(&page.body);
    let document = tl::parse(&html, tl::ParserOptions::default()).map_err(|error| unusable(error.to_string()))?;
    let anchors = document.nodes().iter().filter_map(tl::Node::as_tag);
    let listed = |anchor: &tl::HTMLTag| {
        let url = html_escape::decode_html_entities(&anchor.attributes().get("href")??.as_utf8_str()).into_owned();
        let yanked = anchor.attributes().contains("data-yanked").into();
        Some(IndexFile {
            filename: file_name(&url),
            url,
            hashes: Value::Null,
            yanked,
            upload_time: None,
            size: Value::Null,
        })
    };
    Ok(anchors.filter(|tag| tag.name().as_bytes().eq_ignore_ascii_case(b"a")).filter_map(listed).collect())
}

pub fn file_name(url: &str) -> String {
    let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    percent_decode_str(name.unwrap_or_default()).decode_utf8_lossy().into_owned()
}
