//! The types of a call's messages, from `.proto` files or descriptor sets.

use std::path::{Path, PathBuf};

use prost_reflect::{DescriptorPool, MethodDescriptor};
use protox::Compiler;
use protox::file::{ChainFileResolver, File, FileResolver, GoogleFileResolver};
use tapline_model::text::inline;
use tapline_model::{Error, Result};

/// The parser recurses, and a daemon cannot recover from running out of stack.
const DEEPEST: i32 = 64;

/// Each file has a pool of its own, so that two may define the same names.
#[derive(Default)]
pub struct Schema(Vec<DescriptorPool>);

/// Looks for an import beside the file, then in each folder above, since imports are written from the tree's root.
struct Imports<R> {
    file: PathBuf,
    read: R,
}

impl Schema {
    /// A name that does not end in `.proto` is a descriptor set. `read` gives this file and those that it imports.
    pub fn add(&mut self, path: &Path, read: impl Fn(&Path) -> Result<Vec<u8>> + 'static) -> Result<()> {
        let bytes = read(path)?;
        let wrong =
            |what: &str, why: String| Error::invalid(format!("{} {what}: {}", path.display(), inline(&why, 300)));
        let pool = match path.file_name().filter(|_| path.extension().is_some_and(|ending| ending == "proto")) {
            Some(name) => {
                let mut files = ChainFileResolver::new();
                files.add(GoogleFileResolver::new());
                files.add(Imports { file: path.to_owned(), read });
                let mut compiler = Compiler::with_file_resolver(files);
                // Its debug form has the line and the column.
                compiler.open_file(name).map_err(|error| wrong("does not compile", format!("{error:?}")))?;
                compiler.descriptor_pool()
            }
            None => DescriptorPool::decode(&bytes[..]).map_err(|error| {
                wrong("is not a whole descriptor set", error.to_string())
                    .hint("name a .proto file, or what protoc --include_imports --descriptor_set_out wrote")
            })?,
        };
        self.0.push(pool);
        Ok(())
    }

    /// For a path that ends in `/package.Service/Method`.
    pub(super) fn method(&self, path: &str) -> Option<MethodDescriptor> {
        let mut segments = path.rsplit('/');
        let (method, service) = (segments.next()?, segments.next()?);
        let mut services = self.0.iter().filter_map(|pool| pool.get_service_by_name(service));
        services.find_map(|service| service.methods().find(|known| known.name() == method))
    }
}

impl<R: Fn(&Path) -> Result<Vec<u8>>> FileResolver for Imports<R> {
    fn open_file(&self, name: &str) -> std::result::Result<File, protox::Error> {
        let found = self.file.ancestors().skip(1).find_map(|folder| (self.read)(&folder.join(name)).ok());
        let bytes = found.ok_or_else(|| protox::Error::file_not_found(name))?;
        let mut depths = bytes.iter().scan(0, |depth, byte| {
            *depth = (*depth + i32::from(*byte == b'{') - i32::from(*byte == b'}')).max(0);
            Some(*depth)
        });
        if depths.any(|depth| depth > DEEPEST) {
            return Err(protox::Error::new(format!("{name} nests more than {DEEPEST} deep")));
        }
        File::from_source(name, &String::from_utf8_lossy(&bytes))
    }
}
