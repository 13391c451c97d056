//! The `pack` command line.

use std::path::{Component, Path};

use tuco_tool::{Context, Tool, ToolError, ToolResult};

use crate::{ArchiveWriter, Member, OBJECT_MEMBER, PKGDEF_MEMBER, members};

const TOOL: Tool = Tool {
    name: "pack",
    about: "Creates and inspects the archives that hold Go packages. The operation is one letter, plus v for detail:

  c  create the archive from the named files
  r  append the named files, creating the archive if needed
  t  list members
  p  print members
  x  extract members

With no names, t, p and x take every member.",
    usage: "c|r|t|p|x[v] file.a [name...]",
};

/// Runs `pack` with `args`, which exclude the program's name.
pub fn run(args: &[String], context: &Context) -> ToolResult {
    let Some(line) = TOOL.parse::<()>(args, context)? else { return Ok(()) };
    let operands: Vec<_> = line.operands.iter().map(String::as_str).collect();
    let [operation, archive, names @ ..] = &operands[..] else {
        return Err(TOOL.usage_error("not enough arguments"));
    };
    let letter = operation.replacen('v', "", 1);
    let job = Job { archive, names, verbose: letter.len() < operation.len(), context };
    match letter.as_str() {
        "c" | "grc" => job.create(),
        "r" => job.append(),
        "t" => job.for_each_member(Job::list),
        "p" => job.for_each_member(Job::print),
        "x" => job.for_each_member(Job::extract),
        _ => Err(TOOL.usage_error(format!("invalid operation {operation:?}"))),
    }
}

struct Job<'a> {
    archive: &'a str,
    names: &'a [&'a str],
    verbose: bool,
    context: &'a Context,
}

impl Job<'_> {
    /// The new archive takes the export data of the first compiled package among the files.
    fn create(&self) -> ToolResult {
        self.existing_archive()?;
        let files = self.read_files()?;
        let mut writer = ArchiveWriter::default();
        let pkgdef = |(name, bytes)| Some((name, compiler_member(bytes, PKGDEF_MEMBER)?));
        if let Some((name, pkgdef)) =
            self.names.iter().zip(files.iter().map(Vec::as_slice)).find_map(pkgdef)
        {
            self.announce(&format!("{PKGDEF_MEMBER} # {name}"));
            writer.add(PKGDEF_MEMBER, pkgdef);
        }
        self.add_files(writer, &files)
    }

    fn append(&self) -> ToolResult {
        self.add_files(self.existing_archive()?, &self.read_files()?)
    }

    /// Refuses a file that is not an archive, so that a slip in the arguments destroys nothing.
    fn existing_archive(&self) -> Result<ArchiveWriter, ToolError> {
        let bytes = if self.context.path(self.archive).exists() {
            self.context.read(self.archive)?
        } else {
            Vec::new()
        };
        if bytes.is_empty() {
            return Ok(ArchiveWriter::default());
        }
        ArchiveWriter::extending(bytes).map_err(|error| ToolError::file(self.archive, error))
    }

    fn read_files(&self) -> Result<Vec<Vec<u8>>, ToolError> {
        if self.names.is_empty() {
            return Err(TOOL.usage_error("no files to add"));
        }
        self.names.iter().map(|name| self.context.read(name)).collect()
    }

    fn add_files(&self, mut writer: ArchiveWriter, files: &[Vec<u8>]) -> ToolResult {
        for (name, bytes) in self.names.iter().zip(files) {
            self.announce(name);
            let base = name.rsplit('/').next().unwrap_or(name);
            match compiler_member(bytes, OBJECT_MEMBER) {
                Some(object) => writer.add(base, object),
                None if compiler_member(bytes, PKGDEF_MEMBER).is_some() => {}
                None => writer.add(base, bytes),
            }
        }
        self.context.write(self.archive, &writer.finish())
    }

    fn for_each_member(&self, action: fn(&Self, &Member<'_>) -> ToolResult) -> ToolResult {
        let bytes = self.context.read(self.archive)?;
        let members = members(&bytes).map_err(|error| ToolError::file(self.archive, error))?;
        if let Some(name) =
            self.names.iter().find(|&&name| members.iter().all(|member| member.name != name))
        {
            return Err(ToolError::file(self.archive, format!("file {name:?} not in archive")));
        }
        let mut chosen = members
            .iter()
            .filter(|member| self.names.is_empty() || self.names.contains(&member.name));
        chosen.try_for_each(|member| action(self, member))
    }

    fn list(&self, member: &Member<'_>) -> ToolResult {
        if self.verbose {
            let bits = "rwxrwxrwx"
                .char_indices()
                .map(|(at, c)| if member.mode & (0o400 >> at) != 0 { c } else { '-' });
            self.context.stdout.write(format!(
                "-{} {:12} ",
                bits.collect::<String>(),
                member.data.len()
            ));
        }
        self.context.stdout.write(format!("{}\n", member.name));
        Ok(())
    }

    fn print(&self, member: &Member<'_>) -> ToolResult {
        self.announce(member.name);
        self.context.stdout.write(member.data);
        Ok(())
    }

    fn extract(&self, member: &Member<'_>) -> ToolResult {
        let is_plain_name =
            matches!(Path::new(member.name).components().next(), Some(Component::Normal(_)));
        if !is_plain_name || member.name.contains('/') {
            return Err(ToolError::file(
                self.archive,
                format!("invalid member name {:?}", member.name),
            ));
        }
        self.announce(member.name);
        self.context.write(member.name, member.data)
    }

    fn announce(&self, line: &str) {
        if self.verbose {
            self.context.stdout.write(format!("{line}\n"));
        }
    }
}

/// The member `name` of `file`, if the file is an archive as a compiler writes it.
fn compiler_member<'a>(file: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let members = members(file).ok()?;
    let is_compiled =
        members.iter().all(|member| [PKGDEF_MEMBER, OBJECT_MEMBER].contains(&member.name));
    members.iter().find(|member| is_compiled && member.name == name).map(|member| member.data)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(line: &str, context: &Context) -> String {
        match run(&line.split(' ').map(String::from).collect::<Vec<_>>(), context) {
            Ok(()) => String::from_utf8(context.stdout.take()).unwrap(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn creates_appends_and_extracts() {
        let dir = tempfile::tempdir().unwrap();
        let context = Context::new(dir.path());
        context.write("go.o", &crate::package_archive(b"export", b"code")).unwrap();
        context.write("asm.o", b"assembled").unwrap();
        assert_eq!(pack("cv p.a go.o", &context), "__.PKGDEF # go.o\ngo.o\n");
        assert_eq!(pack("r p.a ./asm.o", &context), "");
        assert_eq!(pack("t p.a", &context), "__.PKGDEF\ngo.o\nasm.o\n");
        assert_eq!(pack("p p.a asm.o go.o", &context), "codeassembled");
        assert_eq!(pack("xv p.a __.PKGDEF", &context), "__.PKGDEF\n");
        assert_eq!(context.read("__.PKGDEF").unwrap(), b"export");
    }

    #[test]
    fn refuses_to_destroy_or_escape() {
        let dir = tempfile::tempdir().unwrap();
        let context = Context::new(dir.path());
        context.write("main.go", b"package main").unwrap();
        assert_eq!(pack("c main.go main.go", &context), "main.go: not an archive");
        let mut writer = ArchiveWriter::default();
        writer.add("sub/file", b"");
        context.write("p.a", &writer.finish()).unwrap();
        assert_eq!(pack("x p.a", &context), "p.a: invalid member name \"sub/file\"");
        assert_eq!(pack("t p.a b.o", &context), "p.a: file \"b.o\" not in archive");
    }
}
