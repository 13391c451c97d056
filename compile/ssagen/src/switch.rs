//! Multi-way branches on integers, strings and dynamic types, as jump tables and binary searches.

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_ir::{Case, ExprId, Label, TypeCase};
use tuco_ssa::{Block, Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::interface::HASH_OFFSET;
use crate::memory::Address;
use crate::repr::Class;

/// Up to this many tests are made one after another.
const MAX_LINEAR: usize = 3;
const MIN_TABLE_RUNS: usize = 6;
/// A table has at most this many entries for each run of values.
const MAX_TABLE_SPREAD: u64 = 8;
/// WebAssembly's engines refuse a longer table. Elsewhere one more comparison does no harm.
const MAX_TABLE_LENGTH: u64 = 65_520;

/// Consecutive values that go to one block.
#[derive(Clone, Copy)]
struct Run {
    first: i64,
    last: i64,
    target: Block,
}

type StringCase<'a> = (&'a [u8], Block);

impl<'a> Lower<'a> {
    pub(crate) fn switch(&mut self, tag: ExprId, cases: &[Case], default: Label) {
        if self.class_of(tag) == Class::String {
            let string = self.borrowed_string(tag);
            let bytes = |this: &Self, case: &Case| {
                this.string_bytes(case.value).expect("a case is constant")
            };
            let cases: Vec<_> =
                cases.iter().map(|case| (bytes(self, case), self.label(case.target))).collect();
            let default = self.label(default);
            return self.dispatch_groups(
                string[1],
                &cases,
                |case| case.0.len() as i64,
                default,
                |this, group| {
                    this.string_search(string[0], 0, group, default);
                },
            );
        }
        let (signed, value) = (self.is_signed(tag), self.word(tag));
        let number =
            |this: &Self, case: &Case| this.int_constant(case.value).expect("a case is constant");
        let cases: Vec<_> =
            cases.iter().map(|case| (number(self, case), self.label(case.target))).collect();
        let default = self.label(default);
        self.dispatch(value, signed, &cases, default);
    }

    /// Jumps by an `I64`. If a number is listed twice, the first counts.
    pub(crate) fn dispatch(
        &mut self,
        value: Value,
        signed: bool,
        cases: &[(i64, Block)],
        default: Block,
    ) {
        let mut cases = cases.to_vec();
        cases.sort_by_key(|&(number, _)| if signed { number } else { number ^ i64::MIN });
        cases.dedup_by_key(|&mut (number, _)| number);
        let runs = cases.chunk_by(|a, b| a.1 == b.1 && a.0.wrapping_add(1) == b.0);
        let runs: Vec<_> = runs
            .map(|run| Run { first: run[0].0, last: run[run.len() - 1].0, target: run[0].1 })
            .collect();
        self.search(value, if signed { Cond::Lt } else { Cond::LtU }, &runs, default);
    }

    fn search(&mut self, value: Value, below: Cond, runs: &[Run], default: Block) {
        if runs.len() <= MAX_LINEAR {
            for run in runs {
                let matches = match run.first == run.last {
                    true => self.compare_with(Cond::Eq, value, run.first),
                    false => self.offset_within(value, run.first, run.last).1,
                };
                self.jump_if(matches, Likely::Unknown, run.target);
            }
            return self.b.jump(default);
        }
        let spread = runs[runs.len() - 1].last.wrapping_sub(runs[0].first) as u64;
        if runs.len() >= MIN_TABLE_RUNS
            && spread < MAX_TABLE_LENGTH.min(runs.len() as u64 * MAX_TABLE_SPREAD)
            && self.cx.options.optimize
        {
            return self.jump_table(value, runs, default);
        }
        let (lower, upper) = runs.split_at(runs.len() / 2);
        let (is_lower, otherwise) =
            (self.compare_with(below, value, upper[0].first), self.b.block());
        self.require(is_lower, Likely::Unknown, otherwise);
        self.search(value, below, lower, default);
        self.b.enter(otherwise);
        self.search(value, below, upper, default);
    }

    /// `value - first`, and whether the value is in `first..=last`.
    fn offset_within(&mut self, value: Value, first: i64, last: i64) -> (Value, Value) {
        let offset = if first == 0 { value } else { self.with_constant(Op::Sub, value, first) };
        (offset, self.compare_with(Cond::LeU, offset, last.wrapping_sub(first)))
    }

    fn jump_table(&mut self, value: Value, runs: &[Run], default: Block) {
        let first = runs[0].first;
        let (index, is_inside) = self.offset_within(value, first, runs[runs.len() - 1].last);
        self.require(is_inside, Likely::True, default);
        // Blocks are made in the source's order, and later passes do best to visit them so.
        let has_gap = runs.windows(2).any(|pair| pair[0].last.wrapping_add(1) != pair[1].first);
        let mut successors: Vec<_> =
            runs.iter().map(|run| run.target).chain(has_gap.then_some(default)).collect();
        successors.sort_unstable();
        successors.dedup();
        let number_of = |block: Block| successors.partition_point(|&other| other < block) as u32;
        let mut table = Vec::new();
        for run in runs {
            table.resize_with(run.first.wrapping_sub(first) as usize, || number_of(default));
            table.resize_with(run.last.wrapping_sub(first) as usize + 1, || number_of(run.target));
        }
        let table = self.b.func.tables.push(table);
        self.b.terminate(Op::JumpTable(table), &[index], &successors);
    }

    /// Jumps by `value` to the group of items with that key, and lets `finish` go on from there.
    fn dispatch_groups<T: Copy>(
        &mut self,
        value: Value,
        items: &[T],
        key: impl Fn(&T) -> i64,
        default: Block,
        mut finish: impl FnMut(&mut Self, &[T]),
    ) {
        let (mut groups, mut numbers) = (Vec::<Vec<T>>::new(), FxHashMap::default());
        for item in items {
            let number = *numbers.entry(key(item)).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Vec::new);
            groups[number].push(*item);
        }
        let cases: Vec<_> = groups.iter().map(|group| (key(&group[0]), self.b.block())).collect();
        self.dispatch(value, true, &cases, default);
        for (group, (_, block)) in groups.into_iter().zip(cases) {
            self.b.enter(block);
            finish(self, &group);
        }
    }

    /// Chooses among strings of the subject's length whose first `known` bytes are the subject's
    /// too. Many are split by the first byte that differs about as much as any, which keeps sorted
    /// cases together.
    fn string_search(
        &mut self,
        pointer: Value,
        known: usize,
        cases: &[StringCase<'a>],
        default: Block,
    ) {
        let variety =
            |at: usize| cases.iter().map(|case| case.0[at]).collect::<FxHashSet<_>>().len();
        let places = (known..cases[0].0.len()).filter(|_| cases.len() > MAX_LINEAR);
        let varieties: Vec<usize> = places.map(variety).collect();
        let enough = varieties.iter().max().map_or(0, |most| most / 4).max(2);
        if let Some(skipped) = varieties.iter().position(|&variety| variety >= enough) {
            let at = known + skipped;
            let byte = self.load(Type::I8, Address::at(pointer).plus(at as u64));
            let byte = self.resize(byte, Type::I64, false);
            let search = |this: &mut Self, group: &[StringCase<'a>]| {
                this.string_search(pointer, known + usize::from(skipped == 0), group, default);
            };
            return self.dispatch_groups(byte, cases, |case| case.0[at].into(), default, search);
        }
        for &(bytes, target) in cases {
            if known == bytes.len() {
                return self.b.jump(target);
            }
            let next = self.b.block();
            self.require_bytes(pointer, bytes, next);
            self.b.jump(target);
            self.b.enter(next);
        }
        self.b.jump(default);
    }

    pub(crate) fn type_switch(&mut self, subject: ExprId, cases: &[TypeCase], default: Label) {
        let (interface, word) = (self.body[subject].ty, self.scalar(subject));
        let when_nil =
            cases.iter().find(|case| case.ty.is_none()).map_or(default, |case| case.target);
        let (is_nil, when_nil) = (self.compare_with(Cond::Eq, word, 0), self.label(when_nil));
        self.jump_if(is_nil, Likely::Unknown, when_nil);
        let dynamic = self.dynamic_type(interface, word);
        let types = self.cx.program.types;
        let cases: Vec<_> =
            cases.iter().filter_map(|case| Some((case.ty?, self.label(case.target)))).collect();
        for group in cases.chunk_by(|a, b| !types.is_interface(a.0) && !types.is_interface(b.0)) {
            let ((ty, target), next) = (group[0], self.b.block());
            if !types.is_interface(ty) {
                self.concrete_type_search(dynamic, group, next);
            } else if types.implements(interface, ty) {
                self.b.jump(target);
            } else {
                let itab = self.find_itab(dynamic, ty, true);
                let matches = self.compare_with(Cond::Ne, itab, 0);
                self.b.branch(matches, Likely::Unknown, target, next);
            }
            self.b.enter(next);
        }
        self.goto(default);
    }

    /// Many types are split by the bits of their hashes that tell them apart best.
    fn concrete_type_search(&mut self, dynamic: Value, cases: &[(TypeId, Block)], default: Block) {
        let one_by_one = |this: &mut Self, cases: &[(TypeId, Block)]| {
            for &(ty, target) in cases {
                let descriptor = this.descriptor(ty);
                let matches = this.compare(Cond::Eq, dynamic, descriptor);
                this.jump_if(matches, Likely::Unknown, target);
            }
            this.b.jump(default);
        };
        if cases.len() <= MIN_TABLE_RUNS {
            return one_by_one(self, cases);
        }
        let catalog = self.cx.catalog;
        let bits = cases.len().next_power_of_two().ilog2() + 1;
        let bucket =
            |ty: TypeId, shift: u32| i64::from(catalog.type_hash(ty) >> shift & ((1 << bits) - 1));
        let variety = |shift: u32| {
            cases.iter().map(|case| bucket(case.0, shift)).collect::<FxHashSet<_>>().len()
        };
        let shift = (0..=32 - bits).rev().max_by_key(|&shift| variety(shift)).unwrap_or(0);
        let hash = self.load(Type::I32, Address::at(dynamic).plus(HASH_OFFSET));
        let shifted = self.with_constant(Op::ShrU, hash, shift.into());
        let index = self.with_constant(Op::And, shifted, (1 << bits) - 1);
        let index = self.resize(index, Type::I64, false);
        self.dispatch_groups(index, cases, |case| bucket(case.0, shift), default, one_by_one);
    }
}
