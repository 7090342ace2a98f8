//! Writes the configuration, the manifests and the index that put new layers on a base.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{BaseImage, BaseSource, BlobStore, Descriptor, Layer, base::arch_name, media_type};
use crate::model::{Arch, Digest, InnerPath, Result};

/// The clock must not reach the image, so this stands for the time of the build.
const CREATED: &str = "2000-01-01T00:00:00Z";
/// What container runtimes use for an image that sets no PATH.
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The parts of the image for one architecture.
pub struct PlatformImage<'a> {
    pub arch: Arch,
    pub base: Option<BaseImage<'a>>,
    /// From the bottom up.
    pub layers: Vec<NamedLayer>,
}

#[derive(Serialize, Deserialize)]
pub struct NamedLayer {
    pub layer: Layer,
    /// What `docker history` shows.
    pub name: String,
}

/// A finished image, ready to be delivered.
pub struct Image<'a> {
    /// The layers and configurations, each once.
    pub(super) blobs: Vec<Blob<'a>>,
    /// One for each architecture.
    pub(super) manifests: Vec<JsonBlob>,
    /// Present if there are several architectures.
    index: Option<JsonBlob>,
}

/// A manifest or an index.
pub(super) struct JsonBlob {
    pub media_type: &'static str,
    pub json: Value,
}

pub(super) struct Blob<'a> {
    pub descriptor: Descriptor,
    pub origin: BlobOrigin<'a>,
}

pub(super) enum BlobOrigin<'a> {
    /// It is in the store, and was written or checked during this run.
    Built(PathBuf),
    /// It is downloaded only if the destination lacks it.
    Base(&'a BaseSource<'a>),
}

impl<'a> Image<'a> {
    /// There must be at least one platform.
    pub fn assemble(platforms: &[PlatformImage<'a>], bin_dir: &InnerPath, store: &BlobStore) -> Result<Self> {
        let mut blobs = BTreeMap::new();
        let mut add_blob = |descriptor: &Descriptor, origin| {
            blobs.insert(descriptor.digest, Blob { descriptor: descriptor.clone(), origin });
        };

        let mut manifests = Vec::new();
        let mut index_entries = Vec::new();
        for platform in platforms {
            let mut layers = Vec::new();
            if let Some(base) = &platform.base {
                for layer in &base.layers {
                    add_blob(layer, BlobOrigin::Base(base.source));
                    layers.push(layer);
                }
            }
            for NamedLayer { layer, .. } in &platform.layers {
                add_blob(&layer.blob, BlobOrigin::Built(store.path(layer.blob.digest)));
                layers.push(&layer.blob);
            }

            let config = platform.config(bin_dir);
            let config_text = config.to_string();
            let config_blob = Descriptor::of_bytes(media_type::CONFIG, config_text.as_bytes());
            store.receive(&config_blob, config_text.as_bytes())?;
            add_blob(&config_blob, BlobOrigin::Built(store.path(config_blob.digest)));

            let manifest = JsonBlob::new(media_type::MANIFEST, json!({ "config": config_blob, "layers": layers }));
            index_entries.push(index_entry(&manifest, &config));
            manifests.push(manifest);
        }

        let index = match manifests.len() {
            1 => None,
            _ => Some(JsonBlob::new(media_type::INDEX, json!({ "manifests": index_entries }))),
        };
        Ok(Self { blobs: blobs.into_values().collect(), manifests, index })
    }

    /// The digest that identifies the whole image.
    pub fn digest(&self) -> Digest {
        self.top().descriptor().digest
    }

    /// The index, or else the only manifest.
    pub(super) fn top(&self) -> &JsonBlob {
        self.index.as_ref().unwrap_or(&self.manifests[0])
    }

    /// The manifests, and then the index that refers to them.
    pub(super) fn documents(&self) -> impl Iterator<Item = &JsonBlob> {
        self.manifests.iter().chain(&self.index)
    }
}

impl PlatformImage<'_> {
    /// The base's configuration with the new layers, and with the bin directory on PATH.
    fn config(&self, bin_dir: &InnerPath) -> Value {
        let mut config = match &self.base {
            Some(base) => base.config.clone(),
            None => json!({
                "created": CREATED,
                "architecture": arch_name(self.arch),
                "os": "linux",
                "rootfs": { "type": "layers", "diff_ids": [] },
                "history": [],
            }),
        };
        for NamedLayer { layer, name } in &self.layers {
            if let Some(diff_ids) = config["rootfs"]["diff_ids"].as_array_mut() {
                diff_ids.push(json!(format!("sha256:{}", layer.diff_id)));
            }
            // A history must cover every layer, so none is started on a base that has none.
            if let Some(history) = config.get_mut("history").and_then(Value::as_array_mut) {
                history.push(json!({ "created": CREATED, "created_by": format!("hatpin image: {name}") }));
            }
        }

        let mut variables = config["config"]["Env"].as_array().cloned().unwrap_or_default();
        add_to_path(&mut variables, &format!("/{bin_dir}"));
        config["config"]["Env"] = Value::Array(variables);
        config
    }
}

/// Puts `dir` first on the PATH among `variables`, which are `NAME=VALUE`, unless it is on it already.
fn add_to_path(variables: &mut Vec<Value>, dir: &str) {
    let path_in = |variable: &Value| Some(variable.as_str()?.strip_prefix("PATH=")?.to_owned());
    let position = variables.iter().rposition(|variable| path_in(variable).is_some());
    let old_path = variables.iter().rev().find_map(path_in).unwrap_or_else(|| DEFAULT_PATH.to_owned());

    let new_path = if old_path.is_empty() {
        dir.to_owned()
    } else if old_path.split(':').any(|entry| entry == dir) {
        old_path
    } else {
        format!("{dir}:{old_path}")
    };
    let variable = json!(format!("PATH={new_path}"));
    match position {
        Some(position) => variables[position] = variable,
        None => variables.push(variable),
    }
}

fn index_entry(manifest: &JsonBlob, config: &Value) -> Value {
    let mut entry = json!(manifest.descriptor());
    for key in ["architecture", "os", "variant"] {
        if let Some(value) = config.get(key) {
            entry["platform"][key] = value.clone();
        }
    }
    entry
}

impl JsonBlob {
    /// `fields` is an object with all that follows the schema version and the media type.
    pub fn new(media_type: &'static str, fields: Value) -> Self {
        let mut json = json!({ "schemaVersion": 2, "mediaType": media_type });
        for (key, value) in fields.as_object().into_iter().flatten() {
            json[key] = value.clone();
        }
        Self { media_type, json }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.json.to_string().into_bytes()
    }

    pub fn descriptor(&self) -> Descriptor {
        Descriptor::of_bytes(self.media_type, &self.bytes())
    }
}

impl Blob<'_> {
    /// The path of a verified file with the blob's bytes.
    pub fn file(&self) -> Result<PathBuf> {
        match &self.origin {
            BlobOrigin::Built(path) => Ok(path.clone()),
            BlobOrigin::Base(source) => source.blob(&self.descriptor),
        }
    }
}
