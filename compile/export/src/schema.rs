//! How types, constants and the IR are stored. Each entry defines both directions, so they cannot
//! disagree.
//!
//! A body is stored as a tree from its procedures down, which leaves out nodes that nothing refers
//! to.

use smallvec::SmallVec;
use tuco_base::{IdVec, List, Name, Pos};
use tuco_ir::*;
use tuco_types::{
    Basic, BigInt, ChanDir, Constant, Declared, Field, Interface, Method, ObjectId, ObjectKind,
};
use tuco_types::{PackageId, Real, Signature, Term, TypeId, TypeKind, TypeParam};

use crate::decode::Decoder;
use crate::encode::Encoder;
use crate::record::{Definition, FileName, Head};
use crate::wire::{Wire, put_bytes, wire_as, wire_enums, wire_structs};

wire_structs! {
    Head { package, name, kind, ordinal, outer, file }
    Definition { aliased_receiver, type_params, ty, value, methods }
    Linkage { linkname, pragmas }
    Summary { inline_cost, extent, hot_size, is_abi0, leaks }
    Extent { size, has_loop, called_params }

    Signature { params, results, variadic, names, type_params }
    Field { name, package, ty, embedded, tag }
    Method { name, package, signature }
    Interface { methods, embedded, implicit }
    Term { tilde, ty }
    Declared { object, outer_len, all_args }
    TypeParam { owner, index, name }

    Proc { kind, suffix, pragmas, params, results, pos, body, end; captures: Vec::new(), original: None }
    Local { name, ty, pos, scope_lines, owner;
        flags: LocalFlags::empty(), origin: tuco_ir::LocalOrigin::Declared, same_as: None }
    Stmt { pos, kind }
    Expr { pos, ty, kind }
    Element { index, value }
    Case { value, target }
    TypeCase { ty, target }
    SelectCase { pos, channel, action, target }
    MethodName { name, package }
}

wire_enums! {
    ObjectKind { Const, Var, Func, Method { receiver, pointer }, Type, Alias }
    Constant { Unknown, Bool(value), String(bytes), Int(value), BigInt(value), Float(value), Complex(parts) }
    ChanDir { Both, Send, Receive }
    TypeKind {
        Basic(basic), Pointer(elem), Slice(elem), Array { len, elem }, Map { key, elem }, Chan { dir, elem },
        Func(signature), Struct(fields), Interface(interface), Tuple(parts), Named(declared), TypeParam(param),
        Alias(declared), Union(terms),
    }

    FuncKey {
        Declared(object, args), Method(receiver, name), InitVariables, Init(number),
        Specialized { instance, param, callee }, Literal { owner, suffix, signature }, Bound(method),
    }
    ProcKind { Plain, RangeBody, Wrapper, MethodValue(method) }
    Callee { Func(func), Value(value), Interface(value, name) }
    SelectAction { Send(value), Receive { value, ok } }
    StmtKind {
        Define(local, value), Assign(place, value), Update(op, place, value), Eval(value),
        CommaOk { value, ok, source }, Call { callee, args, results }, Go(func), Defer { func, frame }, Return(values),
        Block(block), If { cond, then, otherwise }, Loop(block), Range { subject, key, value, body },
        Switch { tag, cases, default }, TypeSwitch { subject, cases, default }, Select { cases, default },
        Label { label, loops }, Goto(label),
    }
    ExprKind {
        Zero, Bool(value), Int(value), Float(value), String(bytes), Exact(value), Local(local), Global(variable),
        Func(func), Closure(proc), Unary(op, x), Binary(op, x, y), Concat(parts), Deref(x), AddressOf(x),
        Field(x, index), Index(x, index), MapIndex(x, key), Slice { operand, low, high, max }, Convert(x), Assert(x),
        Unbox(x), Composite(elements), SliceLiteral { len, elements, is_variadic }, MapLiteral(entries), New(x),
        Builtin(builtin, args),
    }
    UnaryOp { Neg, Not, Complement }
    BinaryOp { Add, Sub, Mul, Div, Rem, And, Or, Xor, AndNot, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge, AndAlso, OrElse }
    Builtin {
        Append, AppendSlice, Cap, Clear, Close, Complex, Copy, Delete, Imag, Len, MakeChan, MakeMap, MakeSlice, Max,
        Min, Panic, Print, Println, Real, Receive, Recover, Send, UnsafeAdd, UnsafeSlice, UnsafeSliceData, UnsafeString,
        UnsafeStringData, SizeOf, AlignOf, OffsetOf, ElementHolder, DeferFrame, PanicRangeState, CheckWrapperReceiver, CheckNil,
        KeepAlive,
    }
}

wire_as! {
    Basic as u8: |&basic| basic as u8, |number| Basic::ALL[usize::from(number)];
    BigInt as Vec<u8>: BigInt::to_signed_bytes_le, |bytes| BigInt::from_signed_bytes_le(&bytes);
    Real as ((BigInt, BigInt), i64):
        |real| { let (above, below, exponent) = real.parts(); ((above.clone(), below.clone()), exponent) },
        |((above, below), exponent)| Real::new(above, below, exponent);
    Pragmas as u64: |pragmas| pragmas.bits().into(), |bits| Pragmas::from_bits_retain(bits as _);
    LocalId as usize: |id| id.index(), LocalId::new;
    ProcId as usize: |id| id.index(), ProcId::new;
    ExactId as usize: |id| id.index(), ExactId::new;
    Label as usize: |id| id.index(), Label::new;
}

/// Leaves each type to the method of that name in the encoder and the decoder, which keep state for
/// it.
macro_rules! wire_by_method {
    ($($ty:ty => $method:ident,)*) => {$(
        impl Wire for $ty {
            #[inline]
            fn put(&self, to: &mut Encoder<'_>) {
                to.$method(*self);
            }

            #[inline]
            fn get(from: &mut Decoder<'_>) -> Self {
                from.$method()
            }
        }
    )*};
}

wire_by_method! {
    Name => name,
    FileName => file,
    PackageId => package,
    ObjectId => object,
    TypeId => ty,
    FuncId => func,
    Pos => pos,
}

/// Stores a node of a body in place of its id.
macro_rules! wire_nodes {
    ($($id:ty => $arena:ident $(and $learnt:ident)?,)*) => {$(
        impl Wire for $id {
            fn put(&self, to: &mut Encoder<'_>) {
                $(to.$learnt(*self);)?
                to.body()[*self].put(to);
            }

            fn get(from: &mut Decoder<'_>) -> Self {
                let node = from.get();
                from.body().$arena.push(node)
            }
        }
    )*};
}

wire_nodes! {
    ExprId => exprs and learnt_of,
    StmtId => stmts,
}

macro_rules! wire_lists {
    ($($item:ty => $pool:ident,)*) => {$(
        impl Wire for List<$item> {
            fn put(&self, to: &mut Encoder<'_>) {
                to.slice(&to.body()[*self]);
            }

            fn get(from: &mut Decoder<'_>) -> Self {
                let items: SmallVec<[$item; 8]> = (0..from.reader.size()).map(|_| from.get()).collect();
                from.body().$pool.add(items)
            }
        }
    )*};
}

wire_lists! {
    ExprId => expr_lists,
    StmtId => stmt_lists,
    Option<LocalId> => result_lists,
    Element => elements,
    Case => cases,
    TypeCase => type_cases,
    SelectCase => select_cases,
}

impl Wire for List<u8> {
    fn put(&self, to: &mut Encoder<'_>) {
        let bytes = &to.body()[*self];
        put_bytes(&mut to.out, bytes);
    }

    fn get(from: &mut Decoder<'_>) -> Self {
        let bytes = from.reader.bytes();
        from.body().bytes.add(bytes.iter().copied())
    }
}

impl Encoder<'_> {
    /// Stores the current body, which is as it was built: nothing has been inlined into it or
    /// learnt about it.
    pub fn whole_body(&mut self) {
        let body = self.body();
        debug_assert!(body.inlined.is_empty() && body.static_procs.is_empty());
        body.label_count.put(self);
        body.type_params.put(self);
        self.slice(body.exact.values());
        self.slice(body.locals.values());
        self.slice(body.procs.values());
    }
}

impl Decoder<'_> {
    pub fn whole_body(mut self) -> Body {
        // An expression takes at least four bytes, and about eight with its share of the rest.
        self.body().exprs = IdVec::with_capacity(self.reader.0.len() / 8);
        let (label_count, type_params) = self.get();
        let (exact, locals, procs) =
            (Vec::get(&mut self).into(), Vec::get(&mut self).into(), Vec::get(&mut self).into());
        Body { label_count, type_params, exact, locals, procs, ..std::mem::take(self.body()) }
    }
}
