//! Links Go archives, compiled by tuco or by gc, into an executable, a plugin or a library for C.
//!
//! [`link`] is the whole pipeline. Each phase only reads what earlier ones produced, and none
//! copies symbols out of the mapped inputs until the output is written.

mod arch;
mod cgo;
mod descriptor;
mod dwarf;
mod error;
mod explain;
mod external;
mod fips;
mod fixup;
mod fold;
mod format;
mod gcprog;
mod group;
mod host;
mod inittask;
mod layout;
mod linkage;
mod linkname;
mod load;
mod mark;
mod mode;
mod module;
mod moves;
mod native;
mod nosplit;
mod options;
mod output;
mod pc_tables;
mod pclntab;
mod plugin;
mod ports;
mod program;
mod relocate;
mod resolve;
mod symtab;
mod trampolines;
mod variables;

use std::time::Instant;

use tuco_tool::{BuildMode, Context, MappedFile, ToolError, ToolResult};

use crate::error::Result;
use crate::external::Scratch;
pub use crate::host::Host;
use crate::layout::Layout;
use crate::mode::Product;
use crate::native::Natives;
use crate::options::Options;
use crate::ports::Port;

/// Runs `link` with `args`, which exclude the program's name.
pub fn run(args: &[String], context: &Context) -> ToolResult {
    run_hosted(args, context, &host::Files)
}

pub fn run_hosted(args: &[String], context: &Context, host: &dyn Host) -> ToolResult {
    let Some(options) = Options::parse(args, context)? else { return Ok(()) };
    let target = context.configuration()?.target;
    let unsupported =
        || ToolError::unsupported(format!("linking for {}/{}", target.os, target.arch.name));
    let port = ports::find(target).ok_or_else(unsupported)?;
    if options.build_mode == BuildMode::Plugin && port.arch.pass_address.is_none() {
        return Err(ToolError::unsupported(format!("-buildmode=plugin for {target}")));
    }
    link(port, &options, &boxcar::Vec::new(), context, host).map_err(ToolError::failed)
}

fn link(
    port: &'static Port,
    options: &Options,
    archives: &boxcar::Vec<MappedFile>,
    context: &Context,
    host: &dyn Host,
) -> Result<()> {
    let mut started = Instant::now();
    let mut finished = |phase: &str| {
        let elapsed = std::mem::replace(&mut started, Instant::now()).elapsed();
        if options.verbose {
            context.stderr.write(format!("{:8.2} ms  {phase}\n", elapsed.as_secs_f64() * 1000.0));
        }
    };

    let inputs = load::load(port, options, archives, host)?;
    finished("load");
    let mut program = resolve::resolve(inputs, port, options, context)?;
    moves::follow(&mut program)?;
    finished("resolve");
    let init_order = inittask::schedule(&program, options)?;
    let natives = Natives::read(&program)?;
    let roots =
        [natives.roots(&program), plugin::roots(&program), port.format.roots(&program)].concat();
    let marks = mark::mark(&program, &init_order, &roots, options)?;
    explain::print_reasons(&program, &marks, options, context)?;
    finished("mark");
    program.folds = fold::find(&program, &marks, options)?;
    finished("fold");

    let variables = variables::choose(&program, &marks, &init_order, options)?;
    let mut layout = Layout::new(&program, &marks, &variables, options)?;
    variables.add_to(&mut layout);
    let is_external = program.mode.product == Product::Object;
    if is_external {
        linkage::defer(&program, &marks, &mut layout);
    } else {
        native::link(&program, natives, &mut layout, archives, options, context)?;
    }
    let plugin = plugin::share(&program, &marks, &mut layout, options);
    trampolines::add(&program, &marks, &mut layout, options)?;
    finished("lay out");
    let (pclntab, (nosplit, module)) = rayon::join(
        || pclntab::build(&program, &marks, &layout, options),
        || {
            (
                nosplit::check(&program, &layout, options, context),
                module::Tables::build(&program, &layout),
            )
        },
    );
    nosplit?;
    let mut pclntab = pclntab?;
    let table_sizes = std::mem::take(&mut pclntab.sizes_by_object);
    let pclntab = pclntab.add_to(&mut layout);
    module?.add_to(&mut layout, &pclntab, &init_order, plugin);
    fips::add_info(&mut layout);
    port.format.add_tables(&program, &mut layout, options)?;
    finished("build the runtime's tables");

    let mut image = layout.fix(&program)?;
    if is_external {
        let scratch = Scratch::new(options, context)?;
        output::write(&program, &marks, &image, &scratch.go_object(), options, host)?;
        finished("write, and build DWARF");
        external::finish(&program, &scratch, options, context)?;
        fips::seal_output(&program, &image, options)?;
        finished("run the external linker");
    } else {
        fips::seal(&program, &marks, &mut image, options)?;
        output::write(&program, &marks, &image, &options.output, options, host)?;
        finished("write, and build DWARF");
    }
    if options.print_sizes {
        explain::print_sizes(&program, &image, &table_sizes, context);
    }
    Ok(())
}
