//! Snapshots and restore, judged from outside: really destroy, restore, and compare exactly.

mod capture;
mod chains;
mod checkpoints;
mod choice;
mod elsewhere;
mod faults;
mod fingerprint;
mod format;
mod git_losses;
mod kills;
mod later_work;
mod limits;
mod output;
mod property;
mod quiet;
mod remotes;
mod restore;
mod shapes;
mod submodules;
mod trip;
mod untrusted;
mod vault;
