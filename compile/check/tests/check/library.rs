//! Checks packages from source into one store, importing the standard library as it is needed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tuco_base::Name;
use tuco_check::{Checked, Config, check_package};
use tuco_platform::Release;
use tuco_syntax::{Diagnostic, File, FileId, Options, SourceName};
use tuco_types::{Loader, ObjectId, PackageId, Types};

pub static GOROOT: LazyLock<PathBuf> = LazyLock::new(|| tuco_tool::goroot::find().unwrap());
static RELEASE: LazyLock<&Release> = LazyLock::new(tuco_testkit::release);

/// A Go tree with a `bin/go` and the generated sources. `tuco dist` makes one of a source archive.
static FULL_TREE: LazyLock<PathBuf> = LazyLock::new(|| {
    if GOROOT.join("bin/go").exists() {
        return GOROOT.clone();
    }
    let tree = Path::new(env!("CARGO_TARGET_TMPDIR")).join("check-go");
    _ = std::fs::remove_dir_all(&tree);
    assert!(
        Command::new(tuco_testkit::binary("tuco"))
            .arg("dist")
            .arg(&tree)
            .status()
            .unwrap()
            .success()
    );
    tree
});

/// One package as `go list` describes it.
pub struct Listed {
    pub path: String,
    files: Vec<PathBuf>,
    /// Import paths that mean a vendored package.
    vendored: FxHashMap<String, String>,
}

/// The packages that match, after those that they depend on.
pub fn list(patterns: &[&str]) -> Vec<Listed> {
    const FORMAT: &str = "{{.ImportPath}}\t{{.Dir}}\t{{join .GoFiles \" \"}}\t{{range $k, $v := .ImportMap}}{{$k}}={{$v}} {{end}}";
    let mut go = Command::new(FULL_TREE.join("bin/go"));
    go.env("GOROOT", &*FULL_TREE).env("TUCORUNTIME", "go");
    go.args(["list", "-deps", "-pgo=off", "-f", FORMAT])
        .args(patterns)
        .current_dir(FULL_TREE.join("src"));
    let output = go
        .env("CGO_ENABLED", "0")
        .env("GOTOOLCHAIN", "local")
        .env("GOPROXY", "off")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let parse = |line: &str| {
        let [path, dir, files, vendored] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("bad line {line}")
        };
        let pairs = vendored.split(' ').filter_map(|pair| pair.split_once('='));
        Listed {
            path: path.into(),
            files: files.split_whitespace().map(|file| Path::new(dir).join(file)).collect(),
            vendored: pairs.map(|(from, to)| (from.into(), to.into())).collect(),
        }
    };
    let packages = String::from_utf8(output.stdout).unwrap().lines().map(parse).collect::<Vec<_>>();
    packages
        .into_iter()
        .filter(|package| package.path != "unsafe" && !package.files.is_empty())
        .collect()
}

static STANDARD: LazyLock<Vec<Listed>> = LazyLock::new(|| list(&["std"]));

/// The top-level names of each package that has been checked. Its objects are in the store already.
#[derive(Default)]
struct Members(Mutex<FxHashMap<PackageId, Vec<Name>>>);

impl Loader for Members {
    fn lookup(&self, _: &Types, _: PackageId, _: Name) -> Option<ObjectId> {
        None
    }

    fn define(&self, _: &Types, _: ObjectId) {}

    fn names(&self, _: &Types, package: PackageId) -> Vec<Name> {
        self.0.lock().unwrap()[&package].clone()
    }
}

pub struct Library {
    pub types: Types,
    members: Arc<Members>,
}

pub struct Outcome {
    pub files: Vec<File>,
    pub checked: Checked,
    /// Those of the parser and then those of the checker.
    pub errors: Vec<Diagnostic>,
    pub checking_time: Duration,
}

impl Library {
    pub fn new() -> Self {
        let (types, members) = (Types::new(), Arc::new(Members::default()));
        types.set_loader(members.clone());
        Self { types, members }
    }

    /// Checks sources, given as names and texts, as the package `path`.
    pub fn check(
        &self,
        path: &str,
        sources: Vec<(String, Vec<u8>)>,
        go_version: Option<u32>,
    ) -> Outcome {
        self.check_with(path, sources, go_version, &FxHashMap::default())
    }

    pub fn check_listed(&self, package: &Listed) -> Outcome {
        let read = |file: &PathBuf| (file.display().to_string(), std::fs::read(file).unwrap());
        self.check_with(
            &package.path,
            package.files.iter().map(read).collect(),
            None,
            &package.vendored,
        )
    }

    fn check_with(
        &self,
        path: &str,
        sources: Vec<(String, Vec<u8>)>,
        go_version: Option<u32>,
        vendored: &FxHashMap<String, String>,
    ) -> Outcome {
        let (types, mut files, mut errors) = (&self.types, Vec::new(), Vec::new());
        for (name, text) in sources {
            let name = types.names.intern(&name);
            let name = SourceName { display: name, recorded: name };
            let (file, found) = tuco_syntax::parse(
                FileId::new(files.len()),
                name,
                text,
                &types.names,
                Options::new(*RELEASE),
            );
            files.push(file);
            errors.extend(found);
        }
        let import = |path: &str| self.import(vendored.get(path).map_or(path, |path| path));
        let (package, start) = (types.package_at(types.names.intern(path)), Instant::now());
        let checked = check_package(
            types,
            &files,
            &Config { package, release: *RELEASE, go_version, import: &import },
        );
        let checking_time = start.elapsed();
        let objects = checked.decls.iter().flat_map(|decl| &decl.objects);
        let top_level = objects
            .filter(|&&object| types.lookup(package, types.object(object).name) == Some(object));
        let names = top_level.map(|&object| types.object(object).name).collect();
        self.members.0.lock().unwrap().insert(package, names);
        errors.extend(checked.diagnostics.iter().cloned());
        Outcome { files, checked, errors, checking_time }
    }

    fn import(&self, path: &str) -> Result<PackageId, String> {
        let package = self.types.package_at(self.types.names.intern(path));
        if !self.members.0.lock().unwrap().contains_key(&package) {
            let listed = STANDARD
                .iter()
                .find(|listed| listed.path == path)
                .ok_or("not in the standard library")?;
            assert_eq!(self.check_listed(listed).errors, [], "in {path}");
        }
        Ok(package)
    }

    /// The error with its position and notes, as gc prints it.
    pub fn show(&self, files: &[File], error: &Diagnostic) -> String {
        let at = |(file, span): (FileId, tuco_syntax::Span)| {
            format!(
                "{}: ",
                files[file.index()].source.location(span.start).display(&self.types.names)
            )
        };
        let notes = error
            .notes
            .iter()
            .map(|note| format!("\n\t{}{}", note.place.map(at).unwrap_or_default(), note.message));
        at((error.file, error.span)) + &error.message + &notes.collect::<String>()
    }
}
