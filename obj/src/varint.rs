//! Unsigned numbers in groups of 7 bits, lowest first, as all of Go's formats write them.

const MORE: u8 = 0x80;

#[inline]
pub fn push(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= MORE.into() {
        bytes.push(value as u8 | MORE);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// Reads one from the front of `bytes`, unless they end first or it is too long.
#[inline]
pub fn take(bytes: &mut &[u8]) -> Option<u64> {
    if let [byte @ ..MORE, rest @ ..] = *bytes {
        *bytes = rest;
        return Some((*byte).into());
    }

    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let &byte = bytes.split_off_first()?;
        value |= u64::from(byte & !MORE) << shift;
        if byte < MORE {
            return Some(value);
        }
    }
    None
}
