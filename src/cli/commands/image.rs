use std::ffi::OsString;

use bytesize::ByteSize;
use serde_json::json;

use super::{ToolArgs, read_pins};
use crate::{
    cli::output::{Output, named},
    model::{Code, Result},
    oci::{Destination, LayerCompression},
    ops::{
        self, Context, Status, ToolReport,
        image::{ImageOptions, LayerDetail},
    },
};

/// Build a container image with one layer for each tool
///
/// It needs no Docker and no root. The tools go to /usr/local/bin in the image, unless --bin-dir names another
/// directory. The image's digest is printed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin image --from oci://bases.example/debian@sha256:DIGEST --to agents.tar
  hatpin image goose,codex --target linux/amd64,linux/arm64 --to oci://registry.example/agents:1")]
pub struct ImageArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// The base, as oci://HOST/REPOSITORY@sha256:DIGEST. Without one, the image holds only the tools
    #[arg(long, value_name = "BASE")]
    from: Option<String>,
    /// A directory for an OCI layout, a FILE.tar for `docker load`, or oci://HOST/REPOSITORY:TAG
    #[arg(long, value_name = "DEST")]
    to: OsString,
    /// How the layers are compressed: zstd, or gzip for Docker before version 23
    #[arg(long, value_name = "KIND", default_value = "zstd")]
    compression: LayerCompression,
}

impl ImageArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let options = self.options(context)?;
        let pins = read_pins(context, output)?;
        context.warn_of_stray_overrides(&pins);
        let outcome = ops::image::image(context, &pins.select(&self.tools.selection())?, &options)?;

        output.report.bin_dir = Some(format!("/{}", outcome.bin_dir));
        output.each_done(&outcome.tools, describe);
        if let Some(digest) = outcome.digest {
            let digest = format!("sha256:{digest}");
            let destination = options.destination.to_string();
            output.done("wrote", &destination);
            output.line(&digest);
            output.fields(&json!({ "digest": digest, "destination": destination, "platforms": outcome.platforms }));
        }
        Ok(())
    }

    /// The addresses are parsed here because clap would echo a bad one, with any password in it.
    fn options(&self, context: &Context) -> Result<ImageOptions> {
        let usage = |flag: &str, why: String| Code::Usage.because(format!("{flag}: {why}"));
        let base = match &self.from {
            Some(text) => Some(text.parse().map_err(|why| usage("--from", why))?),
            None => None,
        };
        let destination = Destination::parse(&self.to, &context.env.cwd).map_err(|why| usage("--to", why))?;
        Ok(ImageOptions { base, destination, compression: self.compression })
    }
}

fn describe(tool: &ToolReport<LayerDetail>) -> (&'static str, String) {
    let mut text = named(tool);
    if let Some(LayerDetail { platform, layer }) = &tool.detail {
        text += &format!(" for {platform}, {}", ByteSize(layer.size).display().si());
    }
    if !tool.probed && !tool.commands.is_empty() {
        text += " (not probed)";
    }
    (if tool.status == Status::Current { "reused" } else { "built" }, text)
}
