//! Removes credentials from command text before it is stored.

pub fn redact(_text: &str) -> String {
    todo!()
}
