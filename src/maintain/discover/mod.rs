//! Turns what the user asks for into a proposal. There is one file for each place that a tool can come from.

mod acp;
mod acp_update;
mod catalog;
mod catalog_settings;
pub mod existing;
mod github;
pub mod mise;
pub mod mise_lock;
mod npm;
mod options;
mod package;
mod package_url;
mod pypi;
mod request;
mod respell;
mod sources;
mod spec;
mod urls;

pub use catalog::{CatalogCopy, advise_on_catalog_version, is_private_runtime};
pub use options::AddOptions;
pub use request::AddRequest;
pub use sources::propose;
pub use spec::{Spec, UrlChoice};
