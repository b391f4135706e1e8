//! Fetches one file from Hugging Face, or from the mirror that `HF_ENDPOINT` names.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use ureq::tls::RootCerts;

use super::{ModelError, io_error};

/// Returns a nameless file in `folder`, which vanishes when closed: a killed download leaves nothing behind.
pub fn fetch(repository: &str, name: &str, folder: &Path) -> Result<File, ModelError> {
    let endpoint = std::env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
    let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    let url = format!("{endpoint}/{repository}/resolve/main/{name}");
    let agent = ureq::Agent::config_builder()
        .tls_config(crate::tls::for_http(RootCerts::PlatformVerifier))
        .timeout_connect(Some(Duration::from_secs(20)))
        // A mirror may have to fetch the whole file before it answers.
        .timeout_recv_response(Some(Duration::from_secs(300)))
        // The largest model on a slow line. Without a limit, a download that stalls would hang for ever.
        .timeout_recv_body(Some(Duration::from_secs(3600)))
        .build()
        .new_agent();
    tracing::info!("downloading {url}");
    let response =
        agent.get(&url).call().map_err(|error| ModelError::Download { url: url.clone(), cause: error.to_string() })?;

    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}").expect("the template is valid");
    let bar = response.body().content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(style).with_message(name.to_owned());
    let mut file = tempfile::tempfile_in(folder).map_err(io_error(folder))?;
    let mut body = response.into_body().into_reader();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match body.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => {
                file.write_all(&buffer[..count]).map_err(io_error(folder))?;
                bar.inc(count as u64);
            }
            Err(cause) => return Err(ModelError::CutOff { url, received: bar.position(), cause }),
        }
    }
    bar.finish_and_clear();
    file.rewind().map_err(io_error(folder))?;
    Ok(file)
}
