//! Turns expressions into data.
//!
//! A read-only image must be wholly constant. The initial value of a variable may also point to new
//! variables, and may leave parts for the package's `init` to fill in.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use tuco_base::{List, Name, Pos};
use tuco_ir::{Body, Builtin, Element, ExprId, ExprKind, FuncKey, LocalId, ProcId, ProcKind};
use tuco_obj::format::MAX_SYMBOL_SIZE;
use tuco_obj::{Reloc, RelocKind, Sym};
use tuco_platform::layout::WORD;
use tuco_types::{Basic, Declaration, ObjectId, ObjectKind, TypeId, TypeKind};

use crate::Catalog;
use crate::image::Image;

/// A read-only image larger than this must be mostly written out in the source, or clearing memory
/// is cheaper.
const MAX_SPARSE_BYTES: u64 = 4096;
const MAX_BYTES_PER_LEAF: u64 = 256;
/// Nested calls can double a string again and again, so long ones are joined at run time.
const MAX_JOINED_BYTES: usize = 4096;

impl Catalog<'_> {
    /// A read-only image of a wholly constant expression.
    pub fn constant_data(&self, body: &Body, expr: ExprId) -> Option<Sym> {
        self.constant_array(body, &[expr])
    }

    /// A read-only array of wholly constant expressions of one type.
    pub fn constant_array(&self, body: &Body, exprs: &[ExprId]) -> Option<Sym> {
        let elements = exprs.iter().zip(0..).map(|(&value, index)| Element { index, value });
        self.constant_elements(body, body[*exprs.first()?].ty, exprs.len() as u64, elements)
    }

    /// A read-only array of `len` values of type `elem`, from the wholly constant elements of a
    /// literal.
    pub fn constant_elements(
        &self,
        body: &Body,
        elem: TypeId,
        len: u64,
        elements: impl IntoIterator<Item = Element>,
    ) -> Option<Sym> {
        let stride = self.types.size_of(elem);
        let size = stride.checked_mul(len).filter(|&size| size <= MAX_SYMBOL_SIZE)?;
        let mut evaluator = Evaluator::new(self, body, None, None);
        let mut image = Image::default();
        for element in elements {
            evaluator.write(element.value, &mut image, element.index * stride)?;
        }
        let is_dense = size <= MAX_SPARSE_BYTES.max(evaluator.leaves * MAX_BYTES_PER_LEAF);
        is_dense.then(|| image.into_content(size, self.symbols))
    }
}

/// What the initializers of a package's variables may draw on.
#[derive(Default)]
pub(crate) struct Statics {
    /// Variables that are known to hold these values at this point.
    pub globals: FxHashMap<ObjectId, Image>,
    pub unnamed_count: Cell<u32>,
}

/// A part of a variable.
#[derive(Clone)]
pub(crate) struct Place {
    pub root: Root,
    /// The index and type of each field or element on the way down.
    pub steps: Vec<(u64, TypeId)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Root {
    Variable(ObjectId),
    /// An unnamed variable of this type, which needs an object only if code must write to it.
    Unnamed(TypeId),
}

/// A value that `init` must compute, and store if it has a place.
pub(crate) struct Leftover {
    pub place: Option<Place>,
    pub value: ExprId,
}

pub(crate) struct Evaluator<'a> {
    catalog: &'a Catalog<'a>,
    body: &'a Body,
    /// `None` for read-only data.
    statics: Option<&'a Statics>,
    locals: Option<&'a FxHashMap<LocalId, Image>>,
    /// Where the value goes, if parts of it may be left over. Closures too are allowed only then.
    pub place: Option<Place>,
    pub leftovers: Vec<Leftover>,
    pub closures: Vec<ProcId>,
    pub used_locals: Vec<LocalId>,
    /// Whether all that has pointers must be left over.
    pub avoids_pointers: bool,
    leaves: u64,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        catalog: &'a Catalog<'a>,
        body: &'a Body,
        statics: Option<&'a Statics>,
        locals: Option<&'a FxHashMap<LocalId, Image>>,
    ) -> Self {
        let (leftovers, closures, used_locals) = Default::default();
        Self {
            catalog,
            body,
            statics,
            locals,
            place: None,
            leftovers,
            closures,
            used_locals,
            avoids_pointers: false,
            leaves: 0,
        }
    }

    pub fn image(&mut self, expr: ExprId) -> Option<Image> {
        let mut image = Image::default();
        let fits = self.catalog.types.size_of(self.body[expr].ty) <= MAX_SYMBOL_SIZE;
        fits.then(|| self.write(expr, &mut image, 0))??;
        Some(image)
    }

    /// Where parts may be left over, a failure has written nothing.
    fn write(&mut self, id: ExprId, image: &mut Image, at: u64) -> Option<()> {
        let (catalog, body, types) = (self.catalog, self.body, self.catalog.types);
        let ty = body[id].ty;
        self.leaves += 1;
        match body[id].kind {
            ExprKind::Zero => {}
            kind if self.avoids_pointers
                && types.has_pointers(ty)
                && !matches!(kind, ExprKind::Composite(_)) =>
            {
                return None;
            }
            ExprKind::Bool(value) => image.put_bytes(at, &[value.into()]),
            ExprKind::Int(value) => {
                image.put_bytes(at, &value.to_le_bytes()[..types.size_of(ty) as usize])
            }
            ExprKind::Float(value) if types.size_of(ty) == 4 => {
                image.put_bytes(at, &(value as f32).to_le_bytes())
            }
            ExprKind::Float(value) => image.put_bytes(at, &value.to_le_bytes()),
            ExprKind::String(bytes) => image.put_string(at, &body[bytes], catalog.symbols),
            ExprKind::Concat(parts) => {
                image.put_string(at, &self.concat(&body[parts])?, catalog.symbols)
            }
            ExprKind::Builtin(Builtin::Complex, parts) => {
                let [real, imaginary] = [0, 1].map(|index| self.whole_image(body[parts][index]));
                let (real, imaginary) = (real?, imaginary?);
                image.put_image(at, &real);
                image.put_image(at + types.size_of(ty) / 2, &imaginary);
            }
            ExprKind::Local(local) => {
                image.put_image(at, self.locals?.get(&local)?);
                self.used_locals.push(local);
            }
            ExprKind::Global(variable) => {
                image.put_image(at, self.statics?.globals.get(&variable)?)
            }
            ExprKind::Func(func) => {
                image.put_address(at, catalog.func_value(catalog.func_symbol(func)), 0)
            }
            ExprKind::Closure(proc)
                if self.place.is_some() && body[proc].kind == ProcKind::Plain =>
            {
                let init = catalog.program.funcs.intern(FuncKey::InitVariables);
                image.put_address(
                    at,
                    catalog.func_value(catalog.proc_symbol(init, &body[proc])),
                    0,
                );
                self.closures.push(proc);
            }
            ExprKind::AddressOf(place) => {
                let (variable, offset) = self.address(place)?;
                image.put_address(at, variable, offset);
            }
            ExprKind::Slice { operand, low: None, high: None, max: None } => {
                let ExprKind::AddressOf(array) = body[operand].kind else { return None };
                let &TypeKind::Array { len, .. } = types.underlying_kind(body[array].ty) else {
                    return None;
                };
                let (variable, offset) = self.address(array)?;
                image.put_slice(at, variable, offset, len);
            }
            ExprKind::Convert(operand) => self.convert(operand, ty, image, at)?,
            ExprKind::Composite(elements) => self.elements(ty, elements, image, at)?,
            ExprKind::SliceLiteral { len, elements, .. } => {
                let array = types.array(len.into(), types.elem(ty));
                let variable =
                    self.allocate(array, |this, image| this.elements(array, elements, image, 0))?;
                image.put_slice(at, variable, 0, len.into());
            }
            // As with gc, `new(T)` is on the heap, where finalizers and weak pointers work.
            ExprKind::New(value) if is_literal(body[value].kind) => {
                let variable =
                    self.allocate(body[value].ty, |this, image| this.part(value, image, 0))?;
                image.put_address(at, variable, 0);
            }
            _ => return None,
        }
        Some(())
    }

    /// Writes a value, or leaves it over.
    fn part(&mut self, value: ExprId, image: &mut Image, at: u64) -> Option<()> {
        let used = self.used_locals.len();
        if self.write(value, image, at).is_none() {
            let place = self.place.as_mut()?;
            if let Root::Unnamed(ty) = place.root {
                place.root = Root::Variable(declare_unnamed(self.catalog, ty));
            }
            self.used_locals.truncate(used);
            self.leftovers.push(Leftover { place: Some(place.clone()), value });
        }
        Some(())
    }

    /// The image of a value that has no place of its own, so that nothing in it can be left over.
    fn whole_image(&mut self, value: ExprId) -> Option<Image> {
        let (place, used) = (self.place.take(), self.used_locals.len());
        let image = self.image(value);
        self.place = place;
        if image.is_none() {
            self.used_locals.truncate(used);
        }
        image
    }

    fn concat(&mut self, parts: &[ExprId]) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        for &part in parts {
            // The image of a string points to its bytes, unless it is empty.
            if let Some(bytes) =
                self.whole_image(part)?.relocs.first().and_then(|reloc| reloc.target)
            {
                text.extend_from_slice(self.catalog.symbols.content_of(bytes)?.1);
            }
        }
        (text.len() <= MAX_JOINED_BYTES).then_some(text)
    }

    fn elements(
        &mut self,
        ty: TypeId,
        elements: List<Element>,
        image: &mut Image,
        at: u64,
    ) -> Option<()> {
        let types = self.catalog.types;
        let kind = types.underlying_kind(ty);
        for &Element { index, value } in &self.body[elements] {
            let (part_type, offset) = match kind {
                TypeKind::Struct(fields) if fields[index as usize].name == Name::BLANK => {
                    if self.whole_image(value).is_none() {
                        self.place.as_ref()?;
                        self.leftovers.push(Leftover { place: None, value });
                    }
                    continue;
                }
                TypeKind::Struct(fields) => {
                    (fields[index as usize].ty, types.field_offsets(ty)[index as usize])
                }
                &TypeKind::Array { elem, .. } => (elem, index * types.size_of(elem)),
                _ => return None,
            };
            self.place.iter_mut().for_each(|place| place.steps.push((index, part_type)));
            self.part(value, image, at + offset)?;
            self.place.iter_mut().for_each(|place| _ = place.steps.pop());
        }
        Some(())
    }

    /// A new variable of type `ty`, whose value `fill` writes.
    fn allocate(
        &mut self,
        ty: TypeId,
        fill: impl FnOnce(&mut Self, &mut Image) -> Option<()>,
    ) -> Option<Sym> {
        let catalog = self.catalog;
        let statics = self.statics.filter(|_| catalog.types.size_of(ty) <= MAX_SYMBOL_SIZE)?;
        let inner =
            self.place.as_ref().map(|_| Place { root: Root::Unnamed(ty), steps: Vec::new() });
        let outer = std::mem::replace(&mut self.place, inner);
        let mut image = Image::default();
        let filled = fill(self, &mut image);
        let inner = std::mem::replace(&mut self.place, outer);
        filled?;
        let number = statics.unnamed_count.replace(statics.unnamed_count.get() + 1);
        let sym = catalog.unnamed_variable(&format!(".stmp_{number}"), ty, image);
        if let Some(Place { root: Root::Variable(object), .. }) = inner {
            catalog.global_symbols.get_or(object, || sym);
        }
        Some(sym)
    }

    /// The variable that a place lies in, and its offset there.
    fn address(&self, place: ExprId) -> Option<(Sym, u64)> {
        let (body, types) = (self.body, self.catalog.types);
        let (base, offset) = match body[place].kind {
            ExprKind::Global(variable) => return Some((self.catalog.global_symbol(variable), 0)),
            ExprKind::Field(base, index) => {
                (base, types.field_offsets(body[base].ty)[index as usize])
            }
            ExprKind::Index(base, index) => {
                match (types.underlying_kind(body[base].ty), body[index].kind) {
                    (&TypeKind::Array { len, elem }, ExprKind::Int(index))
                        if (index as u64) < len =>
                    {
                        (base, index as u64 * types.size_of(elem))
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        self.address(base).map(|(variable, start)| (variable, start + offset))
    }

    fn convert(&mut self, operand: ExprId, to: TypeId, image: &mut Image, at: u64) -> Option<()> {
        let (body, types) = (self.body, self.catalog.types);
        let from = body[operand].ty;
        match (types.underlying_kind(from), types.underlying_kind(to), body[operand].kind) {
            (TypeKind::Interface(_), _, ExprKind::Zero) => Some(()),
            (TypeKind::Interface(_), _, ExprKind::Convert(inner)) => {
                self.convert(inner, to, image, at)
            }
            (TypeKind::Interface(_), ..) => None,
            (_, TypeKind::Interface(_), _) => self.interface(operand, to, image, at),
            (_, &TypeKind::Slice(elem), ExprKind::String(text))
                if types.basic(elem) == Some(Basic::Uint8) =>
            {
                let len = text.len() as u64;
                let bytes = self.allocate(types.array(len, elem), |_, image| {
                    image.put_bytes(0, &body[text]);
                    Some(())
                })?;
                image.put_slice(at, bytes, 0, len);
                Some(())
            }
            (source, target, _)
                if types.size_of(from) == types.size_of(to) && keeps_bits(source, target) =>
            {
                self.write(operand, image, at)
            }
            _ => None,
        }
    }

    fn interface(
        &mut self,
        value: ExprId,
        interface: TypeId,
        image: &mut Image,
        at: u64,
    ) -> Option<()> {
        let catalog = self.catalog;
        let ty = self.body[value].ty;
        let size = catalog.types.size_of(ty);
        if !catalog.is_direct_interface(ty) {
            let constant = if size <= MAX_SPARSE_BYTES { self.whole_image(value) } else { None };
            let data = match constant {
                Some(constant) => constant.into_content(size, catalog.symbols),
                None => self.allocate(ty, |this, image| this.part(value, image, 0))?,
            };
            image.put_address(at + WORD, data, 0);
        } else if matches!(
            catalog.types.underlying_kind(ty),
            TypeKind::Struct(_) | TypeKind::Array { .. }
        ) {
            image.put_image(at + WORD, &self.whole_image(value)?);
        } else {
            self.write(value, image, at + WORD)?;
        }
        image.put_address(at, catalog.interface_tag(ty, interface), 0);
        image.relocs.push(Reloc::marker(RelocKind::UseIface, catalog.type_symbol(ty), 0));
        Some(())
    }
}

fn is_literal(kind: ExprKind) -> bool {
    matches!(kind, ExprKind::Composite(_) | ExprKind::SliceLiteral { .. } | ExprKind::MapLiteral(_))
}

/// Whether a conversion between these underlying types of one size changes nothing in memory.
fn keeps_bits(from: &TypeKind, to: &TypeKind) -> bool {
    let is_bits = |kind: &TypeKind| match kind {
        TypeKind::Basic(basic) => basic.is_integer() || *basic == Basic::UnsafePointer,
        _ => matches!(kind, TypeKind::Pointer(_)),
    };
    match (from, to) {
        _ if is_bits(from) && is_bits(to) => true,
        (TypeKind::Basic(from), TypeKind::Basic(to)) => from == to,
        _ => std::mem::discriminant(from) == std::mem::discriminant(to),
    }
}

fn declare_unnamed(catalog: &Catalog<'_>, ty: TypeId) -> ObjectId {
    let types = catalog.types;
    let declaration = Declaration::new(
        catalog.program.package,
        types.names.intern(".stmp"),
        ObjectKind::Var,
        Pos::NONE,
    );
    let object = types.declare_unlisted(declaration);
    types.set_type(object, ty);
    object
}
