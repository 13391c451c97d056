//! Making strings, and making slices of them.

use smallvec::{SmallVec, smallvec};
use tuco_base::List;
use tuco_ir::{ExprId, ExprKind};
use tuco_platform::layout::records::STRING_BUFFER_LEN;
use tuco_platform::runtime::{self, Entry};
use tuco_ssa::{Cond, Likely, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::Address;
use crate::race::Access;
use crate::repr::Class;

impl<'a> Lower<'a> {
    /// The bytes of a string constant.
    pub(crate) fn string_bytes(&self, expr: ExprId) -> Option<&'a [u8]> {
        match self.body[expr].kind {
            ExprKind::String(bytes) => Some(&self.body[bytes]),
            ExprKind::Zero => Some(&[]),
            _ => None,
        }
    }

    /// The operand of a conversion, if it has the class `from`.
    pub(crate) fn converted_from(&mut self, expr: ExprId, from: Class) -> Option<ExprId> {
        let ExprKind::Convert(operand) = self.body[expr].kind else { return None };
        (self.class_of(operand) == from).then_some(operand)
    }

    pub(crate) fn holds_bytes(&mut self, slice: ExprId) -> bool {
        let elem = self.repr(self.body[slice].ty).elem;
        self.repr(elem).size == 1
    }

    /// A string that is looked at and then forgotten, so that `string(bytes)` needs no copy.
    pub(crate) fn borrowed_string(&mut self, expr: ExprId) -> Scalars {
        match self.converted_from(expr, Class::Slice) {
            Some(slice) if self.holds_bytes(slice) => {
                let bytes = self.scalars(slice);
                self.at(expr, |this| {
                    this.check_elements(Access::Read, TypeId::UINT8, bytes[0], bytes[1])
                });
                bytes[..2].into()
            }
            _ => self.scalars(expr),
        }
    }

    /// Room in the frame for the result of `site` if it does not escape, else nil.
    fn result_buffer(&mut self, site: ExprId, size: u64) -> Value {
        if !self.body.is_on_stack(site) {
            return self.nil();
        }
        let slot = self.raw_slot(size, []);
        self.init_slot(slot).base
    }

    pub(crate) fn concat(&mut self, site: ExprId, operands: List<ExprId>) -> Scalars {
        let strings = self.concat_operands(operands);
        self.concat_values(&strings, Some(site))
    }

    fn concat_operands(&mut self, operands: List<ExprId>) -> SmallVec<[Scalars; 5]> {
        // The runtime returns an operand itself if all others are empty, so borrowing needs one
        // that is not.
        let operands = &self.body[operands];
        let copies = operands
            .iter()
            .any(|&operand| self.string_bytes(operand).is_some_and(|bytes| !bytes.is_empty()));
        operands
            .iter()
            .map(
                |&operand| {
                    if copies { self.borrowed_string(operand) } else { self.scalars(operand) }
                },
            )
            .collect()
    }

    pub(crate) fn concat_values(&mut self, strings: &[Scalars], site: Option<ExprId>) -> Scalars {
        const FUNCTIONS: [Entry; 4] = [
            Entry::concatstrings,
            Entry::concatstring2,
            Entry::concatstring3,
            Entry::concatstring4,
        ];
        self.join(strings, site, FUNCTIONS)
    }

    /// Calls the function for this many strings, or the first, which takes a slice of them.
    fn join(
        &mut self,
        strings: &[Scalars],
        site: Option<ExprId>,
        functions: [Entry; 4],
    ) -> Scalars {
        let buffer = match site {
            Some(site) => self.result_buffer(site, STRING_BUFFER_LEN),
            None => self.nil(),
        };
        // Five strings and the buffer are more than the registers hold.
        if (2..5).contains(&strings.len()) {
            let args: SmallVec<[Value; 9]> =
                [buffer].into_iter().chain(strings.iter().flatten().copied()).collect();
            return self.call_runtime(functions[strings.len() - 1], &args);
        }
        let slot =
            self.raw_slot(strings.len() as u64 * 16, (0..strings.len()).map(|index| index * 2));
        let array = self.init_slot(slot);
        for (index, string) in strings.iter().enumerate() {
            self.store(Type::Ptr, array.plus(index as u64 * 16), string[0]);
            self.store(Type::I64, array.plus(index as u64 * 16 + 8), string[1]);
        }
        let len = self.int(strings.len() as i64);
        self.call_runtime(functions[0], &[buffer, array.base, len, len])
    }

    /// `string(x)` of an integer, bytes or runes.
    pub(crate) fn make_string(&mut self, site: ExprId, operand: ExprId) -> Scalars {
        if self.class_of(operand) != Class::Slice {
            let args = [self.result_buffer(site, 4), self.word(operand)];
            return self.call_runtime(Entry::intstring, &args);
        }
        let (slice, buffer) = (self.scalars(operand), self.result_buffer(site, STRING_BUFFER_LEN));
        if self.holds_bytes(operand) {
            self.call_runtime(Entry::slicebytetostring, &[buffer, slice[0], slice[1]])
        } else {
            self.call_runtime(Entry::slicerunetostring, &[buffer, slice[0], slice[1], slice[2]])
        }
    }

    pub(crate) fn string_to_slice(&mut self, site: ExprId, operand: ExprId) -> Scalars {
        const CONCAT_FUNCTIONS: [Entry; 4] =
            [Entry::concatbytes, Entry::concatbyte2, Entry::concatbyte3, Entry::concatbyte4];
        if !self.holds_bytes(site) {
            if let Some(bytes) = self.string_bytes(operand) {
                return self.constant_slice(site, TypeId::INT32, &encode_runes(bytes));
            }
            let (string, buffer) =
                (self.scalars(operand), self.result_buffer(site, STRING_BUFFER_LEN * 4));
            return self.call_runtime(Entry::stringtoslicerune, &[buffer, string[0], string[1]]);
        }
        if self.body.borrows_string.contains(site.index()) {
            return self.borrowed_bytes(operand);
        }
        if let Some(bytes) = self.string_bytes(operand) {
            return self.constant_slice(site, TypeId::UINT8, bytes);
        }
        if let ExprKind::Concat(operands) = self.body[operand].kind {
            let strings = self.concat_operands(operands);
            return self.join(&strings, Some(site), CONCAT_FUNCTIONS);
        }
        let (string, buffer) = (self.scalars(operand), self.result_buffer(site, STRING_BUFFER_LEN));
        self.call_runtime(Entry::stringtoslicebyte, &[buffer, string[0], string[1]])
    }

    /// A slice that shares the string's bytes. It is never nil.
    pub(crate) fn borrowed_bytes(&mut self, string: ExprId) -> Scalars {
        let string = self.scalars(string);
        let is_nil = self.compare_with(Cond::Eq, string[0], 0);
        let pointer = self.choose_one(
            is_nil,
            Likely::False,
            |this| this.runtime_variable(runtime::ZERO_BASE),
            |_| string[0],
        );
        smallvec![pointer, string[1], string[1]]
    }

    /// `[]byte("constant")` or `[]rune("constant")`, whose capacity is its length.
    fn constant_slice(&mut self, site: ExprId, element: TypeId, bytes: &[u8]) -> Scalars {
        const MAX_IN_FRAME: usize = 64 << 10;
        let count = bytes.len() as u64 / self.repr(element).size;
        let array = self.array_type(element, count);
        let address =
            self.allocate(array, self.body.is_on_stack(site) && bytes.len() <= MAX_IN_FRAME);
        let source = self.string_constant(bytes);
        self.write(array, address, crate::memory::Operand::Memory(Address::at(source[0])));
        let count = self.int(count as i64);
        smallvec![address.base, count, count]
    }
}

/// The memory of `[]rune(text)`. Each byte of a bad sequence is a rune of its own.
fn encode_runes(text: &[u8]) -> Vec<u8> {
    let runes = text.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().chain(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER))
    });
    runes.flat_map(|rune| u32::from(rune).to_le_bytes()).collect()
}
