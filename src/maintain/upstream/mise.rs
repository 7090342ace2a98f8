//! Reads `mise.lock`. Keys that it does not know are passed over, since each release of mise adds some.

use std::collections::BTreeMap;

use toml::{Table, Value};
use url::Url;

use crate::model::{Algorithm, Code, DigestOrigin, Libc, Platform, PublishedDigest, Result};

/// One version of a tool.
pub struct MiseTool {
    /// mise's name for it, such as `jq` or `npm:prettier`.
    pub key: String,
    pub version: String,
    /// Or why it cannot be carried over.
    pub content: Result<MiseSource, String>,
}

pub enum MiseSource {
    Files(Vec<MiseFile>),
    Npm(String),
    /// As `NAME[EXTRAS]`.
    Pypi(String),
}

pub struct MiseFile {
    pub platform: Platform,
    pub url: Url,
    /// All that the lock states of this URL, for any platform.
    pub published_digests: Vec<PublishedDigest>,
}

pub fn parse(file: &str, text: &str) -> Result<Vec<MiseTool>> {
    const HINT: &str = "pass the mise.lock that `mise lock` writes";
    let lock: Table = toml::from_str(text).map_err(|error: toml::de::Error| {
        Code::Usage.because(error.message()).at(file, text, error.span().unwrap_or(0..0)).hint(HINT)
    })?;
    let mut entries = Vec::new();
    for (key, value) in lock.get("tools").and_then(Value::as_table).into_iter().flatten() {
        // With other options, one version has an entry for each group of platforms.
        let mut versions = indexmap::IndexMap::<_, Vec<_>>::new();
        for table in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            versions.entry(text_of(table, "version")).or_default().push(table);
        }
        entries.extend(versions.into_iter().filter_map(|(version, tables)| {
            Some(MiseTool { key: key.clone(), version: version?.to_owned(), content: content(key, &tables) })
        }));
    }
    if entries.is_empty() {
        return Err(Code::Usage.because(format!("{file} locks no tool")).hint(HINT));
    }
    Ok(entries)
}

fn text_of<'v>(table: &'v Value, key: &str) -> Option<&'v str> {
    table.get(key)?.as_str()
}

fn content(key: &str, tables: &[&Value]) -> Result<MiseSource, String> {
    let backend = text_of(tables[0], "backend").unwrap_or(key);
    let platforms: Vec<_> = tables.iter().flat_map(|table| platforms_of(table)).collect();
    for table in platforms.iter().map(|(_, table)| table).chain(tables) {
        if text_of(table, "install") == Some("source") {
            return Err("mise builds it from source".to_owned());
        }
        if table.get("additional_artifacts").is_some() {
            return Err("it is made of several downloads; write those as `parts`".to_owned());
        }
    }
    let has_digest = platforms.iter().any(|(_, table)| table.get("checksum").is_some());
    match backend.split('[').next().unwrap_or_default().split_once(':') {
        Some(("npm", package)) if !has_digest => Ok(MiseSource::Npm(package.to_owned())),
        Some(("pipx" | "pypi", project)) if project.contains(['/', ':']) => {
            Err("it is installed from a repository".to_owned())
        }
        Some(("pipx" | "pypi", project)) if !has_digest => {
            let extras = tables[0].get("options").and_then(|options| text_of(options, "extras"));
            Ok(MiseSource::Pypi(extras.map_or_else(|| project.to_owned(), |extras| format!("{project}[{extras}]"))))
        }
        Some(("npm" | "pipx" | "pypi", _)) => {
            Err("its checksums are for files that a package's lock cannot name".to_owned())
        }
        _ => match files(&platforms)? {
            files if files.is_empty() => Err(format!("the lock has no download for {backend}")),
            files => Ok(MiseSource::Files(files)),
        },
    }
}

/// The key is one quoted string, or in older files a table of tables.
fn platforms_of(entry: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let quoted =
        entry.as_table().into_iter().flatten().filter_map(|(key, it)| Some((key.strip_prefix("platforms.")?, it)));
    let nested = entry.get("platforms").and_then(Value::as_table).into_iter().flatten();
    quoted.chain(nested.map(|(key, table)| (key.as_str(), table)))
}

fn files(platforms: &[(&str, &Value)]) -> Result<Vec<MiseFile>, String> {
    let (mut urls, mut published_digests) = (BTreeMap::<Platform, Url>::new(), BTreeMap::<Url, Vec<_>>::new());
    for (key, table) in platforms {
        let Some(url) = text_of(table, "url") else {
            continue;
        };
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "https" | "http" | "file"));
        let url = url.ok_or_else(|| format!("its `url` for {key} is not one"))?;
        let published_digest = table.get("checksum").map(|text| {
            published_digest(text)
                .ok_or_else(|| format!("its checksum for {key} is not in SHA-256, SHA-512, SHA-1 or BLAKE3"))
        });
        published_digests.entry(url.clone()).or_default().extend(published_digest.transpose()?);
        urls.extend(key.parse().ok().map(|platform| (platform, url)));
    }
    // mise repeats a file under each variant of its platform, whether it runs there or not.
    let is_repeat = |platform: &Platform, url: &Url| {
        let plainer = match platform {
            Platform { baseline: true, .. } => Platform { baseline: false, ..*platform },
            Platform { libc: Some(Libc::Musl), .. } => Platform { libc: None, ..*platform },
            _ => return false,
        };
        urls.get(&plainer) == Some(url)
    };
    let distinct = urls.iter().filter(|(platform, url)| !is_repeat(platform, url));
    Ok(distinct
        .map(|(platform, url)| MiseFile {
            platform: *platform,
            url: url.clone(),
            published_digests: published_digests[url].clone(),
        })
        .collect())
}

fn published_digest(checksum: &Value) -> Option<PublishedDigest> {
    let (name, digits) = checksum.as_str()?.trim().split_once(':')?;
    let algorithm = match name.to_lowercase().as_str() {
        "sha1" => Algorithm::Sha1,
        "sha256" => Algorithm::Sha256,
        "sha512" => Algorithm::Sha512,
        "blake3" => Algorithm::Blake3,
        _ => return None,
    };
    Some(PublishedDigest { origin: DigestOrigin::MiseLock, algorithm, digests: vec![hex::decode(digits).ok()?] })
}
