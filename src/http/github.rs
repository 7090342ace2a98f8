//! GitHub's addresses and token, and the way to an asset of a private release.

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::{Cause, Failure, Http, Request, bearer};
use crate::model::{Code, Env, Reporter, Result};

/// The parts of `/OWNER/REPO/releases/download/TAG/NAME`, decoded.
pub struct ReleaseAsset {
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
                Some(Self { owner: owner.clone(), repo: repo.clone(), tag: tag.join("/"), name: name.clone() })
            }
            _ => None,
        }
    }
}

/// The token, and the variable that holds it.
pub fn token(env: &Env) -> Option<(&'static str, &str)> {
    ["GITHUB_TOKEN", "GH_TOKEN"].into_iter().find_map(|name| Some((name, env.var(name)?)))
}

/// The API's address for these path segments, each encoded once.
pub fn api_url(env: &Env, segments: &[&str]) -> Result<Url> {
    let invalid = || Code::BadSettings.because("GITHUB_API_URL is not a URL").hint("correct it, or unset it");
    let mut url = Url::parse(env.var("GITHUB_API_URL").unwrap_or("https://api.github.com")).map_err(|_| invalid())?;
    url.path_segments_mut().map_err(|()| invalid())?.pop_if_empty().extend(segments);
    Ok(url)
}

impl Http<'_> {
    /// A request for the API, with the token unless `url` or a mirror leads elsewhere.
    pub fn github_request(&self, url: &Url) -> Result<Request> {
        let mut request = self.request(url)?;
        request.accept = "application/vnd.github+json";
        if let Some((_, token)) = token(self.env)
            && request.url.origin() == api_url(self.env, &[])?.origin()
        {
            request.credential = bearer(token);
        }
        Ok(request)
    }

    /// Whether `url` is on github.com, or on the Enterprise server that the API address names.
    pub fn is_on_github(&self, url: &Url) -> bool {
        url.host_str() == Some("github.com") || api_url(self.env, &[]).is_ok_and(|api| api.host() == url.host())
    }

    /// Private assets answer 404 at their public address, and are served only through the API.
    /// `None` when there is no token, or `url` is no release asset.
    pub fn private_asset(&self, url: &Url, reporter: Reporter) -> Result<Option<Request>, Failure> {
        #[derive(Deserialize)]
        struct Release {
            assets: Vec<Asset>,
        }
        #[derive(Deserialize)]
        struct Asset {
            id: u64,
            name: String,
        }

        let wanted = ReleaseAsset::from_url(url).filter(|_| self.is_on_github(url));
        let (Some(wanted), Some((variable, _))) = (wanted, token(self.env)) else {
            return Ok(None);
        };
        let releases =
            |kind, key: &str| api_url(self.env, &["repos", &wanted.owner, &wanted.repo, "releases", kind, key]);
        let page = self.page(&self.github_request(&releases("tags", &wanted.tag)?)?, reporter).map_err(|failure| {
            failure.hint(format!("check that this version exists, and that {variable} is valid and may read it"))
        })?;
        let release: Release = serde_json::from_slice(&page.body)
            .map_err(|error| Failure::new(Cause::Unusable, &page.url, format!("not a release: {error}")))?;
        let Some(asset) = release.assets.iter().find(|asset| asset.name == wanted.name) else {
            return Ok(None);
        };
        let request = self.github_request(&releases("assets", &asset.id.to_string())?)?;
        Ok(Some(Request { accept: "application/octet-stream", ..request }))
    }
}
