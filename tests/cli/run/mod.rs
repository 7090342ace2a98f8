//! `run`.

mod basics;
mod environment;
mod random_sequences;
mod real_agents;
mod tool_cache;
