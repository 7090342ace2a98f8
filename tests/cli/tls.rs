//! Private CAs, images without a CA store, and proxies, over real TLS.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc::{Receiver, channel},
    thread,
};

use crate::support::*;

/// A project whose pin is served over TLS, with the CA's certificate in `ca.pem`.
fn over_tls() -> Project {
    let mut project = Project::new();
    let (server, authority) = Server::start_tls();
    project.server = server;
    project.write("ca.pem", authority);
    project.pin_release("1.0.0");
    project
}

fn install_trusting(project: &Project) -> Call {
    project.hatpin("install --force --no-cache").env("SSL_CERT_FILE", project.path("ca.pem"))
}

/// A CONNECT proxy. Returns its address and the heads of the requests that it gets.
fn start_proxy() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (report, heads)) = (listener.local_addr().unwrap().to_string(), channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            let server = TcpStream::connect(head.split(' ').nth(1).unwrap()).unwrap();
            report.send(head).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (address, heads)
}

#[test]
#[cfg(target_os = "linux")]
fn a_private_ca_is_trusted_only_when_named() {
    let project = over_tls();
    project.hatpin("install").fails(5, "certificate").says("SSL_CERT_FILE").never_says("trying again");
    project.server.script("/demo-1.0.0", [Reply::CutAfter(20_000)]);
    install_trusting(&project).ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");

    project.write("ca.pem", "");
    install_trusting(&project).fails(2, "cannot set up TLS with SSL_CERT_FILE=");
}

#[test]
#[ignore = "needs root"]
fn an_image_without_a_ca_store_uses_the_built_in_roots() {
    let hide_store = "mount -t tmpfs none /etc/ssl && mount -t tmpfs none /usr/lib/ssl && exec \"$0\" install";
    let install = |project: &Project| project.call("unshare").args(["--mount", "sh", "-c", hide_store, HATPIN]);
    install(&Project::with_demo()).ok();
    // The handshake gets as far as judging the certificate, which no public root has signed.
    install(&over_tls()).fails(5, "UnknownIssuer");
}

#[test]
#[cfg(target_os = "linux")]
fn proxies_are_honoured_in_both_spellings() {
    let (project, (proxy, heads)) = (over_tls(), start_proxy());
    let url = format!("http://me:hunter2@{proxy}");
    for (set, empty) in [("HTTPS_PROXY", "https_proxy"), ("https_proxy", "HTTPS_PROXY"), ("ALL_PROXY", "NO_PROXY")] {
        install_trusting(&project).arg("--verbose").env(set, &url).env(empty, "").ok().never_says("hunter2");
        assert!(heads.try_recv().unwrap().contains("Basic bWU6aHVudGVyMg=="));
    }
    for (name, bypass) in [("NO_PROXY", "localhost,127.0.0.1,"), ("no_proxy", "127.0.0.0/8"), ("no_proxy", "*")] {
        install_trusting(&project).env("HTTPS_PROXY", &url).env(name, bypass).ok();
        assert!(heads.try_recv().is_err(), "{bypass}");
    }
    install_trusting(&project)
        .env("HTTPS_PROXY", "http://me:hunter2@[")
        .fails(2, "not a proxy's address")
        .never_says("hunter2");
}

#[test]
fn plain_http_goes_through_its_proxy_too() {
    let (project, proxy) = (Project::with_demo(), Server::start());
    proxy.put(&project.server.url("/demo-1.0.0"), release("demo", "1.0.0"));
    project.hatpin("install").env("http_proxy", proxy.url("")).ok();
    assert_eq!((proxy.paths().len(), project.server.paths().len()), (1, 0));
}
