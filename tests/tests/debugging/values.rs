//! Checks each value that gdb shows in optimized code, at every instruction, against what it shows
//! with `-N -l`.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use tuco_tests::Toolchain;

use super::{RUNTIMES, build, debugger, gdb_script};
use crate::{output, project_file, toolchain};

const SOURCE: &str = "debugging/values.go";

/// The variables that optimized code must show at some point.
const SHOWN: &str = "start counter fresh pair built received early late passed list unused partly \
    half total state ratio text step larger front back before amount escaping twice spent";

/// `STEP` stands for the command that moves on to the next stop.
const SESSION: &str = r#"
set print address off
set width 0
rbreak ^main\.try[A-Za-z]*$
break main.tick
run
while $_isvoid($_exitcode)
  while $_any_caller_matches("main.try", 3)
    printf "tick %d\n", 'main.ticks'
    frame apply all -s info args
    frame apply all -s info locals
    STEP
  end
  continue
end
"#;

/// The value of a variable at a stop.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Sighting {
    name: String,
    tick: u32,
    /// Whether its frame had passed the line that declares it.
    is_declared: bool,
    value: String,
}

fn watch(toolchain: &Toolchain, flags: &[&str], step: &str) -> BTreeSet<Sighting> {
    let source = fs::read_to_string(project_file(SOURCE)).unwrap();
    let mut first_lines = HashMap::new();
    for (line, text) in (1..).zip(source.lines()).filter(|(_, text)| !text.starts_with("//")) {
        text.split(|c: char| !c.is_alphanumeric())
            .for_each(|word| _ = first_lines.entry(word).or_insert(line));
    }
    let program = build(toolchain, SOURCE, "values", flags);
    fs::write(toolchain.scratch().join("commands"), SESSION.replace("STEP", step)).unwrap();
    let mut gdb = debugger(toolchain, "gdb");
    // Our runtime then overwrites the stack that it moves out of.
    gdb.env("GODEBUG", "asyncpreemptoff=1,clobberfree=1");
    let printed = output(
        gdb.args(["-nx", "-batch", "-x", &gdb_script(toolchain), "-x", "commands"]).arg(program),
    );

    let (mut sightings, mut tick, mut line) = (BTreeSet::new(), 0, 0);
    for text in printed.lines() {
        if let Some(number) = text.strip_prefix("tick ") {
            tick = number.parse().unwrap();
        } else if text.starts_with('#') {
            line = text.rsplit(':').next().unwrap().parse().unwrap();
        } else if let Some((name, value)) =
            text.split_once(" = ").filter(|_| !text.ends_with("<optimized out>"))
            && let Some(&declared) = first_lines.get(name)
        {
            sightings.insert(Sighting {
                name: name.into(),
                tick,
                is_declared: line > declared,
                value: value.into(),
            });
        }
    }
    sightings
}

#[test]
fn optimized_code_shows_right_values_or_none() {
    if !tuco_testkit::has_program("gdb", "the values in optimized code, compared with -N -l") {
        return;
    }
    let toolchain = toolchain();
    for runtime in RUNTIMES.map(|runtime| format!("-runtime={runtime}")) {
        let truth = watch(&toolchain, &["-gcflags=-N -l", &runtime], "next");
        let shown = watch(&toolchain, &[&runtime], "nexti");
        // Outside its scope, a variable may show any value that it takes.
        let is_right = |seen: &Sighting| {
            let always =
                || truth.iter().filter(|known| known.is_declared && known.name == seen.name);
            let is_in_scope = seen.is_declared && always().any(|known| known.tick == seen.tick);
            always()
                .any(|known| known.value == seen.value && (known.tick == seen.tick || !is_in_scope))
        };
        let wrong: Vec<_> =
            shown.iter().filter(|seen| !is_right(seen)).map(|seen| format!("{seen:?}")).collect();
        assert!(wrong.is_empty(), "wrong with {runtime}:\n{}", wrong.join("\n"));

        let is_hidden = |name: &&str| shown.iter().all(|seen| seen.name != *name);
        let hidden: Vec<_> = SHOWN.split_whitespace().filter(is_hidden).collect();
        assert!(hidden.is_empty(), "with {runtime}, these never show: {hidden:?}");
    }
}
