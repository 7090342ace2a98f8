//! A proposal for a Python package: its wheels as native builds if they only carry a program, or else a Python tool.

use super::{
    package,
    request::AddRequest,
    spec::{PypiSpec, exact_version},
};
use crate::{
    build::wheels::Metadata,
    maintain::{
        edit::PinDraft,
        helpers,
        metadata::{self, PackageMetadata},
        pipeline::{Candidate, CandidateLayout, Proposal},
        upstream::{Upstream, pypi::native_wheel, templated},
        withdrawal,
    },
    model::{Result, Source, Target, Version, WheelName},
};

const MACHINES: [&str; 8] = [
    "linux-x86_64-gnu",
    "linux-x86_64-musl",
    "linux-aarch64-gnu",
    "linux-aarch64-musl",
    "macos-x86_64",
    "macos-aarch64",
    "windows-x86_64",
    "windows-aarch64",
];

pub fn propose(request: &AddRequest, project: &PypiSpec, wanted: Option<&str>) -> Result<Proposal<'static>> {
    let (context, options) = (request.context, request.options);
    helpers::find_python_index(context)?;
    let version = request.version_from(&Upstream::Pypi(project.name.clone()), wanted)?;
    let wheels = context.upstreams.wheels_of(project.name.as_ref(), &version, context.reporter)?;
    // The pin spells the version as the wheels do, so `1.0` may become `1.0.0`.
    let version = exact_version(wheels[0].version())?;
    if let Some(withdrawal) = withdrawal::of_source(context, &Source::Wheel(wheels[0].clone()))? {
        context.reporter.warn(withdrawal.to_string());
    }
    let metadata = metadata::of_indexed_wheel(context, &wheels[0])?;

    let has_extras = project.requirement.to_string().contains('[');
    let wants_python = options.python.is_some() || !options.with.is_empty() || has_extras;
    let candidates = native_builds(&wheels, &version, &metadata);
    if !metadata.is_native() || candidates.is_empty() || wants_python {
        return package::propose_python_tool(request, project, &version, &metadata);
    }
    if context.is_format_1() {
        context.reporter.warn("format 1 lacks `pypi` artifacts, so it will need Python; `format = 2` turns them on");
        return package::propose_python_tool(request, project, &version, &metadata);
    }

    let mut draft = PinDraft::new(request.name, &version);
    for (key, text) in PackageMetadata::of_wheel(&metadata).about {
        draft.set(key, text);
    }
    request.propose_builds(draft, version, candidates, None)
}

fn native_builds(wheels: &[WheelName], version: &Version, metadata: &Metadata) -> Vec<Candidate> {
    let commands: Vec<_> = metadata.commands().filter_map(|file| file.trim_end_matches(".exe").parse().ok()).collect();
    let mut candidates = Vec::new();
    for machine in MACHINES.iter().filter_map(|machine| machine.parse().ok()) {
        if let Some(wheel) = native_wheel(wheels, machine) {
            let template = templated(wheel.as_str(), version);
            let mut candidate = Candidate::new(Target::Only(machine), Source::Wheel(wheel.clone()), &template);
            candidate.layout = CandidateLayout::Search(commands.clone());
            candidates.push(candidate);
        }
    }
    candidates
}
