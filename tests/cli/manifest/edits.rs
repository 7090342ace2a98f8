//! An edit changes only what it must, in any style of TOML, and loses nobody else's edit.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::json;

use crate::support::{fault_injection::FaultInjector, *};

/// `demo` in each way that TOML allows, between two other tools. `GONE` lines hold a target that 2.0.0 lacks.
const STYLES: [&str; 3] = [
    "# Why we use it.\n[tools.demo]  # ours\nversion   = \"VERSION\"  # see the changelog\n\n\
     [[tools.demo.artifacts]]\nsha256 = \"DIGEST\" # checked\ntarget = 'any'\nurl = 'URL/demo-{version}'\n\
     GONE\nGONE# For Macs.\nGONE[[tools.demo.artifacts]]\nGONEtarget = 'macos-aarch64'\n\
     GONEurl = 'URL/mac-{version}'\nGONEsha256 = 'ZERO'\n",
    "[tools.'demo']\nversion = \"VERSION\"\nartifacts = [\n\
     GONE  { target = 'macos-aarch64', url = 'URL/mac-{version}', sha256 = 'ZERO' }, # for Macs\n\
     \t{ target = 'any', url = 'URL/demo-{version}', sha256 = \"DIGEST\" }\n]\n",
    "[tools.demo]\nbin.demo = 'demo'\nversion = \"VERSION\"\n\n[[tools.demo.probes]]\nargs = []\n\n\
     [[tools.demo.artifacts]]\ntarget = 'any'\nurl = 'URL/demo-{version}'\nsha256 = \"DIGEST\"\n\
     GONE[[tools.demo.artifacts]]\nGONEtarget = 'macos-aarch64'\nGONEurl = 'URL/mac-{version}'\nGONEsha256 = 'ZERO'\n\
     GONE[tools.demo.artifacts.bin]\nGONEdemo = 'x'\n",
];

const SAVINGS: [fn(String) -> String; 4] = [
    |text| text,
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
    |text| text.replace("\"\n", "\"\r\n"),
    |text| text.trim_end().to_owned(),
];

fn among_others(demo: &str) -> String {
    let other =
        |name| tool(name, "1", "").replace("\n\n", "\n") + artifact(name, "any", name, b"", "").trim_end() + "\n";
    format!("#:schema ./pins.schema.json\n\n{}{demo}\n# The last.\n{}", other("first"), other("last"))
}

fn written(project: &Project, style: &str, version: &str) -> String {
    let lines = style.split_inclusive('\n').filter(|line| version == "1.0.0" || !line.starts_with("GONE"));
    let demo = (lines.collect::<String>().replace("GONE", "").replace("VERSION", version))
        .replace("DIGEST", &sha256(release("demo", version)))
        .replace("ZERO", &"0".repeat(64))
        .replace("URL", &project.server.url(""));
    among_others(&format!("\n{demo}"))
}

#[test]
fn update_and_remove_touch_no_other_byte() {
    let project = Project::new();
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    for (style, save) in STYLES.iter().flat_map(|style| SAVINGS.map(|save| (style, save))) {
        project.write_manifest(save(written(&project, style, "1.0.0")));
        project.hatpin("update demo@2.0.0 --drop-missing").ok();
        assert_eq!(project.manifest(), save(written(&project, style, "2.0.0")));

        project.write_manifest(save(written(&project, style, "1.0.0")));
        project.hatpin("remove demo").ok().says("removed demo 1.0.0");
        assert_eq!(project.manifest(), save(among_others("")));
    }
}

#[test]
fn add_keeps_the_line_ends_and_remove_undoes_it() {
    let project = Project::with_demo();
    let before = SAVINGS[1](project.manifest());
    project.write_manifest(&before);
    project.hatpin("add goose codex").ok();
    assert_eq!(project.manifest().matches('\n').count(), project.manifest().matches("\r\n").count());
    project.hatpin("remove goose,codex").ok();
    assert_eq!(project.manifest(), before);
}

#[test]
fn nothing_to_do_and_dry_runs_do_not_even_touch_the_file() {
    let project = Project::with_demo();
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    let digest = sha256(release("demo", "1.0.0"));
    project.write_manifest(project.manifest().replace(&digest, &format!("sha256:{}", digest.to_uppercase())));
    let before = directory_state(&project.path("work"));

    project.hatpin("update --refresh demo").ok().says("current demo 1.0.0");
    project.hatpin("update demo@2.0.0 --dry-run").ok().says("-version = \"1.0.0\"\n+version = \"2.0.0\"\n");
    project.hatpin("add goose --dry-run").ok().says("would add goose").says("+[tools.goose]");
    project.hatpin("remove demo --dry-run").ok().says("-[tools.demo]");
    project.hatpin("remove demo dmeo").fails(2, "did you mean `demo`?");
    assert_eq!(directory_state(&project.path("work")), before);
}

#[test]
fn a_linked_manifest_keeps_its_link_and_its_mode() {
    let project = Project::new();
    let real = project.write("shared/tools.toml", "format = 1\n");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, project.path("work/pins.toml")).unwrap();

    project.hatpin("add goose").ok();
    assert!(project.path("work/pins.toml").is_symlink() && project.manifest().contains("[tools.goose]"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(project.names_in("shared"), ["tools.toml"]);
}

#[test]
fn edits_at_the_same_time_all_arrive() {
    let project = Project::new();
    let names = ["claude", "cline", "codex", "copilot", "goose", "opencode"];
    for child in names.map(|name| project.hatpin(&format!("add {name}")).spawn()) {
        Run::of(child).exits(0);
    }
    let mut added: Vec<_> = manifest_json(&project)["tools"].as_object().unwrap().keys().cloned().collect();
    added.sort();
    assert_eq!(added, names);
}

#[test]
fn edits_through_a_link_and_through_its_target_all_arrive() {
    let project = Project::new();
    project.write_manifest("format = 2\n");
    symlink(project.path("work/pins.toml"), project.path("link.toml")).unwrap();
    let names = ["claude", "cline", "codex", "copilot", "goose", "opencode"];
    let mut manifests = ["pins.toml", "../link.toml"].into_iter().cycle();
    for child in
        names.map(|name| project.hatpin(&format!("add {name} --manifest")).arg(manifests.next().unwrap()).spawn())
    {
        Run::of(child).exits(0);
    }
    assert_eq!(manifest_json(&project)["tools"].as_object().unwrap().len(), names.len());
}

#[test]
fn an_edit_during_the_downloads_is_kept() {
    for (from, to, code, version) in [("# old", "# new", 0, "2.0.0"), ("/demo-", "/moved-", 7, "1.0.0")] {
        let project = Project::with_demo();
        project.write_manifest(format!("# old\n\n{}", project.manifest()));
        project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
        let (path, edited) = (project.path("work/pins.toml"), project.manifest().replace(from, to));
        project.server.handle("/demo-2.0.0", move |_| {
            fs::write(&path, &edited).unwrap();
            Reply::Honest
        });
        project.hatpin("update demo@2.0.0").run().exits(code);
        assert!(project.manifest().contains(to));
        assert_eq!(pinned_version(&project), version);
    }
}

#[test]
#[ignore = "needs strace and root"]
fn after_a_kill_the_next_command_sees_both_changed_or_neither() {
    for line in ["remove demo", "update demo@2.0.0"] {
        let project = project_with_node_tool();
        project.write_manifest(project.manifest() + "probes = []");
        // npm is slow under strace, so a script gives its one answer.
        let newer = Tarball::demo("2.0.0", json!({}));
        let answer = json!({ "packages": { "": { "dependencies": { "demo": "2.0.0" } }, "node_modules/demo": newer.description } });
        serve_tarballs(&project.server, &[newer]);
        let path =
            format!("{}:/bin", project.program("npm/npm", &format!("echo '{answer}' >package-lock.json")).display());
        let files = || {
            project.hatpin("check").ok();
            let names = directory_state(&project.path("work"))
                .into_keys()
                .filter(|name| project.path("work").join(name).is_file());
            Vec::from_iter(names.map(|name| (fs::read(project.path("work").join(&name)).unwrap(), name)))
        };
        let (old, new) = (files(), std::cell::OnceCell::new());
        let kills = FaultInjector { project: &project, line, path }.tamper(
            "openat write rename unlink",
            || "signal=KILL",
            |_, what| {
                let now = files();
                assert!(
                    now == *new.get_or_init(|| now.clone()) || now == old,
                    "after {what}: {:?}",
                    project.names_in("work")
                );
            },
        );
        assert!(kills > 8 && new.get() != Some(&old), "{kills} kills");
    }
}
