//! What publishers say: which versions there are, which file is for which target, its digest and who built it.

pub mod acp;
pub mod assets;
pub mod checksums;
mod clients;
pub mod github;
mod kinds;
pub mod npm;
mod of_pin;
mod policy;
pub mod provenance;
pub mod published;
pub mod pypi;
mod release_age;
mod versions;

pub use clients::{Upstreams, is_present};
pub use kinds::Upstream;
pub use of_pin::{declared_upstream, no_upstream, package_of};
pub use policy::{HeldBack, Policy, Release};
pub use versions::{Pattern, is_major_step, is_newer, templated, templated_url};
