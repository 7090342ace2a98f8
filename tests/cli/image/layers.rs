//! What the layers hold, when they are reused, and how a directory or an archive is written.

use std::fs;

use serde_json::json;

use super::{layout, pin_alpha_and_beta, project_with_alpha_and_beta};
use crate::support::{image::*, *};

#[test]
fn each_tool_is_a_layer_that_holds_what_install_writes() {
    let project = project_with_alpha_and_beta();
    let report = project.hatpin("image --to out --json").ok().json();
    let layout = layout(&project);
    let manifest = layout.top();
    assert_eq!(report["digest"], layout.index()["manifests"][0]["digest"]);
    assert_eq!(report["tools"][1]["layer"], manifest["layers"][1]);
    assert_eq!(report["tools"][1]["commands"], json!(["/usr/local/bin/beta"]));
    assert_eq!(report["tools"][1]["probed"], true);

    let tars = layout.tars(&manifest);
    assert_eq!(tars.len(), 2);
    assert!(tar_listing(&tars[0]).iter().all(|line| !line.contains("beta") && line.ends_with(" 0:0")));

    layout.unpack(&manifest, &project.path("root"));
    project.hatpin("verify --bin-dir ../root/usr/local/bin").ok().says("verified beta");
    project.hatpin("install").ok();
    assert_eq!(directory_state(&project.path("root/usr/local/bin")), directory_state(&project.path("bin")));
}

#[test]
fn the_digest_depends_on_neither_the_cache_nor_the_umask_nor_the_order_of_the_tools() {
    let project = project_with_alpha_and_beta();
    for compression in ["zstd", "gzip"] {
        let first = project.hatpin("image alpha beta -q --to out --compression").arg(compression).ok().stdout;
        let manifest = layout(&project).top();
        assert!(manifest["layers"][0]["mediaType"].as_str().unwrap().ends_with(compression));
        assert_eq!(layout(&project).tars(&manifest).len(), 2);

        let again = format!("umask 077; hatpin image beta alpha -q --no-cache --to a.tar --compression {compression}");
        assert_eq!(shell(&peer_of(&project), &again).env("HATPIN_BIN_DIR", "/elsewhere").ok().stdout, first);
        assert!(first.starts_with("sha256:"), "{first}");
    }
}

#[test]
fn moving_one_pin_builds_one_layer() {
    let project = project_with_alpha_and_beta();
    project.hatpin("image --to out").ok();
    let before = layer_digests(&layout(&project).top());

    // Without its archive, `alpha` can come only from its cached layer.
    fs::remove_dir_all(project.path("cache/sha256")).unwrap();
    pin_alpha_and_beta(&project, "2.0.0");
    project.hatpin("image --to out").ok().says("reused alpha 1.0.0").says("built beta 2.0.0");
    assert_eq!(project.server.paths()[2..], ["/beta-2.0.0"]);

    let after = layer_digests(&layout(&project).top());
    assert!(after[0] == before[0] && after[1] != before[1]);
    // The manifest, the configuration and two layers.
    assert_eq!(project.names_in("work/out/blobs/sha256").len(), 4);
}

#[test]
fn a_layer_that_was_altered_in_the_cache_or_the_destination_is_not_reused() {
    let project = project_with_alpha_and_beta();
    let digest = project.hatpin("image -q --to out").ok().stdout;
    let layers = layer_digests(&layout(&project).top());
    for (dir, layer) in [("cache/images", &layers[0]), ("work/out/blobs/sha256", &layers[1])] {
        let path = project.path(dir).join(&layer["sha256:".len()..]);
        let mut bytes = fs::read(&path).unwrap();
        bytes[100] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    project.hatpin("image --to out").ok().says("built alpha").says("reused beta").says(&digest);
    assert_eq!(layout(&project).tars(&layout(&project).top()).len(), 2);
}

#[test]
fn a_failure_leaves_the_destination_as_it_was() {
    let project = Project::with_demo();
    project.hatpin("image --to out").ok();
    project.hatpin("image --to out.tar").ok();
    let state = || (directory_state(&project.path("work/out")), fs::read(project.path("work/out.tar")).unwrap());
    let before = state();

    let failing_probe = "probes = [{ args = ['--version'], expect = 'something else' }]";
    for destination in ["out", "out.tar", "new"] {
        // The layer is cached, but has not passed this probe.
        project.pin("1.0.0", &release("demo", "1.0.0"), failing_probe);
        project.hatpin("image --to").arg(destination).fails(6, "something else").never_says("sha256:");

        project.pin_release("2.0.0");
        project.server.put("/demo-2.0.0", release("demo", "6.6.6"));
        project.hatpin("image --to").arg(destination).fails(4, "expected SHA-256");
    }
    assert!(state() == before);
    assert_eq!(project.names_in("work"), ["out", "out.tar", "pins.toml"]);
}

#[test]
fn an_override_needs_its_own_digest() {
    let (project, old, new) = project_with_two_versions();
    project.hatpin("image --to out").ok();
    with_override(&project, "image --to out", "2.0.0", "").fails(3, "HR_DEMO_SHA256");
    with_override(&project, "image --to out", "2.0.0", &old).fails(4, &new);
    with_override(&project, "image --to out", "2.0.0", &new).ok().says("built demo 2.0.0 (override)");
}

#[test]
fn several_targets_give_an_index() {
    let project = project_with_two_tools();
    let report = project.hatpin("image --to out --target linux/arm64,linux/amd64 --json").ok().json();
    assert_eq!(report["platforms"], json!(["linux-x86_64-gnu", "linux-aarch64-gnu"]));

    let layout = layout(&project);
    let index = layout.top();
    for (number, (architecture, arch)) in [("amd64", "x86_64"), ("arm64", "aarch64")].into_iter().enumerate() {
        let entry = &index["manifests"][number];
        assert_eq!(entry["platform"], json!({ "architecture": architecture, "os": "linux" }));
        assert_eq!(report["tools"][number * 2]["probed"], arch == HOST_ARCH);

        layout.unpack(&layout.json(entry), &project.path(arch));
        let target = project.path(arch).join("usr/local/bin/.hatpin/beta/current/tree/target");
        assert_eq!(fs::read_to_string(target).unwrap(), format!("linux-{arch}"));
    }
}

#[test]
fn an_archive_is_a_layout_with_dockers_manifest() {
    let project = project_with_alpha_and_beta();
    shell(&project, "hatpin image --to 'My Agents.tar'; mkdir out; tar -xf 'My Agents.tar' -C out").ok();
    let layers = layer_digests(&layout(&project).top());
    assert_eq!(layout(&project).tars(&layout(&project).top()).len(), 2);

    let docker: serde_json::Value =
        serde_json::from_slice(&fs::read(project.path("work/out/manifest.json")).unwrap()).unwrap();
    assert_eq!(docker[0]["RepoTags"], json!(["my-agents:latest"]));
    assert_eq!(docker[0]["Layers"][1], format!("blobs/{}", layers[1].replace(':', "/")));
}

#[test]
fn an_image_under_another_tag_stays_in_the_layout() {
    let project = project_with_alpha_and_beta();
    project.hatpin("image --to out").ok();
    let layout = layout(&project);
    project.write("work/out/index.json", layout.index().to_string().replace("latest", "stable"));

    pin_alpha_and_beta(&project, "2.0.0");
    project.hatpin("image --to out").ok();
    for entry in [&layout.index()["manifests"][0], &layout.index()["manifests"][1]] {
        assert_eq!(layout.tars(&layout.json(entry)).len(), 2);
    }
}

#[test]
fn unusable_arguments_are_refused_before_any_download() {
    let project = project_with_alpha_and_beta();
    project.write("work/notes/todo", "mine");
    project.write("work/dir.tar/file", "mine");
    for (arguments, code, message) in [
        ("--to images.example/agents:3", 2, "oci://HOST/REPOSITORY:TAG"),
        ("--to agents.tar.gz", 2, "name a FILE.tar"),
        ("--to notes", 7, "neither empty nor an OCI image layout"),
        ("--to pins.toml", 7, "is a file"),
        ("--to dir.tar", 7, "is a directory"),
        ("--to docker://host/agents", 2, "write oci://HOST/REPOSITORY"),
        ("--to oci://me:secret@127.0.0.1:1/agents", 2, "docker login"),
        ("--to oci://127.0.0.1:1/agents --offline", 2, "--offline forbids a push"),
        ("--to out --from debian", 2, "--from: write oci://"),
        ("--to out --bin-dir bin", 2, "absolute path"),
        ("--to out --bin-dir /opt/../bin", 2, "absolute path"),
        ("--to out --target all", 2, "platforms named"),
        ("--to out --target macos-aarch64", 2, "an image is for Linux"),
        ("--to out --target linux/amd64,linux/amd64/musl", 2, "cannot tell"),
    ] {
        project.hatpin(&format!("image {arguments}")).fails(code, message).never_says("secret");
    }
    assert_eq!(project.server.paths(), [""; 0]);
    assert_eq!(project.names_in("work/notes"), ["todo"]);
}
