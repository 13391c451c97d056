//! Symbol names, type descriptors and static data.
