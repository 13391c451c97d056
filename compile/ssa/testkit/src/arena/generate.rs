//! Statements that always finish, and touch only the arena and the slots.

use tuco_base::{BitSet, Name, Pos};
use tuco_obj::Symbols;
use tuco_ssa::*;

use super::{ARENA_SIZE, Arena, SLOT_SIZE};
use crate::Random;
use crate::generator::Generator;

pub(super) const INTEGERS: [Type; 6] =
    [Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64];
/// Pointers stay in the first 256 bytes of the arena, large blocks lie after them, and results go
/// at the end.
const BLOCKS: i64 = 1024;
const LARGEST_BLOCK: i64 = 2400;
const RESULTS: i32 = ARENA_SIZE as i32 - 1024;

pub(super) struct Plan {
    pub arena: Arena,
    pub has_fma: bool,
    /// Out of 100, how many statements are calls.
    calls: usize,
    /// Its checks may fail.
    panics: bool,
    /// The heads and exits of the loops around the current statement.
    loops: Vec<[Block; 2]>,
}

/// A function that leaves its variables at the end of `arena`.
pub fn function(
    random: &mut Random,
    symbols: &Symbols,
    arena: Arena,
    statements: usize,
    has_fma: bool,
) -> Func {
    let calls = random.pick(&[0, 3, 20]);
    let panics = statements < 100 && random.below(2) == 0;
    let plan = Plan { arena, has_fma, calls, panics, loops: Vec::new() };

    let mut generator = Generator::new(random, symbols, Pos::new(Name::BLANK, 1, 1), plan);
    generator.declare();
    generator.statements(statements, 0);
    generator.publish();
    generator.finish(&[])
}

impl Generator<'_, Plan> {
    /// The harness passes the arena in the first integer register, and each other integer
    /// register's number in it.
    fn declare(&mut self) {
        for (nth, ty) in
            [Type::Ptr, Type::I8, Type::I16, Type::I32, Type::I64].into_iter().enumerate()
        {
            self.code.func.params.push(RegisterParam { ty, home: nth as u32 * 8 });
            let param = self.code.push(Op::Param(nth as u8), ty, &[]);
            self.add_variable(param);
        }
        self.code.func.args_size = 40;
        for _ in 0..self.random.pick(&[0, 0, 1, 2]) {
            let address = self.add_slot(SLOT_SIZE, BitSet::default());
            let shape = self.shape(SLOT_SIZE.into());
            self.zero_or_move(shape, &[address]);
        }
        for _ in 0..self.random.pick(&[2, 6, 16, 50]) {
            let ty = self.any_type();
            let value = self.expression(ty, 1);
            self.add_variable(value);
        }
    }

    fn publish(&mut self) {
        let arena = self.code.push(Op::SymAddr(self.plan.arena.sym), Type::Ptr, &[]);
        for (offset, (variable, ty)) in (RESULTS..).step_by(8).zip(self.variables.clone()) {
            if self.random.below(4) > 0 {
                let value = self.code.read(variable);
                let value = if ty.is_float() { self.bits_of(value) } else { value };
                self.effect(Op::Store { ty: self.code.func[value].ty, offset }, &[arena, value]);
            }
        }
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
        self.add_shape(size, Some(self.plan.arena.sym), 0)
    }

    fn statements(&mut self, mut count: usize, depth: u32) {
        while count > 0 {
            let inner = if depth < 4 && self.random.below(4) == 0 {
                self.random.below(count.min(30))
            } else {
                0
            };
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
        let (condition, likely) = (
            self.condition(2),
            self.random.pick(&[Likely::Unknown, Likely::Unknown, Likely::True, Likely::False]),
        );
        let condition = match self.random.below(16) {
            0 => {
                let args =
                    [self.address().0, self.masked(Type::I32, 1), self.expression(Type::I32, 0)];
                self.code.push(Op::AtomicCompareSwap, Type::BOOL, &args)
            }
            _ => condition,
        };
        self.code.terminate(Op::Branch(likely), &[condition], &[yes, no]);
    }

    fn conditional(&mut self, count: usize, depth: u32) {
        let [yes, join] = [(); 2].map(|()| self.code.block());
        let no = if self.random.below(2) == 0 { join } else { self.code.block() };
        self.branch(yes, no);
        self.code.enter(yes);
        self.statements(count.div_ceil(2), depth);
        match self.plan.loops.last() {
            Some(&targets) if self.random.below(4) == 0 => {
                self.code.jump(self.random.pick(&targets))
            }
            _ => self.code.jump(join),
        }
        if no != join {
            self.code.enter(no);
            self.statements(count / 2, depth);
        }
        self.code.enter(join);
    }

    fn switch(&mut self, count: usize, depth: u32) {
        let (cases, index) = ([(); 3].map(|()| self.code.block()), self.masked(Type::I64, 3));
        let (table, join) = (self.code.func.tables.push(vec![1, 0, 2, 1]), self.code.block());
        self.code.terminate(Op::JumpTable(table), &[index], &cases);
        for case in cases {
            self.code.enter(case);
            self.statements(count / 3, depth);
            if self.random.below(3) > 0 {
                self.code.jump(join);
            }
        }
        self.code.enter(join);
    }

    /// A counted loop, which is sometimes entered in the middle as well.
    fn repeat(&mut self, count: usize, depth: u32) {
        let [head, body, exit] = [(); 3].map(|()| self.code.block());
        let (counter, trips) = (self.code.variable(Type::I64), self.masked(Type::I64, 3));
        self.code.assign(counter, trips);
        if self.random.below(8) == 0 {
            self.branch(head, body);
        }
        self.code.enter_open(head);
        let (left, step, zero) =
            (self.code.read(counter), self.constant(Type::I64, -1), self.constant(Type::I64, 0));
        let (fewer, more) =
            (self.code.push(Op::Add, Type::I64, &[left, step]), self.compare(Cond::Lt, zero, left));
        self.code.assign(counter, fewer);
        self.code.branch(more, Likely::Unknown, body, exit);
        self.code.enter(body);
        self.plan.loops.push([head, exit]);
        self.statements(count, depth);
        self.plan.loops.pop();
        self.code.jump(head);
        self.code.enter(exit);
    }

    fn simple_statement(&mut self) {
        if self.random.below(100) < self.plan.calls {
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
                let b = self.variable(ty);
                let values = [a, b].map(|variable| self.code.read(variable));
                self.code.assign(a, values[1]);
                self.code.assign(b, values[0]);
            }
            _ => {
                let (variable, ty) = self.random.pick(&self.variables);
                let value = self.expression(ty, 3);
                self.code.assign(variable, value);
            }
        }
    }

    /// The callee ruins every register, after swapping the first two integer arguments into its
    /// results.
    fn call(&mut self) {
        let (callee, mut args) = (self.symbols.func("callee"), Vec::new());
        let target = self.random.pick(&[
            CallTarget::Static(callee),
            CallTarget::Indirect,
            CallTarget::Closure,
        ]);
        if target != CallTarget::Static(callee) {
            let closure = self.code.push(Op::SymAddr(self.symbols.data("closure")), Type::Ptr, &[]);
            let closure = self.code.push(Op::Copy, Type::Ptr, &[closure]);
            args.push(self.code.push(Op::Load { offset: 0 }, Type::I64, &[closure]));
            args.extend((target == CallTarget::Closure).then_some(closure));
        }
        let mut types =
            vec![self.random.pick(&INTEGERS), self.random.pick(&[Type::Ptr, Type::I64]), Type::F64];
        types.extend((0..self.random.below(8)).map(|_| self.any_type()));
        args.extend(types.iter().map(|&ty| self.expression(ty, 0)));
        let call = self.add_call(target, &args);
        for result in [(0, types[1]), (1, types[0]), (0, Type::F64)]
            .map(|(nth, ty)| self.code.push(Op::Result(nth), ty, &[call]))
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
                    self.code.push(Op::Load { offset }, ty, &[address]),
                    self.random.pick(&[Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor]),
                );
                let args = self.random.pick(&[[old, value], [value, old]]);
                value = self.code.push(op, ty, &args);
            }
            2 if ty.size() >= 4 => {
                value = self.code.push(
                    Op::Bitcast,
                    if ty == Type::I32 { Type::F32 } else { Type::F64 },
                    &[value],
                )
            }
            3 => {
                value = self.constant(ty, 0);
                let offset = offset + self.random.pick(&[0, 8, 16]);
                self.effect(Op::Store { ty, offset }, &[address, value]);
            }
            _ => {}
        }
        self.effect(Op::Store { ty: self.code.func[value].ty, offset }, &[address, value]);
    }

    fn block_operation(&mut self) {
        let limit = self.random.pick(&[17, 65, 65, 400, LARGEST_BLOCK as usize]);
        let size = self.random.below(limit) as u64;
        let [mut to, mut from] = [(); 2].map(|()| self.address().0);
        if size > 64 {
            [to, from] = self.random.pick(&[[0, 1], [1, 0]]).map(|half| {
                let (base, offset) = (
                    self.expression(Type::Ptr, 1),
                    self.constant(Type::I64, BLOCKS + half * (LARGEST_BLOCK + 256)),
                );
                self.code.push(Op::AddPtr, Type::Ptr, &[base, offset])
            });
        }
        let (shape, args) = (self.shape(size), &[to, from][..1 + self.random.below(4).min(1)]);
        self.effect(Op::BulkBarrier(shape), args);
        self.zero_or_move(shape, args);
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
        let op = self.random.pick(&[
            Op::AtomicSwap,
            Op::AtomicAdd,
            Op::AtomicAnd,
            Op::AtomicOr,
            Op::AtomicCompareSwap,
        ]);
        let operand = self.expression(ty, 1);
        let result = if op == Op::AtomicCompareSwap {
            let old = if self.random.below(2) == 0 {
                self.code.push(Op::AtomicLoad, ty, &[address])
            } else {
                self.expression(ty, 0)
            };
            self.code.push(op, Type::BOOL, &[address, old, operand])
        } else {
            self.code.push(op, ty, &[address, operand])
        };
        self.keep(result);
    }

    fn wide(&mut self) {
        let mut carry = self.masked(Type::I64, 1);
        for _ in 0..=self.random.below(4) {
            let (op, depth) = (
                self.random.pick(&[
                    Op::AddCarry,
                    Op::AddCarry,
                    Op::SubBorrow,
                    Op::MulWide,
                    Op::DivWide,
                ]),
                self.random.below(2) as u32,
            );
            let [x, y] = [(); 2].map(|()| self.expression(Type::I64, depth));
            let args = match op {
                Op::MulWide => vec![x, y],
                Op::DivWide => {
                    let two = self.constant(Type::I64, 2);
                    vec![carry, x, self.code.push(Op::Or, Type::I64, &[y, two])]
                }
                _ => vec![
                    x,
                    y,
                    if self.random.below(6) == 0 { self.constant(Type::I64, 0) } else { carry },
                ],
            };
            let inst = self.effect(op, &args);
            let results = [0, 1].map(|nth| self.code.push(Op::Result(nth), Type::I64, &[inst]));
            for result in &results[..self.random.pick(&[0, 1, 1, 1, 2])] {
                self.keep(*result);
            }
            carry = if matches!(op, Op::AddCarry | Op::SubBorrow) { results[1] } else { carry };
        }
    }

    /// A check that fails ends the function.
    fn check(&mut self) {
        let [x, y] = [(); 2].map(|()| self.expression(Type::I64, 1));
        let x = if !self.plan.panics || self.random.below(10) > 0 {
            self.code.push(Op::And, Type::I64, &[x, y])
        } else {
            x
        };
        let kind = if self.plan.panics && self.random.below(4) == 0 {
            Bounds::Index
        } else {
            Bounds::SliceCap
        };
        if self.random.below(3) > 0 {
            self.effect(Op::BoundsCheck { kind, signed: true }, &[x, y]);
        } else {
            let holds = self.compare(Cond::LeU, x, y);
            self.effect(Op::Check(self.symbols.func("runtime.panicBounds")), &[holds]);
        }
    }
}
