//! Runs the passes in order, for one machine.

use tuco_asm_core::{Assembled, Function, Instruction, Label, Loc, assemble};
use tuco_obj::{Definition, Symbols};
use tuco_platform::frame::FUNCDATA_ARG_INFO;
use tuco_ssa::{Func, VectorUnit};

use crate::alloc::{self, Allocation};
use crate::emit::{Emitted, Output};
use crate::frame::Frame;
use crate::layout::Layout;
use crate::live::Liveness;
use crate::maps::StackMaps;
use crate::mir::Code;
use crate::order::Orderer;
use crate::whereabouts::{Settled, Tracer};
use crate::wrap::{self, Wrapping};
use crate::{
    Backend, FrameTooLarge, Heading, HostFunction, Listings, Machine, Options, TooLarge, check,
    check_maps,
};

/// The [`Backend`] of a machine: the buffers that one thread reuses for every function.
#[derive(Default)]
pub struct Pipeline<M: Machine> {
    orderer: Orderer,
    pub(crate) selector: M::Selector,
    pub(crate) code: Code<M>,
    pub(crate) live: Liveness,
    allocator: alloc::Scratch<M>,
    pub(crate) allocation: Allocation<M>,
    pub(crate) frame: Frame,
    pub(crate) maps: StackMaps,
    layout: Layout,
    emitter: M::Emitter,
    pub(crate) emitted: Emitted,
    pub(crate) settled: Settled,
    /// It is taken out while it traces.
    pub(crate) tracer: Option<Box<Tracer>>,

    pub(crate) assembler: tuco_asm_core::Scratch<M::Asm>,
    /// The last function assembled, and how many relocations its instructions made.
    function: Option<Function<M::Asm>>,
    pub(crate) encoded_relocs: usize,
    pub(crate) body_start: Option<Label>,
}

/// The results of every pass before emission.
#[derive(Clone, Copy)]
pub struct Compiled<'a, M: Machine> {
    pub func: &'a Func,
    pub code: &'a Code<M>,
    pub live: &'a Liveness,
    pub allocation: &'a Allocation<M>,
    pub frame: &'a Frame,
    pub maps: &'a StackMaps,
    pub(crate) wrapping: Wrapping,
}

impl<M: Machine> Pipeline<M> {
    /// Appends the function's instructions to `out`, and sets its frame, spills, jump tables and
    /// the flags that its code implies.
    pub fn generate(
        &mut self,
        func: &Func,
        options: &Options,
        out: &mut Function<M::Asm>,
    ) -> Result<(), FrameTooLarge> {
        let Self { code, live, allocation, frame, maps, .. } = self;
        code.clear();
        self.orderer.run(func, code);
        M::select(func, options, code, &mut self.selector);
        live.compute(func, code);
        alloc::run(func, code, live, allocation, &mut self.allocator);
        frame.lay_out(func, code, live, allocation)?;
        maps.build(func, code, live, allocation, frame);
        let wrapping = if options.optimize && options.delays_frames && !M::IS_STACK_MACHINE {
            wrap::run(func, code, live, frame, allocation)
        } else {
            Wrapping::default()
        };
        self.layout.arrange(code, allocation, options.optimize);

        let compiled = Compiled { func, code, live, allocation, frame, maps, wrapping };
        if options.check
            && let Err(problem) =
                check::run(compiled).and_then(|()| check_maps::run(compiled, options.symbols))
        {
            let name = options.symbols.name(out.sym);
            panic!(
                "bad registers or stack maps in {name}: {problem}\n{}",
                self.machine_code(options.symbols)
            );
        }

        M::emit(
            Output::new(compiled, &self.layout, options, &mut self.emitted, out),
            &mut self.emitter,
        );
        Ok(())
    }

    pub(crate) fn last_function(&self) -> &Function<M::Asm> {
        self.function.as_ref().expect("a function has been assembled")
    }

    /// An error here is a bug in the machine's expander.
    fn assemble(&mut self, function: Function<M::Asm>, symbols: &Symbols) -> Assembled {
        let assembled = assemble(&function, symbols, &mut self.assembler)
            .unwrap_or_else(|errors| panic!("line {}: {}", errors[0].loc.line, errors[0].message));
        self.encoded_relocs = assembled.text.relocs.len();
        self.function = Some(function);
        assembled
    }
}

impl<M: Machine> Backend for Pipeline<M> {
    fn vector_unit(&self, cpu_level: u8, keeps_wide_vectors: bool) -> Option<VectorUnit> {
        M::vector_unit(cpu_level, keeps_wide_vectors)
    }

    fn optional_vector_unit(&self, cpu_level: u8) -> Option<(VectorUnit, &'static str)> {
        M::optional_vector_unit(cpu_level)
    }

    fn compile(
        &mut self,
        func: &Func,
        heading: Heading,
        options: &Options,
    ) -> Result<Assembled, TooLarge> {
        let Heading { sym, loc, flags, inline_tree, arg_info, marks_body, shows_dead_pointers } =
            heading;

        // The last function's buffer serves again.
        let mut body = self.function.take().map(|last| last.body).unwrap_or_default();
        body.clear();
        let addressing = options.addressing;
        let mut function =
            Function::<M::Asm> { flags, addressing, body, inline_tree, ..Function::new(sym, loc) };

        self.body_start = Some(function.new_label()).filter(|_| marks_body);
        if let Some(label) = self.body_start {
            function.body.push(Instruction::label(label, loc));
        }
        self.generate(func, options, &mut function).map_err(TooLarge::Frame)?;
        M::check_length(&self.emitter)?;
        if let Some(info) = arg_info {
            function.body.push(Instruction::funcdata(FUNCDATA_ARG_INFO, info, loc));
        }

        let assembled = self.assemble(function, options.symbols);
        if marks_body && options.optimize {
            self.follow_variables(func, shows_dead_pointers);
        }
        Ok(assembled)
    }

    fn growth_routines(
        &mut self,
        symbols: &Symbols,
        loc: Loc,
        take: &mut dyn FnMut(Definition, &dyn Listings),
    ) {
        for routine in M::growth_routines(symbols, loc) {
            let text = self.assemble(routine, symbols).text;
            take(text, self);
        }
    }

    fn host_function(&mut self, host: &HostFunction, symbols: &Symbols) -> Definition {
        let adapter = M::host_function(host, symbols).expect("the target has a host");
        self.assemble(adapter, symbols).text
    }
}
