//! Which package `runtime` programs are built with: Go's own, or tuco's, whose sources are part of
//! this executable.

use tuco_tool::ToolError;

use crate::Result;
use crate::cache::Cache;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::key::Hasher;
use crate::load::pattern::is_folder;
use crate::options::Options;

/// The variable that chooses when the flag does not. It reaches the builds that tests and
/// `make.bash` start.
pub(crate) const VARIABLE: &str = "TUCORUNTIME";
pub(crate) const DEFAULT: &str = "tuco";
/// Loggers know the runtime's frames by this part of their paths.
const IN_TREE: &str = "src/runtime";

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));

/// `go`, `tuco` or the absolute path of a folder.
pub(crate) fn choice(env: &Env, options: &Options) -> String {
    let choice = options.runtime.as_deref().or(env.get(VARIABLE)).unwrap_or(DEFAULT);
    if is_folder(choice) { env.absolute(choice) } else { choice.into() }
}

/// The folder that holds the sources of the package.
pub(crate) fn folder(env: &Env, options: &Options, cache: &Cache) -> Result<String> {
    match choice(env, options).as_str() {
        "go" => Ok(join(&env.goroot, IN_TREE)),
        "tuco" => unpack(env, cache),
        folder if is_folder(folder) => Ok(folder.into()),
        other => Err(ToolError::Usage(format!(
            "invalid value {other:?} for -runtime: want tuco, go or the path of a folder"
        ))),
    }
}

/// Whether loops may use 256-bit vectors: the processor has them, and the runtime is known to save
/// them when it preempts a goroutine.
pub(crate) fn allows_wide_vectors(driver: &Driver) -> bool {
    driver.configuration.has_wide_vectors() && choice(&driver.env, &driver.options) == "tuco"
}

/// What to add to the linker's errors, if they may come from a symbol that only Go's runtime has.
pub(crate) fn advice(driver: &Driver, errors: &[u8]) -> &'static str {
    let is_suspect = choice(&driver.env, &driver.options) != "go"
        && memchr::memmem::find(errors, b"runtime.").is_some();
    if is_suspect {
        "note: tuco's runtime lacks some private symbols of Go's; -runtime=go has them all\n"
    } else {
        ""
    }
}

/// The files are real so that `-n`, tracebacks and debuggers have paths to show. Any that is
/// damaged is written again.
fn unpack(env: &Env, cache: &Cache) -> Result<String> {
    let mut hasher = Hasher::new("runtime");
    FILES.iter().for_each(|(name, content)| _ = hasher.text(name).text(content));
    let restore = |tree: &str| {
        let dir = join(tree, IN_TREE);
        std::fs::create_dir_all(&dir).map_err(|error| ToolError::file(&dir, error))?;
        let files = FILES.iter().map(|&(name, content)| (join(&dir, name), content));
        let mut unsound = files
            .filter(|(path, content)| !env.context.read(path).is_ok_and(|found| found == *content));
        unsound.try_for_each(|(path, content)| env.context.write(path, content))
    };
    let key = hasher.finish();
    // Executables record these paths, and must not depend on which build cache they came through.
    let beside_go =
        env.user_dir("XDG_CACHE_HOME", ".cache").map(|dir| format!("{dir}/tuco/runtime/{key}"));
    if let Some(tree) = beside_go.filter(|tree| restore(tree).is_ok()) {
        return Ok(join(&tree, IN_TREE));
    }
    let tree = cache.tree(key, restore)?;
    restore(&tree).map(|()| join(&tree, IN_TREE))
}
