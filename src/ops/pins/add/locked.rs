//! A whole pin, with its lock, for a Python package or an npm package of JavaScript.

use std::{collections::BTreeMap, io::Cursor, str::FromStr};

use toml_edit::{Array, InlineTable, Value};

use super::{
    Adding, Addition,
    draft::{given_keys, passing_probes},
    exact,
};
use crate::{
    build::wheels::Metadata,
    lock::{NodeRange, PythonRange, Requirement},
    manifest::{
        self, Pin,
        edit::{NewTool, require_absent},
    },
    model::{
        Code, CommandName, Download, PackageName, Result, Source, ToolName, Version, WheelName, listed, shortened,
    },
    ops::{Row, Status, pins::relock},
    registry::{Upstream, npm::Package},
};

/// `NAME` or `NAME[EXTRA]`.
#[derive(Clone)]
pub struct Project {
    pub name: pep508_rs::PackageName,
    requirement: Requirement,
}

/// What a package says about itself.
pub struct Described {
    name: ToolName,
    version: Version,
    keys: Vec<(&'static str, Value)>,
    commands: Vec<String>,
}

pub fn describe_project(
    adding: &Adding,
    name: &ToolName,
    project: &Project,
    wanted: Option<&str>,
) -> Result<Described> {
    let upstream = Upstream::Pypi(project.name.clone());
    let version = match wanted {
        Some(wanted) => exact(wanted)?,
        None => {
            let releases = adding.context.registries.releases(&upstream, None, &adding.policy, adding.reporter)?;
            adding.policy.require(&releases, &upstream)?.version.clone()
        }
    };
    let files = adding.context.registries.index.files(project.name.as_ref(), adding.reporter)?;
    let release = |text: &str| text.parse::<pep508_rs::pep440_rs::Version>().ok();
    let mut wheels = files.iter().filter_map(|file| file.filename.parse::<WheelName>().ok());
    // A Windows wheel names its programs with `.exe`.
    let is_fit =
        |wheel: &WheelName| release(wheel.version()) == release(version.as_str()) && !wheel.as_str().contains("-win");
    let wheel = wheels.find(is_fit).ok_or_else(|| {
        Code::NoRelease
            .because(format!("the index has no wheel of {} {version}", project.name))
            .hint("check the version; hatpin builds nothing from source")
    })?;
    let version = exact(wheel.version())?;
    let download = Download::first_use(Source::Wheel(wheel), []);
    let mut read = |_, mut bytes| {
        let mut whole = Vec::new();
        std::io::copy(&mut bytes, &mut whole)?;
        Metadata::of_wheel(Cursor::new(whole))
    };
    let metadata = adding.context.acquirer.acquire(&[&download], adding.reporter, &mut read)?.value;

    let about = [("description", "Summary"), ("license", "License-Expression"), ("homepage", "Home-page")];
    let mut keys: Vec<_> =
        about.into_iter().filter_map(|(key, field)| Some((key, shortened(metadata.field(field)?).into()))).collect();
    let python = metadata.field("Requires-Python").map_or_else(|| format!(">={}", PythonRange::OLDEST), str::to_owned);
    let requirements = [&project.requirement].into_iter().chain(&adding.options.with).map(ToString::to_string);
    keys.extend([("python", python.into()), ("requirements", Array::from_iter(requirements).into())]);
    Ok(Described { name: name.clone(), version, keys, commands: metadata.commands().map(str::to_owned).collect() })
}

pub fn complete_locked(adding: &Adding, described: Described) -> Result<Addition> {
    let Described { mut name, version, mut keys, commands } = described;
    let bin = chosen_commands(adding, &commands)?;
    // `aider-chat` is known as `aider`.
    if let (None, [command]) = (&adding.options.name, &Vec::from_iter(bin.keys())[..]) {
        name = command.as_str().parse().unwrap_or(name);
    }
    require_absent(adding.manifest, &name)?;
    if bin != BTreeMap::from([((&name).into(), name.to_string())]) {
        keys.push(("bin", bin.iter().map(|(command, own)| (command.as_str(), own)).collect::<InlineTable>().into()));
    }
    let targets = adding.context.aim.named().unwrap_or_default();
    if !targets.is_empty() {
        keys.push(("targets", targets.iter().map(|target| target.exact().to_string()).collect::<Array>().into()));
    }
    keys.extend(given_keys(adding));
    let probes = adding.options.no_probe.then(Vec::new);
    let mut tool = NewTool { name, version, keys, probes, artifacts: Vec::new() };

    let alone = manifest::parse(adding.manifest.origin.clone(), tool.to_string())?;
    let pin = Pin { manifest: adding.manifest, ..alone.pin(&tool.name)? };
    let Adding { context, reporter, .. } = *adding;
    let lock = relock::lock_for(context, pin, &tool.version, reporter)?;
    if !adding.options.no_probe {
        tool.probes =
            relock::try_out(context, pin, &lock, reporter, |trial| passing_probes(trial, reporter))?.flatten();
    }
    let probed = tool.probes.as_ref().is_some_and(|probes| !probes.is_empty());
    let row = Row { probed, ..Row::of_pin(pin, Status::Added) }.with(relock::summary(&lock));
    Ok(Addition { tables: tool.to_string(), lock: Some(lock.to_text()?), row })
}

/// Those of `--bin`, else all that the package has.
fn chosen_commands(adding: &Adding, offered: &[String]) -> Result<BTreeMap<CommandName, String>> {
    let bin: BTreeMap<_, _> = match &adding.options.commands[..] {
        [] => offered.iter().filter_map(|own| Some((own.parse().ok()?, own.clone()))).collect(),
        wanted => wanted.iter().map(|it| (it.command.clone(), it.file.to_string())).collect(),
    };
    if bin.is_empty() {
        return Err(Code::NoArtifact
            .because(format!("the package's commands are: {}", listed(offered)))
            .hint("check the name; if a Python dependency brings the command, name it with --bin"));
    }
    Ok(bin)
}

impl Described {
    pub fn of_npm(name: &ToolName, package: &PackageName, version: Version, listed: &Package) -> Self {
        let range = listed.engines["node"].as_str().filter(|range| range.parse::<NodeRange>().is_ok());
        let mut keys: Vec<_> = listed.about().map(|(key, text)| (key, text.into())).collect();
        keys.extend([("node", range.unwrap_or("*").into()), ("package", package.as_str().into())]);
        let commands = match listed.has_lone_script() {
            true => vec![package.unscoped()],
            false => listed.commands(),
        };
        Self { name: name.clone(), version, keys, commands: commands.into_iter().map(str::to_owned).collect() }
    }
}

impl FromStr for Project {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.split('[').next().and_then(|name| name.parse().ok());
        let project = name.zip(format!("{text}=={}", Version::PLACEHOLDER).parse().ok());
        project.map(|(name, requirement)| Self { name, requirement }).ok_or_else(|| {
            "write pypi:NAME or pypi:NAME[EXTRA], then any @VERSION; for several extras, add --with 'NAME[A,B]'"
                .to_owned()
        })
    }
}
