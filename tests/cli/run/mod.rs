//! `run`.

mod basics;
mod real_agents;
