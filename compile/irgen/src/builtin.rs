//! Calls of the built-in functions.

use tuco_base::Pos;
use tuco_check::{Builtin as Source, Mode};
use tuco_ir::{Builtin, ExprId, ExprKind};
use tuco_syntax as ast;
use tuco_types::{Target, TypeId, TypeKind};

use crate::builder::Builder;

impl Builder<'_> {
    /// The operation that the call stands for. The caller sees to its effects.
    pub fn builtin_call(
        &mut self,
        source: Source,
        args: &[ast::ExprId],
        spread: bool,
        ty: TypeId,
        pos: Pos,
    ) -> ExprId {
        let (types, mark) = (self.types, self.mark());
        let as_they_are = |_| None;
        let (builtin, values) = match source {
            Source::New => return self.new_variable(args[0], ty, pos),
            Source::Sizeof | Source::Alignof | Source::Offsetof => {
                return self.layout_query(source, args[0], pos);
            }
            Source::Append if spread => {
                let is_nil = self.facts()[args[args.len() - 1]].mode == Mode::Nil;
                (
                    Builtin::AppendSlice,
                    self.values(args, |index| (index == 0 || is_nil).then_some(ty)),
                )
            }
            Source::Append => {
                let values =
                    self.values(args, |index| Some(if index == 0 { ty } else { types.elem(ty) }));
                if let [slice] = values[..] {
                    return slice;
                }
                (Builtin::Append, values)
            }
            Source::Delete => {
                let key = self.map_key_type(self.facts()[args[0]].ty);
                let mut values = self.values(args, |index| key.filter(|_| index == 1));
                let key = self.map_key_type(self.body[values[0]].ty).expect("delete takes a map");
                values[1] = self.convert(values[1], key);
                (Builtin::Delete, values)
            }
            Source::Make => {
                let builtin = match types.core_kind(ty) {
                    TypeKind::Slice(_) => Builtin::MakeSlice,
                    TypeKind::Map { .. } => Builtin::MakeMap,
                    _ => Builtin::MakeChan,
                };
                (builtin, self.values(&args[1..], as_they_are))
            }
            Source::Max => (Builtin::Max, self.values(args, |_| Some(ty))),
            Source::Min => (Builtin::Min, self.values(args, |_| Some(ty))),
            Source::Panic => (Builtin::Panic, self.values(args, |_| Some(TypeId::ANY))),
            Source::Add => {
                (Builtin::UnsafeAdd, self.values(args, |index| (index == 0).then_some(ty)))
            }
            Source::String => (
                Builtin::UnsafeString,
                self.values(args, |index| (index == 0).then(|| types.pointer(TypeId::BYTE))),
            ),
            Source::StringData => {
                (Builtin::UnsafeStringData, self.values(args, |_| Some(TypeId::STRING)))
            }
            Source::Slice => (Builtin::UnsafeSlice, self.values(args, as_they_are)),
            Source::SliceData => (Builtin::UnsafeSliceData, self.values(args, as_they_are)),
            Source::Cap => (Builtin::Cap, self.values(args, as_they_are)),
            Source::Clear => (Builtin::Clear, self.values(args, as_they_are)),
            Source::Close => (Builtin::Close, self.values(args, as_they_are)),
            Source::Complex => (Builtin::Complex, self.values(args, as_they_are)),
            Source::Copy => (Builtin::Copy, self.values(args, as_they_are)),
            Source::Imag => (Builtin::Imag, self.values(args, as_they_are)),
            Source::Len => (Builtin::Len, self.values(args, as_they_are)),
            Source::Print => (Builtin::Print, self.values(args, as_they_are)),
            Source::Println => (Builtin::Println, self.values(args, as_they_are)),
            Source::Real => (Builtin::Real, self.values(args, as_they_are)),
            Source::Recover => (Builtin::Recover, self.values(args, as_they_are)),
        };
        let operation =
            self.builtin(builtin, &values, if ty == TypeId::VOID { TypeId::BOOL } else { ty }, pos);
        let is_early = !source.is_statement() && !source.is_unsafe() && source != Source::Append;
        if is_early { self.early(mark, operation) } else { operation }
    }

    /// `new(T)` or `new(value)`.
    fn new_variable(&mut self, arg: ast::ExprId, ty: TypeId, pos: Pos) -> ExprId {
        let (mark, elem) = (self.mark(), self.types.elem(ty));
        if self.facts()[arg].mode == Mode::Type {
            let zero = self.add(ExprKind::Zero, elem, pos);
            return self.add(ExprKind::New(zero), ty, pos);
        }
        let mut value = self.expr_as(arg, elem);
        // Only `&T{}` may become static data. cgo's checks refuse a pointer to such data, and gc
        // puts `new(T{})` on the heap.
        if matches!(self.body[value].kind, ExprKind::Composite(_)) {
            value = self.add(ExprKind::Convert(value), elem, pos);
        }
        let pointer = self.add(ExprKind::New(value), ty, pos);
        self.early(mark, pointer)
    }

    /// A size, alignment or offset that depends on type parameters. A zero value stands in for the
    /// operand.
    fn layout_query(&mut self, source: Source, arg: ast::ExprId, pos: Pos) -> ExprId {
        let (facts, arg) = (self.facts(), self.file().unparen(arg));
        if source == Source::Offsetof
            && let (ast::ExprKind::Selector { base, .. }, Some(selection)) =
                (self.file()[arg].kind, facts.selection(arg))
            && let Target::Field { index, .. } = selection.member.target
        {
            let holder = match *self.types.core_kind(facts[base].ty) {
                TypeKind::Pointer(elem) => elem,
                _ => facts[base].ty,
            };
            let [root, base] = [holder; 2].map(|ty| self.add(ExprKind::Zero, ty, pos));
            let inner = self.follow_path(root, &selection.member.path, pos);
            let selector = self.field(inner, index, pos);
            return self.builtin(Builtin::OffsetOf, &[selector, base], TypeId::UINTPTR, pos);
        }
        let operand = self.add(ExprKind::Zero, facts[arg].ty, pos);
        let builtin = if source == Source::Sizeof { Builtin::SizeOf } else { Builtin::AlignOf };
        self.builtin(builtin, &[operand], TypeId::UINTPTR, pos)
    }
}
