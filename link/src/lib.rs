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
mod memo;
mod mode;
mod module;
mod moves;
mod native;
mod nosplit;
mod options;
mod output;
mod pclntab;
mod plugin;
mod ports;
mod program;
mod relocate;
mod resolve;
mod sectors;
mod symtab;
mod trampolines;
mod variables;

use std::time::Instant;

use tuco_tool::{BuildMode, Context, MappedFile, ToolError, ToolResult};

use crate::dwarf::Linked;
use crate::error::Result;
use crate::external::Scratch;
pub use crate::host::{Host, LastLink};
use crate::layout::Layout;
use crate::memo::Notes;
use crate::mode::Product;
use crate::native::Natives;
use crate::options::Options;
use crate::ports::Port;
use crate::program::Program;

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
    let notes = open_notes(&program, options, host);
    let marks = mark::mark(&program, &init_order, &roots, options, notes.as_ref(), host)?;
    explain::print_reasons(&program, &marks, options, context)?;
    finished(if marks.were_resumed { "mark, from the last marks" } else { "mark" });
    program.folds = fold::find(&program, &marks, options)?;
    finished("fold");

    let variables = variables::choose(&program, &marks, &init_order, options)?;
    let mut layout = Layout::new(&program, &marks, &variables, options)?;
    variables.add_to(&mut layout);
    let is_external = program.mode.product == Product::Object;
    // An object is not kept for the next link, and takes no bytes from the last.
    let kept_bytes = notes.as_ref().filter(|_| !is_external);
    if is_external {
        linkage::defer(&program, &marks, &mut layout);
    } else {
        native::link(&program, natives, &mut layout, archives, options, context)?;
    }
    let plugin = plugin::share(&program, &marks, &mut layout, options);
    trampolines::add(&program, &marks, &mut layout, options)?;
    finished("lay out");
    let (pclntab, (nosplit, module)) = rayon::join(
        || pclntab::build(&program, &marks, &layout, options, kept_bytes),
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
        let linked = Linked { program: &program, marks: &marks, image: &image, options, host };
        output::write(linked, &scratch.go_object(), kept_bytes)?;
        finished("write, and build DWARF");
        external::finish(&program, &scratch, options, context)?;
        fips::seal_output(&program, &image, options)?;
        finished("run the external linker");
    } else {
        fips::seal(&program, &marks, &mut image, options)?;
        let linked = Linked { program: &program, marks: &marks, image: &image, options, host };
        output::write(linked, &options.output, kept_bytes)?;
        finished("write, and build DWARF");
    }
    if options.print_sizes {
        explain::print_sizes(&program, &image, &table_sizes, context);
    }
    if let Some(mut notes) = notes {
        finished(&format!("{} bytes were copied from the last link", notes.copied_size.get_mut()));
        host.keep_notes(notes.finish());
    }
    Ok(())
}

/// Notes name objects by their hashes. An explanation needs the work to be done afresh.
fn open_notes<'h>(
    program: &Program<'_>,
    options: &Options,
    host: &'h dyn Host,
) -> Option<Notes<'h>> {
    let is_all_hashed = program.objects.iter().all(|object| object.hash.is_some());
    if !is_all_hashed || options.explains() || options.print_sizes {
        return None;
    }
    host.last_link().map(Notes::open)
}
