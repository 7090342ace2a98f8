//! A draft from URL templates.

use std::str::FromStr;

use url::Url;

use super::{
    Adding,
    draft::{Candidate, Draft},
    exact,
};
use crate::{
    http::{Integrity, RetryPolicy},
    maintain::{
        edit::Address,
        upstream::{Upstream, assets, templated},
    },
    model::{Arch, Code, Os, Result, Source, Target, ToolName, Version, comma_list},
};

const OS_SPELLINGS: [(Os, &[&str]); 3] =
    [(Os::Linux, &["linux"]), (Os::Macos, &["darwin", "macos"]), (Os::Windows, &["windows"])];
const ARCH_SPELLINGS: [(Arch, &[&str]); 2] =
    [(Arch::X86_64, &["x86_64", "amd64", "x64"]), (Arch::Aarch64, &["aarch64", "arm64"])];

/// `[TARGET=]TEMPLATE`.
#[derive(Clone)]
pub struct UrlChoice {
    target: Option<Target>,
    pub(super) template: String,
}

impl UrlChoice {
    pub(super) fn is_one_file(&self) -> bool {
        !self.template.contains("{os}") && !self.template.contains("{arch}")
    }
}

pub fn draft_from_urls(adding: &Adding, name: &ToolName, wanted: Option<&str>) -> Result<Draft> {
    let version = wanted.map_or_else(|| newest_version(adding), exact)?;
    let mut candidates: Vec<Candidate> = Vec::new();
    for choice @ UrlChoice { target, template } in &adding.options.urls {
        if !choice.is_one_file() {
            candidates.extend(expand(adding, template, *target, &version)?);
            continue;
        }
        let (url, address) = address(template.clone(), &version)?;
        let target = target.or_else(|| assets::platform_in(url.path(), &version).map(Target::Only));
        let target = target.ok_or_else(|| {
            Code::Ambiguous
                .because(format!("{} does not tell which system and CPU it is for", address.source))
                .hint("write --url TARGET=TEMPLATE, with a target such as linux-x86_64 or any")
        })?;
        candidates.push(Candidate { target, address, is_guess: false });
    }
    candidates.sort_by_key(|candidate| candidate.target);
    if let Some([twice, _]) = candidates.windows(2).find(|pair| pair[0].target == pair[1].target) {
        return Err(Code::Ambiguous
            .because(format!("two URLs are for {}", twice.target))
            .hint("give each its own target with --url TARGET=TEMPLATE"));
    }
    Ok(Draft { name: name.clone(), version, keys: Vec::new(), checksums: None, candidates, commands: Vec::new() })
}

pub fn newest_version(adding: &Adding) -> Result<Version> {
    let upstream =
        adding.options.upstream.as_ref().and_then(|text| text.parse::<Upstream>().ok()).ok_or_else(|| {
            Code::Usage.because("a URL does not tell the version").hint("write NAME@VERSION, or pass --upstream")
        })?;
    let releases = adding.context.upstreams.releases(&upstream, None, &adding.policy, adding.reporter)?;
    Ok(adding.policy.require(&releases, &upstream)?.version.clone())
}

/// Asks the server for each usual spelling of each platform, and keeps the first that it has.
fn expand(adding: &Adding, template: &str, only: Option<Target>, version: &Version) -> Result<Vec<Candidate>> {
    let (mut found, mut tried) = (Vec::new(), Vec::new());
    for (os, os_words) in OS_SPELLINGS {
        for (arch, arch_words) in ARCH_SPELLINGS {
            let mut templates: Vec<_> = (os_words.iter())
                .flat_map(|os| arch_words.iter().map(move |arch| template.replace("{os}", os).replace("{arch}", arch)))
                .collect();
            templates.dedup();
            for template in templates {
                let (url, address) = address(template, version)?;
                let target = only.or_else(|| assets::platform_in(url.path(), version).map(Target::Only));
                let fits = |target: &Target| matches!(target, Target::Only(it) if (it.os, it.arch) == (os, arch));
                let Some(target) = target.filter(fits) else {
                    continue;
                };
                match adding.context.acquirer.open(
                    &address.source,
                    0,
                    RetryPolicy::Full,
                    Integrity::FirstUse,
                    adding.reporter,
                ) {
                    // Object stores answer 403 for what they do not have.
                    Err(failure) if matches!(failure.status(), Some(403 | 404 | 410)) => tried.push(address.source),
                    opened => {
                        opened?;
                        found.push(Candidate { target, address, is_guess: false });
                        break;
                    }
                }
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

pub fn address(template: String, version: &Version) -> Result<(Url, Address)> {
    let refuse = |why: &str| Code::Usage.because(format!("--url: {why}"));
    let filled = version.fill(&template);
    if filled.contains(['{', '}']) {
        return Err(refuse("a placeholder is unknown").hint("use {version}, {os} and {arch}"));
    }
    let url = Url::parse(&filled).ok().filter(|url| matches!(url.scheme(), "https" | "http" | "file"));
    let url = url.ok_or_else(|| refuse("this is not a URL").hint("start it with https://, http:// or file://"))?;
    // A URL copied from a download page has the version itself in its path.
    let template = if filled == template {
        format!("{}{}", &url[..url::Position::BeforePath], templated(&url[url::Position::BeforePath..], version))
    } else {
        template
    };
    Ok((url.clone(), Address { source: Source::Url(url), template }))
}

impl FromStr for UrlChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.trim().split_once('=').filter(|(target, _)| !target.contains(':')) {
            Some((target, template)) => Self { target: Some(target.parse()?), template: template.to_owned() },
            None => Self { target: None, template: text.trim().to_owned() },
        })
    }
}
