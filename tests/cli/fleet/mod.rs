//! Caches, images and shared caches.
