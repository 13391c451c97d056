//! Calls that become instructions.

use smallvec::smallvec;
use tuco_base::Diagnostic;
use tuco_ir::{ExprId, ExprKind, FuncId, Intrinsic, LocalId, Pragmas};
use tuco_obj::Abi;
use tuco_platform::Feature;
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Op, Rounding, Type, Value};

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::Address;

impl Lower<'_> {
    pub(crate) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        func: FuncId,
        args: &[ExprId],
        results: &[Option<LocalId>],
    ) {
        let values = match intrinsic {
            Intrinsic::FuncPcAbi0 => smallvec![self.code_address(args[0], Abi::Abi0)],
            Intrinsic::FuncPcAbiInternal => smallvec![self.code_address(args[0], Abi::Internal)],
            Intrinsic::EscapeNonString => return drop(self.locate(args[0])),
            Intrinsic::KeepAlive => return self.keep_alive(self.unboxed(args[0])),
            // These only label a function's counters, always with the same values.
            Intrinsic::AtomicStore if self.cx.program.is_coverage_counter(self.body, args[0]) => {
                let (address, value) = (self.scalar(args[0]), self.scalar(args[1]));
                return self.store(self.type_of(value), Address::at(address), value);
            }
            _ => {
                let args: Scalars = args.iter().map(|&arg| self.scalar(arg)).collect();
                let result = results
                    .first()
                    .copied()
                    .flatten()
                    .map(|local| self.scalar_type(self.body[local].ty));
                self.operation(intrinsic, func, &args, result)
            }
        };
        for (&local, value) in results.iter().zip(values) {
            self.define_if_wanted(local, value.into());
        }
    }

    /// The value that is converted to an interface argument.
    fn unboxed(&self, arg: ExprId) -> ExprId {
        if let ExprKind::Convert(value) = self.body[arg].kind { value } else { arg }
    }

    /// The address of a function's own code, never of a wrapper.
    fn code_address(&mut self, arg: ExprId, abi: Abi) -> Value {
        let value = self.unboxed(arg);
        if let Some(problem) = self.abi_mismatch(value, abi) {
            self.notes.errors.push(Diagnostic::new(self.b.pos, problem));
        }
        let sym = match self.body[value].kind {
            ExprKind::Func(func) => self.with_abi(self.cx.catalog.func_symbol(func), abi),
            _ => {
                let closure = *self.scalars(value).last().expect("a function value has a word");
                self.nil_check(closure);
                return self.load(Type::I64, Address::at(closure));
            }
        };
        self.push(Op::SymAddr(sym), Type::I64, &[])
    }

    /// Asking for the wrong ABI would give the address of a wrapper.
    fn abi_mismatch(&self, value: ExprId, wanted: Abi) -> Option<String> {
        let name = |abi| if abi == Abi::Abi0 { "ABI0" } else { "ABIInternal" };
        let ExprKind::Func(func) = self.body[value].kind else {
            return (wanted == Abi::Abi0)
                .then(|| "internal/abi.FuncPCABI0 expects func expression".into());
        };
        let actual = self.cx.symbols.abi(self.entry_symbol(func));
        let is_known =
            actual == Abi::Abi0 || !self.cx.program.pragmas(func).contains(Pragmas::BODYLESS);
        (is_known && actual != wanted).then(|| {
            let (func, wanted, actual) = (self.cx.catalog.func_name(func), name(wanted), name(actual));
            format!("internal/abi.FuncPC{wanted} expects an {wanted} function, {func} is defined as {actual}")
        })
    }

    /// `result` is the type of the first result, if that is wanted.
    fn operation(
        &mut self,
        intrinsic: Intrinsic,
        func: FuncId,
        args: &[Value],
        result: Option<Type>,
    ) -> Scalars {
        use Intrinsic::*;
        let arch = self.cx.configuration.target.arch;
        let value = match intrinsic {
            GetG => self.push(Op::GetG, Type::Ptr, &[]),
            CallerPc => self.push(Op::CallerPc, Type::I64, &[]),
            CallerSp => self.push(Op::CallerSp, Type::I64, &[]),
            ClosurePointer => {
                self.reinterpret(self.frame.context.expect("the survey found this call"), Type::I64)
            }
            BoolToByte => args[0],
            ConstantTimeSelect => {
                // A mask, since the back end may turn a `Select` into a branch.
                let is_set = self.compare_with(Cond::Ne, args[0], 0);
                let one = self.resize(is_set, Type::I64, false);
                let (mask, difference) =
                    (self.unary(Op::Neg, one), self.binary(Op::Xor, args[1], args[2]));
                let change = self.binary(Op::And, mask, difference);
                self.binary(Op::Xor, args[2], change)
            }
            Prefetch | PrefetchStreamed => {
                self.push(Op::Prefetch { temporal: intrinsic == Prefetch }, Type::Void, args)
            }
            AtomicLoad | AtomicStore | AtomicSwap | AtomicAdd | AtomicCompareSwap | AtomicAnd
            | AtomicOr => self.atomic(intrinsic, args, result),
            TrailingZeros => {
                let ty = self.type_of(args[0]);
                let mut wide = self.at_least_32_bits(args[0]);
                if ty.size() < 4 {
                    wide = self.with_constant(Op::Or, wide, 1 << ty.bits());
                }
                self.push(Op::TrailingZeros, Type::I64, &[wide])
            }
            BitLen => {
                let wide = self.at_least_32_bits(args[0]);
                self.push(Op::BitLen, Type::I64, &[wide])
            }
            OnesCount => self.if_supported(arch.population_count, func, args, Type::I64, |this| {
                let wide = this.at_least_32_bits(args[0]);
                this.push(Op::PopCount, Type::I64, &[wide])
            }),
            ByteSwap => self.unary(Op::ByteSwap, args[0]),
            RotateLeft => self.binary(Op::RotateLeft, args[0], args[1]),
            Add64 => return self.wide(Op::AddCarry, args),
            Sub64 => return self.wide(Op::SubBorrow, args),
            Mul64 => return self.wide(Op::MulWide, args),
            Div64 if !arch.has_wide_division => {
                let in_go = self.cx.catalog.func_symbol(func);
                return self.call_symbol(in_go, args, &[Type::I64; 2]);
            }
            Div64 => {
                self.check_divisor(args[2]);
                let fits = self.compare(Cond::LtU, args[0], args[2]);
                self.check(fits, Entry::panicoverflow);
                return self.wide(Op::DivWide, args);
            }
            MulOverflow => {
                let product = self.wide(Op::MulWide, args);
                return smallvec![product[1], self.compare_with(Cond::Ne, product[0], 0)];
            }
            Sqrt => self.unary(Op::Sqrt, args[0]),
            Abs | Copysign => self.with_sign_of(args[0], args.get(1).copied()),
            Floor => self.round(Rounding::Down, func, args),
            Ceil => self.round(Rounding::Up, func, args),
            Trunc => self.round(Rounding::TowardZero, func, args),
            RoundToEven => self.round(Rounding::Even, func, args),
            Fma => self.if_supported(arch.fused_multiply_add, func, args, Type::F64, |this| {
                this.push(Op::Fma, Type::F64, args)
            }),
            Mod if self.cx.options.tuco_runtime => self.runtime_value(Entry::floatMod, args),
            Mod => self.call_symbol(self.cx.catalog.func_symbol(func), args, &[Type::F64])[0],
            FuncPcAbi0 | FuncPcAbiInternal | EscapeNonString | KeepAlive => {
                unreachable!("their operands are not scalars")
            }
        };
        smallvec![value]
    }

    fn atomic(&mut self, intrinsic: Intrinsic, args: &[Value], result: Option<Type>) -> Value {
        self.nil_check(args[0]);
        let operand = self.type_of(args[args.len() - 1]);
        match intrinsic {
            Intrinsic::AtomicLoad => self.push(Op::AtomicLoad, result.unwrap_or(Type::I8), args),
            Intrinsic::AtomicAdd => {
                let old = self.push(Op::AtomicAdd, operand, args);
                self.binary(Op::Add, old, args[1])
            }
            Intrinsic::AtomicCompareSwap => self.push(Op::AtomicCompareSwap, Type::BOOL, args),
            Intrinsic::AtomicAnd => self.push(Op::AtomicAnd, result.unwrap_or(Type::Void), args),
            Intrinsic::AtomicOr => self.push(Op::AtomicOr, result.unwrap_or(Type::Void), args),
            Intrinsic::AtomicStore => self.push(Op::AtomicSwap, Type::Void, args),
            _ => self.push(Op::AtomicSwap, operand, args),
        }
    }

    fn at_least_32_bits(&mut self, value: Value) -> Value {
        if self.type_of(value).size() < 4 { self.resize(value, Type::I32, false) } else { value }
    }

    fn wide(&mut self, op: Op, args: &[Value]) -> Scalars {
        let both = self.push(op, Type::Void, args);
        (0..2).map(|index| self.push(Op::Result(index), Type::I64, &[both])).collect()
    }

    /// The magnitude of a float, with the sign of another or none.
    fn with_sign_of(&mut self, magnitude: Value, sign: Option<Value>) -> Value {
        let bits = self.reinterpret(magnitude, Type::I64);
        let mut bits = self.with_constant(Op::And, bits, i64::MAX);
        if let Some(sign) = sign {
            let sign = self.reinterpret(sign, Type::I64);
            let sign = self.with_constant(Op::And, sign, i64::MIN);
            bits = self.binary(Op::Or, bits, sign);
        }
        self.reinterpret(bits, Type::F64)
    }

    fn round(&mut self, mode: Rounding, func: FuncId, args: &[Value]) -> Value {
        let rounding = self.cx.configuration.target.arch.rounding;
        self.if_supported(rounding, func, args, Type::F64, |this| {
            this.unary(Op::Round(mode), args[0])
        })
    }

    /// Uses an instruction where the processor has it, and calls the function's Go code elsewhere.
    fn if_supported(
        &mut self,
        feature: Feature,
        func: FuncId,
        args: &[Value],
        result: Type,
        instruction: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if self.cx.configuration.level >= feature.level {
            return instruction(self);
        }
        let call = |this: &mut Self| {
            this.call_symbol(this.cx.catalog.func_symbol(func), args, &[result])[0]
        };
        if feature == Feature::ABSENT {
            return call(self);
        }

        let flag = self.runtime_variable(feature.flag);
        let is_supported = self.load(Type::BOOL, Address::at(flag));
        self.choose_one(is_supported, Likely::True, instruction, call)
    }
}
