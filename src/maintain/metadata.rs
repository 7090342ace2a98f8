//! What a package says about itself: its description, its licence and the runtimes that it needs.

use std::{collections::BTreeMap, io, sync::Arc};

use super::{
    context::ToolContext,
    upstream::{Upstream, npm::NpmVersion, package_of},
};
use crate::{
    acquire::Acquired,
    build::wheels::Metadata,
    lock::{NodeRange, PythonRange},
    manifest::Pin,
    model::{Code, Download, Result, Source, Version, WheelName, shortened},
    registry::npm::MetadataForm,
    sys::pipe::PipeReader,
};

#[derive(Default)]
pub struct PackageMetadata {
    /// The values for the manifest's `description`, `license` and `homepage`.
    pub about: BTreeMap<&'static str, String>,
    pub python: Option<PythonRange>,
    pub node: Option<NodeRange>,
}

impl PackageMetadata {
    pub fn of_npm(package: &NpmVersion) -> Self {
        let node = package.engines["node"].as_str().and_then(|range| range.parse().ok());
        Self { about: package.about(), node, python: None }
    }

    pub fn of_wheel(metadata: &Metadata) -> Self {
        // Older wheels have only `License`, and some put the whole text of the licence there.
        let old_license = metadata.field("License").filter(|text| spdx::Expression::parse(text).is_ok());
        let fields = [
            ("description", metadata.field("Summary")),
            ("license", metadata.field("License-Expression").or(old_license)),
            ("homepage", metadata.field("Home-page")),
        ];
        let about = fields.into_iter().filter_map(|(key, text)| Some((key, shortened(text?)))).collect();
        let python = metadata.field("Requires-Python").and_then(|range| range.parse().ok());
        Self { about, python, node: None }
    }

    /// The metadata of a pinned tool's package at `version`. It is empty if the tool comes from no package.
    /// No check depends on it, so an outage is only a warning.
    pub fn of_pin(context: &ToolContext, pin: Pin, version: &Version) -> Result<Self> {
        if pin.lock().is_none() && written_about(pin).is_empty() {
            return Ok(Self::default());
        }
        let mut upstreams = context.upstreams.of_pin(pin)?;
        upstreams.extend(package_of(pin));

        match Self::of_first_package(context, &upstreams, version) {
            Err(error) if matches!(error.code, Code::Unreachable | Code::NoRelease | Code::NotCached) => {
                let warning = format!("not compared with what {version} says of its licence and runtime: {error}");
                context.reporter.warn(warning);
                Ok(Self::default())
            }
            metadata => metadata,
        }
    }

    fn of_first_package(context: &ToolContext, upstreams: &[Upstream], version: &Version) -> Result<Self> {
        for upstream in upstreams {
            match upstream {
                Upstream::Npm(package, _) => {
                    let listing = context.upstreams.npm_listing(package, MetadataForm::Full, context.reporter)?;
                    return Ok(listing.package(version).map(Self::of_npm).unwrap_or_default());
                }
                Upstream::Pypi(project) => {
                    let wheels = context.upstreams.wheels_of(project.as_ref(), version, context.reporter)?;
                    return Ok(Self::of_wheel(&*of_indexed_wheel(context, &wheels[0])?));
                }
                Upstream::Github(..) | Upstream::Acp(_) | Upstream::Url(_) => {}
            }
        }
        Ok(Self::default())
    }
}

/// The pin's `description`, `license` and `homepage`, as far as it has them.
pub fn written_about(pin: Pin<'_>) -> BTreeMap<&'static str, &str> {
    let tool = pin.tool;
    let keys = [("description", &tool.description), ("license", &tool.license), ("homepage", &tool.homepage)];
    keys.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?))).collect()
}

/// Downloads a wheel from the index for its metadata, unless that has been done already.
pub fn of_indexed_wheel(context: &ToolContext, wheel: &WheelName) -> Result<Arc<Metadata>> {
    let source = Source::Wheel(wheel.clone());
    context
        .wheel_metadata
        .get_or_try(source.clone(), || Ok(download_wheel(context, &Download::first_use(source, []))?.value))
}

pub fn download_wheel(context: &ToolContext, wheel: &Download) -> Result<Acquired<Metadata>> {
    context.acquirer().acquire(&[wheel], context.reporter, &mut |_, bytes| read_wheel(bytes))
}

/// A zip's index is at its end, and a wheel can be hundreds of megabytes, so it goes through a temporary file.
pub fn read_wheel(mut bytes: PipeReader) -> Result<Metadata> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut bytes, &mut file)?;
    Metadata::of_wheel(file)
}
