//! The variables that put a client's programs behind a proxy, and the files that they name.

use std::io::Write;
use std::path::{Path, PathBuf};

use tapline_model::{Code, Context, Result};
use tapline_net::Bundle;
use tapline_process::environment::{TrustFiles, Variables};
use tapline_process::unpack_preloads;

use crate::{Home, Identity, fingerprint};

impl Identity {
    pub fn proxy_variables(&self, home: &Home, url: &str) -> Result<Variables> {
        let (folder, authority) = (home.folder("trust")?, home.authority()?.1);
        let bundle = Bundle::new(self.extra_authorities().iter().chain([&authority]).map(PathBuf::as_path))?;
        let (pem, extra) = (bundle.pem(), bundle.extra_pem());
        let mark = fingerprint(&pem);
        let trust = TrustFiles {
            authority,
            extra: keep(&folder, &format!("{}-extra.pem", fingerprint(&extra)), || extra.into_bytes())?,
            roots: keep(&folder, &format!("{mark}-roots.pem"), || pem.into_bytes())?,
            key_store: keep(&folder, &format!("{mark}-roots.jks"), || bundle.java_key_store())?,
        };
        let unpack =
            || unpack_preloads(&folder).or_code(Code::Storage, format_args!("cannot write in {}", folder.display()));
        let preloads = (!self.settings.no_preload).then(unpack).transpose()?;
        Ok(Variables::for_proxy(url, &trust, preloads.as_deref(), &self.variables))
    }
}

/// The name is made from the content, so that a running program's file never changes under it.
fn keep(folder: &Path, name: &str, content: impl FnOnce() -> Vec<u8>) -> Result<PathBuf> {
    let path = folder.join(name);
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&content())?;
        std::io::Result::Ok(file.persist(&path).map(drop)?)
    };
    if !path.exists() {
        write().or_code(Code::Storage, format_args!("cannot write {}", path.display()))?;
    }
    Ok(path)
}
