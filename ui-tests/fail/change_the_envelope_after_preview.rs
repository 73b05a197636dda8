//! What was previewed is what runs.

use deskgate::Leased;

fn mistake(leased: &mut Leased) {
    leased.envelope().tool = "delete_file".into();
}

fn main() {}
