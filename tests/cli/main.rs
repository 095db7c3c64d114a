//! The program, run as its users run it.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod bad_input;
mod baseline;
mod check;
mod commands;
mod config;
mod formats;
#[cfg(target_os = "linux")]
mod index_files;
#[cfg(unix)]
mod manual;
mod recorded;
#[cfg(target_os = "linux")]
mod scarcity;
