//! The names that one compilation has handed out, and what it owes for each.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_base::Diagnostic;
use tuco_debuginfo::TypeKey;
use tuco_ir::{FuncId, Program};
use tuco_obj::{Definition, Sym, Symbols};
use tuco_platform::Release;
use tuco_types::{ObjectId, TypeId, Types};

use crate::image::Image;
use crate::memo::Memo;

/// Names functions, variables and run-time type data. Every type that it is given is canonical and
/// has no type parameters.
pub struct Catalog<'a> {
    pub program: Program<'a>,
    pub symbols: &'a Symbols,
    pub release: &'static Release,
    /// Whether to compare each pointer mask with its type.
    pub checks_masks: bool,
    /// What this object defines, if the package has several. It is set before anything is named.
    pub share: Option<Share>,
    pub(crate) types: &'a Types,
    pub(crate) link_names: Memo<TypeId, Arc<str>>,
    pub(crate) type_symbols: Memo<TypeId, Sym>,
    pub(crate) debug_keys: Memo<TypeId, TypeKey>,
    pub(crate) layout_symbols: Memo<TypeId, Sym>,
    pub(crate) itab_symbols: Memo<(TypeId, TypeId), Sym>,
    pub(crate) func_symbols: Memo<FuncId, Sym>,
    pub(crate) func_values: Memo<Sym, Sym>,
    pub(crate) global_symbols: Memo<ObjectId, Sym>,
    pub(crate) comparison_forms: Memo<TypeId, TypeId>,
    pub(crate) form_names: Memo<TypeId, Arc<str>>,
    /// The initial values of this package's variables.
    pub(crate) images: Mutex<FxHashMap<ObjectId, Image>>,
    /// The procedures that each fill one map variable, which the linker may drop together with the
    /// variable.
    pub(crate) map_initializers: Mutex<Vec<Sym>>,
    pub(crate) debts: Memo<Sym, Debt>,
    /// The types that a descriptor cannot hold.
    pub(crate) errors: Mutex<Vec<Diagnostic>>,
}

/// One object's share of its package's data. To the rest it refers by name, as an importer would.
pub struct Share {
    pub has_variables: bool,
    /// The named types whose descriptors and generated methods it has.
    pub types: FxHashSet<TypeId>,
}

/// How to define a symbol, should anything turn out to refer to it.
pub(crate) enum Debt {
    Type(TypeId),
    Itab { concrete: TypeId, interface: TypeId },
    Variable(ObjectId),
    Ready(Box<Definition>),
    Func(FuncId),
    Equal(TypeId),
    Hash(TypeId),
    Paid,
}

impl<'a> Catalog<'a> {
    pub fn new(program: Program<'a>, symbols: &'a Symbols, release: &'static Release) -> Self {
        Self {
            program,
            symbols,
            release,
            checks_masks: false,
            share: None,
            types: program.types,
            link_names: Memo::default(),
            type_symbols: Memo::default(),
            debug_keys: Memo::default(),
            layout_symbols: Memo::default(),
            itab_symbols: Memo::default(),
            func_symbols: Memo::default(),
            func_values: Memo::default(),
            global_symbols: Memo::default(),
            comparison_forms: Memo::default(),
            form_names: Memo::default(),
            images: Mutex::default(),
            map_initializers: Mutex::default(),
            debts: Memo::default(),
            errors: Mutex::default(),
        }
    }

    pub fn take_errors(&self) -> Vec<Diagnostic> {
        let mut errors = std::mem::take(&mut *self.errors.lock());
        errors.sort_by(|a, b| a.message.cmp(&b.message));
        errors
    }

    /// The bytes of a string constant.
    pub fn string_data(&self, bytes: &[u8]) -> Sym {
        self.symbols.string(bytes)
    }

    pub(crate) fn own_path(&self) -> &'a str {
        self.types.package_path(self.program.package)
    }

    pub fn has_variables(&self) -> bool {
        self.share.as_ref().is_none_or(|share| share.has_variables)
    }

    /// Whether one of the package's own named types is this object's to describe.
    pub(crate) fn holds(&self, ty: TypeId) -> bool {
        self.share.as_ref().is_none_or(|share| share.types.contains(&ty))
    }

    /// Records a debt, unless the symbol has had one before.
    pub(crate) fn owe(&self, sym: Sym, debt: Debt) -> Sym {
        self.debts.shard(&sym).entry(sym).or_insert(debt);
        sym
    }

    pub(crate) fn owe_definition(&self, definition: Definition) -> Sym {
        self.owe(definition.sym, Debt::Ready(Box::new(definition)))
    }
}
