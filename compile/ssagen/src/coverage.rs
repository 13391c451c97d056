//! The initializers that go with a package which `cmd/cover` has rewritten.

use smallvec::smallvec;
use tuco_obj::Abi;
use tuco_platform::coverage;
use tuco_ssa::Type;
use tuco_types::{ObjectId, TypeId};

use crate::Lower;
use crate::abi::CallLayout;
use crate::call::{Destination, Operands};
use crate::memory::{Address, Operand};

/// What the runtime must be told about a covered package.
#[derive(Clone, Copy)]
pub struct CoveredPackage {
    /// The array that describes its functions and their counters.
    pub description: ObjectId,
    pub hash: [u8; 16],
    /// The variable that holds its id.
    pub id: ObjectId,
    /// As `internal/coverage` numbers them.
    pub mode: u8,
    pub granularity: u8,
}

impl Lower<'_> {
    pub(crate) fn register_coverage(&mut self, package: &CoveredPackage) {
        let program = self.cx.program;
        let path = program.types.package_path(program.package);
        let fixed_id = coverage::fixed_id(path);
        self.enter(Abi::Internal, &[], &[]);

        let description = self.symbol(self.cx.catalog.global_symbol(package.description));
        let size = program.types.size_of(program.types.type_of(package.description));
        let hash = Address::at(self.string_constant(&package.hash)[0]);
        let hash_type = self.array_type(TypeId::UINT8, package.hash.len() as u64);
        let params: [(TypeId, Operand); 7] = [
            (TypeId::UNSAFE_POINTER, description.into()),
            (TypeId::UINT32, self.constant(Type::I32, size as i64).into()),
            (hash_type, Operand::Memory(hash)),
            (TypeId::STRING, Operand::Scalars(self.string_constant(path.as_bytes()))),
            (TypeId::INT, self.int(fixed_id.unwrap_or(-1)).into()),
            (TypeId::UINT8, self.constant(Type::I8, package.mode.into()).into()),
            (TypeId::UINT8, self.constant(Type::I8, package.granularity.into()).into()),
        ];

        let types = params.iter().map(|param| param.0);
        let results = [TypeId::UINT32].into_iter();
        let layout = CallLayout::new(self.cx, self.reprs, Abi::Internal, types, results);
        let callee = Destination::Symbol(self.cx.symbols.func(coverage::REGISTER));
        let args: Operands = params.into_iter().map(|param| param.1).collect();
        let id = self.call(callee, &layout, args, |_| true).remove(0);

        let variable = self.symbol(self.cx.catalog.global_symbol(package.id));
        self.write(TypeId::UINT32, Address::at(variable), id);
        self.leave(smallvec![]);
    }

    pub(crate) fn start_coverage(&mut self, is_test: bool) {
        self.enter(Abi::Internal, &[], &[]);
        let is_test = self.boolean(is_test);
        self.call_symbol(self.cx.symbols.func(coverage::START), &[is_test], &[]);
        self.leave(smallvec![]);
    }
}
