//! The order of the objects in an executable, and the slack that keeps an edit from moving much.
//!
//! A large program is divided into *sectors*: runs of objects with a few hundred KB of code. In each
//! large table, a sector's share starts on a round offset, and the table ends on a rounder one. So
//! most edits move nothing outside their own sector. All this follows from the inputs alone.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::options::Options;
use crate::program::Program;

const DEFAULT_SIZE: u32 = 256 << 10;
/// A program with less code than so many sectors links quickly anyway, and gets no slack.
const FEWEST: u64 = 8;
/// An object's code starts on a multiple of the first, and a sector's on one of the second.
const OBJECT_CODE_STEP: u64 = 256;
const CODE_STEP: u64 = 4096;
const DATA_STEP: u64 = 512;
/// The slack at the end of a table is up to about this share of it.
const TABLE_SHARE: u64 = 256;

pub(crate) struct Sectors {
    /// The numbers of each one's objects.
    pub objects: Vec<Vec<usize>>,
    /// By object.
    pub numbers: Vec<usize>,
    pub slack: Slack,
}

/// Rounds offsets up, or leaves them as they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slack {
    Some,
    None,
}

impl Sectors {
    /// What is edited least comes first: other modules, then the main one, then `main`, and in each
    /// of those the packages with the most code. `code_sizes` is by object.
    pub fn new(program: &Program<'_>, code_sizes: &[u64], options: &Options) -> Self {
        let mut package_sizes = FxHashMap::<_, u64>::default();
        for (object, size) in program.objects.iter().zip(code_sizes) {
            *package_sizes.entry(object.package).or_default() += size;
        }

        let module = options.main_module();
        let rank = |package: &str| {
            let below = module.and_then(|module| package.strip_prefix(module));
            let is_own = below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            // Sizes count only roughly, or a package that grows a little would change places.
            ((package == "main", is_own), Reverse(package_sizes[package].checked_ilog2()))
        };
        let mut order: Vec<_> =
            program.objects.iter().map(|object| (rank(object.package), object.number)).collect();
        order.sort_unstable();

        // A stripped program is one to ship, so its size counts for more.
        let sector_size = u64::from(options.sector_size.unwrap_or(DEFAULT_SIZE));
        let is_divided = code_sizes.iter().sum::<u64>() >= FEWEST * sector_size
            && !options.strip_symbols
            && !program.port.format.numbers_functions();

        let mut objects = vec![Vec::new()];
        let mut numbers = vec![0; order.len()];
        let (mut size, mut last_class) = (0, None);
        for ((class, _), object) in order {
            let is_new_class = last_class.replace(class).is_some_and(|last| last != class);
            if is_divided && (size >= sector_size || is_new_class) {
                objects.push(Vec::new());
                size = 0;
            }
            numbers[object] = objects.len() - 1;
            objects[numbers[object]].push(object);
            size += code_sizes[object];
        }
        Self { objects, numbers, slack: if is_divided { Slack::Some } else { Slack::None } }
    }
}

impl Slack {
    pub fn after_object_code(self, end: u64) -> u64 {
        self.round(end, OBJECT_CODE_STEP)
    }

    pub fn after_sector_code(self, end: u64) -> u64 {
        self.round(end, CODE_STEP)
    }

    pub fn after_sector_data(self, end: u64) -> u64 {
        self.round(end, DATA_STEP)
    }

    pub fn after_table(self, end: u64) -> u64 {
        self.round(end, (end / TABLE_SHARE).next_power_of_two().max(DATA_STEP))
    }

    /// For zeros that will be compressed, and so cost next to nothing.
    pub fn after_compressed(self, end: u64) -> u64 {
        self.round(end, (end / 32).next_power_of_two().max(DATA_STEP))
    }

    fn round(self, end: u64, step: u64) -> u64 {
        if self == Self::Some { end.next_multiple_of(step) } else { end }
    }
}
