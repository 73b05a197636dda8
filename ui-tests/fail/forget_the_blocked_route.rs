//! All three routes need an answer.

use deskgate::{Preview, Route};

fn mistake(preview: Preview) {
    match preview.route() {
        Route::Allowed(_) => {}
        Route::NeedsApproval(_) => {}
    }
}

fn main() {}
