//! `fetch`.

mod basics;
mod unpack;
mod wheels;
