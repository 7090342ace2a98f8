//! `add`: each way of adding a tool ends in a pin that installs.

mod acp;
mod basics;
mod catalog;
mod github;
mod mcp;
mod node;
mod npm;
mod python;
mod real_agents;
mod real_tools;
mod release_age;
mod signers;
mod url;
