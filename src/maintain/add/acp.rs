//! An agent of the ACP registry. It takes the way of any other build or package, with what the registry adds.

use toml_edit::{Array, InlineTable};

use super::{
    AddOptions, Adding, Addition, Found, RegistryHints,
    draft::{Candidate, Draft},
    exact,
    npm::look_on_npm,
    pypi::{PypiSpec, look_on_pypi},
};
use crate::{
    maintain::{
        edit::{Address, require_absent},
        upstream::acp::{AcpBuild, AcpDistribution, AcpLaunch, Agent, unusable},
    },
    model::{Code, PackageName, Result, SourceKind, ToolName, Version},
};

pub fn add_agent(adding: &Adding, name: &ToolName, id: &str, wanted: Option<&str>) -> Result<Addition> {
    require_absent(adding.manifest, name)?;
    adding.reporter.step(format!("asking acp:{id}"));
    let (agent, upstream) = (adding.context.upstreams.acp.agent(id, adding.reporter)?, format!("acp:{id}"));
    let version = match wanted {
        Some(wanted) => exact(wanted)?,
        None => adding.policy.require(&[agent.release()], &upstream)?.version.clone(),
    };
    let is_format_2 = adding.manifest.format() > 1;
    if !is_format_2 {
        adding.reporter.warn(
            "left out `acp`, `env` and the registry as `upstream`, which format 1 lacks; `format = 2` turns them on",
        );
    }
    let options = &AddOptions {
        name: Some(name.clone()),
        upstream: adding.options.upstream.clone().or(is_format_2.then_some(upstream)),
        ..adding.options.clone()
    };
    let mut adding = Adding { options, policy: adding.policy.clone(), told: RegistryHints::default(), ..*adding };

    let builds = agent.builds()?;
    let allows = |kind| adding.context.target_filter.source.is_none_or(|only| only == kind);
    let (found, launch) = match &agent.distribution {
        _ if !builds.is_empty() && allows(SourceKind::Url) => of_builds(&mut adding, name, &agent, version, builds)?,
        AcpDistribution { npx: Some(npx), .. } => {
            let package: PackageName = npx.split().0.parse().map_err(unusable)?;
            let found = look_on_npm(&adding, name, &package, Some(version.as_str()))?;
            (with_one_command(found, package.unscoped()), npx.launch.clone())
        }
        AcpDistribution { uvx: Some(uvx), .. } => {
            let project: PypiSpec = uvx.split().0.parse().map_err(unusable)?;
            let found = look_on_pypi(&adding, name, &project, Some(version.as_str()))?;
            (with_one_command(found, project.name.as_ref()), uvx.launch.clone())
        }
        _ => {
            return Err(unusable(
                "it has no npx or uvx package, and no binary that --source allows for a known target",
            ));
        }
    };
    adding.told.keys.extend(agent.about().map(|(key, text)| (key, text.into())));
    if is_format_2 {
        adding.told.keys.push(("acp", Array::from_iter(launch.args).into()));
        adding.told.keys.extend((!launch.env.is_empty()).then(|| ("env", InlineTable::from_iter(launch.env).into())));
    }
    adding.complete(found)
}

fn of_builds(
    adding: &mut Adding,
    name: &ToolName,
    agent: &Agent,
    version: Version,
    builds: Vec<AcpBuild>,
) -> Result<(Found, AcpLaunch)> {
    if version != agent.version {
        return Err(Code::NoRelease
            .because(format!("the ACP registry lists only the newest version, which is {}", agent.version))
            .hint(format!(
                "add that one; `hatpin update {name}@{version}` then moves it, if its URLs hold the version"
            )));
    }
    let (launch, mut candidates) = (builds[0].launch.clone(), Vec::new());
    for AcpBuild { target, source, template, published_digest, command, launch: own } in builds {
        if own.env != launch.env {
            adding.reporter.warn(format!("the registry gives {target} other variables, but `env` is for all targets"));
        }
        let acp = (own.args != launch.args && adding.manifest.format() > 1).then_some(own.args);
        adding.told.builds.insert(target, (command, acp));
        adding
            .told
            .published_digests
            .extend(published_digest.map(|published_digest| (source.clone(), published_digest)));
        // Some entries give one machine's build to another that can emulate it.
        candidates.push(Candidate { target, address: Address { source, template }, is_guess: true });
    }
    let draft =
        Draft { name: name.clone(), version, keys: Vec::new(), checksums: None, candidates, commands: Vec::new() };
    Ok((Found::Builds(draft), launch))
}

/// npx and uvx start the command that is named as the package. Without one, all are names of one script.
fn with_one_command(mut found: Found, package: &str) -> Found {
    if let Found::Package(described) | Found::Either(_, described) = &mut found {
        described.commands.sort_by_key(|command| command != package);
        described.commands.truncate(1);
    }
    found
}
