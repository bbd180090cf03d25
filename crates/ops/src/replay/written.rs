//! The arguments that give a request as a curl command or a `.http` file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_engine::Identity;
use tapline_formats::document;
use tapline_formats::written::{Written, curl, http_file};
use tapline_model::{Error, Result};

#[derive(Deserialize, JsonSchema)]
pub(super) struct WrittenRequest {
    /// Or a curl command. On the command line, `-` is standard input.
    curl: Option<String>,
    /// Or a .http file.
    path: Option<PathBuf>,
    /// Which of the file's requests: its name, or its number from 1.
    name: Option<String>,
    /// Values for the command's `$NAME` or the file's `{{name}}`.
    #[serde(default)]
    variables: BTreeMap<String, String>,
}

impl WrittenRequest {
    pub fn check(&self, has_id: bool) -> Result<()> {
        if [has_id, self.curl.is_some(), self.path.is_some()].into_iter().filter(|given| *given).count() != 1 {
            return Err(Error::invalid("replay needs one of id, curl and path"));
        }
        if (self.name.is_some() && self.path.is_none()) || (has_id && !self.variables.is_empty()) {
            return Err(Error::invalid("name goes with path, and variables with curl or path"));
        }
        Ok(())
    }

    pub fn read(&self, client: &Identity) -> Result<Written> {
        let files = client.files();
        let read = |path: &Path| document::read(&files.readable(path)?);
        let Some(path) = &self.path else {
            let command = self.curl.as_deref().unwrap_or_default();
            return curl::read(command, &self.variables, &|name| read(Path::new(name)))
                .map_err(|error| error.within("curl"));
        };
        let (bytes, folder) = (read(path)?, path.parent().unwrap_or(Path::new("")));
        let request =
            |text: &str| http_file::read(text, self.name.as_deref(), &self.variables, &|name| read(&folder.join(name)));
        document::text(&bytes).and_then(|text| request(&text)).map_err(|error| error.within(path.display()))
    }
}
