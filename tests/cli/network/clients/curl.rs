//! `.netrc` files, compared with curl.

use crate::support::*;

/// Each file, and the login that it holds for 127.0.0.1.
const FILES: &[(&[u8], &str)] = &[
    (b"machine other login a password b\n\n# Company mirror\nmachine 127.0.0.1 login me password pw\n", "me:pw"),
    (b"#machine 127.0.0.1 login old password old\nmachine 127.0.0.1 # Zo\xeb's\n\tlogin me\n\tpassword pw", "me:pw"),
    (b"machine 127.0.0.1\r\n  password pw\r\n  protocol https\r\n  login me\r\n", "me:pw"),
    (b"machine 127.0.0.1 login CORP\\me password a#b\n", "CORP\\me:a#b"),
    (b"machine 127.0.0.1 login \"m e\" password \"a \\\"b\\\\\"\n", "m e:a \"b\\"),
    (b"MACHINE 127.0.0.1 LOGIN me PASSWORD machine\n", "me:machine"),
    (b"machine 127.0.0.1 login me password first\nmachine 127.0.0.1 login you password second\n", "me:first"),
    (b"macdef init\nmachine 127.0.0.1 login no password no\n\nmachine 127.0.0.1 login me password pw\n", "me:pw"),
];

fn gets_in(client: impl Fn(&Project) -> Call) {
    for (file, login) in FILES {
        let project = Project::with_demo();
        project.server.require(basic_auth(login));
        project.write("home/.netrc", file);
        println!("{}", file.escape_ascii());
        client(&project).ok();
    }
}

#[test]
fn hatpin_gets_in() {
    gets_in(|project| project.hatpin("fetch"));
}

#[test]
#[ignore = "needs curl"]
fn curl_gets_in() {
    gets_in(|project| project.call("curl").args(["-fsS", "--netrc", "-o", "out", &project.server.url("/demo-1.0.0")]));
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let project = Project::with_demo();
    project.write("home/.netrc", b"\xff\xfem\0a\0");
    project.hatpin("fetch").ok().says(".netrc is not UTF-8");
}
