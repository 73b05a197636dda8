//! No state or token is `Clone`, `Default` or `Deserialize`.
#![deny(warnings)]

use deskgate::local::Dispatch;
use deskgate::{Approved, Executed, Leased, Pending, Permit, Preview, Reserved};

/// If the type had the trait, both impls would apply and the call would be ambiguous.
macro_rules! assert_none_is {
    ($bound:path: $($state:ty),*) => {{
        trait Lacks<Which> {
            fn check() {}
        }
        impl<T> Lacks<()> for T {}
        impl<T: $bound> Lacks<bool> for T {}
        $(<$state as Lacks<_>>::check();)*
    }};
}

macro_rules! assert_no_state_is {
    ($($bound:path),*) => {$(
        assert_none_is!($bound: Preview, Pending, Approved, Reserved, Leased, Executed, Permit, Dispatch);
    )*};
}

fn main() {
    assert_no_state_is!(Clone, Default, serde::de::DeserializeOwned);
}
