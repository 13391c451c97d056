//! The parts of a function's name, as a profile spells it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FunctionName {
    pub package: String,
    /// Without type arguments, so all instances of a generic function have one name.
    pub rest: String,
}

/// A type that has methods, or a pointer to one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Receiver {
    pub package: String,
    pub name: String,
    pub is_pointer: bool,
}

impl FunctionName {
    pub(crate) fn parse(symbol: &str) -> Self {
        let plain = match (symbol.find('['), symbol.rfind(']')) {
            (Some(open), Some(close)) if open < close => {
                [&symbol[..open], &symbol[close + 1..]].concat()
            }
            _ => symbol.to_owned(),
        };

        // A symbol escapes the dots in the last element of its package's path.
        let last = plain.rfind('/').unwrap_or(0);
        let dot = plain[last..].find('.').map_or(plain.len(), |dot| last + dot);
        let rest = plain.get(dot + 1..).unwrap_or_default();
        Self { package: plain[..dot].replace("%2e", "."), rest: rest.into() }
    }

    pub fn receiver(&self) -> Option<Receiver> {
        Receiver::of(&self.package, &self.rest)
    }
}

impl Receiver {
    /// `F.func1` looks like a method, but then no type has the name.
    pub(crate) fn of(package: &str, rest: &str) -> Option<Self> {
        let (receiver, _) = rest.split_once('.')?;
        let pointee = receiver.strip_prefix("(*").and_then(|inner| inner.strip_suffix(')'));
        let name = pointee.unwrap_or(receiver).into();
        Some(Self { package: package.into(), name, is_pointer: pointee.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::FunctionName;

    #[test]
    fn splits_a_symbol() {
        let name = FunctionName::parse("a.b/yaml%2ev3.(*T[go.shape.[]x/y.Z]).M.func1");
        assert_eq!([&name.package, &name.rest], ["a.b/yaml.v3", "(*T).M.func1"]);

        let receiver = name.receiver().unwrap();
        assert_eq!((receiver.name.as_str(), receiver.is_pointer), ("T", true));
        assert_eq!(FunctionName::parse("main.f").receiver(), None);
        assert_eq!(FunctionName::parse("]cmpbody[").rest, "");
    }
}
