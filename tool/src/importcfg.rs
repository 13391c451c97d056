//! `-importcfg` files, which say where each package's archive is.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::{Context, ToolError};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImportCfg {
    /// `packagefile path=file`, with files made absolute.
    pub package_files: FxHashMap<String, PathBuf>,
    /// `importmap written=real`.
    pub import_map: FxHashMap<String, String>,
    /// `modinfo "..."`: the value of `runtime.modinfo`.
    pub modinfo: Option<Vec<u8>>,
}

impl ImportCfg {
    /// Reads the file that the command line calls `name`.
    pub fn read(name: &str, context: &Context) -> Result<Self, ToolError> {
        Self::parse(&context.read(name)?, context.dir())
            .map_err(|(line, problem)| ToolError::failed(format!("{name}:{line}: {problem}")))
    }

    /// Parses `text`, taking relative files from `dir`. An error comes with its line number.
    pub fn parse(text: &[u8], dir: &Path) -> Result<Self, (usize, LineError)> {
        let mut config = Self::default();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        for (index, line) in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).enumerate() {
            if !line.is_empty() && !line.starts_with(b"#") {
                config.add_line(line, dir).map_err(|problem| (index + 1, problem))?;
            }
        }
        Ok(config)
    }

    /// The package that `import "path"` means.
    pub fn resolve<'a>(&'a self, path: &'a str) -> &'a str {
        self.import_map.get(path).map_or(path, String::as_str)
    }

    fn add_line(&mut self, line: &[u8], dir: &Path) -> Result<(), LineError> {
        let line = &*crate::bytes::escape(line);
        let (verb, rest) =
            line.split_once(' ').map_or((line, ""), |(verb, rest)| (verb, rest.trim_ascii()));
        let pair = |syntax| {
            let pair =
                rest.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty());
            pair.ok_or_else(|| LineError::NoPair { verb: verb.into(), syntax })
        };
        match verb {
            "packagefile" => {
                let (path, file) = pair("path=filename")?;
                self.package_files.insert(path.into(), dir.join(file));
            }
            "importmap" => {
                let (written, real) = pair("old=new")?;
                self.import_map.insert(written.into(), real.into());
            }
            "modinfo" => {
                let info = tuco_text::unquote(rest).ok_or(LineError::ModinfoQuoting)?;
                self.modinfo = Some(info.into_owned());
            }
            "packageshlib" => return Err(LineError::SharedLibrary),
            _ => return Err(LineError::UnknownDirective(verb.into())),
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("invalid {verb}: syntax is \"{verb} {syntax}\"")]
    NoPair { verb: String, syntax: &'static str },
    #[error("invalid modinfo: bad quoting")]
    ModinfoQuoting,
    #[error("shared libraries (packageshlib) are not supported")]
    SharedLibrary,
    #[error("unknown directive {0:?}")]
    UnknownDirective(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_directive() {
        let text =
            b"# c\r\npackagefile a/b=my dir/b=.a\r\n\nimportmap x=vendor/x\nmodinfo \"\\xff\\n\"\n";
        let config = ImportCfg::parse(text, Path::new("/w")).unwrap();
        assert_eq!(config.package_files["a/b"], Path::new("/w/my dir/b=.a"));
        assert_eq!((config.resolve("x"), config.resolve("y")), ("vendor/x", "y"));
        assert_eq!(config.modinfo.unwrap(), b"\xff\n");
    }

    #[test]
    fn no_change_to_a_byte_causes_a_panic() {
        let intact = b"# c\npackagefile a=b.a\nimportmap x=y\nmodinfo \"\\x30\\u00e9\\101\\n\"\n";
        let damaged = (0..intact.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte)));
        let refused = damaged.filter(|&(at, byte)| {
            let text = [&intact[..at], &[byte], &intact[at + 1..]].concat();
            ImportCfg::parse(&text[..=at], Path::new("/")).is_err()
                & ImportCfg::parse(&text, Path::new("/")).is_err()
        });
        assert!(refused.count() > 0 && ImportCfg::parse(intact, Path::new("/")).is_ok());
    }

    #[test]
    fn names_the_bad_line() {
        let (line, error) = ImportCfg::parse(b"\npackagefile a=\n", Path::new("/")).unwrap_err();
        assert_eq!(
            (line, error.to_string()),
            (2, "invalid packagefile: syntax is \"packagefile path=filename\"".into())
        );
    }
}
