use reqwest::{Certificate, NoProxy, Proxy};

use crate::model::{Code, Env, Result};

/// What a package manager's settings say about reaching its registries. It goes before the proxy
/// variables, and adds to the trusted certificates.
#[derive(Default, PartialEq, Eq)]
pub struct ConnectionSettings {
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
    /// In PEM.
    pub roots: String,
}

impl ConnectionSettings {
    pub(super) fn proxies(&self, env: &Env) -> Result<Vec<Proxy>> {
        // An empty variable does not hide its other spelling, as it would in reqwest.
        let variable = |name: &str| env.var(name).or_else(|| env.var(&name.to_uppercase()));
        let bypass = self.no_proxy.as_deref().or(variable("no_proxy"));
        // reqwest's `*` covers names only, not addresses.
        if bypass == Some("*") {
            return Ok(Vec::new());
        }
        let rule = |set: &Option<String>, name, proxy: fn(String) -> reqwest::Result<Proxy>| {
            let address = set.as_deref().or(variable(name)).or(variable("all_proxy"))?;
            let origin = match set {
                Some(_) => "the proxy in npm's or uv's settings",
                None => "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY",
            };
            // The value is left out because it may hold a password.
            let invalid = |_| {
                Code::BadSettings
                    .because(format!("{origin} is not a proxy's address"))
                    .hint("write it as http://HOST:PORT or socks5h://HOST:PORT")
            };
            Some(
                proxy(address.to_owned()).map(|it| it.no_proxy(bypass.and_then(NoProxy::from_string))).map_err(invalid),
            )
        };
        let rules =
            [rule(&self.http_proxy, "http_proxy", Proxy::http), rule(&self.https_proxy, "https_proxy", Proxy::https)];
        rules.into_iter().flatten().collect()
    }

    pub(super) fn certificates(&self) -> Result<Vec<Certificate>> {
        Certificate::from_pem_bundle(self.roots.as_bytes()).map_err(|_| {
            Code::BadSettings
                .because("a certificate in npm's `cafile` or `ca`, or in NODE_EXTRA_CA_CERTS, is not PEM")
                .hint("export it again as PEM, or remove it")
        })
    }
}
