//! npm's settings as keys and values, merged from its variables and files.

use std::{collections::BTreeMap, path::PathBuf};

use super::npmrc;
use crate::model::Env;

const VARIABLE_PREFIX: &str = "npm_config_";

/// The layers of settings, the strongest first.
pub struct Values(Vec<BTreeMap<String, String>>);

impl Values {
    /// Starts with the variables, where `NPM_CONFIG_MIN_RELEASE_AGE` is the key `min-release-age`.
    pub fn of_variables(env: &Env) -> Self {
        let mut layer = BTreeMap::new();
        for variable in env.names() {
            if let Some((prefix, key)) = variable.split_at_checked(VARIABLE_PREFIX.len())
                && prefix.eq_ignore_ascii_case(VARIABLE_PREFIX)
                && let Some(value) = env.var(variable)
            {
                // The key of a credential starts with an address, which keeps its spelling.
                let key = if key.starts_with("//") { key.to_owned() } else { key.to_lowercase().replace('_', "-") };
                layer.insert(key, npmrc::expand(value, env));
            }
        }
        Self(vec![layer])
    }

    /// Adds the text of an `.npmrc` below all the layers so far.
    pub fn add_weaker(&mut self, text: &str, env: &Env) {
        self.0.push(npmrc::parse(text, env));
    }

    /// The value of a key, unless the strongest layer that has it turns it off.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.get_raw(key).filter(|value| !is_off(value))
    }

    pub fn get_raw(&self, key: &str) -> Option<&str> {
        self.first_of(&[key]).map(|(_, value)| value)
    }

    /// The first of `keys` in the strongest layer that has any of them, with its value.
    pub fn first_of<'k>(&self, keys: &[&'k str]) -> Option<(&'k str, &str)> {
        self.0.iter().find_map(|layer| keys.iter().find_map(|key| Some((*key, layer.get(*key)?.as_str()))))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    /// The items of a list, which may also be separated by commas.
    pub fn list(&self, key: &str) -> Vec<&str> {
        let items = self.get(key).unwrap_or_default().split(['\n', ',']);
        items.map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn path(&self, key: &str, env: &Env) -> Option<PathBuf> {
        let text = self.get(key)?;
        match (text.strip_prefix("~/"), env.home()) {
            (Some(rest), Some(home)) => Some(home.join(rest)),
            _ => Some(env.cwd.join(text)),
        }
    }
}

pub fn is_off(value: &str) -> bool {
    matches!(value, "" | "null" | "false")
}
