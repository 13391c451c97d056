//! How long builds take, and how large their results are.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tuco_platform::Target;

use super::{Bench, HELLO, file_size, go, with_cache, write};
use crate::{Finished, Outcome, Toolchain};

const CHAIN_LENGTH: usize = 10;
const SORTED_TYPES: usize = 1000;

fn own_cache(toolchain: &Toolchain) -> PathBuf {
    toolchain.scratch().join("cache")
}

pub(super) fn empty_cache(toolchain: &Toolchain) -> PathBuf {
    _ = fs::remove_dir_all(own_cache(toolchain));
    own_cache(toolchain)
}

pub(super) fn hello(bench: &Bench<'_>) -> Outcome {
    bench.time("Build hello, empty cache", 2, build_hello)
}

fn build_hello(toolchain: &Toolchain) -> Outcome<Command> {
    write(&toolchain.scratch().join("hello.go"), HELLO)?;
    _ = fs::remove_file(toolchain.scratch().join("hello"));
    Ok(with_cache(go(toolchain, &["build", "-o", "hello", "hello.go"]), &empty_cache(toolchain)))
}

pub(super) fn standard_library(bench: &Bench<'_>) -> Outcome {
    bench.time("Build std, empty cache", 1, |toolchain| {
        Ok(with_cache(go(toolchain, &["build", "std"]), &empty_cache(toolchain)))
    })
}

pub(super) fn other_targets(bench: &Bench<'_>) -> Outcome {
    for target in Target::ALL.iter().filter(|&&target| target != Target::HOST) {
        bench.time(&format!("Build hello for {target}, empty cache"), 1, |toolchain| {
            let mut build = build_hello(toolchain)?;
            build.envs([("GOOS", target.os), ("GOARCH", target.arch.name)]);
            Ok(build)
        })?;
    }
    Ok(())
}

pub(super) fn compiler(bench: &Bench<'_>) -> Outcome {
    bench.time("Build cmd/compile, std cached", 1, |toolchain| {
        Finished::expect(&mut with_cache(go(toolchain, &["build", "std"]), &own_cache(toolchain)))?;
        Ok(with_cache(
            go(toolchain, &["build", "-o", "compiler", "cmd/compile"]),
            &own_cache(toolchain),
        ))
    })
}

/// Both linkers get gc's objects.
pub(super) fn link(bench: &Bench<'_>) -> Outcome {
    let gc = bench.toolchains[0];
    let list = [
        "list",
        "-export",
        "-deps",
        "-f",
        "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}",
        "cmd/go",
    ];
    let imports = String::from_utf8_lossy(&Finished::expect(&mut go(gc, &list))?).into_owned();
    let main = imports
        .lines()
        .find_map(|line| line.strip_prefix("packagefile cmd/go="))
        .ok_or("cmd/go is not listed")?;
    let link = |toolchain: &Toolchain, flag: &str| {
        write(&toolchain.scratch().join("importcfg"), &imports)?;
        _ = fs::remove_file(toolchain.scratch().join("linked"));
        let mut command = go(toolchain, &["tool", "link"]);
        if std::ptr::eq(toolchain, gc) {
            // `go tool` would add its own start-up to gc's time.
            command = toolchain
                .unlimited_command(gc.goroot.join("pkg/tool/linux_amd64/link"), gc.scratch());
        }
        command.args([flag, "-importcfg=importcfg", "-o", "linked", main]);
        Ok(command)
    };
    bench.time("Link cmd/go from gc's objects", 5, |toolchain| link(toolchain, "-w=false"))?;
    bench.time("The same with `-w`", 5, |toolchain| link(toolchain, "-w"))
}

/// Each package of the chain is a copy of `go/printer`, and calls the one below it.
pub(super) fn edit(bench: &Bench<'_>) -> Outcome {
    let step = |body: &str| format!("//go:noinline\nfunc Step() int {{ return {body} }}\n");
    let build = |toolchain: &Toolchain| go(toolchain, &["build", "-C", "chain", "-o", "program"]);
    bench.each(|toolchain| {
        let module = toolchain.scratch().join("chain");
        write(&module.join("go.mod"), "module chain\ngo 1.26\n")?;
        let top = format!("chain/p{}", CHAIN_LENGTH - 1);
        write(
            &module.join("main.go"),
            format!("package main\nimport top {top:?}\nfunc main() {{ println(top.Step()) }}\n"),
        )?;
        for index in 0..CHAIN_LENGTH {
            let folder = module.join(format!("p{index}"));
            for file in ["comment.go", "gobuild.go", "nodes.go", "printer.go"] {
                let source = fs::read(toolchain.goroot.join("src/go/printer").join(file));
                write(&folder.join(file), source.map_err(|error| error.to_string())?)?;
            }
            let calls = index
                .checked_sub(1)
                .map(|below| format!("import below \"chain/p{below}\"\n{}", step("below.Step()")));
            write(
                &folder.join("step.go"),
                format!("package printer\n{}", calls.unwrap_or_else(|| step("0"))),
            )?;
        }
        Finished::expect(&mut build(toolchain))
    })?;
    bench.time("Rebuild after an edit below ten packages", 5, |toolchain| {
        // No cache has seen this number.
        let number = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string();
        write(
            &toolchain.scratch().join("chain/p0/step.go"),
            format!("package printer\n{}", step(&number)),
        )?;
        Ok(build(toolchain))
    })
}

pub(super) fn sizes(bench: &Bench<'_>) -> Outcome {
    for program in ["hello.go", "cmd/gofmt", "cmd/go"] {
        let sizes = bench.each(|toolchain| {
            write(&toolchain.scratch().join("hello.go"), HELLO)?;
            Finished::expect(&mut go(
                toolchain,
                &["build", "-ldflags=-s -w", "-o", "stripped", program],
            ))?;
            file_size(&toolchain.scratch().join("stripped"))
        })?;
        bench.size_row(&format!("Size of {program}, stripped"), sizes);
    }

    let sizes = bench.each(|toolchain| {
        write(&toolchain.scratch().join("sorted.go"), many_sorted_types())?;
        Finished::expect(&mut go(toolchain, &["build", "sorted.go"]))?;
        file_size(&toolchain.scratch().join("sorted"))
    })?;
    bench.size_row(
        &format!("Size with {SORTED_TYPES} types in `SortFunc` and `atomic.Pointer`"),
        sizes,
    );
    Ok(())
}

/// The types have one layout, for which gc compiles each generic function once.
fn many_sorted_types() -> String {
    const EACH: &str = "
type T# struct { key int; name string }

var least# atomic.Pointer[T#]

func sort#(n int) int {
	values := make([]T#, n)
	for i := range values { values[i].key = (7*i + #) % n }
	slices.SortFunc(values, func(a, b T#) int { return a.key - b.key })
	least#.Store(&values[0])
	return least#.Load().key
}
";
    let repeat = |text: &str| -> String {
        (0..SORTED_TYPES).map(|number| text.replace('#', &number.to_string())).collect()
    };
    let (types, calls) = (repeat(EACH), repeat("sum += sort#(100)\n"));
    let imports = r#"import ("fmt"; "slices"; "sync/atomic")"#;
    format!(
        "package main\n{imports}\n{types}\nfunc main() {{\nsum := 0\n{calls}fmt.Println(sum)\n}}\n"
    )
}
