//! Which files and values are secret, and keeping them out of what is stored or shown.

pub mod content;
pub mod env_file;
pub mod inventory;
pub mod listing;
mod logins;
pub mod mask;
mod names;
mod randomness;
mod settings;
mod templates;
mod tokens;
pub mod values;
pub mod variables;

pub use mask::redact;
pub use names::{Kind, Secret, Secrets, has_env_format, is_template, templates_of};
