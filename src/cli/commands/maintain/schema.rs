use crate::{cli::output::Output, manifest::Document, model::Result};

/// Print the JSON Schema of pins.toml, for editors
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin schema > pins.schema.json    Then start pins.toml with `#:schema ./pins.schema.json`")]
pub struct SchemaArgs;

impl SchemaArgs {
    pub fn run(&self, output: &mut Output) -> Result<()> {
        // Draft 7 is the newest that the TOML editors all read.
        let schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Document>();
        output.document(format!("{:#}\n", schema.as_value()));
        Ok(())
    }
}
