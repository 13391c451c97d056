//! Finds the lowest Go release that can satisfy a `//go:build` expression.

/// Go refuses longer expressions too.
const MAX_OPERANDS: u32 = 1000;

/// The N of the `go1.N` that `expression` implies, if it is well formed and implies one.
pub(crate) fn minimum_release(expression: &str) -> Option<u32> {
    let mut reader = Reader { rest: expression, operands: 0 };
    let floors = reader.disjunction()?;
    floors.when_true.filter(|_| reader.rest.trim().is_empty())
}

/// The lowest release at which an expression can hold, and at which it can fail. `None` is any release.
#[derive(Clone, Copy)]
struct Floors {
    when_true: Option<u32>,
    when_false: Option<u32>,
}

impl Floors {
    fn not(self) -> Self {
        Self { when_true: self.when_false, when_false: self.when_true }
    }

    fn and(self, other: Self) -> Self {
        Self { when_true: self.when_true.max(other.when_true), when_false: self.when_false.min(other.when_false) }
    }
}

struct Reader<'a> {
    rest: &'a str,
    operands: u32,
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn disjunction(&mut self) -> Option<Floors> {
        let mut floors = self.conjunction()?;
        while self.eat("||") {
            floors = floors.not().and(self.conjunction()?.not()).not();
        }
        Some(floors)
    }

    fn conjunction(&mut self) -> Option<Floors> {
        let mut floors = self.operand()?;
        while self.eat("&&") {
            floors = floors.and(self.operand()?);
        }
        Some(floors)
    }

    fn operand(&mut self) -> Option<Floors> {
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return None;
        }
        if self.eat("!") {
            return self.operand().map(Floors::not);
        }
        if self.eat("(") {
            return self.disjunction().filter(|_| self.eat(")"));
        }
        let end = self.rest.find(|char: char| !char.is_alphanumeric() && char != '_' && char != '.');
        let (tag, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        let release = if tag == "go1" { Some(0) } else { tag.strip_prefix("go1.").and_then(|n| n.parse().ok()) };
        (!tag.is_empty()).then_some(Floors { when_true: release, when_false: None })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_floor() {
        for (expression, release) in [
            ("go1.21", Some(21)),
            ("linux && go1.22 && go1.9", Some(22)),
            ("(linux && go1.22) || go1.20", Some(20)),
            ("linux || go1.22", None),
            ("!go1.22", None),
            ("!(!go1.23 || windows)", Some(23)),
            ("go1.22 &&", None),
        ] {
            assert_eq!(super::minimum_release(expression), release, "{expression}");
        }
    }
}
