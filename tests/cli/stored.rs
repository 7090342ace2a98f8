//! Format 1 on disk. Users keep these bin directories and caches, so every release must open them.

use std::{fs, os::unix::fs::MetadataExt};

use crate::support::*;

const PROGRAM: &str = "#!/bin/sh\necho demo 1.0.0\n";
const GENERATION: &str = "1.0.0-ec9a03951398bcd6";
const RECEIPT: &str = r#"{"format":1,"tool":"demo","version":"1.0.0","target":"any","override":false,"sha256":"677c6c53f661078129d6674c33d710fe187d395b529e643c69b25a67167eeaf3","layout":{"root":"","bin":null,"format":null},"commands":{"demo":"demo"},"files":{"demo":{"file":{"size":26,"executable":true,"blake3":"3efbc3f9bccda94e44436daf5edd0b923018b4c92c555d2864e5828ca6582dd8"}}}}
"#;

fn project() -> Project {
    let project = Project::new();
    let url = "https://github.com/team/demo-{version}";
    project.write_manifest(tool("demo", "1.0.0", "") + &artifact("demo", "any", url, PROGRAM.as_bytes(), ""));
    project
}

#[test]
fn a_stored_cache_gives_the_same_install_as_ever() {
    let (project, digest) = (project(), sha256(PROGRAM));
    project.write(&format!("cache/sha256/{digest}"), PROGRAM);
    project.write(&format!("cache/sources/{digest}.{}", &sha256("https://github.com/team/demo-1.0.0")[..16]), "");
    project.hatpin("install --offline").ok();

    assert_eq!(fs::read_to_string(project.installed("demo", "../receipt.json")).unwrap(), RECEIPT);
    assert_eq!(project.names_in("bin/.hatpin/demo"), [GENERATION, "current"]);
    assert_eq!(project.installed("demo", "demo").metadata().unwrap().mtime(), 1_496_189_554);
}

#[test]
fn a_stored_bin_directory_is_current() {
    let (project, dir) = (project(), format!("bin/.hatpin/demo/{GENERATION}"));
    project.write(&format!("{dir}/receipt.json"), RECEIPT);
    project.write(&format!("{dir}/tree/demo"), PROGRAM);
    let links = format!(
        "cd ..; chmod -R 755 {dir}/tree; mkdir {dir}/bin; ln -s ../tree/demo {dir}/bin/demo
        ln -s {GENERATION} bin/.hatpin/demo/current; ln -s .hatpin/demo/current/bin/demo bin/demo"
    );
    project.call("sh").args(["-ec", &links]).ok();

    project.hatpin("install --offline").ok().says("current demo 1.0.0");
    project.hatpin("verify").ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}
