//! Guesses what a misspelt name was meant to be, or which import is missing.

use tuco_base::Name;
use tuco_syntax::ExprId;

use crate::checker::Checker;
use crate::selector::MemberName;

/// The standard packages that are most often used without their import. Where two share a name, the likelier is here.
const COMMON_PACKAGES: &str = "bufio bytes cmp compress/gzip container/heap container/list context crypto/sha256 \
    crypto/tls database/sql embed encoding/base64 encoding/binary encoding/csv encoding/hex encoding/json encoding/xml \
    errors flag fmt io io/fs iter log log/slog maps math math/big math/bits math/rand net net/http net/http/httptest \
    net/netip net/url os os/exec os/signal path path/filepath reflect regexp runtime runtime/debug slices sort strconv \
    strings sync sync/atomic syscall testing text/tabwriter text/template time unicode unicode/utf16 unicode/utf8 unsafe";

impl Checker<'_> {
    pub fn suggest_for_undefined(&self, ident: ExprId, name: Name) -> Option<String> {
        let (index, file, wanted) = (self.index, self.env.file, self.types.names.text(name));
        let is_qualifier = file.source.text[file[ident].span.end as usize..].starts_with('.');
        let imported_elsewhere = (index.imports.iter().filter(|import| import.name == name))
            .find_map(|import| import.package.map(|package| self.types.package_path(package)));
        let standard = || COMMON_PACKAGES.split(' ').find(|path| path.rsplit('/').next() == Some(wanted));
        if let Some(path) = imported_elsewhere.or_else(standard).filter(|_| is_qualifier) {
            return Some(format!("add `import \"{path}\"` to this file"));
        }
        let imports = index.file_scopes[file.source.id.index()].imports.keys();
        let outer = imports.chain(index.by_name.keys()).chain(index.universe.keys()).copied();
        closest(
            wanted,
            self.scopes.visible().map(|binding| binding.name).chain(outer).map(|name| self.types.names.text(name)),
        )
    }

    pub fn suggest_member(&self, name: Name, members: impl IntoIterator<Item = MemberName>) -> Option<String> {
        let usable =
            members.into_iter().filter(|member| member.package.is_none_or(|package| package == self.index.package));
        closest(self.types.names.text(name), usable.map(|member| self.types.names.text(member.name)))
    }
}

/// A suggestion of the candidate nearest to `wanted`, if any is near enough: one slip for every three letters.
pub(crate) fn closest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let letters = |text: &str| -> Vec<char> { text.chars().flat_map(char::to_lowercase).collect() };
    let (folded, allowance) = (letters(wanted), (wanted.chars().count() / 3).min(3));
    let plausible =
        candidates.into_iter().filter(|other| *other != wanted && other.len().abs_diff(wanted.len()) <= allowance);
    let (slips, best) = plausible.map(|other| (edit_distance(&folded, &letters(other)), other)).min()?;
    (slips <= allowance).then(|| format!("did you mean `{best}`?"))
}

/// Insertions, deletions, replacements and swaps of neighbours count one each.
fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut rows = [vec![0; b.len() + 1], (0..=b.len()).collect(), vec![0; b.len() + 1]];
    for i in 0..a.len() {
        let [before, above, row] = &mut rows;
        row[0] = i + 1;
        for j in 0..b.len() {
            row[j + 1] = (above[j] + usize::from(a[i] != b[j])).min(above[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && (a[i], a[i - 1]) == (b[j - 1], b[j]) {
                row[j + 1] = row[j + 1].min(before[j - 1] + 1);
            }
        }
        rows.rotate_left(1);
    }
    rows[1][b.len()]
}
