//! A whole pin, with its lock, for a Python package or an npm package of JavaScript.

use std::collections::BTreeMap;

use toml_edit::{Array, InlineTable, Value};

use super::{
    Adding, Addition,
    draft::{passing_probes, with_given_keys},
};
use crate::{
    acquire::require_locked,
    lock::ExtraPackage,
    maintain::{
        PinDetails,
        edit::{Address, NewTool, require_absent},
        facts::PackageMetadata,
        relock,
        signers::{changed_signers, own_files, vouch},
        upstream::npm::NpmVersion,
    },
    manifest::{self, Pin},
    model::{Code, CommandName, Digest, PackageName, Result, Signers, ToolName, Version, comma_list},
    ops::{Status, ToolReport},
};

/// What a package says about itself.
pub struct PackageDraft {
    pub name: ToolName,
    pub version: Version,
    pub keys: Vec<(&'static str, Value)>,
    pub commands: Vec<String>,
    /// If it is in no registry: where it was read, and its digest.
    pub at_url: Option<Box<(Address, Digest)>>,
}

pub fn complete_locked(adding: &Adding, described: PackageDraft) -> Result<Addition> {
    let PackageDraft { mut name, version, mut keys, commands, at_url } = described;
    let bin = chosen_commands(adding, &commands)?;
    // `aider-chat` is known as `aider`.
    if let (None, [command]) = (&adding.options.name, &Vec::from_iter(bin.keys())[..]) {
        name = command.as_str().parse().unwrap_or(name);
    }
    require_absent(adding.manifest, &name)?;
    if bin != BTreeMap::from([((&name).into(), name.to_string())]) {
        keys.push(("bin", bin.iter().map(|(command, own)| (command.as_str(), own)).collect::<InlineTable>().into()));
    }
    let targets = adding.context.target_filter.named().unwrap_or_default();
    if !targets.is_empty() {
        keys.push(("targets", targets.iter().map(|target| target.exact().to_string()).collect::<Array>().into()));
    }
    let is_node = keys.iter().any(|(key, _)| *key == "node");
    let with = if is_node { adding.options.with::<ExtraPackage>()? } else { Vec::new() };
    let build = adding.options.build.iter().map(ToString::to_string).collect();
    for (key, values) in [("with", with), ("build", build)].into_iter().filter(|(_, values)| !values.is_empty()) {
        keys.push((key, Array::from_iter(values).into()));
    }
    keys.extend(at_url.as_deref().map(|(address, _)| ("url", address.template.as_str().into())));
    let keys = with_given_keys(adding, keys);
    let probes = adding.options.no_probe.then(Vec::new);
    let mut tool = NewTool { name, version, keys, signers: Signers::new(), probes, artifacts: Vec::new() };

    let alone =
        manifest::parse(adding.manifest.origin.clone(), format!("format = {}\n{tool}", adding.manifest.format()))?;
    let pin = Pin { manifest: adding.manifest, ..alone.pin(&tool.name)? };
    let Adding { context, reporter, .. } = *adding;
    let terms = adding.terms();
    let lock = relock::lock_for(context, terms, pin, &tool.version, &PackageMetadata::default(), reporter)?;
    at_url.as_deref().map_or(Ok(()), |(address, sha256)| require_locked(&address.source, *sha256, &lock))?;
    if let Some((narrowed, range)) = relock::narrowed_range(pin, &lock, reporter) {
        tool.keys.iter_mut().filter(|(key, _)| *key == narrowed).for_each(|(_, value)| *value = range.as_str().into());
    }
    let signers = vouch(context, terms, pin.name, None, &own_files(&lock), reporter)?;
    tool.signers = changed_signers(Signers::new(), &signers).unwrap_or_default();
    if !adding.options.no_probe {
        tool.probes = relock::try_out(context, terms, pin, &lock, reporter, passing_probes)?.flatten();
    }
    let probed = tool.probes.as_ref().is_some_and(|probes| !probes.is_empty());
    let pinned = PinDetails { signers, confined: probed.then(|| terms.confinement(&[])), ..relock::summary(&lock) };
    let report = ToolReport { probed, ..ToolReport::of_pin(pin, Status::Added) }.with(pinned);
    Ok(Addition { tables: tool.to_string(), lock: Some(lock.to_text()?), report })
}

/// Those of `--bin`, else all that the package has.
fn chosen_commands(adding: &Adding, offered: &[String]) -> Result<BTreeMap<CommandName, String>> {
    let bin: BTreeMap<_, _> = match &adding.options.commands[..] {
        [] => offered.iter().filter_map(|own| Some((own.parse().ok()?, own.clone()))).collect(),
        wanted => wanted.iter().map(|it| (it.command.clone(), it.file.to_string())).collect(),
    };
    if bin.is_empty() {
        return Err(Code::NoArtifact
            .because(format!("the package's commands are: {}", comma_list(offered)))
            .hint("check the name; if a Python dependency brings the command, name it with --bin"));
    }
    Ok(bin)
}

impl PackageDraft {
    pub fn of_npm(name: &ToolName, package: &PackageName, version: Version, listed: &NpmVersion) -> Self {
        let PackageMetadata { about, node, .. } = PackageMetadata::of_npm(listed);
        let mut keys: Vec<_> = about.into_iter().map(|(key, text)| (key, text.into())).collect();
        let node = node.map_or_else(|| "*".to_owned(), |range| range.to_string());
        keys.extend([("node", node.into()), ("package", package.as_str().into())]);
        let commands = match listed.has_lone_script() {
            true => vec![package.unscoped()],
            false => listed.commands(),
        };
        Self {
            name: name.clone(),
            version,
            keys,
            at_url: None,
            commands: commands.into_iter().map(str::to_owned).collect(),
        }
    }
}
