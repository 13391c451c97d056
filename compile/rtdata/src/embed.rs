//! Gives `//go:embed` variables their values.

use std::collections::{BTreeMap, HashMap};
use std::io;

use serde_json::Value;
use tuco_base::{Diagnostic, Pos};
use tuco_ir::Embed;
use tuco_obj::{Abi, Definition, Sym, SymKind};
use tuco_platform::layout::WORD;
use tuco_types::{Basic, TypeId, TypeKind};
use xxhash_rust::xxh3::xxh3_128;

use crate::Catalog;
use crate::image::Image;

/// The size of `embed.file`: a name, the contents and a 16-byte hash.
const FILE_SIZE: u64 = 48;

/// What the build system found for the patterns of one package.
#[derive(Clone, Debug, Default)]
pub struct EmbedConfig {
    /// The names of the files that each pattern matches.
    pub patterns: HashMap<String, Vec<String>>,
    /// The path of each of those files.
    pub files: HashMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
pub enum EmbedConfigError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("invalid embedcfg: missing {0}")]
    Missing(&'static str),
}

impl EmbedConfig {
    /// Reads the file that `-embedcfg` names.
    pub fn parse(json: &[u8]) -> Result<Self, EmbedConfigError> {
        let mut top: HashMap<String, Value> = serde_json::from_slice(json)?;
        let mut take = |key| {
            top.remove(key).filter(|value| !value.is_null()).ok_or(EmbedConfigError::Missing(key))
        };
        Ok(Self {
            patterns: serde_json::from_value(take("Patterns")?)?,
            files: serde_json::from_value(take("Files")?)?,
        })
    }
}

/// Reads the file at a path of the configuration.
type ReadFile<'a> = &'a dyn Fn(&str) -> io::Result<Vec<u8>>;

/// The name and path of each file, by directory and then base name, which is how `embed.FS`
/// searches them. A directory has no path.
type Listing<'a> = BTreeMap<(&'a str, &'a str), (&'a str, Option<&'a str>)>;

impl Catalog<'_> {
    /// Sets the initial value of one variable, before it is collected.
    pub fn embed(
        &self,
        embed: &Embed,
        config: Option<&EmbedConfig>,
        read: ReadFile<'_>,
    ) -> Result<(), Diagnostic> {
        let types = self.types;
        let (pos, ty) = (types.object(embed.variable).pos, types.type_of(embed.variable));
        let config = config.ok_or_else(|| {
            let pos = embed.patterns.first().map_or(pos, |&(_, pos)| pos);
            Diagnostic::new(
                pos,
                "invalid go:embed: build system did not supply embed configuration",
            )
        })?;
        let is_string = types.basic(ty) == Some(Basic::String);
        let is_bytes = matches!(*types.underlying_kind(ty), TypeKind::Slice(elem) if types.basic(elem) == Some(Basic::Uint8));
        if !is_string && !is_bytes && &*self.link_name(ty) != "embed.FS" {
            return Err(Diagnostic::new(
                pos,
                format!("go:embed cannot apply to var of type {}", types.display(ty)),
            ));
        }
        let listing = list(embed, config)?;
        let suffix = format!("{}.files", types.object_name(embed.variable));
        let mut image = Image::default();
        if is_string || is_bytes {
            let mut files = listing.values().filter_map(|&(name, path)| Some((name, path?)));
            let (Some((name, path)), None) = (files.next(), files.next()) else {
                let message =
                    format!("invalid go:embed: multiple files for type {}", types.display(ty));
                return Err(Diagnostic::new(pos, message));
            };
            let data = contents(read, name, path, pos)?;
            let len = data.len() as u64;
            if is_string {
                image.put_string(0, &data, self.symbols);
            } else {
                let array = types.array(len, TypeId::BYTE);
                image.put_slice(
                    0,
                    self.unnamed_variable(&suffix, array, Image { data, relocs: Vec::new() }),
                    0,
                    len,
                );
            }
        } else {
            image.put_address(0, self.file_table(&suffix, &listing, read, pos)?, 0);
        }
        self.images.lock().insert(embed.variable, image);
        Ok(())
    }

    /// A slice of `embed.file`, followed by its elements.
    fn file_table(
        &self,
        suffix: &str,
        listing: &Listing<'_>,
        read: ReadFile<'_>,
        pos: Pos,
    ) -> Result<Sym, Diagnostic> {
        let mut name = String::new();
        self.write_prefix(&mut name, self.program.package);
        let sym = self.symbols.file_local(&(name + suffix), Abi::Abi0);
        let mut table = Image::default();
        let mut at = 3 * WORD;
        table.put_slice(0, sym, at, listing.len() as u64);
        for &(name, path) in listing.values() {
            if let Some(path) = path {
                let data = contents(read, name, path, pos)?;
                table.put_string(at, name.as_bytes(), self.symbols);
                table.put_string(at + 2 * WORD, &data, self.symbols);
                table.put_bytes(at + 4 * WORD, &xxh3_128(&data).to_le_bytes());
            } else {
                table.put_string(at, format!("{name}/").as_bytes(), self.symbols);
            }
            at += FILE_SIZE;
        }
        let data = Definition::with_data(sym, SymKind::Rodata, table.data);
        Ok(self.owe_definition(Definition {
            size: at,
            align: WORD as u32,
            relocs: table.relocs,
            ..data
        }))
    }
}

fn contents(read: ReadFile<'_>, name: &str, path: &str, pos: Pos) -> Result<Vec<u8>, Diagnostic> {
    read(path).map_err(|error| Diagnostic::new(pos, format!("embed {name}: {error}")))
}

fn list<'a>(embed: &Embed, config: &'a EmbedConfig) -> Result<Listing<'a>, Diagnostic> {
    let split = |name: &'a str| name.rsplit_once('/').unwrap_or((".", name));
    let mut listing = Listing::new();
    for (pattern, pos) in &embed.patterns {
        let unmapped = |what, name| {
            Diagnostic::new(
                *pos,
                format!("invalid go:embed: build system did not map {what}: {name}"),
            )
        };
        for name in config.patterns.get(pattern).ok_or_else(|| unmapped("pattern", pattern))? {
            let path = config.files.get(name).ok_or_else(|| unmapped("file", name))?;
            listing.insert(split(name), (name, Some(path)));
            for (slash, _) in name.match_indices('/') {
                listing.insert(split(&name[..slash]), (&name[..slash], None));
            }
        }
    }
    Ok(listing)
}
