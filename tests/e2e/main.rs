//! End-to-end tests, in one binary so that they link once.

mod daemon;
mod docs;
mod faults;
mod files;
mod fuzz;
mod hearing;
mod house;
mod hub;
mod import;
mod keyword_file;
mod lattice;
mod links;
mod manner;
mod model;
mod properties;
mod rig;
mod rooms;
mod secrets;
mod sentences;
mod service;
mod setup;
mod tls;
mod unit;
