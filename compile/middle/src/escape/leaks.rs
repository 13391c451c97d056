//! Where a function sends the pointers in one of its parameters.

/// Somewhere outside a function that a pointer can end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sink {
    Heap,
    /// The pointer is written through.
    Mutator,
    Result(usize),
}

/// For each sink, the fewest dereferences between the parameter and what gets there.
///
/// One byte a sink holds that count plus one, or zero if nothing flows. This is what export data
/// carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Leaks([u8; 8]);

impl Leaks {
    pub const NONE: Self = Self([0; 8]);
    /// A flow to a later result counts as a flow to the heap.
    pub const MAX_RESULTS: usize = 6;

    pub fn from_bits(bits: u64) -> Self {
        Self(bits.to_le_bytes())
    }

    pub fn bits(self) -> u64 {
        u64::from_le_bytes(self.0)
    }

    /// Adds a flow, unless the heap already gets as much. Flows to the heap must be added first.
    pub fn with(mut self, sink: Sink, derefs: u8) -> Self {
        let index = match sink {
            Sink::Heap => 0,
            Sink::Mutator => 1,
            Sink::Result(index) => 2 + index,
        };
        if self.0[0] == 0 || self.0[0] > derefs + 1 {
            self.0[index] = derefs + 1;
        }
        self
    }

    pub fn flows(self) -> impl Iterator<Item = (Sink, u8)> {
        let sinks =
            [Sink::Heap, Sink::Mutator].into_iter().chain((0..Self::MAX_RESULTS).map(Sink::Result));
        sinks.zip(self.0).filter_map(|(sink, byte)| Some((sink, byte.checked_sub(1)?)))
    }
}
