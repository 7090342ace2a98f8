//! HTTP with hatpin's rules: mirrors, credentials that stay with their origin, retries and resuming.

mod client;
mod connection;
mod credentials;
mod failure;
pub mod github;
mod mirror;
mod netrc;
mod private_asset;
mod request;
mod retry;
mod roots;
mod session;
pub mod settings_file;
mod transfer;

pub use connection::ConnectionSettings;
pub use credentials::{basic, basic_encoded, bearer};
pub use failure::{Failure, FailureKind};
pub use mirror::Mirror;
pub use request::{Integrity, Request, RequestBody};
pub use retry::{RetryPolicy, retrying};
pub use session::{Http, Page};
pub use transfer::Transfer;
