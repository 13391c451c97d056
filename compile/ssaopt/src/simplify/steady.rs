//! Finds the loop variables that keep their first value: if a trip that starts with that constant
//! ends with it, so does every trip. This is the optimistic half of Wegman and Zadeck's constant
//! propagation, for one variable at a time.

use smallvec::SmallVec;
use tuco_ssa::{Func, Op, Value};

use super::fold::fold_integer;
use crate::edit::resolve;

/// How many operations are followed from one phi.
const FUEL: u32 = 16;

/// The operand that an integer phi always equals, if that is a constant.
pub(super) fn sole_constant(func: &Func, phi: Value) -> Option<Value> {
    let first = *func.args(phi).iter().find(|&&arg| func.as_const(arg).is_some())?;
    let mut guess = Guess { func, assumed: SmallVec::new(), fuel: FUEL };
    let holds = func[first].ty == func[phi].ty && guess.equals(phi, func.as_const(first)?);
    holds.then_some(first)
}

struct Guess<'a> {
    func: &'a Func,
    /// The phis whose values are taken for granted. Any that proves false ends the search.
    assumed: SmallVec<[(Value, i64); 4]>,
    fuel: u32,
}

impl Guess<'_> {
    fn equals(&mut self, phi: Value, constant: i64) -> bool {
        self.assumed.push((phi, constant));
        let func = self.func;
        func[phi].ty.is_integer()
            && func.args(phi).iter().all(|&arg| self.evaluate(arg) == Some(constant))
    }

    fn evaluate(&mut self, value: Value) -> Option<i64> {
        let func = self.func;
        let value = resolve(func, value);
        if let Some(&(_, constant)) = self.assumed.iter().find(|(phi, _)| *phi == value) {
            return Some(constant);
        }
        self.fuel = self.fuel.checked_sub(1)?;

        let (op, ty) = (func[value].op, func[value].ty);
        let (first, second) = match (op, func.args(value)) {
            _ if !ty.is_integer() => return None,
            (Op::Const(constant), _) => return Some(constant),
            (Op::Phi, &[first, ..]) => {
                let constant = self.evaluate(first)?;
                return self.equals(value, constant).then_some(constant);
            }
            (_, &[first]) => (first, None),
            (_, &[first, second]) => (first, Some(second)),
            _ => return None,
        };
        let x = self.evaluate(first)?;
        let y = second.map_or(Some(0), |second| self.evaluate(second))?;
        fold_integer(op, func[first].ty, x, y).map(|bits| ty.wrap(bits))
    }
}
