// The methods of each machine's `Mnemonic`, which are appended to its generated source.

impl Mnemonic {
    /// Finds a mnemonic by its name or an alias.
    pub fn parse(name: &str) -> Option<Mnemonic> {
        SPELLINGS
            .binary_search_by_key(&name, |spelling| spelling.0)
            .ok()
            .map(|index| SPELLINGS[index].1)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Every spelling that [`parse`](Self::parse) takes.
    pub fn spellings() -> impl Iterator<Item = (&'static str, Mnemonic)> {
        SPELLINGS.iter().copied()
    }
}

impl std::fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
