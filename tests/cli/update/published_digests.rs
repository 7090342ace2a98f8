//! Comparing a download with the digest that its publisher lists.

use crate::support::*;

fn with_checksums(format: u8, list: &str) -> Project {
    let project = Project::new();
    project.pin("1.0.0", b"old", &format!("checksums = '{list}'").replace("HERE", &project.server.url("")));
    project.write_manifest(format!("format = {format}\n{}", project.manifest()));
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project
}

#[test]
fn format_2_needs_its_checksum_file_to_name_the_download() {
    let project = with_checksums(2, "HERE/SUMS");
    assert_refused(&project, project.hatpin("update demo@2.0.0"), 5, "not compared with the checksum file");
    project.server.put("/SUMS", format!("{}  other\n", sha256("other")));
    assert_refused(&project, project.hatpin("update demo@2.0.0"), 4, "has no SHA-256 for demo-2.0.0");

    let line = format!("\u{feff}{}  demo-2.0.0\r\n", sha256(release("demo", "2.0.0")));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        project.server.put("/SUMS", Vec::from_iter(line.encode_utf16().flat_map(bytes)));
        project.hatpin("update demo@2.0.0 --dry-run").ok().says("matches checksum-file");
    }
}

#[test]
fn format_2_needs_the_registrys_answer_but_no_digest_in_it() {
    let project = Project::new();
    pin_github(&project, "v{version}", "");
    project.write_manifest(format!("format = 2\n{}", project.manifest()));
    demo_release(&project, "2.0.0");
    let limited = Reply::With(403, vec![("retry-after", "120".into())], Vec::new());
    project.server.script(&format!("{RELEASES_PATH}/tags/v2.0.0"), [limited]);
    assert_refused(&project, on_github(&project, "update demo@2.0.0"), 5, "rate limit").never_says("name the version");
    on_github(&project, "update demo@2.0.0").ok().says("no published digest");
}

#[test]
fn an_oversize_answer_is_no_outage_in_any_format() {
    let project = with_checksums(1, "HERE/SUMS");
    project.server.script("/SUMS", [Reply::With(200, vec![("content-length", (10u64 << 30).to_string())], vec![])]);
    assert_refused(&project, project.hatpin("update demo@2.0.0"), 4, "larger than the limit");
}

#[test]
#[cfg(target_os = "linux")] // Other systems ignore SSL_CERT_FILE.
fn a_way_out_of_tls_is_no_outage() {
    let (secure, authority) = Server::start_tls();
    let project = with_checksums(1, &secure.url("/SUMS"));
    secure.script("/SUMS", [Reply::redirect(project.server.url("/SUMS"))]);
    let update = project.hatpin("update demo@2.0.0").env("SSL_CERT_FILE", project.write("ca.pem", authority));
    assert_refused(&project, update, 5, "plain http address");
}

#[test]
fn npms_integrity_is_a_cross_check_even_of_a_broken_archive() {
    let project = project_with_two_sources(None);
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.server.put_package("demo", "2.0.0", &npm_tarball("2.0.0")[..40]);
    assert_refused(&project, project.hatpin("update"), 4, "its published npm-integrity is");
}

#[test]
fn a_checksum_file_is_a_cross_check_and_may_vanish() {
    let project = Project::new();
    let new = release("demo", "2.0.0");
    project.pin("1.0.0", b"old", &format!("checksums = \"{}\"", project.server.url("/{version}/SUMS")));
    project.server.put("/demo-2.0.0", new.clone());
    project.hatpin("update demo@2.0.0 --dry-run").ok().says("not compared with the checksum file");

    project.server.put("/2.0.0/SUMS", format!("{} *demo-2.0.0\r\n", sha256("other")));
    assert_refused(&project, project.hatpin("update demo@2.0.0"), 4, &sha256("other")).says(&sha256(&new));
    project.server.put("/2.0.0/SUMS", format!("{} *demo-2.0.0\r\n", sha256(&new)));
    project.hatpin("update demo@2.0.0").ok().says("matches checksum-file");
}
