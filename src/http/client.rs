//! Builds the HTTP clients, only when a request needs one: that loads every trusted certificate.

use std::{mem::ManuallyDrop, sync::OnceLock, time::Duration};

use reqwest::{Certificate, NoProxy, Proxy, blocking::Client, redirect};

use super::{Patience, failure::root_cause};
use crate::model::{Code, Env, Result};

pub const USER_AGENT: &str = concat!("hatpin/", env!("CARGO_PKG_VERSION"));

/// Covers the name lookup too, so that a blocked host costs under two seconds.
const HASTY_CONNECT: Duration = Duration::from_millis(1500);
/// Longer, so that a busy shared cache does not send a whole fleet upstream.
pub const SHORTCUT_CONNECT: Duration = Duration::from_secs(5);

/// Never dropped: a dropped client waits for name lookups that may hang for a minute.
#[derive(Default)]
pub struct Clients([OnceLock<Result<ManuallyDrop<Client>>>; 3]);

impl Clients {
    pub fn get(&self, patience: Patience, env: &Env, stall_timeout: Duration) -> Result<&Client> {
        let (slot, connect_timeout) = match patience {
            Patience::Full => (&self.0[0], stall_timeout),
            Patience::QuickConnect => (&self.0[1], HASTY_CONNECT.min(stall_timeout)),
            Patience::OneTry => (&self.0[2], SHORTCUT_CONNECT.min(stall_timeout)),
        };
        let client = slot.get_or_init(|| build(env, connect_timeout, stall_timeout).map(ManuallyDrop::new));
        client.as_deref().map_err(Clone::clone)
    }
}

fn build(env: &Env, connect_timeout: Duration, stall_timeout: Duration) -> Result<Client> {
    let proxies = Proxies::from_env(env).rules()?;
    let builder = || {
        // On the blocking client, `timeout` bounds each read and not the whole transfer.
        let plain = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .connect_timeout(connect_timeout)
            .timeout(stall_timeout)
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
            .no_proxy();
        proxies.iter().cloned().fold(plain, |builder, proxy| builder.proxy(proxy))
    };
    let built = builder().build().or_else(|error| {
        // An image without a CA store gets Mozilla's roots, but the user's own choice is never widened.
        if chosen_roots(env).is_some() {
            return Err(error);
        }
        let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter_map(|der| Certificate::from_der(der).ok());
        builder().tls_certs_only(roots).build()
    });
    built.map_err(|error| {
        Code::BadSettings
            .because(format!("cannot set up TLS with {}: {}", describe_roots(env), root_cause(&error)))
            .hint("point SSL_CERT_FILE at a file of PEM certificates, or unset it")
    })
}

fn chosen_roots(env: &Env) -> Option<String> {
    let set =
        ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(|name| Some(format!("{name}={}", env.var(name)?)));
    set.reduce(|first, second| format!("{first} and {second}"))
}

pub fn describe_roots(env: &Env) -> String {
    chosen_roots(env).unwrap_or_else(|| "the system's CA store, or the built-in roots if it has none".to_owned())
}

/// The proxy variables in either spelling. An empty one does not hide the other, as it would in reqwest.
pub struct Proxies<'a> {
    pub http: Option<&'a str>,
    pub https: Option<&'a str>,
    pub bypass: Option<&'a str>,
}

impl<'a> Proxies<'a> {
    pub fn from_env(env: &'a Env) -> Self {
        let either = |name: &str| env.var(name).or_else(|| env.var(&name.to_uppercase()));
        Self {
            http: either("http_proxy").or(either("all_proxy")),
            https: either("https_proxy").or(either("all_proxy")),
            bypass: either("no_proxy"),
        }
    }

    fn rules(&self) -> Result<Vec<Proxy>> {
        // reqwest's `*` covers names only, not addresses.
        if self.bypass == Some("*") {
            return Ok(Vec::new());
        }
        let rules = [self.http.map(Proxy::http), self.https.map(Proxy::https)].into_iter().flatten();
        rules
            .map(|rule| Ok(rule?.no_proxy(self.bypass.and_then(NoProxy::from_string))))
            .collect::<reqwest::Result<_>>()
            // The value is left out because it may hold a password.
            .map_err(|_| {
                Code::BadSettings
                    .because("HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a proxy's address")
                    .hint("write it as http://HOST:PORT or socks5h://HOST:PORT")
            })
    }
}
