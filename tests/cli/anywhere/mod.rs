//! Tools from other lists and in several pieces, and the programs that drive hatpin.

mod acp;
mod driving;
mod mise;
mod packages;
mod parts;
