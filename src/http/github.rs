//! The addresses of github.com and of an Enterprise server.

use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use url::Url;

use super::Failure;
use crate::model::{Code, Env, Result, redacted};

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
    /// The server that GITHUB_SERVER_URL or GITHUB_API_URL names, or else github.com. The token is for this one.
    Configured,
    GithubCom,
}

impl GithubHost {
    fn of(url: &Url) -> Self {
        if url.host_str() == Some("github.com") { Self::GithubCom } else { Self::Configured }
    }

    /// The address of these path segments in the API. The segments are not encoded yet.
    pub fn api_url(self, env: &Env, segments: &[&str]) -> Result<Url> {
        const PUBLIC_API: &str = "https://api.github.com";

        let address = match (enterprise_server(env)?, env.var("GITHUB_API_URL")) {
            // The variables then describe the Enterprise server, and say nothing about github.com.
            (Some(_), _) if self == Self::GithubCom => PUBLIC_API.to_owned(),
            (_, Some(api)) => api.to_owned(),
            (Some(server), None) => enterprise_api(&server),
            (None, None) => PUBLIC_API.to_owned(),
        };
        let mut url = web_address("GITHUB_API_URL", &address)?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        Ok(url)
    }
}

/// The Enterprise server that GITHUB_SERVER_URL names. Actions sets that variable on github.com's runners too.
pub(super) fn enterprise_server(env: &Env) -> Result<Option<Url>> {
    let Some(text) = env.var("GITHUB_SERVER_URL") else {
        return Ok(None);
    };
    let server = web_address("GITHUB_SERVER_URL", text)?;
    if GithubHost::of(&server) == GithubHost::GithubCom {
        return Ok(None);
    }
    Ok(Some(server))
}

/// GitHub's own Enterprise cloud has its API on a subdomain, and a self-hosted server has it under a path.
fn enterprise_api(server: &Url) -> String {
    match server.host_str() {
        Some(host) if host.ends_with(".ghe.com") => format!("https://api.{host}"),
        _ => format!("{}/api/v3", server.as_str().trim_end_matches('/')),
    }
}

fn web_address(variable: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| !url.cannot_be_a_base());
    url.ok_or_else(|| Code::BadSettings.because(format!("{variable} is not a URL")).hint("correct it, or unset it"))
}

/// Fails if a release asset redirects to a login page. An Enterprise server does that for a private asset, and the
/// page's status of 200 would make it look like the download.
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
