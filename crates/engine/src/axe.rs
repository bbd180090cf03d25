//! Finding the script of axe-core, which tapline does not carry.

use std::path::Path;

use tapline_model::{Code, Context, Error, Result};

use crate::Identity;

impl Identity {
    /// From the project's packages, or else from beside Lighthouse, which depends on it.
    pub fn axe_script(&self) -> Result<String> {
        let lighthouse = self.find_program("lighthouse", self.settings.lighthouse.as_deref());
        let lighthouse = lighthouse.and_then(|program| dunce::canonicalize(program).ok());
        let folders =
            self.working_directory.ancestors().chain(lighthouse.iter().flat_map(|program| program.ancestors()));
        let script =
            folders.map(|folder| folder.join(Path::new("node_modules/axe-core/axe.min.js"))).find(|it| it.is_file());
        let script = script.ok_or_else(|| {
            Error::new(Code::NotFound, "axe-core was not found")
                .hint("install it in the project: npm install --save-dev axe-core")
        })?;
        std::fs::read_to_string(&script).or_code(Code::Storage, "cannot read axe-core")
    }
}
