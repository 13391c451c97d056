//! The functions of a module: their types, the host's functions that they call, and their bodies
//! with every relocation written out at its own length.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_obj::{Abi, RelocKind};
use tuco_platform::wasm::{FIXED_TYPES, FUNCTION_TYPE, Import, ValueType};
use wasm_encoder::{
    CodeSection, Encode, EntityType, FunctionSection, ImportSection, TypeSection, ValType,
};

use super::{FIRST_STACK, FIRST_STACK_TOP};
use crate::dwarf::Linked;
use crate::error::{LinkError, Result};
use crate::group::Group;
use crate::layout::{FIRST_FUNCTION, NUMBERED_CODE};
use crate::program::{SymId, Symbol};
use crate::relocate::{Referent, Renderer};

type Signature = [Vec<ValueType>; 2];

#[derive(Default)]
pub(super) struct Functions {
    /// By number.
    pub ids: Vec<SymId>,
    pub types: TypeSection,
    pub imports: ImportSection,
    pub declarations: FunctionSection,
    pub code: CodeSection,
    type_indexes: FxHashMap<Signature, u32>,
    /// The index of each symbol that stands for an import. Several may stand for one.
    imported: FxHashMap<SymId, u32>,
}

pub(super) fn encoded(ty: ValueType) -> ValType {
    [ValType::I32, ValType::I64, ValType::F32, ValType::F64][ty.index()]
}

impl Functions {
    pub fn new(linked: Linked<'_, '_>) -> Result<Self> {
        let pieces =
            Group::Text.section().groups.iter().flat_map(|&group| &linked.image[group].pieces);
        let mut functions = Self { ids: pieces.map(|piece| piece.id).collect(), ..Self::default() };
        for (params, results) in FIXED_TYPES {
            functions.type_index([params.into(), results.into()]);
        }
        functions.add_imports(linked);

        let first_stack = linked.program.lookup(FIRST_STACK, Abi::Abi0);
        let rewrite =
            |&id: &SymId| functions.rewrite(linked, linked.program.symbol(id), first_stack);
        let rewritten = functions.ids.par_iter().map(rewrite).collect::<Result<Vec<_>>>()?;
        let mut undefined = Vec::new();
        for body in rewritten {
            let ty = functions.type_index(body.signature);
            functions.declarations.function(ty);
            functions.code.raw(&body.bytes);
            undefined.extend(body.undefined);
        }
        LinkError::check_all(undefined, linked.options.all_errors)?;
        Ok(functions)
    }

    /// Those of the functions in `ids`, which follow the imports.
    pub fn indexes(&self) -> Range<u32> {
        self.imports.len()..self.imports.len() + self.ids.len() as u32
    }

    pub fn index_at(&self, address: u64) -> u32 {
        self.imports.len() + (address - NUMBERED_CODE - FIRST_FUNCTION) as u32
    }

    fn type_index(&mut self, signature: Signature) -> u32 {
        *self.type_indexes.entry(signature).or_insert_with_key(|signature| {
            let [params, results] =
                signature.each_ref().map(|types| types.iter().copied().map(encoded));
            self.types.ty().function(params, results);
            self.types.len() - 1
        })
    }

    fn add_imports(&mut self, Linked { program, image, .. }: Linked<'_, '_>) {
        let mut by_name = FxHashMap::default();
        for &id in image.unplaced() {
            let name = program.symbol(id).text_name();
            let Some(import) = Import::from_symbol(&name) else { continue };
            let index = *by_name.entry(name.clone()).or_insert_with(|| {
                let ty = self.type_index([import.params, import.results]);
                self.imports.import(import.module, import.name, EntityType::Function(ty));
                self.imports.len() - 1
            });
            self.imported.insert(id, index);
        }
    }

    fn rewrite<'a>(
        &self,
        Linked { program, marks, image, .. }: Linked<'_, 'a>,
        function: Symbol<'_, 'a>,
        first_stack: Option<SymId>,
    ) -> Result<Body> {
        let data = function.data();
        let (signature, code) = split_signature(data).ok_or_else(|| {
            let problem = "WebAssembly from gc's compiler or assembler is not supported by tuco";
            function.object.error(format_args!("{function}: {problem}"))
        })?;
        let mut body =
            Body { signature, bytes: Vec::with_capacity(2 * code.len()), undefined: Vec::new() };

        let mut done = data.len() - code.len();
        for reloc in function.relocs().iter().filter(|reloc| reloc.size() > 0) {
            let at = reloc.offset() as usize;
            let misplaced = || function.corrupt(format_args!("relocation at {at} is out of place"));
            body.bytes.extend_from_slice(
                data.get(done..at).filter(|_| at < data.len()).ok_or_else(misplaced)?,
            );
            done = at + 1;

            let target = program.target(function.object, reloc.target())?;
            let Some(kind @ (RelocKind::Call | RelocKind::Addr)) = reloc.kind() else {
                return Err(misplaced());
            };
            if let Some(index) = self.imported.get(&target.id()).filter(|_| kind == RelocKind::Call)
            {
                index.encode(&mut body.bytes);
                continue;
            }

            let address =
                match (Renderer { program, marks, image }).referent(kind, Some(target.id())) {
                    _ if Some(target.id()) == first_stack => {
                        FIRST_STACK_TOP.wrapping_sub(target.record().size().into())
                    }
                    Referent::Address(address) => address,
                    _ => {
                        body.undefined.push(program.undefined(function, target));
                        continue;
                    }
                };
            match kind {
                RelocKind::Call if address < NUMBERED_CODE => {
                    return Err(LinkError::new(format_args!(
                        "{function} calls {target}, which is data"
                    )));
                }
                RelocKind::Call => self.index_at(address).encode(&mut body.bytes),
                _ => {
                    let value = reloc.addend().wrapping_add_unsigned(image.pointer_to(address));
                    let is_narrow = body.bytes.last() == Some(&I32_CONST);
                    (if is_narrow { (value as i32).into() } else { value }).encode(&mut body.bytes)
                }
            }
        }
        body.bytes.extend_from_slice(&data[done..]);
        Ok(body)
    }
}

const I32_CONST: u8 = 0x41;

struct Body {
    signature: Signature,
    bytes: Vec<u8>,
    undefined: Vec<String>,
}

/// No function has so many parameters that their count takes two bytes.
fn split_signature(data: &[u8]) -> Option<(Signature, &[u8])> {
    let mut rest = data.strip_prefix(&[FUNCTION_TYPE])?;
    let mut types = || {
        let count = *rest.split_off_first()?;
        let bytes = rest.split_off(..usize::from(count))?;
        bytes.iter().map(|&byte| ValueType::from_byte(byte)).collect::<Option<_>>()
    };
    Some(([types()?, types()?], rest))
}
