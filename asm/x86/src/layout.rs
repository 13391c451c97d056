//! Sizes the jumps and the padding, and splices them into the rest of the code.
//!
//! Everything else is encoded once, into a stream with gaps. Each pass here visits only the gaps. Forward jumps start
//! short and grow when they must; backward jumps and padding are worked out afresh in each pass.

use crate::Label;
use crate::encode::Code;
use crate::form::Form;

/// After this many passes every jump that can be is made long, so that a chain of jumps, each of which pushes the
/// next out of reach, cannot take quadratic time. Real code settles in two to four.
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

pub(crate) enum Filler {
    Jump { form: &'static Form, target: Label, is_long: bool },
    Padding { alignment: u32, most: u32 },
}

struct Gap {
    offset: u32,
    /// Its instruction's place in the function, for errors.
    inst: u32,
    filler: Filler,
}

#[derive(Default)]
pub(crate) struct Layout {
    gaps: Vec<Gap>,
    labels: Vec<Option<Point>>,
    /// For each gap, the total size of those before it; then the size of them all.
    growth: Vec<u32>,
    pub passes: u32,
}

/// The opcode of the jump with a 32-bit displacement, if there is one.
fn long_opcode(form: &Form) -> Option<([u8; 2], usize)> {
    match form.opcode {
        0x70..=0x7f => Some(([0x0f, form.opcode + 0x10], 2)),
        0xeb => Some(([0xe9, 0], 1)),
        _ if form.second_opcode != 0 => Some(([form.opcode, form.second_opcode], 2)),
        _ => None,
    }
}

fn jump_size(form: &Form, is_long: bool) -> u32 {
    match long_opcode(form) {
        Some((_, length)) if is_long || form.second_opcode != 0 => length as u32 + 4,
        _ => 2 + u32::from(form.prefix != 0),
    }
}

impl Layout {
    pub fn reset(&mut self, label_count: u32) {
        self.gaps.clear();
        self.labels.clear();
        self.labels.resize(label_count as usize, None);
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

    pub fn add_gap(&mut self, code: &Code, inst: usize, filler: Filler) {
        self.gaps.push(Gap { offset: code.bytes.len() as u32, inst: inst as u32, filler });
    }

    /// The first jump to a label that was never bound.
    pub fn first_lost_jump(&self) -> Option<usize> {
        let is_lost = |gap: &&Gap| matches!(gap.filler, Filler::Jump { target, .. } if self.label(target).is_none());
        self.gaps.iter().find(is_lost).map(|gap| gap.inst as usize)
    }

    fn label(&self, label: Label) -> Option<Point> {
        *self.labels.get(label.0 as usize)?
    }

    /// Valid after [`relax`](Self::relax).
    #[inline]
    pub fn pc(&self, point: Point) -> u32 {
        point.offset + self.growth[point.gaps as usize]
    }

    pub fn label_pc(&self, label: Label) -> Option<u32> {
        self.label(label).map(|point| self.pc(point))
    }

    pub fn relax(&mut self) {
        self.growth.clear();
        self.growth.resize(self.gaps.len() + 1, 0);
        for pass in 1.. {
            self.passes = pass;
            self.measure();
            if !self.widen_forward_jumps(if pass < MAX_PASSES { i8::MAX.into() } else { -1 }) {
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
                Filler::Jump { form, target, is_long } => {
                    if let Some(point) = self.labels[target.0 as usize].filter(|point| point.gaps as usize <= index) {
                        *is_long =
                            pc + jump_size(form, false) - (point.offset + self.growth[point.gaps as usize]) > 128;
                    }
                    jump_size(form, *is_long)
                }
            };
            self.growth[index + 1] = self.growth[index] + size;
        }
    }

    /// Returns whether any short jump had to go further than `reach`.
    fn widen_forward_jumps(&mut self, reach: i64) -> bool {
        let mut widened = false;
        for (index, gap) in self.gaps.iter_mut().enumerate() {
            if let Filler::Jump { target, is_long: is_long @ false, .. } = &mut gap.filler
                && let Some(point) = self.labels[target.0 as usize].filter(|point| point.gaps as usize > index)
            {
                let distance = point.offset + self.growth[point.gaps as usize] - (gap.offset + self.growth[index + 1]);
                *is_long = i64::from(distance) > reach;
                widened |= *is_long;
            }
        }
        widened
    }

    /// Returns the finished code, or the place of a jump that has no long form and cannot reach its label.
    pub fn splice(&self, code: &Code) -> Result<Code, usize> {
        let mut bytes = Vec::with_capacity(code.bytes.len() + self.growth[self.gaps.len()] as usize);
        let mut copied = 0;
        for (gap, growth) in self.gaps.iter().zip(self.growth.windows(2)) {
            bytes.extend_from_slice(&code.bytes[copied..gap.offset as usize]);
            copied = gap.offset as usize;
            let size = growth[1] - growth[0];
            let Filler::Jump { form, target, .. } = gap.filler else {
                pad(&mut bytes, size as usize);
                continue;
            };
            let end = gap.offset + growth[1];
            let distance = self.label_pc(target).ok_or(gap.inst as usize)?.wrapping_sub(end) as i32;
            if let Some((opcode, length)) = long_opcode(form).filter(|_| size > 4) {
                bytes.extend_from_slice(&opcode[..length]);
                bytes.extend(distance.to_le_bytes());
            } else {
                bytes.extend((form.prefix != 0).then_some(form.prefix));
                bytes.extend([form.opcode, i8::try_from(distance).map_err(|_| gap.inst as usize)? as u8]);
            }
        }
        bytes.extend_from_slice(&code.bytes[copied..]);

        let mut relocs = code.relocs.clone();
        let mut passed = 0;
        for reloc in &mut relocs {
            passed += self.gaps[passed..].iter().take_while(|gap| gap.offset <= reloc.offset).count();
            reloc.offset += self.growth[passed];
        }
        Ok(Code { bytes, relocs })
    }
}

/// Appends `size` bytes of the no-ops that Intel recommends, longest first.
fn pad(bytes: &mut Vec<u8>, mut size: usize) {
    while size > 0 {
        let length = size.min(9);
        // Each of these lengths is the one below it with an operand-size prefix.
        let is_prefixed = matches!(length, 2 | 6 | 9);
        bytes.extend(is_prefixed.then_some(0x66));
        let end = bytes.len() + length - usize::from(is_prefixed);
        match length {
            1 | 2 => bytes.push(0x90),
            _ => bytes.extend([0x0f, 0x1f, [0x00, 0x40, 0x44, 0x44, 0x80, 0x84, 0x84][length - 3]]),
        }
        bytes.resize(end, 0);
        size -= length;
    }
}
