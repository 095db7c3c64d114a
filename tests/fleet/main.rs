//! The fleet. The tests that are ignored need `consul` on the `PATH`, and `.ci/fleet` runs them.
#![cfg(all(feature = "cli", unix))]

#[path = "../support/mod.rs"]
mod support;

mod access;
mod chaos;
mod cluster;
mod drains;
mod formats;
mod gate;
mod links;
mod machine;
mod members;
mod outages;
mod publishing;
mod puppet_server;
mod recipes;
mod seals;
mod settings;
mod stand_in;
