//! Calls: to Go functions, through values and interfaces, and into the runtime.

use smallvec::{SmallVec, smallvec};
use tuco_ir::{Callee, ExprId, ExprKind, FuncId, FuncKey, LocalId, MethodName, Pragmas};
use tuco_obj::{Abi, Reloc, Sym};
use tuco_platform::layout::WORD;
use tuco_platform::layout::descriptor::ITAB_METHODS;
use tuco_platform::runtime::{Entry, Scalar};
use tuco_ssa::{CallData, CallTarget, Op, RegisterParam, Type, Value};
use tuco_types::{TypeId, TypeKind};

use crate::Lower;
use crate::abi::{self, CallLayout};
use crate::emit::Scalars;
use crate::memory::{Address, Operand};

pub(crate) type Operands = SmallVec<[Operand; 4]>;

/// Where a call goes, with the values that say so.
#[derive(Clone, Copy)]
pub(crate) enum Destination {
    Symbol(Sym),
    Method { itab: Value, index: u64 },
    Closure(Value),
}

/// Numbers the integer and the float registers separately.
#[derive(Default)]
pub(crate) struct RegisterCount([u8; 2]);

impl RegisterCount {
    pub fn next(&mut self, ty: Type) -> u8 {
        let count = &mut self.0[usize::from(ty.is_float())];
        *count += 1;
        *count - 1
    }
}

impl Lower<'_> {
    pub(crate) fn call_statement(
        &mut self,
        callee: Callee,
        args: &[ExprId],
        results: &[Option<LocalId>],
    ) {
        let program = self.cx.program;
        let mut operands = Operands::new();
        let mut receiver = None;
        let (signature, destination) = match callee {
            Callee::Func(func) => {
                if let Some(intrinsic) = program.intrinsic(func)
                    && !self.synchronizes_for_detector(func, args)
                {
                    return self.intrinsic(intrinsic, func, args, results);
                }
                self.note_reflection(func, args.get(1).copied());
                self.note_reflected_address(func, results);
                (self.signature_of(func), Destination::Symbol(self.entry_symbol(func)))
            }
            Callee::Value(value) => match self.body[value].kind {
                ExprKind::Closure(proc) if self.body[proc].captures.is_empty() => {
                    (self.body[value].ty, Destination::Symbol(self.proc_symbol(proc)))
                }
                _ => (self.body[value].ty, Destination::Closure(self.scalar(value))),
            },
            Callee::Interface(value, method) => {
                let words = self.scalars(value);
                operands.push(words[1].into());
                receiver = Some(TypeId::UNSAFE_POINTER);
                let (signature, index) =
                    self.use_interface_method(self.body[value].ty, method, args.first().copied());
                (signature, Destination::Method { itab: words[0], index })
            }
        };
        let kept_alive = self.arguments(callee, args, &mut operands);
        let params = receiver.into_iter().chain(args.iter().map(|&arg| self.body[arg].ty));
        let result_types = program.types.signature(signature).results.iter().copied();
        let abi = match destination {
            Destination::Symbol(sym) => self.cx.symbols.abi(sym),
            _ => Abi::Internal,
        };
        let layout = CallLayout::new(self.cx, self.reprs, abi, params, result_types);
        if let Destination::Method { itab, index } = destination
            && self.only_forwards()
        {
            return self.jump_to_method(itab, index, &layout, operands);
        }

        let values = self.call(destination, &layout, operands, |index| results[index].is_some());
        for pointer in kept_alive {
            self.effect(Op::KeepAlive, &[pointer]);
        }
        for (&local, value) in results.iter().zip(values) {
            self.define_if_wanted(local, value);
        }
        if matches!(callee, Callee::Func(func) if program.qualified_name(func) == Some(("runtime", "throw")))
        {
            self.b.terminate(Op::Unreachable, &[], &[]);
        }
    }

    /// Whether this is the wrapper of a method that an embedded interface has, and its one call
    /// takes the registers and the argument area that the wrapper was given.
    fn only_forwards(&self) -> bool {
        let program = self.cx.program;
        let Some(&FuncKey::Method(receiver, _)) = self.func.map(|func| program.funcs.key(func))
        else {
            return false;
        };
        self.cx.options.optimize
            && !self.notes.is_raced
            && self.body.inlined.is_empty()
            && matches!(program.types.kind(receiver), TypeKind::Pointer(_))
    }

    /// A tail call, so that a long chain of such wrappers takes no stack. What is passed in memory
    /// stays where the caller put it.
    fn jump_to_method(&mut self, itab: Value, index: u64, layout: &CallLayout, args: Operands) {
        let mut operands: Scalars = smallvec![self.method_code(itab, index)];
        for (param, arg) in layout.params.iter().zip(args).filter(|(param, _)| param.in_registers) {
            operands.extend(self.parts(param.ty, arg));
        }
        self.b.terminate(Op::IndirectTailCall, &operands, &[]);
    }

    fn method_code(&mut self, itab: Value, index: u64) -> Value {
        self.nil_check(itab);
        self.load(Type::I64, Address::at(itab).plus(u64::from(ITAB_METHODS) + WORD * index))
    }

    /// A type with the function's results. Unlike its full signature, this is rarely a new type.
    fn signature_of(&self, func: FuncId) -> TypeId {
        match self.cx.program.funcs.key(func) {
            FuncKey::Declared(object, args) if args.is_empty() => {
                self.cx.program.types.type_of(*object)
            }
            _ => self.cx.program.signature(func),
        }
    }

    /// The symbol that a direct call goes to: the function's own code, and not a wrapper, if that
    /// is known.
    pub(crate) fn entry_symbol(&self, func: FuncId) -> Sym {
        let sym = self.cx.catalog.func_symbol(func);
        let is_abi0 = self.cx.abi0_functions.contains(&sym) || self.is_imported_assembly(func);
        if is_abi0 { self.with_abi(sym, Abi::Abi0) } else { sym }
    }

    fn is_imported_assembly(&self, func: FuncId) -> bool {
        let program = &self.cx.program;
        let FuncKey::Declared(object, _) = *program.funcs.key(func) else { return false };
        program.types.object(object).package != Some(program.package)
            && program.pragmas(func).contains(Pragmas::BODYLESS)
            && program.imports.summary(program, object).is_abi0
    }

    pub(crate) fn with_abi(&self, sym: Sym, abi: Abi) -> Sym {
        let symbols = self.cx.symbols;
        let twin = symbols.named(symbols.name(sym), abi);
        symbols.mark(twin, symbols.marks(sym));
        twin
    }

    /// Evaluates the arguments. Gives the pointers that became `uintptr`s among them, if those must
    /// outlive the call.
    fn arguments(&mut self, callee: Callee, args: &[ExprId], operands: &mut Operands) -> Scalars {
        self.frame.hidden_pointers.clear();
        let program = self.cx.program;
        match (callee, args) {
            // It clones any string that it keeps.
            (Callee::Func(func), &[value])
                if program.qualified_name(func) == Some(("unique", "Make"))
                    && program.types.underlying(self.body[value].ty) == TypeId::STRING =>
            {
                operands.push(Operand::Scalars(self.borrowed_string(value)));
            }
            _ => operands.extend(args.iter().map(|&arg| self.value(arg))),
        }
        let keeps = |func| {
            self.cx
                .program
                .pragmas(func)
                .intersects(Pragmas::UINTPTRKEEPALIVE | Pragmas::UINTPTRESCAPES)
        };
        match callee {
            Callee::Func(func) if !self.frame.hidden_pointers.is_empty() && keeps(func) => {
                self.frame.hidden_pointers.clone()
            }
            _ => Scalars::new(),
        }
    }

    /// Tells the linker that the method is called, and gives its signature and its index in itabs.
    fn use_interface_method(
        &mut self,
        interface: TypeId,
        name: MethodName,
        arg: Option<ExprId>,
    ) -> (TypeId, u64) {
        let methods = self.cx.program.types.interface_methods(interface);
        let index = methods
            .iter()
            .position(|method| (method.name, method.package) == (name.name, name.package));
        let index = index.expect("an interface has the method that is called on it");
        self.mark(self.cx.catalog.interface_call_marker(interface, index));
        self.note_method_lookup(name.name, || methods[index].signature, arg);
        (methods[index].signature, index as u64)
    }

    pub(crate) fn mark(&mut self, marker: Reloc) {
        if self.frame.marked.insert(marker) {
            self.notes.markers.push(marker);
        }
    }

    /// Makes a call whose arguments are evaluated. Results that are not `wanted` come back as zero.
    pub(crate) fn call(
        &mut self,
        destination: Destination,
        layout: &CallLayout,
        args: Operands,
        wanted: impl Fn(usize) -> bool,
    ) -> Operands {
        let (target, abi, mut operands): (_, _, SmallVec<[Value; 12]>) = match destination {
            Destination::Symbol(sym) => {
                (CallTarget::Static(sym), self.cx.symbols.abi(sym), smallvec![])
            }
            Destination::Method { itab, index } => {
                (CallTarget::Indirect, Abi::Internal, smallvec![self.method_code(itab, index)])
            }
            Destination::Closure(closure) => {
                self.nil_check(closure);
                (
                    CallTarget::Closure,
                    Abi::Internal,
                    smallvec![self.load(Type::I64, Address::at(closure)), closure],
                )
            }
        };
        for (param, arg) in layout.params.iter().zip(args) {
            if param.in_registers {
                operands.extend(self.parts(param.ty, arg));
            } else {
                let area = self.argument_area();
                self.write(param.ty, area.plus(param.offset.into()), arg);
            }
        }
        let call = self.b.func.calls.push(CallData { target, abi, args_size: layout.size });
        if self.passes_on_stack() {
            let homes = [&layout.params[..], &layout.results[..]].map(|list| {
                let homes = abi::homes(self.cx.program.types, self.reprs, list);
                self.b.func.homes.scalars.add(homes)
            });
            self.b.func.homes.calls.push(homes);
        }
        let call = self.push(Op::Call(call), Type::Void, &operands);
        let mut registers = RegisterCount::default();
        let mut results: Operands = smallvec![Operand::Zero; layout.results.len()];
        for (result, passed) in
            results.iter_mut().zip(&layout.results).filter(|(_, passed)| passed.in_registers)
        {
            let repr = self.repr(passed.ty);
            let parts = self.reprs.parts(&repr).iter();
            let values = parts
                .map(|part| self.b.push(Op::Result(registers.next(part.ty)), part.ty, &[call]));
            *result = Operand::Scalars(values.collect());
        }
        for (index, passed) in layout.results.iter().enumerate() {
            if !passed.in_registers && wanted(index) {
                // Even a huge result is copied to the frame: a call of the allocator would
                // overwrite it.
                let result = Operand::Memory(self.argument_area().plus(passed.offset.into()));
                results[index] = match self.read(passed.ty, result) {
                    large @ Operand::Memory(_) => {
                        Operand::Temporary(self.temporary(passed.ty, large))
                    }
                    small => small,
                };
            }
        }
        results
    }

    fn argument_area(&mut self) -> Address {
        Address::at(self.push(Op::ArgsAddr, Type::Ptr, &[]))
    }

    pub(crate) fn runtime_function(&mut self, entry: Entry) -> Sym {
        *self.runtime_functions.entry(entry).or_insert_with(|| self.cx.symbols.func(entry.symbol()))
    }

    /// Calls a function whose arguments and results all fit in registers.
    pub(crate) fn call_symbol(&mut self, sym: Sym, args: &[Value], results: &[Type]) -> Scalars {
        let args_size = match self.passes_on_stack() {
            true => self.lay_out_scalars(args, results),
            false => args.len() as u32 * 8,
        };
        let target = CallTarget::Static(sym);
        let call = self.b.func.calls.push(CallData { target, abi: Abi::Internal, args_size });
        let call = self.push(Op::Call(call), Type::Void, args);
        let mut registers = RegisterCount::default();
        results.iter().map(|&ty| self.push(Op::Result(registers.next(ty)), ty, &[call])).collect()
    }

    pub(crate) fn passes_on_stack(&self) -> bool {
        self.cx.configuration.target.arch.passes_on_stack
    }

    /// Gives homes to the scalars of the next call, and returns the size of their area.
    fn lay_out_scalars(&mut self, args: &[Value], results: &[Type]) -> u32 {
        let params: SmallVec<[Type; 9]> = args.iter().map(|&arg| self.type_of(arg)).collect();
        let mut end = 0u32;
        let homes = [&params[..], results].map(|types| {
            let list = self.b.func.homes.scalars.add(types.iter().map(|&ty| {
                let home = end.next_multiple_of(ty.size());
                end = home + ty.size();
                RegisterParam { ty, home }
            }));
            end = end.next_multiple_of(WORD as u32);
            list
        });
        self.b.func.homes.calls.push(homes);
        end
    }

    pub(crate) fn call_runtime(&mut self, entry: Entry, args: &[Value]) -> Scalars {
        let signature = entry.signature();
        // Pointers and integers are interchangeable as operands.
        let register = |ty: Type| (ty.size(), ty.is_float());
        let params = signature.params.iter().map(|&param| register(ssa_type(param)));
        debug_assert!(
            params.eq(args.iter().map(|&arg| register(self.type_of(arg)))),
            "bad arguments for {entry:?}"
        );

        let results: SmallVec<[Type; 3]> =
            signature.results.iter().copied().map(ssa_type).collect();
        let sym = self.runtime_function(entry);
        self.call_symbol(sym, args, &results)
    }

    /// One of two functions that do the same: that of tuco's runtime, or else that of both.
    pub(crate) fn either_runtime(&self, ours: Entry, common: Entry) -> Entry {
        if self.cx.options.tuco_runtime { ours } else { common }
    }

    /// Calls a function that has one result.
    pub(crate) fn runtime_value(&mut self, entry: Entry, args: &[Value]) -> Value {
        self.call_runtime(entry, args)[0]
    }

    pub(crate) fn call_runtime_to_panic(&mut self, entry: Entry, args: &[Value]) {
        self.call_runtime(entry, args);
        self.b.terminate(Op::Unreachable, &[], &[]);
    }
}

fn ssa_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Bool => Type::BOOL,
        Scalar::Int16 => Type::I16,
        Scalar::Int32 => Type::I32,
        Scalar::Int | Scalar::Descriptor => Type::I64,
        Scalar::Float32 => Type::F32,
        Scalar::Float64 => Type::F64,
        Scalar::Pointer => Type::Ptr,
    }
}
