//! Compiles the parts that no earlier archive has, each with symbols and descriptors of its own.

use std::borrow::Cow;

use rayon::prelude::*;
use tuco_export::Declarations;
use tuco_ir::Package;
use tuco_middle::Middle;
use tuco_obj::anchors::Declared;
use tuco_obj::{ObjectHeader, Symbols};
use tuco_rtdata::{Catalog, Share};
use tuco_tool::ToolError;

use super::Part;
use super::keys::Notes;
use crate::codegen::{Codegen, Output};
use crate::pipeline::Compilation;

/// Its bytes, which may lie in the earlier archive.
type Object<'n> = Cow<'n, [u8]>;

impl Compilation<'_> {
    pub fn notes<'s>(&'s self, middle: &Middle<'_>, package: &Package) -> Notes<'s> {
        let declarations = self.with_exports(middle, &|_| false, false, |program, _, exports| {
            Declarations::new(program, exports, &package.types)
        });
        // What is shown of a part comes from compiling it.
        let flags = &self.settings.flags;
        let is_shown = flags.remarks.0 > 0
            || flags.json.is_some()
            || self.settings.debug.dump.is_some()
            || self.host.inspected(self.context).is_some();
        let earlier = if is_shown { None } else { self.host.earlier_archive() };
        Notes::new(self.program.types, declarations, earlier)
    }

    /// Returns the output of the `first` object, and the finished objects of the other parts.
    pub fn generate_parts<'n>(
        &self,
        first: Codegen<'_>,
        parts: &[Part],
        notes: &Notes<'n>,
        package: &Package,
        middle: &Middle<'_>,
    ) -> Result<(Output, Vec<Object<'n>>), ToolError> {
        let found: Vec<_> = parts.iter().map(|part| notes.find(part)).collect();
        let new: Vec<_> =
            parts.iter().zip(&found).filter(|it| it.1.is_none()).map(|it| it.0).collect();
        if self.settings.debug.counts_parts {
            self.context.stdout.write(format!(
                "compiling {} of {} parts\n",
                new.len(),
                parts.len()
            ));
        }

        let symbols: Vec<_> = new.iter().map(|_| Symbols::default()).collect();
        let catalog = |(part, symbols): (&&Part, _)| {
            let mut catalog =
                Catalog::new(self.program, symbols, self.settings.configuration.release);
            catalog.checks_masks = self.settings.debug.verify;
            catalog.share =
                Some(Share { has_variables: false, types: part.types.iter().copied().collect() });
            catalog
        };
        let catalogs: Vec<_> = new.iter().zip(&symbols).map(catalog).collect();

        let (abis, unchanging) = Default::default();
        let start = |(part, catalog): (&&Part, _)| {
            Codegen::new(self.shared(catalog, &abis, &unchanging), middle).with_functions(
                package,
                &part.funcs,
                &abis,
            )
        };
        let mut objects: Vec<_> = new.par_iter().zip(&catalogs).map(start).collect();
        objects.insert(0, first);
        let mut outputs = Codegen::run(objects, middle);

        let mut first = outputs.remove(0);
        for output in &mut outputs {
            first.listing += &output.listing;
            first.errors.append(&mut output.errors);
            first.page = first.page.take().or(output.page.take());
        }
        if !first.errors.is_empty() {
            return Ok((first, Vec::new()));
        }

        let write = |((part, catalog), output): ((&Part, Catalog<'_>), Output)| {
            let header = ObjectHeader { imports: &[], ..self.header.clone() };
            let extras = self.extras(&output, &catalog, package, &[], &Declared::default());
            let definitions = extras.iter().chain(&output.definitions);
            let object = tuco_obj::write_object(&header, catalog.symbols, definitions)?;

            let note = notes.write(part, &output.shared_functions, self.program.types, middle);
            let mut labeled = Vec::new();
            tuco_obj::part::append_labeled(&object, &note, &mut labeled);
            Ok(Cow::Owned(labeled))
        };
        let written = new.into_par_iter().zip(catalogs).zip(outputs).with_max_len(1).map(write);
        let written = written.collect::<Result<Vec<_>, tuco_obj::WriteError>>();
        let mut written = written.map_err(ToolError::failed)?.into_iter();
        let all = found.into_iter().filter_map(|old| old.map(Cow::from).or_else(|| written.next()));
        Ok((first, all.collect()))
    }
}
