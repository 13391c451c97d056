# What the scripts share. `ok` and `fails` run a command and keep both of its streams for the checks that follow.
OUT=$HOME/output
die() { echo "$1, after: $last"; cat "$OUT"; exit 1; }
ok() { last=$*; "$@" >"$OUT" 2>&1 || die "exit status $?"; }
fails() { last=$*; if "$@" >"$OUT" 2>&1; then die "unexpected success"; else status=$?; fi; }
# Some line, or no line, matches an extended regular expression.
has() { grep -Eq -- "$1" "$OUT" || die "no line matches $1"; }
lacks() { if grep -Eq -- "$1" "$OUT"; then die "a line matches $1"; fi; }
# The output is exactly these lines.
is() { [ "$(cat "$OUT")" = "$(printf '%s\n' "$@")" ] || die "the output is not: $*"; }
# `needs PROGRAM CHECK` ends the script if there is no such program, and the harness reports the check as not run.
needs() { command -v "$1" >/dev/null || { printf 'missing\t%s\t%s\n' "$1" "$2" >&2; exit 0; }; }
