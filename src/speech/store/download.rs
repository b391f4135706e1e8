//! Downloads one file of a repository, checks it, and resumes it if it was cut off.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};

use super::checksum::Checksum;
use super::hub::{Hub, Reply};
use super::pinned::Pinned;
use crate::speech::error::{HubFault, ModelError, io_error};

const MAIN: &str = "main";
/// The HTTP status for a range that starts past the end.
const PAST_THE_END: u16 = 416;

struct Download<'a> {
    hub: Hub,
    repository: &'a str,
    pinned: Option<&'static Pinned>,
    name: &'a str,
    folder: &'a Path,
}

/// Downloads the file `name`, and returns it unlinked, so that it vanishes when closed. Until it is whole it has a name
/// in `folder`, so that a later call can resume it. That needs a checksum, to show that both parts are of one file.
pub fn fetch(repository: &str, name: &str, folder: &Path) -> Result<File, ModelError> {
    let download =
        Download { hub: Hub::from_environment()?, repository, pinned: Pinned::find(repository), name, folder };
    tracing::info!("downloading {}", download.description());
    let Some(checksum) = download.checksum()? else {
        tracing::warn!("{} comes with no checksum, so it can be neither verified nor resumed", download.description());
        let file = tempfile::tempfile_in(folder).map_err(io_error(folder))?;
        return download.receive(download.get(0)?, &file).map(|()| file);
    };

    let path = folder.join(format!("{}--{name}.download", repository.replace('/', "--")));
    let file = File::options().read(true).append(true).create(true).open(&path).map_err(io_error(&path))?;
    let kept = file.metadata().map_err(io_error(&path))?.len();
    let reply = download.get(kept)?;
    let is_resumed = reply.is_partial;
    if is_resumed {
        tracing::info!("resuming after {kept} bytes");
    }
    download.receive(reply, &file)?;
    let mut is_intact = checksum.matches(&file).map_err(io_error(&path))?;
    if !is_intact && is_resumed {
        tracing::info!("the part that was kept does not fit the rest, so the download starts again");
        download.receive(download.get(0)?, &file)?;
        is_intact = checksum.matches(&file).map_err(io_error(&path))?;
    }
    fs::remove_file(&path).map_err(io_error(&path))?;
    if is_intact { Ok(file) } else { Err(ModelError::Checksum(download.description())) }
}

impl Download<'_> {
    fn description(&self) -> String {
        format!("{} of {} from {}", self.name, self.repository, self.hub.origin())
    }

    fn failure(&self, cause: HubFault) -> ModelError {
        ModelError::Download { what: self.description(), cause }
    }

    fn checksum(&self) -> Result<Option<Checksum>, ModelError> {
        match self.pinned {
            Some(pinned) => Ok(pinned.checksum(self.name)),
            None => self.hub.checksum(self.repository, MAIN, self.name).map_err(|fault| self.failure(fault)),
        }
    }

    fn get(&self, start: u64) -> Result<Reply, ModelError> {
        let at = |revision| self.hub.get(self.repository, revision, self.name, start);
        let reply = match at(self.pinned.map_or(MAIN, |pinned| pinned.revision)) {
            // A mirror may have only the main branch. The pinned checksum shows whether that is still the same file.
            Err(HubFault::Status(_)) if self.pinned.is_some() => at(MAIN),
            reply => reply,
        };
        match reply {
            Err(HubFault::Status(PAST_THE_END)) if start > 0 => self.get(0),
            reply => reply.map_err(|fault| self.failure(fault)),
        }
    }

    /// Adds a partial reply to the file, or fills it with a whole one, and leaves it ready to be read.
    fn receive(&self, reply: Reply, mut file: &File) -> Result<(), ModelError> {
        let start = if reply.is_partial { file.metadata().map_err(io_error(self.folder))?.len() } else { 0 };
        file.set_len(start).map_err(io_error(self.folder))?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")
            .expect("the template is valid");
        let length = reply.body.content_length().map(|rest| start.saturating_add(rest));
        let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
        let bar = bar.with_style(style).with_message(self.name.to_owned()).with_position(start);
        let (mut body, mut buffer) = (reply.body.into_reader(), vec![0; 1 << 16]);
        let cut_off = |cause| ModelError::CutOff { what: self.description(), received: bar.position(), cause };
        while let count @ 1.. = body.read(&mut buffer).map_err(cut_off)? {
            file.write_all(&buffer[..count]).map_err(io_error(self.folder))?;
            bar.inc(count as u64);
        }
        bar.finish_and_clear();
        file.rewind().map_err(io_error(self.folder))
    }
}
