//! What must move before a tool's artifacts or lock can: its parts, and all that the ACP registry says of it.

use std::collections::BTreeMap;

use toml_edit::{Array, InlineTable, Value};

use super::{
    PinSettings,
    edit::{Place, Setting},
    newest::declared_upstream,
    trial::{ArtifactReport, ScratchBuild, first_use},
    upstream::{Upstream, acp::AcpLaunch, published::published, templated},
};
use crate::{
    acquire::accept_change,
    maintain::MaintainContext,
    manifest::Pin,
    model::{Code, PublishedDigest, Reporter, Result, Source, Version},
    plan::{Plan, advise_refresh},
    sys,
};

/// The sources that the ACP registry names for the version, each with any digest.
pub type Stated = BTreeMap<Source, Option<PublishedDigest>>;

#[derive(Default)]
pub struct Followed {
    pub settings: Vec<Setting>,
    pub stated: Stated,
    pub parts: Vec<ArtifactReport>,
}

pub(super) fn follow(
    context: &MaintainContext,
    pin: Pin,
    version: &Version,
    terms: PinSettings,
    reporter: Reporter,
) -> Result<Followed> {
    let mut followed = Followed::default();
    if let Some(Upstream::Acp(id)) = declared_upstream(pin)? {
        followed.agent(context, pin, &id, version, reporter)?;
    }
    followed.parts(context, pin, version, terms, reporter)?;
    Ok(followed)
}

impl Followed {
    /// The registry knows only its newest version. Any other is left to the pin's templates.
    fn agent(
        &mut self,
        context: &MaintainContext,
        pin: Pin,
        id: &str,
        version: &Version,
        reporter: Reporter,
    ) -> Result<()> {
        let agent = context.upstreams.acp.agent(id, reporter)?;
        if agent.release().version != *version {
            return Ok(());
        }
        let (builds, mut launches) = (agent.builds()?, Vec::new());
        for (index, artifact) in pin.artifacts(None).enumerate().filter(|(_, artifact)| artifact.url.is_some()) {
            let ranked = builds.iter().filter_map(|build| Some((build.target.rank_for(artifact.target)?, build)));
            let Some((_, build)) = ranked.min_by_key(|(rank, _)| *rank) else {
                continue;
            };
            if artifact.source(version)? != build.source {
                self.set(Place::Artifact(index), "url", Some(build.template.as_str().into()));
            }
            // Only a lone command is known to be the registry's. The default one is found wherever it lies.
            if let Some([(command, path)]) = artifact.layout(pin.tool, version)?.bin.map(Vec::from_iter).as_deref()
                && *path != build.command
                && path.as_str().strip_suffix(".exe") != Some(build.command.as_str())
            {
                let bin = InlineTable::from_iter([(command.as_str(), templated(build.command.as_str(), version))]);
                self.set(Place::Artifact(index), "bin", Some(bin.into()));
            }
            self.stated.insert(build.source.clone(), build.published_digest.clone());
            launches.push((index, &build.launch));
        }

        let package = if pin.tool.python.is_some() { &agent.distribution.uvx } else { &agent.distribution.npx };
        let of_package = package.as_ref().map(|package| &package.launch);
        if let Some((ours, theirs)) = pin.tool.package.as_ref().zip(package.as_ref().map(|package| package.split().0))
            && ours.as_str() != theirs
        {
            return Err(Code::NoRelease
                .because(format!("the ACP registry now names the package {theirs}, not {ours}"))
                .hint(format!("if you trust it, run `hatpin remove {}` and add it again", pin.name)));
        }
        let Some(AcpLaunch { args, env }) =
            launches.first().map(|(_, launch)| *launch).or(of_package).filter(|_| pin.manifest.format() > 1)
        else {
            return Ok(());
        };
        let array = |args: &[String]| Value::from(Array::from_iter(args));
        if pin.tool.acp.as_ref().map(|ours| ours.get_ref()) != Some(args) {
            self.set(Place::Tool, "acp", Some(array(args)));
        }
        for (index, own) in launches {
            self.set(Place::Artifact(index), "acp", (own.args != *args).then(|| array(&own.args)));
        }
        // A value in the manifest may be the user's choice, so it stays.
        let is_new = |name: &String| pin.tool.env.as_ref().is_none_or(|ours| !ours.get_ref().contains_key(name));
        for (name, value) in env.iter().filter(|(name, _)| is_new(name)) {
            self.set(Place::Env, name, Some(value.into()));
        }
        Ok(())
    }

    /// A part with no `{version}` has releases of its own, and stays as it is when the tool moves.
    fn parts(
        &mut self,
        context: &MaintainContext,
        pin: Pin,
        version: &Version,
        terms: PinSettings,
        reporter: Reporter,
    ) -> Result<()> {
        let is_move = *version != pin.tool.version;
        for (index, part) in pin.parts().enumerate().filter(|(_, part)| !is_move || part.follows_version()) {
            let source = part.source(version)?;
            let published_digests = published(&context.upstreams, [&source].into_iter(), None, terms.format, reporter)?;
            let content = first_use(&source, &published_digests[&source], part.layout_as_part(version)?);
            let plan = Plan::bare(pin.name, version, part.target, content);
            let trial = ScratchBuild::build(context, terms, plan, part.target.rank(sys::host()?).is_some(), reporter)?;
            trial.check_headers(&[])?;
            let found =
                ArtifactReport { previous_sha256: Some(part.sha256), previous_size: part.size, ..trial.checked() };
            if !is_move {
                accept_change(&source, part.sha256, found.sha256, terms.waivers.refresh, reporter)
                    .map_err(|error| advise_refresh(pin.name, error))?;
            }
            self.set(Place::Part(index), "sha256", Some(found.sha256.to_string().into()));
            self.set(Place::Part(index), "size", Some(found.size.cast_signed().into()));
            self.set(Place::Part(index), "tree", Some(found.tree.to_string().into()));
            self.parts.push(found);
        }
        Ok(())
    }

    fn set(&mut self, place: Place, key: &str, value: Option<Value>) {
        self.settings.push((place, key.to_owned(), value));
    }
}
