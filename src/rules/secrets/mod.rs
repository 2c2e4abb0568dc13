//! Files whose content must not reach the model.

mod names;

pub use names::Secrets;
