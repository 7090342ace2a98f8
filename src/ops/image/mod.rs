//! Builds an OCI image with one layer for each tool.

mod tool_layers;

use std::collections::BTreeMap;

use serde::Serialize;

use self::tool_layers::{LayerBuilder, ToolLayers};
use super::{Context, Status, ToolReport};
use crate::{
    manifest::Pin,
    model::{Code, Digest, InnerPath, Libc, Os, Platform, Reporter, Result, Runtime},
    oci::{
        BaseFiles, BaseImage, BaseSource, BlobStore, Descriptor, Destination, Image, LayerCompression, NamedLayer,
        PlatformImage, Reference,
    },
    plan::{Plan, PlannedTool, TargetChoice, TargetFilter},
    sys,
};

const DEFAULT_BIN_DIR: &str = "usr/local/bin";

pub struct ImageOptions {
    pub base: Option<Reference>,
    pub destination: Destination,
    pub compression: LayerCompression,
}

pub struct ImageOutcome {
    /// One for each tool and platform.
    pub tools: Vec<ToolReport<LayerDetail>>,
    /// `None` if a tool failed, in which case nothing was written.
    pub digest: Option<Digest>,
    pub platforms: Vec<Platform>,
    pub bin_dir: InnerPath,
}

#[derive(Serialize)]
pub struct LayerDetail {
    /// The platform of the image, which may be more specific than the tool's target.
    pub platform: Platform,
    pub layer: Descriptor,
}

/// One platform's image, before its layers are built.
struct PlatformPlan<'a> {
    machine: Platform,
    base: Option<BaseImage<'a>>,
    base_files: BaseFiles,
    tools: Vec<PlannedTool<'a>>,
}

pub fn image(context: &Context, pins: &[Pin], options: &ImageOptions) -> Result<ImageOutcome> {
    let http = context.acquirer.http;
    let bin_dir = bin_dir(context)?;
    let machines = machines(&context.target_filter)?;
    if pins.is_empty() {
        return Err(Code::Usage.because("there is no tool to put in the image").hint("name one, or pass --all"));
    }
    // A refused override must stop the run before its first request.
    plan_for(context, pins, machines[0])?;
    options.destination.check(http)?;

    let store = open_store(context)?;
    let source = match &options.base {
        Some(reference) => Some(BaseSource::new(reference, &store, http, context.reporter)?),
        None => None,
    };
    let mut plans = Vec::new();
    for machine in machines {
        plans.push(plan_platform(context, pins, machine, source.as_ref(), &bin_dir)?);
    }

    let mut outcome = ImageOutcome { tools: Vec::new(), digest: None, platforms: Vec::new(), bin_dir };
    let mut images = Vec::new();
    for plan in plans {
        let builder = LayerBuilder::new(context, plan.machine, &plan.base_files, options.compression, &store);
        let layers = build_layers(context, &plan, &builder, &mut outcome);
        outcome.platforms.push(plan.machine);
        images.push(PlatformImage { arch: plan.machine.arch, base: plan.base, layers });
    }
    if outcome.tools.iter().any(|tool| tool.error.is_some()) {
        return Ok(outcome);
    }

    let image = Image::assemble(&images, &outcome.bin_dir, &store)?;
    context.reporter.step(format!("writing {}", options.destination));
    options.destination.deliver(&image, context.acquirer.jobs, http, context.reporter)?;
    outcome.digest = Some(image.digest());
    Ok(outcome)
}

/// The bin directory inside the image, without its leading slash.
fn bin_dir(context: &Context) -> Result<InnerPath> {
    let Some(given) = &context.bin_dir else {
        return Ok(InnerPath::fixed(DEFAULT_BIN_DIR));
    };
    if let Some(text) = given.to_str()
        && text.starts_with('/')
        && !text.contains(':')
        && let Ok(path) = text.trim_start_matches('/').parse()
    {
        return Ok(path);
    }
    Err(Code::Usage
        .because(format!("--bin-dir is a directory on the image's PATH, which {} cannot be", given.display()))
        .hint("give an absolute path without `..` or `:`, such as /opt/agents"))
}

/// The machines of `--target`, in a fixed order. The default has this machine's architecture, but neither its libc nor
/// its CPU features, since the image runs elsewhere.
fn machines(filter: &TargetFilter) -> Result<Vec<Platform>> {
    let usage =
        |cause: String| Code::Usage.because(cause).hint("pass --target linux/amd64,linux/arm64, or one of them");
    if cfg!(windows) {
        return Err(Code::Usage.because("an image cannot be built on Windows").hint("run this on Linux, as in WSL"));
    }
    let mut machines = filter.named().ok_or_else(|| usage("an image needs its platforms named".to_owned()))?;
    if machines.is_empty() {
        machines.push(Platform { os: Os::Linux, arch: sys::host()?.arch, libc: None, baseline: false });
    }
    machines.sort();
    machines.dedup();

    if let Some(other) = machines.iter().find(|machine| machine.os != Os::Linux) {
        return Err(usage(format!("an image is for Linux, not for {other}")));
    }
    if let Some(pair) = machines.windows(2).find(|pair| pair[0].arch == pair[1].arch) {
        return Err(usage(format!("a container runtime cannot tell {} from {}", pair[0], pair[1])));
    }
    Ok(machines)
}

/// Without a cache that can be written, the layers last only for this run.
fn open_store(context: &Context) -> Result<BlobStore> {
    if let Some(cache) = context.acquirer.cache_mode.cache() {
        match BlobStore::open(&cache.images_dir()) {
            Ok(store) => return Ok(store),
            Err(error) => context.reporter.warn(format!("the layers are not cached: {error}")),
        }
    }
    Ok(BlobStore::temporary(&context.env.temporary_dir())?)
}

fn plan_platform<'a>(
    context: &Context,
    pins: &[Pin<'a>],
    mut machine: Platform,
    source: Option<&'a BaseSource<'a>>,
    bin_dir: &InnerPath,
) -> Result<PlatformPlan<'a>> {
    let (base, base_files) = match source {
        Some(source) => {
            let base = source.image_for(machine.arch)?;
            let files = BaseFiles::of(&base, bin_dir)?;
            (Some(base), files)
        }
        None => (None, BaseFiles::empty(bin_dir)?),
    };

    match (machine.libc, base_files.libc()) {
        (None, of_base) => machine.libc = of_base.or(Some(Libc::Gnu)),
        (Some(wanted), Some(of_base)) if wanted != of_base => {
            let suitable = Platform { libc: Some(of_base), ..machine };
            return Err(Code::WrongMachine
                .because(format!("the target is {machine}, but the base is {suitable}"))
                .hint(format!("pass --target {suitable}, or choose another base")));
        }
        _ => {}
    }
    Ok(PlatformPlan { machine, base, base_files, tools: plan_for(context, pins, machine)? })
}

fn plan_for<'m>(context: &Context, pins: &[Pin<'m>], machine: Platform) -> Result<Vec<PlannedTool<'m>>> {
    let filter = for_machine(context, machine).target_filter;
    let mut planned = filter.plan(pins, context.env)?;
    for tool in &mut planned {
        tool.choose_runtime_for_image(filter.runtime);
        tool.request_bytecode(false, filter.source);
        tool.refuse_if_denied();
    }
    Ok(planned)
}

/// The context of an `install --target MACHINE`.
fn for_machine<'a>(context: &Context<'a>, machine: Platform) -> Context<'a> {
    let mut context = context.clone();
    context.target_filter.targets = vec![TargetChoice::One(machine)];
    context
}

/// Adds a report for each tool to `outcome`, and returns the layers of those that did not fail.
fn build_layers(
    context: &Context,
    platform: &PlatformPlan,
    builder: &LayerBuilder,
    outcome: &mut ImageOutcome,
) -> Vec<NamedLayer> {
    let results = context.each_slowest_first(&platform.tools, |planned, reporter| {
        let mut built = None;
        let report = ToolReport::attempt(planned, |plan| {
            let (layers, status) = builder.layers_for(plan, reporter)?;
            warn_of_needs(plan, &layers, platform, reporter);
            let report = describe(plan, &layers, status, platform.machine, &outcome.bin_dir);
            built = Some(layers);
            Ok(report)
        });
        report.note_license_terms(planned.pin, reporter);
        (report, built)
    });

    // Sorting makes the order of the arguments irrelevant. Runtimes change least often, so they go lowest.
    let mut runtime_layers = BTreeMap::new();
    let mut tool_layers = BTreeMap::new();
    for (report, built) in results {
        if let Some(ToolLayers { own, shared_runtime, .. }) = built {
            if let Some(NamedLayer { name, layer }) = shared_runtime {
                runtime_layers.insert(name, layer);
            }
            tool_layers.insert(own.name, own.layer);
        }
        outcome.tools.push(report);
    }
    runtime_layers.into_iter().chain(tool_layers).map(|(name, layer)| NamedLayer { name, layer }).collect()
}

/// The probes ran on this machine, so they did not show whether the base has what the tool needs.
fn warn_of_needs(plan: &Plan, layers: &ToolLayers, platform: &PlatformPlan, reporter: Reporter) {
    if let Some(runtime) = &layers.runtime
        && runtime.pinned().is_none()
    {
        let (pin, needed) = match runtime {
            Runtime::Python { series, .. } => ("python", format!("Python {series}")),
            Runtime::Node { range, .. } => ("node", format!("Node {range}")),
        };
        reporter.warn(format!("the base must supply {needed}; to put one in the image, run `hatpin add {pin}`"));
    }
    let starts_through_shell = plan.locked().is_some() || !plan.env.is_empty();
    if starts_through_shell && platform.base.is_some() && !platform.base_files.has_shell {
        reporter.warn("its commands start through /bin/sh, which the base lacks");
    }
}

fn describe(
    plan: &Plan,
    layers: &ToolLayers,
    status: Status,
    platform: Platform,
    bin_dir: &InnerPath,
) -> ToolReport<LayerDetail> {
    let mut report = ToolReport::of_plan(plan, status);
    report.sha256 = Some(layers.sha256);
    report.probed = layers.probed;
    report.runtime.clone_from(&layers.runtime);
    report.commands = plan.commands().iter().map(|command| format!("/{}", bin_dir.join(&command.into()))).collect();
    report.with(LayerDetail { platform, layer: layers.own.layer.blob.clone() })
}
