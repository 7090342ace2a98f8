//! A proposal from the assets of a GitHub release.

use url::Url;

use super::request::AddRequest;
use crate::{
    http::RetryPolicy,
    maintain::{
        edit::PinDraft,
        pipeline::{Candidate, Proposal},
        upstream::{
            Pattern, assets, checksums,
            github::{Asset, GithubRelease, Repo, matching},
            templated,
        },
    },
    model::{Code, Result, Source, Target, ToolName, Version},
};

/// How many of the newest releases show what the tool's tags look like. An older style must not win.
const RECENT_RELEASES: usize = 10;

struct ChosenRelease {
    release: GithubRelease,
    version: Version,
}

/// `wanted` is a tag or a version.
pub fn propose(request: &AddRequest, repo: &Repo, wanted: Option<&str>) -> Result<Proposal<'static>> {
    let ChosenRelease { release, version } = match wanted {
        Some(wanted) => named_release(request, repo, wanted)?,
        None => newest_release(request, repo)?,
    };

    let mut files: Vec<_> = release.assets().map(|asset| asset.name.as_str()).collect();
    if let Some(text) = &request.options.asset {
        files.retain(|file| file.contains(text));
    }
    let picks = assets::choose(&files, request.name.as_str(), &version).map_err(|error| {
        error.hint("narrow them with --asset TEXT or --name NAME, or give each file with --url TARGET=TEMPLATE")
    })?;

    let mut candidates = Vec::new();
    for pick in picks {
        if let Some(asset) = release.asset_named(pick.file) {
            let url = download_url(asset, &version)?;
            let template = template_of(&url, &version);
            let mut candidate = Candidate::new(Target::Only(pick.platform), Source::Url(url), &template);
            candidate.is_guess = pick.is_guess;
            candidates.push(candidate);
        }
    }

    let mut draft = PinDraft::new(request.name, &version);
    let mut checksums = None;
    let checksum_files: Vec<_> = release.assets().filter(|asset| checksums::is_list(&asset.name)).collect();
    if let [file] = checksum_files[..] {
        let url = download_url(file, &version)?;
        draft.set("checksums", template_of(&url, &version));
        checksums = Some(url);
    }
    request.propose_builds(draft, version, candidates, checksums)
}

fn newest_release(request: &AddRequest, repo: &Repo) -> Result<ChosenRelease> {
    let context = request.context;
    context.reporter.step(format!("asking github:{repo}"));
    let releases_of_tool = |listed: &[GithubRelease]| matching(listed, &tag_pattern(listed, request.name));
    let best = |listed: &[GithubRelease]| Some(context.policy.best(&releases_of_tool(listed))?.version.clone());

    let listed = context.upstreams.github.releases(repo, best, context.reporter)?;
    let version = context.policy.require(&releases_of_tool(&listed), format!("github:{repo}"))?.version.clone();
    take_release(listed, request.name, repo, version)
}

fn named_release(request: &AddRequest, repo: &Repo, wanted: &str) -> Result<ChosenRelease> {
    let context = request.context;
    let Some(version) = Pattern::guess(wanted).and_then(|pattern| pattern.version_in(wanted)) else {
        return Err(Code::Usage
            .because(format!("{wanted:?} holds no version"))
            .hint("a moving tag cannot be pinned: name a version"));
    };
    for tag in [wanted.to_owned(), format!("v{wanted}")] {
        match context.upstreams.github_release(repo, &tag, RetryPolicy::Full, context.reporter) {
            Ok(release) => return Ok(ChosenRelease { release: GithubRelease::clone(&release), version }),
            Err(failure) if failure.status() == Some(404) => {}
            Err(failure) => return Err(failure.error),
        }
    }

    // The tag has some other prefix, which only the list can show.
    let find = |listed: &[GithubRelease]| {
        let releases = matching(listed, &tag_pattern(listed, request.name));
        releases.into_iter().map(|release| release.version).find(|listed| *listed == version)
    };
    let listed = context.upstreams.github.releases(repo, find, context.reporter)?;
    take_release(listed, request.name, repo, version)
}

fn take_release(listed: Vec<GithubRelease>, name: &ToolName, repo: &Repo, version: Version) -> Result<ChosenRelease> {
    let pattern = tag_pattern(&listed, name);
    match listed.into_iter().find(|release| pattern.version_in(&release.tag_name).as_ref() == Some(&version)) {
        Some(release) => Ok(ChosenRelease { release, version }),
        None => Err(Code::NoRelease
            .because(format!("github:{repo} has no release {version}"))
            .hint("check the version, or give the whole tag after the `@`")),
    }
}

/// One repository may release several products. A release with files is preferred, then one whose tag has no prefix
/// or the tool's name as its prefix, and then the newest.
fn tag_pattern(listed: &[GithubRelease], name: &ToolName) -> Pattern {
    let stable = listed.iter().filter(|release| !release.prerelease);
    let recent = stable.filter_map(|release| Some((release, Pattern::guess(&release.tag_name)?))).take(RECENT_RELEASES);
    let best = recent.min_by_key(|(release, pattern)| {
        let has_no_files = release.assets().next().is_none();
        let is_of_other_product = !pattern.product().is_empty() && pattern.product() != name.as_str();
        (has_no_files, is_of_other_product)
    });
    match best {
        Some((_, pattern)) => pattern,
        None => listed.iter().find_map(|release| Pattern::guess(&release.tag_name)).unwrap_or_default(),
    }
}

/// GitHub writes the `+` of a version as `%2B`, but also answers to the plain form that `{version}` gives.
fn download_url(asset: &Asset, version: &Version) -> Result<Url> {
    let encoded_version = version.as_str().replace('+', "%2B");
    match Url::parse(&asset.browser_download_url.replace(&encoded_version, version.as_str())) {
        Ok(url) if matches!(url.scheme(), "https" | "http") => Ok(url),
        _ => Err(Code::Unreachable
            .because(format!("GitHub gave no address for {}", asset.name))
            .hint("check GITHUB_API_URL")),
    }
}

/// Only the tag and the file's name hold the version, whatever the repository is called.
fn template_of(url: &Url, version: &Version) -> String {
    let (repository, file) = url.as_str().split_at(url.as_str().find("/releases/download/").unwrap_or(0));
    format!("{repository}{}", templated(file, version))
}
