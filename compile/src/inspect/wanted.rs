//! Which function `GOSSAFUNC` means.

use tuco_base::Names;
use tuco_syntax::{DeclKind, ExprKind, File, FileId, FuncDecl, SourceName};

/// A function's name such as `main`, `(*T).Close` or `Map[int]`, perhaps after its package's path
/// or the last element of that. Type arguments may be left out.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a>(pub &'a str);

impl<'a> Wanted<'a> {
    /// The name within the package at `path`, if it begins by naming that package.
    pub fn within(self, path: &str) -> Option<Self> {
        let last = path.rsplit('/').next().unwrap_or(path);
        [path, last]
            .iter()
            .find_map(|prefix| self.0.strip_prefix(prefix)?.strip_prefix('.'))
            .map(Self)
    }

    /// Whether a Go file declares this function, which is not qualified, or the one that holds this
    /// closure. It needs a stack of [`crate::STACK_SIZE`].
    pub fn is_declared_in(self, source: Vec<u8>) -> bool {
        let (names, wanted) = (Names::default(), without_type_args(self.0));
        let name = SourceName { display: names.intern(""), recorded: names.intern("") };
        let options = tuco_syntax::Options::new(tuco_platform::Release::NEWEST);
        let (file, _) = tuco_syntax::parse(FileId::new(0), name, source, &names, options);
        let holds = |name: &str| {
            wanted
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
        };
        file.top_level.iter().any(|&decl| match file[decl].kind {
            DeclKind::Func(func) => holds(&declared_name(&file, func)),
            DeclKind::Var { values, .. } => !values.is_empty() && holds("init"),
            _ => false,
        })
    }

    /// Whether it means `symbol`, which the package at `path` compiles.
    pub(crate) fn matches(self, symbol: &str, path: &str) -> bool {
        let local = symbol
            .strip_prefix(&*tuco_obj::path_to_prefix(path))
            .and_then(|rest| rest.strip_prefix('.'));
        let is = |wanted: Self, name: &str| wanted.0 == name || wanted.0 == without_type_args(name);
        is(self, symbol)
            || local.is_some_and(|local| {
                is(self, local) || self.within(path).is_some_and(|rest| is(rest, local))
            })
    }
}

fn declared_name(file: &File, func: FuncDecl) -> String {
    let name = file.text(func.name);
    let Some(receiver) = func.receiver.map(|receiver| file.unparen(receiver.ty)) else {
        return name.into();
    };
    match file[receiver].kind {
        ExprKind::Unary { operand, .. } => {
            format!("(*{}).{name}", without_type_args(file.text(file.unparen(operand))))
        }
        _ => format!("{}.{name}", without_type_args(file.text(receiver))),
    }
}

fn without_type_args(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&c: &char| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0 && c != ']'
    };
    name.chars().filter(is_outside).collect()
}
