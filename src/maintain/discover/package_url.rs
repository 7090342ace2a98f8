//! A proposal for a Python or Node tool whose own package is at a URL, and in no registry.

use fs_err as fs;

use super::{
    package,
    request::AddRequest,
    spec::PypiSpec,
    urls::{TemplatedUrl, version_for_urls},
};
use crate::{
    build::BuiltTree,
    maintain::{
        metadata,
        own_files::HashedFile,
        pipeline::{Content, PackageRequest, Proposal},
        scratch::{Machine, ScratchBuild, one_archive},
        upstream::npm::NpmVersion,
    },
    model::{Code, Commands, Digest, Download, Layout, PackageName, Result, Source, Target, Version},
    plan::Plan,
};

/// The one file of `--url`.
struct PackageFile {
    version: Version,
    template: String,
    download: Download,
}

pub fn propose_wheel(request: &AddRequest, project: &PypiSpec, wanted: Option<&str>) -> Result<Proposal<'static>> {
    let file = PackageFile::locate(request, wanted)?;
    let wheel = metadata::download_wheel(request.context, &file.download)?;
    let proposal = package::propose_python_tool(request, project, &file.version, &wheel.value)?;
    Ok(file.attach_to(proposal, wheel.sha256))
}

pub fn propose_tarball(request: &AddRequest, package: &PackageName, wanted: Option<&str>) -> Result<Proposal<'static>> {
    let context = request.context;
    let file = PackageFile::locate(request, wanted)?;
    let without_commands = Layout { bin: Some(Commands::new()), ..Layout::default() };
    let plan =
        Plan::bare(request.name, &file.version, Target::Any, one_archive(file.download.clone(), without_commands));
    let unpacked = ScratchBuild::build(context, plan, Machine::This, context.reporter)?;

    let listed = read_package_json(&unpacked.built, &file.download.source)?;
    let proposal = package::propose_node_tool(request, package, &file.version, &listed)?;
    Ok(file.attach_to(proposal, unpacked.built.sha256))
}

fn read_package_json(built: &BuiltTree, source: &Source) -> Result<NpmVersion> {
    let unusable =
        |why: &str| Code::BadArchive.because(format!("{source} is not an npm package: {why}")).hint("check --url");

    // A tarball has one top directory, which may have any name.
    let mut paths = built.files.keys();
    let path = paths.find(|path| path.as_str().split_once('/').is_some_and(|(_, rest)| rest == "package.json"));
    let path = path.ok_or_else(|| unusable("it has no package.json"))?;
    let text = fs::read_to_string(built.tree().join(path))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unusable(&error.to_string()))
}

impl PackageFile {
    fn locate(request: &AddRequest, wanted: Option<&str>) -> Result<Self> {
        let [choice] = &request.options.urls[..] else {
            return Err(Code::Usage.because("a package is one file").hint("pass one --url"));
        };
        let version = version_for_urls(request, wanted)?;
        let TemplatedUrl { url, template } = TemplatedUrl::new(&choice.template, &version)?;
        Ok(Self { version, template, download: Download::first_use(Source::Url(url), request.given_digest()) })
    }

    fn attach_to(self, mut proposal: Proposal<'static>, sha256: Digest) -> Proposal<'static> {
        proposal.draft.set("url", self.template);
        let file_read = Some(HashedFile::new(self.download.source, sha256));
        proposal.content = Content::Packages(Box::new(PackageRequest { file_read, ..PackageRequest::default() }));
        proposal
    }
}
