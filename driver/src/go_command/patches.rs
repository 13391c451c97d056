//! The few changes that make `cmd/go` a part of tuco. They are made in memory, as it is built.

use tuco_tool::{ToolError, ToolResult};

use crate::driver::Driver;
use crate::files::join;
use crate::generated;
use crate::key::Hasher;

const SOURCES: &str = "src/cmd/go/internal";

const ADDED: [(&str, &str); 7] = [
    ("toolchain/tuco.go", include_str!("switch.go")),
    ("work/tuco.go", include_str!("verdict.go")),
    ("work/tuco_modules.go", include_str!("modules.go")),
    ("envcmd/tuco.go", include_str!("settings.go")),
    ("list/tuco.go", include_str!("stale.go")),
    ("list/tuco_locate.go", include_str!("locate.go")),
    ("fsys/tuco.go", include_str!("supplied.go")),
];

/// A file, and pairs of a pattern for text in it and what takes its place. `$0` is the old text.
const EDITS: [(&str, &[(&str, &str)]); 11] = [
    // The sources are those of the real tree, but every binary is in the shadow.
    (
        "cfg/cfg.go",
        &[
            (r#"Join\(goroot, "bin"\)"#, r#"Join(os.Getenv("TUCOSHADOW"), "bin")"#),
            (r#"Join\(GOROOTpkg, "tool""#, r#"Join(os.Getenv("TUCOSHADOW"), "pkg", "tool""#),
            // A packager may have chosen another default than go's, which tuco follows.
            (r"buildcfg\.DefaultCGO_ENABLED", r#""""#),
        ],
    ),
    ("fmtcmd/fmt.go", &[(r#"cfg\.GOROOT, "bin""#, "cfg.GOROOTbin")]),
    ("doc/dirs.go", &[(r#"\w+\.GOROOT, "bin""#, r#"os.Getenv("TUCOSHADOW"), "bin""#)]),
    ("bug/bug.go", &[(r#"runtime\.GOROOT\(\), "bin/go""#, r#"cfg.GOROOTbin, "go""#)]),
    (
        "envcmd/env.go",
        &[(r"env = append\(env, ExtraEnvVars\(.*", "$0; env = append(env, tucoSettings()...)")],
    ),
    ("toolchain/exec.go", &[(r"func execGoToolchain\(.*\{", "$0 exe = tucoInPlaceOf(exe)")]),
    (
        "toolchain/select.go",
        &[(
            r"if exe, err := pathcache\.LookPath\(gotoolchain\)",
            "tucoCheckRelease(gotoolchain); $0",
        )],
    ),
    ("work/exec.go", &[(r"func \(b \*Builder\) Do\(.*\{", "$0 if tucoStopsHere(root) { return }")]),
    (
        "list/list.go",
        &[
            (r"if needStale \|\|", "if needStale && !tucoMarkStale(pkgs) ||"),
            (r"do\(&p\.PackagePublic\)", "tucoLocateSupplied(p); $0"),
        ],
    ),
    // A source archive lacks a few generated files, and the folder of headers.
    ("fsys/fsys.go", &[(r"func Init\(\)", "func tucoInitUsersOverlay()")]),
    (
        "work/gc.go",
        &[
            (r#"fsys\.OverlayFile != """#, "$0 || len(fsys.TucoSupplied) > 0"),
            (r#"filepath\.Join\(cfg\.GOROOT, "pkg", "include"\)"#, r#"os.Getenv("TUCOINCLUDE")"#),
        ],
    ),
];

/// Adds the changes to the key of the executable.
pub(crate) fn hash(hasher: &mut Hasher) {
    hasher.list(ADDED.map(|(_, text)| text));
    hasher.list(EDITS.iter().flat_map(|(_, edits)| *edits).flat_map(|&(old, new)| [old, new]));
}

/// Makes `driver` see the changed sources.
pub(crate) fn apply(driver: &mut Driver) -> ToolResult {
    let top = join(&driver.env.goroot, SOURCES);
    let mut files: Vec<_> = ADDED.map(|(name, text)| (name, text.to_owned())).into();
    // A packager may have named a C compiler that tuco does not use.
    files.push(("cfg/zdefaultcc.go", generated::c_tools("cfg", "Default")));
    for (name, edits) in EDITS {
        let path = join(&top, name);
        let mut text = String::from_utf8_lossy(&driver.env.context.read(&path)?).into_owned();
        for (old, new) in edits {
            let pattern = regex_lite::Regex::new(old).expect("the patterns are sound");
            if !pattern.is_match(&text) {
                return Err(ToolError::file(path, format_args!("tuco expects to find {old}")));
            }
            text = pattern.replace_all(&text, *new).into_owned();
        }
        files.push((name, text));
    }

    for (name, text) in files {
        let content = driver.cache.put_file(text.as_bytes())?;
        driver.files.supply(join(&top, name), driver.cache.file_path(content));
    }
    Ok(())
}
