use std::ffi::OsStr;

use clap::ValueEnum;

use super::ToolArgs;
use crate::{
    cli::output::Output,
    model::{Result, windows::powershell_quoted},
    ops::{self, Context},
};

/// Print what puts this project's pins first on PATH, getting what is missing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eval \"$(hatpin env)\"
  hatpin env --shell fish | source
  hatpin env --shell powershell | Out-String | Invoke-Expression")]
pub struct EnvArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// The shell that will read it
    #[arg(long, default_value = if cfg!(windows) { "powershell" } else { "sh" })]
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    #[value(aliases = ["bash", "zsh"])]
    Sh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

impl EnvArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let manifest = context.read_manifest()?;
        output.report.manifest = Some(manifest.origin.to_string());
        let ready = ops::run::ready(context, &self.tools.plan(context, &manifest)?)?;
        output.tools(&ready.reports);
        if ready.reports.iter().all(|report| report.error.is_none()) {
            output.fields(&serde_json::json!({ "env": { "PATH": ready.path.to_string_lossy() } }));
            output.script(self.shell.assignment(&ready.path));
        }
        Ok(())
    }
}

impl Shell {
    /// In bytes, since PATH need not be text.
    fn assignment(self, path: &OsStr) -> Vec<u8> {
        let (start, escapes): (_, &[_]) = match self {
            Self::Sh => ("export PATH='", &[("'", r"'\''")]),
            // fish splits it at the colons by itself.
            Self::Fish => ("set -gx PATH '", &[("\\", r"\\"), ("'", r"\'")]),
            Self::Powershell => return format!("$env:PATH = {}\n", powershell_quoted(&path.to_string_lossy())).into(),
        };
        let mut line = Vec::from(start);
        for chunk in path.as_encoded_bytes().utf8_chunks() {
            line.extend(
                escapes.iter().fold(chunk.valid().to_owned(), |text, (from, to)| text.replace(from, to)).bytes(),
            );
            line.extend(chunk.invalid());
        }
        [&line[..], b"'\n"].concat()
    }
}
