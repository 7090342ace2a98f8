//! A proposal for a Python or Node tool, from what its package says about itself.

use std::collections::BTreeMap;

use toml::Table;

use super::{request::AddRequest, spec::PypiSpec};
use crate::{
    build::wheels::Metadata,
    lock::{ExtraPackage, PythonRange, Requirement},
    maintain::{
        edit::PinDraft,
        metadata::PackageMetadata,
        pipeline::{Content, Proposal},
        upstream::npm::NpmVersion,
    },
    model::{Code, CommandName, PackageName, Result, Version, comma_list},
};

pub fn propose_node_tool(
    request: &AddRequest,
    package: &PackageName,
    version: &Version,
    listed: &NpmVersion,
) -> Result<Proposal<'static>> {
    let metadata = PackageMetadata::of_npm(listed);
    let mut draft = new_draft(request, package.unscoped(), version, &metadata, listed.commands(package))?;
    draft.set("node", metadata.node.map_or_else(|| "*".to_owned(), |range| range.to_string()));
    draft.set("package", package.as_str());

    let with = request.options.with_as::<ExtraPackage>()?;
    if !with.is_empty() {
        draft.set("with", with);
    }
    Ok(Proposal::for_new_tool(draft, version.clone(), Content::Packages(Box::default())))
}

pub fn propose_python_tool(
    request: &AddRequest,
    project: &PypiSpec,
    version: &Version,
    wheel: &Metadata,
) -> Result<Proposal<'static>> {
    let metadata = PackageMetadata::of_wheel(wheel);
    let mut draft = new_draft(request, project.name.as_ref(), version, &metadata, wheel.commands().collect())?;

    let python = match (&request.options.python, &metadata.python) {
        (Some(given), Some(own)) => given.within(own).to_string(),
        (Some(range), None) | (None, Some(range)) => range.to_string(),
        (None, None) => format!(">={}", PythonRange::OLDEST),
    };
    draft.set("python", python);

    let mut requirements = vec![project.requirement.to_string()];
    requirements.extend(request.options.with_as::<Requirement>()?);
    draft.set("requirements", requirements);
    Ok(Proposal::for_new_tool(draft, version.clone(), Content::Packages(Box::default())))
}

/// A draft with the keys that Python and Node tools share.
fn new_draft(
    request: &AddRequest,
    package: &str,
    version: &Version,
    metadata: &PackageMetadata,
    mut offered_commands: Vec<&str>,
) -> Result<PinDraft> {
    if request.main_command_only {
        // npx and uvx start the command that is named as the package. Without one, all are names of one script.
        offered_commands.sort_by_key(|command| *command != package);
        offered_commands.truncate(1);
    }
    let commands = choose_commands(request, &offered_commands)?;

    // A tool is named after its one command, so `aider-chat` becomes `aider`.
    let mut name = request.name.clone();
    if let Some((command, _)) = commands.first_key_value()
        && commands.len() == 1
        && request.options.name.is_none()
    {
        name = command.as_str().parse().unwrap_or(name);
    }

    let mut draft = PinDraft::new(&name, version);
    for (key, text) in &metadata.about {
        draft.set(key, text.as_str());
    }
    if commands != BTreeMap::from([(CommandName::from(&name), name.to_string())]) {
        draft.set(
            "bin",
            commands.into_iter().map(|(command, own)| (command.to_string(), own.into())).collect::<Table>(),
        );
    }
    let targets = request.context.run.target_filter.named().unwrap_or_default();
    if !targets.is_empty() {
        draft.set("targets", targets.iter().map(|target| target.exact().to_string()).collect::<Vec<_>>());
    }
    if !request.options.build.is_empty() {
        draft.set("build", request.options.build.iter().map(ToString::to_string).collect::<Vec<_>>());
    }
    Ok(draft)
}

/// The commands of `--bin`, or else all that the package offers. Each comes with its name in the package.
fn choose_commands(request: &AddRequest, offered: &[&str]) -> Result<BTreeMap<CommandName, String>> {
    let mut commands = BTreeMap::new();
    for wanted in &request.options.commands {
        commands.insert(wanted.command.clone(), wanted.file.to_string());
    }
    if commands.is_empty() {
        commands.extend(offered.iter().filter_map(|own| Some((own.parse().ok()?, (*own).to_owned()))));
    }
    if commands.is_empty() {
        return Err(Code::NoArtifact
            .because(format!("the package's commands are: {}", comma_list(offered)))
            .hint("check the name; if a Python dependency brings the command, name it with --bin"));
    }
    Ok(commands)
}
