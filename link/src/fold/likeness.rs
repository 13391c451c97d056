//! Hashes all that the processor or the runtime can see of an instance, but for its type arguments.

use rustc_hash::FxHashMap;
use tuco_debuginfo::Record;
use tuco_obj::RelocKind;
use tuco_obj::format::{AuxKind, SymRef};
use xxhash_rust::xxh3::xxh3_128;

use super::without_type_arguments;
use crate::error::Result;
use crate::program::{Program, SymId, Symbol};

pub(super) struct Likeness {
    /// It says where the symbol refers to a candidate for folding, but not to which.
    pub hash: u128,
    /// The numbers of those candidates.
    pub targets: Vec<u32>,
}

/// Opens each part of what is hashed that may be absent or come in several forms.
enum Tag {
    Nothing,
    Candidate,
    Content,
    Identity,
    Reloc,
    Aux,
    File,
}

impl Likeness {
    /// `candidates` gives each its number.
    pub fn of<'a>(
        program: &Program<'a>,
        symbol: Symbol<'_, 'a>,
        candidates: &FxHashMap<SymId, u32>,
        bytes: &mut Vec<u8>,
    ) -> Result<Self> {
        bytes.clear();
        let mut writer = Writer { program, symbol, candidates, bytes, targets: Vec::new() };
        writer.contents()?;
        writer.tables()?;
        Ok(Self { hash: xxh3_128(writer.bytes), targets: writer.targets })
    }
}

struct Writer<'w, 'a> {
    program: &'w Program<'a>,
    symbol: Symbol<'w, 'a>,
    candidates: &'w FxHashMap<SymId, u32>,
    bytes: &'w mut Vec<u8>,
    targets: Vec<u32>,
}

impl<'a> Writer<'_, 'a> {
    fn contents(&mut self) -> Result<()> {
        let record = self.symbol.record();
        self.name(self.symbol);
        let flags = record.flags().bits().into();
        self.words([self.symbol.is_text().into(), flags, record.size(), record.align()]);
        self.symbol.data().write(self.bytes);

        for reloc in self.symbol.relocs().iter() {
            // These have done their work once the live symbols are known.
            use RelocKind::{Keep, UseIface, UseIfaceMethod, UseNamedMethod, UseType};
            if let Some(Keep | UseIface | UseIfaceMethod | UseNamedMethod | UseType) = reloc.kind()
            {
                continue;
            }
            self.tag(Tag::Reloc);
            self.words([reloc.kind_number().into(), reloc.offset(), reloc.size().into()]);
            self.bytes.extend(reloc.addend().to_le_bytes());
            self.reference(reloc.target())?;
        }
        Ok(())
    }

    fn tables(&mut self) -> Result<()> {
        let Self { program, symbol, .. } = *self;
        for (kind, target) in symbol.aux() {
            self.tag(Tag::Aux);
            self.bytes.push(kind as u8);
            match kind {
                // An empty one, for the sake of Go's linker.
                AuxKind::DwarfInfo => {}
                AuxKind::FuncInfo => self.info()?,
                AuxKind::PcFile => self.files()?,
                AuxKind::PcLine => {
                    let stored = program.aux(symbol, kind)?.map_or(&[][..], Symbol::data);
                    symbol.moved_table(kind).unwrap_or(stored).write(self.bytes);
                }
                _ => self.reference(target)?,
            }
        }
        Ok(())
    }

    fn info(&mut self) -> Result<()> {
        let Self { program, symbol, .. } = *self;
        let info = program.func_info(symbol)?.unwrap_or_default();
        self.words([info.args, info.locals, info.start_line].map(|number| number as u32));
        self.words([info.id.0.into(), info.flags.bits().into(), info.inline_tree().len() as u32]);

        for call in info.inline_tree() {
            self.words([call.parent as u32, call.line as u32, call.parent_pc]);
            self.file_name(call.file)?.write(self.bytes);

            let callee = program.target(symbol.object, call.callee)?;
            let info = program.func_info(callee)?.unwrap_or_default();
            self.name(callee);
            self.words([info.id.0.into(), info.start_line as u32]);
        }
        Ok(())
    }

    /// Each object numbers its files in its own way.
    fn files(&mut self) -> Result<()> {
        for (pcs, file) in self.program.pc_table(self.symbol, AuxKind::PcFile)? {
            self.tag(Tag::File);
            self.words([pcs.end]);
            self.file_name(file as u32)?.write(self.bytes);
        }
        Ok(())
    }

    fn reference(&mut self, target: SymRef) -> Result<()> {
        let Some(id) = self.program.resolve(self.symbol.object, target)? else {
            self.tag(Tag::Nothing);
            return Ok(());
        };

        let target = self.program.symbol(id);
        if let Some(&number) = self.candidates.get(&id) {
            self.tag(Tag::Candidate);
            self.targets.push(number);
        } else if let Some(hash) = target.object.file.content_hash(target.index) {
            self.tag(Tag::Content);
            self.bytes.extend(hash.to_le_bytes());
            self.words([target.record().size()]);
        } else {
            self.tag(Tag::Identity);
            self.words([id.index() as u32]);
        }
        Ok(())
    }

    fn name(&mut self, symbol: Symbol<'_, '_>) {
        without_type_arguments(symbol.name()).as_slice().write(self.bytes);
    }

    fn tag(&mut self, tag: Tag) {
        self.bytes.push(tag as u8);
    }

    fn words<const N: usize>(&mut self, words: [u32; N]) {
        self.bytes.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
    }

    fn file_name(&self, file: u32) -> Result<&'a [u8]> {
        let object = self.symbol.object;
        object.file.file(file as usize).map_err(|error| object.error(error))
    }
}
