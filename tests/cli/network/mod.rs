//! Downloads, sources, credentials and TLS, for every command that uses the network.

mod clients;
mod credentials;
mod downloads;
mod sources;
mod tls;
