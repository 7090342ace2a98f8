//! `--from`.

use serde_json::json;

use super::{BOTH_ARCHITECTURES, layout};
use crate::support::{
    image::{BaseEntry::*, *},
    *,
};

fn serve_layers(project: &Project, layers: &[&[(&str, BaseEntry)]]) -> String {
    let tars: Vec<_> = layers.iter().map(|entries| base_layer(entries)).collect();
    serve_base(&project.server, &BOTH_ARCHITECTURES, &tars, json!({}))
}

/// The entries of the top layer that come before the tool's own.
fn parents_in_top_layer(project: &Project) -> Vec<String> {
    let tars = layout(project).tars(&layout(project).top());
    tar_listing(tars.last().unwrap()).into_iter().take_while(|line| !line.contains(".hatpin")).collect()
}

#[test]
fn the_configuration_is_kept_and_the_bin_directory_is_put_on_path() {
    let project = Project::with_demo();
    let mut settings = json!({
        "Env": ["LANG=C", "PATH=/usr/local/bin:/bin"],
        "User": "agent",
        "Healthcheck": { "Test": ["CMD", "true"] },
    });
    let tars = [base_layer(&[("bin/sh", File)])];
    let base = serve_base(&project.server, &BOTH_ARCHITECTURES, &tars, settings.clone());

    project.hatpin("image --to out --from").arg(&base).ok();
    let layout = layout(&project);
    assert_eq!(layout.config(&layout.top())["config"], settings);
    assert_eq!(layout.config(&layout.top())["history"][1]["created_by"], "hatpin image: demo 1.0.0");
    assert_eq!(layout.tars(&layout.top())[0], tars[0]);

    project.hatpin("image --offline --to out --bin-dir /opt/agents/ --from").arg(&base).ok();
    settings["Env"][1] = json!("PATH=/opt/agents:/usr/local/bin:/bin");
    assert_eq!(layout.config(&layout.top())["config"], settings);
}

#[test]
fn a_layer_repeats_the_modes_and_owners_of_the_base_and_follows_its_links() {
    let project = Project::with_demo();
    let base = serve_layers(
        &project,
        &[
            &[("./usr/", Dir(0o755, 0)), ("./usr/local/", Dir(0o700, 0)), ("bin", Link("usr/bin"))],
            &[("usr/local", Dir(0o2775, 50)), ("opt", Link("/srv/../var/opt")), ("old", Link("usr"))],
            &[("var", Dir(0o751, 7)), (".wh.old", File), ("data/tools", Link("/usr"))],
            &[("data", Dir(0o711, 0)), ("data/.wh..wh..opq", File)],
        ],
    );
    for (bin_dir, parents) in [
        ("/usr/local/bin", &["usr 755 0:0", "usr/local 2775 0:50", "usr/local/bin 755 0:0"][..]),
        ("/bin", &["usr 755 0:0", "usr/bin 755 0:0"]),
        ("/opt", &["var 751 0:7", "var/opt 755 0:0"]),
        ("/old", &["old 755 0:0"]),
        ("/data/tools", &["data 711 0:0", "data/tools 755 0:0"]),
        ("/", &[]),
    ] {
        project.hatpin(&format!("image --to out --from {base} --bin-dir {bin_dir}")).ok();
        assert_eq!(parents_in_top_layer(&project), parents, "{bin_dir}");
    }
}

#[test]
fn a_file_or_a_loop_in_the_way_of_the_bin_directory_is_refused() {
    let project = Project::with_demo();
    let base = serve_layers(&project, &[&[("opt", File), ("loop", Link("loop"))]]);
    project.hatpin(&format!("image --to out --from {base} --bin-dir /opt/bin")).fails(7, "/opt is a file");
    project.hatpin(&format!("image --to out --from {base} --bin-dir /loop")).fails(7, "form a loop");
}

#[test]
fn a_link_to_a_name_that_is_not_utf_8_is_refused_only_on_the_way_to_the_bin_directory() {
    let project = Project::with_demo();
    let base = serve_layers(&project, &[&[("opt", Latin1Link)]]);
    project.hatpin(&format!("image --to out --from {base} --bin-dir /opt/bin")).fails(7, "/opt is a link to a name");
    project.hatpin(&format!("image --to out --from {base} --bin-dir /srv")).ok();
    assert_eq!(parents_in_top_layer(&project), ["srv 755 0:0"]);
}

#[test]
fn a_tag_alone_is_refused_with_the_address_that_pins_it() {
    let project = Project::with_demo();
    let digest = serve_layers(&project, &[&[("bin/sh", File)]]).split_once('@').unwrap().1.to_owned();
    let tagged = format!("oci://{}/base:1", project.server.host());
    project.hatpin("image --to out --from").arg(&tagged).fails(3, &format!("--from {tagged}@{digest}"));
    project.hatpin("image --offline --to out --from").arg(&tagged).fails(3, "could not be looked up");
    assert_eq!(project.names_in("work"), ["pins.toml"]);

    project.hatpin(&format!("image --to out --from {tagged}@{digest}")).ok();
}

#[test]
fn every_part_of_the_base_is_verified() {
    let project = Project::with_demo();
    let serve = || serve_layers(&project, &[&[("bin/sh", File)]]);
    project.hatpin("image --no-cache --to good --from").arg(serve()).ok();
    let parts: Vec<_> = project.server.paths().into_iter().filter(|path| path.contains("sha256:")).collect();
    assert_eq!(parts.len(), 4, "the index, a manifest, its configuration and a layer");

    for part in parts {
        let base = serve();
        project.server.put(&part, "{}");
        project.hatpin("image --no-cache --to out --from").arg(base).fails(4, "other bytes for a part of the base");
    }
    assert_eq!(project.names_in("work"), ["good", "pins.toml"]);
}

#[test]
fn a_base_that_lacks_an_architecture_says_which_it_has() {
    let project = project_with_two_tools();
    let base = serve_base(&project.server, &["amd64", "s390x"], &[], json!({}));
    let call = project.hatpin("image --to out --target linux/amd64,linux/arm64 --from").arg(base);
    call.fails(2, "no image for linux/arm64, only for: linux/amd64, linux/s390x");
}

#[test]
fn the_base_decides_the_libc_and_shows_what_it_lacks() {
    let project = Project::new();
    project.pin("1.0.0", &release("demo", "1.0.0"), "env = { NO_UPDATE = '1' }");
    set_format_2(&project, "");
    let base = serve_layers(&project, &[&[("lib/ld-musl-x86_64.so.1", File)]]);

    let run = project.hatpin("image --to out --from").arg(&base).ok();
    run.says(&format!("for linux-{HOST_ARCH}-musl")).says("/bin/sh, which the base lacks");
    project.hatpin("image --to out --target linux/arm64 --from").arg(&base).fails(6, "--target linux-aarch64-musl");

    let with_shell = serve_layers(&project, &[&[("bin", Link("usr/bin")), ("usr/bin/sh", Link("dash"))]]);
    project.hatpin("image --to out --from").arg(with_shell).ok().never_says("warning");
}
