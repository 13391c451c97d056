//! The names of instances.

/// The compiler's own functions, such as `type:.eq.[2]f64`, have brackets for other reasons.
pub(super) fn has_type_arguments(name: &[u8]) -> bool {
    name.contains(&b'[') && !name.starts_with(b"type:") && !name.starts_with(b"go:")
}

/// Puts `[...]` for each list of type arguments, as tracebacks do.
pub(super) fn without_type_arguments(name: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(name.len());
    let mut depth = 0usize;
    let mut is_in_tag = false;
    let mut bytes = name.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'[' if depth == 0 => {
                plain.extend_from_slice(b"[...]");
                depth = 1;
            }
            _ if depth == 0 => plain.push(byte),
            // A struct's tag is quoted, and may hold any brackets.
            b'"' => is_in_tag = !is_in_tag,
            b'\\' if is_in_tag => _ = bytes.next(),
            _ if is_in_tag => {}
            b'[' => depth += 1,
            b']' => depth -= 1,
            _ => {}
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_type_arguments_are_left_out() {
        for (name, plain) in [
            ("p.F", "p.F"),
            ("p.F[[]int,map[p.K]p.V].func1", "p.F[...].func1"),
            ("p.(*T[int]).M[string]", "p.(*T[...]).M[...]"),
            (r#"p.T[struct { A int "]\"[[" }].M"#, "p.T[...].M"),
        ] {
            assert_eq!(without_type_arguments(name.as_bytes()), plain.as_bytes());
        }
    }
}
