//! The types that the language allows, but that the runtime cannot have or the compiler cannot
//! finish.

use std::sync::atomic::Ordering;

use tuco_base::Diagnostic;

use crate::{ObjectId, TypeId, TypeKind, Types};

/// No process can address this many bytes.
const ADDRESS_SPACE: u64 = 1 << 50;
/// The runtime keeps the size of a channel's element in 16 bits.
const MAX_CHANNEL_ELEMENT: u64 = u16::MAX as u64;
/// As with gc. A larger key or element could not be made: its zero value alone fills the image.
const MAX_MAP_PART: u64 = i32::MAX as u64;
/// The most instances of generic types that one compilation may expand.
const MAX_EXPANSIONS: u32 = 250_000;

/// What a compilation unwinds with when it has expanded too many instances. A few lines can define
/// exponentially many, and any stage may be the first to walk them: for a size, a descriptor or
/// DWARF.
pub struct TooManyInstances(pub Diagnostic);

impl Types {
    pub(crate) fn count_expansion(&self, generic: ObjectId) {
        if self.expansions.fetch_add(1, Ordering::Relaxed) >= MAX_EXPANSIONS {
            let name = self.object_name(generic);
            let message = format!(
                "instantiation limit exceeded: {name} takes the package past {MAX_EXPANSIONS} instances of types"
            );
            std::panic::resume_unwind(Box::new(TooManyInstances(Diagnostic::new(
                self.object(generic).pos,
                message,
            ))));
        }
    }

    /// Why the runtime cannot have this type, if it cannot. Its parts are not looked at.
    pub fn fault(&self, ty: TypeId) -> Option<String> {
        if self.has_type_params(ty) {
            return None;
        }
        let message = match *self.kind(ty) {
            TypeKind::Array { .. } if self.size_of(ty) >= ADDRESS_SPACE => {
                return Some(format!("type {} larger than address space", self.display(ty)));
            }
            TypeKind::Struct(_) if self.size_of(ty) >= ADDRESS_SPACE => {
                return Some(format!("type {} too large", self.display(ty)));
            }
            TypeKind::Chan { elem, .. } if self.size_of(elem) > MAX_CHANNEL_ELEMENT => {
                "channel element type too large (>64kB)"
            }
            TypeKind::Chan { elem, .. } if self.is_not_in_heap(elem) => {
                "chan of incomplete (or unallocatable) type not allowed"
            }
            TypeKind::Map { key, .. } if self.is_not_in_heap(key) => {
                "incomplete (or unallocatable) map key not allowed"
            }
            TypeKind::Map { elem, .. } if self.is_not_in_heap(elem) => {
                "incomplete (or unallocatable) map value not allowed"
            }
            TypeKind::Map { elem, .. } if self.size_of(elem) > MAX_MAP_PART => {
                "map element type too large"
            }
            TypeKind::Map { key, .. } if self.size_of(key) > MAX_MAP_PART => {
                "map key type too large"
            }
            TypeKind::Named(ref declared) => return self.argument_fault(declared.args()),
            _ => return None,
        };
        Some(message.into())
    }

    pub fn argument_fault(&self, args: &[TypeId]) -> Option<String> {
        let &arg =
            args.iter().find(|&&arg| !self.has_type_params(arg) && self.is_not_in_heap(arg))?;
        Some(format!(
            "cannot use incomplete (or unallocatable) type as a type argument: {}",
            self.display_with(arg, &|package| self.package_path(package).into())
        ))
    }
}
