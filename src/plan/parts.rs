//! The further downloads that are laid into a tool's tree.

use super::{Alternative, Override};
use crate::{
    manifest::{Artifact, Pin},
    model::{Code, Download, Expected, InnerPath, Platform, Result, Target, Version},
};

pub struct Part {
    pub choice: Alternative,
    pub into: InnerPath,
}

pub fn parts_for(pin: Pin, target: Target, version: &Version, over: Option<&Override>) -> Result<Vec<Part>> {
    // A baseline build and the usual one both run on most machines, which must take only one.
    let is_outdone = |part: &Artifact| match (part.target, target) {
        (Target::Only(build), Target::Only(machine)) if build.baseline != machine.baseline => {
            let better = Target::Only(Platform { baseline: machine.baseline, ..build });
            pin.parts().any(|other| other.target == better && other.into == part.into)
        }
        _ => false,
    };
    let plan = |part: &Artifact| {
        let expected = match over.filter(|_| part.follows_version()) {
            Some(over) => Expected::AnyOf(over.digests.clone()),
            None => Expected::Pin { sha256: part.sha256, size: part.size },
        };
        let tree = part.tree().filter(|_| expected.is_pin());
        let download = Download { source: part.source(version)?, expected };
        let into = part.into.as_ref().map(|into| into.fill(version)).transpose();
        let into = into.map_err(|why| Code::BadManifest.because(why))?.unwrap_or_default();
        Ok(Part { choice: Alternative { download, layout: part.layout_as_part(version)?, tree }, into })
    };
    pin.parts().filter(|part| part.target.rank_for(target).is_some() && !is_outdone(part)).map(plan).collect()
}
