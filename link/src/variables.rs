//! Variables that packages declare and the linker gives values: `-X` strings, the build's version,
//! runtime switches.

use std::collections::BTreeMap;

use tuco_obj::Abi;
use tuco_obj::format::AuxKind;
use tuco_tool::BuildMode;

use crate::error::{LinkError, Result};
use crate::group::{Group, Place};
use crate::inittask::InitOrder;
use crate::layout::{Generated, Layout};
use crate::mark::Marks;
use crate::options::Options;
use crate::program::{Program, SymId};
use crate::{fips, module};

const VERSION: &str = "runtime.buildVersion";
const MODULE_INFO: &str = "runtime.modinfo";
const RUNTIME_TASKS: &str = "runtime.runtime_inittasks";

pub(crate) struct Variables {
    /// The live string variables to set.
    strings: BTreeMap<String, Vec<u8>>,
    build_info: Vec<u8>,
    runtime_tasks: Vec<SymId>,
    /// The runtime's booleans to set.
    switches: Vec<&'static str>,
}

pub(crate) fn choose(
    program: &Program<'_>,
    marks: &Marks,
    init: &InitOrder,
    options: &Options,
) -> Result<Variables> {
    let mut values = options.strings.clone();
    values.entry(VERSION.into()).or_insert_with(|| program.version.into());
    let build_info = build_info(&values);
    let (mut strings, mut problems) = (BTreeMap::new(), Vec::new());
    for (name, value) in values {
        let Some(id) = program.lookup(&name, Abi::Abi0) else { continue };
        let Some(go_type) = program.aux(program.symbol(id), AuxKind::GoType)? else { continue };
        if go_type.name() == b"type:string" {
            strings.extend(marks.is_live(id).then_some((name, value)));
        } else {
            problems
                .push(format!("{name}: cannot set with -X: not a var of type string ({go_type})"));
        }
    }
    LinkError::check_all(problems, options.all_errors)?;
    // A function that exists only inlined is never live, but its code may be.
    let reads_profile = program.lookup("runtime.memProfileInternal", Abi::Internal);
    let no_memory_profile = !program.mode.shares_symbols
        && reads_profile.is_some_and(|id| program.symbol(id).is_defined() && !marks.is_live(id));

    let switches = [
        // Nothing can ask for a memory profile, so the runtime need not sample allocations.
        ("runtime.disableMemoryProfiling", no_memory_profile),
        ("runtime.isarchive", program.mode.build == BuildMode::CArchive),
        (
            "runtime.islibrary",
            matches!(program.mode.build, BuildMode::CShared | BuildMode::Reactor),
        ),
    ];
    let switches = switches.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect();
    Ok(Variables { strings, build_info, runtime_tasks: init.runtime.clone(), switches })
}

impl Variables {
    /// The symbols whose definitions in the inputs are replaced, here or by later phases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let always = [RUNTIME_TASKS, module::FIRST_MODULE, module::LAST_MODULE, fips::INFO];
        always
            .into_iter()
            .chain(self.switches.iter().copied())
            .chain(self.strings.keys().map(String::as_str))
    }

    pub fn add_to(self, layout: &mut Layout) {
        for (name, value) in self.strings {
            let length = value.len() as u64;
            // The terminator keeps the pointer of an empty string inside the symbol.
            let text = layout.append(
                Group::Rodata,
                1,
                Generated::new(format!("{name}.str"), [value, vec![0]].concat()),
            );
            let mut header = Generated::new(name, Vec::new());
            header.pointer(text);
            header.word(length);
            layout.append(Group::Data, 8, header);
        }
        let mut tasks = Generated::new(RUNTIME_TASKS, Vec::new());
        tasks.slice(add_task_list(layout, "go:runtime.inittasks", &self.runtime_tasks));
        layout.append(Group::NoptrData, 8, tasks);
        for name in self.switches {
            layout.append(Group::NoptrData, 1, Generated::new(name, vec![1]));
        }
        layout.append(Group::BuildInfo, 16, Generated::new("go:buildinfo", self.build_info));
    }
}

/// Adds an array of pointers to init tasks, and returns its place and length.
pub(crate) fn add_task_list(
    layout: &mut Layout,
    name: &'static str,
    tasks: &[SymId],
) -> (Place, usize) {
    let mut list = Generated::new(name, Vec::new());
    tasks.iter().for_each(|&task| list.pointer(Place::Symbol(task)));
    (layout.append(Group::NoptrData, 8, list), tasks.len())
}

/// What `go version -m` reads: a 32-byte header (pointer size 8, strings inline), then two counted
/// strings.
fn build_info(values: &BTreeMap<String, Vec<u8>>) -> Vec<u8> {
    let mut bytes = b"\xff Go buildinf:\x08\x02".to_vec();
    bytes.resize(32, 0);
    for name in [VERSION, MODULE_INFO] {
        let value = values.get(name).map_or(&[][..], Vec::as_slice);
        tuco_obj::varint::push(&mut bytes, value.len() as u64);
        bytes.extend_from_slice(value);
    }
    bytes.resize(bytes.len().next_multiple_of(16), 0);
    bytes
}
