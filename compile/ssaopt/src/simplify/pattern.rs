//! The notation of the rule tables.
//!
//! A table is a `match` on the operation, whose arms list rules as
//! `name(operand patterns) if guard => result;`. The first rule that applies wins.
//!
//! | Form | As a pattern | As a result |
//! | --- | --- | --- |
//! | `x` | names any value | that value |
//! | `[c]` | a constant whose bits match `c` | a constant of the instruction's type; `[c; ty]` for another |
//! | `(Add x y)` | an instruction | a new one of the instruction's type, itself simplified |
//! | `(Compare{c} x y)` | the same, with a parameter | the same |
//! | `{ code }` | | the value that the code gives |

macro_rules! matching {
    ($s:ident, $miss:lifetime, $value:expr, _) => {};
    ($s:ident, $miss:lifetime, $value:expr, $name:ident) => { let $name = $value; };
    ($s:ident, $miss:lifetime, $value:expr, [$bits:pat]) => {
        let Op::Const($bits) = $s.func[$value].op else { break $miss };
    };
    ($s:ident, $miss:lifetime, $value:expr, ($op:ident {$parameter:pat} $($arg:tt)*)) => {
        let Op::$op($parameter) = $s.func[$value].op else { break $miss };
        matching_operands!($s, $miss, $value, 0, $($arg)*);
    };
    ($s:ident, $miss:lifetime, $value:expr, ($op:ident $($arg:tt)*)) => {
        let Op::$op = $s.func[$value].op else { break $miss };
        matching_operands!($s, $miss, $value, 0, $($arg)*);
    };
}

macro_rules! matching_operands {
    ($s:ident, $miss:lifetime, $value:expr, $index:expr,) => {};
    ($s:ident, $miss:lifetime, $value:expr, $index:expr, $first:tt $($rest:tt)*) => {
        let _operand = $s.func.arg($value, $index);
        matching!($s, $miss, _operand, $first);
        matching_operands!($s, $miss, $value, $index + 1, $($rest)*);
    };
}

macro_rules! building {
    ($s:ident, $ty:ident, $name:ident) => { $name };
    ($s:ident, $ty:ident, {$code:expr}) => { $code };
    ($s:ident, $ty:ident, [$bits:expr]) => { $s.constant($ty, $bits) };
    ($s:ident, $ty:ident, [$bits:expr; $own:expr]) => { $s.constant($own, $bits) };
    ($s:ident, $ty:ident, (Compare {$cond:expr} $($arg:tt)*)) => {{
        let args = [$(building!($s, $ty, $arg)),*];
        $s.make(Op::Compare($cond), Type::BOOL, &args)
    }};
    ($s:ident, $ty:ident, ($op:ident $($arg:tt)*)) => {{
        let args = [$(building!($s, $ty, $arg)),*];
        $s.make(Op::$op, $ty, &args)
    }};
}

/// Defines a function that applies a table to an instruction, and a constant that lists the rules'
/// names.
macro_rules! rules {
    (
        $(#[$meta:meta])* fn $table:ident($s:ident, $value:ident, $ty:ident), $names:ident;
        $($op:pat => { $($name:ident($($pattern:tt),*) $(if $guard:expr)? => $result:tt;)* })*
    ) => {
        pub(super) const $names: &[&str] = &[$($(stringify!($name),)*)*];

        $(#[$meta])*
        pub(super) fn $table($s: &mut Simplifier, $value: Value) -> Option<Value> {
            let $ty = $s.func[$value].ty;
            match $s.func[$value].op {
                $($op => {$('miss: {
                    matching_operands!($s, 'miss, $value, 0, $($pattern)*);
                    let applies = $($guard &&)? $s.fires(stringify!($name));
                    if !applies {
                        break 'miss;
                    }
                    return Some(building!($s, $ty, $result));
                })*})*
                _ => {}
            }
            None
        }
    };
}
