//! Makes a tool's layer by installing the tool into an empty bin directory, or reuses the one from an earlier build.

use std::{
    path::Path,
    sync::{LazyLock, Mutex},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::for_machine;
use crate::{
    bindir::{BinDir, OverwritePolicy},
    build::runtime,
    model::{Code, Digest, Platform, Reporter, Result, Runtime},
    oci::{BaseFiles, BlobStore, Directory, Layer, LayerCompression, NamedLayer},
    ops::{Context, Status, install::Installer},
    plan::Plan,
    sys::{
        self,
        files::{self, PrivateDir},
    },
};

/// Identifies this build of hatpin. Another may write other launchers or compress differently, even under one version.
static HATPIN_BUILD: LazyLock<String> = LazyLock::new(|| {
    let hash = std::env::current_exe().and_then(|path| sys::hash_file(&path));
    format!("{} {}", env!("CARGO_PKG_VERSION"), const_hex::encode(hash.unwrap_or_default()))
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
    has_bytecode: bool,
}

/// Builds the layers of one platform.
pub struct LayerBuilder<'a> {
    context: Context<'a>,
    machine: Platform,
    /// The bin directory and its parents.
    directories: &'a [Directory],
    compression: LayerCompression,
    store: &'a BlobStore,
    /// Keeps two tools from compressing one runtime at the same time.
    runtime_lock: Mutex<()>,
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
        Self {
            context,
            machine,
            directories: &base_files.directories,
            compression,
            store,
            runtime_lock: Mutex::default(),
        }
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
        // A layer that had to go without bytecode is built again, since a suitable Python may be there next time.
        if plan.bytecode.is_none() || layers.has_bytecode {
            self.store.write_record(key, &layers)?;
        }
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
        let compiler = plan.bytecode.as_ref().and_then(|request| request.python_for_host.as_deref());
        let key = json!({
            "settings": self.settings(),
            "tool": content_of(plan),
            "runtime": runtime,
            "compiler": compiler.map(content_of),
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
        let runtimes_dir = bin.runtimes_dir();
        // Dropping it gives its directories their fixed times.
        drop(bin);

        reporter.step("compressing");
        let layer = self.pack(&dir, &|path| !dir.join(path).starts_with(&runtimes_dir))?;
        let own = NamedLayer { name: format!("{} {}", plan.tool, plan.version), layer };
        let shared_runtime = match files::names_in(&runtimes_dir)?.pop() {
            Some(name) => Some(self.runtime_layer(&dir, &runtimes_dir, name)?),
            None => None,
        };
        Ok(ToolLayers {
            own,
            shared_runtime,
            sha256: receipt.sha256,
            runtime: receipt.runtime,
            probed,
            has_bytecode: receipt.bytecode,
        })
    }

    /// The layer for the runtime `name`, which is installed in the bin directory `dir`. The name holds a digest of its
    /// files, so all its users get the layer that the first of them has built.
    fn runtime_layer(&self, dir: &Path, runtimes_dir: &Path, name: String) -> Result<NamedLayer> {
        let key = Digest::of(json!([self.settings(), name]).to_string());
        let _guard = self.runtime_lock.lock();
        if let Some(layer) = self.store.read_record::<Layer>(key)
            && layer.is_intact(self.store)
        {
            return Ok(NamedLayer { name, layer });
        }
        let is_on_the_way = |path: &Path| path.starts_with(runtimes_dir) || runtimes_dir.starts_with(path);
        let layer = self.pack(dir, &|path| is_on_the_way(&dir.join(path)))?;
        self.store.write_record(key, &layer)?;
        Ok(NamedLayer { name, layer })
    }

    /// What decides a layer's bytes, apart from the files in it.
    fn settings(&self) -> Value {
        json!({ "hatpin": *HATPIN_BUILD, "directories": self.directories, "compression": self.compression })
    }

    fn pack(&self, dir: &Path, include: &dyn Fn(&Path) -> bool) -> Result<Layer> {
        Layer::build(dir, include, self.directories, self.compression, self.store)
    }
}

fn content_of(plan: &Plan) -> Value {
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
