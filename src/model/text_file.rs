//! Files that people write: UTF-8, or UTF-16 after a byte order mark, as PowerShell saves them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub const BOM: char = '\u{feff}';

/// The first of 256 private-use characters, one for each byte.
const FIRST_STAND_IN: u32 = 0x10_FE00;

/// Without the byte order mark. What is not valid, such as a comment in Latin-1, becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

pub fn read(path: impl AsRef<Path>) -> io::Result<String> {
    Ok(decode(&std::fs::read(path)?).into_owned())
}

/// How a file stores its text, so that an edit can leave every other byte as it was.
pub struct Storage {
    encoding: &'static Encoding,
    has_bom: bool,
    /// The bytes that were not valid, by the character that holds their place in the text.
    stand_ins: HashMap<char, u8>,
}

/// As [`decode`], but nothing is lost: [`Storage::encode`] turns the text back into these bytes.
pub fn decode_to_edit(bytes: &[u8]) -> (String, Storage) {
    let (mut decoder, mut position) = (UTF_8.new_decoder(), 0);
    let (mut text, mut stand_ins) = (String::new(), HashMap::new());
    loop {
        text.reserve(4096);
        let (result, read) =
            decoder.decode_to_string_without_replacement(&bytes[position..], &mut text, true);
        position += read;
        match result {
            DecoderResult::InputEmpty => break,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(length, read_beyond) => {
                let end = position - usize::from(read_beyond);
                for byte in &bytes[end - usize::from(length)..end] {
                    let stand_in = char::from_u32(FIRST_STAND_IN + u32::from(*byte));
                    let stand_in = stand_in.expect("it is below char::MAX");
                    stand_ins.insert(stand_in, *byte);
                    text.push(stand_in);
                }
            }
        }
    }
    let storage = Storage {
        encoding: decoder.encoding(),
        has_bom: Encoding::for_bom(bytes).is_some(),
        stand_ins,
    };
    (text, storage)
}

/// That of a new file.
impl Default for Storage {
    fn default() -> Self {
        decode_to_edit(b"").1
    }
}

impl Storage {
    pub fn has_bom(&self) -> bool {
        self.has_bom
    }

    pub fn is_utf8(&self) -> bool {
        self.encoding == UTF_8
    }

    /// Nothing reads UTF-16 without its mark, so that becomes UTF-8.
    pub fn remove_bom(&mut self) {
        self.encoding = UTF_8;
        self.has_bom = false;
    }

    /// Whether this part of the text was valid in the file.
    pub fn is_valid(&self, text: &str) -> bool {
        !text.contains(|c| self.stand_ins.contains_key(&c))
    }

    /// encoding_rs writes no UTF-16.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(text.len());
        for c in self.has_bom.then_some(BOM).into_iter().chain(text.chars()) {
            let mut units = [0; 2];
            let units = c.encode_utf16(&mut units).iter();
            if let Some(byte) = self.stand_ins.get(&c) {
                bytes.push(*byte);
            } else if self.encoding == UTF_16LE {
                bytes.extend(units.flat_map(|unit| unit.to_le_bytes()));
            } else if self.encoding == UTF_16BE {
                bytes.extend(units.flat_map(|unit| unit.to_be_bytes()));
            } else {
                bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::decode_to_edit;

    #[test]
    fn any_bytes_come_back_as_they_were() {
        let marks: [&[u8]; 4] = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
        let pieces = b"a\n\0\xc3\xa9\xe9\xef\xbb\xbf\xff\xfe\xf0\x9f\xd8\xdc";
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..20_000 {
            let mut bytes = random.choice(marks).unwrap().to_vec();
            let length = if round < 20 { 20_000 } else { round % 9 };
            bytes.extend((0..length).map(|_| random.choice(pieces).unwrap()));
            let (text, storage) = decode_to_edit(&bytes);
            assert_eq!(storage.encode(&text), bytes);
        }
    }
}
