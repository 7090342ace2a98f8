//! Reads `mise.lock`. Unknown keys are passed over, since each release of mise adds some.

use std::{collections::BTreeMap, fmt, path::Path};

use toml::{Table, Value};
use url::Url;

use crate::{
    manifest::text_file::read_text,
    model::{Algorithm, Code, DigestOrigin, Error, Libc, Platform, PublishedDigest, Result},
    sys::files,
};

/// The keys that say that a download does not work by itself, each with the reason to give.
const INCOMPLETE: [(&str, &str); 3] = [
    ("additional_artifacts", "it is made of several downloads; write those as `parts`"),
    ("conda_deps", "it needs other conda packages, which the lock lists as `conda_deps`"),
    ("pkgx_deps", "it needs other pkgx packages, which the lock lists as `pkgx_deps`"),
];

/// One version of a tool, with one set of options.
pub struct MiseTool {
    /// mise's name for it, such as `jq` or `npm:prettier`.
    pub key: String,
    pub version: String,
    /// Where it comes from, or why it cannot be carried over.
    pub source: Result<MiseSource, String>,
}

pub enum MiseSource {
    Files {
        files: Vec<MiseFile>,
        /// The platforms that have no usable file, each with the reason.
        skipped: Vec<String>,
    },
    Npm(String),
    /// `NAME` or `NAME[EXTRAS]`.
    Pypi(String),
}

pub struct MiseFile {
    pub platform: Platform,
    pub url: Url,
    /// Every checksum that the lock has for this URL, under any platform.
    pub checksums: Vec<PublishedDigest>,
}

/// The table of one platform within an entry.
struct PlatformEntry<'v> {
    name: &'v str,
    table: &'v Value,
}

pub fn read(path: &Path) -> Result<Vec<MiseTool>> {
    const HINT: &str = "pass the mise.lock that `mise lock` writes";
    let text = read_text(path, Code::Usage, "pass the path of a mise.lock")?;
    if is_configuration(path) {
        return Err(advise_on_configuration(path)?);
    }
    let lock: Table = toml::from_str(&text).map_err(|error: toml::de::Error| {
        Code::Usage.because(error.message()).at(path.display(), &text, error.span().unwrap_or(0..0)).hint(HINT)
    })?;

    let tools = parse(&lock);
    if tools.iter().all(|tool| tool.version.is_empty()) {
        return Err(Code::Usage.because(format!("{} locks no tool", path.display())).hint(HINT));
    }
    Ok(tools)
}

fn is_configuration(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_mise_toml = name.trim_start_matches('.').starts_with("mise.") && name.ends_with(".toml");
    is_mise_toml || name == ".tool-versions"
}

fn advise_on_configuration(path: &Path) -> Result<Error> {
    let lock = path.with_file_name("mise.lock");
    let import = format!("`hatpin import {}`", lock.display());
    let hint = if files::is_file(&lock)? {
        format!("run {import}")
    } else {
        format!("run `touch mise.lock && mise lock` beside it, and then {import}")
    };
    let message = format!("{} is mise's configuration, which has no exact URLs or checksums", path.display());
    Ok(Code::Usage.because(message).hint(hint))
}

fn parse(lock: &Table) -> Vec<MiseTool> {
    let mut tools = Vec::new();
    for (key, value) in lock.get("tools").and_then(Value::as_table).into_iter().flatten() {
        let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for variant in group_into_variants(entries) {
            let (version, source) = match text_of(variant[0], "version") {
                Some(version) => (version.to_owned(), source_of(key, &variant)),
                None => (String::new(), Err("the lock has no version for it".to_owned())),
            };
            tools.push(MiseTool { key: key.clone(), version, source });
        }
    }
    tools
}

/// If options differ between platforms, mise writes one version as several entries, each with some of the platforms.
/// Those belong together. Entries that compete for a platform are different variants of the tool.
fn group_into_variants(entries: &[Value]) -> Vec<Vec<&Value>> {
    let mut variants: Vec<Vec<&Value>> = Vec::new();
    for entry in entries {
        match variants.iter_mut().find(|variant| variant.iter().all(|other| belong_together(entry, other))) {
            Some(variant) => variant.push(entry),
            None => variants.push(vec![entry]),
        }
    }
    variants
}

fn belong_together(a: &Value, b: &Value) -> bool {
    if text_of(a, "version") != text_of(b, "version") {
        return false;
    }
    let (of_a, of_b) = (platforms_of(a), platforms_of(b));
    if of_a.is_empty() && of_b.is_empty() {
        return a.get("options") == b.get("options");
    }
    let compete = |one: &PlatformEntry, other: &PlatformEntry| {
        one.name == other.name && text_of(one.table, "url") != text_of(other.table, "url")
    };
    !of_a.iter().any(|one| of_b.iter().any(|other| compete(one, other)))
}

fn source_of(key: &str, entries: &[&Value]) -> Result<MiseSource, String> {
    let platforms: Vec<_> = entries.iter().flat_map(|entry| platforms_of(entry)).collect();
    for table in platforms.iter().map(|platform| platform.table).chain(entries.iter().copied()) {
        require_complete_download(table)?;
    }

    let backend = text_of(entries[0], "backend").unwrap_or(key);
    let without_options = backend.split('[').next().unwrap_or_default();
    let (kind, name) = without_options.split_once(':').unwrap_or_default();
    if !matches!(kind, "npm" | "pipx" | "pypi") {
        return files_of(backend, &platforms);
    }
    if kind != "npm" && name.contains(['/', ':']) {
        return Err("it is installed from a repository".to_owned());
    }
    if platforms.iter().any(|platform| platform.table.get("checksum").is_some()) {
        return Err("its checksums are for files that a package's lock cannot name".to_owned());
    }

    // These options hand further packages or settings to the installer.
    let options = entries[0].get("options").and_then(Value::as_table);
    if let Some(option) = options.into_iter().flat_map(Table::keys).find(|option| option.ends_with("_args")) {
        return Err(format!("its option `{option}` may change what is installed; --with adds more packages"));
    }
    match options.and_then(|options| options.get("extras")?.as_str()) {
        _ if kind == "npm" => Ok(MiseSource::Npm(name.to_owned())),
        Some(extras) => Ok(MiseSource::Pypi(format!("{name}[{extras}]"))),
        None => Ok(MiseSource::Pypi(name.to_owned())),
    }
}

fn require_complete_download(table: &Value) -> Result<(), String> {
    if text_of(table, "install") == Some("source") {
        return Err("mise builds it from source".to_owned());
    }
    for (key, reason) in INCOMPLETE {
        let Some(value) = table.get(key) else {
            continue;
        };
        let has_no_dependencies = key.ends_with("_deps") && value.as_array().is_some_and(Vec::is_empty);
        if !has_no_dependencies {
            return Err(reason.to_owned());
        }
    }
    Ok(())
}

/// A platform is one quoted key, such as `"platforms.linux-x64"`, or in older files a key of the table `platforms`.
fn platforms_of(entry: &Value) -> Vec<PlatformEntry<'_>> {
    let mut platforms = Vec::new();
    for (key, table) in entry.as_table().into_iter().flatten() {
        if let Some(name) = key.strip_prefix("platforms.") {
            platforms.push(PlatformEntry { name, table });
        }
    }
    for (name, table) in entry.get("platforms").and_then(Value::as_table).into_iter().flatten() {
        platforms.push(PlatformEntry { name, table });
    }
    platforms
}

fn files_of(backend: &str, platforms: &[PlatformEntry]) -> Result<MiseSource, String> {
    let mut urls = BTreeMap::<Platform, Url>::new();
    let mut checksums = BTreeMap::<Url, Vec<PublishedDigest>>::new();
    let mut skipped = Vec::new();
    for PlatformEntry { name, table } in platforms {
        let Some(url) = text_of(table, "url") else {
            skipped.push(format!("{name}, for which the lock has no URL"));
            continue;
        };
        let Some(url) = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "https" | "http" | "file")) else {
            return Err(format!("its `url` for {name} is not one"));
        };

        let known = checksums.entry(url.clone()).or_default();
        if let Some(checksum) = table.get("checksum") {
            let Some(checksum) = parse_checksum(checksum) else {
                return Err(format!("its checksum for {name} is not in SHA-256, SHA-512, SHA-1 or BLAKE3"));
            };
            if known.iter().all(|other| (other.algorithm, &other.digests) != (checksum.algorithm, &checksum.digests)) {
                known.push(checksum);
            }
        }
        match name.parse() {
            Ok(platform) => _ = urls.insert(platform, url),
            Err(_) => skipped.push(format!("{name}, which is not a target of hatpin")),
        }
    }

    let mut files = Vec::new();
    for (&platform, url) in &urls {
        // mise repeats a file under each variant of its platform, whether it runs there or not.
        let is_repeat = plainer_variant(platform).is_some_and(|plainer| urls.get(&plainer) == Some(url));
        if !is_repeat {
            files.push(MiseFile { platform, url: url.clone(), checksums: checksums[url].clone() });
        }
    }
    if files.is_empty() {
        return Err(format!("the lock has no download for {backend}"));
    }
    Ok(MiseSource::Files { files, skipped })
}

fn plainer_variant(platform: Platform) -> Option<Platform> {
    if platform.baseline {
        Some(Platform { baseline: false, ..platform })
    } else if platform.libc == Some(Libc::Musl) {
        Some(Platform { libc: None, ..platform })
    } else {
        None
    }
}

fn parse_checksum(checksum: &Value) -> Option<PublishedDigest> {
    let (name, digits) = checksum.as_str()?.trim().split_once(':')?;
    let algorithm = match name.to_lowercase().as_str() {
        "sha1" => Algorithm::Sha1,
        "sha256" => Algorithm::Sha256,
        "sha512" => Algorithm::Sha512,
        "blake3" => Algorithm::Blake3,
        _ => return None,
    };
    Some(PublishedDigest { origin: DigestOrigin::MiseLock, algorithm, digests: vec![const_hex::decode(digits).ok()?] })
}

fn text_of<'v>(table: &'v Value, key: &str) -> Option<&'v str> {
    table.get(key)?.as_str()
}

impl fmt::Display for MiseTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.key, self.version)
    }
}
