//! The context of the commands that edit or check pins.

use std::ops::Deref;

use super::upstream::Upstreams;
use crate::{acquire::Acquirer, ops::Context};

/// The context of every command, with the clients that ask publishers about their releases.
pub struct MaintainContext<'a> {
    common: &'a Context<'a>,
    pub upstreams: Upstreams<'a>,
}

impl<'a> MaintainContext<'a> {
    pub fn new(common: &'a Context<'a>) -> Self {
        let Acquirer { http, npm, index, .. } = common.acquirer;
        Self { common, upstreams: Upstreams::new(http, npm, index) }
    }
}

impl<'a> Deref for MaintainContext<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        self.common
    }
}
