//! Wheels by name, from the simple indexes that the user's settings choose.

mod releases;
mod settings;

use std::{process::Command, sync::OnceLock};

use percent_encoding::percent_decode_str;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

pub use releases::releases;

use self::settings::Settings;
use crate::{
    http::{Cause, Failure, Http, Page, Request},
    model::{Code, Reporter, Result, WheelName},
};

pub struct Index<'a> {
    pub http: &'a Http<'a>,
    settings: OnceLock<Result<Settings>>,
}

/// A file on a project's page.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Listed {
    pub filename: String,
    url: String,
    /// True, or the reason.
    #[serde(default)]
    yanked: Value,
    /// Only JSON pages have it.
    pub upload_time: Option<String>,
}

impl Listed {
    pub fn is_yanked(&self) -> bool {
        !matches!(self.yanked, Value::Null | Value::Bool(false))
    }
}

impl<'a> Index<'a> {
    pub fn new(http: &'a Http<'a>) -> Self {
        Self { http, settings: OnceLock::new() }
    }

    /// Any index may serve it, because the lock's digest decides whether it is the right file.
    pub fn locate(&self, wheel: &WheelName, reporter: Reporter) -> Result<Request, Failure> {
        let found = self.search(&wheel.project(), reporter, |asked, page, files| {
            let url = page.join(&files.iter().find(|file| file.filename == wheel.as_str())?.url).ok();
            Some((asked, url.filter(|url| matches!(url.scheme(), "https" | "http"))?))
        })?;
        let (asked, url) = found.ok_or_else(|| {
            Code::Unreachable
                .because(format!("the index has no {wheel}"))
                .hint("check that this version exists, and pip's or uv's index setting")
        })?;
        let mut request = self.http.request(&url)?;
        if request.url.origin() == asked.url.origin() {
            request.credential = request.credential.or(asked.credential);
        }
        Ok(request)
    }

    /// The files on the first index that has the project, which is where uv resolves it.
    pub fn files(&self, project: &str, reporter: Reporter) -> Result<Vec<Listed>> {
        self.search(project, reporter, |_, _, files| Some(files))?.ok_or_else(|| {
            Code::NoRelease
                .because(format!("the index has no package named {project}"))
                .hint("check the name, and pip's or uv's index setting")
        })
    }

    /// Has a run of uv resolve from these indexes.
    pub fn configure_uv(&self, uv: &mut Command) -> Result<()> {
        for name in ["UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"] {
            uv.env_remove(name);
        }
        let Settings { main, extra } = self.settings()?;
        let extra: Vec<_> = extra.iter().map(Url::as_str).collect();
        uv.env("UV_DEFAULT_INDEX", main.as_str()).env("UV_INDEX", extra.join(" "));
        Ok(())
    }

    fn settings(&self) -> Result<&Settings> {
        self.settings.get_or_init(|| Settings::load(self.http.env)).as_ref().map_err(Clone::clone)
    }

    /// Gives `pick` the request, the final address and the files of each index's page, until it picks.
    fn search<T>(
        &self,
        project: &str,
        reporter: Reporter,
        pick: impl Fn(Request, &Url, Vec<Listed>) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let Settings { main, extra } = self.settings()?;
        let mut unreachable = None;
        for url in extra.iter().chain([main]).filter_map(|index| index.join(&format!("{project}/")).ok()) {
            let mut request = self.http.request(&url)?;
            request.accept = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";
            match self.http.page(&request, reporter).and_then(|page| Ok((files_on(&page)?, page.url))) {
                Ok((files, url)) => {
                    if let Some(picked) = pick(request, &url, files) {
                        return Ok(Some(picked));
                    }
                }
                Err(failure) if failure.status() == Some(404) => {}
                Err(failure) => unreachable = Some(failure),
            }
        }
        unreachable.map_or(Ok(None), Err)
    }
}

fn files_on(page: &Page) -> Result<Vec<Listed>, Failure> {
    #[derive(Deserialize)]
    struct Project {
        files: Vec<Listed>,
    }

    let unusable = |why: String| Failure::new(Cause::Unusable, &page.url, format!("not a package index: {why}"));
    if page.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).is_some_and(|kind| kind.contains("json")) {
        let project: Project = serde_json::from_slice(&page.body).map_err(|error| unusable(error.to_string()))?;
        return Ok(project.files);
    }
    let html = String::from_utf8_lossy(&page.body);
    let document = tl::parse(&html, tl::ParserOptions::default()).map_err(|error| unusable(error.to_string()))?;
    let anchors = document.nodes().iter().filter_map(tl::Node::as_tag);
    let listed = |anchor: &tl::HTMLTag| {
        let url = html_escape::decode_html_entities(&anchor.attributes().get("href")??.as_utf8_str()).into_owned();
        let yanked = anchor.attributes().contains("data-yanked").into();
        Some(Listed { filename: file_name(&url), url, yanked, upload_time: None })
    };
    Ok(anchors.filter(|tag| tag.name().as_bytes().eq_ignore_ascii_case(b"a")).filter_map(listed).collect())
}

pub fn file_name(url: &str) -> String {
    let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    percent_decode_str(name.unwrap_or_default()).decode_utf8_lossy().into_owned()
}
