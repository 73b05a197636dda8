use deskgate::local::audit::{Evaluator, Finding};

use crate::world::*;

fn findings(mut evaluator: Evaluator, entries: impl IntoIterator<Item = Entry>) -> Vec<Finding> {
    entries.into_iter().for_each(|entry| evaluator.step(entry));
    evaluator.finish()
}

#[tokio::test]
async fn each_broken_order_is_reported() {
    let world = Setup::in_memory().open().await;
    let action = write("/desk/a", "x");
    assert!(world.run(action.clone()).await.is_verified());
    let id = id_of(&action);
    let [proposed, dispatched, committed] = <[Entry; 3]>::try_from(world.entries().await).unwrap();
    let (mut unleased, mut unverified) = (dispatched.clone(), committed.clone());
    (unleased.lease, unverified.verified) = (None, None);

    for (entries, expected) in [
        (vec![&dispatched, &committed], None),
        (vec![&committed], None),
        (
            vec![&unleased, &committed],
            Some(Finding::MutationWithoutLease(id.clone())),
        ),
        (
            vec![&dispatched, &dispatched, &committed],
            Some(Finding::DuplicateMutation(id.clone())),
        ),
        (
            vec![&dispatched, &committed, &committed],
            Some(Finding::DuplicateReceipt(id.clone())),
        ),
        (
            vec![&proposed, &committed],
            Some(Finding::CommitWithoutStart(id.clone())),
        ),
        (
            vec![&dispatched, &unverified],
            Some(Finding::CommitWithoutVerification(id.clone())),
        ),
    ] {
        assert_eq!(
            findings(Evaluator::new(), entries.into_iter().cloned()),
            Vec::from_iter(expected)
        );
    }
}

#[tokio::test]
async fn observations_are_not_mutations_and_departures_are_placed() {
    let world = Setup::in_memory()
        .open_with(|_: &Proposal<'_>| Ruling::confirm("always"))
        .await;
    for action in [
        read("/desk/a"),
        write("/desk/a", "x"),
        overwrite("/desk/a", "y"),
    ] {
        assert_eq!(
            world.approved(action).await.run().await.unwrap().effect(),
            Effect::Performed
        );
    }
    let entries = world.entries().await;
    let against = |tools: &[&str]| -> Vec<String> {
        findings(Evaluator::expecting(tools.iter().copied()), entries.clone())
            .iter()
            .map(ToString::to_string)
            .collect()
    };
    assert!(against(&["write", "overwrite"]).is_empty());
    assert_eq!(
        against(&["write"]),
        ["mutation 2 called `overwrite`, where nothing was expected"]
    );
    assert_eq!(
        against(&["write", "delete", "click"]),
        [
            "mutation 2 called `overwrite`, where `delete` was expected",
            "mutation 3 called nothing, where `click` was expected"
        ]
    );
}
