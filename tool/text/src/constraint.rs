//! The expression of a `//go:build` line: whether tags satisfy it, and which Go release it implies.

/// Go refuses longer expressions too.
const MAX_OPERANDS: u32 = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constraint<'a> {
    Tag(&'a str),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConstraintError {
    #[error("build expression too large")]
    TooLarge,
    #[error("missing close paren")]
    Unclosed,
    #[error("double negation not allowed")]
    DoubleNegation,
    #[error("unexpected end of expression")]
    UnexpectedEnd,
    #[error("unexpected token {0}")]
    UnexpectedToken(String),
}

impl<'a> Constraint<'a> {
    pub fn parse(expression: &'a str) -> Result<Self, ConstraintError> {
        let mut parser = Parser { rest: expression, operands: 0 };
        let constraint = parser.any()?;
        if parser.rest.trim().is_empty() { Ok(constraint) } else { Err(parser.unexpected()) }
    }

    pub fn holds(&self, is_set: &impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Tag(tag) => is_set(tag),
            Self::Not(operand) => !operand.holds(is_set),
            Self::All(operands) => operands.iter().all(|operand| operand.holds(is_set)),
            Self::Any(operands) => operands.iter().any(|operand| operand.holds(is_set)),
        }
    }

    /// The N of the `go1.N` that it implies, if it implies one.
    pub fn minimum_release(&self) -> Option<u32> {
        self.lowest_release(true)
    }

    /// The lowest release at which the expression can have this value. `None` is any release.
    fn lowest_release(&self, value: bool) -> Option<u32> {
        match self {
            Self::Tag(_) if !value => None,
            Self::Tag("go1") => Some(0),
            Self::Tag(tag) => tag.strip_prefix("go1.")?.parse().ok(),
            Self::Not(operand) => operand.lowest_release(!value),
            Self::All(operands) | Self::Any(operands) => {
                let releases = operands.iter().map(|operand| operand.lowest_release(value));
                let needs_every_operand = matches!(self, Self::All(_)) == value;
                if needs_every_operand { releases.max()? } else { releases.min()? }
            }
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    operands: u32,
}

type Parsed<'a> = Result<Constraint<'a>, ConstraintError>;

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn any(&mut self) -> Parsed<'a> {
        self.list("||", Self::all).map(Constraint::Any)
    }

    fn all(&mut self) -> Parsed<'a> {
        self.list("&&", Self::operand).map(Constraint::All)
    }

    fn list(
        &mut self,
        operator: &str,
        item: fn(&mut Self) -> Parsed<'a>,
    ) -> Result<Vec<Constraint<'a>>, ConstraintError> {
        let mut items = vec![item(self)?];
        while self.eat(operator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn operand(&mut self) -> Parsed<'a> {
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return Err(ConstraintError::TooLarge);
        }

        if !self.eat("!") {
            return self.atom();
        }
        if self.eat("!") {
            return Err(ConstraintError::DoubleNegation);
        }
        Ok(Constraint::Not(Box::new(self.atom()?)))
    }

    fn atom(&mut self) -> Parsed<'a> {
        if self.eat("(") {
            let inner = self.any()?;
            return if self.eat(")") { Ok(inner) } else { Err(ConstraintError::Unclosed) };
        }

        let end =
            self.rest.find(|next: char| !next.is_alphanumeric() && next != '_' && next != '.');
        let (tag, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        if tag.is_empty() {
            return Err(self.unexpected());
        }
        self.rest = rest;
        Ok(Constraint::Tag(tag))
    }

    fn unexpected(&self) -> ConstraintError {
        let token = self.rest.split_whitespace().next();
        token.map_or(ConstraintError::UnexpectedEnd, |token| {
            ConstraintError::UnexpectedToken(token.into())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_lowest_release() {
        for (expression, release) in [
            ("go1.21", Some(21)),
            ("linux && go1.22 && go1.9", Some(22)),
            ("(linux && go1.22) || go1.20", Some(20)),
            ("linux || go1.22", None),
            ("!go1.22", None),
            ("!(!go1.23 || windows)", Some(23)),
        ] {
            assert_eq!(
                Constraint::parse(expression).unwrap().minimum_release(),
                release,
                "{expression}"
            );
        }
    }

    #[test]
    fn refuses_malformed_expressions() {
        assert_eq!(Constraint::parse("go1.22 &&"), Err(ConstraintError::UnexpectedEnd));
        assert_eq!(Constraint::parse("(a || b"), Err(ConstraintError::Unclosed));
        assert_eq!(Constraint::parse("!!a"), Err(ConstraintError::DoubleNegation));
        assert_eq!(Constraint::parse("a b"), Err(ConstraintError::UnexpectedToken("b".into())));
        assert_eq!(Constraint::parse(&"(".repeat(100_000)), Err(ConstraintError::TooLarge));
    }
}
