//! Bytes in JSON: a string when they are UTF-8, and otherwise an array of numbers.

use std::borrow::Cow;
use std::path::PathBuf;

use gix::bstr::BString;
use serde::{Deserializer, Serializer};
use serde_with::{Bytes, DeserializeAs, SerializeAs};

use crate::platform::paths::{as_bytes, as_path};

pub struct Text;

fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    match str::from_utf8(bytes) {
        Ok(text) => serializer.serialize_str(text),
        Err(_) => serializer.serialize_bytes(bytes),
    }
}

impl SerializeAs<PathBuf> for Text {
    fn serialize_as<S: Serializer>(path: &PathBuf, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(&as_bytes(path), serializer)
    }
}

impl SerializeAs<BString> for Text {
    fn serialize_as<S: Serializer>(bytes: &BString, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(bytes, serializer)
    }
}

impl<'de> DeserializeAs<'de, PathBuf> for Text {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Bytes::deserialize_as(deserializer).map(|bytes: Cow<'_, [u8]>| as_path(&bytes).into())
    }
}

impl<'de> DeserializeAs<'de, BString> for Text {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<BString, D::Error> {
        Bytes::deserialize_as(deserializer).map(BString::new)
    }
}
