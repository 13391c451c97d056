//! Error messages: where they point, and how operands and types appear in them.

use tuco_base::Name;
use tuco_syntax::{Diagnostic, ExprId, File, Span, StmtId};
use tuco_text::quote;
use tuco_types::{Constant, PackageId, Term, TypeId, TypeKind};

use crate::Mode;
use crate::checker::Checker;
use crate::expr::Operand;

/// Proof that an error has been dealt with, so that callers give up without another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reported(());

pub(crate) type Checking<T = ()> = Result<T, Reported>;

/// Like `format!`, for arguments that are [`Show`].
macro_rules! text {
    ($checker:expr, $format:literal $(, $argument:expr)* $(,)?) => {{
        #[allow(unused_mut, unused_variables)]
        let mut shown = $checker.show_all(&[$(&$argument),*]).into_iter();
        format!($format $(, { _ = stringify!($argument); shown.next().unwrap_or_default() })*)
    }};
}

/// Reports an error at a [`Place`].
macro_rules! error {
    ($checker:expr, $place:expr, $($text:tt)*) => {{
        let diagnostic = $checker.diagnostic($place, text!($checker, $($text)*));
        $checker.emit(diagnostic)
    }};
}

/// Reports an error and returns.
macro_rules! bail {
    ($($error:tt)*) => { return Err(error!($($error)*)) };
}

/// Something in the current file that an error can point at.
pub(crate) trait Place: Copy {
    fn span(self, file: &File) -> Span;
}

impl Place for Span {
    fn span(self, _: &File) -> Span {
        self
    }
}

impl Place for ExprId {
    fn span(self, file: &File) -> Span {
        file[self].span
    }
}

impl Place for StmtId {
    fn span(self, file: &File) -> Span {
        file[self].span
    }
}

/// Something that a message can mention.
pub(crate) trait Show {
    fn show(&self, checker: &Checker) -> String;
}

macro_rules! show_as_displayed {
    ($($ty:ty),*) => {$(
        impl Show for $ty {
            fn show(&self, _: &Checker) -> String {
                self.to_string()
            }
        }
    )*};
}

show_as_displayed!(str, String, usize, u32, u64, i64, Constant);

impl<T: Show + ?Sized> Show for &T {
    fn show(&self, checker: &Checker) -> String {
        T::show(self, checker)
    }
}

impl<T: Show> Show for &mut T {
    fn show(&self, checker: &Checker) -> String {
        T::show(self, checker)
    }
}

impl Show for Name {
    fn show(&self, checker: &Checker) -> String {
        checker.types.names.text(*self).to_owned()
    }
}

impl Show for ExprId {
    fn show(&self, checker: &Checker) -> String {
        checker.env.file.show(*self, &checker.types.names)
    }
}

impl Show for TypeId {
    fn show(&self, checker: &Checker) -> String {
        checker.types.display_with(*self, &|package| checker.qualifier(package))
    }
}

impl Show for Term {
    fn show(&self, checker: &Checker) -> String {
        format!("{}{}", if self.tilde { "~" } else { "" }, checker.types.display(self.ty))
    }
}

impl Show for Operand {
    fn show(&self, checker: &Checker) -> String {
        let is_call =
            || matches!(checker.types.kind(checker.facts.get(self.expr).ty), TypeKind::Tuple(_));
        let source = match self.part {
            Some(part) if is_call() => format!("{} function result", ordinal(part + 1)),
            Some(1) => "ok value of (comma, ok) expression".into(),
            _ => self.expr.show(checker),
        };
        let mode = match self.mode {
            Mode::Nil if self.ty.is_untyped() => return "nil".into(),
            Mode::Nil => return text!(checker, "nil (of type {})", self.ty),
            Mode::Invalid => return source + " (invalid operand)",
            Mode::NoValue => return source + " (no value)",
            Mode::Builtin => return source + " (built-in)",
            Mode::Type => return source + " (type)",
            Mode::Constant if self.value.to_string() == source => "constant".into(),
            Mode::Constant => format!("constant {}", self.value),
            Mode::Variable => "variable".into(),
            Mode::MapIndex => "map index expression".into(),
            Mode::CommaOk => "comma, ok expression".into(),
            Mode::Value => "value".into(),
        };
        if self.ty.is_untyped() {
            return text!(checker, "{source} ({} {mode})", self.ty);
        }
        format!("{source} ({mode} of {})", checker.describe_type(self.ty))
    }
}

/// As gc spells it, which has `21th`.
fn ordinal(number: u32) -> String {
    let ending = ["st", "nd", "rd"].get(number as usize - 1).unwrap_or(&"th");
    format!("{number}{ending}")
}

/// `1 value`, `2 values`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Checker<'_> {
    pub fn diagnostic(&self, place: impl Place, message: String) -> Diagnostic {
        let file = self.env.file;
        Diagnostic::new(file.source.id, self.env.blame.unwrap_or(place.span(file)), message)
    }

    /// A diagnostic with a further line about another place in the same file.
    pub fn emit_related(
        &mut self,
        place: impl Place,
        message: String,
        other: impl Place,
        note: String,
    ) -> Reported {
        let other = (self.env.file.source.id, other.span(self.env.file));
        self.emit(self.diagnostic(place, message).with_note(Some(other), note))
    }

    /// Lines of the message that start with a tab become notes.
    #[cold]
    pub fn emit(&mut self, mut diagnostic: Diagnostic) -> Reported {
        let message = std::mem::take(&mut diagnostic.message);
        let mut lines = message.split("\n\t");
        diagnostic.message = lines.next().unwrap_or_default().to_owned();
        if diagnostic.message.contains(" requires go1.")
            || diagnostic.message.contains(": requires go1.")
        {
            diagnostic.message += &self.version_origin();
        }
        self.findings
            .diagnostics
            .push(lines.fold(diagnostic, |diagnostic, line| diagnostic.with_note(None, line)));
        Reported(())
    }

    /// Gives up on something whose cause is reported elsewhere. Should nothing be, the package is
    /// still refused.
    #[cold]
    pub fn follow_on(&mut self, place: impl Place) -> Reported {
        let diagnostic = self.diagnostic(place, "invalid cycle in declaration".into());
        self.findings.follow_ons.push(diagnostic);
        Reported(())
    }

    /// Gives up if `check` meets an undefined name, though it goes on to give a result.
    pub fn unless_undefined<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> Checking<T> {
        let earlier = self.findings.diagnostics.len();
        let result = check(self);
        let is_undefined = |error: &Diagnostic| error.message.starts_with("undefined: ");
        if self.findings.diagnostics[earlier..].iter().any(is_undefined) {
            Err(Reported(()))
        } else {
            Ok(result)
        }
    }

    /// Gives up on something that the parser has reported.
    pub fn after_syntax_error(&mut self) -> Reported {
        self.findings.met_syntax_error = true;
        Reported(())
    }

    fn version_origin(&self) -> String {
        let version = self.go_version();
        match self.env.file.go_version == Some(version) {
            true => format!(" (file declares //go:build go1.{version})"),
            false => format!(" (-lang was set to go1.{}; check go.mod)", self.index.go_version),
        }
    }

    pub fn go_version(&self) -> u32 {
        self.index.file_scopes[self.env.file.source.id.index()].go_version
    }

    /// Whether the release is `go1.N` or later. gc's wording, and a few of its rules, change with
    /// the release, whatever the language version is.
    pub fn is_release_since(&self, minor: u32) -> bool {
        self.index.newest_version >= minor
    }

    /// Reports a feature that the file's language version is too old for.
    #[inline]
    pub fn require_version(&mut self, place: impl Place, version: u32, feature: &str) -> Checking {
        if self.go_version() < version {
            bail!(self, place, "{feature} requires go1.{version} or later");
        }
        Ok(())
    }

    /// A first pass finds the packages that are mentioned, so that the second can tell apart those
    /// of one name.
    pub fn show_all(&self, items: &[&dyn Show]) -> Vec<String> {
        let show = || items.iter().map(|item| item.show(self)).collect();
        let known = self.mentioned_packages.borrow().len();
        let shown = show();
        if self.mentioned_packages.borrow().len() == known { shown } else { show() }
    }

    /// A package's name, or its quoted path if the name could mean another package.
    pub fn qualifier(&self, package: PackageId) -> String {
        let (types, own) = (self.types, self.index.package);
        let name = types.package_name(package);
        let mut mentioned = self.mentioned_packages.borrow_mut();
        mentioned.insert(package);
        let imported = self.index.imports.iter().filter_map(|import| import.package);
        let mut visible = imported.chain(mentioned.iter().copied()).chain([own]);
        match package == own {
            true => String::new(),
            false if visible.any(|other| other != package && types.package_name(other) == name) => {
                quote(types.package_path(package).as_bytes())
            }
            false => name.show(self),
        }
    }

    fn describe_type(&self, ty: TypeId) -> String {
        let types = self.types;
        if types.is_type_param(ty) {
            let constraint = types.spelled_constraint(types.unalias(ty)).unwrap_or(TypeId::INVALID);
            let empty = if types.type_set(ty).is_empty() { " with empty type set" } else { "" };
            return text!(self, "type {} constrained by {}{empty}", ty, constraint);
        }
        match types.kind(ty) {
            _ if ty == TypeId::SPELLED_BYTE || ty == TypeId::SPELLED_RUNE => {
                text!(self, "type {}", ty)
            }
            TypeKind::Named(_) | TypeKind::Alias(_) => {
                text!(self, "{} type {}", self.kind_name(ty), ty)
            }
            _ => text!(self, "type {}", ty),
        }
    }

    /// One word for the underlying type.
    pub fn kind_name(&self, ty: TypeId) -> &'static str {
        match self.shape(ty) {
            TypeKind::Basic(basic) => basic.name().trim_start_matches("unsafe."),
            TypeKind::Pointer(_) => "pointer",
            TypeKind::Slice(_) => "slice",
            TypeKind::Array { .. } => "array",
            TypeKind::Map { .. } => "map",
            TypeKind::Chan { .. } => "chan",
            TypeKind::Func(_) => "func",
            TypeKind::Struct(_) => "struct",
            _ => "interface",
        }
    }

    /// The types of some values, for the `have` and `want` lines of an error about their number.
    pub fn summaries(&self, types: impl IntoIterator<Item = TypeId>) -> Vec<String> {
        let summary = |ty: TypeId| match ty.as_basic() {
            _ if ty == TypeId::INVALID => "unknown type".into(),
            Some(basic) if basic.is_untyped() && basic.is_numeric() => "number".into(),
            Some(basic) => basic.name().trim_start_matches("untyped ").into(),
            None => ty.show(self),
        };
        types.into_iter().map(summary).collect()
    }
}
