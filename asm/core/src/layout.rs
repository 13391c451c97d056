//! Sizes the jumps and the padding, and splices them into the rest of the code.
//!
//! Everything else is encoded once, into a stream with gaps. Each pass here visits only the gaps.
//! Forward jumps start short and grow when they must; backward jumps and padding are worked out
//! afresh in each pass.

use crate::{Code, Jump, Label, Machine};

/// After this many passes every jump that can be is made long, so that a chain of jumps, each of
/// which pushes the next out of reach, cannot take quadratic time. Real code settles in two to
/// four.
const MAX_PASSES: u32 = 24;

/// A position in the stream.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Point {
    /// Bytes before it, leaving out the gaps.
    offset: u32,
    /// Gaps before it.
    gaps: u32,
}

impl Point {
    pub fn is_within_a_byte_of(self, later: Point) -> bool {
        self.gaps == later.gaps && later.offset - self.offset <= 1
    }
}

pub(crate) enum Filler<M: Machine> {
    Jump { jump: M::Jump, target: Label, is_long: bool },
    Padding { alignment: u32, most: u32 },
}

struct Gap<M: Machine> {
    offset: u32,
    /// Its instruction's place in the function, for errors.
    inst: u32,
    filler: Filler<M>,
}

#[derive(Default)]
pub(crate) struct Layout<M: Machine> {
    gaps: Vec<Gap<M>>,
    labels: Vec<Option<Point>>,
    /// For each gap, the total size of those before it; then the size of them all.
    growth: Vec<u32>,
    pub passes: u32,
}

impl<M: Machine> Layout<M> {
    pub fn reset(&mut self, label_count: u32) {
        self.gaps.clear();
        self.labels.clear();
        self.labels.resize(label_count as usize, None);
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    /// The end of what has been emitted so far.
    #[inline]
    pub fn here(&self, code: &Code) -> Point {
        Point { offset: code.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    pub fn label_point(&self, label: Label) -> Option<Point> {
        *self.labels.get(label.0 as usize)?
    }

    /// Returns false if the label is out of range or already bound.
    pub fn bind(&mut self, label: Label, point: Point) -> bool {
        self.labels.get_mut(label.0 as usize).is_some_and(|bound| bound.replace(point).is_none())
    }

    pub fn add_gap(&mut self, code: &Code, inst: usize, filler: Filler<M>) {
        self.gaps.push(Gap { offset: code.bytes.len() as u32, inst: inst as u32, filler });
    }

    /// The first jump to a label that was never bound.
    pub fn first_lost_jump(&self) -> Option<usize> {
        let is_lost = |gap: &&Gap<M>| matches!(gap.filler, Filler::Jump { target, .. } if self.label_point(target).is_none());
        self.gaps.iter().find(is_lost).map(|gap| gap.inst as usize)
    }

    /// Valid after [`relax`](Self::relax).
    #[inline]
    pub fn pc(&self, point: Point) -> u32 {
        point.offset + self.growth[point.gaps as usize]
    }

    pub fn label_pc(&self, label: Label) -> Option<u32> {
        self.label_point(label).map(|point| self.pc(point))
    }

    pub fn relax(&mut self) {
        self.growth.clear();
        self.growth.resize(self.gaps.len() + 1, 0);
        for pass in 1.. {
            self.passes = pass;
            self.measure();
            let has_widened = self.widen_forward_jumps(pass);
            if !has_widened {
                break;
            }
        }
    }

    fn measure(&mut self) {
        for (index, gap) in self.gaps.iter_mut().enumerate() {
            let pc = gap.offset + self.growth[index];
            let size = match &mut gap.filler {
                Filler::Padding { alignment, most } => {
                    Some(pc.wrapping_neg() % *alignment).filter(|size| size <= most).unwrap_or(0)
                }
                Filler::Jump { jump, target, is_long } => {
                    let behind =
                        self.labels[target.0 as usize].filter(|point| point.gaps as usize <= index);
                    if let Some(point) = behind {
                        let target_pc = point.offset + self.growth[point.gaps as usize];
                        let end = pc + jump.size(false);
                        *is_long = !jump.reaches(i64::from(target_pc) - i64::from(end));
                    }
                    jump.size(*is_long)
                }
            };
            self.growth[index + 1] = self.growth[index] + size;
        }
    }

    /// Returns whether any short jump had to become long.
    fn widen_forward_jumps(&mut self, pass: u32) -> bool {
        let mut widened = false;
        for (index, gap) in self.gaps.iter_mut().enumerate() {
            if let Filler::Jump { jump, target, is_long: is_long @ false } = &mut gap.filler
                && let Some(point) =
                    self.labels[target.0 as usize].filter(|point| point.gaps as usize > index)
            {
                let target_pc = point.offset + self.growth[point.gaps as usize];
                let end = gap.offset + self.growth[index + 1];
                *is_long = pass >= MAX_PASSES || !jump.reaches((target_pc - end).into());
                widened |= *is_long;
            }
        }
        widened
    }

    /// Returns the finished code, or the place of a jump that cannot reach its label, and why.
    pub fn splice(&self, code: &Code) -> Result<Code, (usize, &'static str)> {
        let mut bytes =
            Vec::with_capacity(code.bytes.len() + self.growth[self.gaps.len()] as usize);
        let mut copied = 0;
        for (gap, growth) in self.gaps.iter().zip(self.growth.windows(2)) {
            bytes.extend_from_slice(&code.bytes[copied..gap.offset as usize]);
            copied = gap.offset as usize;
            match gap.filler {
                Filler::Padding { .. } => M::pad(&mut bytes, (growth[1] - growth[0]) as usize),
                Filler::Jump { jump, target, is_long } => {
                    let target_pc = self.label_pc(target).expect("lost jumps were refused");
                    let distance = target_pc.wrapping_sub(gap.offset + growth[1]) as i32;
                    jump.write(is_long, distance, &mut bytes)
                        .map_err(|reason| (gap.inst as usize, reason))?;
                }
            }
        }
        bytes.extend_from_slice(&code.bytes[copied..]);

        let mut relocs = code.relocs.clone();
        let mut passed = 0;
        for reloc in &mut relocs {
            passed +=
                self.gaps[passed..].iter().take_while(|gap| gap.offset <= reloc.offset).count();
            reloc.offset += self.growth[passed];
        }
        Ok(Code { bytes, relocs })
    }
}
