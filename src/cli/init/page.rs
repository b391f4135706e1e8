//! The step of `sayso init` that offers the page.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use toml_edit::{DocumentMut, Item, value};

use crate::cli::Failure;
use crate::cli::questions::{ask, confirm, secret};
use crate::settings::{PAGE_PORT, Secret, parse_address};

/// The one folder under /etc/sayso that the service may write. Its unit file names it too.
const EDITABLE: &str = "editable";
const MIN_PASSWORD: usize = 8;

/// Asks whether and where to serve the page. Returns its password, if a new one was given.
pub fn ask_page(settings: &mut DocumentMut, has_password: bool) -> Result<Option<Secret>, Failure> {
    let question = "Serve a page that shows what the unit heard, and lets you teach it names?";
    if !confirm(question, settings.contains_key("page"))? {
        settings.remove("page");
        return Ok(None);
    }
    let old = settings.get("page").and_then(|page| page.get("listen")).and_then(Item::as_str);
    let listen = ask(
        "Its address; 0.0.0.0 serves your whole network, and 127.0.0.1 only this machine",
        old.unwrap_or(&format!("0.0.0.0:{PAGE_PORT}")),
        |answer| {
            let address = parse_address(answer).or_else(|| parse_address(&format!("{answer}:{PAGE_PORT}")));
            address.ok_or_else(|| format!("Give an IP address and a port, such as 0.0.0.0:{PAGE_PORT}."))
        },
    )?;
    let password = loop {
        match secret(if has_password { "Its password [unchanged]" } else { "A password for it" })? {
            given if given.0.is_empty() && has_password => break None,
            given if given.0.trim().chars().count() >= MIN_PASSWORD => break Some(given),
            _ => eprintln!("  Give at least {MIN_PASSWORD} characters."),
        }
    };
    settings.entry("page").or_insert(toml_edit::table())["listen"] = value(listen.to_string());
    let host = gethostname::gethostname().to_string_lossy().into_owned();
    let place =
        if listen.ip().is_unspecified() { format!("{host}.local:{}", listen.port()) } else { listen.to_string() };
    eprintln!("Once the unit runs, the page is at http://{place}");
    Ok(password)
}

/// Moves the keyword file from the package's `folder` to one that the service may write, and leaves a link to it.
/// The settings stay out of the service's reach, since they name programs that root may run.
pub fn make_editable(folder: &Path, keyword_file: &Path) -> io::Result<()> {
    let name = keyword_file.strip_prefix(folder).ok().filter(|name| name.iter().count() == 1);
    let Some(name) = name.filter(|_| !keyword_file.is_symlink()) else { return Ok(()) };
    let (editable, link) = (folder.join(EDITABLE), keyword_file.with_extension("link"));
    std::fs::create_dir_all(&editable)?;
    std::fs::set_permissions(&editable, Permissions::from_mode(0o2775))?;
    let copy = tempfile::NamedTempFile::new_in(&editable)?;
    std::fs::copy(keyword_file, &copy)?;
    copy.as_file().sync_all()?;
    copy.persist(editable.join(name))?;
    symlink(Path::new(EDITABLE).join(name), &link)?;
    std::fs::rename(link, keyword_file)?;
    eprintln!("So that the page can teach, the keyword file has moved to {}.", editable.display());
    Ok(())
}
