//! Why a link failed.

use std::fmt::{Display, Write};
use std::path::Path;

pub(crate) type Result<T> = std::result::Result<T, LinkError>;

/// How many problems of one kind are listed, unless `-e` asks for all.
const MAX_LISTED: usize = 20;

/// A finished message. It is one word wide, so that the inner loops can return it in a register.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
#[expect(clippy::box_collection)]
pub(crate) struct LinkError(Box<String>);

impl LinkError {
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self(Box::new(message.to_string()))
    }

    #[cold]
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::new(format_args!("{}: {cause}", path.display()))
    }

    /// Fails if there are any problems, listing them in an order that does not depend on thread
    /// timing.
    pub fn check_all(mut problems: Vec<String>, list_all: bool) -> Result<()> {
        problems.sort_unstable();
        problems.dedup();
        let listed = if list_all { problems.len() } else { problems.len().min(MAX_LISTED) };
        let mut message = problems[..listed].join("\n");
        if listed < problems.len() {
            _ = write!(message, "\nand {} more errors; -e lists them all", problems.len() - listed);
        }
        if problems.is_empty() { Ok(()) } else { Err(Self::new(message)) }
    }
}
