//! Makes a tool's layer by installing the tool into an empty bin directory, or reuses the one from an earlier build.

use std::{path::Path, sync::LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::for_machine;
use crate::{
    bindir::{BinDir, OverwritePolicy},
    build::runtime,
    model::{Code, Digest, Platform, Reporter, Result, Runtime},
    oci::{BaseFiles, BlobStore, Directory, Layer, LayerCompression, NamedLayer},
    ops::{Context, Status, install::Installer},
    plan::Plan,
    sys::{self, files::PrivateDir},
};

/// Identifies this build of hatpin. Another may write other launchers or compress differently, even under one version.
static HATPIN_BUILD: LazyLock<String> = LazyLock::new(|| {
    let hash = std::env::current_exe().and_then(|path| sys::hash_file(&path));
    format!("{} {}", env!("CARGO_PKG_VERSION"), hex::encode(hash.unwrap_or_default()))
});

/// What a tool adds to an image. The blob store keeps this as a record.
#[derive(Serialize, Deserialize)]
pub struct ToolLayers {
    pub own: NamedLayer,
    /// The pinned runtime, which is the same layer for every tool that uses it.
    pub shared_runtime: Option<NamedLayer>,
    /// The digest of the download that held the tool.
    pub sha256: Digest,
    pub runtime: Option<Runtime>,
    pub probed: bool,
}

/// Builds the layers of one platform.
pub struct LayerBuilder<'a> {
    context: Context<'a>,
    machine: Platform,
    /// The bin directory and its parents.
    directories: &'a [Directory],
    compression: LayerCompression,
    store: &'a BlobStore,
}

impl<'a> LayerBuilder<'a> {
    pub fn new(
        context: &Context<'a>,
        machine: Platform,
        base_files: &'a BaseFiles,
        compression: LayerCompression,
        store: &'a BlobStore,
    ) -> Self {
        let context = for_machine(context, machine);
        Self { context, machine, directories: &base_files.directories, compression, store }
    }

    /// The status is `Current` if an earlier build's layers were reused.
    pub fn layers_for(&self, plan: &Plan, reporter: Reporter) -> Result<(ToolLayers, Status)> {
        let key = self.key_for(plan)?;
        if let Some(layers) = self.store.read_record::<ToolLayers>(key)
            && layers.shared_runtime.iter().chain([&layers.own]).all(|named| named.layer.is_intact(self.store))
        {
            return Ok((layers, Status::Current));
        }
        let layers = self.build(plan, reporter)?;
        self.store.write_record(key, &layers)?;
        Ok((layers, Status::Installed))
    }

    /// A digest of everything that decides what a layer holds, and of the checks that it has passed.
    fn key_for(&self, plan: &Plan) -> Result<Digest> {
        let mut runtime = json!(null);
        if let Some(packages) = plan.locked() {
            runtime = match runtime::choose(plan, packages, self.context.env)? {
                runtime::ChosenRuntime::Pinned(pinned) => content_of(pinned),
                other => json!(other.version()),
            };
        }
        let key = json!({
            "hatpin": *HATPIN_BUILD,
            "tool": content_of(plan),
            "runtime": runtime,
            "directories": self.directories,
            "compression": self.compression,
            "machine": self.machine,
            "host": sys::host()?,
            "probes": format!("{:?}", plan.probes),
        });
        Ok(Digest::of(key.to_string()))
    }

    fn build(&self, plan: &Plan, reporter: Reporter) -> Result<ToolLayers> {
        let scratch = PrivateDir::temporary(self.store.scratch())?;
        let dir = scratch.path().join("bin");

        let bin = BinDir::at(dir.clone());
        let overwrite = OverwritePolicy::default();
        let installer = Installer { context: &self.context, bin: &bin, overwrite: &overwrite, dry_run: false };
        let probed = installer.install(plan, reporter)?.probed;
        let installed = bin.slot(&plan.tool).current()?;
        let receipt = installed.ok_or_else(|| Code::Io.because("the install vanished before it was packed"))?.receipt;
        // Dropping it gives its directories their fixed times.
        drop(bin);

        reporter.step("compressing");
        let layer = self.pack(&dir, &|_| true)?;
        let own = NamedLayer { name: format!("{} {}", plan.tool, plan.version), layer };
        Ok(ToolLayers { own, shared_runtime: None, sha256: receipt.sha256, runtime: receipt.runtime, probed })
    }

    fn pack(&self, dir: &Path, include: &dyn Fn(&Path) -> bool) -> Result<Layer> {
        Layer::build(dir, include, self.directories, self.compression, self.store)
    }
}

fn content_of(plan: &Plan) -> serde_json::Value {
    let mut alternatives = Vec::new();
    for alternative in plan.alternatives() {
        alternatives.push(json!([alternative.download.expected.digests(), alternative.layout, alternative.tree]));
    }
    json!({
        "name": plan.tool,
        "version": plan.version,
        "override": plan.overridden,
        "target": plan.target,
        "alternatives": alternatives,
        "dependencies": plan.dependencies(),
        "env": plan.env,
        "purl": plan.purl.as_ref().map(ToString::to_string),
    })
}
