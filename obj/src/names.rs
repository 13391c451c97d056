//! How packages are named in objects.

use std::borrow::Cow;
use std::fmt::Write;

/// Starts the line of `__.PKGDEF` that marks a package as compiled by tuco.
pub const TUCO_HEADER_PREFIX: &str = "tuco ";
/// The package path of an object compiled without `-p`.
pub const UNLINKABLE_PACKAGE: &str = "<unlinkable>";

/// Escapes an import path for use in symbol names, where the first dot after the last slash ends
/// the path.
pub fn path_to_prefix(path: &str) -> Cow<'_, str> {
    let last_element = path.rfind('/').map_or(0, |slash| slash + 1);
    let is_plain = |(at, byte): (usize, u8)| {
        byte.is_ascii_graphic() && !b"%\"".contains(&byte) && (byte != b'.' || at < last_element)
    };
    if path.bytes().enumerate().all(is_plain) {
        return path.into();
    }
    let mut prefix = String::with_capacity(path.len() + 8);
    for (at, byte) in path.bytes().enumerate() {
        if is_plain((at, byte)) {
            prefix.push(byte.into());
        } else {
            _ = write!(prefix, "%{byte:02x}");
        }
    }
    prefix.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_import_paths() {
        assert_eq!(path_to_prefix("golang.org/x/net"), "golang.org/x/net");
        assert_eq!(path_to_prefix("gopkg.in/yaml.v3"), "gopkg.in/yaml%2ev3");
        assert_eq!(path_to_prefix("a b/é%"), "a%20b/%c3%a9%25");
    }
}
