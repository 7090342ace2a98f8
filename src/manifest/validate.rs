//! The rules that span several keys.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use toml::Spanned;

use super::{Artifact, Manifest, Tool};
use crate::model::{CommandName, Os, Platform, Result, ToolName, comma_list};

const NO_COMMAND: &str = "name one, or leave `bin` out; `format = 2` allows a tree with no command";

/// The variables in which bash or dash keeps its own state. A launcher script cannot pass them on.
const SHELL_STATE: &str = "_ BASH BASHOPTS BASHPID BASH_ALIASES BASH_ARGC BASH_ARGV BASH_ARGV0 BASH_CMDS BASH_COMMAND \
    BASH_EXECUTION_STRING BASH_LINENO BASH_LOADABLES_PATH BASH_SOURCE BASH_SUBSHELL BASH_VERSINFO BASH_VERSION \
    COMP_WORDBREAKS DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HISTCMD IFS LINENO OLDPWD OPTERR OPTIND \
    PIPESTATUS PPID PS1 PS2 PS4 PWD RANDOM SECONDS SHELLOPTS SHLVL SRANDOM UID";

pub fn validate(manifest: &Manifest) -> Result<()> {
    if let Some(prefix) = manifest.document.env_prefix.as_ref().filter(|prefix| !is_variable(prefix.get_ref())) {
        return Err(manifest
            .fault(prefix.span(), "`env_prefix` must be the start of a variable's name")
            .hint("use letters, digits and `_`, as in \"HR_\""));
    }
    refuse_newer_keys(manifest)?;
    let mut owners = BTreeMap::new();
    for (pin, tool) in manifest.pins().zip(manifest.document.tools.values()) {
        let (name, commands) = (pin.name, pin.commands());
        validate_tool(manifest, name, tool, &commands)?;
        for command in commands {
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

/// Teammates and CI may run a hatpin that knows only format 1, and would call the newer keys unknown.
fn refuse_newer_keys(manifest: &Manifest) -> Result<()> {
    if manifest.format() > 1 {
        return Ok(());
    }
    let refuse = |name: &str, span: Option<Range<usize>>| match span {
        Some(span) => Err(manifest
            .fault(span, format!("`{name}` is a key of format 2, and this manifest has format 1"))
            .hint("`format = 2` at the top turns it on; older releases of hatpin then ask for an upgrade")),
        None => Ok(()),
    };

    let document = &manifest.document;
    refuse("targets", span_of(&document.targets))?;
    refuse("runtime", span_of(&document.runtime))?;
    refuse("include", span_of(&document.include))?;
    refuse("deny", span_of(&document.deny))?;
    for table in document.tools.values() {
        let tool = table.get_ref();
        refuse("env", span_of(&tool.env))?;
        refuse("runtime", span_of(&tool.runtime))?;
        refuse("purl", span_of(&tool.purl))?;
        refuse("acp", span_of(&tool.acp))?;
        refuse("with", span_of(&tool.with))?;
        refuse("build", span_of(&tool.build))?;
        refuse("url", span_of(&tool.url))?;
        refuse("parts", tool.parts.first().map(Spanned::span))?;
        for artifact in tool.artifacts.iter().map(Spanned::get_ref) {
            refuse("acp", span_of(&artifact.acp))?;
            refuse("tree", span_of(&artifact.tree))?;
            refuse("pypi", span_of(&artifact.pypi))?;
        }
        // These keys have no span of their own, so the error points at their table.
        for probe in &tool.probes {
            refuse("stdin", probe.get_ref().stdin.as_ref().map(|_| probe.span()))?;
            refuse("confined", probe.get_ref().confined.map(|_| probe.span()))?;
        }
        refuse("signer", tool.signer.as_ref().map(|_| table.span()))?;
    }
    Ok(())
}

fn span_of<T>(value: &Option<Spanned<T>>) -> Option<Range<usize>> {
    value.as_ref().map(Spanned::span)
}

fn validate_tool(
    manifest: &Manifest,
    name: &ToolName,
    spanned: &Spanned<Tool>,
    commands: &BTreeSet<CommandName>,
) -> Result<()> {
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
    if let Some(env) = &tool.env
        && let Some(name) = env.get_ref().keys().find(|name| SHELL_STATE.split_whitespace().any(|own| own == *name))
    {
        return Err(manifest
            .fault(env.span(), format!("`env` cannot set {name}, which belongs to the shell that starts the tool"))
            .hint("remove it"));
    }
    for artifact in &tool.artifacts {
        validate_artifact(manifest, tool, artifact)?;
    }
    for part in &tool.parts {
        validate_artifact(manifest, tool, part)?;
        if let Some(acp) = &part.get_ref().acp {
            return Err(manifest.fault(acp.span(), "a part has no `acp`").hint("put it on the tool"));
        }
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
                .hint(format!("its commands are: {}", comma_list(commands))));
        }
    }
    Ok(())
}

fn validate_packages(manifest: &Manifest, spanned: &Spanned<Tool>) -> Result<()> {
    let tool = spanned.get_ref();
    let has_python_keys = tool.python.is_some() || !tool.requirements.is_empty();
    let has_node_keys = tool.node.is_some() || tool.package.is_some();
    let kinds = [has_python_keys, has_node_keys, !tool.artifacts.is_empty()];
    let is_vague = |target: &Platform| target.baseline || (target.os == Os::Linux && target.libc.is_none());
    let (problem, hint) = if kinds.into_iter().filter(|is_used| *is_used).count() > 1 {
        ("a tool has `artifacts`, or `requirements`, or a `package`", "keep the keys of one kind")
    } else if has_python_keys && (tool.python.is_none() || tool.requirements.is_empty()) {
        (
            "a Python tool needs both `python` and `requirements`",
            "write python = \">=3.11\" and requirements = [\"NAME=={version}\"]",
        )
    } else if has_node_keys && (tool.node.is_none() || tool.package.is_none()) {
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
