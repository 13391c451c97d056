//! Lists the source variables of a finished procedure, and where debuggers may look for each.
//!
//! One that was optimized away is listed too, or a debugger would show another of its name.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use tuco_base::{InlineSite, Name, Pos};
use tuco_debuginfo::Role;
use tuco_ir::{ExprKind, LocalFlags, LocalId, LocalOrigin, ProcId};
use tuco_ssa::{Held, Moment, Slot, Spell, Type, Variable, WatchedPart};
use tuco_types::TypeId;

use crate::Lower;
use crate::call::RegisterCount;
use crate::local::Storage;

/// Each closure looks through all the locals of its function, unless that would take more steps
/// than this in all.
const MAX_SEARCH: usize = 1 << 20;

/// A variable of the source.
#[derive(Clone, Debug)]
pub struct SourceVariable {
    /// Empty for a parameter or result without a name.
    pub name: Name,
    pub ty: TypeId,
    /// It is shown as `&name`, and `ty` is a pointer.
    pub is_address: bool,
    /// The inlined call that it belongs to.
    pub site: Option<InlineSite>,
    /// These two are as in a [`tuco_debuginfo::Variable`].
    pub line: i32,
    pub block_lines: u32,
    pub role: Role,
    /// Set for the procedure's own parameters.
    pub arrival: Option<Box<Arrival>>,
    pub place: Place,
}

/// How a parameter is passed.
#[derive(Clone, Debug)]
pub struct Arrival {
    /// Empty if it is on the stack.
    pub registers: SmallVec<[RegisterPart; 3]>,
    /// Where it has its home in the argument area.
    pub offset: u32,
    /// The code is optimized, and the source may give the parameter another value.
    pub may_change: bool,
}

/// The part of a parameter at `offset`, which arrives in the nth register for its type.
#[derive(Clone, Copy, Debug)]
pub struct RegisterPart {
    pub ty: Type,
    pub nth: u8,
    pub offset: u32,
}

/// Where a debugger may look for a variable.
#[derive(Clone, Debug)]
pub enum Place {
    Nowhere,
    /// It has no bytes.
    Anywhere,
    /// A pinned slot holds it.
    Window(Slot),
    /// A pinned slot holds a pointer to it.
    BehindWindow(Slot),
    /// It is one scalar, which always has these bits.
    Constant(u64),
    /// A slot holds it, for as long as optimized code needs that.
    Slot(Slot),
    Parts(SmallVec<[WatchedPart; 2]>),
    /// It lies at this offset from a pointer.
    Behind(WatchedPart, i32),
}

impl Lower<'_> {
    /// The parameters, the results, the captures, and then the others by inlined call and line.
    pub(crate) fn source_variables(&mut self) -> Vec<SourceVariable> {
        let proc = &self.body[self.proc];
        if self.cx.options.optimize {
            self.scopes.survey(self.body, &self.b.func);
        }

        let declared = self.declared_locals();
        let known = proc.params.len() + proc.results.len() + proc.captures.len();
        let mut variables = Vec::with_capacity(known + declared.as_ref().map_or(0, Vec::len));
        self.list_parameters(&mut variables);
        for &local in &proc.results {
            variables.push(self.source_variable(local, Role::Result));
        }
        self.list_captures(&mut variables);

        // Without the whole list, any variable may be hidden by one that is missing from it.
        let Some(declared) = declared else {
            variables.iter_mut().for_each(|variable| variable.place = Place::Nowhere);
            return variables;
        };
        variables.extend(self.frame.windows.closures.iter().map(|&(name, ty, slot)| {
            SourceVariable {
                name: self.cx.program.types.names.intern(name),
                ty,
                is_address: false,
                site: None,
                line: 0,
                block_lines: 0,
                role: Role::Local,
                arrival: None,
                place: Place::Window(slot),
            }
        }));
        for local in declared {
            let role = match self.body[local].origin {
                LocalOrigin::Declared => Role::Local,
                LocalOrigin::InlinedParameter => Role::Parameter,
                LocalOrigin::InlinedResult => Role::Result,
            };
            let variable = self.source_variable(local, role);
            if role == Role::Local && matches!(variable.place, Place::BehindWindow(_)) {
                self.list_by_address(variable, &mut variables);
            } else {
                variables.push(variable);
            }
        }
        variables
    }

    /// The named locals beside those of the signature. `None` if they are too hard to find.
    fn declared_locals(&self) -> Option<Vec<LocalId>> {
        let body = self.body;
        let proc = &body[self.proc];
        let is_declared = |&local: &LocalId| {
            let is_in_signature = || proc.params.contains(&local) || proc.results.contains(&local);
            self.is_source_variable(local) && body[local].owner == self.proc && !is_in_signature()
        };
        let has_code = |&local: &LocalId| {
            body[local].pos.site.is_none_or(|site| self.scopes.of_call(site).is_some())
        };

        let is_searchable =
            self.proc == ProcId::ROOT || body.locals.len() * body.procs.len() <= MAX_SEARCH;
        let mut locals: Vec<_> = match self.cx.options.optimize {
            // An instance from an optimized package has been simplified, and has lost variables.
            false if is_searchable => body.locals.ids().filter(is_declared).collect(),
            false => self.locals.defined().filter(is_declared).collect(),
            true if is_searchable => {
                body.locals.ids().filter(is_declared).filter(has_code).collect()
            }
            true => return None,
        };
        locals.sort_unstable_by_key(|&local| {
            let data = &body[local];
            (data.pos.site, data.origin == LocalOrigin::Declared, data.pos.line(), local)
        });
        locals.dedup();
        Some(locals)
    }

    fn list_parameters(&mut self, variables: &mut Vec<SourceVariable>) {
        let mut count = RegisterCount::default();
        for (index, &local) in self.parameters().1.iter().enumerate() {
            let passed = self.frame.layout.params[index];
            let repr = self.repr(passed.ty);
            let parts = if passed.in_registers { self.reprs.parts(&repr) } else { &[] };
            let registers = parts.iter().map(|part| RegisterPart {
                ty: part.ty,
                nth: count.next(part.ty),
                offset: part.offset,
            });

            let changes = LocalFlags::REASSIGNED | LocalFlags::ADDRESS_TAKEN;
            let may_change = self.cx.options.optimize && self.body[local].flags.intersects(changes);
            let arrival =
                Arrival { registers: registers.collect(), offset: passed.offset, may_change };
            let variable = self.source_variable(local, Role::Parameter);
            variables.push(SourceVariable { arrival: Some(arrival.into()), ..variable });
        }
    }

    fn list_captures(&mut self, variables: &mut Vec<SourceVariable>) {
        if self.body[self.proc].captures.is_empty() {
            return;
        }
        for capture in self.closure_layout(self.proc).0 {
            if !self.is_source_variable(capture.local) {
                continue;
            }

            // On a capture's own line Delve would read the closure register, which is gone by then.
            let mut variable =
                self.source_variable(capture.local, Role::Captured(capture.offset as u32));
            variable.line = variable.line.min(-1);
            match capture.copied {
                Some(_) => variables.push(variable),
                None => self.list_by_address(variable, variables),
            }
        }
    }

    /// Lists `&x` for a variable that lies behind a pointer, as Delve expects.
    fn list_by_address(&self, variable: SourceVariable, variables: &mut Vec<SourceVariable>) {
        let pointee = SourceVariable { role: Role::Pointee, ..variable.clone() };
        let place = match variable.place {
            Place::BehindWindow(slot) => Place::Window(slot),
            Place::Behind(pointer, 0) => Place::Parts(smallvec![pointer]),
            _ => Place::Nowhere,
        };

        let ty = self.cx.program.types.pointer(variable.ty);
        variables.push(SourceVariable { ty, is_address: true, place, ..variable });
        variables.push(pointee);
    }

    fn source_variable(&mut self, local: LocalId, role: Role) -> SourceVariable {
        let body = self.body;
        let data = body[local];
        let is_own = data.owner == self.proc;
        let site = data.pos.site.filter(|_| is_own);
        let start = site.map_or(body[self.proc].pos, |site| body.inlined[site].declared);

        // A `//line` directive may have put it in another file.
        let is_in_file = data.pos.file == start.file;
        let line = if is_in_file { data.pos.line() as i32 - start.line() as i32 } else { 0 };
        let is_in_block =
            is_in_file && role == Role::Local && self.ends_early(data.pos, data.scope_lines);
        let block_lines = if is_in_block { data.scope_lines + 1 } else { 0 };

        let place = match self.cx.options.optimize {
            false => self.window_on(local),
            true if !self.cx.options.follow_variables || !self.is_source_variable(local) => {
                Place::Nowhere
            }
            true => self.trace(local, site, block_lines),
        };
        SourceVariable {
            name: if data.name == Name::BLANK { Name::EMPTY } else { data.name },
            ty: data.ty,
            is_address: false,
            site,
            line,
            block_lines,
            role,
            arrival: None,
            place,
        }
    }

    /// Whether a scope may end before its procedure does. Where an inlined one ends is not known.
    fn ends_early(&self, pos: Pos, scope_lines: u32) -> bool {
        let end = self.body[self.proc].end;
        pos.site.is_some() || pos.file == end.file && pos.line() + scope_lines < end.line()
    }

    /// The local that took the place of `local`, and its value if that has no storage either.
    fn substitute(&self, local: LocalId) -> (LocalId, Option<ExprKind>) {
        let mut holder = local;
        while let (Storage::Unset, Some(value)) =
            (self.locals.get(holder), self.body[holder].same_as)
        {
            match self.body[value].kind {
                ExprKind::Local(other) => holder = other,
                kind => return (holder, Some(kind)),
            }
        }
        (holder, None)
    }

    /// Where unoptimized code has a local, or whatever took its place.
    fn window_on(&mut self, local: LocalId) -> Place {
        let (holder, constant) = self.substitute(local);
        let Some(constant) = constant else {
            return self.frame.windows.slots.get(&holder).cloned().unwrap_or(Place::Nowhere);
        };

        let repr = self.repr(self.body[local].ty);
        match self.reprs.parts(&repr) {
            [only] => constant_bits(constant, only.ty).map_or(Place::Nowhere, Place::Constant),
            _ => Place::Nowhere,
        }
    }

    /// Where optimized code has a local, or whatever took its place.
    fn trace(&mut self, local: LocalId, site: Option<InlineSite>, block_lines: u32) -> Place {
        let body = self.body;
        let repr = self.repr(body[local].ty);
        if repr.size == 0 {
            return Place::Anywhere;
        }

        let (holder, constant) = self.substitute(local);
        let born = self.locals.born(holder);
        let first_line = body[local].pos.line();
        let scope = match site.and_then(|site| self.scopes.of_call(site)) {
            Some(call) => call.start.max(born)..call.end,
            None if block_lines > 0 => {
                self.scopes.of_block(born, first_line..first_line + block_lines)
            }
            None => born..Moment::MAX,
        };

        let storage = self.locals.get(holder);
        match storage {
            Storage::Slot(slot) => return Place::Slot(slot),
            Storage::Behind(address) => {
                let spells = self.one_spell(scope, Held::Value(address.base));
                let pointer = WatchedPart { offset: 0, size: Type::Ptr.size(), spells };
                return Place::Behind(pointer, address.offset as i32);
            }
            _ if !repr.is_scalar() => return Place::Nowhere,
            _ => {}
        }

        let mut parts = SmallVec::new();
        for nth in 0..self.reprs.parts(&repr).len() {
            let part = self.reprs.parts(&repr)[nth];
            let spells = match storage {
                Storage::Fixed(values) => {
                    self.one_spell(scope.clone(), Held::Value(self.locals.values[values][nth]))
                }
                Storage::Variables(first) => {
                    let start = self.b.func.watches.spells.len();
                    self.b.add_spells(Variable::new(first.index() + nth), scope.clone());
                    start..self.b.func.watches.spells.len()
                }
                _ => match constant.and_then(|kind| constant_bits(kind, part.ty)) {
                    Some(bits) => self.one_spell(scope.clone(), Held::Bits(bits)),
                    None => return Place::Nowhere,
                },
            };
            parts.push(WatchedPart { offset: part.offset, size: part.ty.size(), spells });
        }
        Place::Parts(parts)
    }

    fn one_spell(&mut self, moments: Range<Moment>, held: Held) -> Range<usize> {
        let spells = &mut self.b.func.watches.spells;
        let start = spells.len();
        spells.extend((!moments.is_empty()).then_some(Spell { moments, held }));
        start..spells.len()
    }
}

/// The bits of a constant's part of the type `ty`, unless they are an address.
fn constant_bits(kind: ExprKind, ty: Type) -> Option<u64> {
    match kind {
        ExprKind::Zero => Some(0),
        ExprKind::String(bytes) if bytes.is_empty() => Some(0),
        ExprKind::Bool(truth) => Some(truth.into()),
        ExprKind::Int(value) => Some(ty.unsigned(value)),
        ExprKind::Float(value) if ty == Type::F32 => Some((value as f32).to_bits().into()),
        ExprKind::Float(value) => Some(value.to_bits()),
        _ => None,
    }
}
