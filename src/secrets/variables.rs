//! What the name of a variable, field or option says about its value.

use crate::model::text::listed;

/// A word that ends in one of these names a secret, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 9] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "credential",
    "credentials",
    "mnemonic",
];
const SECRET_WORDS: &str = "secrets pass pw pwd authorization pat dsn pepper";
/// These often name something harmless, as in `SORT_KEY` and `AUTH_PAGE`.
const VAGUE_WORDS: &str = "key keys auth cookie signature salt";
/// These make a `key` a secret one.
const KINDS_OF_KEY: &str = "api access private secret signing encryption master license account \
    client subscription admin auth app role";
/// These may follow the word that says what a value is, as in `SECRET_KEY_BASE`.
const VARIANTS: &str = "prod production dev development live test staging local old new previous \
    base value data b hex raw";
/// As a name's last word, these say something about a secret, as in `TOKEN_TTL`.
const DESCRIBING_WORDS: &str = "file path dir folder sock stdin url uri endpoint host domain port \
    name user username email id ids arn uuid address bucket sha commit rev revision release digest checksum \
    fingerprint version type mode model strategy class method provider algorithm alg encoding header \
    field prefix region audience issuer scope scopes ttl timeout expiry expiration expires in at \
    lifetime age seconds ms minutes hours days length size limit count rounds enabled disabled \
    required helper store backend ref";

/// `DB_PASSWORD`, `db-password` and `dbPassword` have the same words.
pub struct Name(Vec<String>);

fn is_secret_word(word: &str) -> bool {
    SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
        || listed(SECRET_WORDS, word)
        // As in `OPENAIKEY`, but not `HOTKEY`.
        || (word.len() > 6 && word.ends_with("key"))
}

impl Name {
    pub fn of(name: &str) -> Self {
        // The shell's own `PWD` is a folder.
        if name == "PWD" {
            return Self(Vec::new());
        }
        let mut words = Vec::<String>::new();
        let mut previous = ' ';
        for c in name.chars() {
            if c.is_alphabetic() {
                match words.last_mut() {
                    Some(word) if previous.is_uppercase() => word.push(c.to_ascii_lowercase()),
                    Some(word) if previous.is_lowercase() && c.is_lowercase() => word.push(c),
                    _ => words.push(c.to_ascii_lowercase().into()),
                }
            }
            previous = c;
        }
        Self(words)
    }

    /// Whether it has a word of this list.
    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| listed(list, word))
    }

    pub fn has_only(&self, list: &str) -> bool {
        self.0.iter().all(|word| listed(list, word))
    }

    pub fn has_part(&self, parts: &str) -> bool {
        let has = |part| self.0.iter().any(|word| word.contains(part));
        parts.split(' ').any(has)
    }

    pub fn ends_in(&self, list: &str) -> bool {
        self.0.last().is_some_and(|last| listed(list, last))
    }

    pub fn is_secret_like(&self) -> bool {
        let is_secret = |word: &String| is_secret_word(word) || listed(VAGUE_WORDS, word);
        self.0.iter().any(is_secret) && !self.rules_out_secret()
    }

    /// Whether it leaves no doubt, as `DB_PASSWORD` and `API_KEY` do.
    pub fn is_conclusive(&self) -> bool {
        let mut words = self.0.iter().rev().skip_while(|it| listed(VARIANTS, it));
        let is_conclusive = match words.next().map(String::as_str) {
            Some("key" | "keys") => words.next().is_some_and(|it| listed(KINDS_OF_KEY, it)),
            last => last.is_some_and(is_secret_word),
        };
        is_conclusive && !self.rules_out_secret()
    }

    /// Whether it says that the value is no secret, or only something about one.
    pub fn rules_out_secret(&self) -> bool {
        self.ends_in(DESCRIBING_WORDS)
            || self.has("max min num")
            || self.has("public publishable") && !self.has("secret private")
    }

    /// Whether the value is made to be sent to every browser.
    pub fn is_for_browsers(&self) -> bool {
        let has_prefix = matches!(&self.0[..], [first, ..] if listed("vite react gatsby", first));
        (has_prefix && !self.is_conclusive() || self.has("public publishable anon sentry firebase"))
            && !self.has("secret private token")
    }
}

pub fn is_secret_name(name: &str) -> bool {
    Name::of(name).is_secret_like()
}
