//! `print` and `println`.

use tuco_base::Diagnostic;
use tuco_ir::ExprId;
use tuco_platform::runtime::Entry;
use tuco_ssa::Type;
use tuco_types::TypeId;

use crate::Lower;
use crate::repr::Class;

/// One call in the runtime's print family.
enum Piece {
    /// Neighbouring constants, joined so that the runtime's many messages stay small.
    Text(Vec<u8>),
    Value(TypeId, crate::emit::Scalars),
}

impl Lower<'_> {
    pub(crate) fn print(&mut self, args: &[ExprId], as_line: bool) {
        let mut pieces = Vec::new();
        let add_text = |pieces: &mut Vec<Piece>, bytes: &[u8]| match pieces.last_mut() {
            Some(Piece::Text(text)) => text.extend(bytes),
            _ => pieces.push(Piece::Text(bytes.into())),
        };
        for (index, &arg) in args.iter().enumerate() {
            if as_line && index > 0 {
                add_text(&mut pieces, b" ");
            }
            match self.string_bytes(arg).filter(|_| self.body[arg].ty == TypeId::STRING) {
                Some(bytes) => add_text(&mut pieces, bytes),
                None if matches!(self.class_of(arg), Class::Struct | Class::Array) => {
                    self.refuse_to_print(arg, as_line)
                }
                None => pieces.push(Piece::Value(self.body[arg].ty, self.scalars(arg))),
            }
        }
        if as_line {
            add_text(&mut pieces, b"\n");
        }
        self.call_runtime(Entry::printlock, &[]);
        for piece in pieces {
            let (function, args) = match piece {
                Piece::Text(text) if text == b"\n" => (Entry::printnl, Default::default()),
                Piece::Text(text) if text == b" " => (Entry::printsp, Default::default()),
                Piece::Text(text) => (Entry::printstring, self.string_constant(&text)),
                Piece::Value(ty, mut values) => {
                    let class = self.repr(ty).class;
                    if let Class::Signed | Class::Unsigned = class {
                        values[0] = self.resize(values[0], Type::I64, class == Class::Signed);
                    }
                    (self.printer(ty), values)
                }
            };
            self.call_runtime(function, &args);
        }
        self.call_runtime(Entry::printunlock, &[]);
    }

    /// Only now is the type known in an instance.
    fn refuse_to_print(&mut self, arg: ExprId, as_line: bool) {
        let ty = self.cx.program.types.display(self.body[arg].ty);
        let is_named = as_line && self.cx.catalog.release.minor >= 27;
        let builtin = if is_named { "println" } else { "print" };
        let message = format!("illegal types for operand: {builtin}\n\t{ty}");
        self.notes.errors.push(Diagnostic::new(self.b.pos, message));
    }

    fn printer(&mut self, ty: TypeId) -> Entry {
        let repr = self.repr(ty);
        match (repr.class, repr.size) {
            (Class::Bool, _) => Entry::printbool,
            (Class::Signed, _) => Entry::printint,
            (Class::Unsigned, _) if self.is_named(ty, "runtime", "hex") => Entry::printhex,
            (Class::Unsigned, _) => Entry::printuint,
            (Class::Float, 4) => Entry::printfloat32,
            (Class::Float, _) => Entry::printfloat64,
            (Class::Complex, 8) => Entry::printcomplex64,
            (Class::Complex, _) => Entry::printcomplex128,
            (Class::String, _) if self.is_named(ty, "runtime", "quoted") => Entry::printquoted,
            (Class::String, _) => Entry::printstring,
            (Class::Any, _) => Entry::printeface,
            (Class::Interface, _) => Entry::printiface,
            (Class::Slice, _) => Entry::printslice,
            _ if repr.has_pointers => Entry::printpointer,
            _ => Entry::printuintptr,
        }
    }
}
