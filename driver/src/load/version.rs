//! Orders Go versions, such as `1.21rc1`, and module versions, such as `v1.2.3-pre`.

/// The N of `1.N`, `1.N.2` or `1.Nrc1`.
pub(crate) fn minor(version: &str) -> Option<u32> {
    go_order(version).map(|(minor, ..)| minor)
}

/// The language version of a module with this `go` line. Go assumes 1.16 when there is none.
pub(crate) fn language(go: Option<&str>) -> u32 {
    go.and_then(minor).unwrap_or(16)
}

/// The `1.N` at the start of a malformed version, such as `1.21-pre`. Go reads a dependency's `go`
/// line so.
pub(crate) fn leading_release(version: &str) -> Option<String> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    let minor: u32 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    Some(format!("1.{minor}"))
}

/// A value that sorts as the Go version does: `1.21` before `1.21rc1` before `1.21.0`.
pub(crate) fn go_order(version: &str) -> Option<(u32, usize, u32)> {
    let rest = version.strip_prefix("1.")?;
    let (minor, rest) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let mut stages = ["alpha", "beta", "rc", "."].iter().zip(1..);
    let staged =
        stages.find_map(|(prefix, stage)| Some((stage, rest.strip_prefix(prefix)?.parse().ok()?)));
    let (stage, number) = staged.or(rest.is_empty().then_some((0, 0)))?;
    Some((minor.parse().ok()?, stage, number))
}

/// Whether a Go version is well formed, and gives no number a sign or pads it with zeros.
pub(crate) fn is_plain_go(version: &str) -> bool {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit());
    go_order(version).is_some()
        && !version.contains('+')
        && numbers.all(|number| number == "0" || !number.starts_with('0'))
}

/// A value that sorts as the semantic version does, or `None` unless the version is complete.
pub(crate) fn module_order(version: &str) -> Option<impl Ord + use<'_>> {
    let version = version.strip_prefix('v')?.split('+').next()?;
    let (core, prerelease) =
        version.split_once('-').map_or((version, None), |(core, rest)| (core, Some(rest)));
    let core: [u64; 3] = core
        .split('.')
        .map(|part| part.parse().ok())
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()?;
    let parts = prerelease.into_iter().flat_map(|text| text.split('.'));
    let parts = parts.map(|part| {
        if part.bytes().all(|byte| byte.is_ascii_digit()) {
            (part.len(), part)
        } else {
            (usize::MAX, part)
        }
    });
    Some((core, prerelease.is_none(), parts.collect::<Vec<_>>()))
}

/// Whether a semantic version is complete, has no build suffix, and pads no number with zeros.
pub(crate) fn is_canonical(version: &str) -> bool {
    let is_plain = |part: &str| {
        let is_padded = part.len() > 1
            && part.starts_with('0')
            && part.bytes().all(|byte| byte.is_ascii_digit());
        !part.is_empty()
            && !is_padded
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    module_order(version).is_some()
        && version[1..].splitn(2, '-').flat_map(|half| half.split('.')).all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_versions() {
        assert!(
            ["1.9", "1.21", "1.21rc2", "1.21.0", "1.21.10"]
                .map(go_order)
                .is_sorted_by(|a, b| a < b)
        );
        let modules = [
            "v1",
            "v0.9.0",
            "v0.10.0-2",
            "v0.10.0-10",
            "v0.10.0-a",
            "v0.10.0",
            "v2.0.0+incompatible",
        ];
        assert!(modules.map(module_order).is_sorted_by(|a, b| a < b));
    }
}
