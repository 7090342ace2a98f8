//! The `cache` commands, and shared caches.

mod dir;
mod key;
mod prune;
mod prune_unused;
mod shared_registry;
mod shared_static;
