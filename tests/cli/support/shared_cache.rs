//! Checks that hold for every kind of shared cache.

use super::{Project, Run, directory_state, peer_of};

/// Starts 50 machines with empty caches at once. Each must install `two_tools` without asking the upstream.
#[track_caller]
pub fn assert_fifty_clients_install(project: &Project, shared_cache: &str) {
    let asked_before = project.server.paths();
    let start = |client| {
        let dir = project.path(&format!("clients/{client}"));
        let call = project.hatpin("install").env("HATPIN_SHARED_CACHE", shared_cache);
        call.env("HATPIN_BIN_DIR", dir.join("bin")).env("HATPIN_CACHE_DIR", dir.join("cache")).spawn()
    };
    for child in Vec::from_iter((0..50).map(start)) {
        Run::of(child).exits(0).never_says("warning");
    }
    assert_eq!(project.server.paths(), asked_before);

    project.hatpin("install --no-cache").ok();
    let from_upstream = directory_state(&project.path("bin"));
    for client in 0..50 {
        assert_eq!(directory_state(&project.path(&format!("clients/{client}/bin"))), from_upstream);
    }
}

/// Installs `two_tools` through a shared cache that is of no use, which must cost only a warning.
#[track_caller]
pub fn assert_falls_back_to_upstream(project: &Project, shared_cache: &str) -> Run {
    let asked_before = project.server.paths().len();
    let peer = peer_of(project);
    let run = peer.hatpin("install --shared-cache").arg(shared_cache).ok().says("warning");
    assert_eq!(project.server.paths().len(), asked_before + 2);
    assert_eq!(peer.version_of("alpha"), "alpha 1.0.0");
    run
}
