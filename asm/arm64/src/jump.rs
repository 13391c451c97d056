//! The instructions that hold a distance to a label.

/// The word but for the distance. A conditional one that cannot reach becomes its opposite, which
/// skips an unconditional one.
#[derive(Clone, Copy)]
pub struct Jump(pub(crate) u32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Always,
    OnFlags,
    OnZero,
    OnBit,
    /// A load of a constant.
    Load,
    Address,
    Page,
}

const JMP: u32 = 0x1400_0000;
const PAGE_BITS: u32 = 12;

impl Jump {
    fn kind(self) -> Kind {
        match self.0 >> 24 {
            0x14 | 0x94 => Kind::Always,
            0x54 => Kind::OnFlags,
            0x36 | 0x37 | 0xb6 | 0xb7 => Kind::OnBit,
            0x18 | 0x58 => Kind::Load,
            0x10 => Kind::Address,
            0x90 => Kind::Page,
            _ => Kind::OnZero,
        }
    }

    /// The bit that turns its condition around, if it has one.
    fn sense(self) -> Option<u32> {
        match self.kind() {
            Kind::OnFlags => Some(1),
            Kind::OnZero | Kind::OnBit => Some(1 << 24),
            _ => None,
        }
    }

    /// `distance` counts from its own start. For a page, it is in pages.
    fn with_distance(self, distance: i64) -> Option<u32> {
        let field = |value: i64, bits: u32| {
            matches!(value >> (bits - 1), -1 | 0).then_some(value as u32 & ((1 << bits) - 1))
        };
        let fields = match self.kind() {
            Kind::Always => field(distance / 4, 26)?,
            Kind::OnFlags | Kind::OnZero | Kind::Load => field(distance / 4, 19)? << 5,
            Kind::OnBit => field(distance / 4, 14)? << 5,
            Kind::Address | Kind::Page => {
                field(distance >> 2, 19)? << 5 | (distance as u32 & 3) << 29
            }
        };
        Some(self.0 | fields)
    }
}

impl tuco_asm_core::Jump for Jump {
    #[inline]
    fn size(self, is_long: bool) -> u32 {
        if is_long && self.sense().is_some() { 8 } else { 4 }
    }

    #[inline]
    fn reaches(self, distance: i64) -> bool {
        self.with_distance(distance + 4).is_some()
    }

    fn write(self, is_long: bool, distance: i32, bytes: &mut Vec<u8>) -> Result<(), &'static str> {
        let mut put = |jump: Jump, distance| {
            let word = jump.with_distance(distance).ok_or("label out of reach")?;
            bytes.extend(word.to_le_bytes());
            Ok(())
        };

        // From the start of the last word.
        let distance = i64::from(distance) + 4;
        match self.sense().filter(|_| is_long) {
            Some(sense) => put(Jump(self.0 ^ sense), 8).and_then(|()| put(Jump(JMP), distance)),
            None if self.kind() != Kind::Page => put(self, distance),
            // As in Go, pages count from the start of the function.
            None => {
                let pc = bytes.len() as i64;
                let pages = ((pc + distance) >> PAGE_BITS) - (pc >> PAGE_BITS);
                bytes.extend(self.with_distance(pages).ok_or("label out of reach")?.to_le_bytes());
                Ok(())
            }
        }
    }
}
