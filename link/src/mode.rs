//! Decides what kind of file to write, and whether the C compiler's linker finishes it.

use tuco_tool::BuildMode;

use crate::cgo::Directives;
use crate::error::{LinkError, Result};
use crate::load::Package;
use crate::options::Options;
use crate::ports::Port;

/// With it, C starts the threads and owns their storage.
pub(crate) const CGO_RUNTIME: &str = "runtime/cgo";
pub(crate) const RACE_RUNTIME: &str = "runtime/race";

/// The packages whose C is known to need no more than [`crate::native`] does, with those below
/// them.
const SIMPLE_PACKAGES: [&str; 4] = ["net", "os/user", CGO_RUNTIME, RACE_RUNTIME];

/// `-linkmode`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LinkMode {
    Auto,
    Internal,
    External,
}

/// What this linker itself writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Product {
    /// An executable that is complete.
    Static,
    /// An executable that the system's loader completes.
    Dynamic,
    /// An object for the external linker.
    Object,
}

#[derive(Clone, Copy)]
pub(crate) struct Mode {
    pub build: BuildMode,
    pub product: Product,
    /// Whether the external linker chooses where in a thread's storage `g` lies. Otherwise it is
    /// where Go's own start-up code puts it.
    pub defers_thread_offset: bool,
    /// Whether it is a plugin, or may load one.
    pub shares_symbols: bool,
}

impl Mode {
    pub fn new(
        is_external: bool,
        packages: &[Package<'_>],
        directives: &Directives,
        options: &Options,
    ) -> Result<Self> {
        let has_cgo = packages.iter().any(|package| package.path == CGO_RUNTIME);
        let build = options.build_mode;
        if build.is_library() && !has_cgo {
            return Err(LinkError::new(format_args!(
                "cannot find package {CGO_RUNTIME}, which a library needs"
            )));
        }

        let product = if is_external {
            Product::Object
        } else if build.is_movable() || directives.needs_loader() {
            Product::Dynamic
        } else {
            Product::Static
        };
        if product == Product::Dynamic && options.forbids_loader {
            return Err(LinkError::new("cannot use -d: the program needs the dynamic loader"));
        }
        let defers_thread_offset = is_external && has_cgo;
        let uses_plugins = packages.iter().any(|package| package.path == "plugin");
        let shares_symbols = build == BuildMode::Plugin || uses_plugins && defers_thread_offset;
        Ok(Self { build, product, defers_thread_offset, shares_symbols })
    }
}

/// Chooses as the official linker does, since packages and build scripts rely on that choice.
pub(crate) fn is_external(
    packages: &[&Package<'_>],
    port: &Port,
    options: &Options,
) -> Result<bool> {
    // The flags that ask for it have been refused, and the format will refuse C's objects.
    if !port.format.makes_objects() {
        return Ok(false);
    }

    let opaque = packages.iter().filter(|package| package.has_unknown_imports);
    let need = if options.build_mode.is_library() {
        Some("the build mode makes a library".to_owned())
    } else if !port.arch.takes_native_objects
        && packages.iter().any(|package| !package.native_members.is_empty())
    {
        Some("tuco does not link C's objects for this machine by itself".to_owned())
    } else {
        let path = opaque.map(|package| package.path).min();
        path.map(|path| format!("cgo could not tell which libraries {path} needs"))
    };

    match (options.link_mode, need) {
        (LinkMode::Internal, Some(reason)) => Err(LinkError::new(format_args!(
            "internal linking requested but the program requires external linking: {reason}"
        ))),
        (LinkMode::Internal, None) => Ok(false),
        (LinkMode::External, _) | (LinkMode::Auto, Some(_)) => Ok(true),
        (LinkMode::Auto, None) => {
            let has_cgo = packages.iter().any(|package| package.path == CGO_RUNTIME);
            Ok(has_cgo && packages.iter().any(|package| is_demanding(package)))
        }
    }
}

fn is_demanding(package: &Package<'_>) -> bool {
    let is_within = |parent: &&str| {
        let rest = package.path.strip_prefix(parent);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("/internal/"))
    };
    let is_simple = SIMPLE_PACKAGES.iter().any(is_within);
    package.has_unusual_flags || !is_simple && !package.native_members.is_empty()
}
