//! `update`.

mod basics;
mod github;
mod locks;
mod probes;
mod published_digests;
mod real_agents;
mod real_signers;
mod signers;
mod summary;
mod versions;
