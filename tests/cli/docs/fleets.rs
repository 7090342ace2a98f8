//! Runs the commands of `docs/guides/fleets.md`.

use std::fs;

use crate::support::{
    daemons::{Login, Nginx, Registry},
    *,
};

const PAGE: &str = "guides/fleets";

#[test]
fn a_bundle_crosses_the_air_gap() {
    let [pack, unpack] = ["pack", "unpack"].map(|name| snippet(PAGE, name));
    let (outside, inside) = (project_with_two_tools(), Project::new());
    shell(&outside, &pack).ok();
    fs::rename(outside.path("work/bundle.tar"), inside.path("work/bundle.tar")).unwrap();
    shell(&inside, &unpack).ok();
    assert_eq!(inside.version_of("beta"), "beta 1.0.0");
    assert_eq!(outside.server.paths().len(), 6);
}

#[test]
fn an_incomplete_bundle_is_reported() {
    let project = Project::new();
    let mut terminal = Terminal::open(&project, PAGE);
    terminal.script("hatpin add codex --target linux/amd64; export HATPIN_TARGET=linux/amd64");
    terminal.replay("missing");
}

#[test]
#[ignore = "needs docker-registry and nginx"]
fn both_kinds_of_shared_cache_spare_the_upstream() {
    let [push, from_registry, publish, from_server] =
        ["push", "from-registry", "publish", "from-server"].map(|name| snippet(PAGE, name));
    let (registry, nginx) = (Registry::start(Login::None), Nginx::start(false));
    for (fill, install) in [(push, from_registry), (publish, from_server)] {
        let project = project_with_two_tools();
        let peer = peer_of(&project);
        for (machine, script) in [(&project, fill), (&peer, install)] {
            let call = shell(machine, &script).env("REGISTRY", registry.host());
            call.env("SERVER", format!("http://{}", nginx.host())).env("WEB_ROOT", nginx.root()).ok();
        }
        assert_eq!(peer.version_of("beta"), "beta 1.0.0");
        assert_eq!(project.server.paths().len(), 6);
    }
}

#[test]
fn pruning_spares_what_is_in_use() {
    let prune = snippet(PAGE, "prune");
    let project = Project::with_demo();
    project.hatpin("fetch").ok();
    project.pin_release("2.0.0");
    shell(&project, &prune).ok().says(&format!("would remove sha256/{}", sha256(release("demo", "1.0.0"))));
    assert_eq!(project.names_in("cache/sha256").len(), 1);
}
