//! The comment at the top of a test, which says how to run it, and the constraints that say whether
//! to.

#[derive(Debug, Default)]
pub struct Recipe {
    pub action: String,
    /// For the compiler, or for `go` if the action uses that.
    pub flags: Vec<String>,
    pub link_flags: Vec<String>,
    /// For the program.
    pub args: Vec<String>,
    pub expects_errors: bool,
    /// Each file of the test's folder is a package of its own.
    pub one_file_packages: bool,
    pub godebug: Option<String>,
    pub module_version: Option<String>,
    needs_experiment: bool,
}

impl Recipe {
    /// `None` if the test is not for this platform, or says to skip it.
    pub fn read(source: &str, tags: &[String]) -> Option<Self> {
        let header = source.lines().take_while(|line| !line.starts_with("package"));
        if !header.filter_map(|line| line.strip_prefix("//go:build ")).all(|line| holds(line, tags))
        {
            return None;
        }
        let lines = source
            .lines()
            .filter(|line| !line.starts_with("//go:build") && !line.starts_with("// +build"));
        let line =
            lines.map(|line| line.trim_start_matches("//").trim()).find(|line| !line.is_empty())?;
        let mut words = split_words(line).into_iter().peekable();
        let action = words.next().filter(|action| action != "skip")?;
        let expects_errors = action.starts_with("errorcheck") && action != "errorcheckandrundir";
        let mut recipe = Self { action, expects_errors, ..Self::default() };
        while let Some(word) = words.next_if(|word| word.starts_with('-')) {
            match word.as_str() {
                "-0" | "-1" => recipe.expects_errors = word == "-1",
                "-s" => recipe.one_file_packages = true,
                "-t" => _ = words.next(),
                "-godebug" => recipe.godebug = words.next(),
                "-gomodversion" => recipe.module_version = words.next(),
                "-goexperiment" => recipe.needs_experiment = words.next().is_some(),
                "-ldflags" if recipe.action.ends_with("rundir") => {
                    recipe.link_flags = words.by_ref().collect()
                }
                _ => recipe.flags.push(word),
            }
        }
        recipe.args = words.collect();
        Some(recipe)
    }

    /// False if it checks gc's own reports and code, or needs a sanitizer or an experiment.
    pub fn tests_the_language(&self, uses_cgo: bool) -> bool {
        let has = |names: &[&str]| {
            self.flags
                .iter()
                .any(|flag| names.contains(&flag.split('=').next().unwrap_or_default()))
        };
        let checks_internals = self.action.starts_with("errorcheck")
            && (has(&["-m", "-live"])
                || (!self.expects_errors && has(&["-d", "-wb", "-S", "-json"])));
        !(self.action == "asmcheck"
            || checks_internals
            || self.needs_experiment
            || has(&["-msan", "-asan"])
            || (has(&["-race"]) && !uses_cgo))
    }
}

/// Splits at spaces outside quotes.
fn split_words(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in line.chars() {
        match (character, quote) {
            ('"' | '\'', None) => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            (' ' | '\t', None) => words.push(String::new()),
            _ => words.last_mut().expect("there is a word").push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Evaluates a build constraint as Go's own runner does, which adds one tag.
fn holds(constraint: &str, tags: &[String]) -> bool {
    let is_set = |tag: &str| tag == "test_run" || tags.iter().any(|known| known == tag);
    tuco_text::Constraint::parse(constraint).is_ok_and(|constraint| constraint.holds(&is_set))
}
