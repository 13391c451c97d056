//! Assignments and variable declarations.

use smallvec::SmallVec;
use tuco_base::{Name, Pos};
use tuco_ir::{BinaryOp, Builtin, Expr, ExprId, ExprKind, StmtKind};
use tuco_syntax as ast;
use tuco_types::{Constant, TypeId, TypeKind};

use crate::builder::Builder;

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Blank,
    /// A variable that the assignment declares.
    New(tuco_check::LocalId),
    /// A place or a map element.
    Place(ExprId),
}

pub(crate) type Targets = SmallVec<[Target; 4]>;

impl Builder<'_> {
    pub fn is_blank(&self, expr: ast::ExprId) -> bool {
        self.file().name(self.file().unparen(expr)) == Some(Name::BLANK)
    }

    /// Builds the left side of an assignment or declaration.
    pub fn targets(&mut self, exprs: &[ast::ExprId]) -> Targets {
        let facts = self.facts();
        let target = |&expr| match facts.local(expr) {
            _ if self.is_blank(expr) => Target::Blank,
            Some(variable) if facts.declares(expr) => Target::New(variable),
            _ => Target::Place(self.assigned(expr)),
        };
        exprs.iter().map(target).collect()
    }

    fn target_type(&self, target: Target) -> Option<TypeId> {
        match target {
            Target::Blank => None,
            Target::New(variable) => Some(self.facts().locals[variable].ty),
            Target::Place(place) => Some(self.body[place].ty),
        }
    }

    /// `lhs = rhs`, `lhs := rhs` or `var lhs = rhs`. Without `rhs`, new variables are zero.
    pub fn assignment(&mut self, lhs: &[ast::ExprId], rhs: &[ast::ExprId], pos: Pos) {
        let targets = self.targets(lhs);
        if !rhs.is_empty() {
            return self.assign_exprs(&targets, rhs, pos);
        }
        for target in targets {
            if let Some(ty) = self.target_type(target) {
                let zero = self.add(ExprKind::Zero, ty, pos);
                self.assign(target, zero, pos);
            }
        }
    }

    pub fn assign_exprs(&mut self, targets: &[Target], rhs: &[ast::ExprId], pos: Pos) {
        let wanted: SmallVec<[_; 4]> =
            targets.iter().map(|&target| self.target_type(target)).collect();
        let start = self.open.len();
        let mut values = self.values(rhs, |index| wanted[index]);
        if let (&[Target::Place(place)], [value]) = (targets, &mut values[..]) {
            *value = self.rejoin_append(*value);
            self.choose_appended_entry_first(place, *value, start);
        }
        self.assign_all(targets, &values, pos);
    }

    /// Assigns in parallel: all operands are read before anything that they might depend on is
    /// written.
    pub fn assign_all(&mut self, targets: &[Target], values: &[ExprId], pos: Pos) {
        let first_write = targets.iter().position(|target| matches!(target, Target::Place(_)));
        for (&target, &value) in
            targets.iter().zip(values).skip(first_write.map_or(usize::MAX, |first| first + 1))
        {
            if let Target::Place(place) = target {
                self.pin_place(place);
            }
            self.pin(value);
        }
        targets.iter().zip(values).for_each(|(&target, &value)| self.assign(target, value, pos));
    }

    /// Evaluates the operands that say which variable `place` is.
    fn pin_place(&mut self, place: ExprId) {
        match self.body[place].kind {
            ExprKind::Local(_) | ExprKind::Global(_) => {}
            ExprKind::Field(holder, _) => self.pin_place(holder),
            ExprKind::Deref(pointer) => self.pin(pointer),
            ExprKind::Index(array, index) if matches!(self.core(array), TypeKind::Array { .. }) => {
                self.pin_place(array);
                self.pin(index);
            }
            ExprKind::Index(base, index) if self.may_be_array(self.body[base].ty) => {
                self.pin_element_holder(base);
                self.pin(index);
            }
            ExprKind::Index(base, index) | ExprKind::MapIndex(base, index) => {
                self.pin(base);
                self.pin(index);
            }
            _ => self.pin(place),
        }
    }

    /// Saves both the address and the value of an indexed operand, for each instance to choose
    /// from.
    fn pin_element_holder(&mut self, base: ExprId) {
        let Expr { ty, pos, .. } = self.body[base];
        let original = self.body.exprs.push(self.body[base]);
        let address = self.address_of(original, pos);
        let address = self.define_temp(address);

        let [variable, value] = [(); 2].map(|()| {
            let pointer = self.read(address, pos);
            self.add(ExprKind::Deref(pointer), ty, pos)
        });
        self.pin(value);
        self.body.exprs[base].kind =
            ExprKind::Builtin(Builtin::ElementHolder, self.list(&[variable, value]));
    }

    fn may_be_array(&self, ty: TypeId) -> bool {
        match self.types.core_kind(ty) {
            TypeKind::TypeParam(_) => self
                .types
                .type_set(ty)
                .terms
                .iter()
                .flatten()
                .any(|term| self.may_be_array(term.ty)),
            kind => matches!(kind, TypeKind::Array { .. }),
        }
    }

    /// A temporary given as `value` must have no other use, for a new variable takes it over.
    pub fn assign(&mut self, target: Target, value: ExprId, pos: Pos) {
        let value = self.target_type(target).map_or(value, |ty| self.convert(value, ty));
        match target {
            Target::Blank if self.in_benchmark => {
                self.pin(value);
                self.keep_alive(value);
            }
            Target::Blank => self.discard(value),
            Target::New(variable) => {
                let local = self.as_temp(value).unwrap_or_else(|| {
                    let local = self.temp(self.body[value].ty, pos);
                    self.emit(StmtKind::Define(local, value), pos);
                    local
                });
                self.bind(variable, local);
                if self.in_benchmark {
                    let defined = self.read(local, pos);
                    self.keep_alive(defined);
                }
            }
            Target::Place(place) => {
                self.emit(StmtKind::Assign(place, value), pos);
                self.keep_alive(place);
            }
        }
    }

    /// `lhs op= rhs`, where a missing `rhs` is 1.
    pub fn update(&mut self, op: BinaryOp, lhs: ast::ExprId, rhs: Option<ast::ExprId>, pos: Pos) {
        let place = self.assigned(lhs);
        let ty = self.body[place].ty;
        let value = match rhs {
            None => self.constant(&Constant::Int(1), ty, pos),
            Some(count) if matches!(op, BinaryOp::Shl | BinaryOp::Shr) => self.expr(count),
            Some(rhs) => self.expr_as(rhs, ty),
        };
        self.emit(StmtKind::Update(op, place, value), pos);
        self.keep_alive(place);
    }
}
