//! The flags of `add`, and which of them go together.

use std::str::FromStr;

use super::spec::{Spec, ToolOrigin, UrlChoice};
use crate::{
    lock::{ExtraPackage, PythonRange, Requirement, SourceBuild},
    maintain::{edit::PinDraft, flags::PolicyFlags, pipeline::WantedCommand},
    model::{Code, Digest, Result, ToolName},
};

#[derive(Clone, Default)]
pub struct AddOptions {
    pub name: Option<ToolName>,
    pub urls: Vec<UrlChoice>,
    /// The digest that the one file of `urls` must have.
    pub sha256: Option<Digest>,
    pub upstream: Option<String>,
    /// Only assets with this text in their names are considered.
    pub asset: Option<String>,
    pub commands: Vec<WantedCommand>,
    /// More requirements for a Python tool, or more packages for a Node tool.
    pub with: Vec<String>,
    pub build: Vec<SourceBuild>,
    pub python: Option<PythonRange>,
    pub no_probe: bool,
    pub policy: PolicyFlags,
}

impl Spec {
    pub fn is_copied(&self, options: &AddOptions) -> bool {
        matches!(self.origin, ToolOrigin::Named(_)) && options.urls.is_empty()
    }
}

impl AddOptions {
    pub fn name_for(&self, spec: &Spec) -> Result<ToolName> {
        match &self.name {
            Some(name) => Ok(name.clone()),
            None => spec.default_name(),
        }
    }

    /// Refuses any flag that would have no effect on these tools, since it shows a misunderstanding.
    pub fn validate(&self, specs: &[Spec]) -> Result<()> {
        let refuse = |problem: &str, hint: &str| Err(Code::Usage.because(problem).hint(hint));
        let has_origin = |test: fn(&ToolOrigin) -> bool| specs.iter().any(|spec| test(&spec.origin));
        let only_origin = match specs {
            [spec] => Some(&spec.origin),
            _ => None,
        };

        if self.describes_one_tool() && specs.len() > 1 {
            return refuse("these flags describe one tool", "add the tools one at a time");
        }
        if !self.urls.is_empty() && has_origin(|origin| matches!(origin, ToolOrigin::Github(_) | ToolOrigin::Acp(_))) {
            let hint = "write: hatpin add NAME@VERSION --url TEMPLATE";
            return refuse("--url goes with a plain name, or with a package's", hint);
        }
        if self.sha256.is_some() && !matches!(&self.urls[..], [url] if url.is_one_file()) {
            return refuse("--sha256 goes with one --url, of one file", "leave it out, or name that file");
        }
        if self.asset.is_some() && !has_origin(|origin| matches!(origin, ToolOrigin::Github(_))) {
            return refuse("--asset goes with github:OWNER/REPO", "leave it out");
        }

        let may_be_python = matches!(only_origin, Some(ToolOrigin::Pypi(_) | ToolOrigin::Acp(_)));
        let may_be_package = may_be_python || matches!(only_origin, Some(ToolOrigin::Npm(_)));
        if !self.with.is_empty() && !may_be_package {
            let hint = "leave it out, or add the tools one at a time";
            return refuse("--with goes with one pypi:NAME, npm:PACKAGE or acp:ID", hint);
        }
        if (!self.build.is_empty() || self.python.is_some()) && !may_be_python {
            let hint = "leave them out, or add the tools one at a time";
            return refuse("--build and --python go with one pypi:NAME or acp:ID", hint);
        }

        let has_policy = self.policy.range.is_some() || self.policy.min_age.is_some() || self.policy.prerelease;
        let changes_the_pin = self.describes_one_tool() || has_policy || self.no_probe;
        if changes_the_pin && specs.iter().any(|spec| spec.is_copied(self)) {
            let hint = "add it without these flags, and then edit or update it";
            return refuse("a tool of the catalog is copied as it is", hint);
        }

        // A malformed value is found before any request is made.
        match only_origin {
            Some(ToolOrigin::Pypi(_)) => self.with_as::<Requirement>().map(drop),
            Some(ToolOrigin::Npm(_)) => self.with_as::<ExtraPackage>().map(drop),
            _ => Ok(()),
        }
    }

    /// The values of `--with` in their normal form, if each is a valid `T`.
    pub(super) fn with_as<T: FromStr<Err = String> + ToString>(&self) -> Result<Vec<String>> {
        let mut values = Vec::new();
        for text in &self.with {
            let value: T = text.parse().map_err(|why| Code::Usage.because(format!("--with: {why}")))?;
            values.push(value.to_string());
        }
        Ok(values)
    }

    /// Writes down how the version was chosen, so that `update` chooses in the same way.
    pub(super) fn write_policy(&self, draft: &mut PinDraft) {
        if let Some(upstream) = &self.upstream {
            draft.set("upstream", upstream.as_str());
        }
        if let Some(range) = &self.policy.range {
            draft.set("range", range.to_string());
        }
        if let Some(age) = self.policy.min_age {
            draft.set("min_age", humantime::format_duration(age.0).to_string());
        }
        if self.policy.prerelease {
            draft.set("prerelease", true);
        }
    }

    fn describes_one_tool(&self) -> bool {
        self.name.is_some()
            || !self.urls.is_empty()
            || self.upstream.is_some()
            || self.asset.is_some()
            || !self.commands.is_empty()
    }
}
