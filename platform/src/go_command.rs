//! How one release's `go` command differs from the next, where tuco's driver and tools must follow.

#[derive(Debug, PartialEq, Eq)]
pub struct GoCommand {
    /// Whether `@file` holds words that are quoted as for GCC, and not one argument on each line.
    pub quotes_response_files: bool,
    /// The checks of vet that are sure enough to fail a test, separated by commas.
    pub test_checks: &'static str,
    /// The N of the Go 1.N whose `GODEBUG` defaults a program gets when modules are off.
    pub gopath_godebug: u32,
    /// Whether `env GOBIN` prints the folder that `install` uses even if the variable is unset.
    pub shows_default_gobin: bool,
    /// Whether a folder whose `.git` is a file, as in a worktree, counts as a repository.
    pub stamps_worktrees: bool,
    /// Whether `tool` lists the short name of each tool of `go.mod`.
    pub lists_tool_aliases: bool,
}

impl GoCommand {
    pub const GO_1_26: Self = Self {
        quotes_response_files: false,
        test_checks: "atomic,bools,buildtag,directive,errorsas,ifaceassert,nilfunc,printf,slog,\
                      stringintconv,tests",
        gopath_godebug: 16,
        shows_default_gobin: false,
        stamps_worktrees: false,
        lists_tool_aliases: false,
    };

    pub const GO_1_27: Self = Self {
        quotes_response_files: true,
        test_checks: "atomic,bools,buildtag,directive,errorsas,ifaceassert,nilfunc,printf,slog,\
                      stdversion,stringintconv,tests",
        gopath_godebug: 20,
        shows_default_gobin: true,
        stamps_worktrees: true,
        lists_tool_aliases: true,
    };
}
