//! Reads the images that hatpin writes, and serves small base images.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::{Server, gzip, sha256};

/// An OCI image layout in a directory.
pub struct Layout(pub PathBuf);

impl Layout {
    /// The bytes that a descriptor refers to, after checking its digest and size.
    pub fn blob(&self, descriptor: &Value) -> Vec<u8> {
        let digest = descriptor["digest"].as_str().unwrap().strip_prefix("sha256:").unwrap();
        let bytes = fs::read(self.0.join("blobs/sha256").join(digest)).unwrap();
        assert_eq!((sha256(&bytes).as_str(), &json!(bytes.len())), (digest, &descriptor["size"]));
        bytes
    }

    pub fn json(&self, descriptor: &Value) -> Value {
        serde_json::from_slice(&self.blob(descriptor)).unwrap()
    }

    pub fn index(&self) -> Value {
        serde_json::from_slice(&fs::read(self.0.join("index.json")).unwrap()).unwrap()
    }

    /// The manifest or index that is tagged `latest`.
    pub fn top(&self) -> Value {
        self.json(self.index()["manifests"].as_array().unwrap().last().unwrap())
    }

    pub fn config(&self, manifest: &Value) -> Value {
        self.json(&manifest["config"])
    }

    /// Each layer as a tar, after checking it against the configuration's `diff_ids`.
    pub fn tars(&self, manifest: &Value) -> Vec<Vec<u8>> {
        let mut tars = Vec::new();
        for layer in manifest["layers"].as_array().unwrap() {
            let blob = self.blob(layer);
            let mut tar = Vec::new();
            match layer["mediaType"].as_str().unwrap() {
                "application/vnd.oci.image.layer.v1.tar+zstd" => {
                    zstd::stream::copy_decode(&blob[..], &mut tar).unwrap()
                }
                "application/vnd.oci.image.layer.v1.tar+gzip" => {
                    flate2::read::GzDecoder::new(&blob[..]).read_to_end(&mut tar).unwrap();
                }
                other => panic!("a layer has the type {other}"),
            }
            tars.push(tar);
        }
        let diff_ids: Vec<_> = tars.iter().map(|tar| format!("sha256:{}", sha256(tar))).collect();
        assert_eq!(self.config(manifest)["rootfs"]["diff_ids"], json!(diff_ids));
        tars
    }

    /// Unpacks every layer into `dir` with the system's tar.
    pub fn unpack(&self, manifest: &Value, dir: &Path) {
        fs::create_dir_all(dir).unwrap();
        for tar in self.tars(manifest) {
            let mut command = Command::new("tar");
            let mut child = command.args(["-xpf", "-", "-C"]).arg(dir).stdin(Stdio::piped()).spawn().unwrap();
            std::io::copy(&mut &tar[..], &mut child.stdin.take().unwrap()).unwrap();
            assert!(child.wait().unwrap().success());
        }
    }
}

/// The digests of a manifest's layers.
pub fn layer_digests(manifest: &Value) -> Vec<String> {
    let layers = manifest["layers"].as_array().unwrap();
    layers.iter().map(|layer| layer["digest"].as_str().unwrap().to_owned()).collect()
}

/// One line for each entry of a tar: its path, mode and owner.
pub fn tar_listing(tar: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in tar::Archive::new(tar).entries().unwrap() {
        let entry = entry.unwrap();
        let header = entry.header();
        let owner = format!("{}:{}", header.uid().unwrap(), header.gid().unwrap());
        lines.push(format!("{} {:o} {owner}", entry.path().unwrap().display(), header.mode().unwrap()));
    }
    lines
}

/// An entry of a base's layer.
pub enum BaseEntry {
    /// With its mode and its group.
    Dir(u32, u64),
    Link(&'static str),
    /// A link to `/café` in Latin-1, which is not UTF-8.
    Latin1Link,
    File,
}

pub fn base_layer(entries: &[(&str, BaseEntry)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, entry) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(0);
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        match entry {
            BaseEntry::Dir(mode, group) => {
                header.set_entry_type(tar::EntryType::Directory);
                header.set_mode(*mode);
                header.set_gid(*group);
            }
            BaseEntry::Link(target) => {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(target).unwrap();
            }
            BaseEntry::Latin1Link => {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name_literal(b"/caf\xe9").unwrap();
            }
            BaseEntry::File => {}
        }
        builder.append_data(&mut header, path, std::io::empty()).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Serves a base in Docker's formats as the repository `base`, with the tag `1`. Its index lists an attestation and
/// these architectures. Returns its address with the digest.
pub fn serve_base(server: &Server, architectures: &[&str], tars: &[Vec<u8>], settings: Value) -> String {
    const MANIFEST: &str = "application/vnd.docker.distribution.manifest.v2+json";
    const INDEX: &str = "application/vnd.docker.distribution.manifest.list.v2+json";

    let serve = |kind: &str, media_type: &str, bytes: Vec<u8>| {
        let digest = format!("sha256:{}", sha256(&bytes));
        let descriptor = json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() });
        server.put(&format!("/v2/base/{kind}/{digest}"), bytes);
        descriptor
    };
    let layer_type = "application/vnd.docker.image.rootfs.diff.tar.gzip";
    let layers: Vec<_> = tars.iter().map(|tar| serve("blobs", layer_type, gzip(tar))).collect();
    let diff_ids: Vec<_> = tars.iter().map(|tar| format!("sha256:{}", sha256(tar))).collect();

    let mut attestation = serve("manifests", MANIFEST, b"{}".to_vec());
    attestation["platform"] = json!({ "os": "unknown", "architecture": "unknown" });
    let mut entries = vec![attestation];
    for architecture in architectures {
        let config = json!({
            "architecture": architecture,
            "os": "linux",
            "config": settings,
            "rootfs": { "type": "layers", "diff_ids": diff_ids },
            "history": vec![json!({ "created_by": "the base" }); tars.len()],
        });
        let config = serve("blobs", "application/vnd.docker.container.image.v1+json", config.to_string().into());
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers });
        let mut entry = serve("manifests", MANIFEST, manifest.to_string().into());
        entry["platform"] = json!({ "os": "linux", "architecture": architecture });
        entries.push(entry);
    }

    let index = json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": entries }).to_string();
    server.put("/v2/base/manifests/1", index.clone());
    let digest = serve("manifests", INDEX, index.into())["digest"].take();
    format!("oci://{}/base@{}", server.host(), digest.as_str().unwrap())
}
