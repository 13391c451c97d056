//! Builds tiny programs without a compiler. Their entry point calls `main.main`, and exits with its
//! result.

use std::process::Command;

use tempfile::TempDir;
use tuco_obj::{
    Abi, ContentKind, Definition, Function, Import, InlinedCall, ObjectFlags, ObjectHeader,
    PcTableBuilder, Reloc, RelocKind, Sym, SymFlags, SymKind, Symbols, write_object,
};
use tuco_tool::Context;

pub enum Step<'a> {
    Call(&'a str),
    CallC(&'a str),
    /// Adds the first byte of a symbol to the result.
    AddByte(&'a str),
    Mark(Reloc),
}

pub struct Package {
    pub path: &'static str,
    pub symbols: Symbols,
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    pub flags: ObjectFlags,
    pub header_line: String,
    /// What follows the header line in `__.PKGDEF`.
    pub pkgdef: &'static str,
    /// In JSON.
    pub cgo_directives: &'static str,
    /// The names and contents of the archive's further members.
    pub members: Vec<(String, Vec<u8>)>,
}

impl Package {
    pub fn new(path: &'static str, imports: &[&str]) -> Self {
        Self {
            path,
            symbols: Symbols::default(),
            definitions: Vec::new(),
            imports: imports
                .iter()
                .map(|&path| Import { path: path.into(), fingerprint: [0; 8] })
                .collect(),
            flags: ObjectFlags::empty(),
            header_line: tuco_platform::Configuration::default().header_line(),
            pkgdef: "tuco 1\n",
            cgo_directives: "",
            members: Vec::new(),
        }
    }

    pub fn runtime() -> Self {
        let mut runtime = Self { flags: ObjectFlags::STD, ..Self::new("runtime", &[]) };
        let entry = runtime.symbols.named("_rt0_amd64_linux", Abi::Abi0);
        let entry = runtime.function_with_frame(entry, 0, &[Step::Call("main.main")]);
        // MOVL AX, DI; MOVL $60, AX; SYSCALL. The kernel starts a process with AX zero.
        entry.write_bytes(entry.data.len() - 1, &[0x89, 0xc7, 0xb8, 60, 0, 0, 0, 0x0f, 0x05]);
        runtime.function("runtime.unreachableMethod", &[]);
        let c_entry = runtime.symbols.named("main", Abi::Abi0);
        runtime.function_with_frame(c_entry, 0, &[Step::Call("main.main")]);
        runtime
    }

    pub fn define(&mut self, definition: Definition) -> &mut Definition {
        self.definitions.push(definition);
        self.definitions.last_mut().unwrap()
    }

    pub fn data(&mut self, name: &str, kind: SymKind, bytes: &[u8]) -> &mut Definition {
        self.define(Definition::with_data(self.symbols.data(name), kind, bytes.into()))
    }

    pub fn function(&mut self, name: &str, steps: &[Step<'_>]) -> &mut Definition {
        self.function_with_frame(self.symbols.func(name), 0, steps)
    }

    /// The frame is only claimed in the function's tables.
    pub fn function_with_frame(
        &mut self,
        sym: Sym,
        frame: i32,
        steps: &[Step<'_>],
    ) -> &mut Definition {
        let mut code = Definition::new(sym, SymKind::Text);
        for step in steps {
            let (opcode, kind, target): (&[u8], _, _) = match *step {
                Step::Call(name) => (&[0xe8], RelocKind::Call, self.symbols.func(name)),
                Step::CallC(name) => (&[0xe8], RelocKind::Call, self.symbols.data(name)),
                Step::AddByte(name) => (&[0x02, 0x05], RelocKind::PcRel, self.symbols.data(name)),
                Step::Mark(reloc) => {
                    code.relocs.push(reloc);
                    continue;
                }
            };
            code.write_bytes(code.data.len(), opcode);
            code.write_reloc(Reloc::new(kind, code.data.len() as u32, 4, target, 0));
        }
        code.write_bytes(code.data.len(), &[0xc3]);
        let mut table = PcTableBuilder::default();
        table.set(0, frame);
        code.function = Some(Box::new(Function {
            pcsp: table.finish(code.size as u32, &self.symbols),
            pcfile: vec![(0, self.symbols.file("file.go"))],
            funcdata: vec![
                None,
                Some(self.symbols.content(ContentKind::Funcdata, &[1, 0, 0, 0, 0, 0, 0, 0])),
            ],
            ..Function::default()
        }));
        self.define(code)
    }

    /// A descriptor of a pointer-sized type, followed by a record for each method. Returns the
    /// offset of the first.
    pub fn go_type(&mut self, name: &str, methods: &[&str]) -> i64 {
        let symbols = &self.symbols;
        let encoded = |text: &str| {
            let is_exported = text.starts_with(char::is_uppercase);
            symbols.content(
                ContentKind::TypeName,
                &[&[is_exported.into(), text.len() as u8], text.as_bytes()].concat(),
            )
        };
        let mut descriptor =
            Definition::new(symbols.data(&format!("type:{name}")), SymKind::Rodata);
        descriptor.flags = SymFlags::DUPOK | SymFlags::TYPELINK;
        descriptor.write_bytes(0, [8u64, 8].map(u64::to_le_bytes).as_flattened());
        descriptor.write_reloc(Reloc::addr(
            32,
            symbols.content(ContentKind::GcBits, &1u64.to_le_bytes()),
            0,
        ));
        descriptor.write_reloc(Reloc::section_offset(40, encoded(name)));
        for (method, start) in methods.iter().zip((48..).step_by(16)) {
            let code = symbols.func(&format!("{name}.{method}"));
            descriptor.write_reloc(Reloc::section_offset(start, encoded(method)));
            for (at, target) in [(4, symbols.data("type:func()")), (8, code), (12, code)] {
                descriptor.write_reloc(Reloc::new(RelocKind::MethodOff, start + at, 4, target, 0));
            }
        }
        self.define(descriptor);
        48
    }

    pub fn archive(&self) -> Vec<u8> {
        let Self { path: package, flags, header_line, imports, .. } = self;
        let is_main = *package == "main";
        let header = ObjectHeader {
            header_line,
            package,
            is_main,
            flags: *flags,
            imports,
            cgo_directives: self.cgo_directives,
            ..ObjectHeader::default()
        };
        let object = write_object(&header, &self.symbols, &self.definitions).unwrap();
        let archive = tuco_pack::package_archive((header.text() + self.pkgdef).as_bytes(), &object);

        let mut archive = tuco_pack::ArchiveWriter::extending(archive).unwrap();
        self.members.iter().for_each(|(name, bytes)| archive.add(name, bytes));
        archive.finish()
    }
}

/// A program with methods, an interface call, an inline tree, variables and init tasks. It exits
/// with 3.
pub fn program_with_methods() -> [Package; 2] {
    let mut lib = Package::new("lib", &[]);
    lib.go_type("func()", &[]);
    lib.go_type("string", &[]);
    let called = lib.go_type("lib.I", &["called"]);
    let methods = ["called", "named", "Exported", "unused"];
    lib.go_type("lib.T", &methods);
    lib.go_type("lib.Unboxed", &["called"]);
    for name in methods
        .map(|method| format!("lib.T.{method}"))
        .iter()
        .map(String::as_str)
        .chain(["lib.Unboxed.called"])
    {
        lib.function(name, &[]);
    }
    lib.define(Definition::inlined_only(lib.symbols.func("lib.inlined"), Default::default(), 1));
    lib.data("lib..inittask", SymKind::NoptrData, &[0; 16]);
    lib.data("lib.three", SymKind::NoptrData, &[3]);

    let mut main = Package::new("main", &["lib"]);
    let marker =
        |kind, name, addend| Step::Mark(Reloc::marker(kind, main.symbols.data(name), addend));
    let steps = [
        Step::AddByte("lib.three"),
        marker(RelocKind::Keep, "type:lib.T", 0),
        marker(RelocKind::Keep, "type:lib.Unboxed", 0),
        marker(RelocKind::Keep, "main.text", 0),
        marker(RelocKind::UseIface, "type:lib.T", 0),
        marker(RelocKind::UseIfaceMethod, "type:lib.I", called),
        Step::Mark(Reloc::marker(RelocKind::UseNamedMethod, main.symbols.string(b"named"), 0)),
    ];
    let (file, callee) = (main.symbols.file("file.go"), main.symbols.func("lib.inlined"));
    let function = main.function("main.main", &steps).function.as_mut().unwrap();
    function.inline_tree.push(InlinedCall { parent: -1, file, line: 1, callee, parent_pc: 0 });
    let (string, lib_task) = (main.symbols.data("type:string"), main.symbols.data("lib..inittask"));
    main.data("main.text", SymKind::Data, &[0; 16]).go_type = Some(string);
    main.data("main..inittask", SymKind::NoptrData, &[0; 8]).relocs.push(Reloc::marker(
        RelocKind::InitOrder,
        lib_task,
        0,
    ));
    [main, lib]
}

/// A copy of `intact` with up to three bytes changed.
pub fn damage(intact: &[u8], seed: u64) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };

    let mut damaged = intact.to_vec();
    for _ in 0..=random(3) {
        let at = random(damaged.len());
        let byte = damaged[at];
        damaged[at] = [0, 0xff, byte ^ 1 << random(8), byte.wrapping_add(1)][random(4)];
    }
    damaged
}

/// A directory of archives, one for each package and one for the runtime.
pub struct Workspace {
    pub context: Context,
    _dir: TempDir,
}

impl Workspace {
    pub fn new(packages: &[Package]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let context = Context::new(dir.path());
        for package in [&Package::runtime()].into_iter().chain(packages) {
            let path = context.path(format!("{}.a", package.path));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            context.write(path, &package.archive()).unwrap();
        }
        Self { context, _dir: dir }
    }

    /// Links `a.out`. Returns what was printed, or the error with the directory left out of file
    /// names.
    pub fn link(&self, flags: &str) -> Result<String, String> {
        self.link_with(&flags.split_whitespace().collect::<Vec<_>>())
    }

    pub fn link_with(&self, flags: &[&str]) -> Result<String, String> {
        let args = [&["-L", "."], flags, &["main.a"]].concat();
        let args: Vec<_> = args.into_iter().map(String::from).collect();
        let dir = format!("{}/", self.context.dir().display());
        tuco_link::run(&args, &self.context)
            .map_err(|error| error.to_string().replace(&dir, "").replace("./", ""))?;
        Ok(String::from_utf8_lossy(&self.context.stdout.take()).into_owned())
    }

    pub fn exit_status(&self) -> i32 {
        self.exit_status_with(&[])
    }

    /// Links with the binary, since a file that this process writes may still be open in another
    /// test's child.
    pub fn exit_status_with(&self, flags: &[&str]) -> i32 {
        let linker = Command::new(env!("CARGO_BIN_EXE_link"))
            .args(flags)
            .args(["-L", ".", "main.a"])
            .current_dir(self.context.dir())
            .status();
        assert!(linker.unwrap().success());
        Command::new(self.context.path("a.out")).status().unwrap().code().unwrap()
    }
}
