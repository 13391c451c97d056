//! Programs with a word swapped for another must get a proper verdict: no panic, and no refusal
//! without a cause.

use regex_lite::Regex;

use crate::library::{GOROOT, Library};

const MUTANTS_PER_FILE: usize = 8;

#[test]
fn swapped_words_are_diagnosed() {
    crate::with_large_stacks(|| {
        let (word, mut state) = (Regex::new(r"\b\w+\b").unwrap(), 1u64);
        let mut random = move |below: usize| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % below
        };
        let (comment, mut refused) = (Regex::new(r"//.*|/\*.*?\*/").unwrap(), 0);
        for path in tuco_testkit::inputs(GOROOT.join("src/internal/types/testdata/fixedbugs"), "") {
            let text = comment
                .replace_all(&std::fs::read_to_string(&path).unwrap(), "")
                .replace("import \"fmt\"", "");
            let words: Vec<_> = word.find_iter(&text).collect();
            for _ in (0..MUTANTS_PER_FILE)
                .filter(|_| !text.contains("import") || text.contains("import \"unsafe\""))
            {
                let mut mutant = text.clone();
                mutant.replace_range(
                    words[random(words.len())].range(),
                    words[random(words.len())].as_str(),
                );
                let errors = Library::new()
                    .check("p", vec![("p.go".into(), mutant.clone().into())], None)
                    .errors;
                assert!(
                    errors.is_empty()
                        || errors
                            .iter()
                            .any(|error| error.message != "invalid cycle in declaration"),
                    "{mutant}"
                );
                refused += usize::from(!errors.is_empty());
            }
        }
        assert!(refused > 1000);
    });
}
