//! The machine-independent SSA form.
