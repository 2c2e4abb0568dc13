//! Errors that stop nothing and that no one is told of go to the debug log.

use std::fmt::Display;
use std::panic::Location;

pub trait OrLog<T> {
    fn or_log(self) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    #[track_caller]
    fn or_log(self) -> Option<T> {
        let place = Location::caller();
        self.inspect_err(|error| log::warn!("not shown, at {place}: {error:#}"))
            .ok()
    }
}
