//! A request to a JSON API that takes a bearer token.

use std::time::Duration;

use serde_json::Value;
use ureq::tls::RootCerts;

use super::tls;

/// Gets `url`, or posts `body` to it, and returns the answer's status and text.
///
/// The token goes to that host alone: through no proxy, and after no redirect.
pub fn request(
    url: &str,
    token: &str,
    body: Option<&Value>,
    roots: RootCerts,
    timeout: Duration,
) -> Result<(u16, String), ureq::Error> {
    let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    let agent = config.timeout_global(Some(timeout)).tls_config(tls::for_http(roots)).build().new_agent();
    let bearer = format!("Bearer {token}");
    let mut response = match body {
        Some(body) => {
            agent.post(url).header("Authorization", bearer).content_type("application/json").send(body.to_string())
        }
        None => agent.get(url).header("Authorization", bearer).call(),
    }?;
    Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
}
