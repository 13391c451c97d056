//! Composite literals.

use smallvec::SmallVec;
use tuco_base::{List, Name, Pos};
use tuco_check::Meaning;
use tuco_ir::{Element, ExprId, ExprKind};
use tuco_syntax as ast;
use tuco_types::{Field, Target, TypeId, TypeKind};

use crate::builder::Builder;

type Elements = SmallVec<[Element; 8]>;

impl Builder<'_> {
    /// `written` is the literal's type as written, unless that is elided.
    pub fn composite(
        &mut self,
        elements: &[ast::ExprId],
        written: Option<ast::ExprId>,
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let kind = match *self.types.core_kind(ty) {
            TypeKind::Pointer(elem) if written.is_none() => {
                let value = self.composite(elements, None, elem, pos);
                let pointer = self.add(ExprKind::New(value), self.types.pointer(elem), pos);
                return self.convert(pointer, ty);
            }
            TypeKind::Struct(ref fields) => {
                ExprKind::Composite(self.struct_elements(elements, fields))
            }
            TypeKind::Array { elem, .. } => {
                ExprKind::Composite(self.indexed_elements(elements, elem))
            }
            TypeKind::Slice(elem) => {
                let elements = self.indexed_elements(elements, elem);
                self.slice_literal(elements, false)
            }
            TypeKind::Map { key, elem } => return self.map_literal(elements, [key, elem], ty, pos),
            ref kind => unreachable!("a composite literal of {kind:?}"),
        };
        self.add(kind, ty, pos)
    }

    pub fn slice_literal(&self, elements: List<Element>, is_variadic: bool) -> ExprKind {
        let len = self.body[elements].iter().map(|element| element.index + 1).max().unwrap_or(0);
        ExprKind::SliceLiteral { len: len as u32, elements, is_variadic }
    }

    fn key_and_value(&self, element: ast::ExprId) -> (Option<ast::ExprId>, ast::ExprId) {
        match self.file()[element].kind {
            ast::ExprKind::KeyValue { key, value } => (Some(key), value),
            _ => (None, element),
        }
    }

    fn struct_elements(&mut self, elements: &[ast::ExprId], fields: &[Field]) -> List<Element> {
        let mut built = Elements::new();
        let mut promoted = Vec::new();
        for (position, &element) in elements.iter().enumerate() {
            let (key, value) = self.key_and_value(element);
            if let Some(selection) = key.and_then(|key| self.facts().selection(key))
                && let Target::Field { index, ty } = selection.member.target
            {
                let element = Element { index: index.into(), value: self.expr_as(value, ty) };
                promoted.push((&selection.member.path[..], element));
                continue;
            }

            let index = match key.map(|key| self.facts()[key].meaning) {
                Some(Meaning::Field(index)) => index as usize,
                _ => position,
            };
            let mark = self.mark();
            let value = self.expr_as(value, fields[index].ty);
            if fields[index].name != Name::BLANK {
                built.push(Element { index: index as u64, value });
            } else if !self.is_static(value) {
                self.settle(mark);
                self.discard(value);
            }
        }

        promoted.sort_by_key(|&(path, _)| path);
        self.add_embedded_literals(&promoted, 0, fields, &mut built);
        self.body.elements.add(built)
    }

    /// Adds the elements of a struct that lies `depth` embedded fields down. `promoted` has the
    /// values that it holds, each after the path to its own struct, and is sorted by those paths.
    fn add_embedded_literals(
        &mut self,
        promoted: &[(&[u32], Element)],
        depth: usize,
        fields: &[Field],
        built: &mut Elements,
    ) {
        for group in promoted.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)) {
            let (path, first) = group[0];
            let Some(&index) = path.get(depth) else {
                built.extend(group.iter().map(|&(_, element)| element));
                continue;
            };

            let ty = fields[index as usize].ty;
            let mut inner = Elements::new();
            self.add_embedded_literals(group, depth + 1, self.types.fields(ty), &mut inner);
            let kind = ExprKind::Composite(self.body.elements.add(inner));
            let value = self.add(kind, ty, self.body[first.value].pos);
            built.push(Element { index: index.into(), value });
        }
    }

    fn indexed_elements(&mut self, elements: &[ast::ExprId], elem: TypeId) -> List<Element> {
        let mut built = Elements::with_capacity(elements.len());
        for &element in elements {
            let (key, value) = self.key_and_value(element);
            let written = key.and_then(|key| self.facts().constant(key)?.to_u64());
            let index = written.unwrap_or(built.last().map_or(0, |last| last.index + 1));
            built.push(Element { index, value: self.expr_as(value, elem) });
        }
        self.body.elements.add(built)
    }

    /// Like gc, inserts the static entries first, and evaluates each other entry before the calls
    /// of the next.
    fn map_literal(
        &mut self,
        elements: &[ast::ExprId],
        entry_types: [TypeId; 2],
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let mark = self.mark();
        let (mut entries, mut dynamic) = (Vec::with_capacity(elements.len() * 2), Vec::new());
        for &element in elements {
            let (key, value) = self.key_and_value(element);
            let entry_mark = self.mark();
            let key = self.map_key(key.expect("a map entry has a key"), entry_types[0]);
            let value_mark = self.mark();
            let value = self.expr_as(value, entry_types[1]);
            match (self.is_static(key), self.is_static(value)) {
                (true, true) => entries.extend([key, value]),
                (static_key, static_value) => {
                    if !static_key {
                        self.early(entry_mark, key);
                    }
                    if !static_value {
                        self.early(value_mark, value);
                    }
                    dynamic.extend([key, value]);
                }
            }
        }
        let is_dynamic = !dynamic.is_empty();
        entries.append(&mut dynamic);
        let entries = self.list(&entries);
        let literal = self.add(ExprKind::MapLiteral(entries), ty, pos);
        if is_dynamic { self.early(mark, literal) } else { literal }
    }

    /// Whether the value is made of constants alone, and allocates nothing that the program could
    /// change.
    pub fn is_static(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Composite(elements) => {
                self.body[elements].iter().all(|element| self.is_static(element.value))
            }
            ExprKind::Convert(operand) => {
                self.types.is_interface(self.body[expr].ty) && self.is_static(operand)
            }
            _ => self.is_constant(expr),
        }
    }
}
