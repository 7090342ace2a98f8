use clap::CommandFactory;
use clap_complete::Shell;

use crate::{
    cli::{Cli, output::Output},
    model::Result,
};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin completions bash > ~/.local/share/bash-completion/completions/hatpin")]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(&self, output: &mut Output) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "hatpin", &mut script);
        output.document(String::from_utf8_lossy(&script).into_owned());
        Ok(())
    }
}
