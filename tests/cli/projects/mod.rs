//! Each project runs its own versions: `run`, `env`, a tool's variables and pinned runtimes.

mod real;
mod run;
mod runtimes;
mod shells;
mod variables;
