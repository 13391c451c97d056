//! A random function in the making, and the steps that the shapes of both worlds are built from.

use tuco_base::{BitSet, Pos};
use tuco_obj::{Abi, Sym, Symbols};
use tuco_ssa::{
    Builder, CallData, CallTarget, Cond, Func, Op, Shape, ShapeId, Slot, SlotData, SlotHome, Type,
    Value, Variable,
};

use crate::Random;

pub(crate) struct Generator<'a, P> {
    pub random: &'a mut Random,
    pub symbols: &'a Symbols,
    pub code: Builder,
    pub variables: Vec<(Variable, Type)>,
    pub slots: Vec<Slot>,
    /// What only one world's shapes need.
    pub plan: P,
}

impl<'a, P> Generator<'a, P> {
    pub fn new(random: &'a mut Random, symbols: &'a Symbols, pos: Pos, plan: P) -> Self {
        let mut code = Builder::default();
        code.start(pos);
        Self { random, symbols, code, variables: Vec::new(), slots: Vec::new(), plan }
    }

    pub fn finish(mut self, results: &[Value]) -> Func {
        self.code.terminate(Op::Return, results, &[]);
        self.code.finish();
        self.code.func
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) -> Value {
        self.code.push(op, Type::Void, args)
    }

    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        self.code.push(Op::Const(ty.wrap(bits)), ty, &[])
    }

    pub fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Value {
        self.code.push(Op::Compare(cond), Type::BOOL, &[x, y])
    }

    pub fn add_variable(&mut self, value: Value) {
        let ty = self.code.func[value].ty;
        let variable = self.code.variable(ty);
        self.code.assign(variable, value);
        self.variables.push((variable, ty));
    }

    /// Any variable of this type, if there is one.
    pub fn find_variable(&mut self, ty: Type) -> Option<Variable> {
        let fitting: Vec<_> =
            self.variables.iter().filter(|pair| pair.1 == ty).map(|pair| pair.0).collect();
        (!fitting.is_empty()).then(|| self.random.pick(&fitting))
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        self.find_variable(ty).expect("a variable has this type")
    }

    /// Gives the value to a variable of its type, if there is one.
    pub fn keep(&mut self, value: Value) {
        if let Some(variable) = self.find_variable(self.code.func[value].ty) {
            self.code.assign(variable, value);
        }
    }

    /// Starts the life of a new slot, and gives its address. The caller must zero it.
    pub fn add_slot(&mut self, size: u32, pointers: BitSet) -> Value {
        let data = SlotData { size, align: 8, pointers, home: SlotHome::Frame, pinned: false };
        let slot = self.code.func.slots.push(data);
        self.slots.push(slot);

        self.effect(Op::SlotInit(slot), &[]);
        self.code.push(Op::SlotAddr(slot), Type::Ptr, &[])
    }

    pub fn add_shape(&mut self, size: u64, descriptor: Option<Sym>, pointers: u64) -> ShapeId {
        self.code.func.shapes.push(Shape { size, descriptor, pointers })
    }

    /// Zeroes one address, or moves to the first of two.
    pub fn zero_or_move(&mut self, shape: ShapeId, addresses: &[Value]) {
        let op = if addresses.len() == 1 { Op::Zero(shape) } else { Op::Move(shape) };
        self.effect(op, addresses);
    }

    pub fn add_call(&mut self, target: CallTarget, args: &[Value]) -> Value {
        let call =
            self.code.func.calls.push(CallData { target, abi: Abi::Internal, args_size: 16 });
        self.effect(Op::Call(call), args)
    }
}
