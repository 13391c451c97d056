//! Adds the flows of expressions to the graph.

use tuco_ir::{BinaryOp, Builtin, ExprId, ExprKind, LocalFlags, ProcId};
use tuco_types::{Basic, TypeId, TypeKind};

use super::build::{Builder, Flow, PART_OF_HUGE_VALUE};
use super::graph::{LocationId, Subject};
use crate::prune::is_array;

const MAX_STACK_ALLOCATION: u64 = 64 << 10;

impl Builder<'_> {
    /// Evaluates an expression, whose value goes to `flow`.
    pub fn expr(&mut self, mut flow: Flow, expr: ExprId) {
        let (body, ty) = (self.body, self.body[expr].ty);
        if flow.holder.is_some() && flow.derefs >= 0 && !self.types.has_pointers(ty) {
            flow = Flow::NOWHERE;
        }
        match body[expr].kind {
            ExprKind::Local(_) | ExprKind::Closure(_) => {
                self.named_value(flow, expr);
                if body.procs.len() > 1
                    && let ExprKind::Closure(proc) = self.origin(expr)
                {
                    self.expose(proc);
                }
            }
            ExprKind::Deref(pointer) => self.expr(flow.shift(1), pointer),
            ExprKind::AddressOf(place) => self.expr(flow.shift(-1), place),
            ExprKind::Field(outer, _) => self.expr(flow, outer),
            ExprKind::Index(outer, index) => {
                self.expr(flow.shift(i32::from(!is_array(self.types, body, outer))), outer);
                self.expr(Flow::NOWHERE, index);
            }
            ExprKind::Slice { operand, low, high, max } => {
                self.expr(flow, operand);
                [low, high, max]
                    .into_iter()
                    .flatten()
                    .for_each(|bound| self.expr(Flow::NOWHERE, bound));
            }
            ExprKind::Convert(operand) => self.conversion(flow, expr, operand),
            ExprKind::Assert(interface) | ExprKind::Unbox(interface) => {
                self.expr(flow.shift(i32::from(self.needs_box(ty))), interface);
            }
            ExprKind::Composite(_) if self.is_huge(ty) => {
                self.operands(Flow::heap(PART_OF_HUGE_VALUE), expr)
            }
            ExprKind::Composite(_) => self.operands(flow, expr),
            ExprKind::SliceLiteral { .. } | ExprKind::New(_) => {
                let memory = self.allocate(flow, expr);
                self.operands(memory, expr);
            }
            ExprKind::MapLiteral(_) => {
                self.allocate(flow, expr);
                self.operands(Flow::heap("stored in a map"), expr);
            }
            ExprKind::Concat(_) => {
                self.allocate(flow, expr);
                self.operands(Flow::NOWHERE, expr);
            }
            ExprKind::Builtin(builtin, args) => self.builtin(flow, expr, builtin, &body[args]),
            _ => self.operands(Flow::NOWHERE, expr),
        }
    }

    fn operands(&mut self, flow: Flow, expr: ExprId) {
        self.body.for_each_operand(expr, |operand| self.expr(flow, operand));
    }

    /// Like `expr`, in a place where a closure's calls are all still seen: as a callee, or a
    /// definition.
    pub fn named_value(&mut self, flow: Flow, expr: ExprId) {
        match self.body[expr].kind {
            ExprKind::Local(local)
                if flow.derefs < 0 || self.types.has_pointers(self.body[local].ty) =>
            {
                self.connect(flow, LocationId::of(local));
            }
            ExprKind::Closure(proc) => self.closure(flow, expr, proc),
            ExprKind::Convert(operand) if matches!(self.origin(expr), ExprKind::Closure(_)) => {
                self.named_value(flow, operand)
            }
            _ if matches!(self.body[expr].kind, ExprKind::Local(_)) => {}
            _ => self.expr(flow, expr),
        }
    }

    /// Makes a location for an allocation site, sends its address to `flow`, and returns the flow
    /// into it.
    pub fn allocate(&mut self, flow: Flow, site: ExprId) -> Flow {
        let location = self.add_location(Subject::Site(site));
        self.connect(flow.shift(-1), location);
        if self.allocation_size(site) > MAX_STACK_ALLOCATION {
            self.graph.too_large.push(location);
        }
        Flow::to(location)
    }

    /// The bytes that a site needs, or 0 if it makes do with a small buffer and falls back on the
    /// heap.
    fn allocation_size(&self, site: ExprId) -> u64 {
        let (types, body) = (self.types, self.body);
        let array = |len: u64| len.saturating_mul(types.size_of(types.elem(body[site].ty)));
        match body[site].kind {
            ExprKind::New(value) => types.size_of(body[value].ty),
            ExprKind::Convert(value) if types.is_interface(body[site].ty) => {
                types.size_of(body[value].ty)
            }
            ExprKind::SliceLiteral { len, .. } => array(len.into()),
            ExprKind::Builtin(Builtin::MakeSlice, args) => {
                match body[body[args][args.len() - 1]].kind {
                    ExprKind::Int(capacity @ 0..) => array(capacity as u64),
                    ExprKind::Int(_) => u64::MAX,
                    _ => 0,
                }
            }
            ExprKind::Closure(proc) => {
                let held = body[proc].captures.iter().map(|&local| &body[local]);
                held.map(|v| {
                    if v.flags.contains(LocalFlags::BY_REFERENCE) { 8 } else { types.size_of(v.ty) }
                })
                .sum()
            }
            _ => 0,
        }
    }

    fn closure(&mut self, flow: Flow, site: ExprId, proc: ProcId) {
        let record = self.allocate(flow, site);
        for &local in &self.body[proc].captures {
            if self.body[local].flags.contains(LocalFlags::BY_REFERENCE) {
                self.connect(record.shift(-1), LocationId::of(local));
            } else if self.types.has_pointers(self.body[local].ty) {
                self.connect(record, LocationId::of(local));
            }
        }
        self.proc(proc);
    }

    /// Whether an interface holds a value of this type by pointing to a copy.
    fn needs_box(&self, ty: TypeId) -> bool {
        let is_one_pointer = self.types.size_of(ty) == 8 && self.types.pointer_bytes(ty) == 8;
        !(is_one_pointer || self.types.is_interface(ty))
    }

    fn conversion(&mut self, flow: Flow, expr: ExprId, operand: ExprId) {
        use TypeKind::{Array, Basic as Scalar, Interface, Slice};
        let from = self.body[operand].ty;
        match (self.types.underlying_kind(from), self.types.underlying_kind(self.body[expr].ty)) {
            (_, Interface(_)) if self.needs_box(from) => {
                let boxed = self.allocate(flow, expr);
                self.expr(boxed, operand);
            }
            (Scalar(Basic::Uintptr), Scalar(Basic::UnsafePointer)) => {
                self.address_arithmetic(flow, operand)
            }
            (Scalar(Basic::String), Scalar(Basic::String)) => self.expr(flow, operand),
            (_, Scalar(Basic::String)) | (Scalar(Basic::String), Slice(_)) => {
                self.allocate(flow, expr);
                self.expr(Flow::NOWHERE, operand);
            }
            (Slice(_), Array { .. }) => self.expr(flow.shift(1), operand),
            _ => self.expr(flow, operand),
        }
    }

    /// Evaluates a `uintptr` that is about to become a pointer. By the rules of package `unsafe`,
    /// it points into whatever was converted to `uintptr` in the same expression.
    pub fn address_arithmetic(&mut self, flow: Flow, expr: ExprId) {
        match self.body[expr].kind {
            ExprKind::Convert(pointer)
                if self.types.basic(self.body[pointer].ty) == Some(Basic::UnsafePointer) =>
            {
                self.expr(flow, pointer);
            }
            ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, value, count) => {
                self.address_arithmetic(flow, value);
                self.expr(Flow::NOWHERE, count);
            }
            ExprKind::Unary(..) | ExprKind::Binary(..) => {
                self.body.for_each_operand(expr, |operand| self.address_arithmetic(flow, operand));
            }
            _ => match self.header_of_data_field(expr) {
                Some(header) => self.expr(flow.shift(1), header),
                None => self.expr(Flow::NOWHERE, expr),
            },
        }
    }

    /// The `p` of `p.Data`, if that points to a `reflect.SliceHeader` or `StringHeader`, whose
    /// field is a pointer in disguise.
    pub fn header_of_data_field(&self, expr: ExprId) -> Option<ExprId> {
        let (types, body) = (self.types, self.body);
        let (ExprKind::Field(header, 0), TypeId::UINTPTR) = (body[expr].kind, body[expr].ty) else {
            return None;
        };
        let ExprKind::Deref(pointer) = body[header].kind else { return None };
        let name = types.named(body[header].ty)?.object;
        let is_header = matches!(types.object_name(name), "SliceHeader" | "StringHeader");
        (is_header && types.package_path(types.object(name).package?) == "reflect")
            .then_some(pointer)
    }

    fn builtin(&mut self, flow: Flow, expr: ExprId, builtin: Builtin, args: &[ExprId]) {
        match builtin {
            Builtin::Append | Builtin::AppendSlice => {
                let site = self.allocate(flow, expr).holder.expect("an allocation is a location");
                // Its buffer is used at most once in a call, so no loop can reuse it.
                self.graph.locations[site].region = self.graph.extents[self.proc].0;
                let moved = self.copied_elements(args[0]);
                let old = self.fork([flow, Flow::MUTATOR, moved]);
                self.expr(old, args[0]);
                for &arg in &args[1..] {
                    let is_element = builtin == Builtin::Append;
                    self.expr(
                        if is_element {
                            Flow::heap("appended to a slice")
                        } else {
                            self.copied_elements(arg)
                        },
                        arg,
                    );
                }
            }
            Builtin::Copy => {
                self.expr(Flow::MUTATOR, args[0]);
                self.expr(self.copied_elements(args[1]), args[1]);
            }
            Builtin::MakeMap | Builtin::MakeSlice => {
                self.allocate(flow, expr);
                self.operands(Flow::NOWHERE, expr);
            }
            Builtin::Send => {
                self.expr(Flow::NOWHERE, args[0]);
                self.expr(Flow::heap("sent on a channel"), args[1]);
            }
            Builtin::Clear => self.operands(Flow::MUTATOR, expr),
            Builtin::Panic => self.operands(Flow::heap("passed to panic"), expr),
            Builtin::Max
            | Builtin::Min
            | Builtin::UnsafeAdd
            | Builtin::UnsafeSlice
            | Builtin::UnsafeString => {
                self.operands(flow, expr);
            }
            Builtin::UnsafeSliceData | Builtin::UnsafeStringData => self.operands(flow, expr),
            _ => self.operands(Flow::NOWHERE, expr),
        }
    }

    /// The flow of a slice or string whose elements are copied to memory that may be on the heap.
    fn copied_elements(&self, source: ExprId) -> Flow {
        match *self.types.underlying_kind(self.body[source].ty) {
            TypeKind::Slice(elem) if self.types.has_pointers(elem) => {
                Flow::heap("copied to another slice").shift(1)
            }
            _ => Flow::NOWHERE,
        }
    }
}
