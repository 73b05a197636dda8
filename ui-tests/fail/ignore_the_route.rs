//! Routing runs nothing.
#![deny(unused_must_use)]
#![allow(dead_code)]

use deskgate::Preview;

fn mistake(preview: Preview) {
    preview.route();
}

fn main() {}
