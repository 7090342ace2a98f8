//! Writes an image as an OCI image layout, in a directory or in a tar file.

use std::{
    collections::BTreeSet,
    io::{self, BufWriter, Read, Write},
    path::Path,
};

use fs_err as fs;
use serde_json::{Value, json};
use tar::EntryType;

use super::{
    Descriptor, Image,
    blob_store::persist,
    hashing::{BUFFER_BYTES, file_has_digest},
    image::JsonBlob,
    layer::new_header,
    login::HUB_NAME,
    media_type,
};
use crate::{
    model::{Code, Digest, Error, Result},
    sys::{
        self,
        files::{self, PrivateDir},
        interrupt, os,
    },
};

const MARKER: &str = "oci-layout";
const MARKER_CONTENT: &str = r#"{"imageLayoutVersion":"1.0.0"}"#;
const INDEX: &str = "index.json";
const BLOBS: &str = "blobs/sha256";
const TAG: &str = "latest";
const TAG_ANNOTATION: &str = "org.opencontainers.image.ref.name";

/// Refuses a directory that holds something other than a layout.
pub fn check_directory(dir: &Path) -> Result<()> {
    if files::is_file(dir)? {
        return Err(in_the_way(dir, "is a file"));
    }
    // A run that was killed may have left its staging directory, whose name starts with this.
    let has_files = files::names_in(dir)?.iter().any(|name| !name.starts_with("hatpin-"));
    if has_files && !files::is_file(&dir.join(MARKER))? {
        return Err(in_the_way(dir, "is neither empty nor an OCI image layout"));
    }
    other_images(dir)?;
    Ok(())
}

pub fn check_archive(path: &Path) -> Result<()> {
    if files::is_dir(path)? {
        return Err(in_the_way(path, "is a directory"));
    }
    Ok(())
}

fn in_the_way(path: &Path, why: &str) -> Error {
    Code::InTheWay.because(format!("{} {why}", path.display())).hint("choose another --to")
}

/// Makes the image the one that is tagged `latest`. Images with other tags stay.
pub fn write_directory(image: &Image, dir: &Path) -> Result<()> {
    let existed = files::is_present(dir)?;
    files::create_dirs(dir)?;
    let outcome = update_directory(image, dir);
    if outcome.is_err() && !existed {
        let _ = files::remove(dir);
    }
    outcome
}

fn update_directory(image: &Image, dir: &Path) -> Result<()> {
    // All that can run out of space or lose the network happens here, before the layout changes.
    let staging = PrivateDir::temporary(dir)?;
    let staged_path = |blob: &Descriptor| staging.path().join(blob.digest.to_string());
    let outcomes = sys::map_on_cores(&image.blobs, |blob| -> Result<()> {
        if !file_has_digest(&dir.join(blob.descriptor.path()), blob.descriptor.digest) {
            fs::copy(blob.file()?, staged_path(&blob.descriptor))?;
            os::sync(&staged_path(&blob.descriptor))?;
        }
        Ok(())
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    for document in image.documents() {
        write_synced(&staged_path(&document.descriptor()), &document.bytes())?;
    }
    let new_blobs = files::names_in(staging.path())?;

    let mut entries = other_images(dir)?;
    let is_only_image = entries.is_empty();
    entries.push(tagged_entry(image));
    write_synced(&staging.path().join(INDEX), &index_of(entries))?;
    write_synced(&staging.path().join(MARKER), MARKER_CONTENT.as_bytes())?;
    interrupt::check()?;

    os::rename(&staging.path().join(MARKER), &dir.join(MARKER))?;
    files::create_dirs(&dir.join(BLOBS))?;
    for name in new_blobs {
        os::rename(&staging.path().join(&name), &dir.join(BLOBS).join(&name))?;
    }
    os::sync(&dir.join(BLOBS))?;
    os::rename(&staging.path().join(INDEX), &dir.join(INDEX))?;
    os::sync(dir)?;

    if is_only_image {
        // The image is in place, so a blob that cannot be removed costs only space.
        let _ = remove_unused_blobs(image, dir);
    }
    Ok(())
}

fn write_synced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    files::write(path, bytes, 0o644)?;
    os::sync(path)
}

/// The entries of the layout's index that are not tagged `latest`.
fn other_images(dir: &Path) -> Result<Vec<Value>> {
    let path = dir.join(INDEX);
    let Some(bytes) = files::if_present(fs::read(&path))? else {
        return Ok(Vec::new());
    };
    let index: Value = serde_json::from_slice(&bytes).map_err(|_| in_the_way(&path, "is not an OCI index"))?;
    let mut entries = index["manifests"].as_array().cloned().unwrap_or_default();
    entries.retain(|entry| entry["annotations"][TAG_ANNOTATION] != TAG);
    Ok(entries)
}

fn remove_unused_blobs(image: &Image, dir: &Path) -> io::Result<()> {
    let mut used: BTreeSet<_> = image.blobs.iter().map(|blob| blob.descriptor.digest).collect();
    used.extend(image.documents().map(|document| document.descriptor().digest));
    for name in files::names_in(&dir.join(BLOBS))? {
        if name.parse().is_ok_and(|digest: Digest| !used.contains(&digest)) {
            files::remove(&dir.join(BLOBS).join(name))?;
        }
    }
    Ok(())
}

fn tagged_entry(image: &Image) -> Value {
    let mut entry = json!(image.top().descriptor());
    entry["annotations"][TAG_ANNOTATION] = json!(TAG);
    entry
}

fn index_of(entries: Vec<Value>) -> Vec<u8> {
    JsonBlob::new(media_type::INDEX, json!({ "manifests": entries })).bytes()
}

/// Writes the archive beside `path`, and then renames it. Docker loads `agents.tar` as `agents:latest`.
pub fn write_archive(image: &Image, path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    files::create_dirs(parent)?;
    let file = tempfile::Builder::new().prefix("hatpin-").tempfile_in(parent)?;
    let mut tar = tar::Builder::new(BufWriter::with_capacity(BUFFER_BYTES, file.as_file()));

    let name = format!("{}:{TAG}", repository_name(path));
    let mut entry = tagged_entry(image);
    entry["annotations"]["io.containerd.image.name"] = json!(format!("{HUB_NAME}/library/{name}"));
    append_bytes(&mut tar, MARKER, MARKER_CONTENT.as_bytes())?;
    append_bytes(&mut tar, INDEX, &index_of(vec![entry]))?;
    append_bytes(&mut tar, "manifest.json", docker_manifest(image, &name)?.to_string().as_bytes())?;
    for document in image.documents() {
        append_bytes(&mut tar, &document.descriptor().path(), &document.bytes())?;
    }
    for blob in &image.blobs {
        interrupt::check()?;
        append(&mut tar, &blob.descriptor.path(), blob.descriptor.size, fs::File::open(blob.file()?)?)?;
    }
    tar.into_inner()?.flush()?;

    os::sync(file.path())?;
    Ok(persist(file, path)?)
}

/// What Docker reads unless it uses containerd's image store. It has room for one architecture, which is the first.
fn docker_manifest(image: &Image, name: &str) -> io::Result<Value> {
    let manifest = &image.manifests[0].json;
    let config: Descriptor = serde_json::from_value(manifest["config"].clone())?;
    let layers: Vec<Descriptor> = serde_json::from_value(manifest["layers"].clone())?;
    let layer_paths: Vec<_> = layers.iter().map(Descriptor::path).collect();
    Ok(json!([{ "Config": config.path(), "RepoTags": [name], "Layers": layer_paths }]))
}

/// The archive's file name, reduced to what Docker allows in the name of an image.
fn repository_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "image".to_owned() } else { words.join("-") }
}

fn append_bytes(tar: &mut tar::Builder<impl Write>, path: &str, bytes: &[u8]) -> io::Result<()> {
    append(tar, path, bytes.len() as u64, bytes)
}

fn append(tar: &mut tar::Builder<impl Write>, path: &str, size: u64, content: impl Read) -> io::Result<()> {
    let mut header = new_header(EntryType::Regular, 0o644, 0);
    header.set_size(size);
    tar.append_data(&mut header, path, content)
}
