//! Asking the person at the terminal.

use std::io::{self, IsTerminal, Write};

/// The answer in small letters. None at the end of the input.
pub fn ask(question: &str) -> io::Result<Option<String>> {
    print!("{question} ");
    io::stdout().flush()?;
    let answer = io::stdin().lines().next().transpose()?;
    if answer.is_none() || !io::stdin().is_terminal() {
        println!();
    }
    Ok(answer.map(|it| it.trim().to_lowercase()))
}
