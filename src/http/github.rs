//! GitHub's addresses and token, and the way to an asset of a private release.

use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use serde::Deserialize;
use url::Url;

use super::{Failure, FailureKind, Http, Request, bearer};
use crate::model::{Code, Env, Reporter, Result, redacted};

/// The parts of `/OWNER/REPO/releases/download/TAG/NAME`, decoded.
pub struct ReleaseAsset {
    pub site: GithubHost,
    pub owner: String,
    pub repo: String,
    pub tag: String,
    pub name: String,
}

impl ReleaseAsset {
    pub fn from_url(url: &Url) -> Option<Self> {
        let segments = url.path_segments()?.map(|segment| percent_decode_str(segment).decode_utf8_lossy());
        let segments: Vec<_> = segments.map(String::from).collect();
        match &segments[..] {
            [owner, repo, releases, download, tag @ .., name]
                if releases == "releases" && download == "download" && !tag.is_empty() =>
            {
                Some(Self {
                    site: GithubHost::of(url),
                    owner: owner.clone(),
                    repo: repo.clone(),
                    tag: tag.join("/"),
                    name: name.clone(),
                })
            }
            _ => None,
        }
    }
}

/// Which GitHub holds a repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GithubHost {
    /// The one that the variables name, and whose token they hold.
    Configured,
    GithubCom,
}

impl GithubHost {
    fn of(url: &Url) -> Self {
        if url.host_str() == Some("github.com") { Self::GithubCom } else { Self::Configured }
    }

    /// The API's address for these path segments, each encoded once.
    pub fn api_url(self, env: &Env, segments: &[&str]) -> Result<Url> {
        let address = match (self, enterprise_server(env)?, env.var("GITHUB_API_URL")) {
            (Self::GithubCom, Some(_), _) | (_, None, None) => "https://api.github.com".to_owned(),
            (_, _, Some(named)) => named.to_owned(),
            (_, Some(server), None) => match server.host_str().filter(|host| host.ends_with(".ghe.com")) {
                Some(host) => format!("https://api.{host}"),
                None => format!("{}/api/v3", server.as_str().trim_end_matches('/')),
            },
        };
        let mut url = web_address("GITHUB_API_URL", &address)?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        Ok(url)
    }
}

/// Actions sets the variable on every runner, github.com's too.
fn enterprise_server(env: &Env) -> Result<Option<Url>> {
    let server = env.var("GITHUB_SERVER_URL").map(|text| web_address("GITHUB_SERVER_URL", text)).transpose()?;
    Ok(server.filter(|server| GithubHost::of(server) != GithubHost::GithubCom))
}

fn web_address(variable: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| !url.cannot_be_a_base());
    url.ok_or_else(|| Code::BadSettings.because(format!("{variable} is not a URL")).hint("correct it, or unset it"))
}

/// An Enterprise server hides a private asset behind its login page, which answers 200.
pub(super) fn refuse_login_page(from: &Url, to: &Url) -> Result<(), Failure> {
    let is_login = to.path() == "/login" || to.query_pairs().any(|(key, _)| key == "return_to");
    if !is_login || ReleaseAsset::from_url(from).is_none() {
        return Ok(());
    }
    let error = Code::Unreachable
        .because(format!("{} redirects to a login page", redacted(from)))
        .hint("set GITHUB_SERVER_URL to that server, and GITHUB_TOKEN to a token that may read the repository");
    Err(Failure::like(StatusCode::UNAUTHORIZED, error))
}

impl Http<'_> {
    /// The token and the variable that holds it, if `url` is on the API that it is for.
    pub fn github_token(&self, url: &Url) -> Option<(&'static str, &str)> {
        GithubHost::Configured.api_url(self.env, &[]).ok().filter(|api| api.origin() == url.origin())?;
        ["GITHUB_TOKEN", "GH_TOKEN"].into_iter().find_map(|name| Some((name, self.env.var(name)?)))
    }

    /// A request for the API, with the token unless `url` or a mirror leads elsewhere.
    pub fn github_request(&self, url: &Url) -> Result<Request> {
        let mut request = self.request(url)?;
        request.accept = "application/vnd.github+json";
        if let Some((_, token)) = self.github_token(url).and(self.github_token(&request.url)) {
            request.credential = bearer(token);
        }
        Ok(request)
    }

    /// Whether `url` is on github.com, or on the Enterprise server that the variables name.
    pub fn is_on_github(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        // A variable that is no URL is reported when the API is asked.
        let named = [enterprise_server(self.env).ok().flatten(), GithubHost::Configured.api_url(self.env, &[]).ok()];
        let is_ours = |ours: &str| ours == host || (host.ends_with(".ghe.com") && ours == format!("api.{host}"));
        host == "github.com" || named.iter().flatten().filter_map(Url::host_str).any(is_ours)
    }

    /// Private assets are refused at their public address, and served only through the API.
    /// `None` when there is no token for it, or `url` is no release asset.
    pub fn private_asset(&self, url: &Url, reporter: Reporter) -> Result<Option<Request>, Failure> {
        #[derive(Deserialize)]
        struct ReleaseAssets {
            assets: Vec<AssetId>,
        }
        #[derive(Deserialize)]
        struct AssetId {
            id: u64,
            name: String,
        }

        let Some(wanted) = ReleaseAsset::from_url(url).filter(|_| self.is_on_github(url)) else {
            return Ok(None);
        };
        let releases = |kind, key: &str| {
            wanted.site.api_url(self.env, &["repos", &wanted.owner, &wanted.repo, "releases", kind, key])
        };
        let by_tag = releases("tags", &wanted.tag)?;
        let Some((variable, _)) = self.github_token(&by_tag) else {
            return Ok(None);
        };
        let page = self.page(&self.github_request(&by_tag)?, reporter).map_err(|failure| {
            failure.hint(format!("check that this version exists, and that {variable} is valid and may read it"))
        })?;
        let release: ReleaseAssets = serde_json::from_slice(&page.body)
            .map_err(|error| Failure::new(FailureKind::Unusable, &page.url, format!("not a release: {error}")))?;
        let asset = release.assets.iter().find(|asset| asset.name == wanted.name).ok_or_else(|| {
            let error = Code::Unreachable.because(format!("{}: the release has no such file", redacted(url)));
            Failure::like(StatusCode::NOT_FOUND, error.hint("check the file's name, and that this version has it"))
        })?;
        let request = self.github_request(&releases("assets", &asset.id.to_string())?)?;
        Ok(Some(Request { accept: "application/octet-stream", ..request }))
    }
}
