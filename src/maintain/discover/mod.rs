//! Turns what the user asks for into a proposal. There is one file for each place that a tool can come from.

mod acp;
mod acp_update;
mod catalog_settings;
mod copy;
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

pub use copy::{PinCopy, advise_on_copied_version, is_private_runtime};
pub use options::AddOptions;
pub use request::AddRequest;
pub use sources::propose;
pub use spec::{Spec, UrlChoice};
