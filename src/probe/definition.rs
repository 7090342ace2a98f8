//! A probe as the manifest defines it. The doc comments on its fields become the JSON Schema's descriptions.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::CommandName;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The arguments. Without `stdin`, they must make the command exit by itself.
    pub args: Vec<String>,
    /// Text for the command's standard input. The probe then passes once `expect` appears, since a server need not exit.
    pub stdin: Option<String>,
    /// Text that must appear in stdout or stderr. `{version}` stands for the version.
    pub expect: Option<String>,
    /// The bound in seconds. 20 when absent.
    #[schemars(with = "Option<f64>")]
    pub timeout: Option<Seconds>,
    /// Variables to set. `{home}` stands for the throwaway home directory.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The command to run. When absent, the one named as the tool, or else each one.
    #[schemars(with = "Option<String>")]
    pub bin: Option<CommandName>,
    /// `false` lets `add` and `update` run it with all of the user's rights.
    pub confined: Option<bool>,
}

impl Probe {
    /// The command line, for messages.
    pub fn describe(&self, command: &CommandName) -> String {
        let mut words = vec![command.as_str()];
        words.extend(self.args.iter().map(String::as_str));
        words.join(" ")
    }
}

/// A time limit that is above zero and at most a day.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        if seconds > 0.0 && seconds <= 86_400.0 {
            Ok(Self(Duration::from_secs_f64(seconds)))
        } else {
            Err("a timeout is a number of seconds above 0 and up to 86400")
        }
    }
}
