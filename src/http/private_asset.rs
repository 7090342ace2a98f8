//! Requests to GitHub's API with the user's token, and through them the assets of private releases.

use reqwest::StatusCode;
use serde::Deserialize;
use url::Url;

use super::{
    Failure, FailureKind, Http, Request, bearer,
    github::{GithubHost, ReleaseAsset, enterprise_server},
};
use crate::model::{Code, Reporter, Result, redacted};

/// A release, as the API describes it.
#[derive(Deserialize)]
struct ListedRelease {
    assets: Vec<ListedAsset>,
}

#[derive(Deserialize)]
struct ListedAsset {
    id: u64,
    name: String,
}

impl Http<'_> {
    /// The name of the variable that holds the token, and the token. Returns `None` unless `url` belongs to the API
    /// that the token is for.
    pub fn github_token(&self, url: &Url) -> Option<(&'static str, &str)> {
        let api = GithubHost::Configured.api_url(self.env, &[]).ok()?;
        if api.origin() != url.origin() {
            return None;
        }
        ["GITHUB_TOKEN", "GH_TOKEN"].into_iter().find_map(|name| Some((name, self.env.var(name)?)))
    }

    /// A request to the API. It carries the token, unless `url` or its mirror belongs to another server.
    pub fn github_request(&self, url: &Url) -> Result<Request> {
        let mut request = self.request(url)?;
        request.accept = "application/vnd.github+json";
        if request.url.origin() == url.origin()
            && let Some((_, token)) = self.github_token(url)
        {
            request.credential = bearer(token);
        }
        Ok(request)
    }

    /// Whether `url` is on github.com, or on the Enterprise server that the variables name.
    pub fn is_on_github(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        if host == "github.com" {
            return true;
        }
        // A malformed variable is ignored here. It is reported when the API is used.
        let server = enterprise_server(self.env).ok().flatten();
        let api = GithubHost::Configured.api_url(self.env, &[]).ok();
        let mut configured_hosts = server.iter().chain(&api).filter_map(Url::host_str);
        configured_hosts
            .any(|configured| configured == host || (host.ends_with(".ghe.com") && configured == format!("api.{host}")))
    }

    /// The request that downloads a private asset, which GitHub serves only through its API. Returns `None` if `url` is
    /// not that of a release asset, or if there is no token for it.
    pub fn private_asset(&self, url: &Url, reporter: Reporter) -> Result<Option<Request>, Failure> {
        if !self.is_on_github(url) {
            return Ok(None);
        }
        let Some(wanted) = ReleaseAsset::from_url(url) else {
            return Ok(None);
        };
        let api_url = |collection, key: &str| {
            wanted.site.api_url(self.env, &["repos", &wanted.owner, &wanted.repo, "releases", collection, key])
        };
        let release_url = api_url("tags", &wanted.tag)?;
        let Some((variable, _)) = self.github_token(&release_url) else {
            return Ok(None);
        };

        let page = self.page(&self.github_request(&release_url)?, reporter).map_err(|failure| {
            failure.hint(format!("check that this version exists, and that {variable} is valid and may read it"))
        })?;
        let release: ListedRelease = serde_json::from_slice(&page.body)
            .map_err(|error| Failure::new(FailureKind::Unusable, &page.url, format!("not a release: {error}")))?;
        let Some(asset) = release.assets.iter().find(|asset| asset.name == wanted.name) else {
            let error = Code::Unreachable
                .because(format!("{}: the release has no such file", redacted(url)))
                .hint("check the file's name, and that this version has it");
            return Err(Failure::like(StatusCode::NOT_FOUND, error));
        };

        let mut request = self.github_request(&api_url("assets", &asset.id.to_string())?)?;
        request.accept = "application/octet-stream";
        Ok(Some(request))
    }
}
