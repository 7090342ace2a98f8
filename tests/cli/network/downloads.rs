//! Unreliable networks and unusual servers.

use std::{
    fs,
    os::unix::process::CommandExt,
    time::{Duration, SystemTime},
};

use proptest::prelude::*;

use crate::support::*;

const FILE: &str = "/demo-1.0.0";

/// Installs against these replies, and returns where each request asked to start.
#[track_caller]
fn survives(replies: impl IntoIterator<Item = Reply>, flags: &str) -> Vec<Option<usize>> {
    let project = Project::with_demo();
    project.server.script(FILE, replies);
    project.hatpin(&format!("install {flags}")).ok();
    project.hatpin("verify").ok();
    range_starts(&project)
}

fn range_starts(project: &Project) -> Vec<Option<usize>> {
    project.server.requests().iter().map(Request::range_start).collect()
}

fn retry_after(status: u16, value: String) -> Reply {
    Reply::With(status, vec![("retry-after", value)], Vec::new())
}

#[test]
fn a_cut_download_resumes_where_it_stopped() {
    for flags in ["", "--no-cache"] {
        assert_eq!(survives([Reply::CutAfter(4096), Reply::CutAfter(100)], flags), [None, Some(4096), Some(4196)]);
    }
}

#[test]
fn cuts_are_not_counted_while_there_is_progress() {
    assert_eq!(survives(vec![Reply::CutAfter(9000); 7], "").len(), 8);
}

#[test]
fn a_server_may_ignore_the_range_or_send_less_of_it() {
    assert_eq!(survives([Reply::CutAfter(4096), Reply::IgnoreRange], ""), [None, Some(4096)]);
    assert_eq!(survives([Reply::CutAfter(10), Reply::ShortRange(20)], ""), [None, Some(10), Some(30)]);
}

#[test]
fn a_range_that_was_not_asked_for_is_never_joined() {
    let elsewhere = Reply::With(206, vec![("content-range", "bytes 9000-9002/70000".to_owned())], b"abc".to_vec());
    assert_eq!(survives([Reply::CutAfter(10), elsewhere], ""), [None, Some(10), None]);
}

#[test]
fn a_file_that_changes_in_mid_download_is_fetched_from_zero() {
    for etag in [vec![], vec![("etag", "\"old\"".to_owned())]] {
        let headers = [etag, vec![("content-length", "70000".to_owned())]].concat();
        assert_eq!(survives([Reply::With(200, headers, noise(9, 500))], ""), [None, Some(500), None]);
    }
}

#[test]
fn a_killed_download_resumes_in_the_next_run() {
    let project = Project::with_demo();
    project.server.script(FILE, [Reply::StallAfter(5000)]);
    let mut first = project.hatpin("install").spawn();
    let held = || {
        project.names_in("cache/partial").pop().map(|name| fs::read(project.path("cache/partial").join(name)).unwrap())
    };
    wait_until(|| held().is_some_and(|bytes| bytes.len() == 5000));
    first.kill().and_then(|()| first.wait()).unwrap();

    project.hatpin("install").verbose().ok().says("resuming");
    assert_eq!(range_starts(&project), [None, Some(5000)]);
    assert_eq!(held(), None);
}

#[test]
fn whatever_an_earlier_run_left_is_used_only_if_it_is_right() {
    let whole = release("demo", "1.0.0");
    for (left, requests) in [(whole.clone(), 1), (noise(1, 5000), 2), (noise(1, 100_000), 2)] {
        let project = Project::with_demo();
        project.server.script(FILE, [Reply::CutAfter(10), Reply::status(403)]);
        project.hatpin("install").fails(5, "403");
        fs::write(project.path("cache/partial").join(&project.names_in("cache/partial")[0]), left).unwrap();

        project.hatpin("install").ok();
        assert_eq!(project.server.paths().len(), 2 + requests);
        assert!(fs::read(project.path("cache/sha256").join(sha256(&whole))).unwrap() == whole);
    }
}

#[test]
fn server_errors_are_retried_a_few_times_and_others_never() {
    assert_eq!(survives([Reply::status(503), Reply::status(429)], "").len(), 3);
    for (status, requests) in [(500, 5), (404, 1), (403, 1)] {
        let project = Project::with_demo();
        project.server.handle(FILE, move |_| Reply::status(status));
        project.hatpin("install").fails(5, &format!("HTTP {status}"));
        assert_eq!(project.server.paths().len(), requests);
    }
}

#[test]
fn retry_after_is_obeyed_up_to_a_minute() {
    let project = Project::with_demo();
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    project.server.script(
        FILE,
        [retry_after(429, "61".to_owned()), retry_after(503, in_an_hour), retry_after(429, "1".to_owned())],
    );
    project.hatpin("install").fails(5, "asks for a wait of 61 s; hatpin waits 60 s at most");
    project.hatpin("install").fails(5, "asks for a wait of 35");
    project.hatpin("install").ok().says("trying again in 1.0 s");
}

#[test]
fn silence_times_out_and_a_slow_download_does_not() {
    assert_eq!(survives([Reply::StallAfter(4096)], "--stall-timeout 1"), [None, Some(4096)]);
    assert_eq!(survives([Reply::Trickle(60, Duration::from_millis(50))], "--stall-timeout 2"), [None]);
}

#[test]
fn bytes_are_hashed_as_they_were_sent() {
    let project = Project::with_demo();
    project
        .server
        .script(FILE, [Reply::With(200, vec![("content-encoding", "gzip".to_owned())], release("demo", "1.0.0"))]);
    project.hatpin("install").ok();
    let request = &project.server.requests()[0];
    assert_eq!(request.header("accept-encoding"), Some("identity"));
    assert!(request.header("user-agent").unwrap().starts_with("hatpin/"));
}

#[test]
fn a_web_page_is_called_that() {
    let project = Project::with_demo();
    project.server.put(FILE, "\n  <!DOCTYPE html>\n<title>Sign in to the Wi-Fi</title>");
    project.hatpin("install").fails(4, "got an HTML page");
}

#[test]
fn redirects_neither_loop_nor_reach_local_files() {
    let project = Project::with_demo();
    let local = project.write("local", release("demo", "1.0.0"));
    project.server.script(FILE, [Reply::redirect(format!("file://{}", local.display()))]);
    project.hatpin("install").fails(5, "HTTP 302");
    project.server.handle(FILE, |_| Reply::redirect(FILE));
    project.hatpin("install").fails(5, "more than 10 redirects");
}

#[test]
fn an_answer_that_states_too_large_a_size_is_refused_at_once() {
    let project = Project::new();
    project.pin("1.0.0", b"", "upstream = 'npm:demo'");
    project.server.handle("/demo", |_| Reply::With(200, vec![("content-length", (10_u64 << 30).to_string())], vec![]));
    project.hatpin("outdated").fails(4, "larger than the limit of 256 MiB");
    assert_eq!(project.server.paths(), ["/demo"]);
}

fn reply() -> impl Strategy<Value = Reply> {
    prop_oneof![
        (1..300_000_usize).prop_map(Reply::CutAfter),
        (1..300_000_usize).prop_map(Reply::ShortRange),
        Just(Reply::IgnoreRange)
    ]
}

proptest! {
    #![proptest_config(seeded_config(12))]

    #[test]
    fn a_download_survives_cuts_at_any_offsets(first in 1..600_000_usize, replies in prop::collection::vec(reply(), 0..4)) {
        let (project, data) = (Project::new(), noise(7, 600_000));
        project.pin("1.0.0", &tar_gz(&[("data", 0o644, &data), ("demo", 0o755, b"")]), "probes = []");
        project.server.script("/demo-1.0.0", [Reply::CutAfter(first)].into_iter().chain(replies));
        project.hatpin("install").ok().never_says("from zero");
        prop_assert_eq!(project.server.requests()[1].range_start(), Some(first));
        prop_assert!(fs::read(project.installed("demo", "data")).unwrap() == data);
    }
}

#[test]
#[ignore = "needs root"]
fn a_request_works_with_few_threads_or_names_the_limit() {
    let project = Project::new();
    // A name, so that it has to be looked up.
    let upstream = project.server.url("/latest").replace("127.0.0.1", "localhost");
    project.pin("1.0.0", b"", &format!("upstream = '{upstream}'"));
    project.server.put("/latest", "1.0.0");
    as_user(&project, "chmod -R a+rX ..").ok();
    let codes = (1..=5).map(|limit| {
        let mut call = project.call("prlimit").arg(format!("--nproc={limit}")).arg(project.path("hatpin"));
        // The limit counts all of a user's threads, so this is a user that has no others.
        call.0.uid(1_000_000 + std::process::id() * 8 + limit);
        let run = call.arg("outdated").run().never_says("panicked");
        if run.code == 0 { 0 } else { run.exits(7).says("ulimit -u").code }
    });
    assert!(matches!(Vec::from_iter(codes)[..], [7, .., 0]));
}
