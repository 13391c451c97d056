//! Checks that `asm` makes of `compile -emit=asm` the very object that `compile` makes: the same
//! bytes, and so the same code, data, relocations and pc tables.

use rayon::prelude::*;

use crate::{Exclusions, Finished, Outcome, Selection, Tally, Toolchain};

/// Builds `packages` and all that they import, and checks those that `selection` picks.
pub fn run(toolchain: &Toolchain, packages: &str, selection: &Selection<'_>) -> Outcome<Tally> {
    let gcflags = format!("-gcflags=all={}", toolchain.gcflags.join(" "));
    let mut build =
        toolchain.go(toolchain.scratch(), ["build", "-a", "-x", "-work", &gcflags, packages]);
    let script = Finished::expect(build.env("TMPDIR", toolchain.scratch()).env_remove("GOTMPDIR"))?;
    let script = String::from_utf8_lossy(&script);
    let (preamble, _) = script.split_once("\n#\n").ok_or("the build printed no commands")?;
    let lines: Vec<_> = script.split("\n#\n").skip(1).collect();
    let commands = lines.chunks_exact(2).filter_map(|part| {
        let find = |text: &str| part[1].lines().find(|line| line.contains(text));
        Some((part[0].strip_prefix("# ")?, find("cd ")?, find("/compile -o ")?))
    });
    let check = |&(name, cd, compile): &(&str, &str, &str)| {
        let (tools, rest) =
            compile.split_once("/compile -o ").ok_or("the output is not named first")?;
        let (archive, rest) = rest.split_once(' ').ok_or("no sources")?;
        let script = format!(
            "{preamble}\n{cd}
            {tools}/compile -emit=asm -o {archive}.s {rest}
            {tools}/asm -o {archive}.o {archive}.s
            ar p {archive} _go_.o | cmp - {archive}.o
            rm {archive}.s {archive}.o"
        );
        Finished::expect(toolchain.command("sh", toolchain.scratch()).args(["-ec", &script, name]))
            .map(drop)
    };
    let commands = selection.pick(commands.collect(), |command| command.0);
    let outcomes: Vec<Outcome> = commands.par_iter().map(check).collect();
    let mut tally = Tally::default();
    for (command, outcome) in commands.iter().zip(outcomes) {
        tally.record(command.0, outcome, &Exclusions::parse(""));
    }
    Ok(tally)
}
