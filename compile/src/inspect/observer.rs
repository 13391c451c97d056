//! Watches one procedure go through the back end, for `-S`, `-emit`, `-d=dump` and `ssa.html`.

use std::cell::RefCell;
use std::fmt::Write;

use tuco_asm_core::text::FinalCode;
use tuco_backend::Listings;
use tuco_obj::{Definition, Symbols};
use tuco_ssa::Func;
use tuco_ssagen::Source;

use super::Page;
use super::columns::Recorder;
use crate::settings::{Settings, Stage};
use crate::worker::{Job, Shared};

/// What there is to show of one procedure.
#[derive(Default)]
pub(crate) struct Shown {
    /// What `-S` and `-d=dump` print.
    pub listing: String,
    pub ssa: String,
    pub final_code: Option<FinalCode>,
    pub page: Option<Page>,
}

pub(crate) struct Observer<'a> {
    settings: &'a Settings,
    symbols: &'a Symbols,
    name: &'a str,
    is_dumped: bool,
    shown: RefCell<Box<Shown>>,
    recorder: Option<RefCell<Recorder<'a>>>,
}

impl<'a> Observer<'a> {
    /// `func` has just been built. `None` means that nobody asks about it.
    pub fn new(shared: &Shared<'a>, job: &Job<'a>, func: &Func) -> Option<Self> {
        let (settings, symbols, program) = (shared.settings, shared.cx.symbols, &shared.cx.program);
        let name = symbols.name(job.sym);
        let is_dumped = settings.debug.dump.as_deref() == Some(name);
        if !(is_dumped
            || job.is_inspected
            || settings.lists_assembly
            || settings.emit >= Some(Stage::Ssa))
        {
            return None;
        }
        let recorder = job.is_inspected.then(|| {
            let mut recorder = Recorder::new(symbols);
            if let Source::Proc { func, body, proc } = job.source {
                recorder.add_syntax(shared.files, &program.types.names, body[proc].pos);
                recorder.add_ir(program, func, body, proc);
            }
            RefCell::new(recorder)
        });
        let observer =
            Self { settings, symbols, name, is_dumped, shown: RefCell::default(), recorder };
        observer.after_pass("start", func);
        Some(observer)
    }

    pub fn after_pass(&self, pass: &str, func: &Func) {
        if self.is_dumped {
            _ = writeln!(
                self.shown.borrow_mut().listing,
                "{}, {pass}:\n{:#}",
                self.name,
                func.display(self.symbols)
            );
        }
        self.recorder.iter().for_each(|recorder| recorder.borrow_mut().add_ssa(pass, func));
    }

    pub fn optimized(&self, func: &Func) {
        if self.settings.emit == Some(Stage::Ssa) {
            self.shown.borrow_mut().ssa =
                format!("{}, optimized:\n{:#}\n", self.name, func.display(self.symbols));
        }
    }

    /// `backend` has just made `text`.
    pub fn finish(self, backend: &dyn Listings, text: &Definition) -> Box<Shown> {
        let mut shown = self.shown.into_inner();
        if self.is_dumped {
            _ = writeln!(
                shown.listing,
                "{}, machine code:\n{}",
                self.name,
                backend.machine_code(self.symbols)
            );
        }
        if self.is_dumped || self.settings.lists_assembly {
            shown.listing += &backend.assembly(text, self.symbols);
        }
        if self.settings.emit == Some(Stage::Asm) {
            shown.final_code = Some(backend.final_code(self.symbols));
        }

        shown.page = self.recorder.map(RefCell::into_inner).map(|mut recorder| {
            recorder.add_machine_code(backend);
            recorder.finish(self.name, backend)
        });
        shown
    }
}
