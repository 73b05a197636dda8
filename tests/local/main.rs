//! The local runtime's behaviour, from outside. Most tests run once on each store.

/// Declares tests that take a [`world::Setup`], and runs each on both stores.
macro_rules! on_both_stores {
    ($(async fn $name:ident($setup:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            async fn test($setup: crate::world::Setup) $body

            #[tokio::test]
            async fn in_memory() {
                test(crate::world::Setup::in_memory()).await;
            }

            #[tokio::test]
            async fn on_sqlite() {
                test(crate::world::Setup::on_sqlite()).await;
            }
        }
    )*};
}

/// Asserts that a step failed with an error that matches the pattern, and gives the error.
macro_rules! assert_fails {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {{
        let error = deskgate::ComputerUseError::from($result.expect_err("it should have failed"));
        assert!(matches!(&error, $pattern $(if $guard)?), "unexpected error: {error:?}");
        error
    }};
}

mod approval;
mod audit_chain;
mod audit_evaluator;
mod digest;
mod evidence;
mod halts;
mod paths;
mod policy;
mod queue;
mod remembered;
mod repeats;
mod resume;
mod unknown;
mod world;
