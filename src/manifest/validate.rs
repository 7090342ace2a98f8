//! The rules that span several keys.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use toml::Spanned;

use super::{Artifact, Document, Manifest, Pin, Tool};
use crate::model::{CommandName, Os, Platform, Result, ToolName, comma_list};

const NO_COMMAND: &str = "name one, or leave `bin` out; `format = 2` allows a tree with no command";

pub fn validate(manifest: &Manifest) -> Result<()> {
    if let Some(prefix) = manifest.document.env_prefix.as_ref().filter(|prefix| !is_variable(prefix.get_ref())) {
        return Err(manifest
            .fault(prefix.span(), "`env_prefix` must be the start of a variable's name")
            .hint("use letters, digits and `_`, as in \"HR_\""));
    }
    refuse_newer_keys(manifest)?;
    let mut owners = BTreeMap::new();
    for (name, tool) in &manifest.document.tools {
        for command in validate_tool(manifest, name, tool)? {
            if let Some(other) = owners.insert(command.clone(), name) {
                return Err(manifest
                    .fault(tool.span(), format!("`{other}` and `{name}` both have the command `{command}`"))
                    .hint("give one of them another name in `bin`"));
            }
        }
    }
    Ok(())
}

fn is_variable(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Teammates and CI may run a hatpin that knows only format 1, and would call these keys unknown.
fn refuse_newer_keys(manifest: &Manifest) -> Result<()> {
    fn key<T>(name: &'static str, value: &Option<Spanned<T>>) -> Option<(&'static str, Range<usize>)> {
        Some((name, value.as_ref()?.span()))
    }
    fn of_pieces(Pin { tool, .. }: Pin) -> impl Iterator<Item = Option<(&'static str, Range<usize>)>> {
        let Tool { acp, with, build, url, parts, artifacts, .. } = tool;
        let on_artifacts = artifacts.iter().map(|artifact| key("acp", &artifact.get_ref().acp));
        let parts = parts.first().map(|part| ("parts", part.span()));
        [key("acp", acp), key("with", with), key("build", build), key("url", url), parts]
            .into_iter()
            .chain(on_artifacts)
    }
    let Document { targets, runtime, .. } = &manifest.document;
    let on_tools = manifest
        .pins()
        .flat_map(|Pin { tool, .. }| [key("env", &tool.env), key("runtime", &tool.runtime), key("purl", &tool.purl)]);
    let unspanned = manifest.document.tools.values().flat_map(|tool| {
        let probes =
            tool.get_ref().probes.iter().map(|probe| probe.get_ref().confined.map(|_| ("confined", probe.span())));
        probes.chain([tool.get_ref().signer.as_ref().map(|_| ("signer", tool.span()))])
    });
    let on_artifacts = manifest
        .pins()
        .flat_map(|pin| pin.artifacts(None))
        .flat_map(|it| [key("tree", &it.tree), key("pypi", &it.pypi)]);
    match [key("targets", targets), key("runtime", runtime)]
        .into_iter()
        .chain(on_tools)
        .chain(manifest.pins().flat_map(of_pieces))
        .chain(on_artifacts)
        .chain(unspanned)
        .flatten()
        .next()
    {
        Some((name, span)) if manifest.format() == 1 => Err(manifest
            .fault(span, format!("`{name}` is a key of format 2, and this manifest has format 1"))
            .hint("`format = 2` at the top turns it on; older releases of hatpin then ask for an upgrade")),
        _ => Ok(()),
    }
}

/// Returns every command that the tool has on any target.
fn validate_tool(manifest: &Manifest, name: &ToolName, spanned: &Spanned<Tool>) -> Result<BTreeSet<CommandName>> {
    let tool = spanned.get_ref();
    validate_packages(manifest, spanned)?;
    if tool.artifacts.is_empty() && tool.lock_inputs().is_none() {
        return Err(manifest
            .fault(spanned.span(), format!("`{name}` has no artifacts"))
            .hint(format!("add a [[tools.{name}.artifacts]] table with target, url and sha256")));
    }
    if let Some(env) = &tool.env
        && let Some((name, _)) = env.get_ref().iter().find(|(name, value)| !is_variable(name) || value.contains('\0'))
    {
        return Err(manifest
            .fault(env.span(), format!("`env` cannot set {name:?}"))
            .hint("a name is letters, digits and `_`, and a value holds no NUL"));
    }
    let mut commands = BTreeSet::new();
    if tool.lock_inputs().is_some() {
        commands.extend(tool.bin.as_ref().map_or_else(|| vec![name.into()], |bin| bin.keys().cloned().collect()));
    }
    for artifact in &tool.artifacts {
        validate_artifact(manifest, tool, artifact)?;
        match artifact.get_ref().bin.as_ref().or(tool.bin.as_ref()) {
            Some(bin) => commands.extend(bin.keys().cloned()),
            None => commands.extend([name.into()]),
        }
    }
    for part in &tool.parts {
        validate_artifact(manifest, tool, part)?;
        if let Some(acp) = &part.get_ref().acp {
            return Err(manifest.fault(acp.span(), "a part has no `acp`").hint("put it on the tool"));
        }
        commands.extend(part.get_ref().bin.iter().flat_map(BTreeMap::keys).cloned());
    }
    if let Some(artifact) = tool.artifacts.iter().find(|artifact| artifact.get_ref().into.is_some()) {
        return Err(manifest.fault(artifact.span(), "`into` is for parts").hint("an artifact is the top of the tree"));
    }
    if let Some(acp) = &tool.acp
        && commands.len() != 1
        && !commands.contains(&name.into())
    {
        return Err(manifest
            .fault(acp.span(), "`acp` does not tell which command it is for")
            .hint(format!("give the tool one command, or one named `{name}`")));
    }
    for probe in &tool.probes {
        if let Some(bin) = probe.get_ref().bin.as_ref().filter(|bin| !commands.contains(bin)) {
            return Err(manifest
                .fault(probe.span(), format!("this probe runs `{bin}`, which is not a command of `{name}`"))
                .hint(format!("its commands are: {}", comma_list(&commands))));
        }
    }
    Ok(commands)
}

fn validate_packages(manifest: &Manifest, spanned: &Spanned<Tool>) -> Result<()> {
    let tool = spanned.get_ref();
    let python = [tool.python.is_some(), !tool.requirements.is_empty()];
    let node = [tool.node.is_some(), tool.package.is_some()];
    let kinds = [python.contains(&true), node.contains(&true), !tool.artifacts.is_empty()];
    let is_vague = |target: &Platform| target.baseline || (target.os == Os::Linux && target.libc.is_none());
    let (problem, hint) = if kinds.into_iter().filter(|is_used| *is_used).count() > 1 {
        ("a tool has `artifacts`, or `requirements`, or a `package`", "keep the keys of one kind")
    } else if python[0] != python[1] {
        (
            "a Python tool needs both `python` and `requirements`",
            "write python = \">=3.11\" and requirements = [\"NAME=={version}\"]",
        )
    } else if node[0] != node[1] {
        ("a Node tool needs both `node` and `package`", "write node = \">=20\" and package = \"NAME\"")
    } else if tool.requirements.first().is_some_and(|first| !first.is_own()) {
        ("the first requirement must be the tool itself", "write it as NAME=={version}")
    } else if tool.lock_inputs().is_none() && !tool.targets.is_empty() {
        ("`targets` is for Python and Node tools", "remove it: each artifact names its own target")
    } else if tool.lock_inputs().is_none() && tool.runtime.is_some() {
        ("`runtime` is for Python and Node tools", "remove it")
    } else if tool.lock_inputs().is_none() && tool.url.is_some() {
        ("a tool's own `url` is for Python and Node tools", "move it into an artifact")
    } else if tool.with.is_some() && tool.node.is_none() {
        ("`with` is for Node tools", "a Python tool has `requirements`, and any other has `parts`")
    } else if tool.build.is_some() && tool.python.is_none() {
        ("`build` is for Python tools", "remove it")
    } else if tool.targets.iter().any(is_vague) {
        ("a Linux entry of `targets` ends in gnu or musl", "write it as linux-x86_64-gnu")
    } else if manifest.format() == 1
        && tool.lock_inputs().is_some()
        && tool.bin.as_ref().is_some_and(BTreeMap::is_empty)
    {
        ("`bin` names no command", NO_COMMAND)
    } else {
        return Ok(());
    };
    Err(manifest.fault(spanned.span(), problem).hint(hint))
}

fn validate_artifact(manifest: &Manifest, tool: &Tool, spanned: &Spanned<Artifact>) -> Result<()> {
    let artifact = spanned.get_ref();
    let fault = |message: &str| manifest.fault(spanned.span(), message);
    if [artifact.url.is_some(), artifact.npm.is_some(), artifact.pypi.is_some()].iter().filter(|has| **has).count() != 1
    {
        return Err(fault("an artifact has either `url` or `npm` or `pypi`")
            .hint("for alternatives, write one artifact for each, with the same target"));
    }
    if manifest.format() == 1 && artifact.bin.as_ref().or(tool.bin.as_ref()).is_some_and(BTreeMap::is_empty) {
        return Err(fault("`bin` names no command").hint(NO_COMMAND));
    }
    Ok(())
}
