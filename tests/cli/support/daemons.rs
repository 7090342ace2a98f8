//! Debian's nginx and docker-registry, on loopback for the length of a test.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
    time::{SystemTime, UNIX_EPOCH},
};

use base64::prelude::*;
use rcgen::SigningKey;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{KillOnDrop, Reply, Server, wait_until};

pub const USER: &str = "fleet";

pub const PASSWORD: &str = "open:sesame@1";

pub struct Daemon {
    child: KillOnDrop,
    pub host: String,
    dir: TempDir,
}

impl Daemon {
    /// `configure` gets a directory and an address, and returns the command that serves there.
    pub fn start(configure: impl FnOnce(&Path, &str) -> Command) -> Self {
        // Below the ports that the system hands out, so that no other test takes it in the meantime.
        static NEXT_PORT: AtomicU16 = AtomicU16::new(21_000);
        let mut hosts = std::iter::repeat_with(|| format!("127.0.0.1:{}", NEXT_PORT.fetch_add(1, Ordering::Relaxed)));
        let host = hosts.find(|host| TcpListener::bind(host).is_ok()).unwrap();
        let dir = tempfile::tempdir().unwrap();
        let log = fs::File::create(dir.path().join("log")).unwrap();
        let child = configure(dir.path(), &host).stdout(Stdio::null()).stderr(log).spawn().unwrap();
        let mut daemon = Self { child: KillOnDrop(child), host, dir };
        wait_until(|| {
            let log = daemon.dir.path().join("log");
            assert!(daemon.child.0.try_wait().unwrap().is_none(), "{}", fs::read_to_string(log).unwrap());
            TcpStream::connect(&daemon.host).is_ok()
        });
        daemon
    }
}

pub fn password_file(dir: &Path) -> PathBuf {
    let file = dir.join("htpasswd");
    assert!(Command::new("htpasswd").arg("-cbB").arg(&file).args([USER, PASSWORD]).output().unwrap().status.success());
    file
}

pub struct Nginx(Daemon);

impl Nginx {
    pub fn start(needs_login: bool) -> Self {
        Self(Daemon::start(|dir, host| {
            let auth = match needs_login {
                true => format!("auth_basic cache; auth_basic_user_file {:?};", password_file(dir)),
                false => String::new(),
            };
            let temp_paths =
                ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;"));
            let config = format!(
                "daemon off; master_process off; pid pid; error_log stderr; events {{}}
                 http {{ access_log off; {} server {{ listen {host}; root www; {auth} }} }}",
                temp_paths.concat()
            );
            fs::write(dir.join("nginx.conf"), config).unwrap();
            let mut command = Command::new("/usr/sbin/nginx");
            command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(dir);
            command
        }))
    }

    pub fn host(&self) -> &str {
        &self.0.host
    }

    pub fn root(&self) -> PathBuf {
        self.0.dir.path().join("www")
    }
}

#[derive(Clone, Copy)]
pub enum Login {
    None,
    Basic,
    Token,
    /// Tokens, of which anyone gets one to pull.
    TokenToPush,
}

pub struct Registry(Daemon);

impl Registry {
    pub fn start(login: Login) -> Self {
        Self(Daemon::start(|dir, host| {
            let mut config = json!({
                "version": "0.1",
                "log": { "level": "error" },
                "storage": { "filesystem": { "rootdirectory": dir.join("storage") } },
                "http": { "addr": host },
            });
            match login {
                Login::None => {}
                Login::Basic => config["auth"] = json!({ "htpasswd": { "realm": "test", "path": password_file(dir) } }),
                Login::Token => config["auth"] = token_service(dir, &[]),
                Login::TokenToPush => config["auth"] = token_service(dir, &["pull"]),
            }
            fs::write(dir.join("config.yml"), config.to_string()).unwrap();
            let mut command = Command::new("docker-registry");
            command.arg("serve").arg(dir.join("config.yml"));
            command
        }))
    }

    pub fn host(&self) -> &str {
        &self.0.host
    }

    pub fn url(&self) -> String {
        format!("oci://{}/tools/hatpin", self.host())
    }

    fn stored(&self, path: &str) -> PathBuf {
        self.0.dir.path().join("storage/docker/registry/v2").join(path)
    }

    pub fn blob(&self, digest: &str) -> PathBuf {
        self.stored(&format!("blobs/sha256/{}/{digest}/data", &digest[..2]))
    }

    pub fn tag(&self, digest: &str) -> PathBuf {
        self.stored(&format!("repositories/tools/hatpin/_manifests/tags/sha256-{digest}"))
    }

    pub fn collect_garbage(&self) {
        let mut command = Command::new("docker-registry");
        let output =
            command.args(["garbage-collect", "--delete-untagged"]).arg(self.0.dir.path().join("config.yml")).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    }
}

/// Starts a service that signs tokens, and returns the registry's settings for trusting it.
fn token_service(dir: &Path, anyone_may: &'static [&str]) -> Value {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let mut params = rcgen::CertificateParams::new([]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let certificate = params.self_signed(&key).unwrap();
    fs::write(dir.join("issuer.pem"), certificate.pem()).unwrap();
    let header = json!({ "typ": "JWT", "alg": "RS256", "x5c": [BASE64_STANDARD.encode(certificate.der())] });

    let server = Server::start();
    server.handle("/token", move |request| {
        let allowed = match request.header("authorization") {
            None => anyone_may,
            Some(given) if given == format!("Basic {}", encoded_login(PASSWORD)) => &["pull", "push"],
            Some(_) => return Reply::status(401),
        };
        let query = request.path.split_once('?').unwrap_or_default().1;
        let scopes = url::form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == "scope");
        let grant = |scope: &str| {
            let (name, actions) = scope.strip_prefix("repository:")?.rsplit_once(':')?;
            let actions: Vec<_> = actions.split(',').filter(|action| allowed.contains(action)).collect();
            Some(json!({ "type": "repository", "name": name, "actions": actions }))
        };
        let access: Vec<_> = scopes.filter_map(|(_, scope)| grant(&scope)).collect();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let claims = json!({ "iss": "test", "aud": "registry", "nbf": now, "exp": now + 600, "access": access });
        let signed = [&header, &claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = BASE64_URL_SAFE_NO_PAD.encode(key.sign(signed.as_bytes()).unwrap());
        Reply::body(json!({ "token": format!("{signed}.{signature}") }).to_string())
    });
    let (realm, bundle) = (server.url("/token"), dir.join("issuer.pem"));
    json!({ "token": { "realm": realm, "service": "registry", "issuer": "test", "rootcertbundle": bundle } })
}

pub fn encoded_login(password: &str) -> String {
    BASE64_STANDARD.encode(format!("{USER}:{password}"))
}
