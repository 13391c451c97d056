//! Type descriptors and itabs, laid out as `internal/abi` declares them.
//!
//! A descriptor is `abi.Type`, the fields of its kind, an `UncommonType` if it has a name or
//! methods, the kind's array (parameters, fields or interface methods), and last the table of
//! methods.

use tuco_base::{Diagnostic, Name, Pos};
use tuco_ir::MethodName;
use tuco_obj::{ContentKind, Definition, Reloc, RelocKind, Sym, SymFlags, SymKind};
use tuco_platform::layout::descriptor::{
    INTERFACE_METHOD_SIZE, INTERFACE_SIZE, STRUCT_FIELD_SIZE, UNCOMMON_SIZE, flag, kind, name,
};
use tuco_platform::layout::map;
use tuco_types::{
    Basic, ChanDir, Field, Method, MethodEntry, PackageId, TypeId, TypeKind, is_exported,
};

use crate::catalog::Debt;
use crate::{Catalog, Equality};

/// The flags whose conditions hold.
fn flags<const N: usize>(conditions: [(bool, u8); N]) -> u8 {
    conditions.iter().fold(0, |all, &(holds, flag)| if holds { all | flag } else { all })
}

impl<'a> Catalog<'a> {
    /// The descriptor of a type. Its address is the type's identity at run time.
    pub fn type_symbol(&self, ty: TypeId) -> Sym {
        self.type_symbols.get_or(ty, || {
            let sym = self.symbols.data(&["type:", &self.link_name(ty)].concat());
            if self.describes(ty) { self.owe(sym, Debt::Type(ty)) } else { sym }
        })
    }

    /// The `Hash` field of the type's descriptor and itabs.
    pub fn type_hash(&self, ty: TypeId) -> u32 {
        self.symbols.stable_hash(self.type_symbol(ty)) as u32
    }

    /// The itab of a concrete type for a non-empty interface. If the type does not implement it,
    /// the itab says so.
    pub fn itab_symbol(&self, concrete: TypeId, interface: TypeId) -> Sym {
        self.itab_symbols.get_or((concrete, interface), || {
            let name =
                ["go:itab.", &self.link_name(concrete), ",", &self.link_name(interface)].concat();
            self.owe(self.symbols.data(&name), Debt::Itab { concrete, interface })
        })
    }

    /// The first word of an `interface` value that holds a `concrete` one.
    pub fn interface_tag(&self, concrete: TypeId, interface: TypeId) -> Sym {
        match self.types.is_empty_interface(interface) {
            true => self.type_symbol(concrete),
            false => self.itab_symbol(concrete, interface),
        }
    }

    /// The marker that tells the linker of a call to the method at `index` of an interface.
    pub fn interface_call_marker(&self, interface: TypeId, index: usize) -> Reloc {
        let uncommon =
            if self.types.named(interface).is_some() { UNCOMMON_SIZE as usize } else { 0 };
        let offset = INTERFACE_SIZE as usize + uncommon + index * INTERFACE_METHOD_SIZE as usize;
        Reloc::marker(RelocKind::UseIfaceMethod, self.type_symbol(interface), offset as i64)
    }

    /// Whether this object must define the type's descriptor if it uses it.
    pub(crate) fn describes(&self, ty: TypeId) -> bool {
        self.home(ty)
            .is_none_or(|path| path == self.own_path() && self.holds(self.strip_pointer(ty)))
    }

    /// The path of the one package that describes a type, or `None` if every package that uses it
    /// does.
    fn home(&self, ty: TypeId) -> Option<&'a str> {
        let types = self.types;
        let is_predeclared =
            |ty: TypeId| ty.as_basic().is_some() || ty == TypeId::ANY || ty == TypeId::ERROR;
        let base = self.strip_pointer(ty);
        match types.kind(base) {
            _ if is_predeclared(base) => Some("runtime"),
            &TypeKind::Slice(elem) if is_predeclared(elem) => Some("runtime"),
            TypeKind::Named(named) if named.all_args.is_empty() => {
                types.object(named.object).package.map(|package| types.package_path(package))
            }
            _ => None,
        }
    }

    fn strip_pointer(&self, ty: TypeId) -> TypeId {
        if let TypeKind::Pointer(elem) = *self.types.kind(ty) { elem } else { ty }
    }

    /// The methods that a descriptor lists in its table. An interface lists its own elsewhere.
    fn concrete_methods(&self, ty: TypeId) -> &'a [MethodEntry] {
        let types = self.types;
        let base = self.strip_pointer(ty);
        let declares =
            types.named(base).is_some_and(|named| !types.declared_methods(named.object).is_empty());
        let embeds = matches!(types.underlying_kind(base), TypeKind::Struct(all) if all.iter().any(|f| f.embedded));
        if declares || embeds { types.method_set(ty) } else { &[] }
    }

    fn method_symbol(&self, receiver: TypeId, name: Name, package: Option<PackageId>) -> Sym {
        self.func_symbol(self.program.method(receiver, MethodName { name, package }))
    }

    /// The type that an interface's data word has when the interface holds a `ty`.
    fn word_receiver(&self, ty: TypeId) -> TypeId {
        if self.is_direct_interface(ty) { ty } else { self.types.pointer(ty) }
    }

    pub(crate) fn descriptor(&self, sym: Sym, ty: TypeId) -> Definition {
        let types = self.types;
        let is_named = matches!(types.kind(ty), TypeKind::Named(_) | TypeKind::Basic(_));
        let methods = self.concrete_methods(ty);
        let mut out = Writer::new(self, sym);
        out.definition.flags.set(SymFlags::DUPOK, self.home(ty).is_none());
        // `reflect` must find an unnamed type that exists, and not build a second one.
        out.definition.flags.set(SymFlags::TYPELINK, !is_named && !types.is_interface(ty));
        let uncommon = (is_named || !methods.is_empty()).then_some(methods);
        out.common(ty, flags([(is_named, flag::NAMED), (uncommon.is_some(), flag::UNCOMMON)]));
        out.by_kind(ty, uncommon);
        out.method_table(ty, methods);
        out.definition
    }

    /// Describes an opaque type with the size, alignment and pointers of `ty`. Its kind has no
    /// parts, because Go's linker ignores the mask of a struct or array and looks at the fields or
    /// elements.
    pub(crate) fn layout_descriptor(&self, sym: Sym, ty: TypeId) -> Definition {
        let mut out = Writer::new(self, sym);
        out.definition.flags = SymFlags::DUPOK;
        out.memory_fields(ty, 0, kind::UNSAFE_POINTER, None);
        out.offset(self.encoded_name(0, "layout", b"", None));
        out.put([0; 4]);
        out.definition
    }

    pub(crate) fn itab(&self, sym: Sym, concrete: TypeId, interface: TypeId) -> Definition {
        let mut out = Writer::new(self, sym);
        out.definition.flags = SymFlags::DUPOK;
        out.type_pointer(interface);
        out.type_pointer(concrete);
        out.word(self.type_hash(concrete).into());
        if self.types.implements(concrete, interface) {
            for method in self.types.interface_methods(interface) {
                let code =
                    self.method_symbol(self.word_receiver(concrete), method.name, method.package);
                out.reloc(Reloc::addr(0, code, 0).weak());
            }
        } else {
            out.word(0);
        }
        out.definition
    }

    /// An `abi.Name`.
    pub(crate) fn encoded_name(
        &self,
        bits: u8,
        name: &str,
        tag: &[u8],
        package: Option<PackageId>,
    ) -> Sym {
        let mut bytes = Vec::with_capacity(name.len() + tag.len() + 12);
        bytes.push(
            bits | flags([
                (!tag.is_empty(), name::HAS_TAG),
                (package.is_some(), name::HAS_PACKAGE),
            ]),
        );
        for text in std::iter::once(name.as_bytes()).chain((!tag.is_empty()).then_some(tag)) {
            tuco_obj::varint::push(&mut bytes, text.len() as u64);
            bytes.extend_from_slice(text);
        }
        let reloc = package
            .map(|package| Reloc::section_offset(bytes.len() as u32, self.encoded_path(package)));
        bytes.extend(reloc.iter().flat_map(|_| [0; 4]));
        self.symbols.content_with_relocs(ContentKind::TypeName, &bytes, reloc.as_slice())
    }

    fn encoded_path(&self, package: PackageId) -> Sym {
        self.encoded_name(0, self.types.package_path(package), b"", None)
    }

    /// An unexported name carries its package only if that is not the `usual` one of its type.
    fn encoded_method_name(
        &self,
        name: Name,
        package: Option<PackageId>,
        usual: Option<PackageId>,
    ) -> Sym {
        let bits = flags([(package.is_none(), name::EXPORTED)]);
        self.encoded_name(
            bits,
            self.types.names.text(name),
            b"",
            package.filter(|_| package != usual),
        )
    }

    /// The package of a named type, or of the named type that it points to.
    fn package_of(&self, ty: TypeId) -> Option<PackageId> {
        match self.strip_pointer(ty) {
            TypeId::UNSAFE_POINTER => Some(PackageId::UNSAFE),
            base => self.types.object(self.types.named(base)?.object).package,
        }
    }
}

/// The value of `abi.Kind`.
pub(crate) fn kind_number(kind: &TypeKind) -> u8 {
    match kind {
        TypeKind::Basic(Basic::String) => kind::STRING,
        TypeKind::Basic(Basic::UnsafePointer) => kind::UNSAFE_POINTER,
        &TypeKind::Basic(basic) if !basic.is_untyped() => basic as u8,
        TypeKind::Array { .. } => kind::ARRAY,
        TypeKind::Chan { .. } => kind::CHAN,
        TypeKind::Func(_) => kind::FUNC,
        TypeKind::Interface(_) => kind::INTERFACE,
        TypeKind::Map { .. } => kind::MAP,
        TypeKind::Pointer(_) => kind::POINTER,
        TypeKind::Slice(_) => kind::SLICE,
        TypeKind::Struct(_) => kind::STRUCT,
        _ => panic!("{kind:?} has no descriptor"),
    }
}

const _: () =
    assert!(Basic::Bool as u8 == 1 && Basic::Uintptr as u8 == 12 && Basic::Complex128 as u8 == 16);

/// Appends fields to a read-only symbol.
struct Writer<'a> {
    catalog: &'a Catalog<'a>,
    definition: Definition,
}

impl<'a> Writer<'a> {
    fn new(catalog: &'a Catalog<'a>, sym: Sym) -> Self {
        let empty = Definition::with_data(sym, SymKind::Rodata, Vec::with_capacity(128));
        Self {
            catalog,
            definition: Definition { align: 8, relocs: Vec::with_capacity(8), ..empty },
        }
    }

    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.definition.data.extend_from_slice(&bytes);
        self.definition.size += N as u64;
    }

    fn word(&mut self, value: u64) {
        self.put(value.to_le_bytes());
    }

    /// Appends the field that `reloc` patches.
    fn reloc(&mut self, reloc: Reloc) {
        self.definition.write_reloc(Reloc { offset: self.definition.size as u32, ..reloc });
    }

    fn pointer(&mut self, target: Option<Sym>) {
        match target {
            Some(target) => self.reloc(Reloc::addr(0, target, 0)),
            None => self.word(0),
        }
    }

    fn offset(&mut self, target: impl Into<Option<Sym>>) {
        match target.into() {
            Some(target) => self.reloc(Reloc::section_offset(0, target)),
            None => self.put([0; 4]),
        }
    }

    fn type_pointer(&mut self, ty: TypeId) {
        self.pointer(Some(self.catalog.type_symbol(ty)));
    }

    /// `abi.Type`.
    fn common(&mut self, ty: TypeId, known_flags: u8) {
        let (catalog, types) = (self.catalog, self.catalog.types);
        let equality = catalog.equality(ty);
        // The name of `T` is stored as that of `*T`, so that both share it.
        let is_pointer = matches!(types.kind(ty), TypeKind::Pointer(_));
        let more_flags = flags([
            (!is_pointer, flag::EXTRA_STAR),
            (equality == Equality::Memory, flag::REGULAR_MEMORY),
        ]);
        let equal = (equality != Equality::Incomparable).then(|| catalog.equal_closure(ty));
        self.memory_fields(
            ty,
            known_flags | more_flags,
            kind_number(types.underlying_kind(ty)),
            equal,
        );

        let mut name = String::with_capacity(64);
        name.push_str(if is_pointer { "" } else { "*" });
        catalog.write_reflect_name(&mut name, ty);
        let named = types.named(catalog.strip_pointer(ty));
        let exported = named.is_some_and(|named| types.object(named.object).exported);
        self.offset(catalog.encoded_name(flags([(exported, name::EXPORTED)]), &name, b"", None));

        // Without this link `reflect` looks the pointer type up by name, or else builds one that
        // has no methods. A pointer to a pointer has none to lose.
        let is_any_pointer = matches!(types.underlying_kind(ty), TypeKind::Pointer(_));
        let links_pointer = known_flags & flag::NAMED != 0 && !is_any_pointer
            || matches!(types.kind(ty), TypeKind::Struct(_))
                && !catalog.concrete_methods(types.pointer(ty)).is_empty();
        self.offset(links_pointer.then(|| catalog.type_symbol(types.pointer(ty))));
    }

    /// The fields of `abi.Type` up to `GCData`.
    fn memory_fields(&mut self, ty: TypeId, known_flags: u8, kind: u8, equal: Option<Sym>) {
        let (catalog, types) = (self.catalog, self.catalog.types);
        let on_demand = catalog.has_mask_on_demand(ty);
        let more = flags([
            (on_demand, flag::MASK_ON_DEMAND),
            (catalog.is_direct_interface(ty), flag::DIRECT_INTERFACE),
        ]);
        let align = types.align_of(ty) as u8;
        self.word(types.size_of(ty));
        self.word(types.pointer_bytes(ty));
        self.put((catalog.symbols.stable_hash(self.definition.sym) as u32).to_le_bytes());
        self.put([known_flags | more, align, align, kind]);
        self.pointer(equal);
        let mask =
            || if on_demand { catalog.mask_slot(ty) } else { catalog.pointer_mask_symbol(ty) };
        let mask = types.has_pointers(ty).then(mask);
        self.pointer(mask);
        if catalog.checks_masks {
            catalog.check_descriptor(ty, types.pointer_bytes(ty), mask.filter(|_| !on_demand));
        }
    }

    fn by_kind(&mut self, ty: TypeId, uncommon: Option<&[MethodEntry]>) {
        let types = self.catalog.types;
        match types.underlying_kind(ty) {
            &(TypeKind::Pointer(elem) | TypeKind::Slice(elem)) => self.type_pointer(elem),
            &TypeKind::Array { len, elem } => {
                self.type_pointer(elem);
                self.type_pointer(types.slice(elem));
                self.word(len);
            }
            &TypeKind::Chan { dir, elem } => {
                self.type_pointer(elem);
                self.word(flags([(dir != ChanDir::Send, 1), (dir != ChanDir::Receive, 2)]).into());
            }
            &TypeKind::Map { key, elem } => self.map(ty, key, elem),
            TypeKind::Func(_) => return self.func(ty, uncommon),
            TypeKind::Struct(fields) => return self.structure(ty, fields, uncommon),
            TypeKind::Interface(interface) => {
                return self.interface(ty, &interface.methods, uncommon);
            }
            _ => {}
        }
        self.uncommon(ty, uncommon, 0);
    }

    fn map(&mut self, ty: TypeId, key: TypeId, elem: TypeId) {
        let (catalog, types) = (self.catalog, self.catalog.types);
        let (group, slot) = (catalog.map_group_type(ty), catalog.map_slot_type(ty));
        self.type_pointer(key);
        self.type_pointer(elem);
        self.pointer(Some(catalog.layout_symbol(group)));
        self.pointer(Some(catalog.hash_closure(key)));
        self.word(types.size_of(group));
        let stride = types.size_of(slot);
        let elem_offset = types.field_offsets(slot)[1];
        if catalog.release.has_map_strides {
            let first_slot = types.field_offsets(group)[1];
            self.word(first_slot);
            self.word(stride);
            self.word(first_slot + elem_offset);
        }
        self.word(stride);
        self.word(elem_offset);

        // Equal floats may differ in sign, and equal strings in how much memory they hold on to.
        let updates_key = catalog.has_leaf(key, |leaf| match leaf {
            TypeKind::Basic(basic) => basic.is_float() || basic.is_complex() || basic.is_string(),
            _ => matches!(leaf, TypeKind::Interface(_)),
        });
        let indirect = |ty| types.size_of(ty) > map::MAX_INLINE_BYTES;
        let bits = [
            (updates_key, 1),
            (catalog.holds_interface(key), 2),
            (indirect(key), 4),
            (indirect(elem), 8),
        ];
        self.word(flags(bits).into());
        // `reflect.MapOf` would build the unnamed type with another hasher, and values convert
        // between the two.
        if types.underlying(ty) != ty {
            self.reloc(Reloc::marker(
                RelocKind::Keep,
                catalog.type_symbol(types.underlying(ty)),
                0,
            ));
        }
    }

    fn func(&mut self, ty: TypeId, uncommon: Option<&[MethodEntry]>) {
        let signature = self.catalog.types.signature(ty);
        let (params, results) = (&signature.params, &signature.results);
        self.check_count(ty, "parameters", params.len(), u16::MAX);
        self.check_count(ty, "results", results.len(), u16::MAX >> 1);
        self.put((params.len() as u16).to_le_bytes());
        self.put((results.len() as u16 | u16::from(signature.variadic) << 15).to_le_bytes());
        self.put([0; 4]);
        self.uncommon(ty, uncommon, 8 * (params.len() + results.len()));
        params.iter().chain(results).for_each(|&part| self.type_pointer(part));
    }

    fn structure(&mut self, ty: TypeId, fields: &[Field], uncommon: Option<&[MethodEntry]>) {
        let (catalog, types) = (self.catalog, self.catalog.types);
        self.members(
            fields.iter().find_map(|field| field.package),
            fields.len(),
            uncommon.is_some(),
        );
        self.uncommon(ty, uncommon, STRUCT_FIELD_SIZE as usize * fields.len());
        for (field, &offset) in fields.iter().zip(types.field_offsets(ty)) {
            let name = types.names.text(field.name);
            let bits =
                flags([(is_exported(name), name::EXPORTED), (field.embedded, name::EMBEDDED)]);
            self.pointer(Some(catalog.encoded_name(bits, name, &field.tag, None)));
            self.type_pointer(field.ty);
            self.word(offset);
        }
    }

    fn interface(&mut self, ty: TypeId, methods: &[Method], uncommon: Option<&[MethodEntry]>) {
        let package = self.catalog.package_of(ty);
        self.members(package, methods.len(), uncommon.is_some());
        self.uncommon(ty, uncommon, INTERFACE_METHOD_SIZE as usize * methods.len());
        for method in methods {
            self.offset(self.catalog.encoded_method_name(method.name, method.package, package));
            self.offset(self.catalog.type_symbol(method.signature));
        }
    }

    /// A package path, and a slice of the `count` members that follow any `UncommonType`.
    fn members(&mut self, package: Option<PackageId>, count: usize, has_uncommon: bool) {
        self.pointer(package.map(|package| self.catalog.encoded_path(package)));
        let start =
            self.definition.data.len() + 24 + if has_uncommon { UNCOMMON_SIZE as usize } else { 0 };
        self.reloc(Reloc::addr(0, self.definition.sym, start as i64));
        self.word(count as u64);
        self.word(count as u64);
    }

    fn check_count(&self, ty: TypeId, members: &str, count: usize, most: u16) {
        if count > most.into() {
            let (types, unnamed) = (self.catalog.types, (Pos::NONE, "a type"));
            let named =
                types.named(if let TypeKind::Pointer(elem) = *types.kind(ty) { elem } else { ty });
            let (pos, name) = named.map_or(unnamed, |named| {
                (types.object(named.object).pos, types.object_name(named.object))
            });
            let message =
                format!("too many {members} on {name}: {count}, where the limit is {most}");
            self.catalog.errors.lock().push(Diagnostic::new(pos, message));
        }
    }

    /// `abi.UncommonType`, whose methods come after an array of `array_size` bytes.
    fn uncommon(&mut self, ty: TypeId, methods: Option<&[MethodEntry]>, array_size: usize) {
        let Some(methods) = methods else { return };
        self.offset(self.catalog.package_of(ty).map(|package| self.catalog.encoded_path(package)));
        self.check_count(ty, "methods", methods.len(), u16::MAX);
        self.put((methods.len() as u16).to_le_bytes());
        self.put((methods.partition_point(|method| method.package.is_none()) as u16).to_le_bytes());
        self.word((UNCOMMON_SIZE as usize + array_size) as u64);
    }

    fn method_table(&mut self, ty: TypeId, methods: &[MethodEntry]) {
        let catalog = self.catalog;
        for method in methods {
            self.offset(catalog.encoded_method_name(
                method.name,
                method.package,
                catalog.package_of(ty),
            ));
            let code = |receiver| catalog.method_symbol(receiver, method.name, method.package);
            for target in
                [catalog.type_symbol(method.signature), code(catalog.word_receiver(ty)), code(ty)]
            {
                self.reloc(Reloc::new(RelocKind::MethodOff, 0, 4, target, 0));
            }
        }
    }
}
