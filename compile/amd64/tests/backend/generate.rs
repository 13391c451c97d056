//! Makes random functions that always finish, and touch only their own arena and slots.

use tuco_base::{BitSet, Name, Pos};
use tuco_obj::{Abi, Symbols};
use tuco_ssa::*;

use crate::machine::{ARENA_SIZE, Arena};

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

pub const INTEGERS: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64];
pub const SLOT_SIZE: u32 = 512;
/// Pointers stay in the first 256 bytes of the arena, large blocks lie after them, and results go at the end.
const BLOCKS: i64 = 1024;
const LARGEST_BLOCK: i64 = 2400;
const RESULTS: i32 = ARENA_SIZE as i32 - 1024;

pub struct Generator<'a> {
    pub random: &'a mut Random,
    pub builder: Builder,
    pub symbols: &'a Symbols,
    pub arena: Arena,
    pub level: u8,
    pub variables: Vec<(Variable, Type)>,
    pub slots: Vec<Slot>,
    /// Out of 100, how many statements are calls.
    calls: u64,
    /// Its checks may fail.
    panics: bool,
    /// The heads and exits of the loops around the current statement.
    loops: Vec<[Block; 2]>,
}

pub fn function(random: &mut Random, symbols: &Symbols, arena: Arena, statements: u64, level: u8) -> Func {
    let calls = random.pick(&[0, 3, 20]);
    let panics = statements < 100 && random.below(2) == 0;
    let mut generator = Generator {
        random,
        builder: Builder::default(),
        symbols,
        arena,
        level,
        variables: vec![],
        slots: vec![],
        calls,
        panics,
        loops: vec![],
    };
    generator.builder.start(Pos::new(Name::BLANK, 1, 1));
    generator.declare();
    generator.statements(statements, 0);
    generator.publish();
    generator.builder.finish();
    generator.builder.func
}

impl Generator<'_> {
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.builder.push(op, ty, args)
    }

    fn effect(&mut self, op: Op, args: &[Value]) -> Value {
        self.push(op, Type::Void, args)
    }

    fn add_variable(&mut self, ty: Type, value: Value) {
        let variable = self.builder.variable(ty);
        self.builder.assign(variable, value);
        self.variables.push((variable, ty));
    }

    /// The harness passes the arena in the first integer register, and each other integer register's number in it.
    fn declare(&mut self) {
        for (nth, ty) in [Type::Ptr, Type::I8, Type::I16, Type::I32, Type::I64].into_iter().enumerate() {
            self.builder.func.params.push(RegisterParam { ty, home: nth as u32 * 8 });
            let param = self.push(Op::Param(nth as u8), ty, &[]);
            self.add_variable(ty, param);
        }
        self.builder.func.args_size = 40;
        for _ in 0..self.random.pick(&[0, 0, 1, 2]) {
            let data = SlotData {
                size: SLOT_SIZE,
                align: 8,
                pointers: BitSet::default(),
                home: SlotHome::Frame,
                pinned: false,
            };
            let slot = self.builder.func.slots.push(data);
            self.effect(Op::SlotInit(slot), &[]);
            let (address, shape) = (self.push(Op::SlotAddr(slot), Type::Ptr, &[]), self.shape(SLOT_SIZE.into()));
            self.effect(Op::Zero(shape), &[address]);
            self.slots.push(slot);
        }
        for _ in 0..self.random.pick(&[2, 6, 16, 50]) {
            let ty = self.any_type();
            let value = self.expression(ty, 1);
            self.add_variable(ty, value);
        }
    }

    fn publish(&mut self) {
        let arena = self.push(Op::SymAddr(self.arena.sym), Type::Ptr, &[]);
        for (offset, (variable, ty)) in (RESULTS..).step_by(8).zip(self.variables.clone()) {
            if self.random.below(4) > 0 {
                let value = self.builder.read(variable);
                let value = if ty.is_float() { self.bits_of(value) } else { value };
                self.effect(Op::Store { ty: self.builder.func[value].ty, offset }, &[arena, value]);
            }
        }
        self.builder.terminate(Op::Return, &[], &[]);
    }

    fn any_type(&mut self) -> Type {
        self.random.pick(&[
            Type::I8,
            Type::I16,
            Type::I32,
            Type::I32,
            Type::I64,
            Type::I64,
            Type::Ptr,
            Type::F32,
            Type::F64,
        ])
    }

    fn shape(&mut self, size: u64) -> ShapeId {
        self.builder.func.shapes.push(Shape { size, descriptor: Some(self.arena.sym), pointers: 0 })
    }

    /// Gives the value to a variable of its type, if there is one.
    fn keep(&mut self, value: Value) {
        if let Some(variable) = self.variable(self.builder.func[value].ty) {
            self.builder.assign(variable, value);
        }
    }

    fn statements(&mut self, mut count: u64, depth: u32) {
        while count > 0 {
            let inner = if depth < 4 && self.random.below(4) == 0 { self.random.below(count.min(30)) } else { 0 };
            count -= inner + 1;
            match self.random.below(7) {
                _ if inner == 0 => self.simple_statement(),
                0..3 => self.conditional(inner, depth + 1),
                3 => self.switch(inner, depth + 1),
                _ => self.repeat(inner, depth + 1),
            }
        }
    }

    fn branch(&mut self, yes: Block, no: Block) {
        let (condition, likely) =
            (self.condition(2), self.random.pick(&[Likely::Unknown, Likely::Unknown, Likely::True, Likely::False]));
        let condition = match self.random.below(16) {
            0 => {
                let args = [self.address().0, self.masked(Type::I32, 1), self.expression(Type::I32, 0)];
                self.push(Op::AtomicCompareSwap, Type::BOOL, &args)
            }
            _ => condition,
        };
        self.builder.terminate(Op::Branch(likely), &[condition], &[yes, no]);
    }

    fn conditional(&mut self, count: u64, depth: u32) {
        let [yes, join] = [(); 2].map(|()| self.builder.block());
        let no = if self.random.below(2) == 0 { join } else { self.builder.block() };
        self.branch(yes, no);
        self.builder.enter(yes);
        self.statements(count.div_ceil(2), depth);
        match self.loops.last() {
            Some(&targets) if self.random.below(4) == 0 => self.builder.jump(self.random.pick(&targets)),
            _ => self.builder.jump(join),
        }
        if no != join {
            self.builder.enter(no);
            self.statements(count / 2, depth);
        }
        self.builder.enter(join);
    }

    fn switch(&mut self, count: u64, depth: u32) {
        let (cases, index) = ([(); 3].map(|()| self.builder.block()), self.masked(Type::I64, 3));
        let (table, join) = (self.builder.func.tables.push(vec![1, 0, 2, 1]), self.builder.block());
        self.builder.terminate(Op::JumpTable(table), &[index], &cases);
        for case in cases {
            self.builder.enter(case);
            self.statements(count / 3, depth);
            if self.random.below(3) > 0 {
                self.builder.jump(join);
            }
        }
        self.builder.enter(join);
    }

    /// A counted loop, which is sometimes entered in the middle as well.
    fn repeat(&mut self, count: u64, depth: u32) {
        let [head, body, exit] = [(); 3].map(|()| self.builder.block());
        let (counter, trips) = (self.builder.variable(Type::I64), self.masked(Type::I64, 3));
        self.builder.assign(counter, trips);
        if self.random.below(8) == 0 {
            self.branch(head, body);
        }
        self.builder.enter_open(head);
        let (left, step, zero) =
            (self.builder.read(counter), self.constant(Type::I64, -1), self.constant(Type::I64, 0));
        let (fewer, more) =
            (self.push(Op::Add, Type::I64, &[left, step]), self.push(Op::Compare(Cond::Lt), Type::BOOL, &[zero, left]));
        self.builder.assign(counter, fewer);
        self.builder.branch(more, Likely::Unknown, body, exit);
        self.builder.enter(body);
        self.loops.push([head, exit]);
        self.statements(count, depth);
        self.loops.pop();
        self.builder.jump(head);
        self.builder.enter(exit);
    }

    fn simple_statement(&mut self) {
        if self.random.below(100) < self.calls {
            return self.call();
        }
        match self.random.below(20) {
            0..3 => self.store(),
            3 => self.block_operation(),
            4 => self.atomic(),
            5 => self.wide(),
            6 => self.check(),
            7 => self.barrier(),
            8 | 9 => {
                let (a, ty) = self.random.pick(&self.variables);
                let b = self.variable(ty).expect("there is one");
                let values = [a, b].map(|variable| self.builder.read(variable));
                self.builder.assign(a, values[1]);
                self.builder.assign(b, values[0]);
            }
            _ => {
                let (variable, ty) = self.random.pick(&self.variables);
                let value = self.expression(ty, 3);
                self.builder.assign(variable, value);
            }
        }
    }

    /// The callee ruins every register, after swapping the first two integer arguments into its results.
    fn call(&mut self) {
        let (callee, mut args) = (self.symbols.func("callee"), Vec::new());
        let target = self.random.pick(&[CallTarget::Static(callee), CallTarget::Indirect, CallTarget::Closure]);
        if target != CallTarget::Static(callee) {
            let closure = self.push(Op::SymAddr(self.symbols.data("closure")), Type::Ptr, &[]);
            let closure = self.push(Op::Copy, Type::Ptr, &[closure]);
            args.push(self.push(Op::Load { offset: 0 }, Type::I64, &[closure]));
            args.extend((target == CallTarget::Closure).then_some(closure));
        }
        let mut types = vec![self.random.pick(&INTEGERS), self.random.pick(&[Type::Ptr, Type::I64]), Type::F64];
        types.extend((0..self.random.below(8)).map(|_| self.any_type()));
        args.extend(types.iter().map(|&ty| self.expression(ty, 0)));
        let call = self.builder.func.calls.push(CallData { target, abi: Abi::Internal, args_size: 16 });
        let call = self.effect(Op::Call(call), &args);
        for result in
            [(0, types[1]), (1, types[0]), (0, Type::F64)].map(|(nth, ty)| self.push(Op::Result(nth), ty, &[call]))
        {
            self.keep(result);
        }
    }

    fn store(&mut self) {
        let (ty, (address, offset)) = (self.random.pick(&INTEGERS), self.address());
        let mut value = self.expression(ty, 2);
        match self.random.below(6) {
            0 | 1 => {
                let (old, op) = (
                    self.push(Op::Load { offset }, ty, &[address]),
                    self.random.pick(&[Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor]),
                );
                let args = self.random.pick(&[[old, value], [value, old]]);
                value = self.push(op, ty, &args);
            }
            2 if ty.size() >= 4 => {
                value = self.push(Op::Bitcast, if ty == Type::I32 { Type::F32 } else { Type::F64 }, &[value])
            }
            3 => {
                value = self.constant(ty, 0);
                let offset = offset + self.random.pick(&[0, 8, 16]);
                self.effect(Op::Store { ty, offset }, &[address, value]);
            }
            _ => {}
        }
        self.effect(Op::Store { ty: self.builder.func[value].ty, offset }, &[address, value]);
    }

    fn block_operation(&mut self) {
        let limit = self.random.pick(&[17, 65, 65, 400, LARGEST_BLOCK as u64]);
        let size = self.random.below(limit);
        let [mut to, mut from] = [(); 2].map(|()| self.address().0);
        if size > 64 {
            [to, from] = self.random.pick(&[[0, 1], [1, 0]]).map(|half| {
                let (base, offset) =
                    (self.expression(Type::Ptr, 1), self.constant(Type::I64, BLOCKS + half * (LARGEST_BLOCK + 256)));
                self.push(Op::AddPtr, Type::Ptr, &[base, offset])
            });
        }
        let (shape, args) = (self.shape(size), &[to, from][..1 + self.random.below(4).min(1) as usize]);
        self.effect(Op::BulkBarrier(shape), args);
        self.effect(if args.len() == 2 { Op::Move(shape) } else { Op::Zero(shape) }, args);
        self.effect(Op::BarrierEnd, &[]);
    }

    fn barrier(&mut self) {
        let new = self.random.below(5) as u8;
        let mut args: Vec<_> = (0..new).map(|_| self.expression(Type::Ptr, 1)).collect();
        args.extend((0..=self.random.below(4)).map(|_| self.address().0));
        self.effect(Op::Barrier { new }, &args);
        self.effect(Op::BarrierEnd, &[]);
    }

    fn atomic(&mut self) {
        let (ty, address) = (self.random.pick(&[Type::I32, Type::I64]), self.address().0);
        let op = self.random.pick(&[Op::AtomicSwap, Op::AtomicAdd, Op::AtomicAnd, Op::AtomicOr, Op::AtomicCompareSwap]);
        let operand = self.expression(ty, 1);
        let result = if op == Op::AtomicCompareSwap {
            let old = if self.random.below(2) == 0 {
                self.push(Op::AtomicLoad, ty, &[address])
            } else {
                self.expression(ty, 0)
            };
            self.push(op, Type::BOOL, &[address, old, operand])
        } else {
            self.push(op, ty, &[address, operand])
        };
        self.keep(result);
    }

    fn wide(&mut self) {
        let mut carry = self.masked(Type::I64, 1);
        for _ in 0..=self.random.below(4) {
            let (op, depth) = (
                self.random.pick(&[Op::AddCarry, Op::AddCarry, Op::SubBorrow, Op::MulWide, Op::DivWide]),
                self.random.below(2) as u32,
            );
            let [x, y] = [(); 2].map(|()| self.expression(Type::I64, depth));
            let args = match op {
                Op::MulWide => vec![x, y],
                Op::DivWide => {
                    let two = self.constant(Type::I64, 2);
                    vec![carry, x, self.push(Op::Or, Type::I64, &[y, two])]
                }
                _ => vec![x, y, if self.random.below(6) == 0 { self.constant(Type::I64, 0) } else { carry }],
            };
            let inst = self.effect(op, &args);
            let results = [0, 1].map(|nth| self.push(Op::Result(nth), Type::I64, &[inst]));
            for result in &results[..self.random.pick(&[0, 1, 1, 1, 2])] {
                self.keep(*result);
            }
            carry = if matches!(op, Op::AddCarry | Op::SubBorrow) { results[1] } else { carry };
        }
    }

    /// A check that fails ends the function.
    fn check(&mut self) {
        let [x, y] = [(); 2].map(|()| self.expression(Type::I64, 1));
        let x = if !self.panics || self.random.below(10) > 0 { self.push(Op::And, Type::I64, &[x, y]) } else { x };
        let kind = if self.panics && self.random.below(4) == 0 { Bounds::Index } else { Bounds::SliceCap };
        if self.random.below(3) > 0 {
            self.effect(Op::BoundsCheck { kind, signed: true }, &[x, y]);
        } else {
            let holds = self.push(Op::Compare(Cond::LeU), Type::BOOL, &[x, y]);
            self.effect(Op::Check(self.symbols.func("runtime.panicBounds")), &[holds]);
        }
    }
}
