//! The front of the file: the header, and the load commands that say where everything else is.

use std::ops::Range;

use object::macho::{
    self, BuildVersionCommand, DyldInfoCommand, DylibCommand, DylinkerCommand, DysymtabCommand,
    EntryPointCommand, LinkeditDataCommand, LoadCommand, MachHeader64, SymtabCommand,
    ThreadCommand, UuidCommand,
};
use object::{BigEndian, LittleEndian as LE, Pod, U32, bytes_of};

use super::segments::Segments;
use super::symbols::SymbolTable;
use super::{BASE_ADDRESS, MachO, Start};
use crate::dwarf::Linked;

const LOADER: &str = "/usr/lib/dyld";
const COMMAND_ALIGN: usize = 8;
/// More than all but the libraries take, which leaves room for what `codesign` and its like add.
const FIXED_ROOM: usize = 4096;

/// Where the tables of the last segment lie in the file.
pub(super) struct Tables {
    pub rebases: Range<u64>,
    pub bindings: Range<u64>,
    pub records: Range<u64>,
    pub indirect: Range<u64>,
    pub names: Range<u64>,
    pub signature: Option<Range<u64>>,
}

/// The bytes to keep free at the start of the file.
pub(super) fn room(libraries: &[String]) -> u64 {
    let mut commands = Commands::default();
    commands.add_libraries(libraries);
    (FIXED_ROOM + commands.bytes.len()) as u64
}

#[derive(Default)]
pub(super) struct Commands {
    bytes: Vec<u8>,
    count: u32,
}

impl Commands {
    pub fn of(
        format: &MachO,
        Linked { program, marks, image, options, .. }: Linked<'_, '_>,
        segments: &Segments,
        symbols: &SymbolTable,
        tables: &Tables,
    ) -> Self {
        let mut commands = Self::default();
        segments.commands().for_each(|bytes| commands.push(macho::LC_SEGMENT_64, bytes));

        let (system, sdk) = program.release.macos_versions;
        commands.add(macho::LC_BUILD_VERSION, &[], |command: &mut BuildVersionCommand<LE>| {
            command.platform.set(LE, macho::PLATFORM_MACOS);
            command.minos.set(LE, version(options.macos_version.unwrap_or(system)));
            command.sdk.set(LE, version(options.macos_sdk_version.unwrap_or(sdk)));
        });
        commands.add_start(&format.start, image.address(marks.entry).unwrap_or(BASE_ADDRESS));
        commands.add_tables(symbols, tables);

        let path = [LOADER.as_bytes(), b"\0"].concat();
        commands.add(macho::LC_LOAD_DYLINKER, &path, |command: &mut DylinkerCommand<LE>| {
            command.name.offset.set(LE, size_of::<DylinkerCommand<LE>>() as u32);
        });
        commands.add_libraries(&image.linkage().libraries);

        if !options.external.omits_build_id {
            commands.add(macho::LC_UUID, &[], |command: &mut UuidCommand<LE>| {
                command.uuid.iter_mut().zip(&options.gnu_build_id).for_each(|(to, id)| *to = *id);
            });
        }
        if let Some(signature) = &tables.signature {
            commands.add(macho::LC_CODE_SIGNATURE, &[], |command: &mut LinkeditDataCommand<LE>| {
                (command.dataoff, command.datasize) = span(signature);
            });
        }
        commands
    }

    fn add_start(&mut self, start: &Start, entry: u64) {
        let Start::Jumped { flavor, registers, pc } = *start else {
            return self.add(macho::LC_MAIN, &[], |command: &mut EntryPointCommand<LE>| {
                command.entryoff.set(LE, entry - BASE_ADDRESS);
            });
        };

        // Their size is given in units of 32 bits.
        let mut state = [flavor, 2 * registers as u32].map(u32::to_le_bytes).concat();
        let value = |register| if register == pc { entry } else { 0 };
        state.extend((0..registers).flat_map(|register| value(register).to_le_bytes()));
        self.add(macho::LC_UNIXTHREAD, &state, |_: &mut ThreadCommand<LE>| {});
    }

    fn add_tables(&mut self, symbols: &SymbolTable, tables: &Tables) {
        self.add(macho::LC_DYLD_INFO_ONLY, &[], |command: &mut DyldInfoCommand<LE>| {
            (command.rebase_off, command.rebase_size) = span(&tables.rebases);
            (command.bind_off, command.bind_size) = span(&tables.bindings);
        });

        let count = symbols.records.len() as u32;
        self.add(macho::LC_SYMTAB, &[], |command: &mut SymtabCommand<LE>| {
            command.symoff.set(LE, tables.records.start as u32);
            command.nsyms.set(LE, count);
            (command.stroff, command.strsize) = span(&tables.names);
        });

        let local_count = symbols.local_count as u32;
        self.add(macho::LC_DYSYMTAB, &[], |command: &mut DysymtabCommand<LE>| {
            command.nlocalsym.set(LE, local_count);
            command.iextdefsym.set(LE, local_count);
            command.iundefsym.set(LE, local_count);
            command.nundefsym.set(LE, count - local_count);
            command.indirectsymoff.set(LE, tables.indirect.start as u32);
            command.nindirectsyms.set(LE, symbols.indirect.len() as u32);
        });
    }

    fn add_libraries(&mut self, libraries: &[String]) {
        for library in libraries {
            let path = [library.as_bytes(), b"\0"].concat();
            self.add(macho::LC_LOAD_DYLIB, &path, |command: &mut DylibCommand<LE>| {
                command.dylib.name.offset.set(LE, size_of::<DylibCommand<LE>>() as u32);
            });
        }
    }

    /// Adds a command that starts as zeros, and that `rest` follows.
    fn add<Command: Pod>(&mut self, kind: u32, rest: &[u8], fill: impl FnOnce(&mut Command)) {
        let mut bytes = vec![0; size_of::<Command>()];
        fill(object::from_bytes_mut(&mut bytes).expect("it has room").0);
        bytes.extend(rest);
        self.push(kind, bytes);
    }

    fn push(&mut self, kind: u32, mut bytes: Vec<u8>) {
        let size = bytes.len().next_multiple_of(COMMAND_ALIGN);
        bytes.resize(size, 0);
        let start = LoadCommand { cmd: U32::new(LE, kind), cmdsize: U32::new(LE, size as u32) };
        bytes[..size_of_val(&start)].copy_from_slice(bytes_of(&start));

        self.bytes.extend(bytes);
        self.count += 1;
    }

    pub fn finish(self, format: &MachO) -> Vec<u8> {
        let header = MachHeader64 {
            magic: U32::new(BigEndian, macho::MH_CIGAM_64),
            cputype: U32::new(LE, format.machine.0),
            cpusubtype: U32::new(LE, format.machine.1),
            filetype: U32::new(LE, macho::MH_EXECUTE),
            ncmds: U32::new(LE, self.count),
            sizeofcmds: U32::new(LE, self.bytes.len() as u32),
            flags: U32::new(LE, macho::MH_DYLDLINK | macho::MH_PIE),
            reserved: U32::new(LE, 0),
        };
        [bytes_of(&header), &self.bytes].concat()
    }
}

/// An offset and a size.
fn span(range: &Range<u64>) -> (U32<LE>, U32<LE>) {
    (U32::new(LE, range.start as u32), U32::new(LE, (range.end - range.start) as u32))
}

fn version([major, minor, patch]: [u8; 3]) -> u32 {
    u32::from_be_bytes([0, major, minor, patch])
}
