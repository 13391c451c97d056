//! Finds what an object must define, by following relocations from what it already does.

use tuco_base::BitSet;
use tuco_ir::{FuncId, Package};
use tuco_obj::{Definition, Sym};
use tuco_types::{Basic, ObjectId, TypeId};

use crate::Catalog;
use crate::catalog::Debt;

/// What this object must define for a symbol that it refers to.
#[derive(Debug)]
pub enum Owed {
    Data(Definition),
    /// An instance or a generated method, which several packages may define.
    Func(FuncId),
    /// The function [`Catalog::equal_symbol`] of this type: `func(p, q *T) bool`. Several packages
    /// may define it.
    Equal(TypeId),
    /// The function [`Catalog::hash_symbol`] of this type: `func(p *T, seed uintptr) uintptr`.
    /// Likewise.
    Hash(TypeId),
}

impl Catalog<'_> {
    /// Hands out the debt for `sym`, once. It is `None` for this package's declared functions, for
    /// what another package defines, and for content.
    pub fn owed(&self, sym: Sym) -> Option<Owed> {
        let debt = std::mem::replace(self.debts.shard(&sym).get_mut(&sym)?, Debt::Paid);
        Some(match debt {
            Debt::Type(ty) => Owed::Data(self.descriptor(sym, ty)),
            Debt::Itab { concrete, interface } => Owed::Data(self.itab(sym, concrete, interface)),
            Debt::Variable(variable) => Owed::Data(self.variable(sym, variable)),
            Debt::Ready(definition) => Owed::Data(*definition),
            Debt::Func(func) => Owed::Func(func),
            Debt::Equal(ty) => Owed::Equal(ty),
            Debt::Hash(ty) => Owed::Hash(ty),
            Debt::Paid => return None,
        })
    }

    /// The data that other packages may refer to, which is owed whether or not this one does.
    pub fn roots(&self, package: &Package) -> Vec<Sym> {
        let types = self.types;
        let mut roots: Vec<_> = self.variables(package).map(|it| self.global_symbol(it)).collect();
        let mut add = |ty| roots.extend([ty, types.pointer(ty)].map(|ty| self.type_symbol(ty)));
        if self.own_path() != "main" || self.share.is_some() {
            self.declared_types(package).for_each(&mut add);
        }
        if self.own_path() == "runtime" {
            let basics =
                Basic::ALL.iter().filter(|&&basic| basic != Basic::Invalid && !basic.is_untyped());
            for ty in basics.map(|basic| basic.id()).chain([TypeId::ANY, TypeId::ERROR]) {
                add(ty);
                add(types.slice(ty));
            }
        }
        roots
    }

    /// Those of the package's that this object defines.
    pub fn variables(&self, package: &Package) -> impl Iterator<Item = ObjectId> {
        let all = if self.has_variables() { &package.variables[..] } else { &[] };
        all.iter().copied().filter(|&variable| self.types.object_name(variable) != "_")
    }

    pub(crate) fn declared_types(&self, package: &Package) -> impl Iterator<Item = TypeId> {
        package.types.iter().copied().filter(|&ty| self.holds(ty) && self.can_have_values(ty))
    }

    fn can_have_values(&self, ty: TypeId) -> bool {
        let types = self.types;
        types.named(ty).is_some_and(|named| types.object_name(named.object) != "_")
            && (!types.is_interface(ty) || types.type_set(ty).is_method_set())
    }
}

/// Gathers the data that emitted code needs, and the further code that either needs.
pub struct Collector<'a> {
    catalog: &'a Catalog<'a>,
    seen: BitSet,
    pending: Vec<Sym>,
    data: Vec<Definition>,
    code: Vec<Owed>,
}

impl<'a> Collector<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        Self {
            catalog,
            seen: BitSet::default(),
            pending: Vec::new(),
            data: Vec::new(),
            code: Vec::new(),
        }
    }

    /// Collects `sym` and all that it leads to.
    pub fn require(&mut self, sym: Sym) {
        self.mention(sym);
        self.drain();
    }

    /// Collects all that a definition made elsewhere leads to.
    pub fn follow(&mut self, definition: &Definition) {
        self.mention_targets(definition);
        self.drain();
    }

    /// The functions found since the last call; never [`Owed::Data`]. Compile them, and `follow`
    /// the results.
    pub fn take_code(&mut self) -> Vec<Owed> {
        std::mem::take(&mut self.code)
    }

    /// The data, in the order that it was found.
    pub fn finish(self) -> Vec<Definition> {
        self.data
    }

    fn mention(&mut self, sym: Sym) {
        if self.seen.insert(sym.index()) {
            self.pending.push(sym);
        }
    }

    fn mention_targets(&mut self, definition: &Definition) {
        let targets = definition.relocs.iter().map(|reloc| reloc.target);
        let funcdata =
            definition.function.iter().flat_map(|function| function.funcdata.iter().copied());
        targets
            .chain(funcdata)
            .chain([definition.go_type])
            .flatten()
            .for_each(|sym| self.mention(sym));
    }

    fn drain(&mut self) {
        while let Some(sym) = self.pending.pop() {
            if let Some((_, _, relocs)) = self.catalog.symbols.content_of(sym) {
                relocs
                    .iter()
                    .filter_map(|reloc| reloc.target)
                    .for_each(|target| self.mention(target));
                continue;
            }
            match self.catalog.owed(sym) {
                Some(Owed::Data(definition)) => {
                    self.mention_targets(&definition);
                    self.data.push(definition);
                }
                code => self.code.extend(code),
            }
        }
    }
}
