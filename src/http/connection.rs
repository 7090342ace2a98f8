//! The proxies and the extra certificates that a connection uses.

use reqwest::{Certificate, NoProxy, Proxy};

use crate::model::{Code, Env, Result};

/// What a package manager's settings say about reaching its registries. They take precedence over the proxy variables.
#[derive(Default, PartialEq, Eq)]
pub struct ConnectionSettings {
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
    /// Certificates in PEM, to trust in addition to the usual ones.
    pub roots: String,
}

impl ConnectionSettings {
    pub(super) fn proxies(&self, env: &Env) -> Result<Vec<Proxy>> {
        let exceptions = self.no_proxy.as_deref().or(proxy_variable(env, "no_proxy"));
        // To reqwest, `*` covers every name but no IP address.
        if exceptions == Some("*") {
            return Ok(Vec::new());
        }

        let http = choose_proxy(self.http_proxy.as_deref(), "http_proxy", Proxy::http, env)?;
        let https = choose_proxy(self.https_proxy.as_deref(), "https_proxy", Proxy::https, env)?;
        let proxies = http.into_iter().chain(https);
        Ok(proxies.map(|proxy| proxy.no_proxy(exceptions.and_then(NoProxy::from_string))).collect())
    }

    pub(super) fn certificates(&self) -> Result<Vec<Certificate>> {
        Certificate::from_pem_bundle(self.roots.as_bytes()).map_err(|_| {
            Code::BadSettings
                .because("a certificate in npm's `cafile` or `ca`, or in NODE_EXTRA_CA_CERTS, is not PEM")
                .hint("export it again as PEM, or remove it")
        })
    }
}

/// The proxy for one scheme: the one in `setting`, or else in `variable`, or else in `all_proxy`.
fn choose_proxy(
    setting: Option<&str>,
    variable: &str,
    for_scheme: fn(String) -> reqwest::Result<Proxy>,
    env: &Env,
) -> Result<Option<Proxy>> {
    let Some(address) = setting.or(proxy_variable(env, variable)).or(proxy_variable(env, "all_proxy")) else {
        return Ok(None);
    };
    if let Ok(proxy) = for_scheme(address.to_owned()) {
        return Ok(Some(proxy));
    }

    // The address is left out of the message, because it may hold a password.
    let origin = match setting {
        Some(_) => "the proxy in npm's or uv's settings",
        None => "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY",
    };
    Err(Code::BadSettings
        .because(format!("{origin} is not a proxy's address"))
        .hint("write it as http://HOST:PORT or socks5h://HOST:PORT"))
}

/// Reads a variable in lower case, or else in upper case. reqwest would let an empty one hide the other.
fn proxy_variable<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.var(name).or_else(|| env.var(&name.to_uppercase()))
}
