//! OCI images and registries: reading a base, writing layers, and delivering the result.
//!
//! Nothing here knows about pins. `ops::image` decides what goes into each layer.

mod base;
mod base_files;
mod blob_store;
mod descriptor;
mod destination;
mod hashing;
mod image;
mod layer;
mod layout;
mod login;
mod reference;
mod registry;
mod upload;

pub use base::{BaseImage, BaseSource};
pub use base_files::{BaseFiles, Directory};
pub use blob_store::BlobStore;
pub use descriptor::{Descriptor, media_type};
pub use destination::Destination;
pub use image::{Image, NamedLayer, PlatformImage};
pub use layer::{Layer, LayerCompression};
pub use reference::{Reference, Repository};
pub use registry::Registry;
