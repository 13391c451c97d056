//! Builds Go itself with `make.bash`, started from the official Go and from tuco, and compares the
//! results.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use sha2::{Digest, Sha256};

use crate::{Exclusions, Finished, Outcome, Selection, Tally, Toolchain};

const RUNTIMES: [&str; 2] = ["go", "tuco"];
const OUTPUT_FOLDERS: [&str; 2] = ["bin", "pkg/tool/linux_amd64"];

/// The SHA-256 of each binary, by its path in the tree.
type Hashes = BTreeMap<String, String>;

/// The selection names the runtimes that tuco gives the programs which it builds.
pub fn run(
    toolchain: &Toolchain,
    selection: &Selection<'_>,
    print: &dyn Fn(String),
) -> Outcome<Tally> {
    let make = |bootstrap: &Path, runtime: &str, label: &str| {
        let start = Instant::now();
        let hashes = make(toolchain, bootstrap, runtime)?;
        print(format!("make.bash from {label}: {:.0} s\n", start.elapsed().as_secs_f64()));
        Outcome::Ok(hashes)
    };
    let tree = toolchain.scratch().join("bootstrap");
    Finished::expect(toolchain.go(toolchain.scratch(), ["dist"]).arg(&tree))?;
    // tuco's runs come first, as they are the ones that may fail.
    let from_tuco =
        |runtime| Ok((runtime, make(&tree, runtime, &format!("tuco with -runtime={runtime}"))?));
    let runs = selection.pick(RUNTIMES.to_vec(), |runtime| runtime).into_iter().map(from_tuco);
    let runs = runs.collect::<Outcome<Vec<_>>>()?;
    let official = make(&toolchain.goroot, "", "the official Go")?;
    let mut tally = Tally::default();
    for (runtime, ours) in runs {
        for file in official.keys().chain(ours.keys().filter(|file| !official.contains_key(*file)))
        {
            let [wanted, got] =
                [&official, &ours].map(|hashes| hashes.get(file).map_or("missing", String::as_str));
            print(format!("{got}  {file}\n"));
            let outcome =
                if got == wanted { Ok(()) } else { Err(format!("the official Go gives {wanted}")) };
            tally.record(
                &format!("{file} with -runtime={runtime}"),
                outcome,
                &Exclusions::parse(""),
            );
        }
    }
    Ok(tally)
}

/// Every run starts from a fresh copy of the sources, in the same folder.
fn make(toolchain: &Toolchain, bootstrap: &Path, runtime: &str) -> Outcome<Hashes> {
    let describe = |error: std::io::Error| error.to_string();
    let (root, cache) = (toolchain.scratch().join("source"), toolchain.scratch().join("cache"));
    for old in [&root, &cache] {
        _ = fs::remove_dir_all(old);
    }
    fs::create_dir(&root).map_err(describe)?;
    let inputs = ["VERSION", "go.env", "lib", "src"].map(|name| toolchain.goroot.join(name));
    Finished::expect(Command::new("cp").arg("-r").args(inputs).arg(&root))?;
    let mut command = toolchain.unlimited_command("bash", &root.join("src"));
    command
        .arg("make.bash")
        .env_remove("GOROOT")
        .env("GOROOT_BOOTSTRAP", bootstrap)
        .env("TUCORUNTIME", runtime);
    Finished::expect(
        command.env("GOCACHE", cache.join("gc")).env("TUCOCACHE", cache.join("tuco")),
    )?;
    hash_outputs(&root).map_err(describe)
}

fn hash_outputs(root: &Path) -> std::io::Result<Hashes> {
    let mut hashes = Hashes::new();
    for folder in OUTPUT_FOLDERS {
        for entry in fs::read_dir(root.join(folder))? {
            let file = PathBuf::from(folder).join(entry?.file_name());
            hashes.insert(
                file.display().to_string(),
                format!("{:x}", Sha256::digest(fs::read(root.join(&file))?)),
            );
        }
    }
    Ok(hashes)
}
