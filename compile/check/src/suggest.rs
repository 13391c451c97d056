//! Guesses what a misspelt name was meant to be, or which import is missing.

use tuco_base::Name;
use tuco_syntax::{Diagnostic, ExprId};

use crate::checker::Checker;
use crate::index::Index;
use crate::selector::MemberName;

/// The standard packages that are most often used without their import. Where two share a name, the
/// likelier is here.
const COMMON_PACKAGES: &str = "bufio bytes cmp compress/gzip container/heap container/list context crypto/sha256 \
    crypto/tls database/sql embed encoding/base64 encoding/binary encoding/csv encoding/hex encoding/json encoding/xml \
    errors flag fmt io io/fs iter log log/slog maps math math/big math/bits math/rand net net/http net/http/httptest \
    net/netip net/url os os/exec os/signal path path/filepath reflect regexp runtime runtime/debug slices sort strconv \
    strings sync sync/atomic syscall testing text/tabwriter text/template time unicode unicode/utf16 unicode/utf8 unsafe";

/// A guess compares many names, so these limits keep a flood of errors from taking quadratic time.
const NEAREST_LOCALS: usize = 200;
const ERRORS_WITH_WIDE_SEARCH: usize = 20;

/// Looks beyond the function for the first few undefined names that have no suggestion yet.
pub(crate) fn from_outer_blocks(index: &Index, errors: &mut [Diagnostic]) {
    for error in
        errors.iter_mut().take(ERRORS_WITH_WIDE_SEARCH).filter(|error| error.help.is_none())
    {
        let wanted = index.file(error.file).source.slice(error.span);
        if error.message.strip_prefix("undefined: ") == Some(wanted) {
            let names = index.file_scopes[error.file.index()]
                .imports
                .keys()
                .chain(index.by_name.keys())
                .chain(index.universe.keys());
            error.help = closest(wanted, names.map(|&name| index.types.names.text(name)));
        }
    }
}

impl Checker<'_> {
    pub fn suggest_for_undefined(&self, ident: ExprId, name: Name) -> Option<String> {
        let (index, file, wanted) = (self.index, self.env.file, self.types.names.text(name));
        let is_qualifier = file.source.text[file[ident].span.end as usize..].starts_with('.');
        let imported_elsewhere = (index.imports.iter().filter(|import| import.name == name))
            .find_map(|import| import.package.map(|package| self.types.package_path(package)));
        let standard =
            || COMMON_PACKAGES.split(' ').find(|path| path.rsplit('/').next() == Some(wanted));
        if let Some(path) = imported_elsewhere.or_else(standard).filter(|_| is_qualifier) {
            return Some(format!("add import \"{path}\" to this file"));
        }
        closest(
            wanted,
            self.scopes
                .visible()
                .rev()
                .take(NEAREST_LOCALS)
                .map(|binding| self.types.names.text(binding.name)),
        )
    }

    pub fn suggest_member(
        &self,
        name: Name,
        members: impl IntoIterator<Item = MemberName>,
    ) -> Option<String> {
        let usable = members
            .into_iter()
            .filter(|member| member.package.is_none_or(|package| package == self.index.package));
        closest(
            self.types.names.text(name),
            usable.map(|member| self.types.names.text(member.name)),
        )
    }
}

/// A suggestion of the candidate nearest to `wanted`, if any is near enough: one slip for every
/// three letters.
pub(crate) fn closest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let letters = |text: &str| -> Vec<char> { text.chars().flat_map(char::to_lowercase).collect() };
    let (folded, allowance) = (letters(wanted), (wanted.chars().count() / 3).min(3));
    let plausible = candidates
        .into_iter()
        .filter(|other| *other != wanted && other.len().abs_diff(wanted.len()) <= allowance);
    let (slips, best) =
        plausible.map(|other| (edit_distance(&folded, &letters(other)), other)).min()?;
    (slips <= allowance).then(|| format!("did you mean {best}?"))
}

/// Insertions, deletions, replacements and swaps of neighbours count one each.
fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut rows = [vec![0; b.len() + 1], (0..=b.len()).collect(), vec![0; b.len() + 1]];
    for i in 0..a.len() {
        let [before, above, row] = &mut rows;
        row[0] = i + 1;
        for j in 0..b.len() {
            row[j + 1] =
                (above[j] + usize::from(a[i] != b[j])).min(above[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && (a[i], a[i - 1]) == (b[j - 1], b[j]) {
                row[j + 1] = row[j + 1].min(before[j - 1] + 1);
            }
        }
        rows.rotate_left(1);
    }
    rows[1][b.len()]
}
