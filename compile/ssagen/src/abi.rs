//! Go's calling conventions: which arguments go in registers, and where the rest lie on the stack.

use smallvec::SmallVec;
use tuco_base::BitSet;
use tuco_ir::FuncId;
use tuco_obj::Abi;
use tuco_platform::Arch;
use tuco_ssa::RegisterParam;
use tuco_types::{TypeId, Types};

use crate::Context;
use crate::repr::{Class, Reprs};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Passed {
    pub ty: TypeId,
    pub in_registers: bool,
    /// Its place in the argument area. A parameter in registers has a home there too; a result has
    /// one only on a machine that passes everything on the stack.
    pub offset: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CallLayout {
    pub params: SmallVec<[Passed; 8]>,
    pub results: SmallVec<[Passed; 3]>,
    pub size: u32,
}

impl CallLayout {
    /// The area holds stack parameters, stack results and the homes of register parameters, each
    /// group word-aligned.
    pub fn new(
        cx: &Context<'_>,
        reprs: &mut Reprs,
        abi: Abi,
        params: impl Iterator<Item = TypeId>,
        results: impl Iterator<Item = TypeId>,
    ) -> Self {
        let mut area =
            Area { types: cx.program.types, arch: cx.configuration.target.arch, reprs, end: 0 };
        let mut params: SmallVec<[Passed; 8]> = area.assign(abi, params);
        let results = area.assign(abi, results);
        let homes_come_last = !area.arch.passes_on_stack;
        for param in params.iter_mut().filter(|param| param.in_registers && homes_come_last) {
            param.offset = area.reserve(param.ty);
        }
        Self { params, results, size: area.end.next_multiple_of(8) as u32 }
    }
}

/// The home of each scalar that `list` has in registers.
pub(crate) fn homes(
    types: &Types,
    reprs: &mut Reprs,
    list: &[Passed],
) -> SmallVec<[RegisterParam; 8]> {
    let mut homes = SmallVec::new();
    for passed in list.iter().filter(|passed| passed.in_registers) {
        let repr = reprs.get(types, passed.ty);
        let parts = reprs.parts(&repr).iter();
        homes.extend(
            parts.map(|part| RegisterParam { ty: part.ty, home: passed.offset + part.offset }),
        );
    }
    homes
}

struct Area<'a> {
    types: &'a Types,
    arch: &'a Arch,
    reprs: &'a mut Reprs,
    end: u64,
}

impl Area<'_> {
    fn assign<C: FromIterator<Passed>>(
        &mut self,
        abi: Abi,
        list: impl Iterator<Item = TypeId>,
    ) -> C {
        let has_scalars = abi == Abi::Internal || self.arch.passes_on_stack;
        let mut ints = if has_scalars { self.arch.integer_argument_registers } else { 0 };
        let mut floats = if has_scalars { self.arch.float_argument_registers } else { 0 };
        let passed = list.map(|ty| {
            let repr = self.reprs.get(self.types, ty);
            let float_parts =
                self.reprs.parts(&repr).iter().filter(|part| part.ty.is_float()).count();
            let int_parts = repr.part_count() - float_parts;
            if repr.size == 0 || !repr.has_parts() || int_parts > ints || float_parts > floats {
                return Passed { ty, in_registers: false, offset: self.reserve(ty) };
            }
            (ints, floats) = (ints - int_parts, floats - float_parts);
            let offset = if self.arch.passes_on_stack { self.reserve(ty) } else { 0 };
            Passed { ty, in_registers: true, offset }
        });
        let passed = passed.collect();
        self.end = self.end.next_multiple_of(8);
        passed
    }

    fn reserve(&mut self, ty: TypeId) -> u32 {
        // An area this large makes a frame that the back end refuses, so the offsets need only not
        // overflow.
        const TOO_LARGE: u64 = 1 << 31;
        let repr = self.reprs.get(self.types, ty);
        let offset = self.end.next_multiple_of(repr.align.into());
        self.end = (offset + repr.size).min(TOO_LARGE);
        offset as u32
    }
}

/// The contents of `<f>.args_stackmap` and `<f>.arginfo0`.
pub struct AssemblyArgs {
    pub stack_map: Vec<u8>,
    pub arg_info: Vec<u8>,
}

pub(crate) fn assembly_args(cx: &Context<'_>, reprs: &mut Reprs, func: FuncId) -> AssemblyArgs {
    let types = cx.program.types;
    let signature = types.signature(cx.program.signature(func));
    let (params, results) = (signature.params.iter().copied(), signature.results.iter().copied());
    let layout = CallLayout::new(cx, reprs, Abi::Abi0, params, results);
    let words = layout.size as usize / 8;
    // The first map holds the parameters. The second, for code that has set its results, adds
    // those.
    let groups =
        &[&layout.params[..], &layout.results[..]][..if layout.results.is_empty() { 1 } else { 2 }];
    let mut stack_map = [groups.len() as u32, words as u32].map(u32::to_le_bytes).concat();
    let mut pointers = BitSet::default();
    for group in groups {
        for passed in group.iter().filter(|passed| types.has_pointers(passed.ty)) {
            for word in cx.catalog.pointer_mask(passed.ty).iter() {
                pointers.insert(passed.offset as usize / 8 + word);
            }
        }
        let byte = |first: usize| {
            (0..8).map(|bit| u8::from(pointers.contains(first + bit)) << bit).sum::<u8>()
        };
        stack_map.extend((0..words).step_by(8).map(byte));
    }
    AssemblyArgs { stack_map, arg_info: arg_info(types, reprs, &layout) }
}

/// The program that tells a traceback how to print the parameters (`internal/abi.TraceArgs*`).
pub(crate) fn arg_info(types: &Types, reprs: &mut Reprs, layout: &CallLayout) -> Vec<u8> {
    let mut info = ArgInfo { types, reprs, bytes: Vec::new(), shown: 0 };
    layout.params.iter().all(|param| info.value(param.ty, param.offset.into(), 0));
    info.bytes.push(ArgInfo::END);
    info.bytes
}

struct ArgInfo<'a> {
    types: &'a Types,
    reprs: &'a mut Reprs,
    bytes: Vec<u8>,
    shown: usize,
}

impl ArgInfo<'_> {
    const END: u8 = 0xff;
    const OPEN: u8 = 0xfe;
    const CLOSE: u8 = 0xfd;
    const ELLIPSIS: u8 = 0xfc;
    const TOO_FAR: u8 = 0xfb;
    const FIRST_OPERATOR: u64 = 0xf0;
    const MAX_SHOWN: usize = 10;
    const MAX_DEPTH: usize = 5;

    /// Describes one value, and says whether there is room for another.
    fn value(&mut self, ty: TypeId, offset: u64, depth: usize) -> bool {
        if self.shown >= Self::MAX_SHOWN {
            self.bytes.push(Self::ELLIPSIS);
            return false;
        }
        let repr = self.reprs.get(self.types, ty);
        let components: SmallVec<[(TypeId, u64); 4]> = match repr.class {
            Class::Struct => self
                .reprs
                .fields(&repr)
                .iter()
                .take(Self::MAX_SHOWN + 1)
                .map(|field| (field.ty, field.offset))
                .collect(),
            Class::Array => {
                let size = self.types.size_of(repr.elem);
                (0..repr.len)
                    .take(Self::MAX_SHOWN + 1)
                    .map(|index| (repr.elem, index * size))
                    .collect()
            }
            _ if repr.part_count() > 1 => {
                let word = |size| if size == 4 { TypeId::UINT32 } else { TypeId::UINT64 };
                self.reprs
                    .parts(&repr)
                    .iter()
                    .map(|part| (word(part.ty.size()), part.offset.into()))
                    .collect()
            }
            _ => {
                match offset {
                    ..Self::FIRST_OPERATOR => self.bytes.extend([offset as u8, repr.size as u8]),
                    _ => self.bytes.push(Self::TOO_FAR),
                }
                self.shown += 1;
                return true;
            }
        };
        self.bytes.push(Self::OPEN);
        if depth + 1 >= Self::MAX_DEPTH {
            self.bytes.push(Self::ELLIPSIS);
            self.shown += 1;
        } else {
            self.shown += usize::from(components.is_empty());
            components.into_iter().all(|(ty, inner)| self.value(ty, offset + inner, depth + 1));
        }
        self.bytes.push(Self::CLOSE);
        true
    }
}
