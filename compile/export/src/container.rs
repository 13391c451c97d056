//! gc's "unified IR" container.
//!
//! It is ten sections of elements. An element is a list of the other elements that it refers to,
//! followed by varints. Go's importers never open the last section, so tuco's own table rides there
//! as one element.

#[derive(Clone, Copy)]
pub(crate) enum Section {
    String = 0,
    Meta = 1,
    File = 2,
    Package = 3,
    // An object has one element, at the same index, in each of `ObjectName`, `Object` and
    // `Dictionary`.
    ObjectName = 4,
    Type = 5,
    Object = 6,
    Dictionary = 8,
}

/// All but the last section.
const SECTIONS: usize = 9;

pub(crate) struct Container {
    version: u32,
    /// The bytes of each section, and where each of its elements ends.
    sections: [(Vec<u8>, Vec<usize>); SECTIONS],
}

impl Container {
    pub fn new(version: u32) -> Self {
        Self { version, sections: Default::default() }
    }

    /// Writes all but the one element of the last section, which will take `last_size` bytes.
    pub fn write(&self, out: &mut Vec<u8>, last_size: usize) {
        let mut put = |word: usize| out.extend_from_slice(&(word as u32).to_le_bytes());
        put(self.version as usize);
        put(0);
        let mut count = 0;
        for added in self.sections.iter().map(|(_, ends)| ends.len()).chain([1]) {
            count += added;
            put(count);
        }
        let mut start = 0;
        for (bytes, ends) in &self.sections {
            ends.iter().for_each(|end| put(start + end));
            start += bytes.len();
        }
        put(start + last_size);
        self.sections.iter().for_each(|(bytes, _)| out.extend_from_slice(bytes));
    }

    pub fn add(&mut self, section: Section, element: Element) -> usize {
        let (bytes, ends) = &mut self.sections[section as usize];
        tuco_obj::varint::push(bytes, element.references.len() as u64);
        for (section, index) in element.references {
            bytes.push(section as u8);
            tuco_obj::varint::push(bytes, index as u64);
        }
        bytes.extend_from_slice(&element.data);
        ends.push(bytes.len());
        ends.len() - 1
    }

    pub fn add_string(&mut self, text: &[u8]) -> usize {
        let (bytes, ends) = &mut self.sections[Section::String as usize];
        bytes.extend_from_slice(text);
        ends.push(bytes.len());
        ends.len() - 1
    }
}

#[derive(Default)]
pub(crate) struct Element {
    references: Vec<(Section, usize)>,
    pub data: Vec<u8>,
}

impl Element {
    pub fn number(&mut self, value: usize) {
        tuco_obj::varint::push(&mut self.data, value as u64);
    }

    pub fn flag(&mut self, value: bool) {
        self.data.push(value.into());
    }

    pub fn refer(&mut self, section: Section, index: usize) {
        self.number(self.references.len());
        self.references.push((section, index));
    }
}
