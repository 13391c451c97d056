//! The arguments of the `//go:cgo_` directives that the compiler passes on to the linker.

/// A verb, how many symbols may follow it, how many of them come before a string if it takes one,
/// and its usage.
type Form = (&'static str, [usize; 2], Option<usize>, &'static str);

const FORMS: [Form; 6] = [
    ("cgo_export_static", [1, 2], None, "local [remote]"),
    ("cgo_export_dynamic", [1, 2], None, "local [remote]"),
    ("cgo_import_static", [1, 1], None, "local"),
    ("cgo_import_dynamic", [1, 2], Some(2), r#"local [remote ["library"]]"#),
    ("cgo_dynamic_linker", [0, 0], Some(0), r#""path""#),
    ("cgo_ldflag", [0, 0], Some(0), r#""arg""#),
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum CgoError {
    #[error("usage: //go:{verb} {usage}")]
    Usage { verb: &'static str, usage: &'static str },
    /// A comma would start another argument of `-Wl,` for the C linker.
    #[error("invalid {what} {text:?} in //go:{verb}")]
    Comma { what: &'static str, text: String, verb: &'static str },
    #[error("invalid library name {0:?} in cgo_import_dynamic directive")]
    Library(String),
    #[error("//{0} only allowed in cgo-generated code")]
    NotGenerated(String),
}

/// Where a directive is written. Flags for the C linker can run programs, so they are taken only
/// from cgo, whose flags the driver checks, and from the standard library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Cgo,
    Std,
    User,
}

/// The verb and arguments of a directive, or `None` if it means nothing to the linker.
pub(crate) fn parse(text: &str, origin: Origin) -> Result<Option<Vec<String>>, CgoError> {
    let (head, string) = text.find('"').map_or((text, ""), |quote| text.split_at(quote));
    let mut words = head.trim_start_matches("go:").split_whitespace();
    let verb = words.next().unwrap_or_default();
    let symbols: Vec<_> = words.collect();

    // Anyone may name a function of a shared library.
    let names_library = verb == "cgo_import_dynamic" && symbols.len() == 2 && !string.is_empty();
    if origin == Origin::User && !names_library {
        return Err(CgoError::NotGenerated(text.into()));
    }

    let Some(&(verb, [least, most], before_string, usage)) =
        FORMS.iter().find(|form| form.0 == verb)
    else {
        return Ok(None);
    };

    // gc passes over a quote that is never closed, and the runtime for macOS has two.
    let string = string.trim_end();
    let value = tuco_text::unquote(string);
    let value = value.or_else(|| tuco_text::unquote(string.strip_suffix('"')?));
    let value = value.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let is_well_formed = match string {
        "" => least > 0 && (least..=most).contains(&symbols.len()),
        _ => value.is_some() && before_string == Some(symbols.len()),
    };
    if !is_well_formed {
        return Err(CgoError::Usage { verb, usage });
    }

    if let Some(&symbol) = symbols.iter().find(|symbol| symbol.contains(',')) {
        return Err(CgoError::Comma { what: "symbol name", text: symbol.into(), verb });
    }
    match value {
        Some(path) if verb == "cgo_dynamic_linker" && path.contains(',') => {
            Err(CgoError::Comma { what: "path", text: path, verb })
        }
        Some(library) if names_library && origin != Origin::Cgo && !is_plain_name(&library) => {
            Err(CgoError::Library(library))
        }
        _ => Ok(Some([verb].into_iter().chain(symbols).map(String::from).chain(value).collect())),
    }
}

fn is_plain_name(library: &str) -> bool {
    library.is_empty() || tuco_text::is_safe_argument(library)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, origin: Origin) -> String {
        parse(text, origin).map_or_else(|error| error.to_string(), |words| words.unwrap().join("|"))
    }

    #[test]
    fn reads_each_form() {
        assert_eq!(parsed(r#"go:cgo_ldflag "-a \"b\"" "#, Origin::Cgo), r#"cgo_ldflag|-a "b""#);
        assert_eq!(parsed("go:cgo_export_static a  b", Origin::Std), "cgo_export_static|a|b");
        assert_eq!(
            parsed(r#"go:cgo_import_dynamic a b#V "libc.so.6""#, Origin::User),
            "cgo_import_dynamic|a|b#V|libc.so.6"
        );
        assert_eq!(
            parsed(r#"go:cgo_import_dynamic a b "c"""#, Origin::Std),
            "cgo_import_dynamic|a|b|c"
        );
    }

    #[test]
    fn refuses_what_could_reach_the_c_linker() {
        for (text, origin, start) in [
            (r#"go:cgo_ldflag "-x""#, Origin::User, "//go:cgo_ldflag \"-x\" only allowed"),
            (r#"go:cgo_import_dynamic a b "-x""#, Origin::User, "invalid library name"),
            ("go:cgo_export_dynamic a,-x", Origin::Cgo, "invalid symbol name"),
            (r#"go:cgo_ldflag "a" "b""#, Origin::Cgo, "usage:"),
            ("go:cgo_ldflag", Origin::Cgo, "usage:"),
            (r#"go:cgo_import_static a "b""#, Origin::Cgo, "usage:"),
        ] {
            assert!(parsed(text, origin).starts_with(start), "{text}");
        }
    }
}
