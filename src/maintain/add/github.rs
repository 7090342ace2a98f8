//! A draft from the assets of a GitHub release.

use url::Url;

use super::{
    Adding,
    draft::{Candidate, Draft},
};
use crate::{
    http::RetryPolicy,
    maintain::{
        edit::Address,
        upstream::{
            Pattern, assets, checksums,
            github::{Asset, GithubRelease, Repo, matching},
            templated,
        },
    },
    model::{Code, Result, Source, Target, ToolName, Version},
};

const RECENT_RELEASES: usize = 10;

pub fn draft_from_github(adding: &Adding, name: &ToolName, repo: &Repo, wanted: Option<&str>) -> Result<Draft> {
    let (release, version) = match wanted {
        Some(wanted) => named_release(adding, name, repo, wanted)?,
        None => newest_release(adding, name, repo)?,
    };
    let is_allowed = |file: &&str| adding.options.asset.as_ref().is_none_or(|part| file.contains(part));
    let files: Vec<_> = release.assets().map(|asset| asset.name.as_str()).filter(is_allowed).collect();
    let picks = assets::choose(&files, name.as_str(), &version).map_err(|error| {
        error.hint("narrow them with --asset TEXT or --name NAME, or give each file with --url TARGET=TEMPLATE")
    })?;

    let mut candidates = Vec::new();
    for pick in picks {
        for asset in release.assets().filter(|asset| asset.name == pick.file) {
            let url = download_url(asset, &version)?;
            let address = Address { template: template(&url, &version), source: Source::Url(url) };
            candidates.push(Candidate { target: Target::Only(pick.platform), address, is_guess: pick.is_guess });
        }
    }
    let checksums = match release.assets().filter(|asset| checksums::is_list(&asset.name)).collect::<Vec<_>>()[..] {
        [list] => Some(download_url(list, &version)?),
        _ => None,
    };
    let keys = checksums.iter().map(|url| ("checksums", template(url, &version))).collect();
    Ok(Draft { name: name.clone(), version, keys, checksums, candidates, commands: Vec::new() })
}

fn newest_release(adding: &Adding, name: &ToolName, repo: &Repo) -> Result<(GithubRelease, Version)> {
    adding.reporter.step(format!("asking github:{repo}"));
    let among = |listed: &[GithubRelease]| matching(listed, &tag_pattern(listed, name));
    let best = |listed: &[GithubRelease]| adding.policy.best(&among(listed)).map(|release| release.version.clone());
    let listed = adding.context.upstreams.github.releases(repo, best, adding.reporter)?;
    let version = adding.policy.require(&among(&listed), format!("github:{repo}"))?.version.clone();
    take(listed, name, repo, version)
}

/// `wanted` is a tag or a version.
fn named_release(adding: &Adding, name: &ToolName, repo: &Repo, wanted: &str) -> Result<(GithubRelease, Version)> {
    let version = Pattern::guess(wanted).and_then(|pattern| pattern.version_in(wanted)).ok_or_else(|| {
        Code::Usage
            .because(format!("{wanted:?} holds no version"))
            .hint("a moving tag cannot be pinned: name a version")
    })?;
    for tag in [wanted.to_owned(), format!("v{wanted}")] {
        match adding.context.upstreams.github.release(repo, &tag, RetryPolicy::Full, adding.reporter) {
            Err(failure) if failure.status() == Some(404) => {}
            release => return Ok((release?, version)),
        }
    }
    let found = |listed: &[GithubRelease]| {
        let mut versions = matching(listed, &tag_pattern(listed, name)).into_iter().map(|release| release.version);
        versions.find(|listed| *listed == version)
    };
    take(adding.context.upstreams.github.releases(repo, found, adding.reporter)?, name, repo, version)
}

fn take(
    listed: Vec<GithubRelease>,
    name: &ToolName,
    repo: &Repo,
    version: Version,
) -> Result<(GithubRelease, Version)> {
    let pattern = tag_pattern(&listed, name);
    match listed.into_iter().find(|release| pattern.version_in(&release.tag_name).as_ref() == Some(&version)) {
        Some(release) => Ok((release, version)),
        None => Err(Code::NoRelease
            .because(format!("github:{repo} has no release {version}"))
            .hint("check the version, or give the whole tag after the `@`")),
    }
}

/// One repository may release several products. The tool's tags end with its name or have no
/// prefix; failing that, they are like those of the newest release with files.
fn tag_pattern(listed: &[GithubRelease], name: &ToolName) -> Pattern {
    let rank = |(release, pattern): &(&GithubRelease, Pattern)| {
        let product = pattern.prefix().trim_end_matches(['-', '_', '/', '@']).rsplit('/').next().unwrap_or_default();
        (release.assets().next().is_none(), !product.is_empty() && product != name.as_str())
    };
    let patterns = listed.iter().filter_map(|release| Some((release, Pattern::guess(&release.tag_name)?)));
    // A prefix that the project has since given up must not win.
    let recent = patterns.filter(|(release, _)| !release.prerelease).take(RECENT_RELEASES);
    let any = || listed.iter().find_map(|release| Pattern::guess(&release.tag_name));
    recent.min_by_key(rank).map(|(_, pattern)| pattern).or_else(any).unwrap_or_default()
}

/// GitHub writes the `+` of a version as `%2B`, but also answers to the plain form that `{version}` gives.
fn download_url(asset: &Asset, version: &Version) -> Result<Url> {
    let text = asset.browser_download_url.replace(&version.as_str().replace('+', "%2B"), version.as_str());
    Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "https" | "http")).ok_or_else(|| {
        Code::Unreachable.because(format!("GitHub gave no address for {}", asset.name)).hint("check GITHUB_API_URL")
    })
}

/// Only the tag and the file's name hold the version, whatever the repository is called.
fn template(url: &Url, version: &Version) -> String {
    let (repository, file) = url.as_str().split_at(url.as_str().find("/releases/download/").unwrap_or(0));
    format!("{repository}{}", templated(file, version))
}
