//! The expression of a `find`, in a logic where a test can be true, false or either.

use gix::glob::wildmatch::Mode;

use crate::programs::is_in;
use crate::shell::Word;

/// Deeper brackets are not followed: the rest of the expression then selects anything.
const MAX_NESTING: usize = 32;

pub enum Test<'a> {
    Name(&'a str, Mode),
    Path(&'a str, Mode),
    Type(&'a str),
    Empty,
}

enum Node<'a> {
    Any(Vec<Node<'a>>),
    All(Vec<Node<'a>>),
    Not(Box<Node<'a>>),
    Test(Test<'a>),
    True,
    Either,
    Prune,
    /// Prints the file, deletes it or runs something on it.
    Select,
}

pub struct Expression<'a> {
    root: Node<'a>,
    rest: &'a [Word],
    has_action: bool,
    pub deletes: bool,
    is_depth_first: bool,
    pub follows_links: bool,
    pub min_depth: usize,
    pub max_depth: usize,
    pub patterns: Vec<&'a str>,
}

#[derive(Default)]
pub struct Outcome {
    /// The file may be selected.
    pub selected: bool,
    /// find is certain not to look inside it.
    pub pruned: bool,
}

impl<'a> Expression<'a> {
    pub fn parse(args: &'a [Word]) -> Self {
        let mut expression = Self {
            root: Node::True,
            rest: args,
            has_action: false,
            deletes: false,
            is_depth_first: false,
            follows_links: false,
            min_depth: 0,
            max_depth: usize::MAX,
            patterns: Vec::new(),
        };
        let root = expression.any(0);
        let unread = expression.rest;
        expression.deletes |= unread.iter().any(|word| word.text == "-delete");
        expression.root = match (unread, expression.has_action) {
            ([], true) => root,
            ([], false) => Node::All(vec![root, Node::Select]),
            _ => Node::Select,
        };
        expression
    }

    pub fn evaluate(&self, passes: &dyn Fn(&Test) -> Option<bool>) -> Outcome {
        let mut outcome = Outcome::default();
        self.root.evaluate(passes, true, &mut outcome);
        // Working depth first, as `-delete` does too, turns `-prune` off.
        outcome.pruned &= !self.deletes && !self.is_depth_first;
        outcome
    }

    fn next(&mut self) -> Option<&'a Word> {
        self.rest.split_off_first()
    }

    fn is_at(&self, texts: &[&str]) -> bool {
        let next = self.rest.first();
        next.is_some_and(|word| texts.contains(&word.text.as_str()))
    }

    fn skip(&mut self, texts: &[&str]) -> bool {
        self.is_at(texts) && self.next().is_some()
    }

    fn any(&mut self, depth: usize) -> Node<'a> {
        let mut choices = vec![self.all(depth)];
        while self.skip(&["-o", "-or"]) {
            choices.push(self.all(depth));
        }
        Node::Any(choices)
    }

    fn all(&mut self, depth: usize) -> Node<'a> {
        let mut terms = Vec::new();
        while depth < MAX_NESTING && !self.rest.is_empty() && !self.is_at(&["-o", "-or", ")", ","])
        {
            let mut negated = false;
            while self.skip(&["!", "-not"]) {
                negated = !negated;
            }
            let term = self.term(depth);
            terms.push(if negated {
                Node::Not(term.into())
            } else {
                term
            });
        }
        Node::All(terms)
    }

    fn term(&mut self, depth: usize) -> Node<'a> {
        let name = self.next().map_or("", |word| &word.text);
        match name {
            "(" => {
                let inner = self.any(depth + 1);
                self.skip(&[")"]);
                inner
            }
            "-delete" | "-print" | "-print0" | "-ls" | "-printf" | "-exec" | "-execdir" | "-ok"
            | "-okdir" => self.action(name),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-type" | "-mindepth"
            | "-maxdepth" => match self.next().filter(|value| value.is_known()) {
                Some(value) => self.with_value(name, &value.text),
                None => Node::Either,
            },
            "-follow" => {
                self.follows_links = true;
                Node::True
            }
            "-depth" | "-d" => {
                self.is_depth_first = true;
                Node::True
            }
            "-prune" => Node::Prune,
            "-empty" => Node::Test(Test::Empty),
            _ if is_in("-a -and -true -xdev -mount -noleaf", name) => Node::True,
            _ => {
                if takes_value(name) {
                    self.next();
                }
                Node::Either
            }
        }
    }

    fn action(&mut self, name: &str) -> Node<'a> {
        self.has_action = true;
        self.deletes |= name == "-delete";
        if name == "-printf" {
            self.next();
        } else if name.starts_with("-exec") || name.starts_with("-ok") {
            while !self.skip(&[";", "+"]) && self.next().is_some() {}
            return Node::All(vec![Node::Select, Node::Either]);
        }
        Node::Select
    }

    fn with_value(&mut self, name: &str, value: &'a str) -> Node<'a> {
        let mode = if name.starts_with("-i") {
            Mode::IGNORE_CASE
        } else {
            Mode::empty()
        };
        match name {
            "-mindepth" => self.min_depth = value.parse().unwrap_or(0),
            "-maxdepth" => self.max_depth = value.parse().unwrap_or(usize::MAX),
            "-type" => return Node::Test(Test::Type(value)),
            _ => {
                self.patterns.push(value);
                return Node::Test(match name {
                    "-name" | "-iname" => Test::Name(value, mode),
                    _ => Test::Path(value, mode),
                });
            }
        }
        Node::True
    }
}

fn takes_value(name: &str) -> bool {
    const TESTS: &str = "-atime -ctime -mtime -amin -cmin -mmin -anewer -cnewer -size -perm -user \
        -group -uid -gid -regex -iregex -regextype -lname -ilname -iwholename -inum -links \
        -samefile -xtype -fstype -used";
    name.starts_with("-newer") || is_in(TESTS, name)
}

impl Node<'_> {
    /// `certain` says that find is sure to get this far.
    fn evaluate(
        &self,
        passes: &dyn Fn(&Test) -> Option<bool>,
        certain: bool,
        outcome: &mut Outcome,
    ) -> Option<bool> {
        match self {
            Self::Any(nodes) | Self::All(nodes) => {
                let decisive = matches!(self, Self::Any(_));
                let mut sure = true;
                for node in nodes {
                    match node.evaluate(passes, certain && sure, outcome) {
                        Some(value) if value == decisive => return Some(decisive),
                        value => sure &= value.is_some(),
                    }
                }
                sure.then_some(!decisive)
            }
            Self::Not(node) => node.evaluate(passes, certain, outcome).map(|value| !value),
            Self::Test(test) => passes(test),
            Self::True => Some(true),
            Self::Either => None,
            Self::Prune => {
                outcome.pruned |= certain;
                Some(true)
            }
            Self::Select => {
                outcome.selected = true;
                Some(true)
            }
        }
    }
}
