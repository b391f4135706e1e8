//! End-to-end tests, in one binary so that they link once.

mod daemon;
mod docs;
mod files;
mod hearing;
mod keyword_file;
mod lattice;
mod manner;
mod model;
mod properties;
mod rig;
mod sentences;
