//! Python and Node tools in an image.

use super::layout;
use crate::support::{image::*, *};

#[test]
fn a_pinned_runtime_is_one_layer_whatever_path_holds() {
    let project = project_with_two_node_tools("24.0.0");
    let on_path = project.program("node/node", "echo v22.0.0 $0");
    project.hatpin("image --all --to out").env("PATH", on_path).ok().never_says("warning");

    let layout = layout(&project);
    let has_runtime = |tar: &Vec<u8>| tar_listing(tar).iter().any(|line| line.contains("share/data"));
    assert_eq!(layout.tars(&layout.top()).iter().map(has_runtime).collect::<Vec<_>>(), [true, false, false, false]);

    layout.unpack(&layout.top(), &project.path("root"));
    project.hatpin("verify --all --bin-dir ../root/usr/local/bin").env("PATH", "").ok();
    project.hatpin("install --all --runtime pinned").ok();
    assert_eq!(directory_state(&project.path("root/usr/local/bin")), directory_state(&project.path("bin")));

    let before = layer_digests(&layout.top());
    pin_two_node_tools(&project, "2.0.0", "24.0.0");
    project.hatpin("image --all --to out").ok();
    let is_new: Vec<_> = layer_digests(&layout.top()).iter().map(|digest| !before.contains(digest)).collect();
    assert_eq!(is_new, [false, true, false, false]);
}

#[test]
fn without_a_pin_the_base_must_supply_the_runtime() {
    let project = project_with_node_tool();
    let run = project.hatpin("image --to out").env("PATH", "").ok();
    run.says("the base must supply Node >=18").says("hatpin add node").says("not probed");
    project.hatpin("image --to out --runtime pinned").fails(7, "hatpin add node");
}

#[test]
#[ignore = "needs Python"]
fn a_python_tool_has_its_bytecode_on_every_architecture() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]);
    project.with_index("image --to out --target linux/amd64,linux/arm64").ok().says("the base must supply Python 3.");

    let layout = layout(&project);
    for entry in layout.top()["manifests"].as_array().unwrap() {
        let listing = tar_listing(&layout.tars(&layout.json(entry))[0]);
        assert!(listing.iter().any(|line| line.contains("__pycache__/helper.cpython-3")), "{listing:?}");
    }
}
