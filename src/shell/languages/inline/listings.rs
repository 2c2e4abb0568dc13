//! Globs and walks of a tree. One value stands for each of their items, and for the list itself.
//!
//! The item of a walk is what a `find` would select. A filter that is not understood is left out, so
//! that it can be too wide but not too narrow.

use std::path::Path;
use std::rc::Rc;

use super::Language::{JavaScript, Perl, Python};
use super::calls::{Reader, operand};
use super::tokens::Token::{self, Group, Mark, Name, Text};
use super::values::{MAX_EXPRESSION, keyword, positional};
use crate::model::word::{Find, UNKNOWN, Word, is_hole, is_known};
use crate::programs::listed;
use crate::shell::eval::words::holes::Hole;

/// The methods that give some or all of a list's own items.
const KEEP_ITEMS: &str = "each reverse_each forEach filter select reject sort reverse";
const BELOW: [&str; 2] = ["-mindepth", "1"];

impl Reader<'_> {
    /// For what follows the `in` or `of` of a loop.
    pub fn loop_item(&mut self, after: &[Token]) -> Option<String> {
        self.listing(loop_subject(after))
    }

    pub fn listing(&mut self, tokens: &[Token]) -> Option<String> {
        let (before, function, args) = match tokens {
            _ if tokens.len() > MAX_EXPRESSION => return None,
            [Name(name)] => return self.item_in(name),
            [Name("await") | Mark('*'), rest @ ..] => return self.listing(rest),
            [Name("Dir"), Group('[', args)] => (&[][..], "glob", &args[..]),
            [before @ .., Name(name), Group('(' | '{', args)] => (before, *name, &args[..]),
            [before @ .., Name(name)] => (before, *name, &[][..]),
            _ => return None,
        };
        let receiver = match before {
            [] => before,
            [receiver @ .., Mark('.')] => receiver,
            _ => return None,
        };
        let first = positional(args).next();
        match (receiver, function) {
            ([], "list" | "sorted" | "reversed") => self.listing(first?),
            (_, "glob" | "iglob" | "rglob" | "globSync") => self.glob(receiver, function, args),
            (_, "readdir" | "readdirSync") => {
                keyword(args, "recursive").filter(|value| *value != [Name("false")])?;
                let root = self.value(first?);
                Some(self.found(&[root], &BELOW))
            }
            ([Name("Find")], "find") => {
                let roots = self.roots(positional(args));
                Some(self.found(&roots, &[]))
            }
            _ if listed(KEEP_ITEMS, function) => self.listing(receiver),
            _ => None,
        }
    }

    fn glob(&mut self, receiver: &[Token], function: &str, args: &[Token]) -> Option<String> {
        let mut pattern = self.value(positional(args).next()?);
        if function == "rglob" {
            pattern.insert_str(0, "**/");
        }
        let is_module = matches!(receiver, [] | [Name("glob" | "Dir" | "Pathname")]);
        let mut bases = ["root_dir", "base", "cwd"].into_iter();
        let folder = if is_module || self.language == JavaScript {
            bases.find_map(|name| keyword(args, name))
        } else {
            Some(receiver)
        };
        if let Some(folder) = folder {
            pattern = format!("{}/{pattern}", self.value(folder));
        }
        let (start, wild) = pattern.split_at(pattern.find(['*', '?', '[', '{'])?);
        if wild.contains("..") {
            return Some(UNKNOWN.into());
        }
        if !wild.contains("**") {
            let item = format!("{start}{}", self.walker.holes.written(wild));
            self.globs.insert(item.clone(), pattern);
            return Some(item);
        }
        let root = start.rfind('/').map_or("./", |slash| &start[..=slash]);
        let name = pattern.rsplit('/').next().filter(|name| is_plain(name));
        let tests = [BELOW[0], BELOW[1], "-name", name.unwrap_or("*")];
        Some(self.found(&[root.to_owned()], &tests))
    }

    /// Binds the three variables of `for root, dirs, files in os.walk(...)`.
    pub fn bind_walk(&mut self, before: &[Token], after: &[Token]) -> Option<()> {
        let names = match before {
            [.., Name("for"), Group('(', names)] => &names[..],
            _ => before.get(before.len().checked_sub(5)?..)?,
        };
        let [Name(folder), Mark(','), Name(dirs), Mark(','), Name(files)] = names else {
            return None;
        };
        let root = match loop_subject(after) {
            [Name("os"), Mark('.'), Name("walk"), Group('(', args)]
            | [Name("walk"), Group('(', args)] => {
                keyword(args, "top").or(positional(args).next())?
            }
            [path @ .., Mark('.'), Name("walk"), Group('(', _)] => path,
            _ => return None,
        };
        let roots = [self.value(root)];
        let tests: [&[&str]; 3] = [&[], &BELOW, &["!", "-type", "d"]];
        for (name, tests) in [folder, dirs, files].into_iter().zip(tests) {
            let item = self.found(&roots, tests);
            self.set(name, vec![item]);
        }
        Some(())
    }

    /// Binds the parameter of a Ruby block or a JavaScript callback that `before` hands each item.
    pub fn bind_parameter(&mut self, before: &[Token], block: &[Token]) {
        let name = match block {
            [Name("async"), rest @ ..] => return self.bind_parameter(before, rest),
            [Mark('|'), Name(name), ..] | [Name(name), Mark('='), Mark('>'), ..] => name,
            [Group('(', names), Mark('='), Mark('>'), ..]
            | [Name("function"), Group('(', names), ..]
                if let [Name(name), ..] = &names[..] =>
            {
                name
            }
            _ => return,
        };
        let subject = match operand(before) {
            [list @ .., Mark('.'), Name("map")] | list => list,
        };
        match self.listing(subject) {
            Some(item) => self.set(name, vec![item]),
            None if let [list @ Group('[', _), Mark('.'), Name("each" | "forEach")] = subject => {
                let items = self.list(std::slice::from_ref(list));
                self.set(name, items);
            }
            None if self.item_in(name).is_some() => self.set(name, vec![UNKNOWN.into()]),
            None => {}
        }
    }

    /// Perl's `File::Find` puts each item in `$_`, for a function that may be defined earlier.
    pub fn bind_file_find(&mut self, tokens: &[Token]) {
        if self.language != Perl {
            return;
        }
        let mut roots = Vec::new();
        for pair in tokens.windows(2) {
            if let [Name("find" | "finddepth"), Group('(', args)] = pair {
                roots.extend(self.roots(args.split(|token| *token == Mark(',')).skip(1)));
            }
        }
        if !roots.is_empty() {
            let item = self.found(&roots, &[]);
            self.set("$_", vec![item]);
        }
    }

    /// Joining a walk's folder and a name in it gives an item of that walk.
    pub fn rejoined(&mut self, path: String) -> String {
        let Some((folder, name)) = path.rsplit_once('/').filter(|_| !is_known(&path)) else {
            return path;
        };
        let shown = self.walker.holes.shown(folder);
        match (self.find_of(folder), self.find_of(name)) {
            (Some(outer), Some(inner)) if outer.args[0] == inner.args[0] => name.to_owned(),
            (None, Some(inner)) if Path::new(&shown) == Path::new(&inner.args[0].text) => {
                name.to_owned()
            }
            (Some(outer), _) if name != ".." => {
                let name = if is_plain(name) { name } else { "*" };
                let root = vec![outer.args[0].clone()];
                self.found_with(root, &[BELOW[0], BELOW[1], "-name", name])
            }
            _ => path,
        }
    }

    /// Narrows an item by the test on its name that Python code makes right around a call.
    pub fn narrowed(&mut self, item: String, before: &[Token], after: &[Token]) -> String {
        let test = condition(before, after).and_then(name_test);
        match (test, self.find_of(&item)) {
            (Some((variable, pattern)), Some(find))
                if self.language == Python && self.item_in(variable).as_ref() == Some(&item) =>
            {
                self.found_with(find.args.clone(), &["-name", &pattern])
            }
            _ => item,
        }
    }

    /// The files that a value names: those on disk, for the item of a glob that does not recurse.
    pub fn files(&mut self, value: &str) -> Vec<Word> {
        match self.globs.get(value).filter(|pattern| is_known(pattern)) {
            Some(pattern) => self.walker.globber(&self.state).words(pattern, pattern),
            None => vec![Word::literal(value)],
        }
    }

    pub fn find_of(&self, value: &str) -> Option<Rc<Find>> {
        match self.walker.holes.only(value)? {
            Hole::Found(find) => Some(find.clone()),
            _ => None,
        }
    }

    pub fn item_in(&self, variable: &str) -> Option<String> {
        let [value] = &self.variables.get(variable)?[..] else {
            return None;
        };
        (self.globs.contains_key(value) || self.find_of(value).is_some()).then(|| value.clone())
    }

    fn roots<'t>(&mut self, args: impl Iterator<Item = &'t [Token<'t>]>) -> Vec<String> {
        args.flat_map(|arg| self.list(arg)).collect()
    }

    fn found(&mut self, roots: &[String], tests: &[&str]) -> String {
        let word = |root: &String| self.walker.holes.fill(&Word::literal(root));
        let mut roots: Vec<_> = roots.iter().map(word).collect();
        if roots.is_empty() {
            roots.push(Word::literal("."));
        }
        self.found_with(roots, tests)
    }

    fn found_with(&mut self, mut args: Vec<Word>, tests: &[&str]) -> String {
        args.extend(tests.iter().copied().map(Word::literal));
        self.walker
            .budget
            .spend(args.iter().map(|arg| arg.text.len() + 8).sum());
        let dir = self.state.dir.as_deref().map(Path::to_owned);
        let find = Find { args, dir };
        self.walker.holes.add(Hole::Found(find.into())).into()
    }
}

/// Whether find's `-name` reads it as the code does.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c| is_hole(c) || "{(/".contains(c))
}

fn loop_subject<'a, 'b>(tokens: &'a [Token<'b>]) -> &'a [Token<'b>] {
    let ends = |token: &Token| matches!(token, Mark(':' | ';' | '\n') | Name("if" | "for" | "do"));
    let length = tokens.iter().take(MAX_EXPRESSION).position(ends);
    &tokens[..length.unwrap_or(tokens.len())]
}

/// The `TEST` of `if TEST: call()` or `[call() for ... if TEST]`.
fn condition<'a, 'b>(before: &'a [Token<'b>], after: &'a [Token<'b>]) -> Option<&'a [Token<'b>]> {
    let tokens = match (before, after) {
        (_, [Group(..), Name("for"), rest @ ..]) => rest,
        ([test @ .., Mark(':')] | [test @ .., Mark(':'), Mark('\n')], _) => test,
        _ => return None,
    };
    let mut last = tokens.iter().rev().take(MAX_EXPRESSION);
    let length = last.position(|token| matches!(token, Name("if" | "elif")))?;
    Some(&tokens[tokens.len() - length..])
}

/// The variable that is tested, and the pattern that its name must match.
fn name_test<'b>(test: &[Token<'b>]) -> Option<(&'b str, String)> {
    let (variable, start, text) = match test {
        [
            Name(variable),
            Mark('.'),
            Name("endswith"),
            Group('(', args),
        ] => match &args[..] {
            [Text { text, .. }] => (variable, "*", text),
            _ => return None,
        },
        [
            Name(variable),
            part @ ..,
            Mark('='),
            Mark('='),
            Text { text, .. },
        ] => match part {
            [] | [Mark('.'), Name("name")] => (variable, "", text),
            [Mark('.'), Name("suffix")] => (variable, "*", text),
            _ => return None,
        },
        _ => return None,
    };
    (is_plain(text) && !text.contains(['[', '\\'])).then(|| (*variable, format!("{start}{text}")))
}
