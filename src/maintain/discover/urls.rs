//! A proposal from the URL templates of `--url`.

use url::Url;

use super::{
    request::AddRequest,
    spec::{UrlChoice, exact_version},
};
use crate::{
    http::{Integrity, RetryPolicy},
    maintain::{
        edit::PinDraft,
        pipeline::{Candidate, Proposal},
        upstream::{Upstream, assets, templated_url},
    },
    model::{Arch, Code, Os, Result, Source, Target, Version, comma_list},
};

const OS_SPELLINGS: [(Os, &[&str]); 3] =
    [(Os::Linux, &["linux"]), (Os::Macos, &["darwin", "macos"]), (Os::Windows, &["windows"])];
const ARCH_SPELLINGS: [(Arch, &[&str]); 2] =
    [(Arch::X86_64, &["x86_64", "amd64", "x64"]), (Arch::Aarch64, &["aarch64", "arm64"])];

/// A URL, and the text that the manifest has for it.
pub struct TemplatedUrl {
    pub url: Url,
    pub template: String,
}

pub fn propose(request: &AddRequest, wanted: Option<&str>) -> Result<Proposal<'static>> {
    let version = version_for_urls(request, wanted)?;
    let mut candidates = Vec::new();
    for choice in &request.options.urls {
        if choice.is_one_file() {
            candidates.push(one_file(choice, &version)?);
        } else {
            candidates.extend(expand(request, choice, &version)?);
        }
    }

    candidates.sort_by_key(|candidate| candidate.target);
    if let Some(pair) = candidates.windows(2).find(|pair| pair[0].target == pair[1].target) {
        return Err(Code::Ambiguous
            .because(format!("two URLs are for {}", pair[0].target))
            .hint("give each its own target with --url TARGET=TEMPLATE"));
    }
    request.propose_builds(PinDraft::new(request.name, &version), version, candidates, None)
}

/// The version that the user wrote, or else the best release of `--upstream`.
pub fn version_for_urls(request: &AddRequest, wanted: Option<&str>) -> Result<Version> {
    if let Some(wanted) = wanted {
        return exact_version(wanted);
    }
    match request.options.upstream.as_deref().map(str::parse::<Upstream>) {
        Some(Ok(upstream)) => request.version_from(&upstream, None),
        _ => Err(Code::Usage.because("a URL does not tell the version").hint("write NAME@VERSION, or pass --upstream")),
    }
}

fn one_file(choice: &UrlChoice, version: &Version) -> Result<Candidate> {
    let address = TemplatedUrl::new(&choice.template, version)?;
    match address.target(choice, version) {
        Some(target) => Ok(address.into_candidate(target)),
        None => Err(Code::Ambiguous
            .because(format!("{} does not tell which system and CPU it is for", Source::Url(address.url)))
            .hint("write --url TARGET=TEMPLATE, with a target such as linux-x86_64 or any")),
    }
}

/// Asks the server for each usual spelling of each platform, and keeps the first one that it has.
fn expand(request: &AddRequest, choice: &UrlChoice, version: &Version) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    let mut tried = Vec::new();
    for (os, os_words) in OS_SPELLINGS {
        for (arch, arch_words) in ARCH_SPELLINGS {
            for template in spellings(&choice.template, os_words, arch_words) {
                let address = TemplatedUrl::new(&template, version)?;
                let candidate = match address.target(choice, version) {
                    Some(Target::Only(platform)) if platform.os == os && platform.arch == arch => {
                        address.into_candidate(Target::Only(platform))
                    }
                    _ => continue,
                };
                if is_served(request, &candidate.source)? {
                    found.push(candidate);
                    break;
                }
                tried.push(candidate.source);
            }
        }
    }
    if found.is_empty() {
        return Err(Code::NoArtifact
            .because(format!("no spelling of {{os}} and {{arch}} leads to a file; tried: {}", comma_list(tried)))
            .hint("check the version, or give each file with --url TARGET=TEMPLATE"));
    }
    Ok(found)
}

fn spellings(template: &str, os_words: &[&str], arch_words: &[&str]) -> Vec<String> {
    let mut templates = Vec::new();
    for os in os_words {
        for arch in arch_words {
            let spelled = template.replace("{os}", os).replace("{arch}", arch);
            if !templates.contains(&spelled) {
                templates.push(spelled);
            }
        }
    }
    templates
}

fn is_served(request: &AddRequest, source: &Source) -> Result<bool> {
    let context = request.context;
    match context.acquirer().open(source, 0, RetryPolicy::Full, Integrity::FirstUse, context.reporter) {
        Ok(_) => Ok(true),
        // Object stores answer 403 for what they do not have.
        Err(failure) if matches!(failure.status(), Some(403 | 404 | 410)) => Ok(false),
        Err(failure) => Err(failure.error),
    }
}

impl TemplatedUrl {
    /// `text` holds either `{version}`, or the version itself, as a URL that was copied from a download page does.
    pub fn new(text: &str, version: &Version) -> Result<Self> {
        let filled = version.fill(text);
        if filled.contains(['{', '}']) {
            return Err(Code::Usage.because("--url: a placeholder is unknown").hint("use {version}, {os} and {arch}"));
        }
        let Some(url) = Url::parse(&filled).ok().filter(|url| matches!(url.scheme(), "https" | "http" | "file")) else {
            return Err(Code::Usage
                .because("--url: this is not a URL")
                .hint("start it with https://, http:// or file://"));
        };
        let template = if filled == text { templated_url(&url, version) } else { text.to_owned() };
        Ok(Self { url, template })
    }

    pub fn into_candidate(self, target: Target) -> Candidate {
        Candidate::new(target, Source::Url(self.url), &self.template)
    }

    /// The target that the user gave, or else the one that the path spells out.
    fn target(&self, choice: &UrlChoice, version: &Version) -> Option<Target> {
        choice.target.or_else(|| assets::platform_in(self.url.path(), version).map(Target::Only))
    }
}
