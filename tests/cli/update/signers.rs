//! Provenance from GitHub, npm and the Python index, with bundles that the tests sign.

use serde_json::{Value, json};

use crate::support::{
    provenance::{
        NPM_PACKAGE, PUBLISHERS,
        Publisher::{Github, Npm, Pypi},
        RECORDED_SIGNER, SignedTool, attestation_list, index_provenance, npm_subject, wheel_name,
    },
    sigstore::{RELEASE_WORKFLOW, SLSA, Sigstore, Workflow},
    *,
};

#[test]
fn the_same_signer_passes_under_a_new_name_and_among_others() {
    for fixture in PUBLISHERS.map(SignedTool::recorded) {
        let renamed = Workflow { repository: "acme/renamed", ..RELEASE_WORKFLOW };
        let (other, forged) = (Workflow { file: "test.yml", ..RELEASE_WORKFLOW }, Sigstore::new());
        let forged = forged.bundle(RELEASE_WORKFLOW, SLSA, fixture.subject("2.0.0"));
        fixture.serve("2.0.0", &[forged, fixture.bundle("2.0.0", other), fixture.bundle("2.0.0", renamed)]);
        let report = fixture.hatpin("update demo@2.0.0 --json").ok().says("probing").json();
        assert_eq!(report["tools"][0]["signers"][0]["status"], "same");
        assert_eq!(fixture.signer(), json!({ "repository": "acme/renamed", "id": 42, "workflow": "release.yml" }));

        let properties = fixture.hatpin("sbom").ok().json()["components"][0]["properties"].clone();
        let name = format!("hatpin:signer:{}", fixture.name());
        assert_eq!(properties[2], json!({ "name": name, "value": "release.yml of acme/renamed (id 42)" }));

        let asked = fixture.project.server.paths().len();
        fixture.project.hatpin("install --offline").ok();
        assert_eq!(
            (fixture.project.version_of("demo"), fixture.project.server.paths().len()),
            ("demo 2.0.0".into(), asked)
        );
    }
}

#[test]
fn another_signer_is_refused_until_it_is_accepted() {
    for fixture in PUBLISHERS.map(SignedTool::recorded) {
        fixture.sign("2.0.0", Workflow { id: 43, ..RELEASE_WORKFLOW });
        fixture.refuses(4, "is signed by release.yml of acme/demo (id 43), not by release.yml of acme/demo (id 42)");
        fixture.sign("2.0.0", Workflow { file: "release.yml@x.yml", ..RELEASE_WORKFLOW });
        fixture.refuses(4, "is signed by release.yml@x.yml of").says("hatpin update --accept-signer demo");
        fixture.hatpin("update --accept-signer demo@2.0.0").ok().says("ACCEPTED");
        assert_eq!(fixture.signer()["workflow"], "release.yml@x.yml");
    }
}

#[test]
fn a_release_that_has_lost_its_signature_is_refused_until_that_is_accepted() {
    for fixture in PUBLISHERS.map(SignedTool::recorded) {
        fixture.refuses(4, "but it has no attestation").never_says("mirror");
        fixture.serve(
            "2.0.0",
            &[fixture.sigstore.bundle(RELEASE_WORKFLOW, "https://spdx.dev/Document", fixture.subject("2.0.0"))],
        );
        fixture.refuses(4, "it is of the type https://spdx.dev/Document");
        let mut subject = fixture.subject("2.0.0");
        subject["name"] = json!("pkg:npm/other@2.0.0");
        fixture.serve("2.0.0", &[fixture.sigstore.bundle(RELEASE_WORKFLOW, SLSA, subject)]);
        fixture.refuses(4, "it is about pkg:npm/other@2.0.0");
        fixture.sign(
            "2.0.0",
            Workflow { issuer: "https://token.actions.githubusercontent.com.invalid", ..RELEASE_WORKFLOW },
        );
        fixture.refuses(4, "names no workflow of GitHub Actions");

        fixture.project.server.handle(&fixture.path("1.0.0"), |_| Reply::status(404));
        fixture.refuses(4, "a mirror may have stripped them");
        fixture.hatpin("update --accept-signer demo@2.0.0").ok();
        assert_eq!((pinned_version(&fixture.project), fixture.signer()), ("2.0.0".into(), Value::Null));
    }
}

#[test]
fn a_bad_signature_is_refused_whether_or_not_a_signer_is_known() {
    for fixture in
        PUBLISHERS.into_iter().flat_map(|publisher| [SignedTool::recorded(publisher), SignedTool::new(publisher)])
    {
        let mut other_bytes = fixture.subject("2.0.0");
        other_bytes["digest"] = fixture.subject("1.0.0")["digest"].clone();
        let [mut swapped, mut unlogged] = [(); 2].map(|()| fixture.bundle("2.0.0", RELEASE_WORKFLOW));
        swapped["dsseEnvelope"]["signatures"] = unlogged["dsseEnvelope"]["signatures"].clone();
        unlogged["verificationMaterial"]["tlogEntries"] = json!([]);
        let stranger = Sigstore::new().bundle(RELEASE_WORKFLOW, SLSA, fixture.subject("2.0.0"));
        for bundle in
            [fixture.sigstore.bundle(RELEASE_WORKFLOW, SLSA, other_bytes), swapped, unlogged, stranger, json!({})]
        {
            fixture.serve("2.0.0", &[bundle]);
            fixture.refuses(4, "has a bad signature");
        }
    }
}

#[test]
fn a_pin_with_no_signer_learns_it_from_its_version() {
    for fixture in PUBLISHERS.map(SignedTool::new) {
        fixture.sign("1.0.0", RELEASE_WORKFLOW);
        fixture.refuses(4, "should be signed by release.yml of acme/demo");
        fixture.sign("2.0.0", RELEASE_WORKFLOW);
        fixture.hatpin("update demo@2.0.0").ok().says("signed by release.yml of acme/demo (id 42), as before");
        assert_eq!(fixture.signer()["id"], 42);
    }
}

#[test]
fn no_answer_is_never_taken_for_no_signature() {
    for publisher in PUBLISHERS {
        for reply in [Reply::status(403), Reply::body("<html>")] {
            for (fixture, code) in [(SignedTool::recorded(publisher), 5), (SignedTool::new(publisher), 0)] {
                let reply = reply.clone();
                fixture.project.server.handle(&fixture.path("2.0.0"), move |_| reply.clone());
                let run = fixture.hatpin("update --accept-signer demo@2.0.0").run().exits(code);
                run.says("could not ask who built").never_says("no attestation");
            }
        }
        let outage = |_: &Request| Reply::With(503, vec![("retry-after", "0".to_owned())], Vec::new());
        for version in ["1.0.0", "2.0.0"] {
            let fixture = SignedTool::new(publisher);
            fixture.project.server.handle(&fixture.path(version), outage);
            fixture.refuses(5, "could not ask who built");
        }
    }
}

#[test]
fn every_build_must_be_signed_before_this_machines_is_run() {
    let fixture = SignedTool::recorded(Github);
    let files = [("demo.tar.gz", &release("demo", "2.0.0")[..]), ("other.tar.gz", &release("demo", "other"))];
    serve_releases(&fixture.project, vec![github_release(&fixture.project, "v2.0.0", &files)]);
    fixture.sign("2.0.0", RELEASE_WORKFLOW);
    let url = fixture.project.server.url("/acme/demo/releases/download/v{version}/other.tar.gz");
    fixture.project.write_manifest(fixture.project.manifest() + &artifact("demo", "macos-aarch64", &url, b"", ""));
    fixture.refuses(4, "other.tar.gz should be signed");
}

#[test]
fn a_move_to_a_plain_server_does_not_shed_the_signer() {
    let fixture = SignedTool::recorded(Github);
    fixture.project.server.put("/plain/v2.0.0/demo.tar.gz", fixture.bytes("2.0.0"));
    fixture.project.write_manifest(fixture.project.manifest().replace("acme/demo/releases/download", "plain"));
    fixture.refuses(4, "should be signed by");
}

#[test]
fn the_signer_and_the_tree_are_written_however_the_tool_is() {
    let fixture = SignedTool::new(Npm);
    fixture.sign("1.0.0", RELEASE_WORKFLOW);
    fixture.sign("2.0.0", Workflow { id: 43, ..RELEASE_WORKFLOW });
    let keys =
        format!("target = 'any', npm = '{NPM_PACKAGE}@{{version}}', sha256 = '{}'", sha256(fixture.bytes("1.0.0")));
    let forms = [
        format!("[tools]\ndemo = {{ version = '1.0.0', artifacts = [{{ {keys} }}] }}\n"),
        format!("[tools]\n  demo.version = '1.0.0' # why\n  demo.artifacts = [{{ {keys} }}]\n"),
        format!("[tools.demo]\r\nversion = '1.0.0'\r\n[[tools.demo.artifacts]]\r\n{}", keys.replace(", ", "\r\n")),
        format!(
            "[tools.demo]\nversion = '1.0.0'\nartifacts = [{{ {keys} }}]\n[tools.demo.signer.npm]\nrepository = 'a/b'\nid = 42\nworkflow = 'release.yml'\n"
        ),
    ];
    for form in forms {
        fixture.project.write_manifest(format!("format = 2\r\n{form}"));
        for (version, id) in [("1.0.0", 42), ("2.0.0", 43)] {
            fixture.hatpin(&format!("update --accept-signer demo@{version}")).ok();
            assert_eq!(fixture.signer(), json!({ "repository": "acme/demo", "id": id, "workflow": "release.yml" }));
            assert!(artifact_values(&fixture.project, "demo", "tree")[0].starts_with("blake3:"));
            fixture.hatpin("install").ok();
        }
        fixture.hatpin("update demo@2.0.0").ok().says("current demo");
    }
}

#[test]
fn format_1_asks_for_no_signer_and_says_what_it_left_out() {
    let fixture = SignedTool::new(Npm);
    fixture.sign("1.0.0", RELEASE_WORKFLOW);
    fixture.project.write_manifest(fixture.project.manifest().replace("format = 2\n", ""));
    fixture.hatpin("update demo@2.0.0").ok().says("left out `signer`, `tree`");
    assert!(!fixture.project.server.paths().concat().contains("attestations"));

    let signer = format!("signer.npm = {RECORDED_SIGNER}\n[[");
    fixture.project.write_manifest(fixture.project.manifest().replace("[[", &signer));
    fixture.hatpin("check").fails(2, "`signer` is a key of format 2");
}

#[test]
#[ignore = "needs Python, uv, Node and npm"]
fn a_locked_tools_own_package_must_keep_its_signer() {
    for publisher in [Npm, Pypi] {
        let fixture = SignedTool::new(publisher);
        let (project, versions) = (&fixture.project, ["1.0.0", "2.0.0"]);
        let [old, new] = if publisher == Npm {
            let tarballs = versions.map(|version| Tarball::demo(version, json!({})));
            serve_tarballs(&project.server, &tarballs);
            tarballs.map(|it| {
                let name = format!("demo@{}", it.version());
                let bundle = fixture.sigstore.bundle(RELEASE_WORKFLOW, SLSA, npm_subject(&name, &it.bytes));
                (format!("/-/npm/v1/attestations/{name}"), attestation_list(&[bundle]))
            })
        } else {
            serve_wheels(
                &project.server,
                &[Wheel::demo("1.0.0"), Wheel::demo("2.0.0"), Wheel::pure("helper", "1", "")],
            );
            versions.map(|version| {
                let subject =
                    json!({ "name": wheel_name(version), "digest": { "sha256": sha256(Wheel::demo(version).bytes) } });
                (fixture.path(version), index_provenance(&[fixture.sigstore.bundle(RELEASE_WORKFLOW, SLSA, subject)]))
            })
        };
        let hatpin = |line: &str| project.with_uv(line).env("HATPIN_TRUSTED_ROOT", "../roots.jsonl").verbose();
        project.write_manifest("format = 2\n");
        project.server.put(&old.0, old.1);
        hatpin(&format!("add {}:demo@1.0.0", fixture.name())).ok().says("the probes ran");
        assert_eq!(fixture.signer()["id"], 42);

        let lock = project.lock();
        assert_refused(project, hatpin("update demo@2.0.0"), 4, "should be signed").never_says("probing");
        assert_eq!(project.lock(), lock);
        project.server.put(&new.0, new.1);
        hatpin("update demo@2.0.0").ok().says("as before");
        hatpin("check --remote").ok().says("signed by");
    }
}

#[test]
fn an_indexs_own_address_for_the_provenance_is_followed() {
    let fixture = SignedTool::recorded(Pypi);
    let server = &fixture.project.server;
    server.put("/elsewhere", index_provenance(&[fixture.bundle("2.0.0", RELEASE_WORKFLOW)]));
    let link = |version: &str, more: &str| {
        format!(
            r#"<a href="/files/{0}#sha256={1}" {more}>{0}</a>"#,
            wheel_name(version),
            sha256(fixture.bytes(version))
        )
    };
    let page = link("1.0.0", "") + &link("2.0.0", &format!(r#"data-provenance="{}""#, server.url("/elsewhere")));
    server.handle("/simple/demo/", move |_| Reply::body(page.clone()));
    fixture.hatpin("update demo@2.0.0").ok().says("signed by release.yml");
}

#[test]
fn an_asset_that_was_renamed_after_it_was_signed_is_refused_with_that_reason() {
    let fixture = SignedTool::recorded(Github);
    let mut subject = fixture.subject("2.0.0");
    subject["name"] = json!("build-output.tar.gz");
    fixture.serve("2.0.0", &[fixture.sigstore.bundle(RELEASE_WORKFLOW, SLSA, subject)]);
    fixture.hatpin("update demo@2.0.0").fails(4, "it is about build-output.tar.gz, which is another name");
}
