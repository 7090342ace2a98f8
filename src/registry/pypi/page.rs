//! A project's page on a simple index, in JSON (PEP 691) or in HTML (PEP 503).

use std::{collections::BTreeSet, time::SystemTime};

use percent_encoding::percent_decode_str;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::{
    http::{Failure, FailureKind, Page, Request},
    model::Digest,
};

pub struct ProjectPage {
    /// The request that was made for it, which holds the index's login.
    pub(super) request: Request,
    /// Its address after redirects, which its links are relative to.
    pub(super) url: Url,
    pub files: Vec<IndexFile>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct IndexFile {
    pub filename: String,
    pub(super) url: String,
    #[serde(default)]
    hashes: Value,
    /// Either true, or the reason.
    #[serde(default)]
    yanked: Value,
    /// Only JSON pages have it.
    upload_time: Option<String>,
    #[serde(default)]
    pub size: Value,
    /// The address of its attestations (PEP 740).
    #[serde(default)]
    pub(super) provenance: Value,
}

impl ProjectPage {
    pub(super) fn parse(request: Request, page: Page) -> Result<Self, Failure> {
        let content_type = page.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let is_json = content_type.is_some_and(|content_type| content_type.contains("json"));
        let files = if is_json { files_in_json(&page.body) } else { files_in_html(&page.body) };
        match files {
            Ok(files) => Ok(Self { request, url: page.url, files }),
            Err(why) => Err(Failure::new(FailureKind::Unusable, &page.url, format!("not a package index: {why}"))),
        }
    }

    pub fn file_named(&self, name: &str) -> Option<&IndexFile> {
        self.files.iter().find(|file| file.filename == name)
    }

    /// The wheel that is the build `name`, although its name lists its tags in another order, or lists more of them.
    pub fn same_build_as(&self, name: &str) -> Option<&IndexFile> {
        self.files.iter().find(|file| is_same_build(&file.filename, name))
    }
}

impl IndexFile {
    pub fn sha256(&self) -> Option<Digest> {
        let in_fragment = self.url.split_once("#sha256=").map(|(_, digits)| digits);
        self.hashes["sha256"].as_str().or(in_fragment)?.parse().ok()
    }

    /// Returns `None` if the file is not yanked, and an empty text if its publisher gives no reason.
    pub fn yank_reason(&self) -> Option<&str> {
        if self.yanked == true { Some("") } else { self.yanked.as_str() }
    }

    pub fn uploaded_at(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(self.upload_time.as_ref()?).ok()
    }
}

/// The last three fields of a wheel's name are sets of tags, separated by dots.
fn is_same_build(a: &str, b: &str) -> bool {
    let (Some(a), Some(b)) = (a.strip_suffix(".whl"), b.strip_suffix(".whl")) else {
        return false;
    };
    let (a, b): (Vec<_>, Vec<_>) = (a.rsplitn(4, '-').collect(), b.rsplitn(4, '-').collect());
    let ([tags_a @ .., release_a], [tags_b @ .., release_b]) = (&a[..], &b[..]) else {
        return false;
    };
    let share_a_tag = |(a, b): (&&str, &&str)| {
        let tags: BTreeSet<_> = a.split('.').collect();
        b.split('.').any(|tag| tags.contains(tag))
    };
    a.len() == b.len() && release_a.eq_ignore_ascii_case(release_b) && tags_a.iter().zip(tags_b).all(share_a_tag)
}

fn files_in_json(body: &[u8]) -> Result<Vec<IndexFile>, String> {
    #[derive(Deserialize)]
    struct JsonPage {
        files: Vec<IndexFile>,
    }

    let page: JsonPage = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    Ok(page.files)
}

fn files_in_html(body: &[u8]) -> Result<Vec<IndexFile>, String> {
    let html = String::from_utf8_lossy(body);
    let document = tl::parse(&html, tl::ParserOptions::default()).map_err(|error| error.to_string())?;
    let tags = document.nodes().iter().filter_map(tl::Node::as_tag);
    Ok(tags.filter(|tag| tag.name().as_bytes().eq_ignore_ascii_case(b"a")).filter_map(file_of_link).collect())
}

fn file_of_link(link: &tl::HTMLTag) -> Option<IndexFile> {
    let attribute = |name: &'static str| {
        let value = link.attributes().get(name)??.as_utf8_str();
        Some(html_escape::decode_html_entities(&value).into_owned())
    };
    let url = attribute("href")?;
    let yanked = match attribute("data-yanked") {
        Some(reason) => reason.into(),
        None => link.attributes().contains("data-yanked").into(),
    };
    let provenance = attribute("data-provenance").into();
    Some(IndexFile { filename: file_name(&url), url, yanked, provenance, ..IndexFile::default() })
}

/// The last segment of a URL's path, decoded.
pub fn file_name(url: &str) -> String {
    let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    percent_decode_str(name.unwrap_or_default()).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_is_the_same_under_any_order_of_its_tags() {
        let wanted = "ruff-0.12.0-py3-none-manylinux_2_17_x86_64.manylinux2014_x86_64.whl";
        for (other, expected) in [
            ("ruff-0.12.0-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl", true),
            ("Ruff-0.12.0-py2.py3-none-manylinux_2_17_x86_64.whl", true),
            ("ruff-0.12.0-py3-none-manylinux_2_28_x86_64.whl", false),
            ("ruff-0.12.0-py3-none-manylinux_2_17_aarch64.manylinux2014_aarch64.whl", false),
            ("ruff-0.12.1-py3-none-manylinux_2_17_x86_64.whl", false),
            ("ruff-0.12.0-1-py3-none-manylinux_2_17_x86_64.whl", false),
            ("ruff-0.12.0.tar.gz", false),
        ] {
            assert_eq!(is_same_build(other, wanted), expected, "{other}");
        }
    }

    #[test]
    fn a_link_gives_the_name_the_reason_for_a_yank_and_the_provenance() {
        let html = r#"<a href="a%2B1.whl#x" data-provenance="/p?a&amp;b">a</a>
            <A href="b.whl" data-yanked>b</A> <a href="c.whl" data-yanked="a &lt; b">c</a> <a>none</a>"#;
        let files = files_in_html(html.as_bytes()).unwrap();
        let found: Vec<_> =
            files.iter().map(|file| (&*file.filename, file.yank_reason(), file.provenance.as_str())).collect();
        assert_eq!(
            found,
            [("a+1.whl", None, Some("/p?a&b")), ("b.whl", Some(""), None), ("c.whl", Some("a < b"), None)]
        );
    }
}
