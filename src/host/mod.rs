//! Each host's JSON, settings files and quirks.
