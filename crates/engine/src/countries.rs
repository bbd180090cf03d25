//! Which country a server is in, by a MaxMind database that the user named.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use maxminddb::{PathElement, Reader};
use tapline_model::{Code, Context, Error, Exchange, Result};

pub struct Countries {
    reader: Reader<Vec<u8>>,
    file: (PathBuf, Option<SystemTime>),
}

impl Countries {
    /// Gives `last` again if it is this file, unchanged: a database has tens of megabytes, and a wait asks many times.
    pub(crate) async fn open(path: PathBuf, last: Option<Arc<Self>>) -> Result<Arc<Self>> {
        let read = move || {
            let wrong = |why: String| {
                Error::new(Code::InvalidSettings, format!("mmdb {} cannot be used: {why}", path.display()))
                    .hint("name a database of countries or cities in MaxMind's format")
            };
            let found = path.metadata().ok().filter(|found| found.is_file());
            let file = (path.clone(), found.ok_or_else(|| wrong("there is no such file".into()))?.modified().ok());
            if let Some(last) = last.filter(|last| last.file == file) {
                return Ok(last);
            }
            let reader = Reader::open_readfile(&path).map_err(|error| wrong(error.to_string()))?;
            Ok(Arc::new(Self { reader, file }))
        };
        tokio::task::spawn_blocking(read).await.or_code(Code::Internal, "reading mmdb")?
    }

    /// Its code of two letters.
    pub fn of(&self, exchange: &Exchange) -> Option<String> {
        let found = self.reader.lookup(exchange.server_ip()?).ok()?;
        // As MaxMind and DB-IP lay it out, and as IPinfo does.
        let layouts: [&[_]; 2] =
            [&[PathElement::Key("country"), PathElement::Key("iso_code")], &[PathElement::Key("country_code")]];
        layouts.into_iter().find_map(|path| found.decode_path(path).ok()?)
    }
}
