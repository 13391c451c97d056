//! The optimizer's world, which checks that write barriers record every pointer that the collector
//! must hear of.
//!
//! Memory is a row of objects of `OBJECT_SIZE` bytes, whose last word is a pointer: one global, two
//! inputs, the slots, then allocations.

mod generate;

use std::ops::Range;

use tuco_obj::Symbols;
use tuco_ssa::{CallTarget, Func, Slot};

pub use self::generate::function;
use crate::interpret::{self, End, Results, World};

pub const OBJECT_SIZE: u64 = 32;
const POINTER_OFFSET: u64 = 24;
const GLOBAL: u64 = OBJECT_SIZE;
const STACK: Range<u64> = 4 * OBJECT_SIZE..16 * OBJECT_SIZE;

/// Everything that can be seen of a run.
#[derive(Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// The arguments of each call, and a hash of the shared objects at each call and at the end.
    trace: Vec<u64>,
    end: End,
}

struct Objects<'a> {
    symbols: &'a Symbols,
    params: &'a [u64],
    memory: Vec<u8>,
    /// The objects that calls can reach.
    shared: Vec<u64>,
    /// The pointers that the open barrier has recorded.
    recorded: Vec<u64>,
    has_barriers: bool,
    trace: Vec<u64>,
}

/// `None` if it takes more than `fuel` blocks.
pub fn run(
    func: &Func,
    symbols: &Symbols,
    params: &[u64],
    has_barriers: bool,
    fuel: usize,
) -> Option<Behaviour> {
    let byte = |at: u64| if at % OBJECT_SIZE < POINTER_OFFSET { (at * 73 + 11) as u8 } else { 0 };
    let mut world = Objects {
        symbols,
        params,
        memory: (0..STACK.end).map(byte).collect(),
        shared: vec![GLOBAL, 2 * OBJECT_SIZE, 3 * OBJECT_SIZE],
        recorded: Vec::new(),
        has_barriers,
        trace: Vec::new(),
    };
    let end = interpret::run(func, &mut world, fuel)?;

    // The slots die with the frame.
    world.shared.retain(|object| !STACK.contains(object));
    world.observe_memory();
    Some(Behaviour { trace: world.trace, end })
}

impl Objects<'_> {
    fn allocate(&mut self) -> u64 {
        let object = self.memory.len() as u64;
        self.shared.push(object);
        self.memory.extend([0; OBJECT_SIZE as usize]);
        object
    }

    /// A call reads and changes what it can reach. Its first argument is a pointer that it keeps.
    fn observe(&mut self, args: &[u64]) -> u64 {
        assert!(self.recorded.is_empty(), "a call inside a barrier");
        self.trace.extend(args);
        if args[0] != 0 && !self.shared.contains(&args[0]) {
            self.shared.push(args[0]);
        }
        self.observe_memory();

        let result = args[1].rotate_left(7) ^ self.trace.len() as u64;
        for &object in &self.shared {
            self.memory[(object + result % POINTER_OFFSET) as usize] ^= 0x55;
        }
        result
    }

    fn observe_memory(&mut self) {
        let bytes = self
            .shared
            .iter()
            .flat_map(|&object| &self.memory[object as usize..][..OBJECT_SIZE as usize]);
        self.trace
            .push(bytes.fold(0, |hash: u64, &byte| hash.wrapping_mul(1_000_003) ^ u64::from(byte)));
    }
}

impl World for Objects<'_> {
    fn param(&self, nth: u8) -> u64 {
        self.params[usize::from(nth)]
    }

    fn global(&self) -> u64 {
        GLOBAL
    }

    fn slot(&self, slot: Slot) -> u64 {
        STACK.start + OBJECT_SIZE * slot.index() as u64
    }

    fn bytes(&mut self, address: u64, size: u64) -> &mut [u8] {
        assert!(address >= GLOBAL, "an access through nil");
        &mut self.memory[address as usize..][..size as usize]
    }

    fn call(&mut self, target: CallTarget, args: &[u64]) -> Results {
        let result = match target {
            CallTarget::Static(sym) if self.symbols.name(sym) == "runtime.newobject" => {
                self.allocate()
            }
            _ => self.observe(args),
        };
        Results { integers: [result, 0], float: 0 }
    }

    fn record(&mut self, pointers: Vec<u64>) {
        self.recorded = pointers;
    }

    fn before_store(&mut self, address: u64, bits: u64) {
        if self.has_barriers && address % OBJECT_SIZE == POINTER_OFFSET && !STACK.contains(&address)
        {
            for pointer in [self.load(address, 8), bits] {
                assert!(
                    pointer <= GLOBAL || self.recorded.contains(&pointer),
                    "no barrier recorded {pointer}"
                );
            }
        }
    }
}
