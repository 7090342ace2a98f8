//! Container builds, CI caches and fleets: warm once, install anywhere, get the same bytes.

mod action;
mod bootstrap;
mod cache_key;
mod help;
mod images;
mod manual;
mod prune;
mod registry;
mod reproducible;
mod sbom;
mod staging;
mod static_cache;
mod unpacked;
mod warming;
