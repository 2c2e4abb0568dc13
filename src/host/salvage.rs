//! Reading the start of a broken or huge payload, which tells its host, event and shape.

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// The JSON up to its first error. The value that the error is in becomes `filler`.
pub fn leading_part(json: &[u8], filler: &Value) -> Value {
    let mut value = Value::Null;
    let slot = Slot {
        value: &mut value,
        filler,
    };
    // It ends in the error that is already being reported.
    let _ = slot.deserialize(&mut serde_json::Deserializer::from_slice(json));
    value
}

/// A value that is filled in place, so that an error loses nothing that was read.
struct Slot<'a> {
    value: &'a mut Value,
    filler: &'a Value,
}

impl Slot<'_> {
    fn set<E>(self, value: impl Into<Value>) -> Result<(), E> {
        *self.value = value.into();
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Slot<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.value.clone_from(self.filler);
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Slot<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.set(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.set(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.set(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.set(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.set(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.set(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let mut items = Vec::new();
        let outcome = loop {
            let mut item = Value::Null;
            let read = source.next_element_seed(Slot {
                value: &mut item,
                filler: self.filler,
            });
            match read {
                Ok(Some(())) => items.push(item),
                Ok(None) => break Ok(()),
                Err(error) => {
                    if !item.is_null() {
                        items.push(item);
                    }
                    break Err(error);
                }
            }
        };
        *self.value = items.into();
        outcome
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        *self.value = Map::new().into();
        while let Some(key) = source.next_key::<String>()? {
            source.next_value_seed(Slot {
                value: &mut self.value[key],
                filler: self.filler,
            })?;
        }
        Ok(())
    }
}
