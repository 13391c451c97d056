//! Chooses the functions that compare and hash values in memory.
//!
//! Each comparable type is reduced to its *form*: a type of the same size that keeps only what
//! comparison sees. Plain memory becomes byte arrays, padding becomes blank fields, and names are
//! gone. Types of one form share one function.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tuco_base::Name;
use tuco_obj::{Definition, Reloc, Sym, SymFlags, SymKind};
use tuco_platform::layout::WORD;
use tuco_types::{Basic, Field, TypeId, TypeKind};
use xxhash_rust::xxh3::xxh3_128;

use crate::Catalog;
use crate::catalog::Debt;

/// How values of a type are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equality {
    Incomparable,
    /// Values are equal exactly when all their bytes are.
    Memory,
    /// It has floats, strings, interfaces, padding or blank fields.
    Special,
}

/// The forms that the runtime has functions for, and how the names of those begin.
const RUNTIME_FORMS: [(TypeId, &str); 7] = [
    (TypeId::STRING, "str"),
    (TypeId::FLOAT32, "f32"),
    (TypeId::FLOAT64, "f64"),
    (TypeId::COMPLEX64, "c64"),
    (TypeId::COMPLEX128, "c128"),
    (TypeId::ANY, "nilinter"),
    (TypeId::ERROR, "inter"),
];

/// A struct of more parts stays a field of its own, which keeps forms linear in the size of the
/// declarations.
const MAX_SPLICED_PARTS: usize = 8;
const MAX_FORM_NAME: usize = 64;

impl Catalog<'_> {
    pub fn equality(&self, ty: TypeId) -> Equality {
        match self.types.comparable(ty) {
            false => Equality::Incomparable,
            true if self.is_memory(self.form(ty)) => Equality::Memory,
            true => Equality::Special,
        }
    }

    /// The generated `func(p, q *T) bool` for a comparable type.
    pub fn equal_symbol(&self, ty: TypeId) -> Sym {
        let form = self.form(ty);
        self.owe(
            self.symbols.func(&["type:.eq.", &self.form_name(form)].concat()),
            Debt::Equal(form),
        )
    }

    /// The generated `func(p *T, seed uintptr) uintptr` for a comparable type.
    pub fn hash_symbol(&self, ty: TypeId) -> Sym {
        let form = self.form(ty);
        self.owe(
            self.symbols.func(&["type:.hash.", &self.form_name(form)].concat()),
            Debt::Hash(form),
        )
    }

    /// The closure for `abi.Type.Equal`.
    pub(crate) fn equal_closure(&self, ty: TypeId) -> Sym {
        self.runtime_closure(ty, "equal").unwrap_or_else(|| self.func_value(self.equal_symbol(ty)))
    }

    /// The closure for `abi.MapType.Hasher`.
    pub(crate) fn hash_closure(&self, ty: TypeId) -> Sym {
        self.runtime_closure(ty, "hash").unwrap_or_else(|| self.func_value(self.hash_symbol(ty)))
    }

    fn runtime_closure(&self, ty: TypeId, operation: &str) -> Option<Sym> {
        let (form, size) = (self.form(ty), self.types.size_of(ty));
        let name = match RUNTIME_FORMS.iter().find(|&&(known, _)| known == form) {
            Some((_, stem)) => ["runtime.", stem, operation].concat(),
            None if !self.is_memory(form) => return None,
            None if matches!(size, 0 | 1 | 2 | 4 | 8 | 16) => {
                format!("runtime.mem{operation}{}", size * 8)
            }
            None => return Some(self.sized_closure(operation, size)),
        };
        Some(self.func_value(self.symbols.func(&name)))
    }

    /// The runtime's functions for other sizes read the size from their closure.
    fn sized_closure(&self, operation: &str, size: u64) -> Sym {
        let mut closure = Definition::new(
            self.symbols.data(&format!("type:.{operation}func{size}")),
            SymKind::Rodata,
        );
        closure.flags = SymFlags::DUPOK;
        closure.write_reloc(Reloc::addr(
            0,
            self.symbols.func(&format!("runtime.mem{operation}_varlen")),
            0,
        ));
        closure.write_bytes(WORD as usize, &size.to_le_bytes());
        self.owe_definition(closure)
    }

    fn is_memory(&self, form: TypeId) -> bool {
        matches!(self.types.kind(form), TypeKind::Array { elem: TypeId::BYTE, .. })
    }

    fn form(&self, ty: TypeId) -> TypeId {
        let types = self.types;
        let ty = types.underlying(ty);
        self.comparison_forms.get_or(ty, || match *types.kind(ty) {
            _ if types.size_of(ty) == 0 => self.memory_form(0),
            TypeKind::Basic(basic)
                if basic == Basic::String || basic.is_float() || basic.is_complex() =>
            {
                ty
            }
            TypeKind::Interface(_) if ty == TypeId::ANY => ty,
            TypeKind::Interface(_) => TypeId::ERROR,
            TypeKind::Array { len: 1, elem } => self.form(elem),
            TypeKind::Array { len, elem } if !self.is_memory(self.form(elem)) => {
                types.array(len, self.form(elem))
            }
            TypeKind::Struct(_) => self.struct_form(ty),
            _ => self.memory_form(types.size_of(ty)),
        })
    }

    fn memory_form(&self, size: u64) -> TypeId {
        self.types.array(size, TypeId::BYTE)
    }

    fn struct_form(&self, ty: TypeId) -> TypeId {
        let types = self.types;
        let mut parts = Vec::new();
        self.add_parts(ty, 0, &mut parts);
        let part = types.names.intern("Part");
        let field =
            |name, ty| Field { name, package: None, ty, embedded: false, tag: Box::default() };
        let mut fields = Vec::with_capacity(parts.len() + 1);
        let mut end = 0;
        for (offset, form) in
            parts.into_iter().map(|(at, form)| (at, Some(form))).chain([(types.size_of(ty), None)])
        {
            if offset > end {
                fields.push(field(Name::BLANK, self.memory_form(offset - end)));
            }
            fields.extend(form.map(|form| field(part, form)));
            end = offset + form.map_or(0, |form| types.size_of(form));
        }
        match &fields[..] {
            [only] if only.name == part => only.ty,
            _ => types.struct_of(fields),
        }
    }

    /// Appends the offset and form of each compared field of a struct, joining runs of plain
    /// memory.
    fn add_parts(&self, ty: TypeId, base: u64, parts: &mut Vec<(u64, TypeId)>) {
        let types = self.types;
        for (field, offset) in types.fields(ty).iter().zip(types.field_offsets(ty)) {
            let (offset, size) = (base + offset, types.size_of(field.ty));
            if field.name == Name::BLANK || size == 0 {
                continue;
            }
            let form = self.form(field.ty);
            match (types.kind(form), parts.last_mut()) {
                (TypeKind::Struct(inner), _) if inner.len() <= MAX_SPLICED_PARTS => {
                    self.add_parts(form, offset, parts)
                }
                (_, Some((start, last)))
                    if self.is_memory(form)
                        && self.is_memory(*last)
                        && *start + types.size_of(*last) == offset =>
                {
                    *last = self.memory_form(offset + size - *start);
                }
                _ => parts.push((offset, form)),
            }
        }
    }

    /// For example `{mem4,pad4,[2]str}`.
    fn form_name(&self, form: TypeId) -> Arc<str> {
        self.form_names.get_or(form, || {
            let part = |field: &Field| match field.name {
                Name::BLANK => format!("pad{}", self.types.size_of(field.ty)),
                _ => self.form_name(field.ty).to_string(),
            };
            let name = match self.types.kind(form) {
                TypeKind::Array { len, elem: TypeId::BYTE } => format!("mem{len}"),
                TypeKind::Array { len, elem } => format!("[{len}]{}", self.form_name(*elem)),
                TypeKind::Struct(fields) => {
                    format!("{{{}}}", fields.iter().map(part).collect::<Vec<_>>().join(","))
                }
                _ => RUNTIME_FORMS
                    .iter()
                    .filter(|&&(known, _)| known == form)
                    .map(|&(_, stem)| stem)
                    .collect(),
            };
            if name.len() > MAX_FORM_NAME {
                format!("{:032x}", xxh3_128(name.as_bytes()))
            } else {
                name
            }
            .into()
        })
    }

    /// Whether a value of the type holds a leaf that passes `test`.
    pub(crate) fn has_leaf(&self, ty: TypeId, test: fn(&TypeKind) -> bool) -> bool {
        let mut worklist = vec![ty];
        let mut seen = FxHashSet::default();
        while let Some(ty) = worklist.pop() {
            match self.types.underlying_kind(ty) {
                _ if self.types.size_of(ty) == 0 => {}
                &TypeKind::Array { elem, .. } => worklist.push(elem),
                TypeKind::Struct(fields) => worklist
                    .extend(fields.iter().map(|field| field.ty).filter(|&ty| seen.insert(ty))),
                leaf if test(leaf) => return true,
                _ => {}
            }
        }
        false
    }

    /// Whether hashing a key can panic.
    pub fn holds_interface(&self, ty: TypeId) -> bool {
        self.has_leaf(ty, |leaf| matches!(leaf, TypeKind::Interface(_)))
    }
}
