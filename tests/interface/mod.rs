//! What users meet: the manual, the library, messages and pages.

mod browser;
mod children;
mod config_files;
mod hostile_names;
mod library;
mod manual;
mod pass_author;
mod refusals;
