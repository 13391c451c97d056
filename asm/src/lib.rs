//! Assembles Plan 9 text into objects.
