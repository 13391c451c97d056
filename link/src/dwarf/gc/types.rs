//! Describes the types of gc's objects, from the descriptors that the runtime would use.

use rustc_hash::FxHashMap;
use tuco_debuginfo::{Field, Shape, Type, TypeKey};
use tuco_obj::Abi;

use crate::descriptor::{Descriptor, Structure};
use crate::error::Result;
use crate::program::Program;

const PREFIX: &[u8] = b"type:";
/// Marks a type that has no hash or equality function, and is no part of its name.
const NO_ALGORITHMS: &[u8] = b"noalg.";

/// The types with these names, and all that they are made of. A name without a descriptor is left
/// out.
pub(in crate::dwarf) fn describe<'a, 'n>(
    program: &Program<'a>,
    names: impl Iterator<Item = &'n [u8]>,
) -> Result<FxHashMap<TypeKey, Type<'a>>> {
    let (mut types, mut pending) = (FxHashMap::default(), Vec::new());
    for name in names {
        if types.contains_key(&TypeKey::of(name)) {
            continue;
        }
        let symbol = program
            .names
            .get(&[PREFIX, name].concat(), Abi::Abi0 as u16)
            .map(|id| program.symbol(id));
        pending.extend(symbol.map(|symbol| Descriptor::new(program, symbol, symbol)).transpose()?);
        while let Some(descriptor) = pending.pop() {
            let name = name_of(descriptor);
            if let std::collections::hash_map::Entry::Vacant(entry) = types.entry(TypeKey::of(name))
            {
                let shape = shape(descriptor, &mut pending)?;
                let name = name.strip_prefix(NO_ALGORITHMS).unwrap_or(name).into();
                entry.insert(Type {
                    name,
                    kind: descriptor.kind(),
                    size: descriptor.size(),
                    shape,
                });
            }
        }
    }
    Ok(types)
}

fn name_of<'a>(descriptor: Descriptor<'_, 'a>) -> &'a [u8] {
    descriptor.symbol.name().strip_prefix(PREFIX).unwrap_or_default()
}

fn shape<'p, 'a>(
    descriptor: Descriptor<'p, 'a>,
    pending: &mut Vec<Descriptor<'p, 'a>>,
) -> Result<Shape<'a>> {
    let mut key = |part| {
        pending.push(part);
        TypeKey::of(name_of(part))
    };
    Ok(match descriptor.structure()? {
        Structure::Basic => Shape::Basic,
        Structure::String => Shape::String,
        Structure::Func => Shape::Func,
        Structure::Interface { has_methods } => Shape::Interface(has_methods),
        Structure::Pointer(elem) => Shape::Pointer(key(elem)),
        Structure::Slice(elem) => Shape::Slice(key(elem)),
        Structure::Chan(elem) => Shape::Chan(key(elem)),
        Structure::Array(elem, length) => Shape::Array(key(elem), length),
        Structure::Map([index, elem, group]) => Shape::Map(key(index), key(elem), key(group)),
        Structure::Struct => {
            let fields = descriptor.fields()?.map(|field| {
                let (name, ty, offset) = field?;
                Ok(Field { name: name.text, ty: key(ty), offset, is_embedded: name.is_embedded })
            });
            Shape::Struct(fields.collect::<Result<_>>()?)
        }
    })
}
